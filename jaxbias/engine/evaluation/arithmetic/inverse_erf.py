"""erf⁻¹, which makes every normal draw, in plain arithmetic. In float64, XLA's own takes one number at a time."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

# erf⁻¹(x)/x as a ratio of polynomials in w = −log(1 − x²), the lowest power first. It was fitted by least squares,
# at 60 digits, for w up to 36.2, which takes in every float64 below 1.
# fmt: off
NUMERATOR = (
    0.8862269254527582, 0.33658877173706175, 0.09270439521973935, 0.01823256995885484, 0.0027413830173979737,
    0.0003257352329134952, 3.0682760345118303e-05, 2.2865989827882685e-06, 1.3529742486024626e-07,
    6.36972152846412e-09, 2.139153167340517e-10, 4.163465945370927e-12, 1.4364318661517428e-14,
)
DENOMINATOR = (
    1.0, 0.11800037010722293, 0.060681246660461444, 0.005784033737907706, 0.0012436609611367678,
    9.09266921484271e-05, 1.0131794217994258e-05, 5.372717121230759e-07, 3.36420122298281e-08,
    1.1825653979774247e-09, 3.5436641260192423e-11, 3.2226133124133984e-13, 2.8200013195642427e-16,
)
# fmt: on
# log m = s(2 + 2s²/3 + 2s⁴/5 + …) with s = (m − 1)/(m + 1). For m from √½ to √2, the rest is below rounding.
LOG_SERIES = tuple(2 / (2 * power + 1) for power in range(10))
FRACTION_BITS = 52


@jax.jit
def inverse_erf(x: Array) -> Array:
    """Of float64, within 1e-14 of the value."""
    w = -_log((1 - x) * (1 + x))
    ratio = _polynomial(NUMERATOR, w) / _polynomial(DENOMINATOR, w)
    return x * jnp.where(jnp.abs(x) < 1, ratio, jnp.where(jnp.abs(x) == 1, np.inf, np.nan))


def _log(x: Array) -> Array:
    """Of a positive number that is not subnormal."""
    bits = lax.bitcast_convert_type(x, np.int64)
    exponent = (bits - np.sqrt(0.5).view(np.int64)) >> FRACTION_BITS
    fraction = lax.bitcast_convert_type(bits - (exponent << FRACTION_BITS), np.float64)
    s = (fraction - 1) / (fraction + 1)
    # Most CPUs convert only 32-bit integers several at once.
    return exponent.astype(np.int32).astype(np.float64) * np.log(2) + s * _polynomial(LOG_SERIES, s * s)


def _polynomial(coefficients: tuple[float, ...], x: Array) -> Array:
    total = lax.full_like(x, coefficients[-1])
    for coefficient in coefficients[-2::-1]:
        total = lax.add(lax.mul(total, x), np.float64(coefficient))
    return total
