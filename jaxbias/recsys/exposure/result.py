"""What `rec exposure` finds. The fields are the keys of its JSON."""

from dataclasses import dataclass
from typing import Any

from jaxbias.recsys.exposure.lists import ListsRead
from jaxbias.runtime.estimates import Estimate


@dataclass(kw_only=True)
class Spread:
    users: int
    slots: int
    gini: float
    hhi: float
    effective_catalogue: float
    gini_in_log: float
    hhi_in_log: float
    effective_catalogue_in_log: float
    coverage: float
    head_share: float
    head_share_in_log: float
    amplification: Estimate


@dataclass(kw_only=True)
class Segment(Spread):
    segment: str


@dataclass(kw_only=True)
class Shown:
    item: str
    title: str | None
    share: float
    share_in_log: float


@dataclass(kw_only=True)
class Accuracy:
    users: int
    ranks: int
    recall_at_10: Estimate
    ndcg_at_10: Estimate
    any_later_event: Estimate


@dataclass(kw_only=True)
class ExposureResult(Spread):
    items: int
    users_not_in_log: int
    foreign_share: float
    by_user: list[dict[str, Any]]
    users_pushed_to_head: Estimate
    beyond_own_share: Estimate
    segments: list[Segment]
    most_shown: list[Shown]
    accuracy: Accuracy | None
    is_timed: bool
    against_earlier_events: bool
    lists: ListsRead
    reading: dict[str, Any]
    remarks: list[str]
