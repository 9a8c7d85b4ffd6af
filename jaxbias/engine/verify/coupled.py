"""The lines of an order that has coupled parameters: ranges that depend on its own, and vectors that it sizes.

They cannot be held at one value, so each point of a line has their worst error.
"""

import math

import numpy as np

from jaxbias.engine.judge.trends import CLEAR
from jaxbias.engine.verify.table import Table


def worst_lines(table: Table, coupled: list[str]) -> np.ndarray:
    """A row of positions for each line."""
    numbers = _by_coupled(table, coupled)
    errors = np.where(table.valid, table.excess, -np.inf).flat[numbers]
    return np.take_along_axis(numbers, errors.argmax(axis=-1)[..., None], axis=-1)[..., 0]


def luck_of_the_worst(table: Table, coupled: list[str]) -> np.ndarray:
    """The worst of a sample is short of the worst there is, by about as much as its next few are short of it.

    There is no luck in a line that has every value, or the same worst all along.
    """
    numbers, luck = _by_coupled(table, coupled), np.zeros(table.valid.shape)
    errors, axes = np.where(table.valid, table.excess, 0.0).flat[numbers], table.layout.grid.axes
    sampled = any(axes[name].sampled for name in coupled)
    if any(axes[name].has_gaps for name in coupled) and not (sampled and table.layout.grid.at_edges):
        wanders = np.ptp(errors.argmax(axis=-1), axis=-1) > 0
        short = wanders[:, None] * np.ptp(np.sort(errors, axis=-1)[..., -4:], axis=-1)
        luck.flat[numbers] = np.broadcast_to(short[..., None] / CLEAR, numbers.shape)
    return luck


def _by_coupled(table: Table, coupled: list[str]) -> np.ndarray:
    """The table's positions, with the axes (line, point of the line, value of the coupled)."""
    shape, line = table.valid.shape, table.layout.line or 0
    axes = [table.layout.grid.names.index(name) for name in coupled]
    moved = np.moveaxis(np.arange(table.valid.size).reshape(shape), [line, *axes], range(-1 - len(axes), 0))
    return moved.reshape(-1, shape[line], math.prod(shape[at] for at in axes))
