"""The benchmark's textbook claims. The target there allows a few to be inconclusive, and none to be wrong."""

import pytest

import jaxbias as jb

pytestmark = pytest.mark.long


@pytest.mark.parametrize("topic", ["inequalities", "identities", "rates", "moments"])
def test_no_verdict_is_wrong(root, topic):
    results = jb.verify(root / "benchmarks" / "textbook" / f"{topic}.py")
    surprises = [result for result in results if not result.as_expected]
    assert {result.verdict for result in surprises} <= {"inconclusive"}, surprises
    assert len(surprises) <= 0.05 * len(results)
