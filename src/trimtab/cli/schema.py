from trimtab import api
from trimtab.cli import outputs


def schema() -> None:
    outputs.write_json(outputs.STDOUT, api.schema())
