from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.test_util import check_grads
from numpy.testing import assert_allclose

import jaxbias as jb

CONFIG = """\
sequence_length: 4
num_layers: 3
attention_config:
  num_heads: 2
  alibi_slopes: [[0.0]]
content_config:
  diagonal_scores: [[0.0]]
  base_scores: [[7.0]]
lambda_schedule_config:
  schedule_type: custom
  lambdas_custom: [0.5, 0.25, 0.2]
"""
WORKED = [5551 / 23040, 4099 / 23040, 689 / 4608, 221 / 512]


def write(text, folder=Path()):
    (folder / "c.yaml").write_bytes(text.encode())
    return folder / "c.yaml"


def test_a_file_against_a_measured_profile(cli):
    Path("m.csv").write_text("\n".join(map(str, WORKED)))
    done = cli("rollout", write(CONFIG), "--against", "m.csv", "--json", "--out", "run")
    assert_allclose(done.json["profile"], WORKED)
    assert done.json["trough"] and done.json["spearman"] == 1
    assert done.json["wasserstein"] < 1e-15 < done.json["flat_profile"]
    assert "middle tenth" in done.err
    assert_allclose(jb.load_run("run").data("profile").profile, WORKED)
    assert "+ residual" in Path("run/report.html").read_text(encoding="utf-8")


def test_flags_alone_at_a_great_length(cli):
    done = cli(
        "rollout",
        "--mixing",
        "0.5,0.1",
        "--heads",
        1,
        "--slopes",
        0,
        "--length",
        10**5,
        "--json",
        "--out",
        "run",
    )
    assert done.json["profile"][-1] == pytest.approx(0.45, rel=1e-4)
    assert Path("run/report.html").stat().st_size < 600_000


def test_a_file_as_people_save_it(tmp_path):
    messy = "\ufeff" + CONFIG.replace("[0.5, 0.25, 0.2]", "[5e-1\t,\t25e-2, 0.2]").replace(
        "\n", "\r\n"
    ).replace("  ", "\t")
    assert_allclose(jb.rollout(write(messy, tmp_path)).profile, WORKED)


@pytest.mark.parametrize(
    ("old", "new", "options"),
    [
        ("diagonal_scores: [[0.0]]", "diagonal_scores: [[2.0]]", {"diagonal": [2, 2]}),
        ("[[0.0]]\ncontent", "[[1], [1, 2], [0]]\ncontent", {"slopes": [[1, 1], [1, 2], [0, 0]]}),
        (
            "[[0.0]]\ncontent",
            "[[2, 9]]\n  head_weights: [[3, 0]]\n  softmax_temperature: 4\ncontent",
            {"slopes": 0.5},
        ),
        ("[0.5, 0.25, 0.2]", "[7, -1, 0.2]", {"mixing": [1, 0, 0.2]}),
        ("type: custom", "type: power_decay\n  lambda_0: 1.5\n  beta: 1", {"mixing": [1, 0.75, 0.5]}),
        ("num_layers", "mask_config: {mask_type: sliding_window, window_size: 2}\nnum_layers", {"window": 2}),
        ("num_layers", "mask_config: {mask_type: full, window_size: 2}\nnum_layers", {"prefix": 4}),
    ],
)
def test_what_each_key_means(tmp_path, old, new, options):
    expected = jb.rollout(
        **{"length": 4, "heads": 2, "slopes": 0, "mixing": [0.5, 0.25, 0.2], **options}
    ).profile
    assert not np.allclose(expected, WORKED)
    assert_allclose(jb.rollout(write(CONFIG.replace(old, new), tmp_path)).profile, expected)


@pytest.mark.parametrize(("power", "collapses"), [(0.5, True), (1, True), (2, False)])
def test_whether_the_schedule_collapses(tmp_path, power, collapses):
    config = write(
        CONFIG.replace("type: custom", f"type: power_decay\n  lambda_0: 1\n  beta: {power}"), tmp_path
    )
    assert jb.rollout(config).to_dict()["collapse"]["in_the_limit"] is collapses


def test_the_public_entry_can_be_transformed(float64):
    def depth(mixing, slope):
        return jb.rollout(length=16, layers=3, mixing=mixing, slopes=slope).trough_depth

    mixing = jnp.array([0.3, 0.6])
    assert_allclose(jax.jit(jax.vmap(depth, (0, None)))(mixing, 0.05), [depth(0.3, 0.05), depth(0.6, 0.05)])
    check_grads(jax.jit(depth), (0.3, 0.05), order=1, eps=1e-6)


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("num_layers: 3\n", "", ["num_layers is missing"]),
        ("num_heads", "num_head", ["unknown key attention_config.num_head", "num_heads?"]),
        ("[[0.0]]\ncontent", "[[1, 2, 3]]\ncontent", ["alibi_slopes[0] has 3 entries"]),
        ("[[7.0]]", "[[1], [2]]", ["base_scores has 2 rows"]),
        ("[[7.0]]", "[[.nan]]", ["base_scores[0]", "NaN"]),
        ("[[7.0]]", "[[nan]]", ["base_scores[0]"]),
        ("[0.5, 0.25, 0.2]", "[0.5]", ["lambdas_custom", "exactly one"]),
        ("type: custom", "type: constant\n  lambda_const: 1.5", ["lambda_const", "between 0 and 1"]),
        ("type: custom", "type: costum", ["schedule_type", "custom?"]),
        (
            "num_layers",
            "mask_config: {mask_type: sliding_window, window_size: 0}\nnum_layers",
            ["window_size"],
        ),
        ("num_layers", "mask_config: {mask_type: sliding_window}\nnum_layers", ["window_size"]),
        ("length: 4", "length: 99999999999", ["sequence_length", "at most"]),
        ("length: 4", "length: 4\nsequence_length: 5", ["line 2", "duplicate"]),
        ("heads: 2", "heads: 2: 3", ["line 4"]),
        (CONFIG, "", ["must hold keys"]),
    ],
)
def test_a_bad_file(cli, old, new, words):
    assert cli("rollout", write(CONFIG.replace(old, new))).refused("c.yaml", *words)


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("", "--layers"),
        ("missing.yaml", "missing.yaml"),
        ("--layers 3 --mixing 0.1,0.2", "--mixing has 2 entries"),
        ("--layers 3 --mixing high", "--mixing"),
        ("--layers 3 --slopes nan", "NaN"),
        ("--layers 3 --window 0", "--window"),
        ("--layers 3 --mask sliding", "needs --window"),
        ("--layers 3 --mask full --window 4", "takes no --window"),
        ("--layers 3 --heads 1000 --length 10000000", "past the limit"),
    ],
)
def test_bad_flags(cli, flags, words):
    assert cli("rollout", *flags.split()).refused(words)
