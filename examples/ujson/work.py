"""Decodes and encodes one of two sets of documents, and prints a checksum of the result."""

import sys
import zlib
from pathlib import Path

import ujson

TESTS = Path(__file__).parent / "upstream/tests"

if sys.argv[1] == "train":
    records = [
        {"id": n, "name": f"user é{n}", "tags": ["a", None, True], "score": n / 7} for n in range(2000)
    ]
    texts, rounds = [(TESTS / "comprehensive.json").read_text(), ujson.dumps(records)], 40
else:
    texts, rounds = [(TESTS / name).read_text() for name in ("sample.json", "334-reproducer.json")], 40

for _ in range(rounds):
    written = [ujson.dumps(ujson.loads(text)) for text in texts]
print(zlib.crc32("".join(written).encode()))
