"""What an evaluation will do, as far as the config alone tells."""

from collections.abc import Sequence

from trimtab.base.config.load import Config
from trimtab.base.model.profile import BASELINE, Profile
from trimtab.base.model.progress import Plan, Task
from trimtab.build.build import lacks_training


def in_order(config: Config, profiles: Sequence[Profile]) -> list[Profile]:
    """The baseline first. A BOLT profile brings along the build that it starts from."""
    wanted = (each for profile in profiles for each in (config.without_bolt(profile), profile))
    return list({each.name: each for each in (config.profiles[BASELINE], *wanted)}.values())


def plan_of(config: Config, profiles: Sequence[Profile]) -> Plan:
    tasks = {each.name: _tasks(config, each) for each in in_order(config, profiles)}
    benchmarks = tuple(each.name for each in config.benchmarks)
    return Plan(config.name, tasks, benchmarks, config.limits.max_rounds)


def _tasks(config: Config, profile: Profile) -> tuple[Task, ...]:
    if lacks_training(config, profile):
        return ()
    trains = profile.pgo and not (profile.training or profile.bolt)
    wanted: dict[Task, bool] = {
        "instrument": trains,
        "train": trains,
        "build": True,
        "rewrite": profile.bolt,
        "test": config.tests.runner != "none",
    }
    return tuple(task for task, is_wanted in wanted.items() if is_wanted)
