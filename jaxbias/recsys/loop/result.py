"""What `rec loop` finds. The fields are the keys of its JSON."""

from dataclasses import dataclass, field
from typing import Any

from jaxbias.recsys.model.building import About
from jaxbias.runtime.estimates import Estimate


@dataclass(kw_only=True)
class ArmResult:
    name: str
    share: float
    mitigation: str | None
    strength: float | None
    realised_share: float
    rounds: list[dict[str, Any]]
    """Each has its number, and an estimate of each measure."""


@dataclass(kw_only=True)
class Harm:
    """A measure in the last round, with no followers and with the most."""

    control: float
    following: float
    change: Estimate


@dataclass(kw_only=True)
class Ratios:
    name: str
    recall_at_10: Estimate
    hhi: Estimate
    exposure_hhi: Estimate
    tail_survival: Estimate


@dataclass(kw_only=True)
class Mitigation(Ratios):
    """Its changes in the last round, as shares of the same arm without it."""

    against: str


@dataclass(kw_only=True)
class Setting(Ratios):
    """Its measures over those with no mitigation, in the later rounds."""

    mitigation: str | None
    strength: float | None
    gini: Estimate
    confirmed: bool | None = None
    """None until it has run on fresh seeds."""


@dataclass(kw_only=True)
class Decision:
    keep_recall: float | None = None
    recommended: Setting | None = None
    search: list[Setting] = field(default_factory=list)
    confirmation: list[Setting] = field(default_factory=list)


@dataclass(kw_only=True)
class Analysis:
    arms: list[ArmResult]
    feedback: list[dict[str, Any]]
    harm: dict[str, Harm]
    mitigations: list[Mitigation]
    equal_accuracy: dict[str, Any] | None
    findings: list[dict[str, str]]


@dataclass(kw_only=True)
class LoopResult(Decision, Analysis, About):
    retraining: str
    rounds: int
    seeds: int
    round_events: int
    logs: list[str]
