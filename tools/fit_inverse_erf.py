"""Fits the coefficients of jaxbias/engine/evaluation/arithmetic/inverse_erf.py, and prints them.

    python tools/fit_inverse_erf.py

erf⁻¹(x)/x is fitted as P(w)/Q(w), with w = −log(1 − x²). Multiplied out, that is linear least squares. Each pass
weights the points by the last pass's Q, so that what is minimised becomes the relative error.
"""

import mpmath as mp

mp.mp.dps = 60
DEGREE, POINTS, PASSES = 12, 120, 8
LARGEST = mp.mpf("36.2")  # Past that of the last float64 below 1.


def wanted(w):
    x = mp.sqrt(-mp.expm1(-w))
    return mp.erfinv(x) / x


def fit():
    # Chebyshev's points in √w, in which the function is close to a straight line.
    places = [LARGEST * mp.sin(mp.pi * (at + 0.5) / (2 * POINTS)) ** 4 for at in range(POINTS)]
    values, denominator = list(map(wanted, places)), [1]
    for _ in range(PASSES):
        rows, sides = [], []
        for w, value in zip(places, values, strict=True):
            weight, powers = 1 / (value * mp.polyval(denominator[::-1], w)), [w**k for k in range(DEGREE + 1)]
            rows.append([weight * term for term in (*powers, *(-value * power for power in powers[1:]))])
            sides.append(weight * value)
        solution = list(mp.qr_solve(mp.matrix(rows), mp.matrix(sides))[0])
        numerator, denominator = solution[: DEGREE + 1], [1, *solution[DEGREE + 1 :]]
    return numerator, denominator


if __name__ == "__main__":
    for name, coefficients in zip(("NUMERATOR", "DENOMINATOR"), fit(), strict=True):
        print(name, "=", tuple(map(float, coefficients)))
