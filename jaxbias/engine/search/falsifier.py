"""The search for a counterexample to one claim. Only the verifier can say that it has found one."""

import time
from dataclasses import replace
from typing import Any

import jax
import numpy as np

from jaxbias.engine import hosts
from jaxbias.engine.axes import Choice
from jaxbias.engine.checking import check, isolate
from jaxbias.engine.claim import Claim
from jaxbias.engine.domain import static_choices
from jaxbias.engine.overrides import pinned
from jaxbias.engine.relations import Approximation, Comparison, Monotone
from jaxbias.engine.result import ClaimResult
from jaxbias.engine.search.cube import Batch
from jaxbias.engine.search.descent import Descent
from jaxbias.engine.search.landscape import Landscape
from jaxbias.engine.search.result import SearchResult
from jaxbias.engine.search.shrinking import shrink
from jaxbias.engine.settings import Progress, Settings, no_progress
from jaxbias.engine.tracing import ClaimFailure
from jaxbias.errors import summarise

ROUNDS = 3
MOST_STARTS, LEAST_STARTS = 256, 16
MOST_STEPS, LEAST_STEPS = 300, 36
WORK_BUDGET = 2**31
# A random claim's error budget is shared among this many confirmations, and one more after shrinking.
MOST_CONFIRMATIONS = 4
CLEARLY_BROKEN = -1e3


class Falsifier:
    """Holds a claim's compiled landscapes, which serve every seed."""

    def __init__(
        self, claim: Claim, settings: Settings, *, starts: int | None = None, steps: int | None = None
    ) -> None:
        self.claim, self.settings, self._starts, self._steps = claim, settings, starts, steps
        relation = claim.relation
        self._by_order = isinstance(relation, Approximation) and relation.along is not None
        searched = _nearest_the_limit(claim) if self._by_order else claim
        with settings.active():
            statics = static_choices(searched, keep=searched.relation.along)
            self._landscapes = [Landscape(searched, static, settings) for static in statics]

    def run(self, seed: int, progress: Progress = no_progress) -> SearchResult:
        search, start, along = SearchResult(self.claim), time.perf_counter(), self.claim.relation.along
        # The smallest static choices come first, so the first find has the fewest tokens.
        with self.settings.active(), np.errstate(all="ignore"):
            for done, landscape in enumerate(self._landscapes):
                if search.found or search.failure or (along and self.claim.over[along].size < 2):
                    break
                progress(done / len(self._landscapes))
                try:
                    self._search(search, Descent(landscape, seed, np.random.default_rng([seed, done])))
                except (ClaimFailure, jax.errors.JaxRuntimeError) as error:
                    hosts.raise_if_shared(error)
                    search.failure = f"{error if isinstance(error, ClaimFailure) else summarise(error)}."
        search.seconds = time.perf_counter() - start
        return search

    def _search(self, search: SearchResult, descent: Descent) -> None:
        landscape, cube = descent.landscape, descent.cube
        pool = descent.scatter(self._starts or MOST_STARTS)
        if pool is None:
            return
        affordable = WORK_BUDGET / (landscape.work * len(self._landscapes))
        count = self._starts or int(np.clip(affordable / MOST_STEPS, LEAST_STARTS, MOST_STARTS))
        steps = self._steps or int(np.clip(affordable / count, LEAST_STEPS, MOST_STEPS))
        unit, reach = pool[:count], np.ones(count)
        for number in range(1, ROUNDS + 1):
            search.starts += int(np.sum(reach == 1))
            best = descent.run_round(unit, max(steps // ROUNDS, 2), reach, search.history.append)
            self._assess(search, descent, cube.values(best.unit), count, last=number == ROUNDS)
            if search.found:
                break
            # The best quarter go on with finer steps, and the rest start afresh.
            kept = np.argsort(np.argsort(-best.closeness, kind="stable")) < count // 4
            fresh = descent.scatter(len(pool))
            unit = np.where(kept[:, None], best.unit, (pool if fresh is None else fresh)[:count])
            reach = np.where(kept, reach / 16, 1.0)
        search.points += descent.evaluations
        if not search.found and descent.not_finite is not None:
            search.found = self._confirm(descent, _row(cube.values(descent.not_finite[None]), 0))

    def _assess(
        self, search: SearchResult, descent: Descent, batch: Batch, count: int, *, last: bool
    ) -> None:
        margins, gaps = (
            np.nan_to_num(a, nan=np.inf, posinf=np.inf)
            for a in descent.landscape.margins(batch, count, descent.seed)
        )
        worst = int(np.argmin(gaps) if self._by_order or margins.min() > 0 else np.argmin(margins))
        point, margin = _row(batch, worst), float(margins[worst])
        if not self._by_order:
            search.margin = min(search.margin, float(margins.min()))
        if gaps[worst] < search.gap:
            search.gap, search.closest = float(gaps[worst]), self._described(descent, point)
        tie = isinstance(self.claim.relation, Monotone) and self.claim.relation.strict and gaps[worst] <= 0
        # Where only the verifier can tell, or noise may mislead, it is asked once, at the end.
        unsure = self._by_order or (self.claim.random and margin > -1) or (tie and margin >= 0)
        spent = self.claim.random and search.confirmations >= MOST_CONFIRMATIONS
        if not (margin < 0 or tie) or (unsure and not last) or spent:
            return
        search.confirmations += 1
        found = self._confirm(descent, point)
        if found and found.verdict == "refuted":
            found = self._confirm(descent, self._shrunk(descent, point, margin, count)) or found
        search.found = found

    def _shrunk(self, descent: Descent, point: Batch, margin: float, count: int) -> Batch:
        enough = margin / 2 if self.claim.random or self._by_order else max(margin / 2, CLEARLY_BROKEN)

        def still_broken(points: list[Batch]) -> np.ndarray:
            margins = []
            for start in range(0, len(points), count):
                rows = [points[min(at, len(points) - 1)] for at in range(start, start + count)]
                batch = {name: np.stack([row[name] for row in rows]) for name in point}
                margins.append(descent.landscape.margins(batch, count, descent.seed)[0])
            return np.concatenate(margins)[: len(points)] <= max(enough, margin)

        return shrink(point, descent.cube, still_broken, thorough=not self.claim.random)

    def _confirm(self, descent: Descent, point: Batch) -> ClaimResult | None:
        claim, along, values = self.claim, self.claim.relation.along, {**descent.landscape.static, **point}
        paired = descent.cube.paired
        witness = {"against": {paired: values[paired][0].item()}} if paired else {"line": along}
        values |= {paired: values[paired][1].item()} if paired else {}
        over = {**claim.over, **isolate(claim, values, witness)}
        settings = replace(
            self.settings, seed=descent.seed, risk=self.settings.risk / (MOST_CONFIRMATIONS + 1)
        )
        result = check(replace(claim, over=over), settings)
        if along and result.witness and result.witness["observed"] == result.witness["predicted"]:
            # Two points cannot tell a plateau from a rise that has faded into rounding. The whole line can.
            result = check(replace(claim, over={**over, along: claim.over[along]}), settings)
        return result if result.verdict in ("refuted", "error") else None

    def _described(self, descent: Descent, point: Batch) -> dict[str, Any]:
        described = {name: value.tolist() for name, value in point.items()}
        for name, value in descent.landscape.static.items():
            described[name] = Choice(value).labels[0]
        return {name: described[name] for name in self.claim.over if name in described}


def _nearest_the_limit(claim: Claim) -> Claim:
    """An order of approximation is most at risk where its error is largest at the small end."""
    relation = claim.relation
    assert isinstance(relation, Approximation)
    values = claim.over[relation.small].coordinates(np.arange(claim.over[relation.small].size))
    smallest = values[np.argmin(np.where(values == 0, np.inf, np.abs(values)))].item()
    over = {**claim.over, relation.small: pinned(claim.over[relation.small], smallest)}
    equality = Comparison(predicted=relation.predicted, side=0, rtol=relation.rtol, atol=relation.atol)
    return replace(claim, over=over, relation=equality)


def _row(batch: Batch, at: int) -> Batch:
    return {name: np.asarray(values[at]) for name, values in batch.items()}
