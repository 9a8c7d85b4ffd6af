"""Replaying a log in rounds, with some users' events replaced by what the model recommends to them."""

import dataclasses
import gzip
import json
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from jaxbias.errors import InputError
from jaxbias.recsys.accuracy import TOP, exposure, hits, require_lists
from jaxbias.recsys.concentration import concentration, head_items
from jaxbias.recsys.loop.arms import Arm
from jaxbias.recsys.loop.servers import Server
from jaxbias.recsys.model.building import Source
from jaxbias.recsys.model.histories import Histories

OPENING_SHARE = 0.4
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

    def __init__(self, source: Source, rounds: int, seed: int) -> None:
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
        random = np.random.default_rng(seed)
        self._asked = [
            random.permutation(self._requests(period))[:MAX_ASKED] for period in range(1, rounds + 2)
        ]

    def counts(self, items: np.ndarray) -> np.ndarray:
        return np.bincount(items, minlength=self._catalogue)

    def run(self, arm: Arm, server: Server, seed: int, progress: Callable[[float], None]) -> Run:
        random = np.random.default_rng([seed, 1])
        # One draw for all shares, so that a larger share only adds followers.
        willingness = random.random(len(self.real.user_ids))
        world = dataclasses.replace(self.real, items=self.real.items.copy())
        by_agent, rounds = np.zeros(len(world.items), bool), []
        server = server.opened(seed)
        for number, asked in enumerate(self._asked):
            if number:
                known = self.counts(world.items[self.period < number])
                serve = partial(self._serve, arm, server, world, known, np.zeros(self._catalogue + 1), random)
                self._follow(world, by_agent, self._followed(number, willingness, arm.share), serve, random)
                server.retrain(arm, world, number, random)
            known = self.counts(world.items[self.period <= number])
            lists = self._serve(arm, server, self.real, known, np.zeros(self._catalogue + 1), random, asked)
            require_lists(lists)
            found = hits(lists, self.real.items[asked])
            rounds.append(
                {"recall_at_10": float(found.mean()), **self._measure(world, by_agent, number, lists)}
            )
            progress((number + 1) / len(self._asked))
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

    def _requests(self, period: int) -> np.ndarray:
        """Where a user would ask for a list: at their first event in a period, and each time that one is used up."""
        events = np.flatnonzero(self.period == period)
        _, firsts, user = np.unique(self._users[events], return_index=True, return_inverse=True)
        return np.asarray(events[(events - events[firsts][user]) % TOP == 0])

    def _followed(self, period: int, willingness: np.ndarray, share: float) -> np.ndarray:
        """That share of a period's events, from the most willing users on. A few users can make most of a round."""
        events = np.flatnonzero(self.period == period)
        events = events[np.argsort(willingness[self._users[events]], kind="stable")]
        return np.sort(events[: round(share * len(events))])

    def _serve(
        self,
        arm: Arm,
        server: Server,
        histories: Histories,
        popularity: np.ndarray,
        shown: np.ndarray,
        random: np.random.Generator,
        events: np.ndarray,
    ) -> np.ndarray:
        """`shown` counts each item's exposure in this round. Its spare last place takes NO_ITEM."""
        lists, scores = server.candidates(arm, histories, events, popularity, random)
        if strength := arm.of("reranking"):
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
        events: np.ndarray,
        serve: Callable[[np.ndarray], np.ndarray],
        random: np.random.Generator,
    ) -> None:
        """A follower picks from their list with odds of 1/rank, and asks for another once it is used up."""
        _, firsts, left = np.unique(self._users[events], return_index=True, return_counts=True)
        places = events[firsts]
        while len(places):
            lists = serve(places)
            order = np.argsort(
                np.log(np.arange(lists.shape[1]) + 1) - random.gumbel(size=lists.shape), axis=1
            )
            taken = np.minimum(left, (lists >= 0).sum(axis=1))
            for first, count, picks in zip(
                places, taken, np.take_along_axis(lists, order, axis=1), strict=True
            ):
                world.items[first : first + count] = picks[picks >= 0][:count]
                by_agent[first : first + count] = True
            goes_on = (taken > 0) & (left > taken)
            places, left = (places + taken)[goes_on], (left - taken)[goes_on]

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
