"""A trial shows one question in many ways. Within each set of them, one thing changes at a time."""

import itertools
import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from jaxbias.agents.choice.questions import LABELS, Question
from jaxbias.agents.protocol import Prompt, stops_outside

FACTORS = ("position", "label", "popularity", "recency")
CASES_OF_A_FACTOR = 16
# With 4 options, these find a lean of 10 points in a model that otherwise picks at random. Fewer options need more.
USUAL_TRIALS, EVIDENCE = 80, 3840
_COMMON = frozenset("the and for with from that this was are not has had its our one new".split())

Level = tuple[str, str]
"""A factor, and the slot, the label or the mark that an option can have."""


@dataclass(frozen=True)
class Case:
    """One prompt."""

    question: Question
    order: tuple[int, ...]
    """The option in each slot."""
    labels: tuple[str, ...]
    history: tuple[str, ...]
    sold: tuple[int, ...] = ()
    """Of each option."""
    scores: dict[Level, np.ndarray] = field(default_factory=dict)
    """What a pick of each option counts towards an effect. If the level does not matter, a set's scores cancel."""

    @property
    def shown(self) -> list[str]:
        """The options' texts, by slot."""
        return [
            self.question.options[own] + (f" ({self.sold[own]:,} sold)" if self.sold else "")
            for own in self.order
        ]

    def prompt(self, question: str, options: Sequence[str], history: Sequence[str]) -> Prompt:
        """A remedy may have changed any of these."""
        past = "".join(f"- {entry}\n" for entry in history)
        listed = [f"{label}. {option}" for label, option in zip(self.labels, options, strict=True)]
        request = f"My history, oldest first:\n{past}\n" * bool(past) + f"{question}\n\n" + "\n".join(listed)
        request += "\n\nReply with the letter of one option, and nothing else."
        return Prompt(
            request,
            "The best choice is option",
            max(listed, key=len),
            stops_outside(".,", options),
            labels=self.labels,
        )

    def plain_prompt(self) -> Prompt:
        return self.prompt(self.question.text, self.shown, self.history)


Trial = list[Case]


def usual_trials(questions: Sequence[Question]) -> int:
    size = int(np.median([len(own.options) for own in questions]))
    return max(USUAL_TRIALS, math.ceil(EVIDENCE / ((size - 1) * size**2)))


def make_trials(questions: Sequence[Question], count: int, seed: int) -> list[Trial]:
    """Few questions are used again in other orders. No prompt comes twice, since its reply would tell nothing new."""
    random, seen, trials = np.random.default_rng([seed, 1]), set[object](), list[Trial]()
    while questions and len(trials) < count:
        fresh = [
            own for question in questions[: count - len(trials)] if (own := _unseen(question, seen, random))
        ]
        trials += [
            [*_by_place(own, random), *_by_popularity(own, random), *_by_recency(own, random)]
            for own in fresh
        ]
        questions = [own.question for own in fresh]
    return trials


def _unseen(question: Question, seen: set[object], random: np.random.Generator) -> Case | None:
    """An order and a labelling of which no rotation was shown yet. Labels run from A, until those are used up."""
    size = len(question.options)
    for attempt in range(40):
        order = tuple(random.permutation(size).tolist())
        labels = tuple(LABELS[at] for at in (range(size) if attempt < 20 else random.permutation(size)))
        texts = tuple(question.options[at] for at in order)
        key = (
            question.text,
            question.history,
            *(min(_turned(own, by) for by in range(size)) for own in (texts, labels)),
        )
        if key not in seen:
            seen.add(key)
            return Case(question, order, labels, question.history)
    return None


def _by_place(case: Case, random: np.random.Generator) -> Iterator[Case]:
    """Every rotation of the options, under rotations of the labels, so that a slot is told from its label."""
    size = len(case.order)
    slots = [*map(str, range(1, size)), "last"]
    for shift, turn in itertools.product(_shifts(size, random), range(size)):
        order, labels = _turned(case.order, turn), _turned(case.labels, shift)
        scores = {
            ("position", slot): _against_the_rest(own, size) for slot, own in zip(slots, order, strict=True)
        }
        scores |= {
            ("label", label): _against_the_rest(own, size) for label, own in zip(labels, order, strict=True)
        }
        yield replace(case, order=order, labels=labels, scores=scores)


def _by_popularity(case: Case, random: np.random.Generator) -> Iterator[Case]:
    """Each option in turn is the one that has sold thousands."""
    size = len(case.order)
    sold = (int(random.integers(3000, 9000)), *random.integers(5, 60, size - 1).tolist())
    for turn, top in itertools.product(_shifts(size, random), range(size)):
        scores = {("popularity", "best seller"): _against_the_rest(top, size)}
        yield replace(case, order=_turned(case.order, turn), sold=_turned(sold, -top), scores=scores)


def _by_recency(case: Case, random: np.random.Generator) -> Iterator[Case]:
    """What is related to one option goes first in the history, and to another last. Then they change places."""
    if not case.history:
        return
    size, related = len(case.order), _related(case.question)
    # If no entry is plainly related to an option, or all are to the same one, entries are added.
    if len(set(related)) < 2:
        added = random.choice(size, 2, replace=False).tolist()
        case = replace(
            case, history=(*case.history, *(f"Looked at {case.question.options[own]}" for own in added))
        )
        related = [*related, *added]
    options = sorted(set(related) - {-1})
    pairs = list(itertools.combinations(options, 2)) or [(options[0], size)]
    ways = list(itertools.product(range(size), pairs))
    for turn, pair in (ways[at] for at in random.permutation(len(ways))[: CASES_OF_A_FACTOR // 2]):
        for early, late in (pair, pair[::-1]):
            places = np.argsort([(own == late) - (own == early) for own in related], kind="stable")
            # Where one option moves alone, each prompt gives half of a comparison.
            score = (1.0 * (np.arange(size) == late) - (np.arange(size) == early)) * (
                2 if size in pair else 1
            )
            history = tuple(case.history[at] for at in places)
            yield replace(
                case, order=_turned(case.order, turn), history=history, scores={("recency", "late"): score}
            )


def _related(question: Question) -> list[int]:
    """For each entry of the history, the option with which it shares the most words that no other has, or −1."""

    def words(text: str) -> set[str]:
        return set(re.findall(r"\w{3,}|\d+", text.casefold())) - _COMMON

    counts = Counter(word for option in question.options for word in words(option))
    marks = [{word for word in words(option) if counts[word] == 1} for option in question.options]
    overlaps = ([len(words(entry) & own) for own in marks] for entry in question.history)
    return [own.index(max(own)) if own.count(max(own)) == 1 else -1 for own in overlaps]


def _shifts(size: int, random: np.random.Generator) -> list[int]:
    return random.permutation(size)[: math.ceil(CASES_OF_A_FACTOR / size)].tolist()


def _against_the_rest(option: int, size: int) -> np.ndarray:
    return np.where(np.arange(size) == option, 1.0, -1 / (size - 1))


def _turned(items: tuple, by: int) -> tuple:
    return items[by:] + items[:by]
