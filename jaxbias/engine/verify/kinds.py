"""The two ways in which a claim is judged, exactly or by sampling, and what each says of its verdict."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

import numpy as np

from jaxbias.engine.claims.claim import Claim
from jaxbias.engine.claims.statistics import Mean
from jaxbias.engine.evaluation.evaluator import Evaluator
from jaxbias.engine.evaluation.grid import Block, Grid
from jaxbias.engine.judge.sampled import LEAST_MET
from jaxbias.engine.verify.looks import Sampler
from jaxbias.engine.verify.misses import Misses
from jaxbias.engine.verify.not_finite import with_exact_remainders
from jaxbias.engine.verify.orders import Orders
from jaxbias.engine.verify.table import Layout, Table
from jaxbias.engine.verify.tally import Tally
from jaxbias.runtime.settings import Progress
from jaxbias.runtime.wording import counted, format_apart

Details = dict[str, Any]
"""The numbers behind one value."""


class Kind(ABC):
    needs_whole_lines = False
    without_a_trace = ""
    """What it then goes without, besides the shake."""

    def __init__(self, evaluator: Evaluator, claim: Claim, risk: float) -> None:
        self.evaluator, self.claim, self.risk = evaluator, claim, risk

    @abstractmethod
    def start(
        self, layout: Layout, block: Block, met: np.ndarray, tally: Tally
    ) -> Callable[[Progress], Table]:
        """The devices may begin on the block. Calling the result judges it."""

    @abstractmethod
    def refutation(self, details: Details) -> Details: ...

    @abstractmethod
    def why_unclear(self, details: Details) -> str: ...

    @abstractmethod
    def strength_of_holding(self, grid: Grid, tally: Tally) -> str: ...

    def evidence(self, tally: Tally) -> str:
        return "deterministic"

    def witness(self, details: Details) -> Details:
        return {}


class Exact(Kind):
    without_a_trace = "ball arithmetic could neither confirm a miss nor find one that floats hide, and "

    def start(
        self, layout: Layout, block: Block, met: np.ndarray, tally: Tally
    ) -> Callable[[Progress], Table]:
        values = self.evaluator.start_values(layout.grid, block, met, layout.shape)

        def judged(_: Progress) -> Table:
            table = with_exact_remainders(self.evaluator, layout.table(block, values(), met), met, tally)
            tally.note_scale(table)
            if by_rate := self.claim.relation.held_against == "rate":
                table.judged = table.judged & Orders.at_the_limit(table)
                table.margin[~table.judged] = np.nan
            Misses(self.evaluator, table, tally).settle()
            if by_rate and table.valid.any():
                Orders(self.evaluator, table, tally).settle_by_rounding()
            return table

        return judged

    def refutation(self, details: Details) -> Details:
        if details.get("confirmed"):
            return {"confirmed": True, "strength": "Confirmed in ball arithmetic."}
        shown = (
            "equal in floats"
            if details["observed"] == details["predicted"]
            else "far beyond the estimated rounding"
        )
        return {
            "confirmed": False,
            "strength": f"Not confirmed in ball arithmetic ({details['why']}), but {shown}.",
        }

    def why_unclear(self, details: Details) -> str:
        why = f" ({details['why']})" if "why" in details else ""
        observed, predicted = format_apart(details["observed"], details["predicted"])
        return (
            f"observed is {observed}, against {predicted}. Rounding may explain that, "
            f"and ball arithmetic could not tell{why}. Write the claim so that less cancels, or give rtol= or atol="
        )

    def strength_of_holding(self, grid: Grid, tally: Tally) -> str:
        strength = (
            f"To a relative tolerance of {tally.rtol:g}." if tally.rtol else "With no relative tolerance."
        )
        if tally.excused:
            points, largest = counted(tally.excused, "point"), tally.largest_excused
            strength += (
                f" At {points} it misses by rounding alone{f', by at most {largest:.2g}' * (largest > 0)}."
            )
            if tally.judged.worst and self.evaluator.settings.precision == "float64" and largest > 1e-12:
                narrow = self.evaluator.program(grid.static_at(tally.judged.worst.index)).has_float32
                strength += (
                    " It has a constant or a step in float32, and is only as precise as that." * narrow
                )
        return strength


class Sampled(Kind):
    needs_whole_lines = True

    def start(
        self, layout: Layout, block: Block, met: np.ndarray, tally: Tally
    ) -> Callable[[Progress], Table]:
        return lambda progress: Sampler(self.evaluator, layout, block, met, tally, self.risk).run(progress)

    def evidence(self, tally: Tally) -> str:
        is_sure = not (tally.calibrated or tally.agreed_on_equal_draws) and (tally.draws or self.claim.bounds)
        return "guaranteed" if is_sure else "calibrated"

    def witness(self, details: Details) -> Details:
        gap, is_paired = details["observed"] - details["predicted"], "against" in details or self.claim.paired
        difference = (
            {"difference": [gap + side * details["width"] / 2 for side in (-1, 1)]} if is_paired else {}
        )
        return {"interval": [details["low"], details["high"]]} | difference

    def refutation(self, details: Details) -> Details:
        interval = "paired difference's" if "difference" in self.witness(details) else "whole"
        return {"strength": f"The {interval} interval is on the wrong side, after {self._draws(details)}."}

    def why_unclear(self, details: Details) -> str:
        claim, is_a_mean = self.claim, self.claim.estimator == Mean()
        if details["few"]:
            return (
                f"only {details['met']:,.0f} of {details['draws']:,} draws meet given=, and a verdict needs "
                f"{LEAST_MET:,}, which at that rate are out of reach. Allow more draws, or sample the event directly"
            )
        if details["heavy"]:
            remedy = "Declare bounds=, or use quadrature or importance sampling"
            return (
                f"the draws are too heavy-tailed to trust their {claim.estimator} "
                f"(Pareto {(claim.statistic or Mean()).heavy_tail} after {self._draws(details)}). "
                f"{remedy if is_a_mean else 'Use quadrature, or make the claim about a Quantile'}"
            )
        if details["constant"] and not details["guaranteed"]:
            return (
                f"all {details['met']:,.0f} draws equal {details['highest']:.6g}, but a rare event or cancellation "
                f"could explain the gap to {details['predicted']:.6g}. "
                f"{'Declare bounds=, or enumerate' if is_a_mean else 'Enumerate'} exactly"
            )
        if claim.relation.is_strict:
            return f"after {details['draws']:,} draws a step cannot be told from a tie. Allow more, or drop strict="
        return (
            f"after {self._draws(details)} the {claim.estimator} is {details['observed']:.6g} ± "
            f"{details['width'] / 2:.2g}, against {details['predicted']:.6g}. Allow more draws, or give rtol= or atol="
        )

    def strength_of_holding(self, grid: Grid, tally: Tally) -> str:
        if not tally.resolution:
            return "No interval reaches past what the claim allows."
        relation, near_zero = (
            self.claim.relation,
            " (of the draws' spread, where that is near 0)" * tally.near_zero,
        )
        scale = f"the {'chance of failure' if relation.statistic else 'formula'}{near_zero}"
        scale = scale if relation.held_against == "formula" else "the differences' spread"
        return f"Resolved to {tally.resolution:.2%} of {scale}: a smaller error could go unseen."

    def _draws(self, details: Details) -> str:
        return f"{details['draws']:,} draws" + f" ({details['met']:,.0f} meet given=)" * bool(
            self.claim.given
        )


def kind_of(claim: Claim) -> type[Kind]:
    return Sampled if claim.random else Exact


def unchecked(claim: Claim) -> str:
    """The checks on rounding that a claim goes without, if it is not traced."""
    lacking = (
        f"{kind_of(claim).without_a_trace}rounding was estimated from outside, without shaking each operation"
    )
    return "" if claim.traced else f"It is not traced, so {lacking}."
