"""Running a model over prompts, and keeping only sums, so that memory does not grow with their number."""

import itertools
from collections.abc import Callable, Iterable, Sequence
from functools import cache, partial
from typing import Any

import jax
import numpy as np

from jaxbias.depth import reading
from jaxbias.errors import InputError
from jaxbias.pretrained.framing import Tokens
from jaxbias.pretrained.memory import keeps_kernels
from jaxbias.pretrained.model import Batch, Model, for_each_prompt
from jaxbias.pretrained.statistics import layer_statistics, norm_shapley, relative_norm
from jaxbias.runtime.chunks import chunks
from jaxbias.runtime.devices import device_count, gathered
from jaxbias.runtime.settings import Progress

# Prompts are dealt into this many groups, for the intervals.
GROUPS = 32
SPLITS = 200
SCHEDULES: dict[str, Callable[..., np.ndarray]] = {
    "norm_shapley": norm_shapley,
    "relative_norm": relative_norm,
}
KERNELS = ("mean_attention", "contribution")
SHARE_OF_INFLUENCE = 0.75


class PromptSums:
    def __init__(self, model: Model, length: int, scales: Sequence[float] = (), blanked: int = 0) -> None:
        """Attention's output is also multiplied by each of `scales`, and `blanked` places are blanked out in turn."""
        spec, depth, heads = model.spec, len(model.spec.layers), model.spec.layers[0].heads
        self.model, self.spec, self.length = model, spec, length
        self.counts = np.zeros(GROUPS, dtype=int)
        self.influence = np.zeros((GROUPS, length))
        self._scaled = {scale: model.with_attention_scaled(scale) for scale in scales}
        self.scaled_influence = {scale: np.zeros((GROUPS, length)) for scale in scales}
        self.scaled_mixing = {scale: np.zeros((GROUPS, depth)) for scale in scales}
        """Predicted from the unchanged model's run."""
        self.places = np.unique(np.linspace(0, length - 1, blanked).round().astype(int))
        self.blanked = np.zeros((GROUPS, len(self.places)))
        self.schedules = {name: np.zeros((GROUPS, depth)) for name in SCHEDULES}
        names = KERNELS if keeps_kernels(spec, length) else ()
        self.kernels = {name: np.zeros((depth, length, length), np.float32) for name in names}
        self.content = np.zeros((depth, 2, heads))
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
        for at in reversed(range(depth)):
            progress(1 - (1 - SHARE_OF_INFLUENCE) * (at + 1) / depth)
            run = self._statistics(self.spec.layers[at])
            found: Any = jax.tree.map(
                lambda array: array[:real], gathered(run(self.model.blocks[at], streams.pop()))
            )
            self.content[at] += found.content.sum(axis=0)
            for name, mixing in SCHEDULES.items():
                np.add.at(self.schedules[name][:, at], groups, mixing(found.norms))
            for scale, sums in self.scaled_mixing.items():
                np.add.at(sums[:, at], groups, norm_shapley(found.norms, scale))
            for name in self.kernels:
                self.kernels[name][at] += found.kernels[name].sum(axis=0)
        for scale, model in self._scaled.items():
            np.add.at(self.scaled_influence[scale], groups, model.influence(batch)[0][:real])
        if self.places.size:
            np.add.at(self.blanked, groups, self.model.blanked(batch, self.places.tolist())[:real])
        np.add.at(self.influence, groups, influence[:real])
        np.add.at(self.counts, groups, 1)


def _part_of(progress: Progress, start: float, size: float, share: float) -> None:
    progress(start + size * share)
