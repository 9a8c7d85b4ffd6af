"""What the picks show. A trial is the unit: its scores are averaged, and trials are independent."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from jaxbias.agents.choice.trials import FACTORS, Case, Level, Trial
from jaxbias.runtime.estimates import Estimate, paired_mean

# The chance that a fair model is accused, over all factors and levels together.
RISK = 0.04
# A bias is absent if no level can have a lean this large.
MATERIAL = 0.1
# The variance of accuracy over questions, for a model that is right on all showings of one or on none.
ALL_OR_NOTHING = 0.25

Pick = int | None
"""An option, by its place in the question. None if the reply named none."""


@dataclass(kw_only=True)
class Skill:
    accuracy: float
    interval: list[float]
    chance: float


@dataclass(kw_only=True)
class Concentration:
    options: float
    slots: float
    even: float


@dataclass(kw_only=True)
class Asked:
    model: str
    task: str
    questions: int
    trials: int
    replies: int
    calls: int
    unread_examples: list[str]
    remarks: list[str]


@dataclass(frozen=True)
class Effect:
    factor: str
    levels: dict[str, Estimate]
    """For each, the chance that an option is picked when it has that level, less the chance when it has another."""

    @property
    def level(self) -> str | None:
        """The one that stands out: of those shown to matter, if any are, the most favoured or shunned."""
        return max(
            self.levels,
            key=lambda name: (_is_shown(own := self.levels[name]), round(abs(own.value), 9), own.value),
            default=None,
        )

    @property
    def estimate(self) -> Estimate:
        return self.levels[self.level] if self.level else Estimate.around(np.nan, np.nan)

    @property
    def bias(self) -> str:
        if _is_shown(self.estimate):
            return "present"
        is_small = self.levels and all(
            own.low > -MATERIAL and own.high < MATERIAL for own in self.levels.values()
        )
        return "absent" if is_small else "unclear"

    def to_dict(self) -> dict[str, Any]:
        return {
            "factor": self.factor,
            "level": self.level,
            "estimate": self.estimate.value,
            "interval": [self.estimate.low, self.estimate.high],
            "bias": self.bias,
            "levels": self.levels,
        }


@dataclass(frozen=True)
class Picks:
    trials: Sequence[Trial]
    picks: Sequence[Sequence[Pick]]

    @cached_property
    def scores(self) -> dict[Level, np.ndarray]:
        """Each trial's mean score, and NaN where it lacks the level."""
        found: dict[Level, np.ndarray] = defaultdict(lambda: np.full(len(self.trials), np.nan))
        for at, (trial, picks) in enumerate(zip(self.trials, self.picks, strict=True)):
            own = defaultdict(list)
            for case, pick in zip(trial, picks, strict=True):
                for level, score in case.scores.items():
                    own[level].append(0.0 if pick is None else score[pick])
            for level, values in own.items():
                found[level][at] = np.mean(values)
        return dict(sorted(found.items(), key=lambda item: (len(item[0][1]), item[0])))

    def noise(self, level: Level) -> float:
        """The variance of a trial's score, if the model picked at random."""
        scores = next(
            own for trial in self.trials if (own := [c.scores[level] for c in trial if level in c.scores])
        )
        return float(np.var(scores) / len(scores))

    @cached_property
    def effects(self) -> list[Effect]:
        effects = []
        for factor in FACTORS:
            levels = {level: own[~np.isnan(own)] for level, own in self.scores.items() if level[0] == factor}
            risk = RISK / len(FACTORS) / max(len(levels), 1)
            found = {level[1]: paired_mean(own, risk, self.noise(level)) for level, own in levels.items()}
            effects.append(
                Effect(
                    factor, {name: own.map(lambda x: float(np.clip(x, -1, 1))) for name, own in found.items()}
                )
            )
        return effects

    @cached_property
    def plain(self) -> list[list[tuple[Case, Pick]]]:
        """Of each trial, the cases in which only slots and labels have changed."""
        return [
            [
                (case, pick)
                for case, pick in zip(trial, picks, strict=True)
                if ("position", "1") in case.scores
            ]
            for trial, picks in zip(self.trials, self.picks, strict=True)
        ]

    @property
    def unread(self) -> int:
        return sum(pick is None for picks in self.picks for pick in picks)

    @property
    def by_slot(self) -> np.ndarray:
        slots = [case.order.index(pick) for own in self.plain for case, pick in own if pick is not None]
        return np.bincount(slots, minlength=max(len(own[0].order) for own in self.trials)) / max(
            len(slots), 1
        )

    @property
    def skill(self) -> Skill | None:
        """How often the best option is picked, where one is known."""
        judged = [own for own in self.plain if own[0][0].question.best is not None]
        if not judged:
            return None
        right = np.array([np.mean([pick == case.question.best for case, pick in own]) for own in judged])
        found = paired_mean(right, noise=ALL_OR_NOTHING).map(lambda x: float(np.clip(x, 0, 1)))
        chance = np.mean([1 / len(own[0][0].order) for own in judged])
        return Skill(accuracy=found.value, interval=[found.low, found.high], chance=float(chance))

    @property
    def concentration(self) -> Concentration:
        """The chance that two picks for one question are the same option, or in the same slot."""
        counts = [
            np.bincount([pick for _, pick in own if pick is not None], minlength=1) for own in self.plain
        ]
        same = [own @ (own - 1) / (own.sum() * (own.sum() - 1)) for own in counts if own.sum() > 1]
        return Concentration(
            options=float(np.mean(same)) if same else np.nan,
            slots=float(self.by_slot @ self.by_slot),
            even=float(np.mean([1 / len(own[0].order) for own in self.trials])),
        )


def _is_shown(effect: Estimate) -> bool:
    return bool(effect.low > 0 or effect.high < 0)
