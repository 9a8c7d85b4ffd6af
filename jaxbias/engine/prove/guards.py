"""The guard before every proof: what was unfolded is held against the real function in JAX, at random points."""

import itertools
from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from flint import arb, fmpq

from jaxbias.engine.evaluation.evaluator import Evaluator
from jaxbias.engine.evaluation.program import Points, Program, Site, root_key
from jaxbias.engine.evaluation.replay import is_on_the_border, rounding_explains
from jaxbias.engine.evaluation.size_tests import FIRST_LENGTHS
from jaxbias.engine.prove.kernel.attempt import Observer
from jaxbias.engine.prove.kernel.boxes import Enclosures
from jaxbias.engine.prove.kernel.conditions import Sign, Signs, all_of, ball_at
from jaxbias.engine.prove.kernel.counterexamples import (
    LONGEST,
    Refuted,
    can_be_run,
    equations_of,
    onto_the_domain,
    parameters_at,
    whole_numbers,
)
from jaxbias.engine.prove.kernel.fractions import exactly
from jaxbias.engine.prove.kernel.intervals import point
from jaxbias.engine.prove.kernel.opaque import support_of_all
from jaxbias.engine.prove.kernel.region import Region
from jaxbias.engine.prove.kernel.statement import Case, Demand
from jaxbias.runtime.checks import MAX_INTEGER
from jaxbias.runtime.wording import format_point

CANDIDATES = 256
# For the first case, and for each later one. Those of a claim share most of their formulas.
POINTS_AT_FIRST, POINTS_LATER = 8, 2
ENTRIES_OF_A_DRAW = 64
# With no end, a variable goes no further than this from its end or from 0. Each length is a program to compile.
REACH, MOST_STEPS = FIRST_LENGTHS - 1, 256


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
        for at, known, parameters in (
            self._points(case, case.region, count) if case.region and case.drawn else ()
        ):
            self._sample_a_draw(case, at, known, parameters)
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
        """The same for a counterexample. A mean cannot be replayed, so there its draws are."""
        if self._claim.random:
            if can_be_run(self._claim, found.case, found.at, LONGEST, MOST_STEPS):
                self._sample_a_draw(found.case, dict(found.at), {}, found.parameters)
            return self.fault_in_draws()
        witness = found.witness
        entry, other = (tuple(witness.get(key, witness["index"])) for key in ("index", "against_index"))
        sides = self._sides(
            found.parameters, found.earlier, entry, other, witness["observed"], witness["predicted"]
        )
        return self._mismatch(list(sides))

    def fault_in_draws(self) -> str | None:
        return self._mismatch(self._samples)

    def _sample_a_draw(
        self, case: Case, at: dict[int, fmpq], known: dict[Any, Any], parameters: dict[str, Any]
    ) -> None:
        for name, array in case.drawn.items():
            for entry in itertools.islice(np.ndindex(array.entries.shape), ENTRIES_OF_A_DRAW):
                value = ball_at(array.at(list(map(fmpq, entry))).value, at, known)
                if value is not None and _is_sharp(value := arb(value)):
                    self._samples.append(Sample(parameters, name, entry, _number(value)))

    def _sample(
        self, demand: Demand, at: dict[int, fmpq], known: dict[Any, Any], parameters: dict[str, Any]
    ) -> None:
        observed, predicted = (ball_at(side.value, at, known) for side in (demand.observed, demand.predicted))
        own, earlier = demand.ends(parameters, number := partial(_float_at, at, known))
        if _is_sharp(observed) and _is_sharp(predicted) and not self._claim.random:
            indices = demand.index, demand.index if demand.against_index is None else demand.against_index
            entry, other = (whole_numbers(index, number) for index in indices)
            self._samples += self._sides(own, earlier, entry, other, _number(observed), _number(predicted))
        if ball_at(demand.goal, at, known) is False and ball_at(all_of(demand.region.facts), at, known):  # type: ignore[union-attr]
            self._fault = f"a goal is false at {format_point(self._claim.label(own))}"

    def _sides(
        self,
        own: Mapping[str, Any],
        earlier: Mapping[str, Any],
        entry: tuple[int, ...],
        earlier_entry: tuple[int, ...],
        observed: float,
        predicted: float,
    ) -> Iterator[Sample]:
        yield Sample(own, "observed", entry, observed)
        output = "predicted" if self._claim.relation.held_against == "formula" else "observed"
        yield Sample(earlier, output, earlier_entry, predicted)

    def _points(
        self, case: Case, region: Region, count: int
    ) -> Iterator[tuple[dict[int, fmpq], dict[Any, Any], dict[str, Any]]]:
        """Each with what is known there, and its parameters. A float can only be beside a sphere, and that will do."""
        shares = np.random.default_rng(self._seed).random((CANDIDATES, len(region.low)))
        low, high = _modest(case, region)
        sizes = [
            self._claim.over[name].static for name, *_ in case.space.variables if name in self._claim.over
        ]
        # The sizes go through their first lengths together, and then out of step.
        turns, lengths = np.divmod(np.arange(CANDIDATES)[:, None], FIRST_LENGTHS)
        shares[:, : sum(sizes)] = (lengths + turns * np.arange(sum(sizes))) % FIRST_LENGTHS / REACH
        numbers = np.vstack(
            [low * (1 - shares) + high * shares, region.tactics.probes(low, high, region.whole).T]
        )
        numbers = np.clip(np.where(region.whole, numbers.round(), numbers), low, high)
        if equations_of(case):
            numbers = np.array([onto_the_domain(self._claim, case, row)[0] for row in numbers[:32]])
        facts = [fact for fact in region.facts if not (type(fact) is Sign and fact.signs == Signs.ZERO)]
        plain = Enclosures(point(numbers.T), region.budget).of(
            all_of(fact for fact in facts if not fact.has_opaque)
        )
        opaque, found = all_of(fact for fact in facts if fact.has_opaque), 0
        for row in numbers[np.broadcast_to(~plain.false, len(numbers))]:
            at, known = dict(enumerate(map(exactly, row))), self._known[row.tobytes()]
            if ball_at(opaque, at, known) and can_be_run(self._claim, case, at, MAX_INTEGER, MOST_STEPS):
                yield at, known, parameters_at(self._claim, case, partial(_float_at, at, known))
                if (found := found + 1) == (count if len(region.low) else 1):
                    return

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
                else _first_values(program, listed)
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


def _float_at(at: dict[int, fmpq], known: dict[Any, Any], value: Any) -> float:
    return float(ball_at(value, at, known))


def _is_sharp(ball: arb) -> bool:
    return bool(ball.rel_accuracy_bits() > 10 or ball.rad() < 1e-30)


def _number(ball: arb) -> float:
    return 0.0 if ball.contains(0) else float(ball)


def _modest(case: Case, region: Region) -> tuple[np.ndarray, np.ndarray]:
    """A finite box in the region, in which loops are short."""
    low = np.where(np.isfinite(region.low), region.low, np.minimum(region.high, REACH) - 2 * REACH)
    counts = np.array([bool(support_of_all(case.counts) >> at & 1) for at in range(len(low))], bool)
    is_cut = np.isinf(region.high) | counts & region.whole
    return low, np.where(is_cut, np.minimum(np.maximum(low, 0) + REACH, region.high), region.high)


def _first_values(program: Program, points: Points) -> dict[str, np.ndarray]:
    """Of a random claim, those of its first draw."""
    if not program.claim.random:
        return program.start_values(points)()
    drawn = program.draws(points, range(1))
    return {name: values.reshape(points.number, *program.trace.shape) for name, values in drawn.items()}
