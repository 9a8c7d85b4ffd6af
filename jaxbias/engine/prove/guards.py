"""The guard before every proof: what was unfolded is held against the real function in JAX, at random points."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
from flint import fmpq

from jaxbias.engine.evaluation.evaluator import Evaluator
from jaxbias.engine.evaluation.program import Points, Program, Site, root_key
from jaxbias.engine.evaluation.replay import is_on_the_border, rounding_explains
from jaxbias.engine.prove.kernel.attempt import Observer
from jaxbias.engine.prove.kernel.boxes import Enclosures
from jaxbias.engine.prove.kernel.conditions import all_of, ball_at
from jaxbias.engine.prove.kernel.counterexamples import Refuted, equations_of, onto_the_domain, parameters_at
from jaxbias.engine.prove.kernel.fractions import exactly
from jaxbias.engine.prove.kernel.intervals import point
from jaxbias.engine.prove.kernel.region import Region
from jaxbias.engine.prove.kernel.statement import Case, Demand
from jaxbias.runtime.wording import format_point

CANDIDATES = 256
# For the first case, and for each later one. Those of a claim share most of their formulas.
POINTS_AT_FIRST, POINTS_LATER = 8, 2


class Sample(NamedTuple):
    """What the prover takes one output to be."""

    parameters: Mapping[str, Any]
    output: str
    entry: tuple[int, ...]
    value: float


class Guard(Observer):
    def __init__(self, evaluator: Evaluator, seed: int) -> None:
        self._evaluator, self._claim, self._seed = evaluator, evaluator.claim, seed
        self._samples: list[Sample] = []
        self._fault: str | None = None
        self._box: Region | None = None

    def unfolded(self, case: Case) -> None:
        count = POINTS_LATER if self._samples else POINTS_AT_FIRST
        if case.box is not self._box:
            self._box, self._known = case.box, defaultdict[bytes, dict[Any, Any]](dict)
        if self._claim.assume and (domain := case.box.assuming(*case.space.facts)):
            for at, known, parameters in self._points(case, domain, count):
                if (is_met := ball_at(case.assumed, at, known)) is not None:
                    self._samples.append(Sample(parameters, "assume", (), is_met))
        by_region = defaultdict(list)
        for demand in case.demands:
            by_region[demand.region].append(demand)
        for region, demands in by_region.items():
            for at, known, parameters in self._points(case, region, count) if region else ():
                for demand in demands:
                    case.box.budget.check()
                    self._sample(demand, at, known, parameters)

    def fault(self) -> str | None:
        """In words, if any formula that was unfolded is not what JAX computes."""
        return self._fault or self._mismatch(self._samples)

    def fault_in(self, found: Refuted) -> str | None:
        """The same for a counterexample."""
        return self._mismatch(
            list(
                self._sides(
                    found.parameters,
                    found.demand,
                    found.earlier,
                    found.witness["observed"],
                    found.witness["predicted"],
                )
            )
        )

    def _sample(
        self, demand: Demand, at: dict[int, fmpq], known: dict[Any, Any], parameters: dict[str, Any]
    ) -> None:
        observed, predicted = (ball_at(side.value, at, known) for side in (demand.observed, demand.predicted))
        own, earlier = demand.ends(parameters, lambda value: float(ball_at(value, at, known)))
        if all(ball.rel_accuracy_bits() > 10 or ball.rad() < 1e-30 for ball in (observed, predicted)):
            self._samples += self._sides(own, demand, earlier, float(observed), float(predicted))
        if ball_at(demand.goal, at, known) is False and not self._is_curved:
            self._fault = f"a goal is false at {format_point(self._claim.label(own))}"

    def _sides(
        self,
        own: Mapping[str, Any],
        demand: Demand,
        earlier: Mapping[str, Any],
        observed: float,
        predicted: float,
    ) -> Iterator[Sample]:
        yield Sample(own, "observed", demand.index, observed)
        output = "predicted" if self._claim.relation.held_against == "formula" else "observed"
        yield Sample(
            earlier, output, demand.index if demand.against_index is None else demand.against_index, predicted
        )

    def _points(
        self, case: Case, region: Region, count: int
    ) -> Iterator[tuple[dict[int, fmpq], dict[Any, Any], dict[str, Any]]]:
        """Each with what is known there, and its parameters. A float can only be beside a sphere, and that will do."""
        shares = np.random.default_rng(self._seed).random((CANDIDATES, len(region.low)))
        numbers = np.vstack(
            [
                region.low * (1 - shares) + region.high * shares,
                region.tactics.probes(region.low, region.high, region.whole).T,
            ]
        )
        numbers = np.clip(np.where(region.whole, numbers.round(), numbers), region.low, region.high)
        curved = equations_of(case)
        self._is_curved = bool(curved)
        numbers = (
            np.array([onto_the_domain(self._claim, case, row)[0] for row in numbers[:32]])
            if curved
            else numbers
        )
        facts = Enclosures(point(numbers.T), region.budget).of(
            all_of(fact for fact in region.facts if fact not in curved)
        )
        for row in numbers[np.broadcast_to(~facts.false, len(numbers))][: count if len(region.low) else 1]:
            at, known = dict(enumerate(map(exactly, row))), self._known[row.tobytes()]
            yield at, known, parameters_at(case, lambda value: float(ball_at(value, at, known)))  # noqa: B023

    def _mismatch(self, samples: list[Sample]) -> str | None:
        groups: dict[tuple[Program, bool], list[Sample]] = defaultdict(list)
        for sample in samples:
            groups[self._evaluator.program(sample.parameters), sample.output == "assume"].append(sample)
        for (program, of_hypotheses), own in groups.items():
            # Many samples are of one point, with one dictionary of parameters.
            points = list({id(sample.parameters): sample.parameters for sample in own}.values())
            rows = {id(parameters): row for row, parameters in enumerate(points)}
            batch = {
                name: np.array([each[name] for each in points], float if axis.continuous else int)
                for name, axis in self._claim.over.items()
                if not axis.static
            }
            listed = Points.listed(batch, len(points), self._seed)
            real = (
                {"assume": program.hypotheses(listed) >= 0}
                if of_hypotheses
                else program.start_values(listed)()
            )
            for sample in own:
                row = rows[id(sample.parameters)]
                value = real[sample.output][row][sample.entry].item()
                site = Site(
                    program,
                    {name: values[row] for name, values in batch.items()},
                    root_key(self._seed),
                    sample.entry,
                )
                if value != sample.value and not (
                    is_on_the_border(site)
                    if of_hypotheses
                    else rounding_explains(site, sample.output, sample.value, value)
                ):
                    where = format_point(self._claim.label(sample.parameters))
                    return f"at {where}, we read {sample.output} as {sample.value:.12g}, and JAX gives {value:.12g}"
        return None
