"""Fetches the pinned sources of ONNX and protobuf from Debian, and the models from the Hugging Face Hub.

pip install huggingface_hub && python examples/onnx/prepare.py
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

SOURCES = {
    "onnx": (
        "pool/main/o/onnx/onnx_1.17.0.orig.tar.gz",
        "8d5e983c36037003615e5a02d36b18fc286541bf52de1a78f6cf9f32005a820e",
    ),
    "protobuf": (
        "pool/main/p/protobuf/protobuf_3.21.12.orig.tar.gz",
        "930c2c3b5ecc6c9c12615cf5ad93f1cd6e12d0aba862b572e076259970ac3a53",
    ),
}
MODELS = {
    "minilm": (
        "Xenova/all-MiniLM-L6-v2",
        "751bff37182d3f1213fa05d7196b954e230abad9",
        "onnx/model.onnx",
    ),
    "minilm-int8": (
        "Xenova/all-MiniLM-L6-v2",
        "751bff37182d3f1213fa05d7196b954e230abad9",
        "onnx/model_quantized.onnx",
    ),
    "kokoro-int8": (
        "onnx-community/Kokoro-82M-v1.0-ONNX",
        "1939ad2a8e416c0acfeecc08a694d14ef25f2231",
        "onnx/model_quantized.onnx",
    ),
    "piper": (
        "rhasspy/piper-voices",
        "787e2bde51f316fdd6727dbe37b765f37c766413",
        "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx",
    ),
}
# ONNX's source has these networks with constants in place of their weights.
GRAPHS = ["resnet50", "inception_v1", "squeezenet", "vgg19", "densenet121", "shufflenet"]


def apt_mirror():
    if shutil.which("apt-get"):
        command = ["apt-get", "indextargets", "--format", "$(REPO_URI)", "Label: Debian"]
        if found := subprocess.run(command, capture_output=True, text=True).stdout.split():
            return found[0]
    sys.exit("No Debian mirror is known. Run 'apt-get update', or pass --mirror.")


def fetch_source(mirror, path, checksum, destination):
    try:
        with urllib.request.urlopen(f"{mirror.rstrip('/')}/{path}", timeout=120) as response:
            data = response.read()
    except (OSError, ValueError) as error:
        sys.exit(f"Could not fetch {path}: {error}. Name Debian's snapshot archive with --mirror.")
    if hashlib.sha256(data).hexdigest() != checksum:
        sys.exit(f"That is not the pinned {Path(path).name}: its SHA-256 should be {checksum}.")
    with (
        tempfile.TemporaryDirectory(dir=destination.parent) as unpacked,
        tarfile.open(fileobj=io.BytesIO(data)) as archive,
    ):
        archive.extraction_filter = getattr(tarfile, "data_filter", None)  # absent before Python 3.11.4
        archive.extractall(unpacked)
        next(Path(unpacked).iterdir()).rename(destination)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--mirror", help="a Debian mirror's address (default: apt's)")
    options = parser.parse_args()
    try:
        from huggingface_hub import hf_hub_download
    except ImportError:
        sys.exit("The models need the Hub's client: pip install huggingface_hub")
    upstream, data = HERE / "upstream", HERE / "data"
    upstream.mkdir(exist_ok=True)
    data.mkdir(exist_ok=True)

    for name, (path, checksum) in SOURCES.items():
        if not (upstream / name).exists():
            fetch_source(options.mirror or apt_mirror(), path, checksum, upstream / name)
    for name in GRAPHS:
        graph = upstream / f"onnx/onnx/backend/test/data/light/light_{name}.onnx"
        shutil.copyfile(graph, data / f"{name}.onnx")
    for name, (repository, revision, file) in MODELS.items():
        try:
            shutil.copyfile(hf_hub_download(repository, file, revision=revision), data / f"{name}.onnx")
        except OSError as error:
            sys.exit(f"Could not fetch {file} of {repository}: {error}")
    print(f"Ready. Next: trimtab evaluate --config {HERE / 'trimtab.toml'}")


if __name__ == "__main__":
    main()
