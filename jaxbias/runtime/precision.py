"""What each floating-point type can be asked for."""

import jax.numpy as jnp
import numpy as np

ROUNDINGS = 64
_RTOL_BY_BITS = {64: 1e-9, 32: 1e-4, 16: 5e-2}


def default_rtol(dtype: np.dtype) -> float:
    return _RTOL_BY_BITS.get(jnp.finfo(dtype).bits, 0.5)


def relative_rounding(dtype: np.dtype) -> float:
    return ROUNDINGS * float(jnp.finfo(dtype).eps)


def rounding_of_a_draw(dtype: np.dtype) -> float:
    """Each draw cannot have its rounding estimated, so all are allowed this share, and a tie with a bound meets it."""
    return min(ROUNDINGS * relative_rounding(dtype), default_rtol(dtype))


def underflow(dtype: np.dtype) -> float:
    """Below the smallest normal number, values flush to zero."""
    return ROUNDINGS * float(jnp.finfo(dtype).tiny)


def narrowest(*dtypes: np.dtype) -> np.dtype:
    return max(dtypes, key=lambda dtype: float(jnp.finfo(dtype).eps))
