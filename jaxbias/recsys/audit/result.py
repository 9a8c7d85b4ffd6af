"""What an audit finds. The fields are the keys of its JSON."""

from dataclasses import dataclass
from typing import Any

from jaxbias.recsys.audit.agents import Makers
from jaxbias.recsys.audit.checks import Check
from jaxbias.recsys.audit.series import Reading


@dataclass(kw_only=True)
class Spread:
    events: int
    gini: float
    hhi: float
    unbiased_hhi: float
    entropy: float
    effective_catalogue: float
    long_tail_share: float


@dataclass(kw_only=True)
class Segment(Spread):
    segment: str
    checks: int
    alerts: int
    unchecked: list[str]


@dataclass(kw_only=True)
class Figures(Spread):
    items: int
    users: int | None
    user_hhi: float | None
    user_unbiased_hhi: float | None
    agent_share: float | None
    vanished: int | None


@dataclass(kw_only=True)
class Window(Figures):
    start: str
    jensen_shannon: float | None
    jensen_shannon_shuffled: float | None


@dataclass(kw_only=True)
class Monitoring(Figures):
    unused_items: int
    vanished_by_chance: float | None
    alerts: list[Check]
    checks: list[Check]
    unchecked: list[str]
    watches: dict[str, list[Reading]]
    learned: bool
    null: str
    segments: list[Segment]
    windows: list[Window]


@dataclass(kw_only=True)
class AuditResult(Monitoring):
    window: str
    since: str | None
    stale: bool
    agents: Makers | None
    counts: dict[str, Any]
    reading: dict[str, Any]
    remarks: list[str]

    @property
    def by(self) -> str:
        """The column of the segments, if there is one."""
        return self.reading["columns"].get("segment", "")
