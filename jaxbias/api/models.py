"""What `retrieve` and `choose` take for a model, and what they share in asking it."""

import os
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from jaxbias.agents.endpoint import DEFAULT_CONCURRENCY, Endpoint
from jaxbias.agents.function import Function
from jaxbias.agents.interview import Interview
from jaxbias.agents.protocol import Agent
from jaxbias.api.outcome import Reporter
from jaxbias.errors import InputError
from jaxbias.runtime.user_files import load_named, names_python
from jaxbias.store.provenance import Provenance, provenance
from jaxbias.store.replies import ReplyLog

if TYPE_CHECKING:
    from jaxbias.pretrained.checkpoint import Checkpoint

File = str | os.PathLike[str]
Given = File | Callable[[str], Any]


def quiet(_line: str) -> None:
    pass


def open_models(
    models: Sequence[Given],
    endpoint: str | None,
    key_variable: str | None,
    concurrency: int | None,
    max_tokens: int | None,
    progress: Reporter,
) -> "list[Agent | Checkpoint]":
    """A checkpoint stands for a model that cannot reply, but scores."""
    if endpoint is None and (key_variable, concurrency) != (None, None):
        raise InputError("a key and a concurrency are for a server, so give its address with --endpoint")
    opened: list[Agent | Checkpoint] = []
    for model in dict.fromkeys(models):
        if isinstance(model, Agent):
            opened.append(model)
        elif names_python(model) and endpoint is None:
            path, function = load_named(str(model))
            opened.append(function if isinstance(function, Agent) else Function(function, str(model), path))
        elif not isinstance(model, str | os.PathLike):
            name = getattr(model, "__name__", type(model).__name__)
            is_taken = any(other.name == name for other in opened)
            opened.append(Function(model, f"{name} {len(opened) + 1}" if is_taken else name))
        elif endpoint is not None:
            most = DEFAULT_CONCURRENCY if concurrency is None else concurrency
            opened.append(
                Endpoint(
                    str(model), endpoint, key_variable=key_variable, concurrency=most, max_tokens=max_tokens
                )
            )
        else:
            opened.append(_pretrained(model, max_tokens, progress))
    return opened


def open_interview(
    checkpoint: File | None, resume: bool, progress: Reporter, announce: Callable[[str], None]
) -> Interview:
    return Interview(
        ReplyLog(None if checkpoint is None else Path(checkpoint), resume=resume), progress, announce
    )


def record_of(agents: Iterable[Agent | None], seed: int, files: Iterable[Path]) -> Provenance:
    """None stands for a model that scores, which we run ourselves."""
    devices = [agent and agent.device for agent in agents]
    elsewhere = ", ".join(dict.fromkeys(map(str, devices))) if all(devices) else None
    return provenance(
        precision="replies" if elsewhere else "float32", seed=seed, inputs=files, device=elsewhere
    )


def _pretrained(model: File, max_tokens: int | None, progress: Reporter) -> "Agent | Checkpoint":
    from jaxbias.agents.local import LocalModel
    from jaxbias.pretrained.checkpoint import Checkpoint

    checkpoint = Checkpoint(model, progress)
    return (
        LocalModel(checkpoint, max_tokens=max_tokens)
        if checkpoint.identify()[1].readout.generates
        else checkpoint
    )
