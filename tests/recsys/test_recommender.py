import gzip
import json
import shutil

import jax
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import jaxbias as jb
from jaxbias.recsys import accuracy
from jaxbias.recsys.accuracy import NO_ITEM
from jaxbias.recsys.loop.simulation import World
from jaxbias.recsys.model import features
from jaxbias.recsys.model.building import read_source
from jaxbias.recsys.model.evaluation import baseline_lists
from jaxbias.recsys.model.histories import TEST
from jaxbias.recsys.model.saved import load_model
from jaxbias.recsys.model.semantic_ids import assign_codes

pytestmark = pytest.mark.long

SMALL = {"epochs": 12, "width": 32, "history": 6}


@pytest.fixture(scope="module")
def log(write_log, walks):
    return write_log(*walks)


@pytest.fixture(scope="module")
def training(log):
    return jb.rec.train(log, **SMALL)


@pytest.fixture(scope="module")
def saved(training, tmp_path_factory):
    return training.save(tmp_path_factory.mktemp("models") / "model")


def assert_same_weights(first, second):
    jax.tree.map(assert_array_equal, first._model.trained.stages, second._model.trained.stages)


def test_it_learns_what_comes_next(training):
    assert training.recall_at_10["popularity"] < 0.4
    assert training.recall_at_10["model"] > 0.8


def test_test_events_and_numbering_do_not_reach_the_training(training, write_log, walks):
    users, items, times = walks
    renamed = np.random.default_rng(1).permutation(60)[items]
    renamed[13::14] = 1000 + users[13::14]
    other = jb.rec.train(write_log(999 - users, renamed, times), **SMALL)
    assert_same_weights(training, other)
    assert other.recall_at_10["model"] == 0
    assert (
        other.to_dict()["validation"]["recall_at_10"]["model"]
        == training.to_dict()["validation"]["recall_at_10"]["model"]
    )


def test_an_interrupted_training_resumes_to_the_same_weights(cli, training, log, tmp_path):
    def interrupt(step, _share):
        if step.startswith("epoch 5"):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        jb.rec.train(log, **SMALL, checkpoint=tmp_path / "run", progress=interrupt)
    assert cli("rec", "recommend", "run", 1).refused("not finished")
    assert cli("rec", "train", log, "--out", "run").refused("--resume")
    assert cli("rec", "train", log, "--out", "run", "--resume").refused("has changed", "width")
    steps = []
    resumed = jb.rec.train(
        log, **SMALL, checkpoint=tmp_path / "run", resume=True, progress=lambda step, _: steps.append(step)
    )
    assert steps[1].startswith("epoch 5")
    assert_same_weights(training, resumed)


def test_the_search_gives_real_unseen_items_in_their_exact_order(training):
    model = training._model
    recommender, histories, user = model.recommender, model.histories, np.array([3])
    event, count = histories.held_out(TEST)[user], len(recommender.codes)
    rows = recommender.rows(histories, np.repeat(user, count), np.repeat(event, count))
    exact, _ = recommender.inspect(
        model.trained.best, rows._replace(targets=np.arange(count, dtype=np.int32)[:, None])
    )
    assert_allclose(np.exp(exact).sum(), 1, rtol=1e-5)
    (items,), (scores,) = recommender.recommend(model.trained.best, histories, user, event)
    exact[histories.items[histories.bounds[3] : event[0]]] = -np.inf
    assert NO_ITEM not in items
    assert_allclose(scores, exact[items], atol=1e-4)
    assert items[:10].tolist() == np.argsort(-exact)[:10].tolist()


def test_a_saved_model_recommends_the_same(cli, training, saved, walks):
    found = cli("rec", "recommend", saved, 7, "--top", 5, "--json").json
    assert found["items"] == jb.rec.recommend(training, 7, top=5).items
    assert not set(found["items"]) & set(map(str, walks[1][walks[0] == 7]))
    assert cli("rec", "recommend", saved, "nobody").refused("unknown user `nobody`")
    assert cli("rec", "recommend", ".", 7).refused("holds no model")


@pytest.mark.parametrize(
    "damage", [lambda b: b[:-100], lambda b: b[:-9999] + b"\xff" + b[-9998:], lambda b: b""]
)
def test_a_damaged_model(cli, saved, tmp_path, damage):
    path = shutil.copytree(saved, tmp_path / "model") / "model.safetensors"
    path.write_bytes(damage(path.read_bytes()))
    assert cli("rec", "recommend", "model", 7).refused("damaged")


def test_equal_attributes_get_distinct_ids():
    attributes = [("Drama|War", "1999")] * 5 + [("Comedy", "2001")] * 5 + [("Comedy|War", None), ()]
    codes = assign_codes(features.from_attributes(attributes), np.arange(12), np.random.default_rng(0))
    assert len(np.unique(codes, axis=0)) == 12
    assert len(np.unique(codes[:5, :2], axis=0)) == 1
    assert (codes[0, :2] != codes[5, :2]).any()


@pytest.mark.parametrize(
    ("items", "flags", "words"),
    [
        ("".join(f"{item},Drama\n" for item in range(60)), "", "level 1 uses 1 of"),
        ("x,Drama\n", "", "none of its IDs"),
        ("1,Drama\n1,War\n", "", "two rows"),
        ("1,Drama\n", "--core 99", "99-core is empty"),
    ],
)
def test_bad_input(cli, log, tmp_path, items, flags, words):
    (tmp_path / "items.csv").write_text(items)
    assert cli("rec", "train", log, "--items", "items.csv", *flags.split()).refused(words)


def test_the_baselines_by_hand(write_log):
    stories = {"a": [1, 2, 3, 9, 8], "b": [1, 10, 3, 4, 5], "c": [4, 1, 2], "d": [6, 7]}
    users, items = zip(*((user, item) for user, story in stories.items() for item in story), strict=True)
    histories = read_source(write_log(users, items), None, 1, {}).histories
    lists = baseline_lists(histories, histories.held_out(TEST), repeats=False)
    named = {
        name: [histories.item_ids[item] for item in ranked[2] if item >= 0] for name, ranked in lists.items()
    }
    assert named == {
        "popularity": ["3", "2", "10"],
        "markov": ["2", "10", "3"],
        "recent_popularity": ["3", "2", "10"],
    }


@pytest.mark.parametrize(("core", "expected"), [(1, [0.1399, 0.1659]), (5, [0.1461, 0.1740])])
def test_the_baselines_on_movietweetings(shared_data, core, expected):
    histories = read_source(shared_data / "movietweetings" / "ratings.dat", None, core, {}).histories
    events = histories.held_out(TEST)
    lists = baseline_lists(histories, events, repeats=False)
    recalls = [
        accuracy.hits(lists[name], histories.items[events]).mean() for name in ("popularity", "markov")
    ]
    # The reference breaks ties by ID, which moves a user or two.
    assert_allclose(recalls, expected, atol=2.5 / len(events))


def test_our_model_is_a_recommender_like_any_other(training, saved, log):
    assert isinstance(training, jb.rec.Recommender)
    found = jb.rec.probe(saved, log).to_dict()
    assert found["recall_at_10"]["value"] == training.to_dict()["validation"]["recall_at_10"]["model"]
    assert found["findings"][0]["verdict"] == "agrees"


def test_a_split_by_time_is_saved_with_the_model(log, tmp_path):
    trained = jb.rec.train(log, **SMALL, split="time")
    assert trained.recall_at_10["model"] > 0.8 > 0.4 > trained.recall_at_10["recent_popularity"]
    loaded = load_model(trained.save(tmp_path / "model"))
    assert_array_equal(loaded.histories.is_training, trained._model.histories.is_training)


def test_the_loop_and_the_probes(cli, training, log, tmp_path):
    flags = "--shares 1 --mitigations reranking=5,temperature=9 --rounds 2 --seeds 2 --out loop --json"
    closed = cli("rec", "loop", log, *flags.split()).json
    last = {
        arm["name"]: {key: found["value"] for key, found in arm["rounds"][-1].items() if key != "round"}
        for arm in closed["arms"]
    }
    assert (last["share=0"]["agent_share"], last["share=1"]["agent_share"] > 0.95) == (0, True)
    assert (
        max(last[name]["exposure_hhi"] for name in ("reranking=5", "temperature=9"))
        < last["share=1"]["exposure_hhi"]
    )
    real = set(log.read_text().split())
    control = map(
        json.loads, gzip.decompress((tmp_path / "loop/logs/share-0.jsonl.gz").read_bytes()).splitlines()
    )
    assert {f"{event['user']},{event['item']},{event['timestamp']:.0f}" for event in control} < real
    assert jb.audit("loop/logs/share-1.jsonl.gz").to_dict()["agent_share"] == pytest.approx(0.5, abs=0.02)

    probe = jb.rec.probe(training, loop="loop")
    found = probe.to_dict()
    masses = [point["recent_mass"]["value"] for point in found["position"]]
    assert masses == sorted(masses)
    assert masses[-1] > 0.9
    assert (
        found["latent"][0]["top_item_changed"]["value"]
        == 0
        < found["latent"][-1]["top_item_changed"]["value"]
    )
    assert_allclose(found["latent"][2]["attention_odds"]["value"], np.exp(0.5), rtol=0.2)
    assert {finding["channel"] for finding in probe.findings} == {
        "position",
        "popularity",
        "latent drivers",
        "feedback",
    }
    assert len(list((probe.save("probe") / "figures").iterdir())) == 6
    assert cli("rec", "loop", "--mitigations", "rerank").refused("Did you mean reranking?")


def test_the_loop_keeps_the_file_order_of_ties_and_needs_something_to_recommend(write_log):
    source = read_source(write_log(np.arange(1000) % 10, np.arange(1000) // 10 % 4, [5] * 1000), None, 1, {})
    world = World(source, 1, 0)
    assert_array_equal(np.bincount(source.histories.users[world.period == 0]), [40] * 10)
    with pytest.raises(jb.InputError, match="--repeats"):
        accuracy.require_lists(np.full((4, 10), NO_ITEM))
