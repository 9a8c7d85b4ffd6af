"""`sensitivity`."""

import os
from collections.abc import Mapping
from typing import Any

from jaxbias.api.by_claim import one_claim
from jaxbias.api.knobs import Sensitivity
from jaxbias.api.outcome import Reporter, silent
from jaxbias.api.trough_sensitivity import TroughSensitivity
from jaxbias.engine.analysis.knobs import Knobs, analyse
from jaxbias.engine.analysis.quantity import Index
from jaxbias.engine.claims.catalogue import Target
from jaxbias.errors import InputError
from jaxbias.report.page import Page
from jaxbias.runtime import hosts
from jaxbias.runtime.checks import whole_number
from jaxbias.runtime.settings import Settings, default_precision
from jaxbias.store.arrays import Arrays
from jaxbias.store.provenance import Provenance

MAX_SAMPLES = 2**22


class ClaimSensitivity(Sensitivity):
    def __init__(self, knobs: Knobs, record: Provenance) -> None:
        self._knobs, self._provenance = knobs, record
        self.value = knobs.value
        self.gradient = (
            None
            if knobs.error
            else {name: d.value if d.value is None else d.value[()] for name, d in knobs.derivatives.items()}
        )
        self.sobol_first, self.sobol_total = (
            {name: float(index[0]) for name, index in indices.items()} or None
            for indices in (knobs.domain.first, knobs.domain.total)
        )

    @property
    def ok(self) -> bool:
        return self._knobs.error is None

    def _results(self) -> dict[str, Any]:
        knobs, domain = self._knobs, self._knobs.domain
        return {
            "id": knobs.claim.id,
            "error": knobs.error,
            "error_point": knobs.error_point,
            "at": knobs.at,
            "value": self.value,
            "value_half_width": knobs.half_width,
            "constant": domain.constant is not None,
            "gradient": self.gradient,
            "gradient_half_width": {name: found.half_width for name, found in knobs.derivatives.items()},
            "gradient_method": {name: found.method for name, found in knobs.derivatives.items()},
            "elasticity": {name: knobs.elasticity(name) for name in knobs.derivatives},
            "sobol_first": self.sobol_first,
            "sobol_total": self.sobol_total,
            "sobol_first_interval": {name: index[1:] for name, index in domain.first.items()} or None,
            "sobol_total_interval": {name: index[1:] for name, index in domain.total.items()} or None,
            "sobol_refused": domain.refused,
            "derivative_based": knobs.measures(),
            "ranking": [] if knobs.error else knobs.ranking(),
            "samples": domain.samples,
            "warnings": knobs.claim.warnings,
        }

    def _datasets(self) -> dict[str, Arrays]:
        return {
            f"response.{name}": Arrays(
                {"observed": ("position", curve.values)}, {"position": curve.positions}
            )
            for name, curve in self._knobs.responses.items()
        }

    def _page(self) -> Page:
        from jaxbias.report.sensitivity_page import sensitivity_page

        return sensitivity_page(self._knobs, self._provenance)


def sensitivity(
    subject: Target,
    *,
    at: Mapping[str, Any] | None = None,
    index: Index = None,
    over: Mapping[str, Any] | None = None,
    samples: int | None = None,
    seed: int = 0,
    precision: str | None = None,
    progress: Reporter = silent,
) -> Sensitivity:
    """Which parameters of a claim's `observed` matter: its gradient at a point, and its Sobol indices.

    The relation plays no part, here or in `solve`: for the chance that a bound is met, let `observed` return the
    comparison. For a random claim, its statistic is analysed. Finite differences replace autodiff where that is
    wrong, as at `where(x == 0, …)`, and the result says so and names a kink. If they are too noisy, there is no
    gradient. With `statistic=`, `given=` or `traced=False` there are only differences, for up to 32 entries of a
    parameter. On a curved domain, the gradient is the part that lies along it.

    Indices are refused where the variance in effect rests on fewer than 24 samples. One may come out a little below
    0, and is shown as it is. An output that is constant to rounding has none.

    Args:
        subject: One claim, or a rollout configuration (.yaml), whose trough is then analysed.
        at: The point of the gradient. Other parameters are at the domain's centre. A rollout takes `length`.
        index: Which entry, if `observed` returns an array.
        over: Axes to replace, as for `verify`. They set the domain of the indices.
        samples: Base points for the indices. By default 65,536, or fewer for a costly claim.

    A parameter's first-order index is the share of the variance that it makes alone, Var(E[f | x]) / Var(f).
    Its total index adds all its interactions with the others.

    Example:
        >>> import jaxbias as jb
        >>> claim = jb.Claim("square", "", {"x": jb.Range(0.0, 2.0)}, lambda x: x * x, jb.at_most(4.0))
        >>> jb.sensitivity(claim, at={"x": 1.5}, samples=256).to_dict()["gradient"]
        {'x': 3.0}
    """
    settings = Settings(seed=seed, precision=precision or default_precision())
    if isinstance(subject, str | os.PathLike) and os.fspath(subject).lower().endswith((".yaml", ".yml")):
        if index is not None or over or samples is not None:
            raise InputError("a rollout configuration takes only --at length=N")
        return TroughSensitivity(subject, at or {}, settings)
    samples = None if samples is None else whole_number(samples, "samples", least=128, most=MAX_SAMPLES)
    claim, record = one_claim(subject, over or {}, settings, stated=False)
    hosts.require_same([at, index, samples], "--at, --index or --samples")
    knobs = analyse(claim, at or {}, index, samples, settings, lambda share: progress(claim.id, share))
    return ClaimSensitivity(knobs, record)
