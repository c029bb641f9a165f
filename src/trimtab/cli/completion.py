from typing import Annotated, Literal

from cyclopts import Parameter

from trimtab.cli import outputs
from trimtab.cli.app import app


def completion(
    shell: Annotated[Literal["bash", "zsh", "fish", "powershell"], Parameter(help="The shell.")], /
) -> None:
    outputs.write_output(outputs.STDOUT, app.generate_completion(shell=shell).encode())
