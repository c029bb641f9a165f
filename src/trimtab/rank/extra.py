"""The packages that only `rank` needs, which a plain install lacks."""

from importlib.util import find_spec

from trimtab.base.errors import ToolMissingError


def is_installed(module: str) -> bool:
    try:
        return find_spec(module) is not None
    except ImportError:  # its parent is missing
        return False


def require(purpose: str, *modules: str) -> None:
    if missing := [module for module in modules if not is_installed(module)]:
        raise ToolMissingError(
            f"{purpose} needs the rank extra: {', '.join(missing)} can't be imported.",
            "Install it with: pip install 'trimtab[rank]'",
        )
