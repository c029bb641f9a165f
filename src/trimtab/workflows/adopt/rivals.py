"""Finds a project's own option for what a profile would do, since nobody merges a second one."""

from collections.abc import Iterator, Sequence

from trimtab.base.config.documents import toml_text
from trimtab.base.model.profile import Profile
from trimtab.build.project import Project
from trimtab.systems.adoption.own_options import OwnOption, purpose_of
from trimtab.systems.registry import SYSTEMS


def own_options(project: Project) -> list[OwnOption]:
    """Those that the baseline leaves off, and any that chooses among profiles."""
    system, graph = SYSTEMS[project.builder.system], project.baseline.graph
    switches = (each for each in system.switches(graph, project.config.project.configure) if not each.is_on)
    found = [
        OwnOption(each.name, purpose, {"own": each.options})
        for each in switches
        if (purpose := purpose_of(each.name))
    ]
    return [*system.writer.own_options(project.config, graph), *found]


def rivals(options: Sequence[OwnOption], profile: Profile) -> list[OwnOption]:
    """A profile that sets one of them builds on the project's own way, and so has no rival."""
    does = {"profile": True, "lto": profile.uses_lto, "pgo": profile.pgo, "size": profile.small}
    found = [each for each in options if does[each.purpose]]
    return [] if any(each.name in word for each in found for word in profile.configure) else found


def offers(found: Sequence[OwnOption], profile: Profile) -> Iterator[str]:
    """What the user can do in place of adding a rival, in sentences and TOML."""
    first = found[0]
    names = dict.fromkeys(each.name for each in found)
    yield f"The project has an option of its own for this: {', '.join(names)}."
    tables = {name: {"configure": list(words)} for name, words in first.settings.items()}
    if tables:
        yield (
            f"To evaluate it, add this to trimtab.toml, and run: trimtab evaluate --profiles "
            f"{','.join([profile.name, *tables])}\n\n{toml_text({'profile': tables})}\n"
        )
    if first.purpose == "profile":
        yield f"To make {profile.name} one more of its values, pass --extend {first.name}."
    elif tables and first.can_be_built_on and (rest := _beyond(profile, first)):
        table = {"configure": next(iter(tables.values()))["configure"], "knobs": rest}
        on_top = toml_text({"profile": {f"own-{profile.name}": table}})
        yield f"To extend it with the rest of {profile.name}, adopt this profile:\n\n{on_top}\n"
    yield "To add a second option all the same, pass --beside."


def _beyond(profile: Profile, option: OwnOption) -> dict[str, object]:
    knob = "opt" if option.purpose == "size" else option.purpose
    return {name: value for name, value in profile.knobs.items() if name.split("_")[0] != knob}
