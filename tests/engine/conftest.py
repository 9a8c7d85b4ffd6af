import pytest

import jaxbias as jb


@pytest.fixture
def check():
    """Verifies a claim given as its observed value, its relation and its axes."""

    def verify(observed, relation, over=None, *, assume=None, bounds=None, **options):
        over = {"x": jb.Range(0.0, 1.0)} if over is None else over
        claim = jb.Claim("test", "A test.", over, observed, relation, assume=assume, bounds=bounds)
        return jb.verify(claim, **options)["test"]

    return verify
