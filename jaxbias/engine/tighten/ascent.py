"""Following the gradient of a bound's ratio, with the falsifier's own descent."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import jax.numpy as jnp
import numpy as np

from jaxbias.engine.claims.claim import Claim
from jaxbias.engine.claims.relations.base import Formula, Relation, Values
from jaxbias.engine.evaluation.evaluator import Evaluator
from jaxbias.engine.evaluation.terrain import Gaps
from jaxbias.engine.falsify.descent import Descent
from jaxbias.engine.falsify.gradient_landscape import GradientLandscape
from jaxbias.runtime.settings import Settings

STARTS = 64
REACHES = 1, 1 / 4, 1 / 32, 1 / 512
STEPS_OF_A_ROUND = 12, 150
WORK_BUDGET = 2**32
NOWHERE = -1e30


@dataclass(frozen=True, kw_only=True, eq=False)
class _Ratio(Relation):
    """Its excess is the constant that a value needs, where the scale has this sign."""

    stated: Relation
    sign: int

    @property
    def functions(self) -> dict[str, Formula]:
        return self.stated.functions

    def formulas(self, results: Values, point: Mapping[str, Any]) -> dict[str, Any]:
        return self.stated.formulas(results, point)

    def pairs(self, values: Values) -> Values:
        return dict(zip(("observed", "predicted"), self.stated.as_bound().sides(values), strict=True))

    def excess(self, observed: Any, predicted: Any) -> Any:
        size = self.sign * predicted
        return jnp.where(
            size > 0, -self.stated.as_bound().side * observed / jnp.where(size > 0, size, 1), NOWHERE
        )

    def allowed(self, values: Values, default_rtol: float) -> Any:
        return 0 * values["predicted"]


class _Slopes(GradientLandscape):
    def glide(self, unit: np.ndarray, lengths: np.ndarray, seed: int, draw_batch: int) -> None:
        """Its readings are judged on the host."""

    def closeness(self, gaps: Gaps, starts: Any = None) -> np.ndarray:
        return gaps.excess.max(axis=1)


def ascend(
    claim: Claim,
    static: Mapping[str, Any],
    sign: int,
    known: np.ndarray,
    settings: Settings,
    random: np.random.Generator,
) -> np.ndarray:
    """Points of the cube that the gradient leads to, from the best that are `known` and from a scatter."""
    climbed = claim.narrowed({}, _Ratio(stated=claim.relation, sign=sign))
    landscape = _Slopes(Evaluator(climbed, settings, points=2), static)
    descent = Descent(landscape, settings.seed, random)
    if (scattered := descent.scatter(STARTS)) is None:
        scattered = np.resize(known, (STARTS, known.shape[1]))
    affordable = WORK_BUDGET / (landscape.work * STARTS * len(REACHES) * len(claim.static_choices()))
    unit, found = np.concatenate([known[: STARTS // 4], scattered])[:STARTS], []
    for reach in REACHES:
        steps = int(np.clip(affordable, *STEPS_OF_A_ROUND))
        unit = descent.run_round(unit, steps, np.full(STARTS, reach), lambda _: None).unit
        found.append(unit)
    return np.concatenate([found[0], found[-1]])
