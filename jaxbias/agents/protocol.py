"""All that a task knows of a model: it is given prompts, and it replies."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

_THINKING = re.compile(r"(?is)^.*</(?:think|thinking|thought)>|<(?:think|thinking|thought)>.*$")


class Prompt(NamedTuple):
    request: str
    opening: str = ""
    """How the reply is begun for a model that we run ourselves, since a small one would not keep to the form."""
    longest: str = ""
    """The longest answer that is expected."""
    stops: str = ""
    """Such a model's reply ends at a line break, or at one of these characters."""
    answer: str | None = None
    """A whole answer whose log-probability is wanted."""
    labels: tuple[str, ...] = ()
    """Or the labels whose log-probabilities are."""


def stops_outside(candidates: str, answers: Sequence[str]) -> str:
    return "".join(stop for stop in candidates if not any(stop in answer for answer in answers))


class Reply(NamedTuple):
    text: str
    ending: str = "whole"
    """Or "cut" at the limit on its length, or "refused"."""
    log_probabilities: Sequence[float] | None = None

    @property
    def answer(self) -> str:
        """Without any thinking. A refusal is no answer."""
        return "" if self.ending == "refused" else _THINKING.sub("", self.text).strip()


Deliver = Callable[[int, Reply], None]
"""Takes a prompt's number and its reply, from any thread."""


class Agent(ABC):
    name: str
    device: str | None = None
    """Where it runs, if not in JAX."""
    remarks: Sequence[str] = ()

    @property
    @abstractmethod
    def identity(self) -> Any:
        """All that a reply depends on beside its prompt, as JSON can hold it."""

    @abstractmethod
    def reply_to(self, prompts: Sequence[Prompt], deliver: Deliver) -> None: ...

    def check(self, prompts: Sequence[Prompt]) -> int | None:
        """Refuses prompts that cannot fit. Gives their mean length in tokens, if it knows that."""
        return None

    def corrected(self, prompts: Sequence[Prompt]) -> "tuple[Agent, str] | None":
        """The same model with its attention evened out on such prompts, and Python that makes it, if we can."""
        return None

    def inputs(self) -> list[Path]:
        """The files on which its replies depend."""
        return []

    def release(self) -> None:  # noqa: B027
        """Frees its memory."""

    def __call__(self, request: str, opening: str = "") -> str:
        replies: list[Reply] = []
        self.reply_to([Prompt(request, opening)], lambda _, reply: replies.append(reply))
        return replies[0].answer
