"""Sobol indices and derivative-based measures, over a claim's whole domain.

One scrambled Sobol sequence gives the estimates (Saltelli's for the first order, Jansen's for the total).
The spread over its sixteenths gives intervals. They are wide, since the parts' errors partly cancel, but those
from eighths were often too narrow.
A random claim is evaluated on two separate sets of draws, and every product takes one factor from each,
so that sampling noise adds no variance.
"""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy.special import stdtrit

from jaxbias.engine.analysis.quantities import quantity_of
from jaxbias.engine.analysis.quantity import Index, Quantity
from jaxbias.engine.claims.axes.vectors import MAX_VECTOR_SIZE
from jaxbias.engine.claims.claim import Claim
from jaxbias.engine.judge.exact import WITHIN_ROUNDING
from jaxbias.runtime.precision import default_rtol, relative_rounding
from jaxbias.runtime.settings import Progress, Settings
from jaxbias.runtime.wording import format_point

REPLICATES = 16
MOST_SAMPLES, LEAST_SAMPLES = 2**16, 2**9
MOST_SAMPLED_NUMBERS = 2**26
DRAWS = 512
WORK_BUDGET = 2**35
GRADIENT_SHARE = 16
# A variance that rests on fewer samples than this, in effect, has no interval worth giving.
LEAST_EFFECTIVE_SAMPLES = 24
SKEW_WIDENING = 1
UNSETTLED = "the variance is not settled"

Sample = Mapping[str, np.ndarray]
"""Each parameter's values at many points. A vector whose size varies is held as a point of the unit cube."""


class NotFinite(Exception):
    """Observed is NaN or infinite somewhere in the domain."""

    def __init__(self, count: int, total: int, point: dict[str, Any]) -> None:
        super().__init__(
            f"observed is NaN or infinite at {count:,} of {total:,} points, such as {format_point(point)}"
        )
        self.point = point


@dataclass
class Variance:
    """Each index is (estimate, low, high), at 95%."""

    samples: int
    first: dict[str, np.ndarray] = field(default_factory=dict)
    total: dict[str, np.ndarray] = field(default_factory=dict)
    refused: str | None = None
    constant: float | None = None
    rounding: float = 0.0
    """How far apart two values may be by rounding alone."""
    variance: float | None = None
    mean_square_change: dict[str, float] = field(default_factory=dict)


class DomainAnalysis:
    """Holds a claim's compiled programs, which serve every seed of the sequence."""

    def __init__(self, claim: Claim, index: Index, settings: Settings) -> None:
        self.claim, self.settings = claim, settings
        self.quantities = [quantity_of(claim, static, index, settings) for static in claim.static_choices()]
        self._shapes = [
            {
                name: claim.over[name].unit_shape(shape)
                for name, shape in claim.shapes(quantity.static).items()
            }
            for quantity in self.quantities
        ]
        """In the unit cube."""
        self._choices = list(claim.choices)
        self._sizes = {
            name: max(math.prod(shapes.get(name, ())) for shapes in self._shapes) for name in claim.over
        }
        self._ragged = {name for name in claim.over if len({shapes.get(name) for shapes in self._shapes}) > 1}
        self.factors = [name for name, axis in claim.over.items() if not axis.fixed]
        self._draws = DRAWS if claim.random else 1

    def default_samples(self, work: int) -> int:
        cost = work * (len(self.factors) + 2) * (2 * DRAWS if self.claim.random else 1)
        affordable = min(WORK_BUDGET / cost, MOST_SAMPLED_NUMBERS / max(sum(self._sizes.values()), 1))
        return int(np.clip(2 ** math.floor(math.log2(affordable)), LEAST_SAMPLES, MOST_SAMPLES))

    def run(self, samples: int, seed: int, progress: Progress) -> Variance:
        each = 2 ** math.ceil(math.log2(samples / REPLICATES))
        found, moments, squares = Variance(each * REPLICATES), [], []
        for name in self.claim.endless:
            found.refused = (
                f"`{name}` has no end, so there is no even spread over it to take a variance of. "
                f"Give it ends, as with --set {name}=LOW:HIGH"
            )
            return found
        lowest, highest, skipped, bad = math.inf, -math.inf, 0, []
        powers, unit = [], 0.0
        for replicate, (a, b) in enumerate(self._samples(each, np.random.default_rng(seed))):
            progress(replicate / REPLICATES)
            design = [a, b, *({**a, name: b[name]} for name in self.factors)]
            values, met = map(
                np.array, zip(*(self._values(sample, each, replicate) for sample in design), strict=True)
            )
            skipped += int(np.sum(~met))
            wrong = met & ~np.isfinite(values).all(axis=1)
            if wrong.any():
                part, row = np.argwhere(wrong)[0]
                bad.append((int(wrong.sum()), self._point(design[part], row)))
                continue
            lowest, highest = (
                np.fmin.reduce(values, None, initial=lowest),
                np.fmax.reduce(values, None, initial=highest),
            )
            unit, terms = unit or np.ptp(values), _terms(values)
            moments.append([each.mean() for each in terms])
            deviations = (values.mean(axis=1) - values[:2].mean()) / (unit or 1.0)
            powers.append(
                _powers([deviations[:2], deviations, *(each / (unit or 1.0) ** 2 for each in terms[1:])])
            )
            squares.append(self._square_changes(a, max(each // GRADIENT_SHARE, 8), replicate))
        points = found.samples * len(design)
        if bad and self.claim.given:
            found.refused = (
                f"at {format_point(bad[0][1])}, observed is not finite or none of {DRAWS} draws meets given="
            )
            return found
        if bad:
            raise NotFinite(sum(count for count, _ in bad), points - skipped, bad[0][1])
        found.rounding = self._rounding(a, each, lowest, highest) if skipped < points else 0.0
        if skipped < points and highest - lowest <= found.rounding:
            found.constant = highest if abs(highest) > found.rounding else 0.0
            found.refused = f"observed is constant: {found.constant:.6g} over the whole domain"
            return found
        for name in dict.fromkeys(name for some in squares for name in some):
            found.mean_square_change[name] = float(
                np.mean(np.concatenate([s[name] for s in squares if name in s]))
            )
        if skipped:
            found.refused = (
                f"`assume` cuts the domain ({skipped:,} of {points:,} points are outside the hypotheses), so the "
                "parameters are not independent. Narrow the axes with --set"
            )
            return found
        second, fourth = np.sum(powers, axis=0)
        effective = np.where(fourth > 0, second**2 / np.maximum(fourth, 1e-300), np.inf)
        if self.factors and (fewest := min(effective[:2]) if fourth[0] else 0) < LEAST_EFFECTIVE_SAMPLES:
            found.refused = (
                f"{UNSETTLED}. It rests on about {max(fewest, 1):.0f} of the samples, as near a pole or a narrow "
                "peak. Keep the axes away from that with --set, take more --samples, or analyse a logarithm"
            )
            return found
        return self._indices(found, np.array(moments), effective[2:])

    def _rounding(self, sample: Sample, count: int, lowest: float, highest: float) -> float:
        """Values that barely move may be what is left of a cancellation, so their own rounding is estimated."""
        errors = [relative_rounding(self.settings.dtype) * abs(highest)]

        def shake(quantity: Quantity, _rows: Any, batch: Sample, count: int) -> None:
            errors.append(WITHIN_ROUNDING * np.nanmedian(quantity.rounding(batch, count)))

        if errors[0] < highest - lowest < default_rtol(self.settings.dtype) * max(abs(highest), 1):
            self._each_static(sample, min(count, 64), shake)
        return float(np.nanmax(errors))

    def _indices(self, found: Variance, moments: np.ndarray, effective: np.ndarray) -> Variance:
        quantile, variances = stdtrit(REPLICATES - 1, 0.975) / math.sqrt(REPLICATES), moments[:, 0]
        if self.claim.random and variances.mean() <= quantile * variances.std(ddof=1):
            found.refused = f"{self.claim.subject} varies no more than its sampling noise"
            return found
        found.variance = float(variances.mean())
        ratios = moments[:, 1:].mean(axis=0) / found.variance
        widths = (
            quantile * (moments[:, 1:] - np.outer(variances, ratios)).std(axis=0, ddof=1) / found.variance
        )
        # An index that rests on few samples is skewed, and comes out low just when its spread does.
        widths *= 1 + SKEW_WIDENING / np.sqrt(effective)
        first, total = np.split(ratios[:, None] + widths[:, None] * [0, -1, 1], 2)
        fixed = dict.fromkeys(self.claim.over, np.zeros(3))
        found.first, found.total = (
            fixed | dict(zip(self.factors, part, strict=True)) for part in (first, total)
        )
        return found

    def _samples(self, count: int, random: np.random.Generator) -> Iterator[list[Sample]]:
        from scipy.stats import qmc

        width = 2 * sum(self._sizes.values())
        sequence = qmc.Sobol(width, rng=random) if 0 < width <= MAX_VECTOR_SIZE else None
        for _ in range(REPLICATES):
            unit = sequence.random(count) + 2.0**-31 if sequence else random.random((count, width))
            parts = iter(np.split(unit, np.cumsum([*self._sizes.values()] * 2, dtype=int), axis=1))
            yield [{name: self._held(name, next(parts)) for name in self._sizes} for _ in range(2)]

    def _held(self, name: str, unit: np.ndarray) -> np.ndarray:
        shape = self._shapes[0].get(name, ())
        return (
            unit if name in self._ragged else self.claim.over[name].from_unit(unit.reshape(len(unit), *shape))
        )

    def _each_static(
        self, sample: Sample, count: int, use: Callable[[Quantity, Any, Sample, int], None]
    ) -> None:
        """Calls use(quantity, rows, batch, count) on the points of each static choice that meet the hypotheses."""
        if len(self.quantities) == 1 and self.claim.assume is None:
            use(
                self.quantities[0],
                slice(count),
                {name: sample[name][:count] for name in self._shapes[0]},
                count,
            )
            return
        sizes = [self.claim.over[name].size for name in self._choices]
        which = (
            np.ravel_multi_index([sample[name][:count] for name in self._choices], sizes)
            if sizes
            else np.zeros(count)
        )
        for number, quantity in enumerate(self.quantities):
            rows = np.flatnonzero(which == number)
            if rows.size:
                batch = self._batch(sample, rows, number)
                met = quantity.meets_hypotheses(batch, len(rows))
                if met.any():
                    use(quantity, rows[met], {name: x[met] for name, x in batch.items()}, int(met.sum()))

    def _batch(self, sample: Sample, rows: np.ndarray, number: int) -> Sample:
        return {
            name: self.claim.over[name].from_unit(
                sample[name][rows, : math.prod(shape)].reshape(len(rows), *shape)
            )
            if name in self._ragged
            else sample[name][rows]
            for name, shape in self._shapes[number].items()
        }

    def _firsts(self, replicate: int) -> list[int]:
        return [(2 * replicate + half) * DRAWS for half in range(2)] if self.claim.random else [0]

    def _values(self, sample: Sample, count: int, replicate: int) -> tuple[np.ndarray, np.ndarray]:
        """Shape (set of draws, point), and which points meet the hypotheses."""
        values, met = np.full((len(self._firsts(0)), count), np.nan), np.zeros(count, dtype=bool)

        def fill(quantity: Quantity, rows: Any, batch: Sample, count: int) -> None:
            met[rows] = True
            values[:, rows] = [
                quantity.means(batch, count, first, self._draws) for first in self._firsts(replicate)
            ]

        self._each_static(sample, count, fill)
        return values, met

    def _square_changes(self, sample: Sample, count: int, replicate: int) -> dict[str, np.ndarray]:
        squares: dict[str, np.ndarray] = {}

        def add(quantity: Quantity, _rows: Any, batch: Sample, count: int) -> None:
            sets = [quantity.gradients(batch, count, first, self._draws) for first in self._firsts(replicate)]
            for name in sets[0]:
                one, other = (
                    self.claim.over[name].per_unit(batch[name], found[name]) for found in (sets[0], sets[-1])
                )
                squares[name] = np.append(squares.get(name, []), (one * other).reshape(count, -1).sum(axis=1))

        self._each_static(sample, count, add)
        return squares

    def _point(self, sample: Sample, row: int) -> dict[str, Any]:
        sizes = [self.claim.over[name].size for name in self._choices]
        number = (
            int(np.ravel_multi_index([sample[name][row] for name in self._choices], sizes)) if sizes else 0
        )
        batch = self._batch(sample, np.array([row]), number)
        return self.quantities[number].describe({name: x[0] for name, x in batch.items()})


def total_bound(claim: Claim, name: str, found: Variance) -> float | None:
    """A total index is at most E(∂f/∂u)²/(π²·variance) on the unit cube (Sobol' and Kucherenko, 2009)."""
    if not found.variance or not claim.over[name].separable:
        return None
    return found.mean_square_change[name] / (math.pi**2 * found.variance)


def _terms(values: np.ndarray) -> list[np.ndarray]:
    """What is averaged for the variance, then for each factor's first-order part, then for each one's total part."""
    values = values - values[:2].mean(axis=(0, 2), keepdims=True)
    ends, change = values[:2], values[2:] - values[0]
    return [ends[:, 0] * ends[:, -1], *(values[1, ::-1] * change), *(change[:, 0] * change[:, -1] / 2)]


def _powers(sums: list[np.ndarray]) -> list[list[float]]:
    """Σt² and Σt⁴ of each sum's terms. The square of the first over the second is its effective number of samples."""
    squares = [np.square(terms).ravel() for terms in sums]
    return [[each.sum() for each in squares], [np.square(each).sum() for each in squares]]
