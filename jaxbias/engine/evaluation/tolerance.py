"""How far a value may miss, and how much of a miss could be rounding."""

from dataclasses import dataclass, replace

import jax.numpy as jnp
import numpy as np

ROUNDINGS = 64
RANDOM_RTOL = 0.01
_RTOL_BY_BITS = {64: 1e-9, 32: 1e-4, 16: 5e-2}


def default_rtol(dtype: np.dtype) -> float:
    return _RTOL_BY_BITS.get(jnp.finfo(dtype).bits, 0.5)


def relative_rounding(dtype: np.dtype) -> float:
    return ROUNDINGS * float(jnp.finfo(dtype).eps)


@dataclass(frozen=True)
class Tolerance:
    rtol: float
    atol: float | None
    dtype: np.dtype
    """Of the claim's outputs."""
    inner_dtype: np.dtype
    """The narrowest type on the way to them."""
    scale: np.ndarray
    """The largest magnitude at each value and its neighbours."""

    @property
    def rounding(self) -> np.ndarray:
        # Below the smallest normal number, values flush to zero.
        return relative_rounding(self.dtype) * self.scale + ROUNDINGS * float(jnp.finfo(self.dtype).tiny)

    def allowed(self, reference: np.ndarray) -> np.ndarray:
        """A miss within this holds."""
        allowed = self.rtol * np.abs(reference) + (self.rounding if self.atol is None else self.atol)
        return np.maximum(allowed, np.finfo(float).tiny)

    def doubt(self, reference: np.ndarray) -> np.ndarray | float:
        """A miss must pass what is allowed by more than this to refute, or it may be rounding."""
        if self.inner_dtype != self.dtype:
            narrow = replace(self, dtype=self.inner_dtype)
            return narrow.rounding + default_rtol(self.inner_dtype) * np.abs(reference)
        return 0.0 if self.atol is None else self.rounding

    def along(self, axis: int) -> "Tolerance":
        """For values whose given axis has been moved to the front."""
        return replace(self, scale=np.moveaxis(self.scale, axis, 0))


def neighbourhood(magnitude: np.ndarray, axes: list[int]) -> np.ndarray:
    """The largest of each value and its neighbours one step away along the given axes."""
    scale = magnitude.copy()
    for axis in axes:
        own, wider = np.moveaxis(magnitude, axis, 0), np.moveaxis(scale, axis, 0)
        np.maximum(wider[1:], own[:-1], out=wider[1:])
        np.maximum(wider[:-1], own[1:], out=wider[:-1])
    return scale
