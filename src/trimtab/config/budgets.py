"""The [[budget]] tables, and sizes as people spell them."""

import re
from dataclasses import dataclass
from decimal import Decimal
from fnmatch import fnmatchcase

from trimtab.config.load import Config
from trimtab.config.schema import BudgetTable
from trimtab.errors import InputError

_NUMBER = r"\s*(\d{1,3}(?:,\d{3})+|\d[\d_]*(?:\.\d+)?|\.\d+)\s*"
_SIZE = re.compile(_NUMBER + r"(?:([KMG])(i?))?(?:B|bytes?)?\s*", re.IGNORECASE)
_PERCENT = re.compile(_NUMBER + r"%\s*")


@dataclass(frozen=True)
class Budget:
    pattern: str  # of the names of metrics
    most: int | None
    growth_bytes: int | None
    growth_share: Decimal | None

    def covers(self, metric: str) -> bool:
        return matches(metric, self.pattern)

    def most_growth(self, base: int) -> int | None:
        return self.growth_bytes if self.growth_share is None else int(base * self.growth_share)


def matches(name: str, pattern: str) -> bool:
    """Only * and ? are special, since names hold square brackets."""
    return fnmatchcase(name, pattern.replace("[", "[[]"))


def read_budgets(config: Config) -> list[Budget]:
    """They are checked only when they are needed, so that a slip doesn't stop other commands."""
    try:
        return [_budget(table, config) for table in config.budgets]
    except InputError as error:
        raise InputError(f"{config.path}: {error.message}", error.hint) from None


def _budget(table: BudgetTable, config: Config) -> Budget:
    if (table.artifact is None) == (table.metric is None) or (table.metric and table.profile):
        raise InputError("a budget needs either 'artifact' or 'metric'.", 'For example: artifact = "myapp".')
    if table.max is None and table.max_growth is None:
        raise InputError("a budget sets no limit.", 'Give it max = "700 KiB", or max_growth = "2%".')
    config.select(filter(None, [table.profile]))
    percent = _PERCENT.fullmatch(table.max_growth) if isinstance(table.max_growth, str) else None
    return Budget(
        pattern=table.metric or f"size/{table.profile or '*'}/{table.artifact}",
        most=None if table.max is None else parse_size(table.max),
        growth_bytes=None if percent or table.max_growth is None else parse_size(table.max_growth),
        growth_share=_decimal(percent[1]) / 100 if percent else None,
    )


def parse_size(size: str | int) -> int:
    """KB is 1,000 bytes and KiB is 1,024."""
    if not (found := _SIZE.fullmatch(str(size))):
        raise InputError(f"'{size}' is not a size.", 'Write it as "700 KiB", "0.7 MB", or a count of bytes.')
    power = " KMG".index((found[2] or " ").upper())
    return int(_decimal(found[1]) * (1024 if found[3] else 1000) ** power)


def _decimal(text: str) -> Decimal:
    return Decimal(text.replace(",", "").replace("_", ""))
