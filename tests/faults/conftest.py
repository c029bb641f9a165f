import subprocess
from contextlib import ExitStack

import pytest
from history.repositories import Repository
from support import TRIMTAB, wait_for_lines


@pytest.fixture
def repo(tmp_path):
    return Repository(tmp_path / "a repo")


class Stall:
    """A compiler launcher that holds up one compile of main.c, ignoring SIGTERM, until it is let go."""

    def __init__(self, folder, stack):
        self._pids, self._hold, self._stack = folder / "pids", folder / "hold", stack
        launcher = folder / "launcher"
        launcher.write_text(f"""#!/bin/sh
case "$*" in *main.c) if [ -e {self._hold} ] && [ ! -e {self._pids} ]; then
  trap '' TERM
  env -i /bin/sh -c 'echo $$ >> {self._pids}; while [ -e {self._hold} ]; do /bin/sleep 0.1; done' &
  echo $$ >> {self._pids}; wait
fi;; esac
exec "$@"
""")
        launcher.chmod(0o755)
        self.configure = [f"-DCMAKE_C_COMPILER_LAUNCHER={launcher}"]

    def start(self, project, *arguments):
        """Gives the run once it is held up. `pids` are of the launcher, and a child with no environment."""
        self._hold.touch()
        self._pids.unlink(missing_ok=True)
        run = self.beside(project, *arguments)
        self._stack.callback(self.let_go)
        self.pids = [int(each) for each in wait_for_lines(self._pids, 2)]
        return run

    def beside(self, project, *arguments):
        command = [*TRIMTAB, *map(str, arguments)]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        return self._stack.enter_context(subprocess.Popen(command, cwd=project.root, **pipes))

    def let_go(self):
        self._hold.unlink(missing_ok=True)


@pytest.fixture
def stall(tmp_path):
    with ExitStack() as stack:
        yield Stall(tmp_path, stack)
