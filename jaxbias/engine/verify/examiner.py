"""The evidence on one value that floats cannot give: balls of rising precision, and exact algebra at a tie."""

from typing import Any, NamedTuple

import numpy as np
from flint import arb

from jaxbias.engine.claims.relations import Relation
from jaxbias.engine.evaluation.arithmetic.ball_numbers import Imprecise
from jaxbias.engine.evaluation.arithmetic.balls import Balls, NoBallForm, TooCostly
from jaxbias.engine.evaluation.exact import precise
from jaxbias.engine.evaluation.program import Site
from jaxbias.engine.judge import exact as judge
from jaxbias.engine.prove.kernel.at_a_point import Unsettled, settle
from jaxbias.engine.prove.kernel.budget import CountedBudget

BITS = 256, 2048
# Effort is counted in additions of two balls, of which a second has about 5·10⁶.
EFFORT_TO_CONFIRM = 6e7
EFFORT_A_SECOND = 5e6
SECONDS_FOR_A_TIE = 0.5
MOST_REMEMBERED = 4096


class Ruling(NamedTuple):
    kind: str
    """"broken", "met", "singular" or "unknown"."""
    why: str = ""
    observed: arb = arb.nan()
    predicted: arb = arb.nan()
    miss: arb = arb.nan()

    @property
    def details(self) -> dict[str, Any]:
        if self.kind != "broken":
            return {"why": self.why}
        observed, predicted = self.observed, self.predicted
        details: dict[str, Any] = {
            "observed": float(observed),
            "predicted": float(predicted),
            "confirmed": True,
        }
        if details["observed"] == details["predicted"] and not observed.overlaps(predicted):
            # Floats cannot tell them apart.
            apart = f"{'+' if observed > predicted else '−'} {abs(observed - predicted).str(3, radius=False)}"
            near = f"{float(predicted):.6g}"
            details["exactly"] = (
                [f"{near} {apart}", near]
                if float(predicted)
                else [ball.str(4, radius=False) for ball in (observed, predicted)]
            )
        return details


class Unable(Exception):
    """Ball arithmetic cannot be used here. The message says why."""


class Examiner:
    def __init__(self, effort: float = EFFORT_TO_CONFIRM) -> None:
        self.effort_left = effort
        self._known: dict[Any, dict[str, np.ndarray]] = {}

    def rule(self, relation: Relation, rtol: float, sites: list[Site]) -> Ruling:
        """On the first site. A second is the earlier one that it is held against."""

        def with_miss(outputs: list[dict[str, np.ndarray]]) -> dict[str, Any]:
            values = {name: array[sites[0].entry] for name, array in outputs[0].items() if name != "slack"}
            values |= {"predicted": outputs[1]["observed"][sites[1].entry]} if sites[1:] else {}
            slacks = {f"slack {at}": each["slack"].item() for at, each in enumerate(outputs)}
            return values | slacks | {"miss": judge.exact_miss(relation, values, rtol)}

        try:
            for bits in BITS:
                with precise(bits):
                    try:
                        ruling = _ruling(relation, with_miss([self.balls(site, bits) for site in sites]))
                    except Imprecise:
                        ruling = Ruling("tie")
                if ruling.kind in ("broken", "met"):
                    return ruling
            if ruling.kind == "tie" or (ruling.kind == "narrow" and relation.is_strict):
                ruling = self._by_algebra(relation, sites, with_miss)
        except Unable as reason:
            return Ruling("unknown", str(reason))
        if ruling.kind == "narrow" and not relation.is_strict:
            return Ruling("met")
        if ruling.kind == "singular":
            return Ruling("singular", "the exact value is not finite")
        return (
            ruling
            if ruling.kind in ("broken", "met")
            else Ruling("unknown", "the balls overlap, or are too wide")
        )

    def balls(self, site: Site, bits: int) -> dict[str, np.ndarray]:
        """Call it inside `precise(bits)`."""
        if (key := (site.point, bits)) not in self._known:
            if len(self._known) > MOST_REMEMBERED:
                self._known.clear()
            self._known[key] = self._run(site, (bits / BITS[0]) ** 0.5)
        return self._known[key]

    def finite_values(self, site: Site) -> dict[str, np.ndarray] | None:
        """None if they are not finite in balls either. It raises `Unable`."""
        try:
            with precise(BITS[-1]):
                values = {
                    name: array for name, array in self.balls(site, BITS[-1]).items() if name != "slack"
                }
        except Imprecise:
            return None
        return values if all(ball.is_finite() for array in values.values() for ball in array.flat) else None

    def _run(self, site: Site, cost: float) -> dict[str, np.ndarray]:
        balls = None
        try:
            program = site.program.exact
            if program.effort * cost > self.effort_left:
                raise TooCostly
            balls = Balls(self.effort_left / cost, program.named)
            return program(balls, site.arguments, site.root, onto=True)
        except TooCostly:
            raise Unable("it would take too long") from None
        except NoBallForm as missing:
            raise Unable(f"it has no rule for {missing}") from missing
        except (ArithmeticError, ValueError, TypeError, KeyError) as error:
            raise Unable(f"it failed with {type(error).__name__}") from None
        finally:
            self.effort_left = balls.effort_left * cost if balls else self.effort_left

    def _by_algebra(self, relation: Relation, sites: list[Site], with_miss: Any) -> Ruling:
        budget = CountedBudget(min(SECONDS_FOR_A_TIE, self.effort_left / EFFORT_A_SECOND))
        try:
            with precise(BITS[-1]):
                return _ruling(relation, settle(sites, with_miss, budget))
        except Unsettled:
            return Ruling("tie")
        finally:
            self.effort_left -= budget.spent * EFFORT_A_SECOND


def _ruling(relation: Relation, values: dict[str, arb]) -> Ruling:
    slacks = [ball for name, ball in values.items() if name.startswith("slack")]
    kind = judge.by_balls(values["miss"], values["predicted"], strict=relation.is_strict)
    if kind == "met" or any(slack < 0 for slack in slacks):
        return Ruling("met")
    if kind == "broken" and not all(slack >= 0 for slack in slacks):
        return Ruling("tie")
    return Ruling(kind, "", values["observed"], values["predicted"], values["miss"])
