"""Prompts of one length, streamed from a plain text or from JSON Lines."""

import itertools
import re
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TextIO

from jaxbias.errors import InputError
from jaxbias.pretrained.chat import Chat
from jaxbias.pretrained.checkpoint import Checkpoint
from jaxbias.pretrained.framing import Frame, Tokens
from jaxbias.store.json_lines import is_json, opened, records

TEXT_KEYS = ("text", "prompt")
CHUNK_CHARACTERS = 2**18
QUERY_TOKENS = 8
# No token spans a single space between two words, so a text cut there tokenises as it would whole.
_LAST_GAP = re.compile(r"(?s).*\w(?= \w)")


class Prompts:
    def __init__(
        self,
        path: Path,
        checkpoint: Checkpoint,
        length: int,
        *,
        skip: int,
        most: int,
        pairs: bool = False,
        special_tokens: bool = True,
        opening: str = "",
    ) -> None:
        """For a model that takes `pairs`, the query is a few tokens from a random place in the document.

        Each text begins with `opening`, an embedding model's prompt.
        """
        self.path, self.length, self._skip, self._most = path, length, skip, most
        self._tokenizer, self._chat = checkpoint.tokenizer(), Chat(checkpoint)
        self._frame, self._query = (
            Frame(self._tokenizer, pair=pairs, special_tokens=special_tokens),
            pairs * QUERY_TOKENS,
        )
        self._opening = self._tokens(opening.rstrip())
        self._room = length - self._frame.size - self._query - len(self._opening)
        if self._room < max(self._query, 1):
            raise InputError(
                f"a length of {length} leaves no room for text beside the special tokens and any prompt or query"
            )
        self.ends = max(length - self._room - self._frame.after, 1), max(self._frame.after, 1)
        """How many tokens at each end say nothing of position: the first and last, special ones, and any query."""
        self.too_short = self.cut = 0
        """Of the lines read so far, those left out for having fewer tokens than the length, and those cut to it."""

    def __iter__(self) -> Iterator[Tokens]:
        self.too_short = self.cut = 0
        read = self._lines if is_json(self.path) else self._windows
        with opened(self.path) as file:
            for tokens, was_cut in itertools.islice(read(file), self._skip, self._skip + self._most):
                self.cut += was_cut
                yield tokens

    def count(self, *, at_least: int, vocabulary: int) -> int:
        """A first pass, so that a text is refused before any weight is loaded."""
        count = 0
        for count, (tokens, _) in enumerate(self, start=1):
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

    def _framed(self, text: list[int]) -> Tokens:
        if not self._query:
            return self._frame.around(self._opening + text)
        start = zlib.crc32(str(text).encode()) % (len(text) - self._query + 1)
        return self._frame.around(text[start : start + self._query], text)

    def _windows(self, file: TextIO) -> Iterator[tuple[Tokens, bool]]:
        text = ""
        tokens: list[int] = []
        while text := text + file.read(CHUNK_CHARACTERS):
            gap = _LAST_GAP.match(text) if len(text) >= CHUNK_CHARACTERS else None
            cut = gap.end() if gap else len(text)
            tokens += self._tokens(text[:cut])
            whole = len(tokens) - len(tokens) % self._room
            yield from (
                (self._framed(tokens[at : at + self._room]), False) for at in range(0, whole, self._room)
            )
            text, tokens = text[cut:], tokens[whole:]

    def _lines(self, file: TextIO) -> Iterator[tuple[Tokens, bool]]:
        """A long one keeps its end, which is where a question is."""
        for where, record in records(file):
            is_chat = isinstance(record, dict) and "messages" in record
            tokens = self._tokens(
                self._rendered(where, record["messages"]) if is_chat else _text_of(where, record)
            )
            room = self.length if is_chat else self._room
            if len(tokens) < room:
                self.too_short += 1
            elif is_chat:
                # The template has put in the special tokens, of which a start token stays.
                start = tokens[
                    : self._tokenizer.id_to_token(tokens[0]) == self._chat.special.get("bos_token")
                ]
                yield (
                    Tokens(start + tokens[len(tokens) - room + len(start) :], [0] * room),
                    len(tokens) > room,
                )
            else:
                yield self._framed(tokens[-room:]), len(tokens) > room

    def _rendered(self, where: str, messages: Any) -> str:
        try:
            return self._chat.render(messages)
        except InputError as error:
            raise InputError(f"{where}: {error}") from None


def _text_of(where: str, record: Any) -> str:
    text = (
        next((record[key] for key in TEXT_KEYS if key in record), None)
        if isinstance(record, dict)
        else record
    )
    if not isinstance(text, str):
        raise InputError(
            f'{where}: each line must be a JSON string, or an object with "text", "prompt" or "messages"'
        )
    return text
