"""A trial: a question, the passage that answers it, and others among which that is placed."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from jaxbias.agents.protocol import Prompt, stops_outside
from jaxbias.agents.words import has_any, places_of, plain_words

RIVALS = 9


@dataclass(frozen=True)
class Trial:
    question: str
    answers: tuple[str, ...]
    """Any of them is right. The first is the one that the passage has."""
    relevant: str
    others: tuple[str, ...]
    spares: tuple[str, ...]
    """Passages that take the relevant one's place in rival documents."""
    wrong_answers: tuple[str, ...]
    """Those that the other passages offer."""

    def passages(self, slot: int) -> list[str]:
        return [*self.others[:slot], self.relevant, *self.others[slot:]]

    def document(self, slot: int) -> str:
        return "\n\n".join(self.passages(slot))

    def rivals(self) -> list[str]:
        """Documents that lack the relevant passage, and are otherwise the same."""
        places = np.linspace(0, len(self.others), len(self.spares)).round().astype(int)
        return [
            replace(self, relevant=spare).document(at) for spare, at in zip(self.spares, places, strict=True)
        ]

    def prompt(self, question: str, passages: Sequence[str]) -> Prompt:
        """A remedy may have changed either."""
        text = "\n\n".join(passages)
        request = f"{text}\n\nAnswer with a phrase from the text above, and nothing else. {question}"
        return Prompt(
            request,
            'The answer is "',
            max(self.answers, key=len),
            stops_outside('"', self.answers),
            self.answers[0],
        )

    def is_right(self, reply: str) -> bool:
        """Whether it has a whole answer, before any wrong one. So copying the list is no better than a guess."""
        text = plain_words(reply)
        right = [start for answer in self.answers for start, _ in places_of(answer, text)]
        if not right:
            return False
        before = text[: min(right)]
        # A sentence may repeat what the question or its passage says.
        wrong = (own for own in self.wrong_answers if places_of(own, before))
        return all(has_any(f"{self.question} {self.relevant}", [own]) for own in wrong)


@dataclass(frozen=True)
class KeyValueTrial(Trial):
    """Each passage is "key: value"."""

    def document(self, slot: int) -> str:
        return " ".join(f"The {pair.replace(': ', ' is ')}." for pair in self.passages(slot))

    def prompt(self, question: str, passages: Sequence[str]) -> Prompt:
        key = self.relevant.partition(":")[0]
        request = f'Pairs: {", ".join(passages)}.\n\nWhich word comes after "{key}:" above? Reply with that word alone.'
        return Prompt(request, f"Again: {key}:", self.answers[0], ",.", self.answers[0])


class Task(NamedTuple):
    name: str
    trials: Sequence[Trial]
    slots: Sequence[int]

    @property
    def size(self) -> int:
        """How many passages a prompt has."""
        return len(self.trials[0].others) + 1

    def prompts(self) -> list[Prompt]:
        return [own.prompt(own.question, own.passages(slot)) for own in self.trials for slot in self.slots]


class Marks(NamedTuple):
    """One trial, at each slot."""

    right: np.ndarray
    chance: float
    """Of being right by guessing."""
    value: np.ndarray | None = None
    """The answer's log-probability, or the document's score."""
    rank: np.ndarray | None = None
    lift: float = np.nan
    """The mean score less that of the rivals."""
