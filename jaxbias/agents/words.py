"""Finding a phrase in a reply, whatever its case and spacing."""

import re
import unicodedata
from functools import lru_cache

_SAME = str.maketrans("‘’“”–—−", "''\"\"---")


def plain_words(text: str) -> str:
    """In lower case, with single spaces, plain quotes, no commas in numbers and no full stop at its end."""
    text = " ".join(unicodedata.normalize("NFKC", text).translate(_SAME).casefold().split())
    return re.sub(r"(?<=\d),(?=\d{3}\b)", "", text).rstrip(".") or text


def places_of(phrase: str, text: str) -> list[tuple[int, int]]:
    """Where it stands as whole words, and no part of a longer number. `text` must be `plain_words` already."""
    return [match.span() for match in _pattern(phrase).finditer(text)]


def has_any(text: str, phrases: "list[str] | tuple[str, ...]") -> bool:
    plain = plain_words(text)
    return any(places_of(phrase, plain) for phrase in phrases)


@lru_cache(maxsize=2**14)
def _pattern(phrase: str) -> re.Pattern[str]:
    """Only Latin letters and digits continue a word, since some scripts have no spaces."""
    return re.compile(
        rf"(?<![a-zß-ÿ0-9])(?<!\d\.(?=\d)){re.escape(plain_words(phrase))}(?![a-zß-ÿ0-9]|(?<=\d)\.\d)"
    )
