"""A model's files, and what their settings say that it is."""

from functools import cached_property
from typing import Any

from tokenizers import Tokenizer, normalizers

from jaxbias.pretrained.embedding_settings import EmbeddingSettings
from jaxbias.pretrained.families import Family, identify
from jaxbias.pretrained.files import ModelFiles
from jaxbias.pretrained.spec import Spec


class Checkpoint(ModelFiles):
    @cached_property
    def config(self) -> dict[str, Any]:
        return self.json("config.json")

    @cached_property
    def embedding(self) -> EmbeddingSettings:
        return EmbeddingSettings(self)

    def identify(self) -> tuple[Family, Spec]:
        config, embedding = self.config, self.embedding
        with self.blamed():
            return identify(config, embedding.readout())

    def tokenizer(self) -> Tokenizer:
        tokenizer = super().tokenizer()
        if self.embedding.lower_case:
            steps = [normalizers.Lowercase(), *filter(None, [tokenizer.normalizer])]
            tokenizer.normalizer = normalizers.Sequence(steps)
        return tokenizer
