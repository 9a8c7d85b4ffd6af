"""The users whom the probes ask. Each is asked at their validation event, so the test events stay unused."""

from typing import Any

import numpy as np

from jaxbias.errors import InputError
from jaxbias.recsys.accuracy import TOP, require_lists
from jaxbias.recsys.model.generative import Weights
from jaxbias.recsys.model.histories import TEST, VALIDATION, Histories
from jaxbias.recsys.model.network import PADDING
from jaxbias.recsys.model.saved import Model

RECENT = 3
LEAST_USERS = 10
STRAY_SHARE = 0.15


class Panel:
    def __init__(self, model: Model, size: int, seed: int) -> None:
        self.model, self.recommender, self.weights = model, model.recommender, model.trained.best
        self.random = np.random.default_rng(seed)
        histories = model.histories
        self.events = choose_events(histories, size, self.random, self.recommender.shape.history)
        self.users = histories.users[self.events]
        self.rows = self.recommender.rows(histories, self.users, self.events)
        self.is_real = self.rows.segments != PADDING
        self.usual_lists = self.lists()
        require_lists(self.usual_lists)

    def lists(self, weights: Weights | None = None, **changes: Any) -> np.ndarray:
        return self.recommender.recommend(
            weights or self.weights, self.model.histories, self.users, self.events, **changes
        )[0][:, :TOP]


def choose_events(
    histories: Histories, size: int, random: np.random.Generator, reach: int = 2**31 - 1
) -> np.ndarray:
    """Some users' first validation event. `reach` is how many events the model sees."""
    events = histories.held_out(VALIDATION)
    able = events[
        (np.minimum(events - histories.bounds[:-1], reach) > RECENT) & (events < histories.held_out(TEST))
    ]
    if len(able) < LEAST_USERS:
        raise InputError(
            f"the probes need {LEAST_USERS} users with more than {RECENT} events in the model's history, "
            f"and there are {len(able)}"
        )
    return random.permutation(able)[:size]


def turnover(before: np.ndarray, after: np.ndarray) -> np.ndarray:
    """The share of each list that is new."""
    return np.asarray(1 - (after[:, :, None] == before[:, None, :]).any(axis=2).mean(axis=1))
