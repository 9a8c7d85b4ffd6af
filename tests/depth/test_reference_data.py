import json

import pytest
from numpy.testing import assert_allclose

import jaxbias as jb


def test_the_authors_profiles(shared_data):
    expected = json.loads((shared_data / "rollout" / "expected-profiles.json").read_text())
    assert len(expected) == 5
    for name, profile in expected.items():
        assert_allclose(jb.rollout(shared_data / "rollout" / name).profile, profile, rtol=1e-12, err_msg=name)


@pytest.mark.parametrize(
    ("config", "mixing", "wasserstein", "spearman"),
    [
        ("bloom-176b-attention-only", None, "0.6511", "-0.575"),
        ("bloom-176b", None, "0.0790", "0.907"),
        ("bloom-176b-content", None, "0.0159", "0.831"),
        ("falcon-rw-7b-shapley", 1.0, "0.655986", None),
        ("falcon-rw-7b-shapley", 0.5, "0.630188", None),
        ("falcon-rw-7b-shapley", None, "0.031187", None),
    ],
)
def test_the_papers_comparison(shared_data, config, mixing, wasserstein, spearman):
    folder, model = shared_data / "rollout", "bloom-176b" if "bloom" in config else "falcon-rw-7b"
    result = jb.rollout(folder / f"{config}.yaml", mixing=mixing, against=folder / f"{model}-measured.csv")
    assert f"{result.wasserstein:.{len(wasserstein) - 2}f}" == wasserstein
    assert spearman in (None, f"{result.spearman:.3f}")
