"""Choosing what to draw of a sweep with many axes: which axis runs across, and which slices to show."""

import textwrap
from dataclasses import dataclass

import numpy as np

from jaxbias.engine.claims.axes import Axis
from jaxbias.engine.claims.claim import Claim
from jaxbias.engine.verify.result import ClaimResult
from jaxbias.report.style import spans_decades, symbol_of
from jaxbias.runtime.wording import format_value

MAX_CURVES = 4


@dataclass(frozen=True)
class Dimension:
    """A parameter, or an axis of the output."""

    name: str
    values: np.ndarray
    axis: Axis | None
    typeset: str | None = None
    """The user's label."""
    of_a_limit: bool = False

    @classmethod
    def of(cls, claim: Claim, name: str, axis: Axis, index: np.ndarray | None = None) -> "Dimension":
        values, limit = (
            axis.coordinates(np.arange(axis.size) if index is None else index),
            claim.relation.limit,
        )
        return cls(name, values, axis, claim.labels.get(name), limit is not None and limit.name == name)

    @property
    def ordered(self) -> bool:
        """Neighbouring values are related, so a line may join them. So are three or more numbers of a Choice."""
        rising = self.static and self.values.dtype.kind in "iuf" and bool(np.all(np.diff(self.values) > 0))
        return (
            self.axis is None or self.axis.ordered or (rising and (self.of_a_limit or len(self.values) > 2))
        )

    @property
    def to_scale(self) -> bool:
        """A range with no end is tried at many scales, on both sides of 0 too, so its points are set evenly."""
        return self.ordered and not (self.axis and self.axis.endless and not self.of_a_limit)

    @property
    def positions(self) -> np.ndarray:
        return self.values if self.to_scale else np.arange(len(self.values))

    @property
    def log(self) -> bool:
        if self.axis is None or self.axis.follows or not self.ordered or self.values.min() <= 0:
            return False
        # Evenly spaced values may span decades too, but would crowd at one end.
        return self.axis.log or self.of_a_limit or (self.static and spans_decades(self.values))

    @property
    def static(self) -> bool:
        return self.axis is not None and self.axis.static

    @property
    def label(self) -> str:
        name = self.typeset or self.name
        if self.axis and self.axis.follows:
            return f"{name} (share of its range)"
        if self.axis and self.axis.endless and not self.static and self.ordered and not self.to_scale:
            return f"{name} (not to scale)"
        return name if self.ordered or self.static else f"{name} (sample number)"

    def describe(self, at: int, *, typeset: bool = False) -> str:
        value, name = (
            self.values[at].item(),
            symbol_of(self.typeset) if typeset and self.typeset else self.name,
        )
        if self.axis and self.axis.follows:
            return f"{name} at {value:.0%}"
        if not (self.ordered or self.static):
            return f"{name} #{value}"
        text = textwrap.shorten(
            f"{value:.3g}" if isinstance(value, float) else format_value(value), 20, placeholder="…"
        )
        return f"{name} = {text.replace('$', '﹩') if '$' in name else text}"


class SweepView:
    def __init__(self, result: ClaimResult) -> None:
        record, labels = result.record, result.claim.labels
        self.result = result
        self.arrays = record.arrays()
        self.dimensions = [Dimension.of(result.claim, name, axis) for name, axis in record.grid.axes.items()]
        for position, size in enumerate(record.output_shape):
            name = "output index" if len(record.output_shape) == 1 else f"output axis {position}"
            self.dimensions.append(
                Dimension(name, np.arange(size), None, None if position else labels.get("output"))
            )
        self.flagged = self._flagged()
        varying = [at for at in range(len(self.dimensions)) if len(self.dimensions[at].values) > 1]
        ranked = sorted(varying, key=self._preference)
        self.across = ranked[0] if ranked else 0
        self.second = next((at for at in ranked[1:] if self._matters(at)), ranked[1] if ranked[1:] else None)
        self.anchor = self.flagged or self._liveliest()

    def curves(self) -> list[tuple[int | slice, ...]]:
        """Slices along `across`: the anchor's, and a few at other values of the second dimension."""
        index: list[int | slice] = list(self.anchor)
        index[self.across] = slice(None)
        if self.second is None:
            return [tuple(index)]
        second, own = self.second, self.anchor[self.second]
        options = [
            (*index[:second], at, *index[second + 1 :]) for at in range(len(self.dimensions[second].values))
        ]
        present = [
            at for at, option in enumerate(options) if np.isfinite(self.arrays["observed"][option]).any()
        ] or [own]
        chosen = [
            present[round(at)] for at in np.linspace(0, len(present) - 1, min(len(present), MAX_CURVES))
        ]
        chosen[int(np.argmin(np.abs(np.array(chosen) - own)))] = own
        return [options[at] for at in chosen]

    def held(self) -> str:
        """The values at which the other dimensions are held."""
        others = set(range(len(self.dimensions))) - {self.across, self.second}
        return ", ".join(
            self.dimensions[at].describe(self.anchor[at])
            for at in sorted(others)
            if len(self.dimensions[at].values) > 1
        )

    def _flagged(self) -> tuple[int, ...] | None:
        spot = self.result.worst
        if spot is None or self.result.verdict == "holds":
            return None
        at = (*spot.index, *spot.entry)
        return at + (0,) * (len(self.dimensions) - len(at))

    def _preference(self, at: int) -> tuple[int, int]:
        relation, dimension = self.result.claim.relation, self.dimensions[at]
        record = self.result.record
        if dimension.name == relation.named_axis or at - len(record.grid.names) == relation.output_line(
            record.output_shape
        ):
            return 0, at
        return (2 if dimension.axis is None else 1 if dimension.axis.ordered else 3), at

    def _matters(self, at: int) -> bool:
        """Whether curves at different values of this dimension could be told apart."""
        observed = self.arrays["observed"]
        spread = np.fmax.reduce(observed, axis=at) - np.fmin.reduce(observed, axis=at)
        return bool(np.any(spread > 0.1 * np.max(np.abs(np.nan_to_num(observed)))))

    def _liveliest(self) -> tuple[int, ...]:
        """A point whose slice moves the most, so that the figure shows more than a flat line."""
        shown = tuple(at for at in (self.across, self.second) if at is not None)
        observed = self.arrays["observed"]
        steps = np.abs(np.diff(observed, axis=self.across, prepend=np.nan))
        size = np.max(np.abs(np.nan_to_num(observed)), axis=shown, keepdims=True)
        movement = np.sqrt(np.nan_to_num(steps / size)) + 1e-3 * np.isfinite(observed)
        best = movement.sum(axis=shown, keepdims=True).argmax()
        anchor = [int(at) for at in np.unravel_index(best, size.shape)]
        plane = tuple(
            slice(None) if at in shown else slice(anchor[at], anchor[at] + 1) for at in range(observed.ndim)
        )
        within = np.unravel_index(np.isfinite(observed[plane]).argmax(), observed[plane].shape)
        return tuple(int(within[at]) if at in shown else anchor[at] for at in range(observed.ndim))
