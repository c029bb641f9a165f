from trimtab.base.config.json_schema import json_schema
from trimtab.cli import outputs


def schema() -> None:
    outputs.write_json(outputs.STDOUT, json_schema())
