"""Gathering the evidence on a block's misses, the cheapest first. `judge.exact` says what it means."""

import numpy as np

from jaxbias.engine.evaluation.evaluator import Evaluator
from jaxbias.engine.evaluation.program import Program
from jaxbias.engine.evaluation.replay import BUG_REPORT, rounding_explains
from jaxbias.engine.judge import exact as judge
from jaxbias.engine.verify.examiner import EFFORT_TO_CONFIRM, Examiner, Ruling
from jaxbias.engine.verify.sites import rounding_at, sites_at
from jaxbias.engine.verify.table import Table
from jaxbias.engine.verify.tally import Tally
from jaxbias.runtime.precision import default_rtol, relative_rounding

# In the examiner's effort. Below the first, balls are quicker than compiling the estimate of rounding.
EFFORT_OF_A_FEW, EFFORT_TO_AUDIT = 1e6, 4e5
# In values.
MOST_IN_BALLS, MOST_AUDITED = 512, 6


class Misses:
    """A position is an index into the table, flattened. Lists of them have the worst first."""

    def __init__(self, evaluator: Evaluator, table: Table, tally: Tally) -> None:
        self._evaluator, self._table, self._tally = evaluator, table, tally
        self._relation, self._dtype = table.layout.relation, table.layout.dtype
        self._examiner = Examiner(EFFORT_TO_CONFIRM - tally.effort)
        self._witnesses = table.witnesses = np.zeros_like(table.broken)

    def settle(self) -> None:
        table, unseen = self._table, relative_rounding(self._dtype) * np.abs(self._table.values["predicted"])
        missed = table.judged & (
            table.excess >= -unseen if self._relation.is_strict else table.excess > table.allowed
        )
        if missed.any():
            positions = np.flatnonzero(missed)
            self._examine(positions[np.argsort(table.margin.flat[positions], kind="stable")])
        if not self._is_refuted:
            self._audit(missed)
        self._tally.effort = EFFORT_TO_CONFIRM - self._examiner.effort_left
        failed = table.broken | table.undecided
        table.excused = missed & ~failed
        table.margin[table.excused] = np.maximum(table.margin[table.excused], 0)
        table.margin[failed] = np.minimum(table.margin[failed], 0)

    @property
    def _is_refuted(self) -> bool:
        return bool(self._tally.broken.points or self._table.broken.any())

    def _examine(self, positions: np.ndarray) -> None:
        table, are_plain = self._table, judge.is_plain(self._miss(positions), self._tally.scale)
        if not self._relation.is_strict:
            positions = self._unexcused(
                positions, np.finfo(self._dtype).eps * np.abs(table.values["predicted"].flat[positions])
            )
            if positions.size and not are_plain:
                positions = self._unexcused(
                    positions, rounding_at(self._evaluator, table, positions, Program.least_rounding)
                )
        if not positions.size:
            return
        points = np.unique(table.locate(positions[: MOST_IN_BALLS + 1])[:, : len(table.block.runs)], axis=0)
        effort = self._effort(positions[0])
        are_few = len(positions) <= MOST_IN_BALLS and len(points) * effort <= EFFORT_OF_A_FEW
        asked = 0
        for position in positions if are_few else positions[: int(effort <= 2 * EFFORT_OF_A_FEW)]:
            if self._has_a_witness(position) and judge.is_plain(
                self._miss(positions[asked:]), self._tally.scale
            ):
                break
            if (ruling := self._rule(position)).kind != "met" and not self._convicts(
                position, ruling, np.inf
            ):
                break
            asked += 1
        if not (positions := positions[asked:]).size:
            return
        if self._has_a_witness(positions[0]) and judge.is_plain(self._miss(positions), self._tally.scale):
            table.broken.flat[positions] = True
        else:
            self._sift(positions)

    def _sift(self, positions: np.ndarray) -> None:
        """Balls are asked about what rounding does not excuse, until they confirm one miss or cannot go on."""
        table, miss, rounding = self._table, self._miss(positions), self._rounding(positions)
        sifted = judge.by_rounding(miss, rounding, self._tally.scale, strict=self._relation.is_strict)
        self._unexcused(positions, rounding)
        beyond = np.flatnonzero(~sifted.within)
        queue = [*beyond, *_spread(np.flatnonzero(sifted.within & ~sifted.excused), miss, MOST_IN_BALLS)]
        for turn, at in enumerate(queue):
            if self._has_a_witness(positions[at]) or (self._is_refuted and sifted.within[at]):
                table.broken.flat[positions[beyond[turn:]]] = True
                return
            ruling = self._rule(positions[at])
            # Floats make noise of a singular matrix or of 0/0, where the claim says nothing.
            if ruling.kind == "unknown" or (ruling.kind == "singular" and not sifted.within[at]):
                self._without_balls(
                    positions[queue[turn:]], judge.Sifted(*(part[queue[turn:]] for part in sifted)), ruling
                )
                return
            if not self._convicts(positions[at], ruling, rounding[at]) and sifted.far[at]:
                # The estimate has just been shown to be too small.
                sifted = sifted._replace(far=np.zeros_like(sifted.far))

    def _without_balls(self, positions: np.ndarray, sifted: judge.Sifted, ruling: Ruling) -> None:
        table, strict = self._table, self._relation.is_strict
        fades = strict and judge.fades(table.excess, table.values["observed"], self._dtype)
        broken, undecided = judge.without_balls(
            sifted, strict & (table.excess.flat[positions] == 0), fades=fades
        )
        self._witnesses.flat[positions[broken][:1]] = not self._is_refuted
        table.broken.flat[positions[broken]] = True
        table.undecided.flat[positions[undecided]] = True
        table.remarks |= dict.fromkeys(positions[broken | undecided].tolist(), ruling.details)

    def _audit(self, missed: np.ndarray) -> None:
        """Floats may hide a miss as well as make one, so a few values that rounding could decide are tried in balls."""
        table, tally, predicted = self._table, self._tally, self._table.values["predicted"]
        if tally.audited >= EFFORT_TO_AUDIT:
            return
        # Floats may be far off where whole numbers overflow or a series is cut short, and a search has its reasons.
        always = table.layout.may_wrap or table.layout.is_approximate or table.layout.grid.size <= 2
        close = judge.could_hide_a_miss(table.excess, table.allowed, predicted) | always
        for position in _spread(
            np.flatnonzero(table.judged & close & ~table.undecided), table.excess.ravel(), MOST_AUDITED
        ):
            # The largest miss is worth more effort, unless it is in the last digits.
            is_large = missed.flat[position] and table.excess.flat[position] > default_rtol(
                self._dtype
            ) * abs(predicted.flat[position])
            most = EFFORT_TO_CONFIRM / 4 if is_large and not tally.audited else EFFORT_TO_AUDIT
            tally.audited += min(self._effort(position), EFFORT_TO_CONFIRM)
            if tally.audited > most:
                return
            if self._convicts(position, self._rule(position), np.inf):
                table.remarks[position]["audited"] = True
                return

    def _convicts(self, position: int, ruling: Ruling, rounding: float) -> bool:
        """Whether the ruling settles that the value is no rounding. If so, it is marked, after a replay in JAX."""
        table, sites = self._table, sites_at(self._evaluator, self._table, position)
        if ruling.kind != "broken" or (
            self._relation.is_an_equality
            and not judge.breaks_an_equality(
                ruling.miss, ruling.predicted, self._tally.scale, rounding, self._dtype
            )
        ):
            return False
        table.remarks[position] = details = ruling.details
        sides = (
            ("observed", sites[0], "observed"),
            ("predicted", sites[-1], "observed" if sites[1:] else "predicted"),
        )
        for side, site, output in sides:
            if not rounding_explains(site, output, details[side], real := table.values[side].flat[position]):
                table.remarks[position] = {
                    "advice": f"we read {side} as {details[side]:.12g}, and JAX gives {real:.12g}. {BUG_REPORT}"
                }
                table.undecided.flat[position] = True
                return True
        self._witnesses.flat[position] = not self._witnesses.any()
        table.broken.flat[position] = True
        if not table.margin.flat[position] < 0:
            table.margin.flat[position] = -min(
                float(ruling.miss) / table.allowed.flat[position], judge.LARGEST_MARGIN
            )
        return True

    def _has_a_witness(self, position: int) -> bool:
        """Whether a miss that is at least as bad has been confirmed."""
        worst = self._tally.broken.worst
        return bool(self._witnesses.any() or (worst and worst.margin <= self._table.margin.flat[position]))

    def _unexcused(self, positions: np.ndarray, rounding: np.ndarray) -> np.ndarray:
        """Those that rounding does excuse get their margin with it."""
        table = self._table
        excused = judge.by_rounding(
            self._miss(positions), rounding, self._tally.scale, strict=self._relation.is_strict
        ).excused
        own = positions[excused]
        table.margin.flat[own] = 1 - table.excess.flat[own] / (
            table.allowed.flat[own] + judge.WITHIN_ROUNDING * rounding[excused]
        )
        return positions[~excused]

    def _rounding(self, positions: np.ndarray) -> np.ndarray:
        """It stops after a batch with a miss that is far beyond it, since the rest then only add to a count."""
        rounding, size = np.zeros(len(positions)), self._evaluator.claim.budget.rounded_at_once
        for start in range(0, len(positions), size):
            turn = slice(start, start + size)
            rounding[turn] = rounding_at(self._evaluator, self._table, positions[turn])
            if judge.by_rounding(self._miss(positions[turn]), rounding[turn], 0.0).far.any():
                break
        return rounding

    def _miss(self, positions: np.ndarray) -> np.ndarray:
        return self._table.excess.flat[positions] - self._table.allowed.flat[positions]

    def _rule(self, position: int) -> Ruling:
        return self._examiner.rule(
            self._relation, self._table.layout.default_rtol, sites_at(self._evaluator, self._table, position)
        )

    def _effort(self, position: int) -> float:
        return sum(site.program.ball_effort for site in sites_at(self._evaluator, self._table, position))


def _spread(chosen: np.ndarray, miss: np.ndarray, most: int) -> list[int]:
    """The largest miss, then others from end to end."""
    if not chosen.size:
        return []
    evenly = chosen[np.linspace(0, len(chosen) - 1, min(most, len(chosen))).astype(int)]
    return list(dict.fromkeys([chosen[np.argmax(miss[chosen])], *evenly]))
