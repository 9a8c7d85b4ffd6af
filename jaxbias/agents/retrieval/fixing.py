"""Trying remedies on the very trials that showed a loss. A remedy's gain is in accuracy, over all the slots."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from jaxbias.agents.interview import Ask, Interview, prompts_of
from jaxbias.agents.protocol import Agent
from jaxbias.agents.remedy import FEWEST_JUDGES, Fix, Remedy, Tried, choosing_half, correction
from jaxbias.agents.retrieval import remedies
from jaxbias.agents.retrieval.findings import NOISE, Findings
from jaxbias.agents.retrieval.trials import Task, Trial
from jaxbias.runtime.estimates import paired_mean

FUNCTIONS = (
    remedies.best_match_last,
    remedies.best_match_first,
    remedies.repeat_question,
    remedies.vote_over_rotations,
)
# Voting asks two more prompts for each, and every other remedy at most one.
MOST_TIMES_THE_CALLS = 6


def try_remedies(agent: Agent, interview: Interview, tasks: Sequence[Task], found: Sequence[Findings]) -> Fix:
    if not any(own.position_matters for own in found):
        return Fix(why_not_tried="Position was not shown to matter, so no remedy was tried.")
    trials = [(trial, task.slots) for task in tasks for trial in task.trials]
    chooses = choosing_half([trial for trial, _ in trials])
    if np.sum(~chooses) < FEWEST_JUDGES:
        return Fix(
            why_not_tried="There are too few questions to choose a remedy on some and judge it on others."
        )
    middles = [own.prompt(own.question, own.passages(slots[len(slots) // 2])) for own, slots in trials]
    offers = [Remedy.of(function, agent) for function in FUNCTIONS]
    offers += correction(agent, [prompt for prompt, own in zip(middles, chooses, strict=True) if own])
    runs = [[partial(_accuracy, remedy.apply, *own) for own in trials] for remedy in offers]
    interview.plan(
        [(remedy.agent, prompts_of(own)) for remedy, own in zip(offers, runs, strict=True)], "Trying remedies"
    )
    before, tried = np.concatenate([own.right.mean(axis=1) for own in found]), []
    for remedy, own in zip(offers, runs, strict=True):
        gains = np.array(interview.replayed(remedy.agent, own)) - before
        calls = len(prompts_of([partial(_accuracy, remedy.apply, trials[0][0], [0])]))
        gain = paired_mean(gains[~chooses], noise=NOISE / len(trials[0][1]))
        tried.append(Tried(remedy, calls, merit=float(gains[chooses].mean()), gain=gain))
    return Fix(tried)


def _accuracy(apply: Callable[..., Any], trial: Trial, slots: Sequence[int], ask: Ask) -> float:
    def answer(question: str, passages: Sequence[str]) -> str:
        return ask(trial.prompt(question, passages)).answer

    return float(
        np.mean([trial.is_right(apply(answer, trial.question, trial.passages(slot))) for slot in slots])
    )
