"""Running a model over prompts, and keeping only sums, so that memory does not grow with their number."""

import itertools
from collections.abc import Callable, Iterable
from functools import cache, partial
from typing import Any

import jax
import numpy as np

from jaxbias.depth import reading
from jaxbias.depth.fitting import DistanceBins
from jaxbias.errors import InputError
from jaxbias.pretrained.framing import Tokens
from jaxbias.pretrained.memory import keeps_kernels
from jaxbias.pretrained.model import Batch, Model, for_each_prompt
from jaxbias.pretrained.readouts import first_row
from jaxbias.pretrained.statistics import layer_statistics
from jaxbias.runtime.chunks import chunks
from jaxbias.runtime.devices import device_count, gathered
from jaxbias.runtime.settings import Progress

# Prompts are dealt into this many groups, for the intervals.
GROUPS = 32
SPLITS = 200
SCHEDULES = ("norm_shapley", "relative_norm")
KERNELS = ("mean_attention", "contribution")
SHARE_OF_INFLUENCE = 0.75


class PromptSums:
    def __init__(self, model: Model, length: int) -> None:
        spec, depth, heads = model.spec, len(model.spec.layers), model.spec.layers[0].heads
        self.model, self.spec, self.length, self.bins = model, spec, length, DistanceBins(length)
        self.counts = np.zeros(GROUPS, dtype=int)
        self.influence, self.variance_profile = np.zeros((2, GROUPS, length))
        self.schedules = {name: np.zeros((GROUPS, depth)) for name in SCHEDULES}
        names = KERNELS if keeps_kernels(spec, length) else ()
        self.kernels = {name: np.zeros((depth, length, length), np.float32) for name in names}
        self.content, self.carried = np.zeros((2, depth, 2, heads))
        self.by_distance = np.zeros((depth, heads, self.bins.count + 1))
        self._statistics = cache(
            lambda layer: for_each_prompt(partial(layer_statistics, layer, bool(names)), 1)
        )

    @property
    def prompts(self) -> int:
        return int(self.counts.sum())

    @property
    def noise_floor(self) -> float | None:
        """The mean distance between two measurements with this many prompts each. None for one prompt.

        It is that between two random halves of these, over √2.
        """
        groups, random = self.influence[self.influence.any(axis=1)], np.random.default_rng(0)
        if len(groups) < 2:
            return None
        halves = (np.array_split(random.permutation(groups), 2) for _ in range(SPLITS))
        return float(np.mean([reading.wasserstein(a.sum(axis=0), b.sum(axis=0)) for a, b in halves]) / 2**0.5)

    def run(
        self, prompts: Iterable[Tokens], total: int, progress: Progress, is_enough: Callable[[], bool]
    ) -> None:
        remaining = iter(prompts)
        while not is_enough() and (batch := list(itertools.islice(remaining, device_count()))):
            padded = np.array(batch, np.int32)[next(chunks(len(batch), device_count()))]
            report = partial(_part_of, progress, self.prompts / total, len(batch) / total)
            report(0.0)
            self._add(Batch.of(*padded.swapaxes(0, 1)), len(batch), report)

    def _add(self, batch: Batch, real: int, progress: Progress) -> None:
        influence, streams = self.model.influence(batch, lambda share: progress(SHARE_OF_INFLUENCE * share))
        if not np.isfinite(influence[:real]).all():
            raise InputError(
                f"the model gives NaN or infinity near prompt {self.prompts + 1}. Its weights may be damaged"
            )
        groups, depth = (self.prompts + np.arange(real)) % GROUPS, len(streams)
        rows = np.tile(first_row(self.spec.readout.pooling, self.length), (real, 1, 1))
        for at in reversed(range(depth)):
            progress(1 - (1 - SHARE_OF_INFLUENCE) * (at + 1) / depth)
            run = self._statistics(self.spec.layers[at])
            found: Any = jax.tree.map(
                lambda array: array[:real], gathered(run(self.model.blocks[at], streams.pop()))
            )
            for name in ("content", "carried", "by_distance"):
                getattr(self, name)[at] += getattr(found, name).sum(axis=0)
            for name in SCHEDULES:
                np.add.at(self.schedules[name][:, at], groups, getattr(found, name))
            for name in self.kernels:
                self.kernels[name][at] += found.kernels[name].sum(axis=0)
            rows = np.einsum("poi,pij->poj", rows, found.kernels["variance"]) if self.kernels else rows
        deviations = np.sqrt(rows[:, 0])
        np.add.at(self.variance_profile, groups, deviations / deviations.sum(axis=1, keepdims=True))
        np.add.at(self.influence, groups, influence[:real])
        np.add.at(self.counts, groups, 1)


def _part_of(progress: Progress, start: float, size: float, share: float) -> None:
    progress(start + size * share)
