"""`trimtab history`."""

from cyclopts import App

from trimtab.cli.catalogue import Entry, register

_COMMANDS = {
    "record": Entry(
        "Measure the tree as it stands, and store it under its commit.", "--no-times", "measuring:record"
    ),
    "backfill": Entry(
        "Build and record past commits, or find the one behind a step.", "v1.0..HEAD", "measuring:backfill"
    ),
    "check": Entry(
        "The CI gate: budgets, growth and speed against the merge base.", "--base main", "measuring:check"
    ),
    "show": Entry("List each metric, and the commits where it stepped.", "--metric 'size/*'"),
    "diff": Entry("Say where the bytes changed between two recorded revisions.", "v1.0 HEAD", "reading:diff"),
    "checkout": Entry("Hand back the binaries kept for a revision.", "v1.0 --output old", "reading:checkout"),
    "dashboard": Entry("Write a static site of charts.", "--output site", "reading:dashboard"),
    "export": Entry("Write the history to one file.", "history.db --no-binaries", "upkeep:export"),
    "import": Entry("Merge exported histories into this one.", "history.db", "upkeep:import_files"),
    "push": Entry("Add this history to a git branch.", "--remote origin", "upkeep:push"),
    "pull": Entry("Merge the history on a git branch into this one.", "--remote origin", "upkeep:pull"),
    "gc": Entry("Remove the binaries that the retention rule doesn't keep.", "--keep 20", "upkeep:gc"),
}

history = App(name="history")
register(history, "trimtab.cli.history", "trimtab history", _COMMANDS)
