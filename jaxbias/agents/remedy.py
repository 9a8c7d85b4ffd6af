"""A remedy is chosen on half of the questions, and judged on the other half."""

import inspect
import random
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np

from jaxbias.agents.protocol import Agent, Prompt
from jaxbias.runtime.estimates import Estimate

# Of the remedies that come this near the best, the cheapest is chosen.
AS_GOOD = 0.02
FEWEST_JUDGES = 2
_MODULES = ("collections", "difflib", "math", "random", "re")


@dataclass(frozen=True)
class Remedy:
    name: str
    apply: Callable[..., Any]
    """Takes the user's own way to ask, and then its arguments."""
    agent: Agent
    code: str
    """What the user pastes."""

    @classmethod
    def of(cls, function: Callable[..., Any], agent: Agent) -> "Remedy":
        """What is pasted is the very code that was tried."""
        source = inspect.getsource(function)
        imports = "".join(f"import {name}\n" for name in _MODULES if re.search(rf"\b{name}\.\w", source))
        return cls(function.__name__.replace("_", "-"), function, agent, f"{imports}\n\n{source}".strip())


@dataclass(frozen=True)
class Tried:
    remedy: Remedy
    calls: float
    """For each question."""
    merit: float
    """On the half that chooses."""
    gain: Estimate
    """On the other half, as are the rest."""
    accuracy: Estimate | None = None
    """The change in it, where that is not the gain."""
    does_harm: bool = False

    def to_dict(self) -> dict[str, Any]:
        return {
            "name": self.remedy.name,
            "gain": self.gain.value,
            "interval": [self.gain.low, self.gain.high],
            "calls": self.calls,
            "accuracy_gain": self.accuracy,
            "python": self.remedy.code,
        }


@dataclass(frozen=True)
class Fix:
    tried: Sequence[Tried] = ()
    why_not_tried: str = ""

    @property
    def chosen(self) -> Tried | None:
        best = max((own.merit for own in self.tried), default=0)
        near = [own for own in self.tried if own.merit > max(best - AS_GOOD, 0)]
        return min(near, key=lambda own: (own.calls, -own.merit), default=None)

    @property
    def recommended(self) -> Tried | None:
        """Only the chosen one can be, or the best of several would often pass by luck."""
        chosen = self.chosen
        return chosen if chosen and chosen.gain.low > 0 and not chosen.does_harm else None

    def to_dict(self) -> dict[str, Any]:
        return {
            "remedies": [own.to_dict() for own in self.tried],
            "recommended": self.recommended and self.recommended.remedy.name,
        }


def correction(agent: Agent, prompts: Sequence[Prompt]) -> list[Remedy]:
    """For a model whose attention we can reach."""
    found = agent.corrected(prompts)
    return [Remedy("correct-attention", lambda ask, *given: ask(*given), *found)] if found else []


@contextmanager
def seeded(seed: int, prompt: str) -> Iterator[None]:
    """A remedy uses Python's own generator, as it will once pasted. The program's state of that is put back."""
    state = random.getstate()
    random.seed(f"{seed} {prompt}")
    try:
        yield
    finally:
        random.setstate(state)


def choosing_half(questions: Sequence[Any]) -> np.ndarray:
    """Which trials choose. All trials of a question are in one half."""
    numbers = {question: at for at, question in enumerate(dict.fromkeys(questions))}
    return np.array([numbers[question] % 2 == 0 for question in questions])
