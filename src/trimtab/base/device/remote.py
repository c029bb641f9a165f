"""A place with files of its own. Each file that a run needs goes to its own path, under one folder there."""

import os
import re
import secrets
import shlex
import shutil
import sys
import tempfile
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path, PurePosixPath

import msgspec

from trimtab.base.device.base import Device, with_prefix
from trimtab.base.device.self_contained import held_server
from trimtab.base.errors import InputError
from trimtab.base.model.device import DevicePlan
from trimtab.base.model.platform import Platform
from trimtab.base.model.workload import DISCARD_COUNTS, Argv, Workload
from trimtab.base.process.run import run
from trimtab.base.store.files import file_digest, write_atomically
from trimtab.base.store.workdir import Workdir

_COPY_SECONDS = 3600.0
_LIBRARY = re.compile(r".*\.so(\.\d+)*")


@dataclass(frozen=True)
class Launch:
    """What `trimtab.cli.launch` needs to run one test there."""

    plan: DevicePlan
    cwd: str
    roots: tuple[str, ...]
    build: str
    inherited: tuple[str, ...]  # the names of trimtab's own variables, which stay here


class Remote(Device):
    is_native = False
    shares_files = False

    def __init__(self, plan: DevicePlan, cwd: Path, roots: Sequence[Path]) -> None:
        """Paths under `roots` are translated wherever they stand in a command."""
        self._plan, self._cwd, self._roots, self.emulated = plan, cwd, roots, plan.emulated
        self._top = PurePosixPath(plan.folder) / f"trimtab-{secrets.token_hex(6)}"
        self._local_path = re.compile("|".join(re.escape(str(root)) for root in roots))
        self._sent: dict[Path, str] = {}
        self._has_top = False

    def can_run(self, platform: Platform) -> bool:
        return True

    def prepare(
        self, workload: Workload, build: Path, files: Iterable[Path], counts: Path | None = None
    ) -> Workload:
        libraries = [
            path for path in build.rglob("*.so*") if _LIBRARY.fullmatch(path.name) and path.is_file()
        ]
        self._send([path for path in (*files, *libraries) if self._local_path.match(str(path))], workload.cwd)
        plain = with_prefix(workload, ()).with_commands(lambda argv: tuple(map(self._translated, argv)))
        env = {name: self._translated(value) for name, value in plain.env.items()}
        if libraries:
            folders = [*dict.fromkeys(str(self._twin(path.parent)) for path in libraries)]
            env["LD_LIBRARY_PATH"] = ":".join(filter(None, [*folders, env.get("LD_LIBRARY_PATH")]))
        if counts:
            env |= {"GCOV_PREFIX": str(self._top), "LLVM_PROFILE_FILE": f"{self._twin(counts)}/%m.profraw"}
        cwd = self._twin(workload.cwd)
        if not self._plan.shell:
            prefixed = plain.with_commands(lambda argv: (*self._plan.prefix, *argv))
            return replace(prefixed, cwd=Path(cwd), env=env)
        load_env = env | DISCARD_COUNTS if counts and plain.server else env
        there = plain.with_commands(partial(self._through_shell, cwd, load_env))
        if there.server and plain.server and workload.server:
            held = self._through_shell(cwd, env, held_server(plain.server))
            server = replace(there.server, argv=held, is_remote=True, label=workload.server.command)
            there = replace(there, server=server)
        return replace(there, cwd=self._cwd, env={})

    def _through_shell(self, cwd: PurePosixPath, env: dict[str, str], argv: Argv) -> Argv:
        words = ["env", *(f"{name}={value}" for name, value in env.items()), *argv]
        # With a command after it, the shell lives to pass on a signal as 128 + N. ssh would give 255.
        return (*self._plan.prefix, f"cd {shlex.quote(str(cwd))} && {shlex.join(words)}; exit $?")

    def make_folder(self, folder: Path) -> PurePosixPath:
        super().make_folder(folder)
        self._remove(self._twin(folder))
        self._send([], folder)
        return self._twin(folder)

    def fetch(self, folder: Path) -> None:
        with tempfile.TemporaryDirectory(dir=folder.parent) as arrivals:
            self._copy("pull", self._plan.pull, Path(arrivals), self._twin(folder))
            if not (arrived := Path(arrivals, folder.name)).is_dir():
                raise InputError(
                    "The runner's 'pull' brought nothing back.",
                    "It must copy the folder {remote} into the folder {local}.",
                )
            shutil.copytree(arrived, folder, dirs_exist_ok=True)

    def test_prefix(self, build: Path) -> tuple[str, ...]:
        launch = Launch(
            self._plan, str(self._cwd), tuple(map(str, self._roots)), str(build), (*os.environ, "LD_PRELOAD")
        )
        write_atomically(path := build.with_name("launch.json"), msgspec.json.encode(launch))
        return sys.executable, "-m", "trimtab.cli.launch", str(path)

    def close(self) -> None:
        if self._has_top:
            with suppress(InputError):  # the results are in, and the device may have gone
                self._remove(self._top)

    def _twin(self, path: Path) -> PurePosixPath:
        return self._top.joinpath(*path.parts[1:])

    def _translated(self, text: str) -> str:
        """A root that lies in another is matched as part of it."""
        ends = [0]

        def translate(found: re.Match[str]) -> str:
            nested = found.start() == ends[-1] > 0
            ends.append(found.end())
            return found[0] if nested else str(self._twin(Path(found[0])))

        return self._local_path.sub(translate, text)

    def _send(self, files: Iterable[Path], folder: Path) -> None:
        marks = {path: file_digest(path) for path in files}
        new = [path for path, mark in marks.items() if self._sent.get(path) != mark]
        if not self._has_top:
            if self._plan.shell:
                self._shell(["mkdir", "-p", str(self._top)])
            else:
                os.makedirs(self._top)
            self._has_top = True
        (scratch := Workdir(self._roots[0]).scratch_root).mkdir(exist_ok=True)
        with tempfile.TemporaryDirectory(dir=scratch) as staging:
            top = Path(staging, self._top.name)
            top.joinpath(*folder.parts[1:]).mkdir(parents=True)
            for path in new:
                copy = top.joinpath(*path.parts[1:])
                copy.parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(path, copy)
                copy.chmod(0o755 if os.access(path, os.X_OK) else 0o644)
            self._copy("push", self._plan.push, top, self._top.parent)
        self._sent |= marks

    def _remove(self, folder: PurePosixPath) -> None:
        if self._plan.shell:
            self._shell(["rm", "-rf", str(folder)])
        else:
            shutil.rmtree(folder, ignore_errors=True)

    def _shell(self, words: list[str]) -> None:
        self._run("prefix", [*self._plan.prefix, shlex.join(words)])

    def _copy(self, key: str, command: Sequence[str], local: Path, remote: PurePosixPath) -> None:
        self._run(
            key, [word.replace("{local}", str(local)).replace("{remote}", str(remote)) for word in command]
        )

    def _run(self, key: str, command: list[str]) -> None:
        result = run(command, cwd=self._cwd, timeout=_COPY_SECONDS)
        if not result.ok:
            raise InputError(
                f"The runner's '{key}', `{shlex.join(command)}`, {result.ending.rstrip('.')}.",
                "Check [runner], and that the device can be reached with no password.",
            )
