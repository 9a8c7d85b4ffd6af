"""The one exception for bad input, and helpers that word its messages."""

import difflib
import re
import sysconfig
import traceback
from collections.abc import Iterable
from pathlib import Path
from types import FrameType

_LIBRARY_FOLDERS = (Path(__file__).parent, *(Path(sysconfig.get_path(p)) for p in ("stdlib", "purelib")))


class InputError(ValueError):
    """The request cannot be carried out as given. The message names the cause; commands exit 2."""


class OutputError(InputError):
    """The work was done and could not be written. Commands exit 4."""


def suggest(word: str, known: Iterable[str]) -> str:
    """A sentence, with a leading space, that offers the nearest known word. Empty if none is near."""
    nearest = difflib.get_close_matches(word, list(known), n=1, cutoff=0.5)
    return f" Did you mean {nearest[0]}?" if nearest else ""


def users_line(error: BaseException) -> str | None:
    """`file:line` of the innermost frame that is neither ours nor a library's."""
    if isinstance(error, SyntaxError) and error.filename:
        return f"{error.filename}:{error.lineno}"
    return _innermost(reversed(list(traceback.walk_tb(error.__traceback__))))


def callers_line() -> str | None:
    """The same for the call that is under way."""
    return _innermost(traceback.walk_stack(None))


def is_users_file(name: str) -> bool:
    return not name.startswith("<frozen") and not any(map(Path(name).is_relative_to, _LIBRARY_FOLDERS))


def _innermost(frames: Iterable[tuple[FrameType, int]]) -> str | None:
    # A dataclass's methods are compiled from a string.
    places = (
        (frame.f_code.co_filename, line)
        for frame, line in frames
        if not frame.f_code.co_name.startswith("__") or frame.f_code.co_filename != "<string>"
    )
    return next((f"{name}:{line}" for name, line in places if is_users_file(name)), None)


def summarise(error: BaseException) -> str:
    """An exception's type and the first line of its message."""
    message = next(iter(str(error).strip().splitlines()), "").rstrip(".")
    return message if isinstance(error, InputError) else f"{type(error).__name__}: {message}".rstrip(": ")


def printable(text: str) -> str:
    """A terminal would obey the control codes in a user's text, so they are spelt out."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e]", lambda code: ascii(code[0])[1:-1], text)
