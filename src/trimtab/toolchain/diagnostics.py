"""Reads what a compiler said of a failed build."""

import re

# GCC writes [-Werror=name], and Clang [-Werror,-Wname].
_FATAL_WARNING = re.compile(r"error: .*\[-Werror(?:=|,-W)([\w+#-]+)")


def fatal_warning_hint(output: str) -> str:
    """Another optimisation level or macro often brings out a new warning."""
    if not (names := sorted(set(_FATAL_WARNING.findall(output)))):
        return ""
    key = "ldflags" if "lto-wrapper" in output else "cflags"
    flags = ", ".join(f'"-Wno-error={name}"' for name in names)
    return f"The project's -Werror made a warning fatal. To allow it, give the profile {key} = [{flags}]."
