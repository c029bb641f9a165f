"""Fetches an example's pinned source, and cuts its training and benchmark inputs from it.

python examples/prepare.py sentencepiece
"""

import argparse
import random
import shutil
import subprocess
import sys
from pathlib import Path

from sources import fetch_source

HERE = Path(__file__).resolve().parent


def sentencepiece_inputs(source):
    """Each novel's first half trains, and its second half is held out."""
    novels = {"english": ("botchan.txt", 12), "japanese": ("wagahaiwa_nekodearu.txt", 4)}
    for language, (name, repeats) in novels.items():
        lines = (source / "data" / name).read_bytes().splitlines(keepends=True)
        half = len(lines) // 2
        yield f"{language}-train.txt", b"".join(lines[:half])
        yield f"{language}-held-out.txt", b"".join(lines[half:]) * repeats


def cmark_inputs(source):
    """The CommonMark specification trains. The project's other documents and its samples are held out."""
    yield "train.md", (source / "test/spec.txt").read_bytes() * 5
    others = [*source.glob("*.md"), source / "changelog.txt", *source.glob("bench/samples/*.md")]
    yield "held-out.md", b"\n\n".join(path.read_bytes() for path in sorted(others)) * 50


def joined(source, pattern):
    return b"".join(path.read_bytes() for path in sorted(source.glob(pattern)))


def fribidi_inputs(source):
    """The Persian sample trains. Text made from Unicode's conformance cases is held out."""
    yield "train.txt", joined(source, "test/test_UTF-8_*.input") * 300
    cases = (source / "test/unicode-conformance/BidiCharacterTest.txt").read_text().splitlines()
    points = (line.partition(";")[0].split() for line in cases if line and not line.startswith("#"))
    yield "held-out.txt", "\n".join("".join(chr(int(each, 16)) for each in line) for line in points).encode()


def bzip2_inputs(source):
    """Its source trains. Its manual is held out."""
    yield "train", joined(source, "*.c") * 3
    yield "held-out", joined(source, "manual.*")


def brotli_inputs(source):
    """Its own decoder's source trains, and its tables are held out."""
    if not shutil.which("brotli"):
        sys.exit("The inputs are made with the brotli program: apt install brotli")
    for name, pattern, repeats in [("train.br", "src/*.rs", 4), ("held-out.br", "src/*/*.rs", 24)]:
        text = joined(source, pattern) * repeats
        yield (
            name,
            subprocess.run(
                ["brotli", "-q", "5", "-w", "16"], input=text, capture_output=True, check=True
            ).stdout,
        )


# By command, its weight. {a} and {b} are ids, {n} is a number and {text} a value.
REDIS_SHOP = {
    "GET page:{a}": 25,
    "SET page:{a} {text} EX 3600": 10,
    "INCR views:{a}": 10,
    "HSET cart:{a} item:{b} {n}": 10,
    "HGET cart:{a} item:{b}": 10,
    "RPUSH orders:{a} {text}": 6,
    "LRANGE orders:{a} 0 4": 5,
    "LPOP orders:{a}": 3,
    "SADD buyers:{a} {b}": 5,
    "SISMEMBER buyers:{a} {b}": 5,
    "ZINCRBY sales {n} item:{a}": 6,
    "ZREVRANGE sales 0 4": 3,
    "DEL cart:{a}": 2,
}
REDIS_FEED = {
    "MGET post:{a} post:{b} post:{n}": 20,
    "SET post:{a} {text}": 8,
    "LPUSH feed:{a} {b}": 15,
    "LTRIM feed:{a} 0 19": 5,
    "LRANGE feed:{a} 0 9": 12,
    "HINCRBY user:{a} likes {n}": 10,
    "HMGET user:{a} likes name": 8,
    "SADD follows:{a} user:{b}": 6,
    "SCARD follows:{a}": 4,
    "ZADD trending {n} post:{a}": 6,
    "ZRANK trending post:{a}": 4,
    "EXPIRE post:{a} 3600": 2,
}


def redis_inputs(source):
    """A made-up shop trains. A made-up news feed, with mostly other commands, is held out."""
    for name, mix, ids, longest in [
        ("train.txt", REDIS_SHOP, 5000, 40),
        ("held-out.txt", REDIS_FEED, 20000, 100),
    ]:
        chance = random.Random(name)
        lines = (
            command.format(
                a=int(ids * chance.random() ** 3),  # a few keys are hot
                b=chance.randrange(ids),
                n=chance.randrange(1000),
                text=chance.randbytes(chance.randint(4, longest)).hex(),
            )
            for command in chance.choices([*mix], mix.values(), k=200_000)
        )
        yield name, "\n".join(lines).encode()


def no_inputs(source):
    return ()


# The crates that brotli-decompressor needs, where its .cargo/config.toml looks for them.
CRATES = {
    "pool/main/r/rust-alloc-no-stdlib/librust-alloc-no-stdlib-dev_2.0.4-1_amd64.deb": (
        "f1f43e1fb05a2a1c033d6f54d4fc7f3dc7e668403a377723a892c3ac2a222596"
    ),
    "pool/main/r/rust-alloc-stdlib/librust-alloc-stdlib-dev_0.2.2-1_amd64.deb": (
        "4fec9039459f2a521a1c849bfb91d7582867a2b7a34ef2131919a2a262ddc1f4"
    ),
}
PYPERFORMANCE = "pyperformance==1.11.0", "00a4f4ed08822e19939aea5f337583ad2b4fb3c2a5b3ff917ae4dfed15a4a984"
EXAMPLES = {
    "cpython": (
        "pool/main/p/python3.11/python3.11_3.11.2.orig.tar.gz",
        "2411c74bda5bbcfcddaf4531f66d1adc73f247f529aee981b029513aefdbf849",
        no_inputs,
    ),
    "lua": (
        "pool/main/l/lua5.4/lua5.4_5.4.4.orig.tar.gz",
        "164c7849653b80ae67bec4b7473b884bf5cc8d2dca05653475ec2ed27b9ebf61",
        no_inputs,
    ),
    "sqlite": (
        "pool/main/s/sqlite3/sqlite3_3.40.1.orig.tar.xz",
        "aaa776260ab4dc976db34aa7891819484c8676b5b2783123ebc6301e2ca5d655",
        no_inputs,
    ),
    "fribidi": (
        "pool/main/f/fribidi/fribidi_1.0.8.orig.tar.bz2",
        "94c7b68d86ad2a9613b4dcffe7bbeb03523d63b5b37918bdf2e4ef34195c1e6c",
        fribidi_inputs,
    ),
    "bzip2": (
        "pool/main/b/bzip2/bzip2_1.0.8.orig.tar.gz",
        "ab5a03176ee106d3f0fa90e381da478ddae405918153cca248e682cd0c4a2269",
        bzip2_inputs,
    ),
    "brotli-decompressor": (
        "pool/main/r/rust-brotli-decompressor/librust-brotli-decompressor-dev_2.3.4-1_amd64.deb",
        "77537edc4ed07ec73aa3cb16a25e2a16a9c30aef4ec8be415edc2f4944aace25",
        brotli_inputs,
    ),
    "redis": (
        "pool/main/r/redis/redis_7.0.15.orig.tar.gz",
        "4b1dc4ee6d622a09fff9c6777191209750fb5e5a725ef78ea012d6eef4c22982",
        redis_inputs,
    ),
    "ujson": ("ujson==6.1.0", "aef7ea4cd9e2e9f8a35c4538a9780d58c80d76c5da66a8dad269b4cc6d930c29", no_inputs),
    "sentencepiece": (
        "pool/main/s/sentencepiece/sentencepiece_0.2.1.orig.tar.gz",
        "16666736d4f49923b4a7d2271ac68b276b17e5db4597e2f83fb5643d0c916c46",
        sentencepiece_inputs,
    ),
    "cmark": (
        "pool/main/c/cmark/cmark_0.30.2.orig.tar.gz",
        "6c7d2bcaea1433d977d8fed0b55b71c9d045a7cdf616e3cd2dce9007da753db3",
        cmark_inputs,
    ),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("example", choices=EXAMPLES)
    parser.add_argument("--mirror", help="a Debian mirror's address (default: apt's)")
    parser.add_argument("--tarball", type=Path, help="a copy that you already have")
    options = parser.parse_args()
    path, checksum, cut_inputs = EXAMPLES[options.example]
    folder = HERE / options.example
    source = folder / "upstream"

    fetch_source(path, checksum, source, options.mirror, options.tarball)
    for crate, pinned in CRATES.items() if path.endswith(".deb") else ():
        fetch_source(crate, pinned, folder / "data/crates" / Path(crate).parent.name, options.mirror)
    if options.example == "cpython":
        fetch_source(*PYPERFORMANCE, folder / "data/pyperformance")
    (folder / "data").mkdir(exist_ok=True)
    for name, content in cut_inputs(source):
        (folder / "data" / name).write_bytes(content)
    print(f"Ready. Next: trimtab evaluate --config {folder / 'trimtab.toml'}")


if __name__ == "__main__":
    main()
