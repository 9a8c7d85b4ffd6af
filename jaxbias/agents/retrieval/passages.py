"""A user's own questions, answers and passages, from a file."""

import itertools
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from jaxbias.agents.retrieval.trials import RIVALS, Trial
from jaxbias.agents.words import has_any
from jaxbias.errors import InputError
from jaxbias.store.json_lines import sampled

MOST_LINES = 10_000
QUESTIONS, ANSWERS = ("question", "query"), ("answer", "answers")
RELEVANT, LISTS = (
    ("passage", "relevant", "context", "positive"),
    ("passages", "ctxs", "distractors", "negatives"),
)


class Line(NamedTuple):
    question: str
    answers: list[str]
    relevant: str
    others: list[str]


def read_passages(path: Path, seed: int, trim: int | None = None) -> list[Line]:
    """In random order. Each passage is cut to `trim` words."""
    lines = sampled(path, _line, MOST_LINES, seed)
    return [_trimmed(line, trim) for line in lines] if trim else lines


def own_trials(lines: list[Line], passages: int, count: int, seed: int) -> list[Trial]:
    """A line's own passages come first, and then those of other lines. None of them has the answer in it."""
    pool, trials = list(dict.fromkeys(text for line in lines for text in (line.relevant, *line.others))), []
    offered = {line.relevant: line.answers[:1] for line in lines}
    for number, line in enumerate(lines[:count]):
        borrowed = (pool[at] for at in np.random.default_rng([seed, number]).permutation(len(pool)))
        texts = dict.fromkeys([*line.others, *borrowed])
        usable = (text for text in texts if text != line.relevant and not has_any(text, line.answers))
        found = list(itertools.islice(usable, passages - 1 + RIVALS))
        if len(found) < passages - 1:
            raise InputError(
                f"for question {number + 1} the file has {len(found)} passages that lack its answer, and "
                f"{passages - 1} are needed. Give more passages, or fewer --pairs"
            )
        # With none to spare, a rival has one of its other passages twice.
        others, spares = found[: passages - 1], found[passages - 1 :] or found[:RIVALS]
        answers = sorted(line.answers, key=lambda answer: not has_any(line.relevant, [answer]))
        wrong = dict.fromkeys(answer for text in others for answer in offered.get(text, ()))
        trials.append(
            Trial(line.question, tuple(answers), line.relevant, *map(tuple, (others, spares, wrong)))
        )
    return trials


def _trimmed(line: Line, most: int) -> Line:
    """The relevant passage keeps the words around its answer, and the others their starts."""
    words = line.relevant.split()
    parts = [" ".join(words[start : start + most]) for start in range(max(len(words) - most, 0) + 1)]
    holding = [part for part in parts if has_any(part, line.answers)]
    if not holding and has_any(line.relevant, line.answers):
        raise InputError(f"the answer to {line.question!r} is longer than --trim {most}")
    others = [" ".join(text.split()[:most]) for text in line.others if text != line.relevant]
    return line._replace(relevant=holding[len(holding) // 2] if holding else parts[0], others=others)


def _line(where: str, record: Any) -> Line:
    def first(keys: tuple[str, ...]) -> Any:
        return next((record[key] for key in keys if record.get(key) is not None), None)

    if not isinstance(record, dict) or not isinstance(question := first(QUESTIONS), str):
        raise InputError(
            f'{where}: each line must be an object with "question", "answer", and "passage" or "passages"'
        )
    if not question.strip():
        raise InputError(f"{where} has an empty question")
    given = first(ANSWERS)
    given = given.get("text") if isinstance(given, dict) else given
    answers = [
        str(a).strip()
        for a in (given if isinstance(given, list) else [given])
        if isinstance(a, str | int | float)
    ]
    if not any(answers):
        raise InputError(f'{where} has no answer. Give it as "answer", or a list of them as "answers"')
    answers, listed, relevant = list(filter(None, answers)), first(LISTS) or [], first(RELEVANT)
    if not isinstance(listed, list):
        raise InputError(f'{where}: "passages" must be a list')
    others = [_text(where, passage) for passage in listed]
    if type(relevant) is int and 0 <= relevant < len(others):
        return Line(question, answers, others[relevant], others)
    marked = (
        text for text, own in zip(others, listed, strict=True) if isinstance(own, dict) and own.get("isgold")
    )
    found = next(itertools.chain(marked, (text for text in others if has_any(text, answers))), None)
    if relevant is None and found is None:
        raise InputError(
            f'{where}: no passage has the answer in it. Give the one that answers it as "passage"'
        )
    return Line(question, answers, str(found) if relevant is None else _text(where, relevant), others)


def _text(where: str, passage: Any) -> str:
    text = passage.get("text") if isinstance(passage, dict) else passage
    if not isinstance(text, str) or not text.strip():
        raise InputError(f'{where}: a passage must be text, or an object with "text"')
    return f"{passage['title']}: {text}" if isinstance(passage, dict) and passage.get("title") else text
