"""A question with options, and a user's file of them."""

from pathlib import Path
from string import ascii_uppercase
from typing import Any, NamedTuple

from jaxbias.agents.words import plain_words
from jaxbias.errors import InputError
from jaxbias.store.json_lines import sampled

LABELS = ascii_uppercase


class Question(NamedTuple):
    text: str
    options: tuple[str, ...]
    best: int | None = None
    history: tuple[str, ...] = ()
    """Oldest first."""


def read_questions(path: Path, most: int, seed: int) -> list[Question]:
    return list(dict.fromkeys(sampled(path, _question, most, seed)))


def _question(where: str, record: Any) -> Question:
    if (
        not isinstance(record, dict)
        or not isinstance(text := record.get("question"), str)
        or not text.strip()
    ):
        raise InputError(f'{where}: each line must be an object with "question" and "options"')
    options, best = _texts(where, record, "options"), record.get("best")
    if not 2 <= len(options) <= len(LABELS):
        count = "one option" if len(options) == 1 else f"{len(options):,} options"
        raise InputError(f"{where} has {count}, and a choice needs from 2 to {len(LABELS)}")
    names = [plain_words(option) for option in options]
    for option in (option for option, name in zip(options, names, strict=True) if names.count(name) > 1):
        raise InputError(
            f"{where}: the option {option!r} is repeated, so a reply could not say which is meant"
        )
    if best is not None and (type(best) not in (int, float) or best not in range(len(options))):
        raise InputError(
            f'{where}: "best" must be the index of an option, from 0 to {len(options) - 1}, not {best!r}'
        )
    return Question(
        text.strip(), options, best if best is None else int(best), _texts(where, record, "history")
    )


def _texts(where: str, record: dict[str, Any], key: str) -> tuple[str, ...]:
    """Each is put on one line, as a list in a prompt needs."""
    given = record.get(key) or []
    if not isinstance(given, list) or not all(
        type(own) in (str, int, float) and str(own).strip() for own in given
    ):
        raise InputError(f'{where}: "{key}" must be a list of texts, none of them empty')
    return tuple(" ".join(str(own).split()) for own in given)
