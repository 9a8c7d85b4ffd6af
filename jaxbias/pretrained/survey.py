"""Running a model over prompts, and keeping only sums, so that memory does not grow with their number."""

import itertools
from collections.abc import Iterable
from functools import cache, partial
from typing import Any

import jax
import numpy as np

from jaxbias.errors import InputError
from jaxbias.pretrained.model import Model, for_each_prompt
from jaxbias.pretrained.statistics import block_statistics
from jaxbias.runtime.chunks import chunks
from jaxbias.runtime.devices import device_count, gathered
from jaxbias.runtime.settings import Progress

# Prompts are dealt into this many groups, for the intervals.
GROUPS = 32
SCHEDULES = ("norm_shapley", "relative_norm")
KERNELS = ("mean_attention", "contribution")


class Survey:
    def __init__(self, model: Model, length: int) -> None:
        spec = model.spec
        self.model, self.spec, self.length = model, spec, length
        self.counts = np.zeros(GROUPS, dtype=int)
        self.influence, self.variance_profile = np.zeros((2, GROUPS, length))
        self.schedules = {name: np.zeros((GROUPS, spec.layers)) for name in SCHEDULES}
        self.kernels = {name: np.zeros((spec.layers, length, length), np.float32) for name in KERNELS}
        self.content = np.zeros((spec.layers, 2, spec.heads))
        self._statistics = cache(lambda window: for_each_prompt(partial(block_statistics, spec, window)))

    @property
    def prompts(self) -> int:
        return int(self.counts.sum())

    def run(self, prompts: Iterable[list[int]], total: int, progress: Progress) -> None:
        remaining = iter(prompts)
        while batch := list(itertools.islice(remaining, device_count())):
            progress(self.prompts / total)
            self._add(np.array(batch)[next(chunks(len(batch), device_count()))], len(batch))

    def _add(self, tokens: np.ndarray, real: int) -> None:
        influence, streams = self.model.influence(tokens)
        if not np.isfinite(influence[:real]).all():
            raise InputError(
                f"the model gives NaN or infinity near prompt {self.prompts + 1}. Its weights may be damaged"
            )
        groups = (self.prompts + np.arange(real)) % GROUPS
        rows = np.zeros((real, 1, self.length))
        rows[..., -1] = 1
        for layer in reversed(range(self.spec.layers)):
            run = self._statistics(self.spec.window(layer))
            found: Any = jax.tree.map(
                lambda array: array[:real], gathered(run(self.model.blocks[layer], streams.pop()))
            )
            rows = np.einsum("poi,pij->poj", rows, found.variance)
            self.content[layer] += found.content.sum(axis=0)
            for name in SCHEDULES:
                np.add.at(self.schedules[name][:, layer], groups, getattr(found, name))
            for name in KERNELS:
                self.kernels[name][layer] += getattr(found, name).sum(axis=0)
        deviations = np.sqrt(rows[:, 0])
        np.add.at(self.variance_profile, groups, deviations / deviations.sum(axis=1, keepdims=True))
        np.add.at(self.influence, groups, influence[:real])
        np.add.at(self.counts, groups, 1)
