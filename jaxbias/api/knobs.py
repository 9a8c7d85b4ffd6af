"""The result of `sensitivity`, for a claim or for a rollout."""

from typing import Any

from jaxbias.api.outcome import Outcome


class Sensitivity(Outcome):
    """Which parameters matter. Each mapping goes from a parameter's name to its value, or to None if refused.

    Attributes:
        value: Observed, or its mean, at the point.
        gradient: At the point.
        sobol_first: Over the domain. None as a whole if the indices are refused.
        sobol_total: Likewise.
    """

    _command = "sensitivity"
    value: float | None
    gradient: dict[str, Any] | None
    sobol_first: dict[str, float] | None = None
    sobol_total: dict[str, float] | None = None
