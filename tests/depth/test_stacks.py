import numpy as np
import pytest
from numpy.testing import assert_allclose

import jaxbias as jb
from jaxbias.depth import reading
from jaxbias.depth.stack import DistanceLayer, visible
from jaxbias.runtime.estimates import Estimate


@pytest.mark.parametrize("mask", [(True, None), (True, 20), (False, None), (False, 20)])
def test_the_product_by_fft_is_the_dense_one(mask):
    distance, slopes = np.arange(50)[:, None] - np.arange(50), (0.02, 0.3)
    weights = np.array([np.exp(-slope * abs(distance)) * visible(distance, *mask) for slope in slopes])
    kernel, row = (
        np.mean(weights / weights.sum(axis=-1, keepdims=True), axis=0),
        np.random.default_rng(0).random(50),
    )
    assert_allclose(DistanceLayer(*mask, slopes).sent_back(row), row @ kernel, rtol=1e-10)


def test_the_pattern_leaves_out_the_sink_and_the_query():
    flat = np.r_[50, np.ones(100), 50]
    assert reading.read_off(flat).pattern == "neither"
    assert reading.read_off(np.r_[0, np.full(10, 1.06), np.ones(90), 0]).pattern == "primacy"
    assert reading.read_off(np.ones(2)).pattern == "unclear"


@pytest.mark.parametrize(
    ("first", "reach", "pattern"),
    [(1.4, 0.3, "U"), (1.4, 0.5, "unclear"), (0.9, 0.1, "recency"), (0.9, 0.2, "unclear")],
)
def test_a_measured_end_is_raised_only_if_its_interval_says_so(first, reach, pattern):
    assert (
        reading.read_off(np.ones(9), ratios=Estimate.around(np.array([first, 5]), reach)).pattern == pattern
    )


def test_a_float32_is_the_number_that_it_prints_as():
    plain, narrow = (jb.rollout(layers=3, mixing=mixing).to_dict() for mixing in (0.2, np.float32(0.2)))
    assert plain | {"provenance": None} == narrow | {"provenance": None}


YAML = """
sequence_length: {0}12{0}
num_layers: {0}2{0}
mask_config: {{mask_type: {1}}}
attention_config: {{num_heads: 1, alibi_slopes: [[{0}0.5{0}]]}}
content_config: {{diagonal_scores: [[0]], base_scores: [[0]]}}
lambda_schedule_config: {{schedule_type: constant, lambda_const: {0}0.3{0}}}
"""


def test_numbers_in_quotes_and_words_in_capitals(tmp_path):
    for name, parts in (("plain", ("", "causal")), ("typed", ('"', "CAUSAL"))):
        (tmp_path / f"{name}.yaml").write_text(YAML.format(*parts))
    assert_allclose(jb.rollout(tmp_path / "typed.yaml").profile, jb.rollout(tmp_path / "plain.yaml").profile)


def test_nested_merges_and_a_vast_profile_are_refused_at_once(tmp_path):
    levels = (f"a{at}: &a{at} {{<<: [{', '.join([f'*a{at - 1}'] * 9)}]}}" for at in range(1, 30))
    (tmp_path / "deep.yaml").write_text("\n".join(["a0: &a0 {x: 1}", *levels]))
    with pytest.raises(jb.InputError, match="merge keys"):
        jb.rollout(tmp_path / "deep.yaml")
    (tmp_path / "long.csv").write_text("1\n" * 2**20)
    with pytest.raises(jb.InputError, match="far too many"):
        jb.rollout(layers=2, length=8, against=tmp_path / "long.csv")
