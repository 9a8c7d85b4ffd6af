"""The recommender inside the loop: our own model, or any other."""

import copy
import threading
from abc import ABC, abstractmethod
from collections.abc import Collection
from contextlib import AbstractContextManager, nullcontext
from typing import Any, Self

import numpy as np

from jaxbias.recsys.loop.arms import STRENGTHS, Arm
from jaxbias.recsys.model.building import Source
from jaxbias.recsys.model.fitting import Fitter
from jaxbias.recsys.model.generative import GenerativeModel, Weights
from jaxbias.recsys.model.histories import Histories
from jaxbias.recsys.model.network import Shape
from jaxbias.recsys.model.rows import packed_rows
from jaxbias.recsys.model.search import BEAM
from jaxbias.recsys.model.training import ALPHA, BATCH_ROWS, LEARNING_RATE
from jaxbias.recsys.scoring.protocol import Recommender
from jaxbias.recsys.scoring.ranking import can_fit, fit, top_lists
from jaxbias.runtime.concurrency import calls_at_once
from jaxbias.runtime.settings import Settings

# Fine-tuning follows the times, so this model needs no embedding for them.
SHAPE = Shape(width=32, layers=1, heads=2, history=12, time_knots=1)
OPENING_EPOCHS = 8
TUNING_ROWS = 128


class Server(ABC):
    """`period` is the round of each event, and 0 for the opening."""

    mitigations: Collection[str]
    description: str
    threads = 1
    """How many runs can go on at once."""

    @abstractmethod
    def opened(self, seed: int) -> Self:
        """For one run, with the model that has learnt the opening alone."""

    def active(self) -> AbstractContextManager[Any]:
        """Another's recommender keeps its own settings of JAX."""
        return nullcontext()

    @abstractmethod
    def retrain(self, arm: Arm, world: Histories, period: int, random: np.random.Generator) -> None: ...

    @abstractmethod
    def candidates(
        self,
        arm: Arm,
        histories: Histories,
        events: np.ndarray,
        popularity: np.ndarray,
        random: np.random.Generator,
    ) -> tuple[np.ndarray, np.ndarray]:
        """Items for just before each event, best first, with their log-probabilities."""


class OwnServer(Server):
    mitigations = tuple(STRENGTHS)
    description = "A small transformer is fine-tuned on each round's events."

    def __init__(self, source: Source, period: np.ndarray, seed: int, *, repeats: bool) -> None:
        self._real, self._period = source.histories, period
        catalogue = len(self._real.item_ids)
        codes = source.semantic_ids(period == 0, catalogue, seed)
        counts = np.bincount(self._real.items[period == 0], minlength=catalogue)
        with self.active():
            self._model = GenerativeModel(SHAPE, codes, np.zeros(1), counts, alpha=ALPHA, repeats=repeats)
            self._opener = Fitter(self._model, LEARNING_RATE, BATCH_ROWS)
            self._tuner = Fitter(self._model, LEARNING_RATE, TUNING_ROWS)
        self.threads, self._lock = calls_at_once(), threading.Lock()
        self._openings: dict[int, Weights] = {}
        self._opening: Weights = {}
        self._weights: Weights = {}
        self._state: Any = None

    def active(self) -> AbstractContextManager[Any]:
        return Settings(precision="float32").active()

    def _learn_opening(self, seed: int) -> Weights:
        weights: Weights = self._model.initial_weights(seed)
        state, random = self._opener.optimiser.init(weights), np.random.default_rng(seed)
        for _ in range(OPENING_EPOCHS):
            rows = packed_rows(self._real, self._period == 0, self._model.knots, SHAPE.history, random)
            weights, state, _ = self._opener.epoch(weights, state, rows, random)
        return weights

    def opened(self, seed: int) -> Self:
        own = copy.copy(self)
        with self._lock:
            own._opening = self._openings[seed] = self._openings.get(seed) or self._learn_opening(seed)
        own._weights, own._state = own._opening, self._tuner.optimiser.init(own._opening)
        return own

    def retrain(self, arm: Arm, world: Histories, period: int, random: np.random.Generator) -> None:
        new = np.flatnonzero(self._period == period)
        kept = random.choice(np.flatnonzero(self._period == 0), round(arm.of("organic") * len(new)))
        events = random.permutation(np.concatenate([new, kept]))
        rows = self._model.rows(world, world.users[events], events)
        self._weights, self._state, _ = self._tuner.epoch(
            self._weights, self._state, rows, random, anchor=self._opening, pull=arm.of("regularisation")
        )

    def candidates(
        self,
        arm: Arm,
        histories: Histories,
        events: np.ndarray,
        popularity: np.ndarray,
        random: np.random.Generator,
    ) -> tuple[np.ndarray, np.ndarray]:
        return self._model.recommend(
            self._weights,
            histories,
            histories.users[events],
            events,
            seed=int(random.integers(2**32)),
            popularity=popularity,
            temperature=arm.of("temperature"),
            correction=arm.of("correction"),
        )


class OutsideServer(Server):
    mitigations = ("temperature", "correction", "reranking")

    def __init__(
        self, recommender: Recommender, real: Histories, period: np.ndarray, *, repeats: bool
    ) -> None:
        self._recommender, self._real, self._period, self._repeats = recommender, real, period, repeats
        name = type(recommender).__name__
        self.description = (
            f"{name} is fitted again after each round, on all events so far."
            if can_fit(recommender)
            else f"{name} has no `fit`, so it never learns: only its users' histories feed back."
        )

    def opened(self, seed: int) -> Self:
        """It cannot be copied safely, so each arm fits the opening again."""
        fit(self._recommender, self._real.where(self._period == 0))
        return self

    def retrain(self, arm: Arm, world: Histories, period: int, random: np.random.Generator) -> None:
        fit(self._recommender, world.where(self._period <= period))

    def candidates(
        self,
        arm: Arm,
        histories: Histories,
        events: np.ndarray,
        popularity: np.ndarray,
        random: np.random.Generator,
    ) -> tuple[np.ndarray, np.ndarray]:
        asked = histories.before(events)
        lists = top_lists(self._recommender, asked, masked=None if self._repeats else asked, top=BEAM)
        # Its scores may be on any scale, so odds of 1/rank stand in for them.
        scores = np.where(lists >= 0, -np.log(np.arange(BEAM) + 1), -np.inf)
        merit = scores - arm.of("correction") * np.log1p(popularity[lists])
        order = np.argsort(
            -merit - arm.of("temperature") * random.gumbel(size=merit.shape), axis=1, kind="stable"
        )
        return np.take_along_axis(lists, order, 1), np.take_along_axis(scores, order, 1)
