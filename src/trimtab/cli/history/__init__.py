"""`trimtab history`."""

from cyclopts import App

from trimtab.cli.catalogue import CommandEntry, register

_COMMANDS = {
    "record": CommandEntry(
        "Measure the tree as it stands, and store it under its commit.", "--no-times", "measuring:record"
    ),
    "backfill": CommandEntry(
        "Build and record past commits, or find the one behind a step.", "v1.0..HEAD", "measuring:backfill"
    ),
    "check": CommandEntry(
        "The CI gate: budgets, growth and speed against the merge base.", "--base main", "measuring:check"
    ),
    "show": CommandEntry(
        "List each metric, and the commits where it stepped.", "--metric 'size/*'", "reading:show"
    ),
    "diff": CommandEntry(
        "Say where the bytes changed between two recorded revisions.", "v1.0 HEAD", "reading:diff"
    ),
    "checkout": CommandEntry(
        "Hand back the binaries kept for a revision.", "v1.0 --output old", "reading:checkout"
    ),
    "dashboard": CommandEntry("Write a static site of charts.", "--output site", "reading:dashboard"),
    "export": CommandEntry("Write the history to one file.", "history.db --no-binaries", "upkeep:export"),
    "import": CommandEntry("Merge exported histories into this one.", "history.db", "upkeep:import_files"),
    "push": CommandEntry("Add this history to a git branch.", "--remote origin", "upkeep:push"),
    "pull": CommandEntry(
        "Merge the history on a git branch into this one.", "--remote origin", "upkeep:pull"
    ),
    "gc": CommandEntry("Remove the binaries that the retention rule doesn't keep.", "--keep 20", "upkeep:gc"),
}

history = App(name="history")
register(history, "trimtab.cli.history", "trimtab history", _COMMANDS)
