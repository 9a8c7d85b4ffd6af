import numpy as np
import pytest
from numpy.testing import assert_allclose

import jaxbias as jb
from jaxbias.recsys.loop.analysis import sharpened_path

START, WEEK = 1_704_067_200, 7 * 86_400


@pytest.fixture
def random():
    return np.random.default_rng(0)


def weekly(write_log, random, popularity_by_week, events=2000):
    items = np.concatenate([random.choice(len(p), events, p=p / p.sum()) for p in popularity_by_week])
    times = START + WEEK * np.repeat(np.arange(len(popularity_by_week)), events)
    return write_log(random.integers(500, size=len(items)), items, times)


def zipf(power):
    return np.arange(1, 301) ** -float(power)


@pytest.mark.parametrize(("items", "entropy"), [(10, 2.303), (1000, 6.908)])
def test_the_entropy_of_uniform_use(write_log, items, entropy):
    found = jb.audit(write_log([1] * items, range(items))).to_dict()
    assert (round(found["entropy"], 3), round(found["effective_catalogue"])) == (entropy, items)


def test_each_figure_on_a_small_log(write_log, tmp_path):
    (tmp_path / "items.csv").write_text("item,genre\na,x\nb,x\nc,y\nd,y\n")
    log = write_log("uuuuvvvvvw", "aaacaaabbb", [1, 1, 1, 1, 1, 2, 2, 2, 2, 2])
    found = jb.audit(log, items=tmp_path / "items.csv").to_dict()
    expected = {
        "gini": 0.5,
        "hhi": 0.46,
        "unbiased_hhi": 0.4,
        "long_tail_share": 0.4,
        "vanished": 1,
        "items": 4,
        "users": 3,
    }
    expected |= {"user_hhi": (10 / 16 + 13 / 25) / 2, "user_unbiased_hhi": (6 / 12 + 8 / 20) / 2}
    assert {key: found[key] for key in expected} == pytest.approx(expected)
    assert [(window["items"], window["vanished"]) for window in found["windows"]] == [(2, 0), (2, 1)]


def test_a_small_sample_of_a_large_catalogue_is_no_alert(write_log, random):
    times = START + WEEK * np.repeat([0, 1, 2], [20_000, 20_000, 1000])
    found = jb.audit(
        write_log(random.integers(900, size=len(times)), random.integers(10_000, size=len(times)), times),
        window="week",
    )
    assert found.data["gini"][-1] > 0.9
    assert len(found.to_dict()["checks"]) == 7
    assert found.alerts == []


def test_users_who_binge_are_no_alert(write_log, random):
    visits = [
        random.integers(400, size=1500),
        random.choice(300, 1500, p=zipf(1) / zipf(1).sum()),
        START + WEEK * random.integers(4, size=1500),
    ]
    lengths = random.geometric(1 / 15, size=1500)
    found = jb.audit(write_log(*(np.repeat(part, lengths) for part in visits)), window="week").to_dict()
    assert max(check["effect"] for check in found["checks"] if check["kind"] == "drift") > 0.1
    assert found["alerts"] == []


@pytest.mark.parametrize(
    ("weeks", "kinds"),
    [
        ([zipf(0.8)] * 6, set()),
        ([zipf(0.8)] * 5 + [zipf(1.1)], {"surge", "concentration", "drift"}),
        ([zipf(1.1)] * 3 + [zipf(0.8)] * 3, {"drift"}),
        ([zipf(0.8)] * 2 + [np.roll(zipf(0.8), 2)] + [zipf(0.8)] * 3, {"drift"}),
    ],
)
def test_planted_shifts(cli, write_log, random, weeks, kinds):
    finished = cli("audit", weekly(write_log, random, weeks), "--window", "week", "--json")
    assert {alert["kind"] for alert in finished.json["alerts"]} == kinds
    assert finished.code == bool(kinds)


def test_a_collapse_from_a_catalogue_with_no_collisions(write_log, random):
    log = weekly(write_log, random, [np.ones(10**6), np.ones(20)], events=300)
    assert "concentration" in {alert["kind"] for alert in jb.audit(log).alerts}


def test_a_change_too_small_to_matter_is_no_alert(write_log, random):
    log = weekly(write_log, random, [np.array([1.0, 1.0]), np.array([1.06, 0.94])], events=100_000)
    (_, drift, *_) = jb.audit(log).to_dict()["checks"]
    assert (drift["p_value"] < 1e-3, drift["alert"]) == (True, False)


def test_equal_items_may_be_carried_once(float64):
    counts = np.array([5, 5, 3, 1, 1, 1, 0])
    whole = jb.mechanisms.retrain_sharpened(counts / 16, share=0.6, temperature=0.5, rounds=4)
    assert_allclose(sharpened_path(counts, 0.6, 4), jb.mechanisms.hhi(whole))


def test_a_column_name_stays_text(cli, tmp_path):
    (tmp_path / "log.jsonl").write_text('{"<b>\'); --": "a", "item": 1, "time": 1}\n')
    assert cli("audit", "log.jsonl", "--user", 1, "--out", "run").code == 0
    assert "&lt;b&gt;" in (tmp_path / "run" / "report.html").read_text(encoding="utf-8")


def test_movietweetings(shared_data, write_log, random):
    path = shared_data / "movietweetings" / "ratings.dat"
    found = jb.audit(path).to_dict()
    assert (found["events"], found["users"], found["items"]) == (100_000, 16_554, 10_506)
    assert_allclose(
        [found["gini"], found["hhi"], found["entropy"]], [0.794521, 0.002878165, 7.364826], rtol=1e-6
    )
    drift = [check for check in found["checks"] if check["kind"] == "drift"]
    assert all(check["p_value"] < 1e-6 and not check["unusual"] for check in drift)
    users, items, _, times = zip(*(line.split("::") for line in path.read_text().split()), strict=True)
    assert jb.audit(write_log(users, items, random.permutation(times))).alerts == []
