"""Replaying a log in rounds, with some users' events replaced by what the model recommends to them."""

import dataclasses
import gzip
import json
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from jaxbias.errors import InputError
from jaxbias.recsys.concentration import concentration, head_items
from jaxbias.recsys.loop.arms import Arm
from jaxbias.recsys.model.accuracy import TOP, exposure, hits, require_lists
from jaxbias.recsys.model.building import Source
from jaxbias.recsys.model.fitting import Fitter
from jaxbias.recsys.model.histories import Histories
from jaxbias.recsys.model.network import Shape
from jaxbias.recsys.model.recommender import Recommender, Weights
from jaxbias.recsys.model.rows import packed_rows
from jaxbias.recsys.model.training import ALPHA, BATCH_ROWS, LEARNING_RATE

# Fine-tuning follows the times, so this model needs no embedding for them.
SHAPE = Shape(width=32, layers=1, heads=2, history=12, time_knots=1)
OPENING_SHARE = 0.4
OPENING_EPOCHS, TUNING_EPOCHS = 8, 2
TUNING_ROWS = 128
MAX_ASKED = 1024
LEAST_ROUND_EVENTS = 50
MAX_EVENTS = 2_000_000


@dataclass(frozen=True)
class Run:
    rounds: list[dict[str, float]]
    """From round 0, which is the opening model."""
    last_hits: np.ndarray
    items: np.ndarray
    by_agent: np.ndarray


class World:
    """Period 0 trains the opening model. Round r replays period r, and is scored on the real events of the next."""

    def __init__(self, source: Source, rounds: int, seed: int, *, repeats: bool) -> None:
        self.real = real = source.histories
        self.rounds, self._users, self._catalogue = rounds, real.users, len(real.item_ids)
        events = len(real.items)
        self.round_events = (1 - OPENING_SHARE) * events / (rounds + 1)
        if self.round_events < LEAST_ROUND_EVENTS:
            raise InputError(
                f"{events:,} events leave under {LEAST_ROUND_EVENTS} for each round. Give a longer log, "
                "or fewer --rounds"
            )
        if events > MAX_EVENTS:
            raise InputError(
                f"{events:,} events are past the loop's limit of {MAX_EVENTS:,}. Raise --core, or give part of the log"
            )
        self._turns = turn = source.turns
        self.period = np.clip(
            np.floor((turn - OPENING_SHARE * events) / self.round_events) + 1, 0, rounds + 1
        ).astype(int)
        self._head = head_items(self.counts(real.items))
        codes = source.semantic_ids(self.period == 0, self._catalogue, seed)
        self._recommender = Recommender(
            SHAPE, codes, np.zeros(1), self.counts(real.items[self.period == 0]), alpha=ALPHA, repeats=repeats
        )
        self._opener = Fitter(self._recommender, LEARNING_RATE, BATCH_ROWS)
        self._tuner = Fitter(self._recommender, LEARNING_RATE, TUNING_ROWS)
        random = np.random.default_rng(seed)
        self._asked = [
            random.permutation(self._arrivals(period))[:MAX_ASKED] for period in range(1, rounds + 2)
        ]

    def counts(self, items: np.ndarray) -> np.ndarray:
        return np.bincount(items, minlength=self._catalogue)

    def opening_model(self, seed: int) -> Weights:
        weights: Weights = self._recommender.initial_weights(seed)
        state, random = self._opener.optimiser.init(weights), np.random.default_rng(seed)
        for _ in range(OPENING_EPOCHS):
            rows = packed_rows(self.real, self.period == 0, self._recommender.knots, SHAPE.history, random)
            weights, state, _ = self._opener.epoch(weights, state, rows, random)
        return weights

    def run(self, arm: Arm, opening: Weights, seed: int, on_round: Callable[[], None]) -> Run:
        random = np.random.default_rng([seed, 1])
        # One draw for all shares, so that a larger share only adds followers.
        follows = random.random(len(self.real.user_ids)) < arm.share
        world = dataclasses.replace(self.real, items=self.real.items.copy())
        by_agent = np.zeros(len(world.items), bool)
        weights, state, rounds = opening, self._tuner.optimiser.init(opening), []
        for number, asked in enumerate(self._asked):
            if number:
                events = self._arrivals(number)
                events = events[follows[self._users[events]]]
                if len(events):
                    known = self.counts(world.items[self.period < number])
                    self._follow(
                        world,
                        by_agent,
                        events,
                        self._serve(arm, weights, world, events, known, random),
                        random,
                    )
                for _ in range(TUNING_EPOCHS):
                    events = self._training_events(arm, number, random)
                    rows = self._recommender.rows(world, self._users[events], events)
                    weights, state, _ = self._tuner.epoch(
                        weights, state, rows, random, anchor=opening, pull=arm.of("regularisation")
                    )
            lists = self._serve(
                arm, weights, self.real, asked, self.counts(world.items[self.period <= number]), random
            )
            require_lists(lists)
            found = hits(lists, self.real.items[asked])
            rounds.append(
                {"recall_at_10": float(found.mean()), **self._measure(world, by_agent, number, lists)}
            )
            on_round()
        return Run(rounds, found, world.items, by_agent)

    def log(self, run: Run) -> bytes:
        """Gzipped JSON Lines, where no ID can be taken for a formula or a number."""
        real, events = self.real, np.argsort(self._turns)
        lines = (
            json.dumps(
                {
                    "user": real.user_ids[self._users[at]],
                    "item": real.item_ids[run.items[at]],
                    "timestamp": real.seconds[at],
                    "round": int(self.period[at]),
                    "agent": bool(run.by_agent[at]),
                }
            )
            + "\n"
            for at in events[self.period[events] <= self.rounds]
        )
        return gzip.compress("".join(lines).encode(), 5, mtime=0)

    def _arrivals(self, period: int) -> np.ndarray:
        """Each user's first event in a period."""
        events = np.flatnonzero(self.period == period)
        return np.asarray(events[np.unique(self._users[events], return_index=True)[1]])

    def _serve(
        self,
        arm: Arm,
        weights: Weights,
        histories: Histories,
        events: np.ndarray,
        popularity: np.ndarray,
        random: np.random.Generator,
    ) -> np.ndarray:
        lists, scores = self._recommender.recommend(
            weights,
            histories,
            self._users[events],
            events,
            seed=int(random.integers(2**32)),
            popularity=popularity,
            temperature=arm.of("temperature"),
            correction=arm.of("correction"),
        )
        if strength := arm.of("reranking"):
            shown = np.zeros(self._catalogue + 1)  # the spare place takes NO_ITEM
            for row in random.permutation(len(lists)):
                lists[row] = lists[
                    row, np.argsort(strength * np.log1p(shown[lists[row]]) - scores[row], kind="stable")
                ]
                shown[lists[row, :TOP]] += 1
        return lists[:, :TOP]

    def _follow(
        self,
        world: Histories,
        by_agent: np.ndarray,
        firsts: np.ndarray,
        lists: np.ndarray,
        random: np.random.Generator,
    ) -> None:
        """A follower picks from their list with odds of 1/rank, and goes their own way once it is used up."""
        order = np.argsort(np.log(np.arange(lists.shape[1]) + 1) - random.gumbel(size=lists.shape), axis=1)
        for first, picks in zip(firsts, np.take_along_axis(lists, order, axis=1), strict=True):
            picks = picks[picks >= 0]
            events = np.arange(first, min(first + len(picks), world.bounds[self._users[first] + 1]))
            events = events[self.period[events] == self.period[first]]
            world.items[events], by_agent[events] = picks[: len(events)], True

    def _training_events(self, arm: Arm, period: int, random: np.random.Generator) -> np.ndarray:
        new = np.flatnonzero(self.period == period)
        kept = random.choice(np.flatnonzero(self.period == 0), round(arm.of("organic") * len(new)))
        return random.permutation(np.concatenate([new, kept]))

    def _measure(
        self, world: Histories, by_agent: np.ndarray, period: int, lists: np.ndarray
    ) -> dict[str, float]:
        events = np.flatnonzero(self.period == period)
        # The opening is longer than a round, and its last events are as many as a round's.
        events = events[np.argsort(self._turns[events])][-int(np.ceil(self.round_events)) :]
        used = self.counts(world.items[events])
        log, shown = (
            concentration(used, self._head),
            concentration(exposure(lists, self._catalogue), self._head),
        )
        return {
            "agent_share": float(by_agent[events].mean()),
            "hhi": log["hhi"],
            "gini": log["gini"],
            "tail_survival": float(np.mean(used[~self._head] > 0)),
            "exposure_hhi": shown["hhi"],
            "exposure_gini": shown["gini"],
        }
