"""Probes that need only scores. They change what a user did, and watch the top ten."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from jaxbias.recsys.accuracy import hits, require_lists
from jaxbias.recsys.model.histories import Histories
from jaxbias.recsys.probes.exposure import head_exposure
from jaxbias.recsys.probes.panel import STRAY_SHARE, choose_events, turnover
from jaxbias.recsys.probes.result import ByDistance, HeadExposure
from jaxbias.recsys.scoring.protocol import Recommender, UserHistories
from jaxbias.recsys.scoring.ranking import fit, top_lists
from jaxbias.runtime.estimates import Estimate, mean_of, share_of

DISTANCES = (1, 2, 3, 5, 8, 13)


class OutsidePanel:
    def __init__(
        self, recommender: Recommender, histories: Histories, size: int, seed: int, *, repeats: bool
    ) -> None:
        self._recommender, self._histories, self._repeats = recommender, histories, repeats
        self._random = np.random.default_rng(seed)
        self.events = choose_events(histories, size, self._random)
        fit(recommender, histories.where(histories.is_training))
        self._asked = histories.before(self.events)
        self._usual = self._lists(self._asked)
        require_lists(self._usual)

    def recall(self) -> Estimate:
        return share_of(hits(self._usual, self._histories.items[self.events]))

    def position(self) -> ByDistance:
        """The same users at every distance, so that only the distance differs."""
        lengths = np.array(list(map(len, self._asked)))
        distances = [distance for distance in DISTANCES if distance < np.median(lengths)]
        is_long = lengths > distances[-1]

        def changed(order: Callable[[np.ndarray], np.ndarray], *, keeps_times: bool) -> np.ndarray:
            places = [order(np.arange(n)) if n > distances[-1] else np.arange(n) for n in lengths]
            items = [own[at] for own, at in zip(self._asked.items, places, strict=True)]
            times = [
                own if keeps_times else own[at] for own, at in zip(self._asked.times, places, strict=True)
            ]
            return self._turnover(items=items, times=times)[is_long]

        removed = {far: changed(partial(np.delete, obj=-far), keeps_times=False) for far in distances}
        moved = {far: changed(partial(_made_newest, far), keeps_times=True) for far in distances}
        return ByDistance(
            users=int(is_long.sum()),
            by_distance=[
                {"distance": far, "removed": share_of(removed[far]), "moved": share_of(moved[far])}
                for far in distances
            ],
            newest_over_oldest=mean_of(removed[1] - removed[distances[-1]]),
            reversed=share_of(changed(np.flip, keeps_times=True)),
        )

    def popularity(self) -> HeadExposure:
        counts = np.bincount(
            self._histories.items[self._histories.is_training], minlength=len(self._asked.catalogue)
        )
        return head_exposure(self._usual, counts, self._asked.items, self._asked.users)

    def stability(self) -> dict[str, Estimate]:
        pool, random = np.concatenate(self._asked.items), self._random
        noisy = [
            np.where(random.random(len(own)) < STRAY_SHARE, random.choice(pool, len(own)), own)
            for own in self._asked
        ]
        others = [
            np.resize(other, len(own))
            for own, other in zip(self._asked, [*self._asked.items[1:], self._asked[0]], strict=True)
        ]
        return {
            "asked_again": share_of(self._turnover()),
            "stray_events": share_of(self._turnover(items=noisy)),
            "another_history": share_of(self._turnover(items=others)),
        }

    def _turnover(self, **changes: Any) -> np.ndarray:
        return turnover(self._usual, self._lists(replace(self._asked, **changes)))

    def _lists(self, histories: UserHistories) -> np.ndarray:
        # What the user really saw stays masked, or removing an event would change the list by that alone.
        return top_lists(self._recommender, histories, masked=None if self._repeats else self._asked)


def _made_newest(distance: int, places: np.ndarray) -> np.ndarray:
    return np.append(np.delete(places, -distance), places[-distance])
