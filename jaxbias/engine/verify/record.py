"""What is kept of a sweep: every value if they are few, and otherwise the worst case along each axis."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from jaxbias.engine.evaluation.grid import Block, Grid

MAX_KEPT_VALUES = 2**20
MAX_BINS = 4096

Fields = Mapping[str, np.ndarray]


class Record:
    def __init__(self, grid: Grid) -> None:
        self.grid = grid
        self.output_shape: tuple[int, ...] = ()
        self.complete = grid.size <= MAX_KEPT_VALUES
        self.profiles: dict[str, dict[str, np.ndarray]] = {}
        """If not complete: for each axis, the fields and the `index` of the worst point in each bin."""
        self.blocks: list[tuple[Block, Fields]] = []

    def add(self, block: Block, fields: Fields) -> None:
        """The fields include `margin`, and have the block's shape and then the output's."""
        shape = fields["margin"].shape[len(block.runs) :]
        rank = max(len(shape), len(self.output_shape))
        self.output_shape = tuple(map(max, _padded(shape, rank), _padded(self.output_shape, rank)))
        self.complete &= self.grid.size * math.prod(self.output_shape) <= MAX_KEPT_VALUES
        self.blocks.append((block, fields))
        while not self.complete and self.blocks:
            self._keep_worst(*self.blocks.pop(0))

    def arrays(self) -> dict[str, np.ndarray]:
        """Every field over the whole grid, with NaN where the hypotheses fail or an output is shorter."""
        arrays: dict[str, np.ndarray] = {}
        for block, fields in self.blocks:
            for name, values in fields.items():
                shape = _padded(values.shape[len(block.runs) :], len(self.output_shape))
                if name not in arrays:
                    arrays[name] = np.full((*self.grid.shape, *self.output_shape), np.nan)
                arrays[name][(*block.slices, *map(slice, shape))] = values.reshape(*block.shape, *shape)
        return arrays

    def least(self, static: Mapping[str, Any], count: int) -> np.ndarray:
        """Grid indices, one a row, with the least margins at a static choice. Of a large grid, just its worst."""
        grid = self.grid
        if not self.complete:
            worst = [
                profile["index"][np.argmin(np.fmin(profile["margin"], np.inf))]
                for profile in self.profiles.values()
            ]
            return np.array([worst] if worst else [], dtype=int)
        wanted = {
            grid.names.index(name): grid.choices[name].position(value) for name, value in static.items()
        }
        margins, indices = [np.zeros(0)], [np.zeros((0, len(grid.names)), dtype=int)]
        for block, fields in self.blocks:
            if all(at in block.runs[axis] for axis, at in wanted.items()):
                least = np.fmin.reduce(fields["margin"].reshape(block.size, -1), axis=1)
                rows = np.argsort(least, kind="stable")[: min(count, np.count_nonzero(~np.isnan(least)))]
                margins.append(least[rows])
                indices.append(
                    np.column_stack(np.unravel_index(rows, block.shape)) + block.index((0,) * len(grid.names))
                )
        return np.concatenate(indices)[np.argsort(np.concatenate(margins), kind="stable")[:count]]

    def _keep_worst(self, block: Block, fields: Fields) -> None:
        margin = np.fmin(fields["margin"], np.inf)
        for axis, (name, run) in enumerate(zip(self.grid.names, block.runs, strict=True)):
            size = self.grid.shape[axis]
            bins = min(size, MAX_BINS)
            profile = self.profiles.setdefault(name, {"index": (np.arange(bins) * size + bins - 1) // bins})
            least = margin.min(axis=tuple(other for other in range(margin.ndim) if other != axis))
            bin_of = np.arange(run.start, run.stop) * bins // size
            chosen = _least_in_each_bin(least, bin_of)
            so_far = profile.get("margin", np.full(bins, np.nan))[bin_of[chosen]]
            chosen = chosen[np.isfinite(least[chosen]) & ~(so_far <= least[chosen])]
            for field in fields:
                profile.setdefault(field, np.full(bins, np.nan))
            if not chosen.size:
                continue
            across = np.moveaxis(margin, axis, 0)[chosen].reshape(len(chosen), -1).argmin(axis=1)
            others = np.unravel_index(across, (1, *np.delete(margin.shape, axis)))[1:]
            at = (*others[:axis], chosen, *others[axis:])
            profile["index"][bin_of[chosen]] = run.start + chosen
            for field, values in fields.items():
                profile[field][bin_of[chosen]] = values[at]


def _least_in_each_bin(values: np.ndarray, bin_of: np.ndarray) -> np.ndarray:
    """The position of the least value in each run of equal bins."""
    starts = np.flatnonzero(np.diff(bin_of, prepend=-1))
    least = np.repeat(np.minimum.reduceat(values, starts), np.diff(starts, append=len(values)))
    hits = np.flatnonzero(values == least)
    return hits[np.searchsorted(hits, starts)]


def _padded(shape: tuple[int, ...], rank: int) -> tuple[int, ...]:
    return shape + (1,) * (rank - len(shape))
