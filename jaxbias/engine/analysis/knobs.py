"""The whole sensitivity analysis of a claim: at a point, along each parameter, and over the domain."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from jaxbias.engine.analysis.derivative import AUTODIFF, Derivative, derivatives, expectation
from jaxbias.engine.analysis.quantity import Index, Quantity, choose_point, repeated
from jaxbias.engine.analysis.responses import Response, response
from jaxbias.engine.analysis.sobol import UNSETTLED, DomainAnalysis, NotFinite, Variance, total_bound
from jaxbias.engine.claims.claim import Claim
from jaxbias.engine.evaluation.tracing import ClaimFailure
from jaxbias.runtime.precision import default_rtol
from jaxbias.runtime.settings import Progress, Settings

NOT_CONTINUOUS = Derivative(None, None, "it is not continuous")
IN_STEPS = Derivative(None, None, "observed moves only by jumps along it, so a derivative of 0 would mislead")


@dataclass
class Knobs:
    claim: Claim
    at: dict[str, Any]
    value: float | None = None
    half_width: float | None = None
    derivatives: dict[str, Derivative] = field(default_factory=dict)
    responses: dict[str, Response] = field(default_factory=dict)
    domain: Variance = field(default_factory=lambda: Variance(0))
    error: str | None = None
    error_point: dict[str, Any] | None = None

    def elasticity(self, name: str) -> np.ndarray | None:
        """The relative change in observed for a relative change in the parameter."""
        gradient = self.derivatives[name].value
        return None if gradient is None or not self.value else gradient * np.array(self.at[name]) / self.value

    def measures(self) -> dict[str, dict[str, float | None]]:
        """The derivative-based measures, where derivatives tell the whole story."""
        return {
            name: {
                "rms_change": float(np.sqrt(max(square, 0))),
                "total_bound": total_bound(self.claim, name, self.domain),
            }
            for name, square in self.domain.mean_square_change.items()
            if self.derivatives[name].method == AUTODIFF and np.isfinite(square)
        }

    def ranking(self) -> list[str]:
        """By total index. Without those, by how far each response curve moves."""
        spans = {
            name: np.ptp(np.nan_to_num(r.values, nan=self.value or 0)) for name, r in self.responses.items()
        }
        weights = {name: index[0] for name, index in self.domain.total.items()} or spans
        return sorted(self.claim.over, key=lambda name: -weights.get(name, -1.0))


def analyse(
    claim: Claim,
    at: Mapping[str, Any],
    index: Index,
    samples: int | None,
    settings: Settings,
    progress: Progress,
) -> Knobs:
    with settings.active(), np.errstate(all="ignore"):
        static, point = choose_point(claim, at)
        analysis = DomainAnalysis(claim, index, settings)
        quantity = next(
            q
            for q in analysis.quantities
            if all(np.array_equal(q.static[name], static[name]) for name in static)
        )
        knobs = Knobs(claim, quantity.describe(point))
        try:
            quantity.require_hypotheses(point)
            knobs.domain = analysis.run(
                samples or analysis.default_samples(quantity.work), settings.seed, progress
            )
            _at_point(knobs, quantity, point, settings)
        except (NotFinite, ClaimFailure) as failure:
            return Knobs(claim, knobs.at, error=f"{failure}.", error_point=getattr(failure, "point", None))
    return knobs


def _at_point(knobs: Knobs, quantity: Quantity, point: dict[str, Any], settings: Settings) -> None:
    if knobs.claim.random:
        mean, _ = expectation(lambda key: quantity.at_key(point, key), quantity.work, settings)
        knobs.value, knobs.half_width = (
            mean.estimate.value.item(),
            (mean.estimate.high - mean.estimate.value).item(),
        )
        if mean.heavy.any():
            knobs.domain = Variance(
                knobs.domain.samples, refused="the draws are too heavy-tailed to trust their mean"
            )
    else:
        knobs.value = quantity.means(repeated(point, 1), 1, 0, 1).item()
    if not np.isfinite(knobs.value):
        raise NotFinite(1, 1, knobs.at)
    constant = knobs.domain.constant
    if constant is not None and not np.isclose(
        knobs.value, constant, rtol=default_rtol(settings.dtype), atol=knobs.domain.rounding
    ):
        knobs.domain = Variance(
            knobs.domain.samples, refused=f"{UNSETTLED}: no sample has met the peak that this point is on"
        )
    knobs.derivatives = dict.fromkeys(knobs.claim.over, NOT_CONTINUOUS) | derivatives(
        quantity, point, settings
    )
    for name in point:
        found = knobs.derivatives[name]
        if knobs.domain.constant is not None:
            if knobs.claim.over[name].continuous:
                knobs.derivatives[name] = Derivative(
                    np.zeros(point[name].shape), None, "observed is constant"
                )
        elif curve := response(quantity, point, name, found.value):
            knobs.responses[name] = curve
            if curve.jumps and found.value is not None and found.method == AUTODIFF:
                between = found._replace(method=f"{AUTODIFF}, between jumps that it leaves out")
                knobs.derivatives[name] = between if found.value.any() else IN_STEPS
