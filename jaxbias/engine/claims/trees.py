"""Pytrees of numbers, which the engine holds as one row of entries."""

import itertools
import math
from dataclasses import dataclass
from typing import Any

import jax
import numpy as np


class NotNumbers(Exception):
    """The message names the leaf."""


@dataclass(frozen=True)
class Layout:
    structure: Any
    shapes: tuple[tuple[int, ...], ...]

    @classmethod
    def of(cls, tree: Any) -> "Layout":
        leaves, structure = jax.tree.flatten_with_path(tree)
        for path, leaf in leaves:
            kind = getattr(leaf, "dtype", type(leaf) if isinstance(leaf, int | float) else object)
            if not any(jax.dtypes.issubdtype(kind, real) for real in (np.floating, np.integer, np.bool_)):
                what = getattr(leaf, "dtype", type(leaf).__name__)
                raise NotNumbers(f"the leaf at {jax.tree_util.keystr(path) or 'its root'} is a {what}")
        return cls(structure, tuple(np.shape(leaf) for _, leaf in leaves))

    def flatten(self, tree: Any, library: Any) -> Any:
        """Each leaf may be smaller, and is then broadcast. It raises ValueError if the tree does not fit."""
        leaves, structure = jax.tree.flatten(tree)
        if structure != self.structure:
            raise ValueError(f"{structure} is not {self.structure}")
        rows = [
            library.broadcast_to(leaf, shape).ravel() for leaf, shape in zip(leaves, self.shapes, strict=True)
        ]
        return library.concatenate(rows) if rows else library.zeros(0)

    def unflatten(self, entries: Any) -> Any:
        ends = [0, *itertools.accumulate(map(math.prod, self.shapes))]
        leaves = (
            entries[a:b].reshape(shape)
            for (a, b), shape in zip(itertools.pairwise(ends), self.shapes, strict=True)
        )
        return self.structure.unflatten(leaves)


def is_a_tree(value: Any) -> bool:
    """A list of numbers, or of rows of one length, is an array."""
    if isinstance(value, list | tuple):
        return (
            any(map(is_a_tree, value))
            or len({np.shape(part) if not isinstance(part, list | tuple) else len(part) for part in value})
            > 1
        )
    return value is not None and not jax.tree_util.all_leaves([value])


class Flattener:
    """What a claim's functions return. A formula's tree must have the structure of observed's."""

    def __init__(self, library: Any) -> None:
        self._library = library
        self._observed: Layout | None = None

    def __call__(self, role: str, returned: Any) -> Any:
        """It raises ValueError with the words for a failure."""
        if not is_a_tree(returned):
            return returned
        try:
            layout = Layout.of(returned)
            if role == "observed":
                self._observed = layout
            return (self._observed if role == "predicted" and self._observed else layout).flatten(
                returned, self._library
            )
        except NotNumbers as error:
            raise ValueError(f"returned a tree in which {error}, and no number") from None
        except ValueError as error:
            raise ValueError(f"returned a tree that does not fit observed's: {error}") from None
