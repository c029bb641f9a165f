"""Any result as JSON."""

import msgspec


def as_json(result: object) -> bytes:
    return msgspec.json.format(msgspec.json.encode(result), indent=2) + b"\n"


def as_compact_json(result: object) -> bytes:
    """For one that may run to millions of values, where indenting would double the time."""
    return msgspec.json.encode(result) + b"\n"
