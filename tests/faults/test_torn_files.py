"""What a fault leaves half done, where `test_every_stage.py` can't bring it about."""

import errno
import os
import shutil

import pytest
from support import output_of

from trimtab.base.errors import DiskFullError
from trimtab.base.store import copies, sources
from trimtab.base.store.workdir import claim_workdir
from trimtab.workflows.history.git.command import try_git


def test_a_file_that_a_full_disk_cut_short_is_not_taken_for_finished(project, tmp_path):
    """The kernel's own ENOSPC, from /dev/full. The half that was written compiles, and Make would keep it."""
    (full := tmp_path / "full").touch()
    generate = f"""#!/bin/sh
echo '#define START 1'
if [ -e {full} ]; then exec /bin/echo more >/dev/full; fi
printf '#undef START\\n#define START 2\\n'
"""
    (project.root / "CMakeLists.txt").unlink()
    project.write(
        {
            "generate": generate,
            "main.c": '#include "start.h"\n#include <stdio.h>\nint main(void) { printf("%d", START); }',
            "Makefile": "app: main.c start.h\n\t$(CC) -o $@ main.c\nstart.h:\n\t./generate > $@\n",
        }
    )
    project.config(compiler="gcc")
    assert "The disk is full" in project.build("release", status=2).stderr
    full.unlink()
    assert output_of(project.build("release").shipped("release")) == "2"


def test_a_checkout_that_git_cannot_write_is_a_full_disk_and_no_gap(tmp_path, monkeypatch):
    """These are git's words when a write fails. They name no cause."""
    (tmp_path / "git").write_text("#!/bin/sh\necho 'error: unable to write file table.c' >&2\n")
    (tmp_path / "git").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    assert "unable to write" in try_git(tmp_path, "checkout").errors
    usage = shutil.disk_usage(tmp_path)._replace(free=0)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage)
    with pytest.raises(DiskFullError):
        try_git(tmp_path, "checkout")


@pytest.mark.no_compiler
def test_an_edit_that_was_copied_just_before_a_fault_can_be_undone(project, tmp_path, monkeypatch):
    workdir, original = claim_workdir(tmp_path / "work"), (project.root / "core.c").read_text()
    fresh_copy = copies.fresh_copy

    def sync():
        folder = workdir.source_copy("a")
        copies.SourceCopy(sources.scan_sources(project.root, workdir), folder / "copy", folder).update()
        return folder / "copy"

    def then_full(*paths):
        fresh_copy(*paths)
        raise OSError(errno.ENOSPC, "full")

    sync()
    project.write({"core.c": "edited"})
    with monkeypatch.context() as patch:
        patch.setattr(copies, "fresh_copy", then_full)
        with pytest.raises(OSError, match="full"):
            sync()
    project.write({"core.c": original})
    assert (sync() / "core.c").read_text() == original
