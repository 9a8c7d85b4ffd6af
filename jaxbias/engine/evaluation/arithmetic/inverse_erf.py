"""erf⁻¹, which makes every normal draw, in plain arithmetic. In float64, XLA's own takes one number at a time."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

# erf⁻¹(x)/x as a ratio of polynomials in w = −log(1 − x²), the lowest power first. tools/fit_inverse_erf.py fits it,
# for w up to 36.2, which takes in every float64 below 1.
# fmt: off
NUMERATOR = (
    0.886226925452758, 0.3364961914156537, 0.09267303940198326, 0.018222982188882863, 0.00273935057844086,
    0.00032540776492816757, 3.064158671212637e-05, 2.2826175466566317e-06, 1.3500738531486685e-07,
    6.354537320024218e-09, 2.1307619759120813e-10, 4.158493329379774e-12, 1.437838264937256e-14,
)
DENOMINATOR = (
    1.0, 0.11789590440125135, 0.06067321446697048, 0.005776679321431489, 0.0012431224046643955,
    9.07577598720954e-05, 1.0121539506234357e-05, 5.358414215848241e-07, 3.358712914650623e-08,
    1.177995051040081e-09, 3.534443230870273e-11, 3.2226411761529544e-13, 2.825055304807354e-16,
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
