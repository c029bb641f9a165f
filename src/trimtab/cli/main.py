"""The `trimtab` command: dispatch, and the one place where failures become exit statuses."""

import errno
import os
import signal
import sys
from collections.abc import Sequence
from types import FrameType

from cyclopts import App, CycloptsError, Parameter

from trimtab import __version__
from trimtab.errors import DiskFullError, InputError, TrimtabError

INTERRUPTED = 130

_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
_COMMANDS = {
    "evaluate": "Build, test, weigh and time each profile, and decide which to use.",
    "build": "Build profiles, ready to ship.",
    "compare": "Time commands against the first one.",
    "doctor": "List the tools found, what each enables, and how to get the rest.",
    "demo": "Evaluate a small tensor runtime that comes with trimtab.",
}

app = App(
    name="trimtab",
    help="Would LTO, a size build, PGO or BOLT make your release smaller or faster?",
    version=__version__,
    default_parameter=Parameter(negative=()),
    suppress_keyboard_interrupt=False,
    result_action="return_value",
)
for order, (name, summary) in enumerate(_COMMANDS.items()):
    app.command(f"trimtab.cli.{name}:{name}", name=name, help=summary, sort_key=order)


def main() -> None:
    for number in _STOP_SIGNALS:
        if number == signal.SIGINT or signal.getsignal(number) != signal.SIG_IGN:  # nohup ignores SIGHUP
            signal.signal(number, _stop)
    sys.exit(dispatch(sys.argv[1:]))


def dispatch(arguments: Sequence[str]) -> int:
    try:
        status: int | None = app(arguments, exit_on_error=False, print_error=False)
        return status or 0
    except KeyboardInterrupt:
        sys.stderr.write("\nInterrupted. Finished stages are kept: run the same command to carry on.\n")
        return INTERRUPTED
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except CycloptsError as error:
        command = f"{arguments[0]} " if arguments and arguments[0] in _COMMANDS else ""
        return _fail(InputError(str(error), f"See 'trimtab {command}--help'."))
    except TrimtabError as error:
        return _fail(error)
    except UnicodeEncodeError as error:
        return _fail(InputError(f"The name {error.object[:200]!r} is not UTF-8.", "Rename it."))
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            return _fail(DiskFullError(error.filename2 or error.filename))
        where = f"{error.filename}: " if error.filename else ""
        return _fail(InputError(f"{where}{error.strerror or error}.", "Check the path and its permissions."))


def _fail(error: TrimtabError) -> int:
    from trimtab.report.progress import print_error  # not at the top, so that --version starts quickly

    print_error(error)
    return error.exit_status


def _stop(number: int, frame: FrameType | None) -> None:
    for each in _STOP_SIGNALS:  # a second Ctrl-C must not cut short the clean-up
        signal.signal(each, signal.SIG_IGN)
    raise KeyboardInterrupt
