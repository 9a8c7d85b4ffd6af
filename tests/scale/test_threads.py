"""Programs that several threads run at once."""

import subprocess
import sys

import pytest

pytestmark = pytest.mark.long

CLAIMS = """
import jax, jax.numpy as jnp, jaxbias as jb

def size(key, t):
    noise = t * jax.random.normal(key, (8, 3))
    return {}

claims = [
    jb.Claim(f"c{{b}}", "", {{"t": jb.Range(0.0, 2.0)}}, size, jb.at_most(b, probability=0.5))
    for b in (500, 600)
]
"""


@pytest.mark.parametrize(
    "size",
    [
        "jnp.linalg.norm(noise, 2)",
        "jnp.linalg.eigvalsh(noise.T @ noise)[-1]",
        "jnp.abs(jnp.fft.fft2(noise)).max()",
    ],
)
def test_batches_of_linear_algebra_do_not_wait_for_each_other(size, tmp_path):
    (tmp_path / "mine.py").write_text(CLAIMS.format(size))
    done = subprocess.run(
        [sys.executable, "-m", "jaxbias", "verify", "mine.py"], cwd=tmp_path, capture_output=True, timeout=300
    )
    assert done.returncode == 0, done.stdout
