"""A model's accuracy on held-out events, beside the baselines'."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from jaxbias.recsys import accuracy
from jaxbias.recsys.model.building import About
from jaxbias.recsys.model.histories import Histories
from jaxbias.recsys.model.semantic_ids import CodeUse
from jaxbias.recsys.scoring.baselines import WEEK, Markov, Popularity, RecentPopularity
from jaxbias.recsys.scoring.ranking import top_lists
from jaxbias.runtime.estimates import mean_of

RECENT_PART = 1 / 25
"""Of a log whose times are plain numbers, and so have no week."""


@dataclass(kw_only=True)
class Lead:
    """The model's gain on the best baseline."""

    over: str
    value: float
    low: float
    high: float


@dataclass(kw_only=True)
class Scores:
    """The measures are by ranker. `intervals` and `lead` are by measure first."""

    recall_at_10: dict[str, float]
    ndcg_at_10: dict[str, float]
    intervals: dict[str, dict[str, list[float]]]
    lead: dict[str, Lead]
    users_asked: int
    repeat_share: float


@dataclass(kw_only=True)
class TrainingResult(Scores, About):
    validation: Scores
    settings: dict[str, Any]
    semantic_ids: CodeUse
    best_epoch: int
    curve: list[dict[str, float]]


def baseline_lists(
    histories: Histories, events: np.ndarray, *, repeats: bool, is_calendar: bool = True
) -> dict[str, np.ndarray]:
    """The top items before each event."""
    span = WEEK if is_calendar else RECENT_PART * np.ptp(histories.seconds[histories.is_training])
    baselines = {"popularity": Popularity(), "markov": Markov(), "recent_popularity": RecentPopularity(span)}
    training, asked = histories.where(histories.is_training), histories.before(events)
    return {
        name: top_lists(baseline.fit(training), asked, masked=None if repeats else asked)
        for name, baseline in baselines.items()
    }


def evaluate(histories: Histories, events: np.ndarray, lists: Mapping[str, np.ndarray]) -> Scores:
    """Each user counts once, however many of their events are asked."""
    users = np.unique(histories.users[events], return_inverse=True)[1]
    found: dict[str, Any] = {"intervals": {}, "lead": {}, "users_asked": int(users.max()) + 1}
    for name, measure in {"recall_at_10": accuracy.hits, "ndcg_at_10": accuracy.gains}.items():
        by_user = {
            ranker: np.bincount(users, measure(ranked, histories.items[events])) / np.bincount(users)
            for ranker, ranked in lists.items()
        }
        means = {ranker: mean_of(values) for ranker, values in by_user.items()}
        best = max((ranker for ranker in means if ranker != "model"), key=lambda ranker: means[ranker].value)
        found[name] = {ranker: mean.value for ranker, mean in means.items()}
        found["intervals"][name] = {ranker: [mean.low, mean.high] for ranker, mean in means.items()}
        found["lead"][name] = Lead(over=best, **mean_of(by_user["model"] - by_user[best]))
    return Scores(**found, repeat_share=histories.is_repeat()[events].mean())
