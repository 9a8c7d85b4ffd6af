"""How much rounding a constant brings with it. A trace keeps only its value, so the value must tell."""

from typing import Any

import jax.numpy as jnp
import numpy as np

# 1/2 and 127/128 are meant as they stand. One float32 in 4,096 has as few bits by chance.
EXACT_BITS = 12
FLOAT32_BITS = 24


def relative_error(value: Any, dtype: Any) -> np.ndarray:
    """0 for a whole number or a short fraction, float32's ε if it has no more bits than one, or else its type's."""
    value = np.nan_to_num(np.asarray(value, dtype=float), posinf=0, neginf=0)
    mantissa = np.frexp(value)[0]

    def fits(bits: int) -> np.ndarray:
        return np.ldexp(mantissa, bits) % 1 == 0

    own = float(jnp.finfo(dtype).eps)
    error = np.where(fits(FLOAT32_BITS), max(own, float(np.finfo(np.float32).eps)), own)
    whole = (value % 1 == 0) & (np.abs(value) * own < 1)
    return np.where(fits(EXACT_BITS) | whole, 0.0, error)
