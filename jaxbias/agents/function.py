"""A model that is a Python function from text to text."""

import inspect
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from jaxbias.agents.protocol import Agent, Deliver, Prompt, Reply
from jaxbias.errors import InputError, summarise, users_line
from jaxbias.store.provenance import file_hash


class Function(Agent):
    """It is called once for each prompt, in one thread."""

    device = "a Python function"

    def __init__(self, function: Callable[[str], Any], name: str, file: Path | None = None) -> None:
        if not callable(function):
            raise InputError(
                f"{name} must be a function from text to text, and is a {type(function).__name__}"
            )
        self._function, self.name, self._file = function, name, file

    @property
    def identity(self) -> Any:
        """Once its code has changed, it is another model."""
        try:
            return self.name, file_hash(self._file) if self._file else inspect.getsource(self._function)
        except (OSError, TypeError):
            return self.name

    def inputs(self) -> list[Path]:
        return [self._file] if self._file else []

    def reply_to(self, prompts: Sequence[Prompt], deliver: Deliver) -> None:
        for at, prompt in enumerate(prompts):
            try:
                text = self._function(prompt.request)
            except (Exception, SystemExit) as error:
                raise InputError(
                    f"{self.name} failed at {users_line(error) or 'a prompt'}: {summarise(error)}"
                ) from error
            if not isinstance(text, str | None):
                raise InputError(f"{self.name} must return text, and returned a {type(text).__name__}")
            deliver(at, Reply(text or ""))
