"""What an evaluation will do, as far as the config alone tells."""

from collections.abc import Sequence

from trimtab.base.config.load import Config
from trimtab.base.model.profile import BASELINE, Profile
from trimtab.base.model.progress import Plan, Task
from trimtab.build.build import lacks_training
from trimtab.build.pgo import shared_training


def in_order(config: Config, profiles: Sequence[Profile]) -> list[Profile]:
    """The baseline first. A BOLT profile brings along the build that it starts from."""
    wanted = (each for profile in profiles for each in (config.without_bolt(profile), profile))
    return list({each.name: each for each in (config.profiles[BASELINE], *wanted)}.values())


def plan_of(config: Config, profiles: Sequence[Profile]) -> Plan:
    ordered = in_order(config, profiles)
    trained = (each for each in reversed(ordered) if each.pgo and not each.training)
    first_to_train = {shared_training(config, each).name: each.name for each in trained}.values()
    tasks = {each.name: _tasks(config, each, each.name in first_to_train) for each in ordered}
    benchmarks = tuple(each.name for each in config.benchmarks)
    return Plan(config.name, tasks, benchmarks, config.limits.max_rounds)


def _tasks(config: Config, profile: Profile, trains: bool) -> tuple[Task, ...]:
    if lacks_training(config, profile):
        return ()
    wanted: dict[Task, bool] = {
        "instrument": trains,
        "train": trains,
        "build": True,
        "rewrite": profile.bolt,
        "test": config.tests.runner != "none",
    }
    return tuple(task for task, is_wanted in wanted.items() if is_wanted)
