"""Spells a workload's `server`, `ready` and `exit_codes` in POSIX shell, for places with no trimtab."""

import math
from dataclasses import replace
from pathlib import Path

from trimtab.base.device.base import PLACEHOLDER
from trimtab.base.model.workload import DISCARD_COUNTS, ONLY_SUCCESS, Argv, Server, Workload


def self_contained(workload: Workload, *, runs_here: bool) -> Workload:
    """An unbound training run as one plain command that exits 0. One that is so already stays as it is.

    Each of the user's words stays an argument of its own, with its placeholders.
    """
    if not workload.server and workload.exit_codes == ONLY_SUCCESS:
        return workload
    if not runs_here:
        workload = workload.with_commands(lambda argv: (PLACEHOLDER,) * argv[0].startswith("{build}") + argv)
    argv = workload.argv
    if workload.exit_codes != ONLY_SUCCESS:
        codes = " | ".join(map(str, workload.exit_codes))
        argv = ("sh", "-c", f'"$@"; case $? in {codes}) ;; *) exit 1 ;; esac', "sh", *argv)
    if workload.server:
        argv = _with_server(workload.server, argv, preloads=runs_here)
    return replace(workload, argv=argv, server=None, exit_codes=ONLY_SUCCESS)


def held_server(server: Server) -> Argv:
    """A command that keeps the server running until its own standard input ends."""
    return _with_server(replace(server, ready=(), is_asked=False), ("cat",), preloads=False)


def _with_server(server: Server, load: Argv, *, preloads: bool) -> Argv:
    script = Path(__file__).with_name("with_server.sh").read_text()
    script = script.replace("DISCARD_COUNTS", " ".join(map("=".join, DISCARD_COUNTS.items())))
    options = ["precheck"] * server.is_asked + ["preload"] * preloads
    settings = (str(math.ceil(server.timeout)), ",".join(options) or "none")
    commands = (":server", *server.argv, ":ready", *(server.ready or ["true"]), ":load", *load)
    return ("sh", "-c", script, "sh", *settings, *commands)
