"""Text files that a user gives a model: plain, JSON Lines or a JSON array, and perhaps gzipped."""

import gzip
import json
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TextIO, TypeVar

import numpy as np

from jaxbias.errors import InputError

MAX_LINE_CHARACTERS, MAX_ARRAY_CHARACTERS, MAX_RECORDS = 2**24, 2**28, 10**6

Item = TypeVar("Item")


def is_json(path: Path) -> bool:
    return path.name.lower().removesuffix(".gz").endswith((".jsonl", ".ndjson", ".json"))


@contextmanager
def opened(path: Path) -> Iterator[TextIO]:
    opener: Any = gzip.open if path.suffix.lower() == ".gz" else open
    try:
        with opener(path, "rt", encoding="utf-8-sig") as file:
            yield file
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"cannot read {path}: {getattr(error, 'strerror', None) or error}") from None
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8") from None


def records(file: TextIO) -> Iterator[tuple[str, Any]]:
    """Each line's value, or each entry of an array, with its place for a message."""
    is_first = True
    for number, line in enumerate(iter(lambda: file.readline(MAX_LINE_CHARACTERS), ""), start=1):
        if is_first and line.lstrip().startswith("["):
            yield from _entries(file.name, line + file.read(MAX_ARRAY_CHARACTERS))
            return
        where = f"{file.name}, line {number}"
        if len(line) == MAX_LINE_CHARACTERS:
            raise InputError(f"{where} is past the limit of {MAX_LINE_CHARACTERS:,} characters")
        if line.strip():
            is_first = False
            yield where, _parsed(where, line)


def sampled(path: Path, read: Callable[[str, Any], Item], most: int, seed: int) -> list[Item]:
    """At most `most` of a file's records, drawn evenly from all of it and in random order. Every one is checked."""
    random, kept = np.random.default_rng(seed), list[Item]()
    with opened(path) as file:
        for seen, (where, record) in enumerate(records(file)):
            if seen == MAX_RECORDS:
                raise InputError(f"{path} is past the limit of {MAX_RECORDS:,} questions")
            item = read(where, record)
            if seen < most:
                kept.append(item)
            elif (at := random.integers(seen + 1)) < most:
                kept[at] = item
    if not kept:
        raise InputError(f"{path} has no questions")
    return [kept[at] for at in random.permutation(len(kept))]


def _entries(name: str, text: str) -> Iterator[tuple[str, Any]]:
    if len(text) >= MAX_ARRAY_CHARACTERS:
        raise InputError(
            f"{name} is an array past {MAX_ARRAY_CHARACTERS:,} characters. Save it as JSON Lines"
        )
    for number, record in enumerate(_parsed(name, text), start=1):
        yield f"{name}, entry {number}", record


def _parsed(where: str, text: str) -> Any:
    try:
        record = json.loads(text)
        json.dumps(record, ensure_ascii=False).encode()  # half a surrogate pair would stop the tokenizer
    except (ValueError, RecursionError):
        raise InputError(
            f"{where} is not JSON in UTF-8. Each line must be one whole object, or the whole file one array"
        ) from None
    return record
