"""What `clean` freed and kept, in a terminal."""

from pathlib import Path

from trimtab.base.model.cleanup import Cleanup, Holding
from trimtab.report.terminal import Terminal


class CleanupTerminal(Terminal):
    def cleanup(self, result: Cleanup) -> None:
        def row(holding: Holding) -> list[str]:
            path = Path(holding.path)
            shown = path.relative_to(result.workdir) if path.is_relative_to(result.workdir) else path
            return [str(shown), holding.what, f"{holding.bytes:,}"]

        freed, kept = ("Would free", "Would keep") if result.dry_run else ("Freed", "Kept")
        for verb, holdings in ((freed, result.freed), (kept, result.kept)):
            if holdings:
                self._table([verb, "Holds", ">Bytes"], map(row, holdings))
        total = f"{freed} {result.freed_bytes:,} bytes. " if result.freed else "Nothing to free. "
        self._line(total, f"Work folder: {result.workdir}")
