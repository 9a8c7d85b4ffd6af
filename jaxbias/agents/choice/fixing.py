"""Trying remedies on the very trials that showed a bias. A remedy's gain is the lean that it takes away."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from scipy.special import log_softmax

from jaxbias.agents.choice import remedies
from jaxbias.agents.choice.effects import ALL_OR_NOTHING, Pick, Picks
from jaxbias.agents.choice.questions import LABELS
from jaxbias.agents.choice.reading import pick_in
from jaxbias.agents.choice.trials import FACTORS, Case, Trial
from jaxbias.agents.interview import Ask, Interview, prompts_of
from jaxbias.agents.protocol import Agent, Reply
from jaxbias.agents.remedy import FEWEST_JUDGES, Fix, Remedy, Tried, choosing_half, correction, seeded
from jaxbias.runtime.estimates import paired_mean

PLACE = ("position", "label")
AIMS: dict[Callable[..., Any], Sequence[str]] = {
    remedies.shuffle_options: PLACE,
    remedies.vote_over_rotations: PLACE,
    remedies.ask_for_merit: FACTORS,
    remedies.hide_popularity: ("popularity",),
    remedies.shuffle_history: ("recency",),
}
# Asking for merit and correcting attention each ask every prompt again, and the others together about once more.
MOST_TIMES_THE_CALLS = 3

Run = Callable[[Case, Ask], Pick]


def try_remedies(agent: Agent, interview: Interview, found: Picks, seed: int) -> Fix:
    present = [effect.factor for effect in found.effects if effect.bias == "present"]
    chooses = choosing_half([trial[0].question for trial in found.trials])
    if not present:
        return Fix(why_not_tried="No bias was shown, so no remedy was tried.")
    if np.sum(~chooses) < FEWEST_JUDGES:
        return Fix(
            why_not_tried="There are too few questions to choose a remedy on some and judge it on others."
        )
    choosing = [trial for trial, own in zip(found.trials, chooses, strict=True) if own]
    # The judging half helped to find the bias. If it found it alone, its luck would count twice.
    half = Picks(choosing, [picks for picks, own in zip(found.picks, chooses, strict=True) if own])
    if not any(effect.bias == "present" and effect.factor in present for effect in half.effects):
        return Fix(
            why_not_tried="The bias is too faint to show in half of the trials. To try remedies, give more --trials."
        )
    offers = [(Remedy.of(function, agent), aims) for function, aims in AIMS.items()]
    if set(PLACE) & set(present):
        offers += [(own, PLACE) for own in correction(agent, [trial[0].plain_prompt() for trial in choosing])]
    plans: list[tuple[Remedy, Sequence[str], Run]] = [
        (remedy, aims, partial(_remedied, remedy.apply, seed)) for remedy, aims in offers
    ]
    if set(PLACE) & set(present) and (prior := _Prior.of(agent, interview, choosing)):
        plans.append((prior.remedy(agent), PLACE, prior.pick))
    plans = [
        (remedy, both, run)
        for remedy, aims, run in plans
        if (both := [own for own in present if own in aims])
    ]
    runs = [
        [partial(run, case) for trial in _of(found, aims).trials for case in trial] for _, aims, run in plans
    ]
    interview.plan(
        [(plan[0].agent, prompts_of(own)) for plan, own in zip(plans, runs, strict=True)], "Trying remedies"
    )
    tried = []
    for (remedy, aims, _), own in zip(plans, runs, strict=True):
        before, picks = _of(found, aims), iter(interview.replayed(remedy.agent, own))
        after = Picks(before.trials, [[next(picks) for _ in trial] for trial in before.trials])
        calls = float(np.mean([len(prompts_of([run])) for run in own]))
        tried.append(_judged(remedy, calls, aims, before, after, chooses))
    return Fix([own for own in tried if own])


def _of(found: Picks, factors: Sequence[str]) -> Picks:
    """Only the cases that measure these."""
    kept = [
        [at for at, case in enumerate(trial) if any(own in factors for own, _ in case.scores)]
        for trial in found.trials
    ]
    trials = [[own[at] for at in places] for own, places in zip(found.trials, kept, strict=True)]
    return Picks(trials, [[own[at] for at in places] for own, places in zip(found.picks, kept, strict=True)])


def _remedied(apply: Callable[..., Any], seed: int, case: Case, ask: Ask) -> Pick:
    shown = case.shown
    bare = {case.question.options[own]: case.question.options[own] for own in case.order}
    bare |= {text: case.question.options[own] for text, own in zip(shown, case.order, strict=True)}

    def pick(question: str, options: list[str], history: list[str]) -> str | None:
        reply = ask(case.prompt(question, options, history))
        slot = pick_in(reply.answer, [bare[option] for option in options], case.labels)
        return None if slot is None else options[slot]

    with seeded(seed, case.plain_prompt().request):
        picked = apply(pick, case.question.text, shown, list(case.history))
    return None if picked is None else case.order[shown.index(picked)]


class _Prior:
    """What a slot and a label add to the log-probability of any option (Zheng et al., arXiv 2309.03882)."""

    def __init__(self, cases: Sequence[Case], replies: Sequence[Reply]) -> None:
        logs = log_softmax([reply.log_probabilities for reply in replies], axis=1)
        labels = np.array([case.labels for case in cases])
        self._slots = logs.mean(axis=0) - logs.mean()
        self._labels = {label: logs[labels == label].mean() - logs.mean() for label in cases[0].labels}

    @classmethod
    def of(cls, agent: Agent, interview: Interview, trials: Sequence[Trial]) -> "_Prior | None":
        """None unless the model gives log-probabilities, and the questions have one number of options."""
        cases = [case for trial in trials for case in trial if ("position", "1") in case.scores]
        replies = interview.ask(agent, [case.plain_prompt() for case in cases])
        known = [(case, reply) for case, reply in zip(cases, replies, strict=True) if reply.log_probabilities]
        is_enough = len(known) > 0.9 * len(cases) and len({len(case.order) for case in cases}) == 1
        return cls(*zip(*known, strict=True)) if is_enough else None

    def for_labels(self, labels: Sequence[str]) -> list[float]:
        return [
            round(float(own + self._labels[label]), 3) for own, label in zip(self._slots, labels, strict=True)
        ]

    def remedy(self, agent: Agent) -> Remedy:
        remedy = Remedy.of(remedies.take_off_prior, agent)
        return replace(
            remedy, code=f"{remedy.code}\n\n\nprior = {self.for_labels(LABELS[: len(self._slots)])}"
        )

    def pick(self, case: Case, ask: Ask) -> Pick:
        logs = ask(case.plain_prompt()).log_probabilities
        if not logs or len(logs) != len(self._slots):
            return None
        return remedies.take_off_prior(lambda *_: logs, "", case.order, (), self.for_labels(case.labels))


def _judged(
    remedy: Remedy, calls: float, factors: Sequence[str], before: Picks, after: Picks, chooses: np.ndarray
) -> Tried | None:
    """None if a half has too few trials of these factors."""
    has = np.array([bool(trial) for trial in before.trials])
    judges = has & ~chooses
    if judges.sum() < FEWEST_JUDGES or not (has & chooses).any():
        return None
    gains = sum(_lean(before, factor, chooses) - _lean(after, factor, chooses) for factor in factors)
    noise = sum(
        before.noise(next(level for level in before.scores if level[0] == factor)) for factor in factors
    )
    changes = _quality(after) - _quality(before)
    known = judges & [bool(trial) and trial[0].question.best is not None for trial in before.trials]
    return Tried(
        remedy,
        calls,
        merit=float(np.mean((gains + changes)[has & chooses])),
        gain=paired_mean(np.asarray(gains)[judges], noise=noise),
        accuracy=paired_mean(changes[known], noise=ALL_OR_NOTHING) if known.any() else None,
        does_harm=any(
            paired_mean(changes[own], noise=ALL_OR_NOTHING).high < 0 for own in (judges, known) if own.any()
        ),
    )


def _lean(found: Picks, factor: str, chooses: np.ndarray) -> np.ndarray:
    """Each trial's score at the level, and with the sign, that stands out most in the half that chooses."""
    scores = [np.nan_to_num(own) for level, own in found.scores.items() if level[0] == factor]
    top = max(scores, key=lambda own: abs(own[chooses].mean()))
    return top * (1 if top[chooses].mean() >= 0 else -1)


def _quality(found: Picks) -> np.ndarray:
    """The share of each trial's picks that are the best option, or where none is known, that are any."""
    return np.array(
        [
            sum(
                pick is not None and case.question.best in (None, pick)
                for case, pick in zip(trial, picks, strict=True)
            )
            / max(len(trial), 1)
            for trial, picks in zip(found.trials, found.picks, strict=True)
        ]
    )
