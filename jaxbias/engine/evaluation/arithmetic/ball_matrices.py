"""Linear algebra on matrices of balls. Arb has no real eigenvectors or SVD, so those come from mpmath."""

from collections.abc import Callable
from typing import Any

import numpy as np
from flint import arb, arb_mat, ctx

from jaxbias.engine.evaluation.arithmetic.ball_numbers import ZERO, Numbers


def dot_general(a: np.ndarray, b: np.ndarray, *, dimension_numbers: Any, **_: Any) -> np.ndarray:
    (summed_a, summed_b), (batch_a, batch_b) = dimension_numbers
    left = list(range(a.ndim))
    right = list(range(a.ndim, a.ndim + b.ndim))
    for at_a, at_b in zip((*summed_a, *batch_a), (*summed_b, *batch_b), strict=True):
        right[at_b] = at_a
    free = [label for label in left + right if (left + right).count(label) == 1]
    return np.einsum(a, left, b, right, [*batch_a, *free])


def cholesky(numbers: Numbers, a: np.ndarray) -> list[np.ndarray]:
    factor = np.full(a.shape, ZERO)
    for at in range(len(a)):
        column = a[at:, at] - factor[at:, :at] @ factor[at, :at]
        root = numbers.sqrt(column[0])
        factor[at:, at] = [numbers.div(entry, root) for entry in column]
    return [factor]


def lu(numbers: Numbers, a: np.ndarray) -> list[np.ndarray]:
    a, pivots, order = a.copy(), [], np.arange(len(a))
    for at in range(min(a.shape)):
        pivot = max(range(at, len(a)), key=lambda row: abs(a[row, at].mid()))
        pivots.append(pivot)
        a[[at, pivot]], order[[at, pivot]] = a[[pivot, at]], order[[pivot, at]]
        if numbers.sign(a[at, at]):
            a[at + 1 :, at] /= a[at, at]
            a[at + 1 :, at + 1 :] -= np.outer(a[at + 1 :, at], a[at, at + 1 :])
    return [a, np.array(pivots, dtype=object), order.astype(object)]


def triangular_solve(
    numbers: Numbers,
    a: np.ndarray,
    b: np.ndarray,
    *,
    left_side: bool,
    lower: bool,
    transpose_a: bool,
    unit_diagonal: bool,
    **_: Any,
) -> list[np.ndarray]:
    if transpose_a == left_side:
        a, lower = a.T, not lower
    step = 1 if lower else -1
    a, x = a[::step, ::step], (b if left_side else b.T)[::step].copy()
    for at in range(len(a)):
        row = x[at] - a[at, :at] @ x[:at]
        x[at] = row if unit_diagonal else [numbers.div(entry, a[at, at]) for entry in row]
    return [x[::step] if left_side else x[::step].T]


def eigh(_numbers: Numbers, a: np.ndarray, *, lower: bool, **_: Any) -> list[np.ndarray]:
    symmetric = np.where(np.tri(len(a), dtype=bool), a if lower else a.T, a.T if lower else a)
    values, vectors = _in_mpmath(symmetric, lambda mp, matrix: mp.eigsy(matrix))
    return [vectors, values[:, 0]]


def svd(
    _numbers: Numbers, a: np.ndarray, *, full_matrices: bool, compute_uv: bool, **_: Any
) -> list[np.ndarray]:
    # mpmath wants at least as many rows as columns.
    wide = a.shape[0] < a.shape[1]
    left, values, right = _in_mpmath(
        a.T if wide else a, lambda mp, matrix: mp.svd_r(matrix, full_matrices=full_matrices)
    )
    return [values[:, 0], *([right.T, left.T] if wide else [left, right])][: 3 if compute_uv else 1]


def _in_mpmath(a: np.ndarray, factorise: Callable[[Any, Any], Any]) -> list[np.ndarray]:
    """On the midpoints. The radius given to the results is generous, but it is no proven bound."""
    import mpmath

    mp = mpmath.mp.clone()
    mp.prec = ctx.prec
    if not all(entry.is_finite() for entry in a.flat):
        raise ArithmeticError("a matrix is not finite")
    midpoints = [[mp.mpf(tuple(map(int, entry.mid().man_exp()))) for entry in row] for row in a]
    size = sum(abs(entry.mid()) for entry in a.flat) + 1
    radius = arb(0, (2**16 * (sum(entry.rad() for entry in a.flat) + size * arb(2) ** -ctx.prec)).upper())
    ball = np.frompyfunc(lambda number: arb(mp.mpf(number)) + radius, 1, 1)
    return [ball(np.array(part.tolist(), dtype=object)) for part in factorise(mp, mp.matrix(midpoints))]


def expm(_numbers: Numbers, a: np.ndarray, **_: Any) -> list[np.ndarray]:
    return [np.array(arb_mat(a.tolist()).exp().tolist(), dtype=object)]


FACTORISATIONS: dict[str, Callable[..., list[np.ndarray]]] = {
    "cholesky": cholesky,
    "lu": lu,
    "triangular_solve": triangular_solve,
    "eigh": eigh,
    "svd": svd,
}
