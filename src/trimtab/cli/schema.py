from trimtab.cli import outputs
from trimtab.config.json_schema import json_schema


def schema() -> None:
    outputs.write_json(outputs.STDOUT, json_schema())
