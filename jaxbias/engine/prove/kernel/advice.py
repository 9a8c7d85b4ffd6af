"""All that the kernel asks of its tactics. No answer is believed: each is a choice among sound steps, or is checked."""

from collections.abc import Callable, Iterator
from typing import Any, Protocol

import numpy as np
from flint import fmpq


class Tactics(Protocol):
    """The `tactics` package has these functions, and says what each is for."""

    # Choices, which are sound whichever way they fall.
    costs_by_input: Callable[..., list[float]]
    coarseness: Callable[..., Any]
    better_form: Callable[..., int]
    # Points. One counts only if exact arithmetic confirms what is said of it.
    probes: Callable[..., np.ndarray]
    simplest: Callable[..., np.ndarray]
    failure: Callable[..., np.ndarray | None]
    # Arguments of a rule of `calculus`, which checks its own conditions.
    fact_multiple: Callable[..., fmpq | None]
    centres: Callable[..., Iterator[dict[int, fmpq]]]
    bases: Callable[..., Iterator[tuple[int, Any]]]
    touching: Callable[..., Iterator[tuple[int, Any]]]
    zeros_at_an_end: Callable[..., Iterator[tuple[int, fmpq]]]
    # Numbers in an inequality that is true for any value of them.
    convex_part: Callable[..., np.ndarray]
    lowest_step: Callable[..., np.ndarray]
    multiplier: Callable[..., np.ndarray]
    combination: Callable[..., list[fmpq]]
    # Boxes, which the kernel keeps inside the region and holds against those that they should cover.
    cut: Callable[..., np.ndarray]
    hulls: Callable[..., Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]]


def finite_floats(answer: Any, shape: tuple[int, ...]) -> np.ndarray:
    """A tactic's numbers, in the shape that was asked for, with 0 in place of any that is not finite."""
    return np.nan_to_num(np.broadcast_to(np.asarray(answer, dtype=float), shape), posinf=0.0, neginf=0.0)
