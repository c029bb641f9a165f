"""Any result as JSON."""

import msgspec


def as_json(result: object) -> bytes:
    return msgspec.json.format(msgspec.json.encode(result), indent=2) + b"\n"
