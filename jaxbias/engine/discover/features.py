"""The numbers that a hypothesis may speak of: each scalar parameter, and the usual measures of a vector or matrix."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from jaxbias.engine.claims.claim import Claim
from jaxbias.engine.discover.text import Feature


class Measure(NamedTuple):
    python: str
    latex: str
    of: Callable[[np.ndarray], np.ndarray]
    """The first axis is the points."""
    positive: bool = False


def _flat(arrays: np.ndarray) -> np.ndarray:
    return arrays.reshape(len(arrays), -1)


OF_ANY_ARRAY = [
    Measure("{}.max()", r"\max {}", lambda x: _flat(x).max(axis=1)),
    Measure("{}.min()", r"\min {}", lambda x: _flat(x).min(axis=1)),
    Measure("abs({}).max()", r"\max |{}|", lambda x: abs(_flat(x)).max(axis=1), True),
    Measure("{}.sum()", r"\left(\sum {}\right)", lambda x: _flat(x).sum(axis=1)),
    Measure("jnp.linalg.norm({})", r"\|{}\|", lambda x: np.linalg.norm(_flat(x), axis=1), True),
    Measure("jnp.ptp({})", r"(\max {} - \min {})", lambda x: np.ptp(_flat(x), axis=1), True),
]
OF_A_VECTOR = [
    Measure("jnp.diff({}).max()", r"\max \Delta {}", lambda x: np.diff(x).max(axis=1)),
    Measure("jnp.diff({}).min()", r"\min \Delta {}", lambda x: np.diff(x).min(axis=1)),
]
OF_A_MATRIX = [
    Measure("jnp.linalg.norm({}, 2)", r"\|{}\|_2", lambda x: np.linalg.norm(x, 2, axis=(1, 2)), True),
    Measure(
        "jnp.linalg.norm({}, -2)", r"\sigma_{\min}({})", lambda x: np.linalg.norm(x, -2, axis=(1, 2)), True
    ),
]


def features_of(claim: Claim, batch: Mapping[str, Any]) -> dict[Feature, np.ndarray]:
    """Which there are depends on the axes alone."""
    found = {}
    for name, axis in claim.over.items():
        if axis.fixed or name not in batch or not axis.numeric:
            continue
        values, is_positive = np.asarray(batch[name], float), bool(np.min(axis.limits[0]) >= 0)
        if values.ndim == 1:
            found[Feature.of(name, positive=is_positive)] = values
            continue
        least = np.min([claim.shapes(static)[name] for static in claim.static_choices()])
        more = OF_A_MATRIX if values.ndim == 3 else OF_A_VECTOR if values.ndim == 2 and least > 1 else []
        for measure in [*OF_ANY_ARRAY, *more]:
            is_never_negative = measure.positive or (is_positive and measure not in OF_A_VECTOR)
            found[Feature.of(name, *measure[:2], positive=is_never_negative)] = measure.of(values)
    return found
