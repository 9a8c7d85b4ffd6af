import jax.numpy as jnp
import numpy as np
import pytest
from numpy.testing import assert_allclose

import jaxbias as jb
from jaxbias.engine.falsify import gradient_landscape
from jaxbias.engine.falsify.falsifier import Falsifier
from jaxbias.runtime.settings import Settings

OVER = {"v": jb.Box(np.array([-1.0, 0.0, 2.0]), 3.0, 3), "x": jb.Range(-2.0, 1.0)}


@pytest.mark.parametrize(
    ("observed", "is_smooth"),
    [
        (lambda v, x: 1 + jnp.sum((v - 2.4) ** 2) + jnp.sin(x), True),
        (lambda v, x: jnp.where(v.sum() + x > 7.5, jnp.nan, 9 - v.sum() - x), False),
    ],
)
def test_a_round_on_the_device_is_the_round_on_the_host(monkeypatch, observed, is_smooth):
    glide, glides = gradient_landscape.GradientLandscape.glide, []
    monkeypatch.setattr(
        gradient_landscape.GradientLandscape,
        "glide",
        lambda *given: glides.append(glide(*given)) or glides[-1],
    )
    falsifier = Falsifier(
        jb.Claim("c", "", OVER, observed, jb.at_least(-1.0)), Settings(), starts=8, steps=30
    )
    on_host = falsifier.run(0)
    monkeypatch.setattr(gradient_landscape, "NUMBERS_WORTH_A_GLIDE", 0)
    on_device = falsifier.run(0)
    assert glides[-1].is_smooth.all() == is_smooth
    assert (on_device.verdict, on_device.points) == (on_host.verdict, on_host.points)
    assert_allclose(on_device.history, on_host.history, rtol=1e-9)
