from trimtab import api
from trimtab.cli import options, outputs
from trimtab.report.progress import TerminalProgress


def knobs(
    *, config: options.ConfigFile = None, compiler: options.Compiler = None, json: options.Json = None
) -> None:
    outputs.check_outputs(json)
    found = api.knobs(config, compiler=compiler, progress=TerminalProgress())
    outputs.write_json(json, found)
    options.terminal(json).knobs(found)
