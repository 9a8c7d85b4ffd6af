import json
from pathlib import Path
from types import SimpleNamespace

import huggingface_hub
import jax
import numpy as np
import pytest
from numpy.testing import assert_allclose

import jaxbias as jb
from jaxbias.depth import reading
from jaxbias.pretrained import experiments, layers, memory, prompts, statistics
from jaxbias.pretrained.checkpoint import Checkpoint
from jaxbias.pretrained.model import Batch, Model
from jaxbias.pretrained.prompt_sums import PromptSums
from jaxbias.pretrained.readouts import top_chance
from jaxbias.store.documents import plain


def test_the_slope_of_a_near_certain_prediction_survives_float32():
    logits = np.float32([0, 18, 1])
    rivals = np.exp(np.float64([-18, -17]))
    exact = np.array([-rivals[0], rivals.sum(), -rivals[1]]) / (1 + rivals.sum()) ** 2
    with jax.enable_x64(False):
        assert_allclose(jax.jit(jax.grad(top_chance))(logits), exact, rtol=1e-5)


def test_influence_is_the_norm_of_the_top_probabilitys_slope(tiny, load):
    spec, weights, _ = load(tiny("qwen2").save())
    tokens = np.array([3, 1, 4, 1, 5])

    def plain_top(stream):
        for block in weights["blocks"]:
            stream = layers.run_layer(spec.layers[0], block, stream, 5)
        return jax.nn.softmax(
            spec.readout.logits(weights, layers.normed(spec.norm, weights["final_norm"], stream[-1]))
        ).max()

    with jax.enable_x64(True):
        start, steps = (
            np.float64(weights["embedding"]["weight"])[tokens],
            1e-6 * np.eye(120).reshape(-1, 5, 24),
        )
        slopes = (
            np.array(jax.jit(jax.vmap(lambda step: plain_top(start + step) - plain_top(start - step)))(steps))
            / 2e-6
        )
    assert_allclose(
        Model(spec, weights).influence(Batch.of(tokens[None]))[0][0],
        np.linalg.norm(slopes.reshape(5, 24), axis=1),
        rtol=1e-3,
    )


def test_kernels_follow_their_definitions(monkeypatch):
    monkeypatch.setattr(statistics, "CONTRIBUTIONS_AT_ONCE", 64)
    random = np.random.default_rng(0)
    weights, written = np.tril(random.random((3, 6, 6))), random.normal(size=(6, 3, 5))
    written[0] = 0
    parts = np.einsum("hij,jhd->ijd", weights, written)
    outputs = parts.sum(axis=1, keepdims=True)
    gains = np.maximum(np.abs(outputs).sum(axis=2) - np.abs(outputs - parts).sum(axis=2), 0)[1:]
    kernel = jax.jit(statistics.contribution_kernel)(weights, written)
    assert_allclose(kernel[1:], gains / gains.sum(axis=1, keepdims=True), atol=1e-5)
    assert_allclose(kernel[0], weights.mean(axis=0)[0], rtol=1e-6)


def test_an_alibi_model_writes_a_configuration_for_rollout(cli, tiny, text):
    model = tiny("bloom")
    for name in (name for name in model.tensors if "query_key_value" in name):
        model.tensors[name] = np.full_like(model.tensors[name], 0.5 * name.endswith("bias"))
    found = cli("measure", model.save(), "--text", text, "--length", 8, "--json", "--out", "run").json
    assert (found["prompts"], len(found["wasserstein"]), len(found["norm_shapley"])) == (6, 16, 2)
    low, high = np.transpose(found["intervals"]["norm_shapley"])
    assert np.all((low < found["norm_shapley"]) & (found["norm_shapley"] < high))
    # With every content score equal, attention is ALiBi alone, and the three must agree.
    predicted = jb.load_run("run").data("profiles").predicted
    for method in ("alibi/norm_shapley", "mean_attention/norm_shapley"):
        assert_allclose(jb.rollout("run/rollout.yaml").profile, predicted.sel(prediction=method), rtol=1e-5)
    assert "[0.5, 0.5, 0.5, 0.5, 0.5, 0.5]" in Path("run/rollout.yaml").read_text()


def test_short_lines_are_left_out_and_counted(tiny, text, tmp_path):
    words, folder = text.read_text().split(), tiny().save()
    lines = [" ".join(words[:8]), {"text": "1 2 3"}, {"prompt": " ".join(words[30:] + words[8:16])}]
    (tmp_path / "p.jsonl").write_bytes(("\ufeff" + "\r\n\r\n".join(map(json.dumps, lines))).encode())
    by_line, by_window = (
        jb.measure(folder, text=tmp_path / "p.jsonl", length=8),
        jb.measure(folder, text=text, length=8, prompts=2),
    )
    assert (by_line.to_dict()["too_short"], by_line.to_dict()["prompts_cut"]) == (1, 1)
    assert_allclose(by_line.influence, by_window.influence)


def test_a_long_text_is_read_in_pieces_with_the_same_tokens(tiny, text, monkeypatch):
    monkeypatch.setattr(prompts, "CHUNK_CHARACTERS", 7)
    windows = prompts.Prompts(text, Checkpoint(tiny().save()), 8, skip=1, most=99)
    assert np.ravel([window.ids for window in windows]).tolist() == [
        int(word) for word in text.read_text().split()[8:48]
    ]


@pytest.mark.parametrize(
    ("config", "flags", "words"),
    [
        ({"model_type": "t5"}, "", ["`t5`", "gpt2, gpt_neox, llama"]),
        ({"num_hidden_layers": 4_000, "hidden_size": 60_000}, "", ["too large for memory"]),
        ({"vocab_size": None}, "", ["has no vocab_size"]),
        ({"vocab_size": 5}, "--length 8", ["vocabulary"]),
        ({}, "--length 301", ["past its context of 300"]),
        ({}, "--length 51", ["too little text"]),
        ({}, "--length 8 --prompts 7", ["too little text", "gives 6"]),
    ],
)
def test_a_bad_request(cli, tiny, text, config, flags, words):
    model = tiny()
    model.config |= config
    assert cli("measure", model.save(), "--text", text, *flags.split()).refused(*words)


def test_bad_files(cli, tiny, text):
    folder = tiny().save()
    weights, words = folder / "model.safetensors", ["measure", folder, "--length", 8, "--text"]
    Path("bad.jsonl").write_text('"1 2"\n{"id": 3}\n')
    Path("wide.txt").write_text("1 2 3", encoding="utf-16")
    assert cli(*words, "bad.jsonl").refused("line 2")
    assert cli(*words, "wide.txt").refused("UTF-8")
    weights.write_bytes(weights.read_bytes()[:-100])
    assert cli(*words, text).refused("truncated")
    weights.rename(folder / "pytorch_model.bin")
    assert cli(*words, text).refused("Pickled")


@pytest.mark.parametrize(
    ("error", "words"),
    [
        ("GatedRepoError", "gated"),
        ("RepositoryNotFoundError", "no such model"),
        ("LocalEntryNotFoundError", "network"),
    ],
)
def test_what_the_hub_refuses(cli, text, monkeypatch, error, words):
    def refuse(*_, **__):
        kind = getattr(huggingface_hub.errors, error)
        raise kind.__new__(kind)

    monkeypatch.setattr(huggingface_hub, "snapshot_download", refuse)
    assert cli("measure", "some/model", "--text", text).refused("some/model", words)


def test_auto_draws_until_the_floor_is_reached(tiny, tmp_path):
    (text := tmp_path / "long.txt").write_text(
        " ".join(map(str, np.random.default_rng(1).integers(20, size=800)))
    )
    folder = tiny().save()
    loose, strict = (
        jb.measure(folder, text=text, length=8, prompts="auto", floor=floor).to_dict() for floor in (0.5, 0)
    )
    assert (loose["prompts"], strict["prompts"]) == (32, 100)
    assert strict["noise_floor"] < loose["noise_floor"] and "ran out" in strict["remarks"][0]


def test_the_noise_floor_is_the_distance_between_two_measurements():
    def totals(seed):
        return SimpleNamespace(influence=np.random.default_rng(seed).lognormal(size=(32, 64)))

    apart = [
        reading.wasserstein(*(totals([seed, side]).influence.sum(axis=0) for side in (0, 1)))
        for seed in range(400)
    ]
    floors = [PromptSums.noise_floor.fget(totals(seed)) for seed in range(20)]
    assert np.mean(floors) == pytest.approx(np.mean(apart), rel=0.1)


def test_a_long_prompt_skips_the_square_kernels_and_nothing_else(tiny, text, monkeypatch):
    folder, shares = tiny("mistral", sliding_window=9).save(), []
    whole = jb.measure(folder, text=text, length=24)
    for module, name, value in ((layers, "QUERIES_IN_A_BLOCK", 16), (memory, "MOST_KEPT_BYTES", 0)):
        monkeypatch.setattr(module, name, value)
    for module in (layers, memory):
        monkeypatch.setattr(module, "LONGEST_AT_ONCE", 8)
    blocked = jb.measure(folder, text=text, length=24, progress=lambda _, share: shares.append(share))
    assert_allclose(blocked.influence, whole.influence, rtol=1e-3, atol=1e-9)
    assert blocked.wasserstein == pytest.approx(
        {key: whole.wasserstein[key] for key in blocked.wasserstein}, abs=1e-4
    )
    assert (
        "contribution/norm_shapley" not in blocked.wasserstein
        and "skipped" in blocked.to_dict()["remarks"][0]
    )
    assert shares == sorted(shares) and len(set(shares)) > 10


def test_rollout_predicts_a_model_only_where_that_beat_the_flat_profile(cli, tiny, text):
    folder = tiny("bloom").save()
    assert cli("measure", folder, "--text", text, "--length", 12, "--out", "run").code == 0
    run = jb.load_run("run")
    for distance in (1.0, 0.0):
        run.results["wasserstein"]["flat_profile"] = distance
        Path("run/results.json").write_text(json.dumps(run.results))
        assert distance == 0 or len(cli("rollout", "run", "--length", 90, "--json").json["profile"]) == 90
    assert cli("rollout", "run").refused("predicts nothing", "--mixing")
    expected = run.data("profiles").predicted.sel(prediction="alibi/fixed_half")
    assert_allclose(jb.rollout("run", mixing=0.5).profile, expected)
    assert cli("rollout", folder).refused("flat profile", "jaxbias measure")
    assert cli("rollout", folder, "--heads", 2).refused("--heads")


def test_rollout_takes_a_models_masks(cli, tiny):
    found = cli(
        "rollout", tiny("mistral", sliding_window=3).save(), "--length", 8, "--mixing", 0.5, "--json"
    ).json
    assert "assumed" in found["remarks"][0]
    assert_allclose(
        found["profile"], jb.rollout(layers=2, length=8, slopes=0.0, window=3).profile, atol=1e-14
    )


def test_no_pattern_is_predicted_by_what_loses_to_the_flat_profile(tiny, text):
    found = jb.measure(tiny().save(), text=text, length=8).to_dict()
    distances = found["wasserstein"]
    assert set(found["predicted_patterns"]) == {
        key for key in distances if distances[key] < distances["flat_profile"]
    }
    assert "uniform_causal/attention_only" not in found["predicted_patterns"]


def test_an_intervention_is_the_model_with_its_attention_scaled(cli, tiny, text):
    model, words = tiny("llama"), ["--text", text, "--length", 10, "--json"]
    found = cli("measure", model.save(), *words, "--intervene", "1,0.5").json
    same, halved = found["intervention"]
    assert_allclose([list(same[name].values()) for name in ("predicted", "measured")], 0, atol=1e-7)
    model.tensors |= {name: own / 2 for name, own in model.tensors.items() if "o_proj" in name}
    changed = cli("measure", model.save(), *words).json
    for tenth, (low, high) in halved["interval"].items():
        assert halved["measured"][tenth] == pytest.approx(
            changed["mass"][tenth] - found["mass"][tenth], abs=1e-6
        )
        assert low < halved["measured"][tenth] < high
    assert halved["predicted"]["last_tenth"] > 0
    assert cli("measure", model.folder, *words, "--intervene", "0").refused("a scale")


def test_the_mixing_of_a_scaled_output_follows_from_three_norms():
    kept, added = np.random.default_rng(0).normal(size=(2, 9))
    norms = [np.linalg.norm([kept, scale * added, kept + scale * added], axis=1) for scale in (1, 1.2)]
    assert statistics.norm_shapley(norms[0], 1.2) == pytest.approx(
        (norms[1] @ [-1, 1, 1]) / (2 * norms[1][2])
    )


def test_blank_out_is_the_change_in_the_top_logit(tiny, load, tmp_path):
    model = tiny("llama")
    model.tensors["model.embed_tokens.weight"][0] = 0
    (text := tmp_path / "one.txt").write_text("3 1 4 1 5")
    found = jb.measure(model.save(), text=text, length=5, blank_out=3).to_dict()["blank_out"]
    whole, *blanked = Model(*load(model.folder)[:2]).output(
        Batch.of(np.array([[3, 1, 4, 1, 5], [0, 1, 4, 1, 5], [3, 1, 0, 1, 5], [3, 1, 4, 1, 0]]))
    )
    assert found["places"] == [0, 2, 4]
    assert_allclose(found["change"], abs(np.array(blanked) - whole)[:, whole.argmax()], rtol=1e-4)


def test_a_kernel_that_is_not_monotone_is_told_from_one_that_is():
    even, rising = np.tril(np.ones((3, 3))), np.array([[1, 0, 0], [0.2, 0.8, 0], [0.5, 0.1, 0.4]])
    assert plain(experiments.monotone_kernels(np.array([even, rising]))) == [
        {"share_rising": 0, "largest_rise": 0},
        {"share_rising": 1, "largest_rise": pytest.approx(0.3)},
    ]
