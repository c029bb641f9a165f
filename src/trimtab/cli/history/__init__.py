"""`trimtab history`. Its commands are imported only when they run, as the others are."""

from cyclopts import App

_COMMANDS = {
    "record": ("measuring:record", "Measure the tree as it stands, and store it under its commit."),
    "backfill": ("measuring:backfill", "Build and record past commits, or find the one behind a step."),
    "check": ("measuring:check", "The CI gate: budgets, growth and speed against the merge base."),
    "show": ("show:show", "List each metric, and the commits where it stepped."),
    "diff": ("reading:diff", "Say where the bytes changed between two recorded revisions."),
    "checkout": ("reading:checkout", "Hand back the binaries kept for a revision."),
    "dashboard": ("reading:dashboard", "Write a static site of charts."),
    "export": ("upkeep:export", "Write the history to one file."),
    "import": ("upkeep:import_files", "Merge exported histories into this one."),
    "push": ("upkeep:push", "Add this history to a git branch."),
    "pull": ("upkeep:pull", "Merge the history on a git branch into this one."),
    "gc": ("upkeep:gc", "Remove the binaries that the retention rule doesn't keep."),
}

history = App(name="history")
for order, (name, (target, summary)) in enumerate(_COMMANDS.items()):
    history.command(f"trimtab.cli.history.{target}", name=name, help=summary, sort_key=order)
