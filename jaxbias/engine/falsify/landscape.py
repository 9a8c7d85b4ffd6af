"""How near a claim is to breaking, at a batch of points of one static choice."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from jaxbias.engine.claims.statistics.base import library_of
from jaxbias.engine.evaluation.cube import Batch, Cube
from jaxbias.engine.evaluation.evaluator import Evaluator
from jaxbias.engine.evaluation.program import FIRST_SEARCH_DRAW
from jaxbias.engine.evaluation.terrain import Gaps, Terrain
from jaxbias.engine.falsify.gliding import Glide
from jaxbias.engine.verify.referee import WITHIN_ROUNDING
from jaxbias.engine.verify.sheet import in_tolerances
from jaxbias.engine.verify.weighing import RESOLUTION
from jaxbias.runtime.chunks import rows_of
from jaxbias.runtime.precision import relative_rounding, underflow

DRAWS = 256
ASSESSING_BATCHES = range(2**12, 2**12 + 32)


class Reading(NamedTuple):
    objective: np.ndarray
    """What each start climbs."""
    gradients: Batch
    gaps: Gaps
    overshoot: np.ndarray
    """By how much a draw has passed the declared bounds."""


class Landscape(ABC):
    def __init__(self, evaluator: Evaluator, static: Mapping[str, Any]) -> None:
        self.claim, self.static, self.cube = (
            evaluator.claim,
            static,
            Cube(evaluator.claim, static, widened=True),
        )
        self._evaluator, self._dtype = evaluator, evaluator.settings.dtype
        self._rounding, self._tiny = relative_rounding(self._dtype), underflow(self._dtype)

    @property
    @abstractmethod
    def work(self) -> int:
        """Of one evaluation."""

    @abstractmethod
    def hypotheses(self, batch: Batch, count: int, seed: int) -> tuple[np.ndarray, Batch]:
        """At least 0 where they hold, and the gradient of that."""

    @abstractmethod
    def read(self, batch: Batch, count: int, seed: int, draw_batch: int = 0) -> Reading: ...

    @abstractmethod
    def _assessed(self, batch: Batch, count: int, seed: int) -> Gaps:
        """Of a random claim, on the draws of all the assessing batches."""

    def glide(self, unit: np.ndarray, lengths: np.ndarray, seed: int, draw_batch: int) -> Glide | None:
        """A round on the device, with a row of `lengths` for each start. None where that does not pay."""
        return None

    def terrain(self, seed: int) -> Terrain:
        return Terrain(self._evaluator, self.static, self.cube, seed)

    def closeness(self, gaps: Gaps, starts: Any = None) -> Any:
        """Above 0 where the relation looks broken, and below 0 by the room that is left."""
        beyond = gaps.excess - gaps.allowed - self._rounding * gaps.size - self._tiny
        # Noise is largest, as a share, where the values are least. If it is hard to tell, half the starts keep away.
        starts = np.arange(len(beyond))[:, None] if starts is None else starts
        plain = (starts % 2 == 0) & (self.claim.random or not self.claim.traced)
        return (
            library_of(beyond)
            .where((beyond > 0) & ~plain, beyond / (gaps.size + self._tiny), beyond)
            .max(axis=-1)
        )

    def margins(self, batch: Batch, count: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
        """Each point's least margin: in tolerances, and as a plain gap."""
        gaps = self._assessed(batch, count, seed) if self.claim.random else self.read(batch, count, seed).gaps
        met, allowed = self.hypotheses(batch, count, seed)[0] >= 0, np.array(gaps.allowed)
        if self.claim.random:
            allowed += RESOLUTION * gaps.size / 2
        elif (rows := np.flatnonzero(met & np.any(gaps.excess > allowed, axis=1))).size:
            # A search is drawn to where rounding is worst.
            allowed[rows] += WITHIN_ROUNDING * np.nan_to_num(
                self.terrain(seed).rounding(rows_of(batch)(rows), len(rows))
            )
        margin = in_tolerances(gaps.excess, allowed, self._dtype)
        return np.where(met, margin.min(axis=1), np.inf), np.where(met, -gaps.excess.max(axis=1), np.inf)

    def out_of_bounds(self, reading: Reading) -> np.ndarray:
        """Which points have had a draw outside the declared bounds."""
        return reading.overshoot > self._rounding * max(map(abs, self.claim.bounds or [np.inf]))


def first_draw(draw_batch: int) -> int:
    return FIRST_SEARCH_DRAW + draw_batch * DRAWS
