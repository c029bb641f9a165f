"""Fetches an example's pinned Debian source tarball, and cuts its training and benchmark inputs from it.

python examples/prepare.py sentencepiece
"""

import argparse
import hashlib
import io
import shutil
import subprocess
import sys
import tarfile
import tempfile
import urllib.request
from pathlib import Path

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


EXAMPLES = {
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


def apt_mirror():
    """The Debian mirror that this machine already uses."""
    if shutil.which("apt-get"):
        command = ["apt-get", "indextargets", "--format", "$(REPO_URI)", "Label: Debian"]
        if found := subprocess.run(command, capture_output=True, text=True).stdout.split():
            return found[0]
    sys.exit("No Debian mirror is known. Run 'apt-get update', or pass --mirror or --tarball.")


def download(mirror, path):
    try:
        with urllib.request.urlopen(f"{mirror.rstrip('/')}/{path}", timeout=120) as response:
            return response.read()
    except (OSError, ValueError) as error:
        sys.exit(
            f"Could not fetch {path}: {error}. Get it from Debian's snapshot archive, and pass --tarball."
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("example", choices=EXAMPLES)
    parser.add_argument("--mirror", help="a Debian mirror's address (default: apt's)")
    parser.add_argument("--tarball", type=Path, help="a copy that you already have")
    options = parser.parse_args()
    path, checksum, cut_inputs = EXAMPLES[options.example]
    folder = HERE / options.example
    source = folder / "upstream"

    if not source.exists():
        data = (
            options.tarball.read_bytes()
            if options.tarball
            else download(options.mirror or apt_mirror(), path)
        )
        if hashlib.sha256(data).hexdigest() != checksum:
            sys.exit(f"That is not the pinned {Path(path).name}: its SHA-256 should be {checksum}.")
        with (
            tempfile.TemporaryDirectory(dir=folder) as unpacked,
            tarfile.open(fileobj=io.BytesIO(data)) as archive,
        ):
            archive.extraction_filter = getattr(tarfile, "data_filter", None)  # absent before Python 3.11.4
            archive.extractall(unpacked)
            next(Path(unpacked).iterdir()).rename(source)
    (folder / "data").mkdir(exist_ok=True)
    for name, content in cut_inputs(source):
        (folder / "data" / name).write_bytes(content)
    print(f"Ready. Next: trimtab evaluate --config {folder / 'trimtab.toml'}")


if __name__ == "__main__":
    main()
