"""Puts a measured saving, and what it breaks, in the place of an estimate."""

from dataclasses import dataclass, replace

from trimtab.base.errors import some_of
from trimtab.base.model.advice import LEAST_SAVING, Saving, Unhelpful
from trimtab.build.build import Built
from trimtab.workflows.advise.variants import Checks, Variants
from trimtab.workflows.evaluate.binaries import lost_hardening
from trimtab.workflows.evaluate.interface import interface_losses

_MOST_SENTENCES = 3


@dataclass(frozen=True)
class Prover:
    variants: Variants
    checks: Checks
    base: Built

    def proved(self, finding: Saving, built: Built, against: Built) -> Saving | Unhelpful:
        """Padding is no saving, so the figure is of loaded bytes."""
        name = finding.names[0] if finding.kind in ("option", "define") else finding.title
        if failed := next((each for each in (built, against) if not each.ok), None):
            return Unhelpful(name, f"It can't be built so. {failed.result.reason}")
        saved = against.result.total_loaded_bytes - built.result.total_loaded_bytes
        if saved < (1 if finding.kind == "needless-library" else LEAST_SAVING):
            return Unhelpful(
                name, f"It adds {-saved:,} bytes." if saved < 0 else f"It saves {saved:,} bytes."
            )
        found = interface_losses(self.variants.project, built, against)
        lost = [*found.losses, *lost_hardening(built, against), *found.doubts]
        untested = (
            [] if self.checks.vouch or finding.knobs else ["Nothing was run to show that it still works."]
        )
        breaks = self.checks.broken(built, against)
        # Bytes that move to a file that isn't weighed are not saved.
        moved = (each for each in found.losses if "no longer built" in each or " now needs lib" in each)
        problem = next(moved, None)
        if not problem and finding.knobs and not finding.cost:  # a flag that is said to cost nothing
            problem = next(iter(found.losses), None)
        refusal = f"It breaks {some_of(breaks, 5)}." if breaks else problem
        return replace(
            finding,
            bytes=saved,
            measured=True,
            file_bytes=against.result.total_bytes - built.result.total_bytes,
            breaks=breaks,
            problem=problem,
            advised=not refusal,
            cost=" ".join(filter(None, [finding.cost, *lost[:_MOST_SENTENCES], *untested])) or None,
            fix=f"Leave it as it is. {refusal}" if refusal else finding.fix,
        )
