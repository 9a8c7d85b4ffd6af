import runpy

import numpy as np
import pytest
from numpy.testing import assert_allclose

import jaxbias as jb
from jaxbias.recsys.model.building import read_source
from jaxbias.recsys.model.evaluation import baseline_lists
from jaxbias.recsys.model.histories import TEST, VALIDATION


@pytest.fixture(scope="module")
def log(write_log, walks):
    return write_log(*walks)


def verdicts(probe):
    return [finding["verdict"] for finding in probe.findings]


def test_markov_heeds_the_newest_event_alone(log):
    found = jb.rec.probe(jb.rec.Markov(), log).to_dict()["position"]
    removed, moved = (
        [point[key]["value"] > 0 for point in found["by_distance"]] for key in ("removed", "moved")
    )
    assert (removed, moved) == ([True, False, False, False, False], [False, True, True, True, True])


def test_popularity_heeds_no_history():
    probe = jb.rec.probe(jb.rec.Popularity(), "synthetic")
    assert verdicts(probe) == ["disagrees", "disagrees", "agrees", "agrees", "disagrees", "disagrees"]
    assert probe.to_dict()["popularity"]["head_exposure"]["value"] == 1


class Scores:
    def __init__(self, function):
        self.score = lambda histories: function((len(histories), len(histories.catalogue)))


def test_a_recommender_that_guesses(tmp_path):
    probe = jb.rec.probe(Scores(np.random.default_rng(0).random), "synthetic")
    assert verdicts(probe)[2:5] == ["disagrees", "disagrees", "agrees"]
    assert (probe.save(tmp_path / "run") / "figures" / "position.pdf").exists()


@pytest.mark.parametrize(
    ("recommender", "words"),
    [
        (Scores(lambda shape: np.full(shape, np.nan)), "returned NaN"),
        (Scores(lambda shape: np.ones(shape[1])), r"the shape \(60,\), and must return \(120, 60\)"),
        (Scores(lambda shape: [["high"]]), "array of numbers"),
        (Scores(lambda shape: np.full(shape, -np.inf)), "empty list"),
        (object(), "needs a method"),
        (jb.rec.Markov, "not its class"),
    ],
)
def test_a_faulty_recommender(log, recommender, words):
    with pytest.raises(jb.InputError, match=words):
        jb.rec.probe(recommender, log)


def test_the_loop_realises_its_share_when_users_come_in_bursts(write_log):
    random = np.random.default_rng(0)
    users = np.repeat(np.arange(60), random.integers(20, 150, size=60))
    log = write_log(users, (600 * random.random(len(users)) ** 2).astype(int))
    loop = jb.rec.loop(
        log, recommender=jb.rec.Popularity(), shares=[0.5], mitigations="reranking=1", rounds=3, seeds=2
    )
    found = loop.to_dict()
    assert_allclose([arm["realised_share"] for arm in found["arms"]], [0, 0.5, 0.5], atol=0.005)
    growth = found["feedback"][-1]["growth"]
    assert 0 < growth["low"] < growth["value"] > 1
    assert found["mitigations"][0]["exposure_hhi"]["value"] < 0
    with pytest.raises(jb.InputError, match="our own model's training"):
        jb.rec.loop(log, recommender=jb.rec.Popularity(), mitigations="organic")


def test_the_example_with_implicit(root, log):
    pytest.importorskip("implicit")
    found = runpy.run_path(str(root / "examples" / "own_recommender.py"))["main"](log).to_dict()
    assert found["recall_at_10"]["low"] > 0.4  # guessing gets 10 in 48
    assert found["position"]["reversed"]["value"] == 0


def test_the_baselines_do_not_depend_on_the_ids(write_log, walks):
    users, items, times = walks
    lists = [
        baseline_lists(histories, histories.requests(TEST), repeats=False)
        for names in (items, 59 - items)
        for histories in [read_source(write_log(users, names, times), None, 1, {}).histories]
    ]
    np.testing.assert_equal(*lists)


def test_recent_popularity_counts_the_week_before(log):
    histories = read_source(log, None, 1, {}).histories
    events, known = histories.requests(TEST), histories.is_training
    scores = jb.rec.RecentPopularity().fit(histories.where(known)).score(histories.before(events))
    for row, event in zip(scores, events, strict=True):
        age = min(histories.seconds[event], histories.seconds[known].max()) - histories.seconds
        recent = histories.items[known & (age >= 0) & (age < 7 * 86_400)]
        assert np.floor(row).tolist() == np.bincount(recent, minlength=60).tolist()


def test_a_split_by_time_trains_on_the_past_alone(log):
    histories = read_source(log, None, 1, {}, "time").histories
    training, validation, test = (
        histories.seconds[events]
        for events in (histories.is_training, histories.requests(VALIDATION), histories.requests(TEST))
    )
    assert training.max() < validation.min() <= validation.max() < test.min()
    assert_allclose(
        np.array([len(training), len(validation), len(test)]) / 1680, [0.85, 0.05, 0.1], atol=0.002
    )
