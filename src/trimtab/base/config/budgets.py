"""The [[budget]] tables."""

from dataclasses import dataclass
from decimal import Decimal
from fnmatch import fnmatchcase

from trimtab.base.config.load import Config
from trimtab.base.config.quantities import parse_percent, parse_size
from trimtab.base.config.schema import BudgetTable
from trimtab.base.errors import InputError


@dataclass(frozen=True)
class Budget:
    pattern: str  # of the names of metrics
    most: int | None
    growth_bytes: int | None
    growth_share: Decimal | None

    def covers(self, metric: str) -> bool:
        return names_metric(metric, self.pattern)

    def most_growth(self, base: int) -> int | None:
        return self.growth_bytes if self.growth_share is None else int(base * self.growth_share)


def matches(name: str, pattern: str) -> bool:
    """Only * and ? are special, since names hold square brackets."""
    return fnmatchcase(name, pattern.replace("[", "[[]"))


def is_measure(metric: str) -> bool:
    """An artifact's loaded or memory bytes. They are always recorded, and shown only where they are named."""
    return metric.startswith(("loaded/", "memory/"))


def names_metric(metric: str, pattern: str) -> bool:
    return matches(metric, pattern) and (is_measure(pattern) or not is_measure(metric))


def is_shown(metric: str, config: Config) -> bool:
    """Where no pattern is given."""
    kind = metric.partition("/")[0]
    return not is_measure(metric) or any(
        each.measure == kind or (each.metric or "").startswith(f"{kind}/") for each in config.budgets
    )


def read_budgets(config: Config) -> list[Budget]:
    """They are checked only when they are needed, so that a slip doesn't stop other commands."""
    try:
        return [_budget(table, config) for table in config.budgets]
    except InputError as error:
        raise InputError(f"{config.path}: {error.message}", error.hint) from None


def _budget(table: BudgetTable, config: Config) -> Budget:
    if (table.artifact is None) == (table.metric is None) or (table.metric and table.profile):
        raise InputError("a budget needs either 'artifact' or 'metric'.", 'For example: artifact = "myapp".')
    if table.metric and table.measure != "file":
        raise InputError(
            "a budget's 'measure' is for an artifact.", "Give it 'artifact' in place of 'metric'."
        )
    if table.max is None and table.max_growth is None:
        raise InputError("a budget sets no limit.", 'Give it max = "700 KiB", or max_growth = "2%".')
    config.select(filter(None, [table.profile]))
    share = parse_percent(table.max_growth) if isinstance(table.max_growth, str) else None
    kind = "size" if table.measure == "file" else table.measure
    return Budget(
        pattern=table.metric or f"{kind}/{table.profile or '*'}/{table.artifact}",
        most=None if table.max is None else parse_size(table.max),
        growth_bytes=parse_size(table.max_growth) if share is None and table.max_growth is not None else None,
        growth_share=share,
    )
