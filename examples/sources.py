"""Fetches pinned sources from the package registries that this machine already uses."""

import hashlib
import io
import shutil
import subprocess
import sys
import tarfile
import tempfile
import urllib.request
from pathlib import Path


def apt_mirror():
    if shutil.which("apt-get"):
        command = ["apt-get", "indextargets", "--format", "$(REPO_URI)", "Label: Debian"]
        if found := subprocess.run(command, capture_output=True, text=True).stdout.split():
            return found[0]
    sys.exit("No Debian mirror is known. Run 'apt-get update', or pass --mirror.")


def download(name, mirror):
    """`name` is a path in Debian's pool, or a requirement whose sdist pip can find."""
    if "==" in name:
        with tempfile.TemporaryDirectory() as folder:
            only_source = f"--no-binary={name.partition('==')[0]}"
            pip = [sys.executable, "-m", "pip", "download", "--quiet", "--no-deps", only_source, "-d", folder]
            if subprocess.run([*pip, name]).returncode:
                sys.exit(f"pip could not fetch {name}.")
            return next(Path(folder).iterdir()).read_bytes()
    try:
        with urllib.request.urlopen(
            f"{(mirror or apt_mirror()).rstrip('/')}/{name}", timeout=120
        ) as response:
            return response.read()
    except (OSError, ValueError) as error:
        sys.exit(f"Could not fetch {name}: {error}. Name Debian's snapshot archive with --mirror.")


def fetch_source(name, checksum, destination, mirror=None, copy=None):
    """Unpacks a tarball's one folder, or a librust package's crate. `copy` is a file to use in its place."""
    if destination.exists():
        return
    data = copy.read_bytes() if copy else download(name, mirror)
    if hashlib.sha256(data).hexdigest() != checksum:
        sys.exit(f"That is not the pinned {Path(name).name}: its SHA-256 should be {checksum}.")
    inner = "*"
    if name.endswith(".deb"):
        inner = "usr/share/cargo/registry/*"
        data = subprocess.run(
            ["dpkg-deb", "--fsys-tarfile", "-"], input=data, capture_output=True, check=True
        ).stdout
    destination.parent.mkdir(parents=True, exist_ok=True)
    with (
        tempfile.TemporaryDirectory(dir=destination.parent) as unpacked,
        tarfile.open(fileobj=io.BytesIO(data)) as archive,
    ):
        archive.extraction_filter = getattr(tarfile, "data_filter", None)  # absent before Python 3.11.4
        archive.extractall(unpacked)
        next(Path(unpacked).glob(inner)).rename(destination)
