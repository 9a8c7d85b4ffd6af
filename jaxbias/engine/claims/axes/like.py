"""A model's weights, or any pytree of numbers, as one axis."""

import math
from dataclasses import dataclass, replace
from typing import Any

import jax
import numpy as np

from jaxbias.engine.claims.axes.base import Axis
from jaxbias.engine.claims.axes.box import Box
from jaxbias.engine.claims.axes.text import Span
from jaxbias.engine.claims.axes.vectors import as_vector
from jaxbias.engine.claims.trees import Layout, NotNumbers
from jaxbias.errors import InputError


@dataclass(frozen=True, eq=False)
class TreeBox(Box):
    """A Box of all the entries in a row. Only a claim's functions see them as a tree."""

    layout: Any = None

    def unflatten(self, entries: Any) -> Any:
        """The tree that has these entries, such as those of a counterexample."""
        return self.layout.unflatten(entries if hasattr(entries, "reshape") else np.asarray(entries))

    def argument(self, value: Any, root: Any, name: str) -> Any:
        return self.unflatten(value)

    def plain_argument(self, value: Any, seed: int, name: str) -> Any:
        return self.unflatten(super().plain_argument(value, seed, name))

    @property
    def numeric(self) -> bool:
        return False

    def pinned(self, value: Any) -> Axis:
        is_a_tree = jax.tree.structure(value) == self.layout.structure
        entries = self.layout.flatten(value, np) if is_a_tree else as_vector(value)
        return replace(self, low=entries, high=entries)

    def spanned(self, span: Span) -> Axis:
        return replace(self, low=span.low, high=span.high, points=span.points or self.points)


def Like(tree: Any, low: Any, high: Any, *, points: int = 64, far: float | None = None) -> TreeBox:
    """Every pytree of this structure and these shapes, with entries between `low` and `high`.

    Weights in float32 may be carried through a loop. A parameter that would widen them is then passed as a Python
    float would be, and that part runs in float32.

    It may have up to 20,000 entries, which the functions get as float64 arrays.

    Args:
        tree: A model's weights, say. Only its structure and its leaves' shapes are used.
        low: A number, or a tree of the same structure. The same goes for `high`, and either may be infinite.
        points: How many trees are on the grid.

    A counterexample gives the entries in a row, and the axis's `unflatten` makes them a tree again.

    Example:
        >>> import jax.numpy as jnp, jaxbias as jb
        >>> weights = jb.Like({"w": jnp.zeros((2, 2)), "b": jnp.zeros(2)}, -1.0, 1.0)
        >>> layer = lambda p: p["w"] @ jnp.ones(2) + p["b"]
        >>> jb.verify(jb.Claim("layer", "", {"p": weights}, layer, jb.at_most(3.0))).verdict
        'holds'
    """
    try:
        layout = Layout.of(tree)
        ends = [end if np.isscalar(end) else layout.flatten(end, np) for end in (low, high)]
    except NotNumbers as error:
        raise InputError(
            f"Like takes a tree of numbers, and {error}. Keep only the weights, as nnx.state(model, nnx.Param) does"
        ) from None
    except ValueError as error:
        raise InputError(
            f"each end of Like must be a number, or a tree of the same structure: {error}"
        ) from None
    if not (size := sum(map(math.prod, layout.shapes))):
        raise InputError("the tree that Like was given has no numbers")
    return TreeBox(ends[0], ends[1], size, layout=layout, points=points, far=far)
