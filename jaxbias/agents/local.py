"""A language model that we run in JAX.

The remedy `correct-attention` measures the influence on 16 stretches of the prompt. The last four layers then add
log(even share/influence) to each key's logit, except in the first stretch and the last.
"""

import copy
import os
import re
from collections.abc import Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np

from jaxbias.agents.protocol import Agent, Deliver, Prompt, Reply
from jaxbias.errors import InputError
from jaxbias.pretrained.chat import Chat
from jaxbias.pretrained.checkpoint import Checkpoint
from jaxbias.pretrained.framing import Frame
from jaxbias.pretrained.generation import Generator, Request
from jaxbias.pretrained.loading import check_fit, load_model
from jaxbias.pretrained.model import Batch, Model
from jaxbias.runtime.checks import finite_number, whole_number
from jaxbias.runtime.devices import device_count
from jaxbias.runtime.settings import Settings

# A reply may be this many tokens longer than the longest answer. With no answer to go by, it gets the second.
SPARE_TOKENS, USUAL_TOKENS = 8, 64
CORRECTED_LAYERS, STRETCHES, PROMPTS_MEASURED = 4, 16, 4


class LocalModel(Agent):
    """A pretrained decoder, run in JAX with greedy generation. Call it with a text for the first line of its reply.

    In a task, the reply ends at a line break, at the punctuation that closes the answer, or 8 tokens past the
    longest answer.

    Args:
        model: A name on the Hugging Face hub, or a folder.
        max_tokens: The most tokens in a reply. By default, a few more than the task's answers have.
        correction: Numbers for equal stretches of the prompt, oldest first. The last four layers add them to the
            attention logits of those tokens. `--fix` prints them, if that helps.

    Example:
        >>> import jaxbias as jb
        >>> jb.LocalModel("HuggingFaceTB/SmolLM2-135M-Instruct")("Name a fruit.")  # doctest: +SKIP
    """

    def __init__(
        self,
        model: "str | os.PathLike[str] | Checkpoint",
        *,
        max_tokens: int | None = None,
        correction: Sequence[float] = (),
    ) -> None:
        checkpoint = self._checkpoint = model if isinstance(model, Checkpoint) else Checkpoint(model)
        self.name, (self._family, self._spec) = checkpoint.name, checkpoint.identify()
        if not self._spec.readout.generates:
            raise InputError(f"{self.name} gives {self._spec.readout}, and cannot reply to a prompt")
        self._limit = None if max_tokens is None else whole_number(max_tokens, "max_tokens", least=1)
        self._correction = [finite_number(own, "a correction") for own in correction]
        self._tokenizer, self._chat = checkpoint.tokenizer(), Chat(checkpoint)
        self._frame = Frame(self._tokenizer, pair=False)
        ends = [
            own.get("eos_token_id")
            for own in (checkpoint.config, checkpoint.optional_json("generation_config.json"))
        ]
        ends.append(self._tokenizer.token_to_id(self._chat.special.get("eos_token") or ""))
        self._ends = {token for own in ends for token in np.ravel(np.array(own)).tolist()}

    @property
    def identity(self) -> Any:
        return self._checkpoint.identity(), self._limit, self._correction

    def inputs(self) -> list[Path]:
        return self._checkpoint.inputs()

    def release(self) -> None:
        vars(self).pop("_loaded", None)

    def check(self, prompts: Sequence[Prompt]) -> int:
        return round(np.mean([len(own.prompt) for own in self._requests(prompts)]))

    def reply_to(self, prompts: Sequence[Prompt], deliver: Deliver) -> None:
        requests = self._requests(prompts)
        with Settings(precision="float32").active(), self._checkpoint.blamed():
            for at, found in self._loaded[1].continued(requests, CORRECTED_LAYERS):
                text = self._text([token for token in found.tokens if token not in self._ends])
                ending = "whole" if requests[at].is_over(found.tokens) else "cut"
                deliver(at, Reply(_until(prompts[at].stops, text), ending, found.log_probabilities or None))

    def corrected(self, prompts: Sequence[Prompt]) -> tuple[Agent, str] | None:
        """Adds log((1/n)/influence) to each key's logit, and leaves both ends alone (Herasimchyk et al.)."""
        tokens = [own.prompt for own in self._requests(prompts[:: -(-len(prompts) // PROMPTS_MEASURED)])]
        length = min(map(len, tokens))
        if length < STRETCHES + 2:
            return None
        check_fit(self._checkpoint, self._family, self._spec, length, backward=True)
        batches = (
            Batch.of(np.array([own[:1] + own[1 - length :]] * device_count(), np.int32)) for own in tokens
        )
        with Settings(precision="float32").active():
            influence = sum(self._loaded[0].influence(batch)[0][0] for batch in batches)
        means = np.array([part.mean() for part in np.array_split(np.asarray(influence)[1:-1], STRETCHES)])
        if not np.all(means > 0):
            return None
        other = copy.copy(self)
        other._correction = [0.0, *np.log(np.mean(influence) / means[1:-1]).round(2).tolist(), 0.0]
        return (
            other,
            f"import jaxbias as jb\n\nmodel = jb.LocalModel({self.name!r}, correction={other._correction})",
        )

    @cached_property
    def _loaded(self) -> tuple[Model, Generator]:
        model, self.remarks = load_model(self._checkpoint, self._family, self._spec)
        return model, Generator(model)

    def _requests(self, prompts: Sequence[Prompt]) -> list[Request]:
        requests = list(map(self._request, prompts))
        if max(max(own.prompt) for own in requests) >= self._spec.vocabulary:
            raise InputError(f"{self.name}: its tokenizer gives a token past the model's vocabulary")
        longest = max(len(own.prompt) + max(map(len, own.scored), default=1) for own in requests)
        check_fit(self._checkpoint, self._family, self._spec, longest, backward=False)
        return requests

    def _request(self, prompt: Prompt) -> Request:
        """A chat template puts in the special tokens itself."""
        if self._chat.exists:
            text = self._chat.render([{"role": "user", "content": prompt.request}]) + prompt.opening
            tokens = self._ids(text)
        else:
            text = f"{prompt.request}\n{prompt.opening}" if prompt.opening else prompt.request
            tokens = self._frame.around(self._ids(text)).ids[: -self._frame.after or None]
        if not tokens:
            raise InputError(f"{self.name} cannot reply to an empty prompt")
        after = partial(self._continuation, prompt.opening)
        most = self._limit or (len(after(prompt.longest)) + SPARE_TOKENS if prompt.longest else USUAL_TOKENS)
        scored = [after(own) for own in ([prompt.answer] if prompt.answer else prompt.labels)]
        stretches = np.arange(len(tokens)) * len(self._correction) // len(tokens)
        bias = np.array(self._correction)[stretches] if self._correction else ()
        most = min(most, (self._spec.context or 2**31) - len(tokens))
        return Request(tokens, most, partial(self._is_over, prompt.stops), scored, bias)

    def _continuation(self, opening: str, answer: str) -> list[int]:
        """An answer's tokens depend on what stands before it."""
        answer = answer if opening[-1:] in '"' else f" {answer}"
        before, whole = self._ids(opening), self._ids(opening + answer)
        tokens = whole[len(before) :] if whole[: len(before)] == before else []
        tokens = tokens or self._ids(answer)
        if not tokens:
            raise InputError(f"the answer {answer!r} has no token in {self.name}")
        return tokens

    def _ids(self, text: str) -> list[int]:
        return self._tokenizer.encode(text, add_special_tokens=False).ids

    def _text(self, tokens: list[int]) -> str:
        return self._tokenizer.decode(tokens).lstrip()

    def _is_over(self, stops: str, tokens: list[int]) -> bool:
        return tokens[-1] in self._ends or _until(stops, text := self._text(tokens)) != text


def _until(stops: str, text: str) -> str:
    return re.split(f"[\n{re.escape(stops)}]", text, maxsplit=1)[0]
