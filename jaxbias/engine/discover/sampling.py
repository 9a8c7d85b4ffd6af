"""Running a simulation at scattered points, to make the table that a formula is fitted to."""

import math
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from jaxbias.engine.analysis.quantities import quantity_of
from jaxbias.engine.analysis.quantity import Index, Quantity
from jaxbias.engine.claims.axes import Axis, Choice
from jaxbias.engine.claims.claim import Claim
from jaxbias.engine.claims.relations import equals
from jaxbias.engine.discover.table import Table
from jaxbias.engine.discover.text import Feature
from jaxbias.engine.search.cube import Batch, Cube
from jaxbias.errors import InputError
from jaxbias.runtime.chunks import rows_of
from jaxbias.runtime.settings import Settings

MOST_VARIABLES, MOST_CHOICES, SIZES_TRIED = 10, 48, 8
POINTS, LEAST_POINTS, NOISY_POINTS = 512, 8, 48
WORK_OF_A_TABLE = 2**34
# A noisy value is the mean of this many estimates, whose spread gives its error.
ESTIMATES, LEAST_DRAWS, MOST_DRAWS = 32, 2**5, 2**14
# With no end, a fit is best where the powers of a variable are neither alike nor far apart.
NEAR_REAL, NEAR_WHOLE = 4, 16
# Of a vector, a simulation often reads only these.
_AGGREGATES = ("({} @ {})", r"\|{}\|^2"), ("{}.sum()", r"\left(\sum {}\right)")


class _Run(NamedTuple):
    """At one static choice."""

    quantity: Quantity
    cube: Cube
    batch: Batch
    size: int


class _Column(NamedTuple):
    variable: Feature
    values: np.ndarray
    slopes: np.ndarray


class Sampler:
    """Its methods need the settings to be active."""

    def __init__(self, claim: Claim, index: Index, settings: Settings) -> None:
        near = {name: _near(axis) for name, axis in claim.over.items() if axis.endless}
        self._claim, self._random = claim.narrowed(near, equals(0)), np.random.default_rng(settings.seed)
        statics = self._claim.static_choices()
        if len(statics) > MOST_CHOICES:
            raise InputError(
                f"{claim.id}: its Choices have {len(statics):,} combinations, and guess takes {MOST_CHOICES}. "
                "Hold some with --set"
            )
        for name, axis in self._claim.choices.items():
            if not axis.fixed and not axis.numeric:
                raise InputError(
                    f"{claim.id}: `{name}` is no number, so no formula can name it. Hold it with --set"
                )
        self._quantities = [quantity_of(self._claim, static, index, settings) for static in statics]
        self._drawn = 0
        self.unused: list[str] = []
        """The parameters that observed was seen not to depend on."""
        self._aggregated: dict[str, bool] = {}

    def table(self, *, is_a_check: bool = False) -> Table:
        """One that is a check has fresh points, and if it is noisy, fewer of them and far more draws at each."""
        claim, work = self._claim, max(quantity.work for quantity in self._quantities)
        points = NOISY_POINTS // (1 + 2 * is_a_check) if claim.random else POINTS
        runs = [run for quantity in self._quantities if (run := self._run(quantity, points)).size]
        affordable = WORK_OF_A_TABLE / (work * NOISY_POINTS * ESTIMATES) / (1 if claim.traced else 64)
        draws = 2 ** int(np.log2(np.clip(affordable, LEAST_DRAWS, MOST_DRAWS))) * (8 if is_a_check else 1)
        if sum(run.size for run in runs) < LEAST_POINTS:
            raise InputError(
                f"{claim.id}: too few points meet the hypotheses. Widen the axes or loosen `assume`"
            )
        if not is_a_check:
            self.unused = [
                name
                for name, axis in claim.over.items()
                if not axis.static and not any(self._reads(run, name) for run in runs)
            ]
        y, errors = np.concatenate([self._values(run, draws) for run in runs], axis=1)
        columns = self._columns(runs)
        kept = np.isfinite(y) & (errors > 0 if claim.random else True)
        if np.count_nonzero(kept) < LEAST_POINTS:
            raise InputError(
                f"{claim.id}: observed is NaN, infinite or the same in every draw at nearly every point"
            )
        x, slopes = (
            np.array([own[part] for own in columns], float).reshape(-1, len(y)).T[kept] for part in (1, 2)
        )
        return Table(
            [own.variable for own in columns], x, y[kept], slopes, errors[kept] if claim.random else None
        )

    def _run(self, quantity: Quantity, points: int) -> _Run:
        cube, wanted = (
            Cube(self._claim, quantity.static, widened=False),
            math.ceil(points / len(self._quantities)),
        )
        unit = self._random.random((wanted * (16 if self._claim.has_hypotheses else 1), cube.size))
        # More points near the low ends, where a formula's terms differ most.
        unit[::2] **= 2
        batch = cube.values(unit)
        met = np.flatnonzero(quantity.meets_hypotheses(batch, len(unit)))[:wanted]
        return _Run(quantity, cube, rows_of(batch)(met), len(met))

    def _reads(self, run: _Run, name: str) -> bool:
        """Whether another value changes observed. The draws are the same, so any change shows."""
        other = run.batch | {name: np.roll(run.batch[name], 1, axis=0)}
        first, second = (run.quantity.means(batch, run.size, 0, LEAST_DRAWS) for batch in (run.batch, other))
        largest = np.nanmax(abs(first), initial=0)
        return not np.allclose(first, second, rtol=1e-11, atol=1e-14 * largest, equal_nan=True)

    def _values(self, run: _Run, draws: int) -> np.ndarray:
        """And their errors. Each point has draws of its own, so that the errors are independent."""
        if not self._claim.random:
            return np.array([run.quantity.means(run.batch, run.size, 0, 1), np.zeros(run.size)])
        estimates = np.empty((run.size, ESTIMATES))
        for row, column in np.ndindex(estimates.shape):
            point = rows_of(run.batch)(slice(row, row + 1))
            estimates[row, column] = run.quantity.means(point, 1, self._drawn, draws).item()
            self._drawn += draws
        return np.array([estimates.mean(axis=1), estimates.std(axis=1, ddof=1) / math.sqrt(ESTIMATES)])

    def _columns(self, runs: list[_Run]) -> list[_Column]:
        claim, columns = self._claim, []
        gradients = [
            {} if claim.random else run.quantity.gradients(run.batch, run.size, 0, 1) for run in runs
        ]
        for name, axis in claim.over.items():
            if axis.fixed or name in self.unused:
                continue
            if not axis.numeric:
                raise InputError(
                    f"{claim.id}: observed depends on `{name}`, which is no number or array. Hold it with --set"
                )
            values = [
                np.full(run.size, run.quantity.static[name]) if axis.static else run.batch[name]
                for run in runs
            ]
            slopes = [
                own.get(name, np.full(x.shape, np.nan)) for own, x in zip(gradients, values, strict=True)
            ]
            if values[0].ndim == 1:
                x = np.concatenate(values)
                variable = Feature.of(name, positive=bool(x.min() >= 0))
                columns.append(_Column(variable, x, np.concatenate(slopes)))
            else:
                columns += self._of_a_vector(name, values, slopes)
        if len(columns) > MOST_VARIABLES:
            raise InputError(
                f"{claim.id}: observed depends on {len(columns):,} numbers, and guess takes {MOST_VARIABLES}. "
                "Hold some parameters with --set"
            )
        return columns

    def _of_a_vector(self, name: str, values: list[np.ndarray], slopes: list[np.ndarray]) -> list[_Column]:
        """Its squared length and its sum, if the gradient is along those two everywhere. Otherwise its entries."""
        fits = [_along_aggregates(x, slope) for x, slope in zip(values, slopes, strict=True)]
        if self._aggregated.setdefault(name, all(fit is not None for fit in fits) and values[-1][0].size > 2):
            totals = [np.concatenate([(x**k).sum(axis=1) for x in values]) for k in (2, 1)]
            rates = np.concatenate(
                [
                    np.full((len(x), 2), np.nan) if fit is None else fit
                    for x, fit in zip(values, fits, strict=True)
                ]
            )
            return [
                _Column(Feature.of(name, *texts, positive=bool(total.min() >= 0)), total, rate)
                for texts, total, rate in zip(_AGGREGATES, totals, rates.T, strict=True)
                if np.ptp(total) > 1e-9
            ]
        if len({x.shape[1:] for x in values}) > 1:
            raise InputError(
                f"{self._claim.id}: observed depends on the entries of `{name}`. Hold its size with --set"
            )
        x, slope = np.concatenate(values), np.concatenate(slopes)
        return [
            _Column(
                Feature.of(
                    name,
                    f"{{}}{list(at)}",
                    f"{{{{}}}}_{{{','.join(map(str, at))}}}",
                    positive=bool(x.min() >= 0),
                ),
                x[:, *at],
                slope[:, *at],
            )
            for at in np.ndindex(x.shape[1:])
        ]


def _along_aggregates(x: np.ndarray, slopes: np.ndarray) -> np.ndarray | None:
    if x.ndim != 2 or not np.isfinite(slopes).all():
        return None
    directions = np.stack([2 * x, np.ones_like(x)], axis=-1)
    rates = np.linalg.pinv(directions) @ slopes[..., None]
    return (
        rates[..., 0]
        if abs((directions @ rates)[..., 0] - slopes).max() <= 1e-9 * abs(slopes).max()
        else None
    )


def _near(axis: Any) -> Axis:
    if axis.static:
        return Choice(*range(axis.limits[0], axis.limits[0] + SIZES_TRIED))
    return replace(axis, far=NEAR_REAL if axis.continuous else NEAR_WHOLE)
