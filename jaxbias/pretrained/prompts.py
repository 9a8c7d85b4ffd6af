"""Prompts of one length, streamed from a plain text or from JSON Lines."""

import itertools
import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import TextIO

from tokenizers import Tokenizer

from jaxbias.errors import InputError

JSON_LINES = (".jsonl", ".ndjson", ".json")
TEXT_KEYS = ("text", "prompt")
CHUNK_CHARACTERS = 2**18
MAX_LINE_CHARACTERS = 2**24
# No token spans a single space between two words, so a text cut there tokenises as it would whole.
_LAST_GAP = re.compile(r"(?s).*\w(?= \w)")


class Prompts:
    def __init__(self, path: Path, tokenizer: Tokenizer, length: int, *, skip: int, most: int) -> None:
        self.path, self.length = path, length
        self._tokenizer, self._skip, self._most = tokenizer, skip, most
        self.too_short = 0
        """Of the lines read so far, those left out for having fewer tokens than the length."""

    def __iter__(self) -> Iterator[list[int]]:
        self.too_short = 0
        read = self._lines if self.path.suffix.lower() in JSON_LINES else self._windows
        try:
            with self.path.open(encoding="utf-8-sig") as file:
                yield from itertools.islice(read(file), self._skip, self._skip + self._most)
        except OSError as error:
            raise InputError(f"cannot read {self.path}: {error.strerror}") from None
        except UnicodeDecodeError:
            raise InputError(f"{self.path} is not UTF-8 text. Save it as UTF-8") from None

    def count(self, *, at_least: int, vocabulary: int) -> int:
        """A first pass, so that a text is refused before any weight is loaded."""
        count = 0
        for count, tokens in enumerate(self, start=1):
            if max(tokens) >= vocabulary:
                raise InputError(
                    f"prompt {count} has the token {max(tokens)}, past the model's vocabulary of {vocabulary}"
                )
        if count < at_least:
            skipped = f" after the {self._skip} skipped" if self._skip else ""
            short = f" {self.too_short:,} lines are too short." if self.too_short else ""
            raise InputError(
                f"too little text: {self.path} gives {count:,} prompts of {self.length:,} tokens{skipped}, and "
                f"needs to give {at_least:,}.{short} Give more text, or a smaller --length or --prompts"
            )
        return count

    def _tokens(self, text: str) -> list[int]:
        if "\0" in text:
            raise InputError(f"{self.path} holds NUL characters, so it is not UTF-8 text. Save it as UTF-8")
        return self._tokenizer.encode(text, add_special_tokens=False).ids

    def _windows(self, file: TextIO) -> Iterator[list[int]]:
        text = ""
        tokens: list[int] = []
        while text := text + file.read(CHUNK_CHARACTERS):
            gap = _LAST_GAP.match(text) if len(text) >= CHUNK_CHARACTERS else None
            cut = gap.end() if gap else len(text)
            tokens += self._tokens(text[:cut])
            whole = len(tokens) - len(tokens) % self.length
            yield from (tokens[start : start + self.length] for start in range(0, whole, self.length))
            text, tokens = text[cut:], tokens[whole:]

    def _lines(self, file: TextIO) -> Iterator[list[int]]:
        for number, line in enumerate(iter(lambda: file.readline(MAX_LINE_CHARACTERS), ""), start=1):
            if not line.strip():
                continue
            where = f"{self.path}, line {number}"
            if len(line) == MAX_LINE_CHARACTERS:
                raise InputError(f"{where} is past the limit of {MAX_LINE_CHARACTERS:,} characters")
            try:
                record = json.loads(line)
                text = (
                    next((record[key] for key in TEXT_KEYS if key in record), None)
                    if isinstance(record, dict)
                    else record
                )
                text.encode()  # type: ignore[union-attr]
            except (ValueError, AttributeError):
                raise InputError(
                    f'{where}: each line must be a JSON string, or an object with "text" or "prompt"'
                ) from None
            tokens = self._tokens(str(text))
            if len(tokens) < self.length:
                self.too_short += 1
            else:
                yield tokens[: self.length]
