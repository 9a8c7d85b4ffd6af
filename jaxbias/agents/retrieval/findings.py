"""What one model's trials of one task show. Every slot had the same trials, so differences are paired."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.stats import binomtest

from jaxbias.agents.retrieval.trials import Marks
from jaxbias.depth import reading
from jaxbias.runtime.estimates import Estimate, paired_mean

# A model fails throughout if even its best slot is right no more often than this, or than twice by chance.
FAILING = 0.1
PLACES = ("start", "middle", "end")
# Position is said to matter on two kinds of evidence, and each gets half of the 5%.
RISK = 0.025
# Of a difference between two outcomes that are each right or wrong.
NOISE = 0.5


@dataclass(frozen=True)
class Findings:
    model: str
    task: str
    pairs: int
    tokens: int | None
    slots: Sequence[int]
    measure: str
    """Of the values: "log_probability" or "score", or "accuracy" where a model gives only text."""
    marks: Sequence[Marks]
    remarks: Sequence[str]
    lacks_a_task: bool = False
    """Whether the other default task could not be run."""

    @cached_property
    def right(self) -> np.ndarray:
        """Shape (trial, slot), as is `values`."""
        return np.array([own.right for own in self.marks], float)

    @cached_property
    def values(self) -> np.ndarray:
        return self.right if self.measure == "accuracy" else np.array([own.value for own in self.marks])

    @property
    def ranks(self) -> np.ndarray | None:
        return None if self.marks[0].rank is None else np.array([own.rank for own in self.marks])

    @cached_property
    def accuracy(self) -> Estimate:
        """With exact binomial intervals."""
        ends = [binomtest(int(count), len(self.marks)).proportion_ci() for count in self.right.sum(axis=0)]
        return Estimate(self.right.mean(axis=0), *np.transpose(ends))

    @cached_property
    def level(self) -> Estimate:
        """The mean value at each slot. Its interval is that of its difference from the trial's mean over the slots."""
        spread = paired_mean(self.values - self.values.mean(axis=1, keepdims=True))
        return Estimate.around(self.values.mean(axis=0), (spread.high - spread.low) / 2)

    @property
    def shows_nothing(self) -> str | None:
        """Whether it "fails" at every slot, or "succeeds" at all of them."""
        if self.right.all():
            return "succeeds"
        floor = max(FAILING, min(2 * self.marks[0].chance, (1 + self.marks[0].chance) / 2))
        return "fails" if self.accuracy.value.max() <= floor else None

    @cached_property
    def ends(self) -> Estimate:
        """The first slot and the last, each less the mean of the slots in the middle half."""
        places = self._by_place(self.values)
        return paired_mean(places[:, [0, 2]] - places[:, [1]], noise=self._noise(self.values))

    @property
    def pattern(self) -> str:
        """An end is raised by 5% in probability, 5 points of accuracy, or 5% of what the passage adds to a score."""
        lift = np.mean([own.lift for own in self.marks])
        least = math.log(reading.RAISED) if np.isnan(lift) else (reading.RAISED - 1) * abs(lift)
        return (
            "unclear" if self.shows_nothing else reading.pattern_of(reading.raised_ends(self.ends, least, 0))
        )

    @property
    def best_and_worst(self) -> tuple[int, int]:
        """Among the slots, by the mean value, which is steadier than accuracy."""
        return int(self.level.value.argmax()), int(self.level.value.argmin())

    def loss(self, values: np.ndarray, risk: float = 0.05) -> Estimate:
        """From the best slot to the worst. They were picked from the data, so the interval holds for every pair."""
        best, worst = self.best_and_worst
        pairs = math.comb(len(self.slots), 2)
        loss = paired_mean(values[:, best] - values[:, worst], risk / pairs, self._noise(values))
        return loss.map(lambda share: float(np.clip(share, -1, 1))) if values is self.right else loss

    @property
    def position_matters(self) -> bool:
        return not self.shows_nothing and bool(
            self._leads(self.values) or self.loss(self.values, RISK).low > 0
        )

    @property
    def favoured(self) -> set[str]:
        """The places that are shown to be better than another, and that none is shown to be better than."""
        leads = self._leads(self.values) | self._leads(self.right)
        return (
            {better for better, _ in leads} - {worse for _, worse in leads}
            if self.position_matters
            else set()
        )

    def to_dict(self) -> dict[str, Any]:
        (best, worst), levels = self.best_and_worst, {self.measure: self.level, "accuracy": self.accuracy}
        return {
            "model": self.model,
            "task": self.task,
            "pairs": self.pairs,
            "tokens": self.tokens,
            "trials": len(self.marks),
            "slots": self.slots,
            **{"log_probability": None, "score": None} | {name: own.value for name, own in levels.items()},
            "rank": None if self.ranks is None else self.ranks.mean(axis=0),
            "pattern": self.pattern,
            "position_matters": self.position_matters,
            "shows_nothing": self.shows_nothing,
            "best_slot": self.slots[best],
            "worst_slot": self.slots[worst],
            "loss": {"accuracy": self.loss(self.right), self.measure: self.loss(self.values)},
            "ends": self.ends,
            "intervals": {name: np.c_[own.low, own.high] for name, own in levels.items()},
            "remarks": self.remarks,
        }

    def _by_place(self, values: np.ndarray) -> np.ndarray:
        away = np.abs(np.array(self.slots) / (self.pairs - 1) - 0.5)
        return np.c_[values[:, 0], values[:, away <= max(0.25, away.min())].mean(axis=1), values[:, -1]]

    def _leads(self, values: np.ndarray) -> set[tuple[str, str]]:
        """Each place that is shown to be better than another, with that other."""
        places = dict(zip(PLACES, self._by_place(values).T, strict=True))
        return {
            (first, second)
            for first, second in itertools.permutations(PLACES, 2)
            if paired_mean(places[first] - places[second], RISK / len(PLACES), self._noise(values)).low > 0
        }

    def _noise(self, values: np.ndarray) -> float:
        return NOISE if values is self.right else 0.0


def advice(tasks: Sequence[Findings]) -> list[str]:
    """Where to put what matters: the places that every task favours."""
    return [place for place in PLACES if all(place in own.favoured and not own.lacks_a_task for own in tasks)]
