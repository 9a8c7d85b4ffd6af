"""Whether one miss is real, in ball arithmetic."""

import operator
from typing import Any, Literal, NamedTuple

from flint import arb
from jax import Array

from jaxbias.engine.claims.relations import Relation
from jaxbias.engine.evaluation.arithmetic.ball_numbers import Imprecise
from jaxbias.engine.evaluation.arithmetic.balls import Balls, NoBallForm, TooCostly
from jaxbias.engine.evaluation.exact import Exact, precise
from jaxbias.engine.evaluation.program import Program
from jaxbias.engine.evaluation.tracing import Arguments
from jaxbias.runtime.precision import underflow

BITS = 256, 2048
# Both ways, so that a value on the edge of a jump is moved over it, and once more in case the moves cancel.
NUDGES = 1, -1, 2
# A miss must be this many times what the nudges of the constants move it by.
BEYOND_THE_CONSTANTS = 16
# Less than the weight that a mask of −10,000 leaves is 0.
NOTHING = arb(2) ** -10_000
FAINT = 1e-100
# Rounding that is this share of the claim's values, or of 1, could hide anything, so it is not taken on trust.
SWAMPING = 1e-4
MOST_REMEMBERED = 4096


class Site(NamedTuple):
    """One entry of the output at one point. `name` is the same for the same point."""

    name: Any
    program: Program
    arguments: Arguments
    root: Array
    entry: tuple[int, ...] = ()


class Ruling(NamedTuple):
    kind: Literal["broken", "tie", "faint", "met", "unknown"]
    """For a strict relation, a `tie` is a step that the balls cannot see, and `faint` is one that they barely can."""
    miss: float = 0.0
    details: dict[str, Any] = {}  # noqa: RUF012


class Unable(Exception):
    """Ball arithmetic cannot be used here. The message says why."""


class Examiner:
    def __init__(self, relation: Relation, default_rtol: float, effort: float) -> None:
        self._relation, self._default_rtol = relation, default_rtol
        self.effort_left = effort
        self._known: dict[Any, Exact] = {}

    def rule(self, site: Site, earlier: Site | None, *, beyond_constants: bool) -> Ruling:
        """`beyond_constants` says that the miss is already known to be far more than their rounding."""
        why = "the balls grow too wide"
        for bits in BITS:
            try:
                with precise(bits):
                    if ruling := self._rule_at(bits, site, earlier, beyond_constants):
                        return ruling
            except Imprecise:
                continue
            except Unable as reason:
                why = str(reason)
                break
        return Ruling("unknown", details={"why": why})

    def exact(self, site: Site, bits: int, nudge: int = 0, *, pins_rounded: bool = False) -> Exact:
        """Call it inside `precise(bits)`."""
        if (key := (site.name, bits, nudge, pins_rounded and bool(nudge))) not in self._known:
            if len(self._known) > MOST_REMEMBERED:
                self._known.clear()
            self._known[key] = self._run(site, (bits / BITS[0]) ** 0.5, nudge, pins_rounded)
        return self._known[key]

    def _run(self, site: Site, cost: float, nudge: int, pins_rounded: bool) -> Exact:
        program, balls = site.program.exact, Balls(self.effort_left / cost, nudge)
        try:
            if program.effort > balls.effort_left:
                raise TooCostly
            return program(balls, site.arguments, site.root, pins_rounded=pins_rounded)
        except TooCostly:
            raise Unable("it would take too long") from None
        except NoBallForm as missing:
            raise Unable(f"it has no rule for {missing}") from None
        except (ArithmeticError, ValueError, TypeError, KeyError) as error:
            raise Unable(f"it failed with {type(error).__name__}") from None
        finally:
            self.effort_left = balls.effort_left * cost

    def _rule_at(self, bits: int, site: Site, earlier: Site | None, beyond_constants: bool) -> Ruling | None:
        """None if more bits are needed."""
        relation, last = self._relation, bits == BITS[-1]

        def read(nudge: int, pins_rounded: bool = False) -> tuple[dict[str, arb], list[Exact]]:
            runs = [
                self.exact(each, bits, nudge, pins_rounded=pins_rounded) for each in (site, earlier) if each
            ]
            values = {name: array[site.entry] for name, array in runs[0].values.items()}
            return values | (
                {"predicted": runs[1].values["observed"][earlier.entry]} if earlier else {}
            ), runs

        def excess(values: dict[str, arb]) -> arb:
            return relation.excess(values["observed"], values["predicted"])

        def miss_of(values: dict[str, arb]) -> arb:
            if relation.is_strict:
                return excess(values)
            floor = underflow(site.program.trace.dtype) if values["predicted"].is_zero() else NOTHING
            return excess(values) - relation.allowed(values, self._default_rtol) - floor

        values, runs = read(0)
        if not all(run.met for run in runs):
            return Ruling("met")
        if not all(value.is_finite() for value in values.values()):
            if last:
                return Ruling("unknown", details={"why": "the exact value is not finite", "singular": True})
            return None
        miss, details = miss_of(values), _details(values["observed"], values["predicted"])
        narrow = miss.rad() <= arb(2) ** (-bits // 2) * (1 + abs(values["predicted"].mid()))
        small = miss < SWAMPING * (1 + abs(values["predicted"]))

        def nudged() -> list[arb]:
            return [miss_of(read(nudge, small)[0]) for nudge in NUDGES]

        if relation.is_strict:
            doubt = _doubt(nudged(), miss)
            if miss < -doubt:
                return Ruling("faint" if -miss < FAINT * abs(values["predicted"]) else "met")
            if miss > doubt:
                return Ruling("broken", float(miss), details)
            if miss.is_zero():
                return Ruling("broken", 0.0, details)
            if not (narrow and last):
                return None
            return Ruling("met") if any(run.saturated for run in runs) else Ruling("tie", 0.0, details)
        if not miss > 0:
            # Against a formula that is tiny but not 0, more bits may yet show a miss.
            return (
                Ruling("met") if miss <= 0 or (narrow and (last or values["predicted"].contains(0))) else None
            )
        if beyond_constants:
            return Ruling("broken", float(miss), details)
        if not last and any(run.tied and run.saturated for run in runs):
            return None
        if miss > _doubt(others := nudged(), miss):
            return Ruling("broken", float(miss), details)
        if small or _is_explained(others, miss):
            return Ruling("met")
        raise Unable("the value turns on the last digits of its constants")


def _doubt(nudged: list[arb], miss: arb) -> arb:
    """What the rounding of the constants could explain."""
    moves = (abs(other - miss).upper() for other in nudged)
    return BEYOND_THE_CONSTANTS * max((move for move in moves if move.is_finite()), default=arb(0))


def _is_explained(nudged: list[arb], miss: arb) -> bool:
    """A large miss is the constants' doing if it follows them smoothly, or is at a jump. It is not so in chaos."""
    # Where the miss is a distance, it is folded at 0, and the two ways differ by twice the miss.
    up, down, _ = nudged
    smooth = min(abs(up + down - 2 * miss), abs(abs(up - down) - 2 * miss)) < miss * 1e-3
    met = [not other > miss * 1e-6 for other in nudged]
    same = [abs(other - miss) < miss * 1e-6 for other in nudged]
    at_a_jump = any(met) and any(same) and all(map(operator.or_, met, same))
    return bool(smooth or at_a_jump)


def _details(observed: arb, predicted: arb) -> dict[str, Any]:
    details: dict[str, Any] = {"observed": float(observed), "predicted": float(predicted), "confirmed": True}
    if details["observed"] == details["predicted"] and not observed.overlaps(predicted):
        # Floats cannot tell them apart.
        both = [ball.str(4, radius=False) for ball in (observed, predicted)]
        apart = f"{'+' if observed > predicted else '−'} {abs(observed - predicted).str(3, radius=False)}"
        details["exactly"] = (
            [f"{float(predicted):.6g} {apart}", f"{float(predicted):.6g}"] if float(predicted) else both
        )
    return details
