"""How near a claim is to breaking, at any points of its domain. It runs the programs that the grid has compiled."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import jax
import numpy as np

from jaxbias.engine.claims.claim import Claim
from jaxbias.engine.claims.relations import Relation
from jaxbias.engine.claims.statistics.base import library_of
from jaxbias.engine.evaluation.evaluator import Evaluator
from jaxbias.engine.evaluation.program import FIRST_SEARCH_DRAW, Points, Program, Site, root_key
from jaxbias.engine.evaluation.tracing import ClaimFailure
from jaxbias.engine.search.cube import Batch, Cube
from jaxbias.runtime.chunks import rows_of
from jaxbias.runtime.precision import relative_rounding, rounding_of_a_draw, underflow
from jaxbias.runtime.settings import FIRST_DRAWS

# Only a guide to what is worth confirming.
SEARCH_RISK = 1e-4
DRAWS_OF_A_BATCH = 256
LOWEST = -1e30


class Gaps(NamedTuple):
    """For each entry that the relation judges. It looks missed where the excess passes what is allowed."""

    excess: Any
    allowed: Any
    size: Any

    @classmethod
    def of(cls, relation: Relation, values: Mapping[str, Any], dtype: np.dtype) -> "Gaps":
        """Of NumPy or JAX arrays, whose first axis is the line that the relation runs along."""
        pairs = relation.pairs(values)
        observed, predicted = pairs["observed"], pairs["predicted"]
        size = abs(observed) + abs(predicted)
        allowed = (
            relation.allowed(pairs, relation.default_rtol(dtype))
            + relative_rounding(dtype) * size
            + underflow(dtype)
        )
        return cls(relation.excess(observed, predicted), allowed * (not relation.is_strict), size)

    def heights(self, dtype: np.dtype) -> tuple[Any, Any]:
        """The worst miss of the last axis: as it is, and as a share of the values. Half of the starts climb each.

        The share leaves out entries that sit on their reference, since one that always does would hide the rest.
        Against 0 every share is ±1, so a little of the plain miss is added to lead the way.
        """
        library, miss = library_of(self.excess), self.excess - self.allowed
        apart = (abs(self.excess) > rounding_of_a_draw(dtype) * self.size) & library.isfinite(miss)
        shares = miss / library.where(apart, self.size, 1.0) + 1e-6 * library.tanh(miss)
        return miss.max(axis=-1), library.where(apart, shares, LOWEST).max(axis=-1)


class Reading(NamedTuple):
    """At points of the cube. A miss is above 0 where the claim looks broken, and −∞ outside the hypotheses."""

    unit: np.ndarray
    by_share: np.ndarray
    slack: np.ndarray
    miss: np.ndarray
    share: np.ndarray
    gradient: np.ndarray
    """Of the height, or of the hypotheses where they fail. It is 0 if there is none."""

    @property
    def height(self) -> np.ndarray:
        return np.where(self.by_share, self.share, self.miss)

    def take(self, rows: Any) -> "Reading":
        return Reading(*(array[rows] for array in self))

    def replaced(self, where: np.ndarray, by: "Reading") -> "Reading":
        if where.all():
            return by
        return Reading(*(np.where(where, new.T, old.T).T for old, new in zip(self, by, strict=True)))


def statics_on_line(claim: Claim, static: Mapping[str, Any]) -> list[Mapping[str, Any]]:
    """The static choice at each point of the line that the relation runs along, if that is a Choice."""
    along = claim.relation.along or ""
    line = claim.choices.get(along)
    return [{**static, along: value} for value in line.values] if line else [static]


class Objective:
    """At one static choice. Values have the axes (line, output…, point), and gaps the axes (point, entry)."""

    def __init__(self, evaluator: Evaluator, static: Mapping[str, Any], cube: Cube) -> None:
        self.evaluator, self.claim, self.static, self.cube = evaluator, evaluator.claim, static, cube
        self.programs = [evaluator.program(each) for each in statics_on_line(self.claim, static)]
        self.length, self.dtype = 2 if cube.paired else len(self.programs), evaluator.settings.dtype
        self.batches: range | None = None
        """Of draws, for plain estimates. Without them, a random claim is allowed its sampling error."""
        self.start(evaluator.settings.seed)

    def start(self, seed: int) -> None:
        self.seed, self.evaluations = seed, 0
        self.undefined: np.ndarray | None = None
        """A point of the cube where the hypotheses are NaN, or that meets them and gives NaN or infinity."""
        self.out_of_bounds: Batch | None = None

    @property
    def work(self) -> int:
        """Of one point of the cube."""
        draws = FIRST_DRAWS if self.batches is None else DRAWS_OF_A_BATCH
        return self.length * self.programs[0].work(self.claim.random * draws) + 64 * self.cube.size + 1

    def read(self, unit: np.ndarray, by_share: Any = False) -> Reading:
        batch, count = self.cube.values(unit), len(unit)
        by_share, (miss, share) = np.broadcast_to(by_share, count), np.full((2, count), -np.inf)
        slack, gradient = self.hypotheses(unit, batch)
        if met := int(np.count_nonzero(slack >= 0)):
            rows = slice(None) if met == count else np.flatnonzero(slack >= 0)
            miss[rows], share[rows], gradient[rows] = self._heights(
                unit[rows], rows_of(batch)(rows), by_share[rows]
            )
            self.evaluations += met * self.length
        undefined = np.isnan(slack) | np.isnan(miss)
        miss[undefined] = share[undefined] = -np.inf
        # On a face, 0/0 is no fault, so the point that is most inside is kept.
        if undefined.any() and (self.undefined is None or _on_faces(self.undefined)):
            self.undefined = min(unit[undefined], key=_on_faces)
        return Reading(unit, by_share, slack, miss, share, gradient)

    def hypotheses(self, unit: np.ndarray, batch: Batch) -> tuple[np.ndarray, np.ndarray]:
        """The slack, and its gradient in the cube."""
        return self.slack(batch, len(unit)), np.zeros_like(unit)

    def slack(self, batch: Batch, count: int) -> np.ndarray:
        """At least 0 where the hypotheses hold."""
        if not self.claim.has_hypotheses:
            return np.zeros(count)
        return self._on_line(lambda program, points: program.hypotheses(points), batch, count).min(axis=0)

    def gaps(self, batch: Batch, count: int) -> Gaps:
        return self._gaps(self._on_line(self._values, batch, count), count)

    def rounding(self, batch: Batch, count: int) -> np.ndarray:
        """The rounding error of each gap."""
        errors = self._on_line(lambda program, points: program.rounding(points), batch, count)
        return self._of_both_sides(errors).reshape(-1, count).T

    def sites(self, point: Batch) -> list[Site]:
        """One for each point of a line."""
        paired = self.cube.paired
        ends = [{**point, paired: end} for end in point[paired]] if paired else [point]
        return [Site(program, end, root_key(self.seed)) for program in self.programs for end in ends]

    def _heights(self, unit: np.ndarray, batch: Batch, by_share: np.ndarray) -> tuple[Any, Any, Any]:
        """The miss, which is NaN where the claim is undefined, the share, and the gradient."""
        gaps = self.gaps(batch, len(unit))
        miss, share = gaps.heights(self.dtype)
        return np.where(np.isfinite(gaps.excess).all(axis=1), miss, np.nan), share, 0.0

    def _gaps(self, values: dict[str, np.ndarray], count: int) -> Gaps:
        width = values.pop("width", None)
        gaps = Gaps.of(self.claim.relation, values, self.programs[0].trace.dtype)
        if width is not None:
            gaps = gaps._replace(allowed=gaps.allowed + self._of_both_sides({"observed": width}))
        return Gaps(*(array.reshape(-1, count).T for array in gaps))

    def _of_both_sides(self, errors: Mapping[str, np.ndarray]) -> np.ndarray:
        """`pairs` takes a running greatest or least, so one of the two signs gives the larger error."""
        errors = {"predicted": 0 * errors["observed"], **errors}
        up, down = (
            self.claim.relation.pairs({name: sign * e for name, e in errors.items()}) for sign in (1, -1)
        )
        return up["observed"] + np.maximum(up["predicted"], -down["predicted"])

    def _on_line(self, function: Callable[[Program, Points], Any], batch: Batch, count: int) -> Any:
        if paired := self.cube.paired:
            both = {
                name: x.T.ravel() if name == paired else np.concatenate([x, x]) for name, x in batch.items()
            }
            found = function(self.programs[0], Points.listed(both, 2 * count, self.seed))
            lines = jax.tree.map(lambda array: array.reshape(2, count, *array.shape[1:]), found)
        else:
            points = Points.listed(batch, count, self.seed)
            lines = stacked_line([function(each, points) for each in self.programs], np)
        return jax.tree.map(lambda array: np.moveaxis(array, 1, -1), lines)

    def _values(self, program: Program, points: Points) -> dict[str, np.ndarray]:
        if self.batches is not None:
            return program.estimates(
                points, range(first_draw(self.batches.start), first_draw(self.batches.stop))
            )
        values = program.start_values(points)()
        if not self.claim.random:
            return values
        # Only a share of the draws meet a `given`.
        draws = range(FIRST_SEARCH_DRAW, FIRST_SEARCH_DRAW + FIRST_DRAWS * (4 if self.claim.given else 1))
        found = program.summary(points, draws, SEARCH_RISK, (0.0, 1.0) if program.trace.is_event else None)
        width = np.where(found.heavy | (found.constant & ~np.asarray(found.event)), np.inf, found.half_width)
        drawn = {"observed": found.value, "width": width} | (
            {"predicted": found.predicted} if self.claim.paired else {}
        )
        return values | {name: array.reshape(-1, *program.trace.shape) for name, array in drawn.items()}


def stacked_line(results: list[Any], library: Any) -> Any:
    if len({np.shape(jax.tree.leaves(each)[0]) for each in results}) > 1:
        raise ClaimFailure("observed changes shape along the line")
    return jax.tree.map(lambda *parts: library.stack(parts), *results)


def first_draw(batch: int) -> int:
    return FIRST_SEARCH_DRAW + batch * DRAWS_OF_A_BATCH


def row_of(batch: Batch, at: int) -> Batch:
    return {name: np.asarray(values[at]) for name, values in batch.items()}


def _on_faces(unit: np.ndarray) -> int:
    return int(np.count_nonzero(unit % 1 == 0))
