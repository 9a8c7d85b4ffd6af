"""Finding a few columns of a matrix that combine to 0, and the simple numbers that combine them."""

import itertools
import math
from collections.abc import Iterator

import numpy as np
import scipy.linalg
import sympy

from jaxbias.engine.discover.numbers import exact_number, is_unexplained, known_numbers

# A column is a combination of earlier ones if it is this near to one, and each of those was far less near. Without
# that gap, a close approximation would pass for an identity.
DEPENDENT, GAP = 1e-11, 1e3
NEGLIGIBLE, PRECISE = 1e-6, 2e-10
MOST_TERMS, MOST_TRIED = 16, 24
# With noise, every small set of the first columns is tried, and only very simple numbers.
NOISY_COLUMNS, NOISY_TERMS, NOISY_BEST = 22, 4, 6
NOISY_TOLERANCES, NOISY_FRACTION, NOISY_PRODUCT = (0.04, 0.01, 0.002), 150, 400

Combination = dict[int, sympy.Expr]
"""A coefficient for each of some columns. That of the first one that is `wanted` is 1."""


def combinations(columns: np.ndarray, wanted: np.ndarray, errors: np.ndarray | None) -> Iterator[Combination]:
    """Each has a column that is `wanted`. The columns come simplest first, and `errors` are the rows' own."""
    largest = abs(columns).max(axis=0)
    usable = np.flatnonzero((largest > 0) & (largest < np.inf))
    scaled = columns[:, usable] / largest[usable]
    scaled /= (np.linalg.norm(scaled, axis=1) + 1e-300 if errors is None else errors)[:, None]
    lengths = np.linalg.norm(scaled, axis=0)
    if not (wanted[usable].any() and np.isfinite(lengths).all() and lengths.all()):
        return
    search, snap = (_exact, as_exact) if errors is None else (_noisy, as_simple)
    for chosen, shares in search(scaled / lengths, wanted[usable]):
        shares = shares / (lengths * largest[usable])[chosen]
        for numbers in snap(shares / shares[wanted[usable[chosen]].argmax()]):
            found = dict(zip(usable[chosen].tolist(), numbers, strict=True))
            if errors is None or _is_within_noise(found, columns, wanted, errors):
                yield found


def _is_within_noise(found: Combination, columns: np.ndarray, wanted: np.ndarray, errors: np.ndarray) -> bool:
    """Loosely, since this only spares SymPy the work. The errors are those of the first column that is wanted."""
    parts = columns[:, list(found)] * np.array(list(found.values()), float)
    noise = errors * parts[:, wanted[list(found)]].sum(axis=1) / columns[:, wanted.argmax()]
    return bool(np.median((parts.sum(axis=1) / noise) ** 2) < 2)


def _exact(columns: np.ndarray, wanted: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """One QR factorisation gives each column's distance from those before it."""
    triangle = scipy.linalg.qr(columns, mode="r", check_finite=False)[0][: columns.shape[1]]
    distances = abs(np.diag(triangle))
    for last in np.flatnonzero(distances < DEPENDENT)[:MOST_TRIED]:
        chosen = np.append(np.flatnonzero(distances[:last] >= DEPENDENT), last)
        if distances[chosen[:-1]].min() < GAP * distances[last]:
            return
        for _ in range(2):
            chosen = chosen[abs(_null_vector(triangle[:, chosen])[0]) > NEGLIGIBLE]
        shares, residual = _null_vector(triangle[:, chosen])
        if wanted[chosen].any():
            if residual < DEPENDENT and len(chosen) <= MOST_TERMS:
                yield chosen, shares
            return


def _noisy(columns: np.ndarray, wanted: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    gram = columns[:, :NOISY_COLUMNS].T @ columns[:, :NOISY_COLUMNS]
    for size in range(2, min(NOISY_TERMS, len(gram)) + 1):
        sets = np.array(list(itertools.combinations(range(len(gram)), size)))
        sets = sets[wanted[sets].any(axis=1) & ~wanted[sets].all(axis=1)]
        values, vectors = np.linalg.eigh(gram[sets[:, :, None], sets[:, None, :]])
        # A set that has a good fit inside it would only repeat that.
        for at in np.argsort(values[:, 0] / np.maximum(values[:, 1], 1e-14))[:NOISY_BEST]:
            yield sets[at], vectors[at, :, 0]


def _null_vector(columns: np.ndarray) -> tuple[np.ndarray, float]:
    _, values, vectors = np.linalg.svd(columns, full_matrices=False)
    return vectors[-1], values[-1]


def as_exact(shares: np.ndarray) -> Iterator[list[sympy.Expr]]:
    """One number may stay a float, as the constant of an unknown sum would."""
    numbers = [exact_number(share, PRECISE) for share in shares.tolist()]
    if sum(map(is_unexplained, numbers)) <= 1:
        yield numbers


def as_simple(shares: np.ndarray) -> Iterator[list[sympy.Expr]]:
    seen = set()
    for tolerance in NOISY_TOLERANCES:
        options = [list(known_numbers(share, tolerance, NOISY_FRACTION))[:3] for share in shares.tolist()]
        for numbers in itertools.product(*options):
            fractions = [number.as_coeff_Mul()[0] for number in numbers]
            is_simple = math.prod(abs(each.p) * each.q for each in fractions) <= NOISY_PRODUCT
            if is_simple and numbers not in seen and len({x.as_coeff_Mul()[1] for x in numbers} - {1}) <= 1:
                seen.add(numbers)
                yield list(numbers)
