"""The long search for a counterexample to one claim. Only the verifier can say that it has found one."""

import time
from collections.abc import Iterator
from dataclasses import replace

import jax
import numpy as np

from jaxbias.engine.claims.claim import Claim
from jaxbias.engine.claims.relations.base import Misfit
from jaxbias.engine.evaluation.evaluator import Evaluator
from jaxbias.engine.evaluation.tracing import ClaimFailure
from jaxbias.engine.falsify.result import SearchResult
from jaxbias.engine.judge.exact import NEGLIGIBLE, WITHIN_ROUNDING, in_tolerances
from jaxbias.engine.judge.sampled import RESOLUTION
from jaxbias.engine.search.cube import Cube
from jaxbias.engine.search.differentiated import Differentiated
from jaxbias.engine.search.loop import climb, scatter
from jaxbias.engine.search.objective import Objective, row_of
from jaxbias.engine.search.steps import ByGradient
from jaxbias.engine.verify.checking import second_opinion
from jaxbias.engine.verify.confirming import Confirmer
from jaxbias.engine.verify.exact_means import ExactMeans
from jaxbias.engine.verify.result import ClaimResult
from jaxbias.errors import summarise
from jaxbias.runtime import hosts
from jaxbias.runtime.chunks import rows_of
from jaxbias.runtime.settings import Progress, Settings, no_progress

ROUNDS = 3
MOST_STARTS, LEAST_STARTS, MOST_STEPS = 256, 16, 300
# A random claim's best points are assessed on these batches of draws, which the search has not seen.
ASSESSING = range(2**12, 2**12 + 32)


class Falsifier:
    """Holds a claim's compiled objectives, which serve every seed."""

    def __init__(
        self, claim: Claim, settings: Settings, *, starts: int | None = None, steps: int | None = None
    ) -> None:
        self.claim, self.settings, self._starts, self._steps = claim, settings, starts, steps
        relation, over = claim.relation.searched(claim.over)
        self._by_order, searched = relation is not claim.relation, claim.narrowed(over, relation)
        self._evaluator = Evaluator(claim, settings, points=2)
        climbed = Evaluator(searched, settings, points=2) if self._by_order else self._evaluator
        kind = Differentiated if claim.traced else Objective
        with settings.active():
            statics = searched.static_choices(keep=searched.relation.along)
            self._objectives = [
                kind(climbed, static, Cube(searched, static, widened=True)) for static in statics
            ]

    def run(self, seed: int, progress: Progress = no_progress) -> SearchResult:
        search, start, along = SearchResult(self.claim), time.perf_counter(), self.claim.relation.along
        confirmer = Confirmer(self._evaluator, seed, self.settings.risk)
        search.found = ExactMeans(self._evaluator, seed).refutation()
        # The smallest static choices come first, so the first find has the fewest tokens.
        with self.settings.active(), np.errstate(all="ignore"):
            for done, objective in enumerate(self._objectives):
                if search.found or search.failure or (along and self.claim.over[along].size < 2):
                    break
                progress(done / len(self._objectives))
                objective.start(seed)
                try:
                    finds = self._finds(search, objective, confirmer, np.random.default_rng([seed, done]))
                    results = (
                        second_opinion(each, replace(self.settings, seed=seed, risk=confirmer.risk))
                        for each in finds
                    )
                    search.found = next(
                        (each for each in results if each.verdict in ("refuted", "error")), None
                    )
                except (ClaimFailure, Misfit, jax.errors.JaxRuntimeError) as error:
                    hosts.raise_if_shared(error)
                    search.failure = (
                        f"{error if isinstance(error, ClaimFailure | Misfit) else summarise(error)}."
                    )
                search.points += objective.evaluations // objective.length
        search.seconds = time.perf_counter() - start
        return search

    def _finds(
        self, search: SearchResult, objective: Objective, confirmer: Confirmer, random: np.random.Generator
    ) -> Iterator[ClaimResult]:
        objective.batches = range(1)
        if (pool := scatter(objective, self._starts or MOST_STARTS, random)) is not None:
            points = self.claim.budget.falsifying.points(objective.work, len(self._objectives))
            count = self._starts or max(points // MOST_STEPS, LEAST_STARTS)
            steps = max((self._steps or min(points // count, MOST_STEPS)) // ROUNDS - 1, 1)
            unit, reach = pool[:count], np.ones(count)
            for number in range(1, ROUNDS + 1):
                search.starts += int(np.sum(reach == 1))
                objective.batches = range(number, number + 1)
                starts = objective.read(unit, np.arange(count) % 2 == 1)
                best = climb(
                    ByGradient(objective, random, reach),
                    starts,
                    steps,
                    lambda _, best: search.history.append(float(best.miss.max())),
                )
                yield from self._assessed(
                    search, objective, confirmer, best.unit[best.slack >= 0], last=number == ROUNDS
                )
                # The best quarter go on with finer steps, and the rest start afresh.
                kept = np.argsort(np.argsort(-best.miss, kind="stable")) < count // 4
                fresh = scatter(objective, len(pool), random)
                unit = np.where(kept[:, None], best.unit, (pool if fresh is None else fresh)[:count])
                reach = np.where(kept, reach / 16, 1.0)
        yield from confirmer.faults(objective, random)

    def _assessed(
        self,
        search: SearchResult,
        objective: Objective,
        confirmer: Confirmer,
        unit: np.ndarray,
        *,
        last: bool,
    ) -> Iterator[ClaimResult]:
        """A search is drawn to where noise and rounding are worst, so those are taken off first."""
        if not len(unit):
            return
        batch, objective.batches = objective.cube.values(unit), ASSESSING if self.claim.random else range(1)
        excess, allowed, size = map(np.array, objective.gaps(batch, len(unit)))
        if self.claim.random:
            allowed += RESOLUTION * size / 2
        elif (rows := np.flatnonzero(np.any(excess > allowed, axis=1))).size:
            allowed[rows] += WITHIN_ROUNDING * np.nan_to_num(
                objective.rounding(rows_of(batch)(rows), len(rows))
            )
        margin = np.fmin(in_tolerances(excess, allowed, size / 2, objective.dtype).min(axis=1), np.inf)
        gap = np.fmin(-excess.max(axis=1), np.inf)
        search.margin = search.margin if self._by_order else min(search.margin, float(margin.min()))
        if gap.min() < search.gap:
            search.gap, search.closest = (
                float(gap.min()),
                self.claim.label({**objective.static, **row_of(batch, int(gap.argmin()))}),
            )
        # Where only the verifier can tell, as at a tie, or noise may mislead, it is asked once, at the end.
        is_clear = (margin < (-1 if self.claim.random else 0)) & (not self._by_order)
        asked = is_clear if is_clear.any() or not last else gap <= NEGLIGIBLE
        yield from confirmer.finds(
            objective,
            unit[asked],
            -gap[asked],
            -margin[asked],
            thorough=True,
            most=3 if is_clear.any() else 1,
        )
