"""A model's chat template. It is the model's own code, so it runs in Jinja's sandbox."""

import json
import re
from datetime import datetime
from functools import cached_property
from typing import Any, NoReturn

import jinja2
from jinja2.sandbox import ImmutableSandboxedEnvironment

from jaxbias.errors import InputError, summarise
from jaxbias.pretrained.checkpoint import Checkpoint
from jaxbias.store.inputs import read_bounded

MAX_BYTES = 2**20
# These only mark what a trainer should learn from.
_GENERATION = re.compile(r"\{%(-?)\s*(?:end)?generation\s*(-?)%\}")
_SWITCHES = {"add_generation_prompt": True, "enable_thinking": False, "tools": None, "documents": None}


class Chat:
    def __init__(self, checkpoint: Checkpoint) -> None:
        self._name, settings = checkpoint.name, checkpoint.optional_json("tokenizer_config.json")
        named = {name: value for name, value in settings.items() if name.endswith("_token") and value}
        self.special = {
            name: value.get("content") if isinstance(value, dict) else value for name, value in named.items()
        }
        file, source = checkpoint.folder / "chat_template.jinja", settings.get("chat_template")
        if isinstance(source, list):
            source = next((one.get("template") for one in source if one.get("name") == "default"), None)
        self._source = read_bounded(file, MAX_BYTES).decode(errors="replace") if file.is_file() else source

    @property
    def exists(self) -> bool:
        return isinstance(self._source, str)

    def render(self, messages: Any) -> str:
        """Up to where the assistant would begin to answer, with thinking off."""
        if not self.exists:
            raise InputError(
                f'{self._name} has no chat template, so it cannot take "messages". Give "text" instead'
            )
        if not (
            isinstance(messages, list)
            and messages
            and all(isinstance(m, dict) and "role" in m for m in messages)
        ):
            raise InputError('"messages" must be a list of objects with "role" and "content"')
        try:
            text = self._template.render(messages=messages, **_SWITCHES, **self.special)
        except Exception as error:
            raise InputError(f"the chat template of {self._name} failed: {summarise(error)}") from None
        # Some templates open a thinking block whatever they are told.
        return text + "\n</think>\n\n" * text.rstrip().endswith("<think>")

    @cached_property
    def _template(self) -> jinja2.Template:
        environment = ImmutableSandboxedEnvironment(
            trim_blocks=True, lstrip_blocks=True, extensions=["jinja2.ext.loopcontrols"]
        )
        environment.filters["tojson"] = lambda value, **options: json.dumps(
            value, **{"ensure_ascii": False, **options}
        )
        environment.globals |= {"raise_exception": _refuse, "strftime_now": datetime.now().strftime}
        return environment.from_string(_GENERATION.sub(r"{#\1 \2#}", str(self._source)))


def _refuse(message: str) -> NoReturn:
    raise jinja2.TemplateError(message)
