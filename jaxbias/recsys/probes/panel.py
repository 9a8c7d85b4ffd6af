"""The users whom the probes ask. Each is asked at their validation event, so the test events stay unused."""

from typing import Any

import numpy as np

from jaxbias.errors import InputError
from jaxbias.recsys.model.accuracy import TOP, require_lists
from jaxbias.recsys.model.histories import VALIDATION
from jaxbias.recsys.model.network import PADDING
from jaxbias.recsys.model.recommender import Weights
from jaxbias.recsys.model.saved import Model

RECENT = 3
LEAST_USERS = 10


class Panel:
    def __init__(self, model: Model, size: int, seed: int) -> None:
        self.model, self.recommender, self.weights = model, model.recommender, model.trained.best
        self.random = np.random.default_rng(seed)
        histories, events = model.histories, model.histories.held_out(VALIDATION)
        able = np.flatnonzero(
            np.minimum(events - histories.bounds[:-1], self.recommender.shape.history) > RECENT
        )
        if len(able) < LEAST_USERS:
            raise InputError(
                f"the probes need {LEAST_USERS} users with more than {RECENT} events in the model's history, "
                f"and there are {len(able)}"
            )
        self.users = self.random.permutation(able)[:size]
        self.events = events[self.users]
        self.rows = self.recommender.rows(histories, self.users, self.events)
        self.is_real = self.rows.segments != PADDING
        self.usual_lists = self.lists()
        require_lists(self.usual_lists)

    def lists(self, weights: Weights | None = None, **changes: Any) -> np.ndarray:
        return self.recommender.recommend(
            weights or self.weights, self.model.histories, self.users, self.events, **changes
        )[0][:, :TOP]


def turnover(before: np.ndarray, after: np.ndarray) -> np.ndarray:
    """The share of each list that is new."""
    return np.asarray(1 - (after[:, :, None] == before[:, None, :]).any(axis=2).mean(axis=1))
