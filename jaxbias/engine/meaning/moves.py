"""The primitives that only move entries about, on NumPy arrays of any objects."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any

import jax
import numpy as np

from jaxbias.engine.meaning.equations import bind_now


def _broadcast(x: np.ndarray, *, shape: Any, broadcast_dimensions: Any, **_: Any) -> np.ndarray:
    sizes = dict(zip(broadcast_dimensions, x.shape, strict=True))
    return np.broadcast_to(x.reshape([sizes.get(axis, 1) for axis in range(len(shape))]), shape)


def _slice(x: np.ndarray, *, start_indices: Any, limit_indices: Any, strides: Any) -> np.ndarray:
    return x[tuple(map(slice, start_indices, limit_indices, strides or [1] * x.ndim))]


def _window(x: np.ndarray, starts: Any, sizes: Any) -> tuple[slice, ...]:
    """XLA moves a window that sticks out back inside."""
    inside = (
        min(max(int(start), 0), room - size) for start, room, size in zip(starts, x.shape, sizes, strict=True)
    )
    return tuple(slice(start, start + size) for start, size in zip(inside, sizes, strict=True))


def _update(x: np.ndarray, update: np.ndarray, *starts: Any) -> np.ndarray:
    result = x.copy()
    window: Any = (*_window(x, starts, update.shape), ...)
    result[window] = update
    return result


def _select(which: np.ndarray, *cases: np.ndarray) -> np.ndarray:
    result = cases[0]
    for number, case in enumerate(cases[1:], 1):
        result = np.where(which == number, case, result)
    return result


def _same(*arrays: np.ndarray, **_: Any) -> Any:
    return arrays[0] if len(arrays) == 1 else list(arrays)


RULES: dict[str, Callable[..., Any]] = {
    **dict.fromkeys(["copy", "name", "stage", "stop_gradient", "device_put", "optimization_barrier"], _same),
    "broadcast_in_dim": _broadcast,
    "reshape": lambda x, *, new_sizes, dimensions, **_: (
        x.transpose(dimensions) if dimensions else x
    ).reshape(new_sizes),
    "squeeze": lambda x, *, dimensions: x.squeeze(tuple(dimensions)),
    "transpose": lambda x, *, permutation: x.transpose(permutation),
    "rev": lambda x, *, dimensions: np.flip(x, tuple(dimensions)),
    "concatenate": lambda *parts, dimension: np.concatenate(parts, dimension),
    "stack": lambda *parts, axis: np.stack(parts, axis),
    "unstack": lambda x, *, axis: [np.moveaxis(x, axis, 0)[at, ...] for at in range(x.shape[axis])],
    "split": lambda x, *, sizes, axis: np.split(x, np.cumsum(sizes)[:-1], axis),
    "tile": lambda x, *, reps: np.tile(x, reps),
    "slice": _slice,
    "dynamic_slice": lambda x, *starts, slice_sizes: x[_window(x, starts, slice_sizes)],
    "dynamic_update_slice": _update,
    "select_n": _select,
}


# For the rest, JAX moves the entries' positions, so that its many modes need not be written again.


def gather(equation: Any, x: np.ndarray, indices: np.ndarray, fill: np.ndarray) -> np.ndarray:
    (positions,) = bind_now(equation, [_positions(x), indices], fill_value=-1)
    return np.append(x, fill)[np.asarray(positions)]


def pad(equation: Any, x: np.ndarray, fill: np.ndarray) -> np.ndarray:
    return np.append(x, fill)[
        _padded_positions(x.shape, tuple(map(tuple, equation.params["padding_config"])))
    ]


@lru_cache(maxsize=64)
def _padded_positions(shape: tuple[int, ...], padding: Any) -> np.ndarray:
    """A loop pads in the same way at each step."""
    return np.asarray(jax.lax.pad(_positions(np.empty(shape, bool)), np.int32(-1), padding))


def scatter(
    equation: Any, x: np.ndarray, indices: np.ndarray, updates: np.ndarray, combine: Any
) -> np.ndarray:
    """`combine` is a NumPy ufunc, or None to overwrite."""
    numbers = equation.params["dimension_numbers"]
    reverse = jax.lax.GatherDimensionNumbers(
        numbers.update_window_dims,
        numbers.inserted_window_dims,
        numbers.scatter_dims_to_operand_dims,
        numbers.operand_batching_dims,
        numbers.scatter_indices_batching_dims,
    )
    window, single = (
        iter(numbers.update_window_dims),
        {*numbers.inserted_window_dims, *numbers.operand_batching_dims},
    )
    sizes = [1 if axis in single else updates.shape[next(window)] for axis in range(x.ndim)]
    mode = "clip" if equation.params["mode"] == jax.lax.GatherScatterMode.CLIP else "fill"
    targets = np.asarray(jax.lax.gather(_positions(x), indices, reverse, sizes, mode=mode, fill_value=-1))
    result, inside = x.flatten(), targets >= 0
    if combine is None:
        result[targets[inside]] = updates[inside]
    else:
        combine.at(result, targets[inside], updates[inside])
    return result.reshape(x.shape)


def _positions(x: np.ndarray) -> np.ndarray:
    return np.arange(x.size, dtype=np.int32).reshape(x.shape)
