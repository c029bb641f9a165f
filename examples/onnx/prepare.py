"""Fetches the pinned sources of ONNX and protobuf from Debian, and the models from the Hugging Face Hub.

pip install huggingface_hub && python examples/onnx/prepare.py
"""

import argparse
import shutil
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent
sys.path.insert(0, str(HERE.parent))

from sources import fetch_source  # noqa: E402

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
        fetch_source(path, checksum, upstream / name, options.mirror)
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
