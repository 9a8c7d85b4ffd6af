import numpy as np
import pytest
from numpy.testing import assert_allclose

import jaxbias as jb
from jaxbias import mechanisms
from jaxbias.mechanisms.settled_rollout import settled_layer


@pytest.mark.parametrize("share", [0.3, 1.0])
def test_a_settled_layer_is_the_dense_one(float64, share):
    row = np.exp(np.random.default_rng(0).uniform(-60, 0, 701))
    slopes, diagonal, weights = np.array([[0.2, 3.0, 900.0], [1.0, -2.0, -900.0], [1.0, 2.0, 4.0]])
    kernel = mechanisms.alibi_kernel(
        mechanisms.causal_mask(701), slopes, diagonal=diagonal, head_weights=weights
    )
    found = settled_layer(row, share, slopes, diagonal, weights, settled=200)
    assert_allclose(found, (1 - share) * row + share * row @ kernel, rtol=1e-12)


def test_a_very_long_rollout_is_the_plain_one(float64):
    length, slopes = 2**16 + 5, np.array([0.005, 0.4])
    found = jb.rollout(length=length, layers=3, slopes=slopes, mixing=0.4, temperature=2.0).profile
    assert_allclose(found, mechanisms.alibi_profile(length, np.full(3, 0.4), slopes / 2), rtol=1e-11)
