"""Takes any number of calls as they happen, in bounded memory, and gives the report at the end."""

from collections import Counter, deque
from collections.abc import Callable, Collection, Hashable
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import NamedTuple

from trimtab.base.model.rank import (
    DEFAULT_SUBSPACE_GIB,
    FirstNonfinite,
    LoggedCall,
    LoggedOperand,
    MatmulSite,
    RankReport,
    Role,
    Shared,
    Trivial,
)
from trimtab.rank.analysis import savings
from trimtab.rank.analysis.measure import Measure, measure
from trimtab.rank.analysis.subspace import Subspace
from trimtab.rank.analysis.threads import Workers
from trimtab.rank.analysis.track import Track
from trimtab.rank.arrays.elements import Array, computable
from trimtab.rank.capture.calls import Call, CallPlace, Capture

Log = Callable[[LoggedCall], None]

_ROLES: tuple[Role, Role] = ("LHS", "RHS")
_WAITING_A_WORKER = 3


@dataclass
class _Tally:
    """What is known of a site."""

    tracks: list[Track]
    types: list[str]
    calls: int = 0
    work: int = 0


class _Waiting(NamedTuple):
    type: str
    track: Track
    found: Future[Measure]
    stack: Array | None  # None if the track has had these values already


@dataclass
class _Input:
    label: str | None = None
    index: int | None = None  # among the distinct inputs; None for a repeat
    causes: set[Trivial] = field(default_factory=set)


class Collector:
    def __init__(
        self,
        workers: Workers,
        error: float,
        subspace_gib: float = DEFAULT_SUBSPACE_GIB,
        log: Log | None = None,
    ) -> None:
        """With no memory for subspaces, none is followed."""
        self._first_nonfinite: FirstNonfinite | None = None
        self._workers, self._error, self._log = workers, error, log
        self._limit, self._held, self._abandoned = subspace_gib * 2**30, 0, 0
        self._tracks: dict[Hashable, Track] = {}
        self._tallies: dict[CallPlace, _Tally] = {}
        self._names: dict[CallPlace, str] = {}
        self._uses: Counter[str] = Counter()
        self._waiting: deque[tuple[CallPlace, list[_Waiting]]] = deque()
        self._input, self._inputs, self._distinct = _Input(), 0, 0

    def start_input(
        self, label: str | None = None, *, is_repeat: bool = False, causes: Collection[Trivial] = ()
    ) -> None:
        """`causes` are what would make this input's low rank trivial."""
        self.settle()
        self._input = _Input(label, None if is_repeat else self._distinct, {*causes})
        self._inputs += 1
        self._distinct += not is_repeat

    def add(self, call: Call) -> None:
        self._waiting.append((call.place, [self._submit(capture) for capture in call.operands]))
        self.settle(leave=_WAITING_A_WORKER * self._workers.size)

    def settle(self, leave: int = 0) -> None:
        """Takes in the oldest calls' results, in their order."""
        while len(self._waiting) > leave:
            self._take(*self._waiting.popleft())

    def has_seen(self, place: CallPlace) -> bool:
        return place in self._tallies

    def directions(self, name: str, role: Role) -> Array:
        """Of the shared subspace of an operand of the site with this name."""
        [place] = [place for place, known in self._names.items() if known == name]
        subspace = self._tallies[place].tracks[_ROLES.index(role)].subspace
        assert subspace
        return subspace.directions()

    def report(self) -> RankReport:
        self.settle()
        shared = self._shared_subspaces()
        sites = [self._site(place, tally, shared) for place, tally in self._tallies.items()]
        work = sum(site.work for site in sites)
        uses = [_weight_uses(*pair) for pair in zip(sites, self._tallies.values(), strict=True)]
        for site, own in zip(sites, uses, strict=True):
            site.saved_parameters = savings.parameters_of(own)[1]
        parameters, saved_parameters = savings.parameters_of(use for own in uses for use in own)
        warning = (
            f"The shared subspaces of {self._abandoned} operands did not fit in {self._limit / 2**30:g} GiB, "
            "and are left out. Raise --subspace-memory to see them."
        )
        return RankReport(
            inputs=self._inputs,
            error=self._error,
            first_nonfinite=self._first_nonfinite,
            work=work,
            saving=sum(site.saved_work for site in sites) / (work or 1),
            one_input_saving=sum(site.one_input_saving * site.work for site in sites) / (work or 1),
            parameters=parameters,
            saved_parameters=saved_parameters,
            sites=sites,
            warnings=[warning] if self._abandoned else [],
        )

    def _submit(self, capture: Capture) -> _Waiting:
        if capture.key not in self._tracks:
            self._tracks[capture.key] = Track(capture.is_constant)
        track = self._tracks[capture.key]
        if capture.version != track.version:
            track.version, stack = capture.version, computable(capture.read())
            if not track.is_as_before(stack, self._input.index):
                track.latest = self._workers.pool.submit(measure, stack, self._error)
                return _Waiting(capture.type, track, track.latest, stack)
        return _Waiting(capture.type, track, track.latest, None)

    def _take(self, place: CallPlace, operands: list[_Waiting]) -> None:
        if place not in self._tallies:
            self._tallies[place] = _Tally([each.track for each in operands], [each.type for each in operands])
            self._names[place] = self._unique(place.name)
        tally, logged = self._tallies[place], []
        causes = {*self._input.causes}
        for side, (type, track, future, stack) in enumerate(operands):
            found = future.result()
            if stack is not None:
                track.absorb(found)
                track.causes |= causes
                self._follow(track, stack, found)
            if found is track.highest:
                tally.types[side] = type
            if found.nonfinite:
                self._input.causes.add("after NaN")
                self._first_nonfinite = self._first_nonfinite or FirstNonfinite(
                    self._names[place], place.layer, _ROLES[side], self._input.label, found.nonfinite
                )
            logged.append(LoggedOperand(_ROLES[side], type, found.buckets.tolist(), found.nonfinite))
        (count, vectors, width), *others = (each.found.result().shape for each in operands)
        tally.calls += 1
        tally.work += count * vectors * width * (others[0][1] if others else 1)
        if self._log:
            self._log(LoggedCall(place.dispatch or place.name, place.op, logged))

    def _unique(self, name: str) -> str:
        """Identical dispatches share one name."""
        unique = name
        while self._uses[unique]:
            self._uses[name] += 1
            unique = f"{name}#{self._uses[name]}"
        self._uses[unique] = 1
        return unique

    def _follow(self, track: Track, stack: Array, found: Measure) -> None:
        if not (self._limit and track.is_followed and stack.size) or self._input.index is None:
            return
        track.subspace = subspace = track.subspace or Subspace(stack.shape[2], self._workers.pool)
        self._held -= subspace.nbytes
        if found.nonfinite or not subspace.add(stack, self._input.index):
            track.abandon_subspace()
        elif self._held + subspace.nbytes > self._limit:
            track.abandon_subspace()
            self._abandoned += 1
        else:
            self._held += subspace.nbytes

    def _shared_subspaces(self) -> dict[Track, Shared | None]:
        useful: dict[Track, float] = {}
        for tally in self._tallies.values():
            for track, limit in zip(tally.tracks, _shared_limits(tally), strict=True):
                useful[track] = max(useful.get(track, 0.0), limit)
        futures = {
            track: self._workers.pool.submit(track.subspace.shared, self._error, limit)
            for track, limit in useful.items()
            if track.subspace and not track.is_weight
        }
        return {track: future.result() for track, future in futures.items()}

    def _site(self, place: CallPlace, tally: _Tally, shared: dict[Track, Shared | None]) -> MatmulSite:
        is_lone = len(tally.tracks) == 1
        operands = [
            track.operand(
                role,
                type,
                track.is_weight or (is_lone and not track.has_changed),
                shared.get(track),
                self._error,
            )
            for role, track, type in zip(_ROLES, tally.tracks, tally.types, strict=False)
        ]
        # A product of constants is computed once, unless a dispatch shows otherwise.
        is_folded = not (is_lone or place.dispatch) and all(track.is_constant for track in tally.tracks)
        return MatmulSite(
            name=self._names[place],
            op=place.op,
            dispatch=place.dispatch,
            layer=place.layer,
            source=place.source,
            calls=tally.calls,
            work=0.0 if is_folded else tally.work / self._inputs,
            lead=None if is_folded else savings.best_lead(operands, _shared_limits(tally)),
            one_input_saving=savings.one_input_saving(operands),
            operands=operands,
        )


def _weight_uses(site: MatmulSite, tally: _Tally) -> list[savings.WeightUse]:
    basis = tally.tracks[_ROLES.index(site.lead.role)] if site.lead else None
    return [
        savings.WeightUse(track, track.highest.shape, site.lead.rank, basis)
        if site.lead and (site.lead.kind == "shared" or track is basis)
        else savings.WeightUse(track, track.highest.shape, None, None)
        for operand, track in zip(site.operands, tally.tracks, strict=True)
        if operand.kind == "weight"
    ]


def _shared_limits(tally: _Tally) -> list[float]:
    """A lone matrix is taken to meet a square weight."""
    if len(tally.tracks) == 1:
        width = tally.tracks[0].highest.shape[2]
        return [savings.break_even_rank(width, width)]
    return [
        savings.break_even_shared_rank(
            track.highest.shape[2], track.highest.shape[1], other.highest.shape[1], other.is_weight
        )
        for track, other in (tally.tracks, tally.tracks[::-1])
    ]
