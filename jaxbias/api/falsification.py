"""`falsify`."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any

from jaxbias.api.by_claim import ByClaim, prepare_claims
from jaxbias.api.outcome import Reporter, silent
from jaxbias.api.replay import Replay
from jaxbias.engine.claims.catalogue import Target, select
from jaxbias.engine.falsify.falsifier import Falsifier
from jaxbias.engine.falsify.result import SearchResult
from jaxbias.engine.verify.checking import check
from jaxbias.engine.verify.result import ClaimResult
from jaxbias.report.page import Page
from jaxbias.runtime.checks import whole_number
from jaxbias.runtime.concurrency import in_order
from jaxbias.runtime.settings import Settings, default_precision
from jaxbias.store.arrays import Arrays
from jaxbias.store.provenance import Provenance

MAX_STARTS = 2**16
MAX_STEPS = 10**6


class Falsification(ByClaim[SearchResult]):
    """The searches on one or more claims. Index it by id, or iterate, for each claim's own result."""

    _command = "falsify"

    def __init__(
        self, results: Sequence[SearchResult], replays: Sequence[Replay], record: Provenance
    ) -> None:
        super().__init__(results, record)
        self._replays = replays

    @property
    def points(self) -> int:
        return self._only.points

    def _commands(self) -> list[dict[str, str]]:
        return [
            {
                "replay_counterexample": replay.counterexample(
                    search.found.claim, search.counterexample, search.witness
                )
            }
            if search.found and search.counterexample is not None and search.witness
            else {}
            for search, replay in zip(self, self._replays, strict=True)
        ]

    @cached_property
    def _slices(self) -> dict[str, ClaimResult]:
        """For each find, the claim along one axis through it."""
        slices = {}
        for search, replay in zip(self, self._replays, strict=True):
            if search.found:
                over, alone = search.claim.over, search.found.claim
                lines = [name for name, axis in over.items() if axis.ordered and axis.size > 1]
                along = alone.relation.along
                free = {name: over[name] for name in ([along] if along else lines[:1])}
                through = check(alone.narrowed(free), replay.settings)
                slices[search.claim.id] = through if through.verdict == search.verdict else search.found
        return slices

    def _datasets(self) -> dict[str, Arrays]:
        return {id: result._arrays for id, result in self._slices.items() if result.points}

    def _page(self) -> Page:
        from jaxbias.report.search_page import search_page

        return search_page(list(self), self._slices, self._commands(), self._provenance)


def falsify(
    *claims: Target | Iterable[Target],
    over: Mapping[str, Any] | None = None,
    seed: int = 0,
    precision: str | None = None,
    starts: int | None = None,
    steps: int | None = None,
    progress: Reporter = silent,
) -> Falsification:
    """Search each claim's whole domain for a counterexample, by descending its margin.

    A find is confirmed by the verifier and shrunk. Finding nothing is "inconclusive".

    The steps are those of Adam. Integer and static axes are searched too, and a claim with `traced=False` by random
    moves.

    Args:
        starts: How many points descend at once. By default 256, or fewer for a costly claim.
        steps: Steps for each static choice. By default 300, or fewer for a costly claim.

    The other arguments are those of `verify`.

    Example:
        >>> import jaxbias as jb
        >>> claim = jb.Claim("square", "", {"x": jb.Range(0.0, 2.0)}, lambda x: x * x, jb.at_most(3.9))
        >>> jb.falsify(claim).counterexample
        {'x': 2.0}
    """
    settings = Settings(seed=seed, precision=precision or default_precision())
    return run_falsification(claims, over or {}, settings, starts=starts, steps=steps, progress=progress)


def run_falsification(
    targets: Iterable[Target | Iterable[Target]],
    over: Mapping[str, Any],
    settings: Settings,
    *,
    starts: int | None,
    steps: int | None,
    progress: Reporter,
    threads: int = 1,
    on_result: Callable[[SearchResult], None] = lambda _result: None,
) -> Falsification:
    starts = None if starts is None else whole_number(starts, "starts", least=1, most=MAX_STARTS)
    steps = None if steps is None else whole_number(steps, "steps", least=1, most=MAX_STEPS)
    found = select(targets)
    claims, record = prepare_claims(found, over, settings, on_grid=False)
    results = []
    for result in in_order(
        lambda claim, report: Falsifier(claim, settings, starts=starts, steps=steps).run(
            settings.seed, report
        ),
        claims,
        lambda claim, share: progress(claim.id, share),
        threads=threads,
    ):
        results.append(result)
        on_result(result)
    return Falsification(results, [Replay(item, settings, over) for item in found], record)
