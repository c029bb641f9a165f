"""What the command and its worker say to each other, through files in a folder that they share."""

from msgspec import Struct

from trimtab.base.model.rank import LoggedCall, RankReport, RankRequest

JOB = "job.json"
EVENTS = "events.jsonl"
OVERDUE = "overdue.txt"  # written to if a call runs out of time
STOP = "stop"  # made by the command, when it no longer listens


class Job(Struct):
    request: RankRequest
    wants_log: bool


class StepStarted(Struct, tag=True):
    title: str


class StepEnded(Struct, tag=True):
    outcome: str


class Update(Struct, tag=True):
    detail: str


class Calling(Struct, tag=True):
    label: str  # of the input


class Logged(Struct, tag=True):
    call: LoggedCall


class Failed(Struct, tag=True):
    message: str
    hint: str | None
    exit_status: int
    log: str | None = None


class RankFinished(Struct, tag=True):
    report: RankReport


Event = StepStarted | StepEnded | Update | Calling | Logged | Failed | RankFinished
