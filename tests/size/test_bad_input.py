"""Bad files and bad usage are refused with a reason, and no file can crash, hang or swamp a reader."""

import faulthandler
import os
import random
import struct
import tracemalloc
import zipfile

import pytest
from size.asking import check_sums
from size.samples import build, zipped
from support import trimtab

from trimtab import api

SAMPLES = [
    *("program", "lto", "dwarf4", "compressed", "stripped", "object", "big_endian", "aarch64", "archive"),
    *("windows", "coff", "macos_object", "fat", "wasm", "wasm_object", "wheel", "cuda", "snapshot"),
    *("iree cpu", "iree cpu-no-zip", "iree vmvx", "iree vulkan", "iree cuda", "iree hip", "iree metal"),
]
EVERY_SOURCE = "armembers,archs,segments,sections,directories,symbols,inlines"
MUTATIONS = int(os.environ.get("TRIMTAB_MUTATIONS", 40))  # raise it to hunt


def refusal(*arguments, **options):
    shown = trimtab("size", *arguments, status=2, **options)
    assert shown.stdout == ""
    return " ".join(shown.stderr.split())


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ([], "No file is named"),
        (["app", "--"], "No file is named"),
        (["absent"], "No such file"),
        (["."], "Not a regular file"),
        (["pipe"], "Not a regular file"),
        (["empty"], "is empty"),
        (["text"], "no known format"),
        (["app", "-d", "symbol"], "Did you mean 'symbols'?"),
        (["app", "--markdwon", "x"], "Did you mean '--markdown'?"),
        (["app", "-n", "-1"], "count of rows"),
        (["app", "-s", "big"], '"vm", "file", "both"'),
        (["app", "-n", "9" * 30], "count of rows"),
        (["app", "--d", "x"], "not a unique prefix"),
        (["app", "--source-filter", "("], "invalid"),
        (["app", "--group", "x"], "NAME=PATTERN"),
        (["app", "-c", "text"], "not a config of groups"),
        (["app", "--debug-file", "absent"], "no debug file"),
        (["app", "--csv", "--json", "-"], "Only one report"),
        (["app", "--save", "./app"], "would be overwritten"),
    ],
)
def test_bad_usage_is_named(samples, tmp_path, arguments, words):
    files = {"app": samples.program.read_bytes(), "empty": b"", "text": b"hello"}
    os.mkfifo(build(tmp_path, files=files) / "pipe")
    assert words in refusal(*arguments, cwd=tmp_path)
    assert (tmp_path / "app").read_bytes() == files["app"]


@pytest.mark.needs_compiler
def test_bitcode_is_named_as_such(tmp_path):
    assert "until it is linked" in refusal(build(tmp_path, "clang-19 -flto -c main.c") / "main.o")


@pytest.fixture(params=SAMPLES)
def original(request, samples):
    kind, _, target = request.param.partition(" ")
    if kind == "snapshot":
        return api.size_snapshot(samples.program, inlines=True)
    return (samples.iree(target) if target else getattr(samples, kind)).read_bytes()


def test_a_truncated_file_is_refused(original, tmp_path):
    (tmp_path / "cut").write_bytes(original[: len(original) // 2 + 1])
    with pytest.raises(api.TrimtabError, match="truncated or corrupt"):
        api.size(tmp_path / "cut")


def mutated(original, chance):
    """Most bytes of a small file are padding or code, so it favours those that are set, and the two ends."""
    data = bytearray(original)
    for _ in range(chance.choice([1, 2, 4, 16, 64])):
        low, high = chance.choice([(0, 600), (-2500, 0), (0, len(data)), (0, len(data))])
        places = [chance.randrange(low, high) % len(data) for _ in range(4)]
        at = next((each for each in places if data[each]), places[0])
        other = chance.randrange(len(data))
        patch = chance.choice(
            [chance.randbytes(1), bytes([data[at] ^ 1 << chance.randrange(8)]), data[other : other + 8]]
            + [each * chance.choice([1, 4, 8]) for each in (b"\0", b"\xff", b"\x7f", b"\x80")]
        )[: len(data) - at]
        data[at : at + len(patch)] = patch
    return data


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "seeds", [range(8), pytest.param(range(8, MUTATIONS), marks=pytest.mark.sweep)], ids=["first", "rest"]
)
def test_a_mutated_file_is_refused_or_summed_in_full(original, tmp_path, seeds):
    path = tmp_path / "mutated"
    path.write_bytes(original)
    size = api.size(path, sources=EVERY_SOURCE).filesize
    tracemalloc.start()
    try:
        for seed in seeds:
            path.write_bytes(mutated(original, random.Random(seed)))
            faulthandler.dump_traceback_later(120, exit=True)  # a hang fails the run
            try:
                report, error = api.size(path, sources=EVERY_SOURCE, base=path if seed % 8 == 0 else None), ""
            except api.TrimtabError as refused:
                report, error = None, refused.message
            assert "needs more memory" not in error
            assert tracemalloc.get_traced_memory()[1] < 100e6
            if report:
                check_sums(report.rows, report)
                assert report.filesize + (report.base_filesize or 0) == size
    except BaseException as failure:
        failure.add_note(f"The seed was {seed}.")
        raise
    finally:
        faulthandler.cancel_dump_traceback_later()
        tracemalloc.stop()


def test_archives_nested_too_deep_are_refused(samples, tmp_path):
    inner = samples.object
    for depth in range(5):
        assert api.size(inner).filesize == inner.stat().st_size
        inner = zipped(tmp_path / f"{depth}.zip", {"inner": inner.read_bytes()})
    assert "more than 4 deep" in refusal(inner)


def test_a_thin_archive_that_holds_itself_is_refused(tmp_path):
    (tmp_path / "a").write_bytes(b"!<thin>\n" + b"a/".ljust(48) + b"68".ljust(10) + b"`\n")
    assert "more than 4 deep" in refusal(tmp_path / "a")


def test_an_archive_with_too_many_members_is_refused(tmp_path):
    (tmp_path / "a").write_bytes(b"!<arch>\n" + (b"a/".ljust(48) + b"0".ljust(10) + b"`\n") * 200_001)
    assert "over 200,000 members" in refusal(tmp_path / "a")


@pytest.mark.parametrize(("claimed", "words"), [(0xF0000000, "over 16 GiB"), (100, "doesn't match its size")])
def test_a_zip_bomb_is_refused_whatever_size_it_claims(samples, tmp_path, claimed, words):
    member = samples.object.read_bytes() + bytes(1 << 20)
    data = zipped(tmp_path / "a.zip", dict.fromkeys("abcde", member), zipfile.ZIP_DEFLATED).read_bytes()
    (tmp_path / "a.zip").write_bytes(data.replace(struct.pack("<I", len(member)), struct.pack("<I", claimed)))
    assert words in refusal(tmp_path / "a.zip")
