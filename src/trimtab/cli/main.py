"""The `trimtab` command: dispatch, and the one place where failures become exit statuses."""

import io
import os
import signal
import sys
from collections.abc import Sequence
from types import FrameType

from trimtab.base.errors import InputError, TrimtabError, explained

INTERRUPTED = 130

_MOSTLY_START_UP = [("history", each) for each in ("show", "check", "diff", "dashboard")]
_KEEP_NO_STAGES = {"size", "why", "rank", "compare", "clean", "init", "doctor", "knobs"}
_STOP_SIGNALS = [each for each in signal.Signals if each.name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK")]


def main() -> None:
    for number in _STOP_SIGNALS:
        if number == signal.SIGINT or signal.getsignal(number) != signal.SIG_IGN:  # nohup ignores SIGHUP
            signal.signal(number, _stop)
    if isinstance(sys.stdout, io.TextIOWrapper):  # a locale's encoding may lack some of a table's letters
        sys.stdout.reconfigure(errors="replace")
    status = dispatch(sys.argv[1:])
    if sys.argv[1:2] == ["size"] and not status:  # it has nothing to clean up, and much that is slow to free
        sys.stderr.flush()
        os._exit(status)
    sys.exit(status)


def dispatch(arguments: Sequence[str]) -> int:
    try:
        if tuple(arguments[:2]) in _MOSTLY_START_UP:
            from trimtab.cli.startup import start_quickly

            start_quickly()
        from trimtab.cli.app import run_command

        return run_command(arguments)
    except KeyboardInterrupt:
        keeps_stages = not _KEEP_NO_STAGES.intersection(arguments[:1])
        resume = " Finished stages are kept: run the same command to carry on." if keeps_stages else ""
        sys.stderr.write(f"\nInterrupted.{resume}\n")
        return INTERRUPTED
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except TrimtabError as error:
        return _fail(error)
    except UnicodeEncodeError as error:
        return _fail(InputError(f"The name {error.object[:200]!r} is not UTF-8.", "Rename it."))
    except OSError as error:
        return _fail(explained(error))


def _fail(error: TrimtabError) -> int:
    from trimtab.report.progress import print_error  # not at the top, so that --version starts quickly

    print_error(error)
    return error.exit_status


def _stop(number: int, frame: FrameType | None) -> None:
    for each in _STOP_SIGNALS:  # a second Ctrl-C must not cut short the clean-up
        signal.signal(each, signal.SIG_IGN)
    raise KeyboardInterrupt
