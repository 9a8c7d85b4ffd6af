"""A sweep's record as labelled arrays."""

import itertools
from collections.abc import Mapping
from typing import Any

import numpy as np

from jaxbias.engine.claims.axes import Axis
from jaxbias.engine.evaluation.grid import Grid
from jaxbias.engine.verify.record import MAX_KEPT_VALUES, Record
from jaxbias.store.arrays import Arrays


def as_arrays(record: Record) -> Arrays:
    return (
        on_grid(record.grid, record.arrays(), len(record.output_shape))
        if record.complete
        else _worst_cases(record)
    )


def on_grid(grid: Grid, arrays: Mapping[str, np.ndarray], output_rank: int = 0) -> Arrays:
    entries = [f"index_{axis}" for axis in range(output_rank)]
    dimensions = [*grid.names, *(_unused(name, grid) for name in entries)]
    variables: dict[str, Any] = {_unused(name, grid): (dimensions, array) for name, array in arrays.items()}
    for name, axis in grid.axes.items():
        variables |= _vectors(grid, name, axis)
        if axis.follows:
            variables[_unused(f"{name}_values", grid)] = grid.names, grid.numbers(name)
    coordinates = {name: axis.coordinates(np.arange(axis.size)) for name, axis in grid.axes.items()}
    if not grid.parameters:
        # The grid's one axis is a stand-in.
        variables, coordinates = {name: (own[1:], array[0]) for name, (own, array) in variables.items()}, {}
    return Arrays(variables, coordinates, {"kept": "every point"})


def _worst_cases(record: Record) -> Arrays:
    grid, variables, coordinates = record.grid, {}, {}
    for name, profile in record.profiles.items():
        coordinates[name] = grid.axes[name].coordinates(profile["index"])
        for field in profile.keys() - {"index"}:
            variables[_unused(f"{field}_along_{name}", grid)] = (name, profile[field])
    return Arrays(dict(sorted(variables.items())), coordinates, {"kept": "the worst case along each axis"})


def _vectors(grid: Grid, name: str, axis: Axis) -> dict[str, Any]:
    """The vectors behind an axis's sample numbers, for each size that it takes."""
    sizes = list(dict.fromkeys(axis.size_names))
    statics = [
        dict(zip(sizes, values, strict=True))
        for values in itertools.product(*(grid.choices[size].values for size in sizes))
    ]
    largest = tuple(np.max([axis.shape_at(static) for static in statics], axis=0).astype(int))
    if not largest or len(statics) * axis.size * np.prod(largest) > MAX_KEPT_VALUES:
        return {}
    padded = np.full((len(statics), axis.size, *largest), np.nan)
    for target, static in zip(padded, statics, strict=True):
        vectors = grid.values(name, np.arange(axis.size), static)
        target[tuple(map(slice, vectors.shape))] = vectors
    components = [_unused(f"{name}_{position}", grid) for position in range(len(largest))]
    shape = (*(grid.axes[size].size for size in sizes), axis.size, *largest)
    return {_unused(f"{name}_values", grid): ([*sizes, name, *components], padded.reshape(shape))}


def _unused(name: str, grid: Grid) -> str:
    """A parameter may be called `margin` too. It keeps its name, and ours gains an underscore."""
    return _unused(f"{name}_", grid) if name in grid.names else name
