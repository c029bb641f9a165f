"""Any result as JSON, without the environment's secrets."""

import msgspec

from trimtab.base.process.redact import may_hold_secrets, redact


def as_json(result: object) -> bytes:
    return msgspec.json.format(_encoded(result), indent=2) + b"\n"


def as_compact_json(result: object) -> bytes:
    """For one that may run to millions of values, where indenting would double the time."""
    return _encoded(result) + b"\n"


def _encoded(result: object) -> bytes:
    data = msgspec.json.encode(result)
    if may_hold_secrets(data.decode(errors="replace")):
        return msgspec.json.encode(_redacted(msgspec.json.decode(data)))
    return data


def _redacted(value: object) -> object:
    """Only strings change, so that it stays JSON with the same fields."""
    if isinstance(value, dict):
        return {key: _redacted(each) for key, each in value.items()}
    if isinstance(value, list):
        return [_redacted(each) for each in value]
    return redact(value) if isinstance(value, str) else value
