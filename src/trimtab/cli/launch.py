"""Runs one test on the device that [runner] describes. Test runners start it in place of an emulator."""

import os
import sys
from contextlib import closing
from pathlib import Path

import msgspec

from trimtab.base.device.remote import Launch, Remote
from trimtab.base.errors import TrimtabError
from trimtab.base.model.workload import Workload
from trimtab.base.process.query import query

_UNREACHABLE = 125


def launch(plan: Path, argv: list[str]) -> int:
    found, cwd = msgspec.json.decode(plan.read_bytes(), type=Launch), Path.cwd()
    own = {name: value for name, value in os.environ.items() if name not in found.inherited}
    names = (name for word in (*argv, *own.values()) for name in (word, word.partition("=")[2]))
    files = [Path(os.path.abspath(name)) for name in names if os.path.isfile(name)]
    with closing(Remote(found.plan, Path(found.cwd), [*map(Path, found.roots)])) as device:
        test = Workload((os.path.abspath(argv[0]), *argv[1:]), cwd, own)
        command = device.prepare(test, Path(found.build), files)
        answer = query(command.argv, command.cwd, command.env)
    sys.stdout.buffer.write(answer.output)
    sys.stderr.write(answer.errors)
    return answer.status if answer.status >= 0 else 128 - answer.status


if __name__ == "__main__":
    try:
        sys.exit(launch(Path(sys.argv[1]), sys.argv[2:]))
    except TrimtabError as error:
        sys.stderr.write(f"{error}\n")
        sys.exit(_UNREACHABLE)
