import itertools
import json
import shutil

import duckdb
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.sparse import csr_array

import jaxbias as jb
from jaxbias.recsys.audit.changes import Drift
from jaxbias.recsys.audit.judging import Judge
from jaxbias.recsys.concentration import concentration, head_items

START, WEEK = 1_704_067_200, 7 * 86_400
ZIPF = 1 / np.arange(1, 201) / np.sum(1 / np.arange(1, 201))


@pytest.fixture(scope="module")
def market(write_log):
    """Weeks of a log in which item 150 takes a share of the `hot` weeks, in one country or in all."""

    def write(weeks, hot=(), country=None, share=0.2, events=6000):
        random = np.random.default_rng([weeks[0], len(hot)])
        week, users = np.repeat(weeks, events), random.integers(3000, size=len(weeks) * events)
        countries = np.where(users % 25 == 0, "NA", np.array(["FR", "DE", "US"])[users % 3])
        is_hot = (
            np.isin(week, hot) & (random.random(len(week)) < share) & ((countries == country) | (not country))
        )
        items = np.where(is_hot, 150, random.choice(200, len(week), p=ZIPF))
        times = START + WEEK * week + random.integers(WEEK, size=len(week))
        return write_log([f"person{user}" for user in users], items, times, country=countries)

    return write


def test_a_rise_in_one_segment_is_named(cli, market, tmp_path):
    log = market(range(5), hot=[4], country="NA", share=0.3)
    (tmp_path / "items.csv").write_text("item,title\n150,<b>Comb\x1b[2J\n1,Brush\n")
    flags = "--window week --by country --items items.csv --out run --json"
    finished = cli("audit", log, *flags.split())
    alerts = [alert for alert in finished.json["alerts"] if alert["segment"]]
    assert finished.code == 1
    assert {(alert["segment"], alert["window"], alert["items"][0]) for alert in alerts} >= {
        ("NA", "2024-01-29", "150")
    }
    assert {alert["segment"] for alert in alerts} == {"NA"}
    assert sum(segment["events"] for segment in finished.json["segments"]) == 30_000
    assert "<b>Comb\\x1b[2J" in finished.err
    assert "&lt;b&gt;Comb" in (tmp_path / "run/report.html").read_text(encoding="utf-8")
    assert cli("audit", log, "--by", "user").refused("past the limit of 250")


@pytest.mark.parametrize(
    ("hot", "alerts"),
    [
        ([2], False),
        ([2, 3, 4, 5, 6, 7], False),
        ([5], False),
        ([4, 5], False),
        ([6, 7], True),
        ([2, 7], True),
    ],
    ids=["old", "old and lasting", "just over", "longer and just over", "a launch", "again"],
)
def test_only_what_is_new_alerts(market, hot, alerts):
    log = market(range(8), hot, events=2000)
    assert jb.audit(log, window="week").alerts
    found = jb.audit(log, window="week", since="2024-02-12").alerts
    assert bool(found) == alerts
    assert all(alert["window"] >= "2024-02-12" and alert["items"][0] == "150" for alert in found)


def test_a_new_incident_is_not_blamed_on_the_end_of_the_last(write_log):
    random, week = np.random.default_rng(0), np.repeat(range(7), 2000)
    items, luck = random.choice(200, len(week), p=ZIPF), random.random(len(week))
    items = np.select([(week == 5) & (luck < 0.4), (week == 6) & (luck < 0.2)], [150, 160], items)
    log = write_log(random.integers(3000, size=len(week)), items, START + WEEK * week)
    found = jb.audit(log, window="week", since="2024-02-12").alerts
    assert {alert["items"][0] for alert in found} == {"160"}


def test_a_popular_items_noise_is_not_named_before_a_real_move():
    before, after = np.array([[3000, 7000, 0]] * 64), np.array([[5, 11, 0]] * 64)
    after[:10, 2], after[:10, 1] = 1, 10
    judge = Judge(lambda *_: True, least_rise=0.1, least_drift=0.01, seed=0)
    (pair,) = judge.compare("", "", csr_array(before * 1.0), csr_array(after * 1.0))
    moves = {mover.item: abs(mover.after - mover.before) for mover in pair.movers["drift"]}
    assert (next(iter(moves)), max(moves, key=moves.get)) == (2, 1)


def test_since_cuts_a_window(cli, market):
    log = market(range(2), events=1000)
    starts = jb.audit(log, window="week", since="2024-01-10T12:00+02:00").data["start"].values
    assert list(starts) == ["2024-01-01", "2024-01-08", "2024-01-10 10:00"]
    assert cli("audit", log, "--since", "2025-01-01").refused("leaves nothing", "ends at 2024-01-14")
    assert cli("audit", log, "--since", "03/04/2024").refused("--since takes a date")


@pytest.fixture(scope="module")
def baseline(market, tmp_path_factory):
    log = market(range(5), hot=[1])
    return log, jb.audit(log, window="week", by="country").save(tmp_path_factory.mktemp("runs") / "base")


def test_a_baseline_stands_in_for_the_old_log(market, baseline):
    log, folder = baseline
    quiet = jb.audit(market([5]), by="country", baseline=folder)
    assert (quiet.alerts, len(quiet.to_dict()["checks"])) == ([], 20)
    # The next night's export overlaps, and its baseline is the last night's run.
    alerts = jb.audit(market([4, 5, 6], hot=[4, 6], country="FR"), by="country", baseline=quiet).alerts
    assert {(alert["segment"], alert["items"][0]) for alert in alerts} == {(None, "150"), ("FR", "150")}
    assert {alert["window"] for alert in alerts} == {"2024-02-12"}
    with pytest.raises(jb.InputError, match="stale"):
        jb.audit(log, by="country", baseline=folder)
    untimed = jb.audit(log, time="none")
    assert jb.audit(log, time="none", baseline=untimed).ok
    assert not jb.audit(market(range(5), hot=range(5)), time="none", baseline=untimed).ok


def test_stored_counts_hold_no_user(baseline):
    counts = duckdb.read_parquet(str(baseline[1] / "counts.parquet"))
    assert counts.columns == ["start", "segment", "part", "what", "events"]
    assert counts.aggregate("sum(events), count(DISTINCT part)").fetchall() == [(30_000, 64)]
    assert "person" not in (baseline[1] / "results.json").read_text()


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("", "its --by was country"),
        ("--by country --window day", "--window week, and not day"),
        ("--by country --item country", "its --item was item"),
        ("--by country --where country=FR", "its --where was not given"),
    ],
)
def test_a_baseline_made_otherwise(cli, baseline, flags, words):
    assert cli("audit", baseline[0], "--baseline", baseline[1], *flags.split()).refused(words)


def test_a_baseline_that_cannot_serve(cli, baseline, tmp_path):
    log, folder = baseline[0], shutil.copytree(baseline[1], tmp_path / "base")
    assert cli("audit", log, "--baseline", folder, "--out", folder, "--overwrite").refused("own input")
    (folder / "counts.parquet").write_bytes(b"PAR1")
    assert cli("audit", log, "--baseline", folder).refused("damaged")
    results = json.loads((folder / "results.json").read_text())
    del results["counts"]
    (folder / "results.json").write_text(json.dumps(results))
    assert cli("audit", log, "--baseline", folder).refused("stored no counts")


def test_totals_count_as_their_events(cli, market, tmp_path):
    log = market(range(3), hot=[2], events=2000)
    for name, columns in {"with.csv": '"user", item', "without.csv": "item"}.items():
        rows = (
            f"SELECT {columns}, (time - {START}) // {WEEK} AS week, count(*) AS n FROM '{log}' GROUP BY ALL"
        )
        duckdb.sql(rows).write_csv(str(tmp_path / name))
    whole, totals = jb.audit(log, window="week").to_dict(), jb.audit("with.csv", count="n").to_dict()
    for key in ("events", "users", "gini", "unbiased_hhi", "user_hhi"):
        assert totals[key] == pytest.approx(whole[key])
    finished = cli("audit", "without.csv", "--count", "n", "--json")
    assert (finished.json["null"], finished.json["users"], finished.json["events"]) == ("events", None, 6000)
    assert {alert["items"][0] for alert in finished.json["alerts"]} == {"150"}
    assert "independent draws" in finished.err
    assert jb.audit("without.csv", count="n", where="week!=2").ok
    assert cli("rec", "train", "without.csv", "--count", "n").refused("needs a user column")


@pytest.mark.parametrize(("agent_items", "bots"), [(10, 500), (200, 500), (10, 3)])
def test_agents_against_humans(write_log, agent_items, bots):
    random = np.random.default_rng(0)
    users = np.append(random.integers(2000, size=20_000), random.integers(bots, size=2000))
    items = np.append(random.integers(200, size=20_000), random.integers(agent_items, size=2000))
    log = write_log(users, items, maker=["human"] * 20_000 + ["agent"] * 2000)
    found = jb.audit(log, agent="maker").to_dict()["agents"]
    for estimate, truth in [
        (found["hhi_ratio"], 200 / agent_items),
        (found["overlap"], 2 / (1 + 200 / agent_items)),
        (found["head_share"]["humans"], 0.2),
    ]:
        assert_allclose(estimate["value"], truth, rtol=0.06)
        assert abs(estimate["value"] - truth) <= estimate["high"] - estimate["low"] < 0.2 * truth
    assert found["few_users"] == (["agents"] if bots < 16 else [])


@pytest.mark.parametrize("shared", [0.0, 1.0, 5.0])
def test_the_bound_on_a_p_value_is_never_below_it(shared):
    changes = np.random.default_rng(0).normal(size=(12, 5)) + shared
    agreement = changes @ changes.T * (1 - np.eye(12))
    signs = np.array(list(itertools.product([-1, 1], repeat=12)))
    exact = np.mean(np.sum(signs @ agreement * signs, axis=1) >= agreement.sum() - 1e-9)
    assert exact <= Drift(agreement)._bound()
    assert Drift(1 - np.eye(64))._bound() < 1e-12


def test_the_figures_are_those_of_the_mechanisms(float64):
    counts = np.array([9.0, 0, 4, 4, 1])
    found = concentration(counts, head_items(counts))
    for name in ("gini", "hhi", "unbiased_hhi", "entropy"):
        assert_allclose(found[name], getattr(jb.mechanisms, name)(counts))
