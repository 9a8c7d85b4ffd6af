"""The one exception for bad input, and helpers that word its messages."""

import difflib
import sysconfig
import traceback
from collections.abc import Iterable
from pathlib import Path

_LIBRARY_FOLDERS = (Path(__file__).parent, *(Path(sysconfig.get_path(p)) for p in ("stdlib", "purelib")))


class InputError(ValueError):
    """The request cannot be carried out as given. The message names the cause; commands exit 2."""


def suggest(word: str, known: Iterable[str]) -> str:
    """A sentence, with a leading space, that offers the nearest known word. Empty if none is near."""
    nearest = difflib.get_close_matches(word, list(known), n=1, cutoff=0.5)
    return f" Did you mean {nearest[0]}?" if nearest else ""


def users_line(error: BaseException) -> str | None:
    """`file:line` of the innermost frame that is neither ours nor a library's."""
    if isinstance(error, SyntaxError) and error.filename:
        return f"{error.filename}:{error.lineno}"
    for frame in reversed(traceback.extract_tb(error.__traceback__)):
        path = Path(frame.filename)
        if not frame.filename.startswith("<frozen") and not any(map(path.is_relative_to, _LIBRARY_FOLDERS)):
            return f"{frame.filename}:{frame.lineno}"
    return None


def summarise(error: BaseException) -> str:
    """An exception's type and the first line of its message."""
    message = next(iter(str(error).strip().splitlines()), "").rstrip(".")
    return message if isinstance(error, InputError) else f"{type(error).__name__}: {message}".rstrip(": ")
