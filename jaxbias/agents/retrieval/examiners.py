"""Putting a task to a model. One that replies is marked on its answers; `ranking.py` has those that score."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from jaxbias.agents.interview import Interview
from jaxbias.agents.protocol import Agent
from jaxbias.agents.retrieval.trials import Marks, Task


class Examiner(ABC):
    name: str
    measure: str
    """The name of its marks' values."""
    agent: Agent | None = None

    @abstractmethod
    def check(self, task: Task) -> int | None:
        """Refuses a task that cannot fit. Gives its mean length in tokens, if that is known."""

    @abstractmethod
    def marks(self, task: Task, interview: Interview) -> tuple[list[Marks], Sequence[str]]:
        """Also remarks for the user."""

    @abstractmethod
    def inputs(self) -> list[Path]: ...

    @abstractmethod
    def release(self) -> None: ...


class Answering(Examiner):
    measure = "log_probability"
    agent: Agent

    def __init__(self, agent: Agent) -> None:
        self.agent, self.name = agent, agent.name

    def check(self, task: Task) -> int | None:
        return self.agent.check(task.prompts())

    def marks(self, task: Task, interview: Interview) -> tuple[list[Marks], Sequence[str]]:
        read = interview.ask_and_read(
            self.agent, task.prompts(), lambda _, reply: reply.answer or None, "an answer"
        )
        replies, marks = iter(reply for reply, _ in read), []
        for trial in task.trials:
            own = [next(replies) for _ in task.slots]
            logs = [reply.log_probabilities[0] for reply in own if reply.log_probabilities]
            right = np.array([trial.is_right(reply.answer) for reply in own])
            marks.append(Marks(right, 1 / task.size, np.array(logs) if logs else None))
        unread = sum(answer is None for _, answer in read)
        remark = f"{unread:,} of {len(read):,} replies were empty or refused, and count as wrong."
        return marks, [*self.agent.remarks, *[remark] * bool(unread)]

    def inputs(self) -> list[Path]:
        return self.agent.inputs()

    def release(self) -> None:
        self.agent.release()
