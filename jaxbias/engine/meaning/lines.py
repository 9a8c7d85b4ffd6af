"""The line of the user's code that an equation comes from, for a message."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from jaxbias.engine.meaning.equations import inner_jaxprs, opened
from jaxbias.errors import is_users_file


class Lines:
    def __init__(self) -> None:
        self._running: list[Any] = []
        self._found: dict[int, tuple[Any, str | None]] = {}

    @contextmanager
    def at(self, equation: Any) -> Iterator[None]:
        self._running.append(equation)
        try:
            yield
        finally:
            self._running.pop()

    @property
    def innermost(self) -> Any:
        """The equation that is being run."""
        return self._running[-1]

    def current(self) -> str | None:
        """A library's function keeps the trace of its first caller, so lines within it are not believed."""
        found = None
        for equation in self._running:
            if id(equation) not in self._found:
                self._found[id(equation)] = equation, _users_line(equation)
            found = self._found[id(equation)][1] or found
            if found and equation.primitive.name in ("jit", "pjit") and not _is_users(equation):
                break
        return found

    def blamed(self, what: str) -> str:
        line = self.current()
        return f"{what} ({line})" if line else what


def _users_line(equation: Any) -> str | None:
    frames = getattr(equation.source_info.traceback, "frames", ())
    return next((f"{f.file_name}:{f.line_num}" for f in frames if is_users_file(f.file_name)), None)


def _is_users(call: Any) -> bool:
    name = opened(next(inner_jaxprs(call)))[0].debug_info.func_filename
    return name is not None and is_users_file(name)
