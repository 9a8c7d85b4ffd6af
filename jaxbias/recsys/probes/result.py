"""What `rec probe` finds. The fields are the keys of its JSON."""

from dataclasses import dataclass, field
from typing import Any

from jaxbias.recsys.model.building import About
from jaxbias.runtime.estimates import Estimate

Points = list[dict[str, Any]]
"""The rows of a table, with a number or an estimate in each column."""


@dataclass(kw_only=True)
class HeadExposure:
    head_share: float
    head_exposure: Estimate
    beyond_own_share: Estimate
    by_item: Points
    by_user: Points
    users: dict[str, Any]
    by_epoch: Points = field(default_factory=list)
    """Only of our own model."""


@dataclass(kw_only=True)
class ByDistance:
    users: int
    by_distance: Points
    newest_over_oldest: Estimate
    reversed: Estimate


@dataclass(kw_only=True)
class Feedback:
    log: str
    by_share: Points


@dataclass(kw_only=True)
class ProbeResult:
    users: int
    findings: list[dict[str, str]]
    popularity: HeadExposure
    feedback: Feedback | None = None


@dataclass(kw_only=True)
class FromInside(ProbeResult):
    alpha: float
    position: Points
    latent: Points


@dataclass(kw_only=True)
class FromOutside(ProbeResult):
    recommender: str
    fitted: bool
    source: About
    recall_at_10: Estimate
    position: ByDistance
    stability: dict[str, Estimate]
