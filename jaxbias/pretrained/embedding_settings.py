"""What sentence-transformers does around a model: its pooling, prompts, similarity and longest text."""

from pathlib import Path
from typing import Any

import numpy as np

from jaxbias.errors import InputError
from jaxbias.pretrained.files import ModelFiles
from jaxbias.pretrained.readouts import Pooled
from jaxbias.runtime.checks import whole_number

POOLINGS = {"cls_token": "cls", "cls": "cls", "mean_tokens": "mean", "mean": "mean", "max_tokens": "max"}
POOLINGS |= {"max": "max", "mean_sqrt_len_tokens": "mean", "lasttoken": "last"}
PROMPT_NAMES = {"query": ("query",), "document": ("document", "passage", "corpus")}


class EmbeddingSettings:
    def __init__(self, files: ModelFiles) -> None:
        self._files = files
        self._modules = {
            str(module.get("type")).rpartition(".")[2]: module
            for module in files.optional_json("modules.json", list)
            if isinstance(module, dict)
        }
        self._model = files.optional_json("config_sentence_transformers.json")
        self._encoder = files.optional_json("sentence_bert_config.json")

    @property
    def lower_case(self) -> bool:
        return bool(self._encoder.get("do_lower_case"))

    def readout(self) -> Pooled | None:
        for kind in self._modules.keys() - {"Transformer", "Pooling", "Normalize"}:
            raise InputError(f"the sentence-transformers module `{kind}` is not supported")
        if "Pooling" not in self._modules:
            return None
        settings = self._pooling()
        modes = [
            key.removeprefix("pooling_mode_") for key, on in settings.items() if "pooling_mode_" in key and on
        ]
        modes = np.ravel(settings.get("pooling_mode") or modes).tolist()
        if len(modes) != 1 or modes[0] not in POOLINGS:
            raise InputError(
                f"the pooling `{' and '.join(modes)}` is not supported. There are: cls, mean, max, lasttoken"
            )
        similarity, width = self._model.get("similarity_fn_name") or "cosine", self._model.get("truncate_dim")
        is_unit = "Normalize" in self._modules
        # Between vectors of length 1, the dot product and the Euclidean distance rank as the cosine does.
        as_cosine = similarity == "cosine" or (
            is_unit and not width and similarity in ("dot", "dot_product", "euclidean")
        )
        if not as_cosine and (is_unit or "dot" not in str(similarity) or "sqrt" in modes[0]):
            raise InputError(
                f"similarity_fn_name = {similarity!r} is not supported with this model's other settings"
            )
        if POOLINGS[modes[0]] == "last":
            self._check_last_token()
        return Pooled(
            POOLINGS[modes[0]],
            width=width and whole_number(width, "truncate_dim", least=1),
            normalised=as_cosine,
        )

    def prompt(self, role: str, given: str | None = None) -> str:
        """What stands before a "query" or a "document": the user's own text, or else the model's."""
        prompts = self._model.get("prompts") or {}
        names = (*PROMPT_NAMES[role], self._model.get("default_prompt_name"))
        prompt = next((prompts[name] for name in names if prompts.get(name)), "") if given is None else given
        if prompt and self._pooling().get("include_prompt") is False:
            raise InputError(
                f"{self._files.name}: include_prompt = false, which leaves a prompt out of the pooling, is not "
                f'supported. Give --{role}-prompt "" to run it with none'
            )
        return str(prompt)

    def longest(self, context: int | None) -> int | None:
        """In tokens. Newer files keep it as the tokenizer's limit."""
        limits = (self._files.optional_json("tokenizer_config.json").get("model_max_length"), context)
        own = self._encoder.get("max_seq_length")
        return min(
            (limit for limit in ((own, context) if own else limits) if isinstance(limit, int)), default=None
        )

    def _pooling(self) -> dict[str, Any]:
        module = self._modules.get("Pooling")
        return self._files.json(f"{Path(str(module.get('path'))).name}/config.json") if module else {}

    def _check_last_token(self) -> None:
        if not self._files.optional_json("tokenizer_config.json").get("add_eos_token"):
            return
        if self._files.tokenizer().encode("a").special_tokens_mask[-1:] != [1]:
            raise InputError(
                "add_eos_token is set, and tokenizer.json adds no such token, so releases of transformers differ on "
                "which token is pooled. Save the tokenizer again, with the end token in its post-processor"
            )
