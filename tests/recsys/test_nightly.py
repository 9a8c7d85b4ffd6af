"""A log that churns, audited night after night."""

import bz2
import json
import lzma
import shutil
from pathlib import Path

import duckdb
import numpy as np
import polars as pl
import pytest

import jaxbias as jb
from jaxbias.recsys.audit.bands import creep_in
from jaxbias.recsys.logs.database import scratch_database

pytestmark = pytest.mark.long

START, DAY = 1_704_067_200, 86_400
RELEASED = Path(__file__).parents[1] / "store" / "audit-format-1"


def day(number, *, power=1.0, churn=True, events=3000):
    """400 standing items. If it churns, a new one also comes out each day, takes off and fades."""
    random, appeal = np.random.default_rng([number, 7]), np.arange(1, 401) ** -power
    releases = np.arange(max(number - 5, 0), number + 1)[: 6 * churn]
    hits = [np.random.default_rng(own).uniform(0.01, 0.15) * 0.5 ** (number - own) for own in releases]
    chances = np.r_[appeal / appeal.sum(), hits]
    items = random.choice(np.r_[:400, 1000 + releases], events, p=chances / chances.sum())
    times = START + DAY * number + np.sort(random.integers(DAY, size=events))
    return pl.DataFrame({"user": random.integers(2000, size=events), "item": items, "time": times})


def days(count, **options):
    return pl.concat([day(number, **options) for number in range(count)])


def pushed(log, item, share):
    return log.with_columns(
        item=np.where(np.random.default_rng(0).random(len(log)) < share, item, log["item"])
    )


@pytest.mark.parametrize(("swing", "is_unusual"), [(0.09, False), (0, True)])
def test_small_windows_learn_their_churn_from_swings_in_concentration(swing, is_unusual):
    """The last day's hit has 17%: as often before if its share swings, and never if it does not."""
    shares = [*(0.1 + swing * np.sin(np.arange(44) / 2.5)), 0.17]
    log = pl.concat(
        pushed(day(at, churn=False, events=300, power=0.5), 0, own) for at, own in enumerate(shares)
    )
    checks = jb.audit(log, window="day", since=START + 44 * DAY).to_dict()["checks"]
    assert next(own for own in checks if own["kind"] == "concentration")["unusual"] == is_unusual


@pytest.fixture(scope="module")
def past():
    return jb.audit(days(20), window="day")


@pytest.fixture
def night(cli):
    """It starts with 10 days of history."""

    def run(log, *flags):
        log.write_csv("export.csv")
        return cli("audit", "export.csv", "--history", "audits", "--json", *flags)

    assert run(days(10)).code == 0
    return run


def stored():
    return {path: path.read_bytes() for path in Path("audits").glob("*/counts.parquet")}


def test_ordinary_churn_is_beyond_chance_and_no_alert(past):
    baseline, drifts = past, []
    for number in range(20, 30):
        baseline = jb.audit(day(number), baseline=baseline)
        assert baseline.alerts == []
        drifts += [check["p_value"] for check in baseline.to_dict()["checks"] if check["kind"] == "drift"]
    assert np.median(drifts) < 1e-3


def test_with_little_history_it_says_what_was_checked():
    found = jb.audit(days(3), window="day")
    assert not found.to_dict()["learned"] and "against chance alone" in repr(found)


def test_an_old_item_that_takes_off_is_named_before_a_new_one(past):
    found = jb.audit(pushed(day(20), 200, 0.03), baseline=past)
    assert [(alert["kind"], alert["items"][0]) for alert in found.alerts] == [("surge", "200")]
    assert repr(found).startswith("An old item surged in the window of 2024-01-21: 200, from 0.")
    assert jb.audit(pushed(day(21), 200, 0.03), baseline=found).alerts == []


def test_one_users_burst_is_no_surge(past):
    log = pushed(day(20), 9999, 0.05).with_columns(
        user=pl.when(pl.col("item") == 9999).then(1).otherwise("user"), item=pl.col("item").replace(9999, 200)
    )
    assert jb.audit(log, baseline=past).alerts == []


def test_a_lost_tail_blames_no_hit_and_a_hit_is_no_lost_tail(past):
    log = day(20, events=4000)
    alerts = jb.audit(log.filter(~pl.col("item").is_between(100, 399)), baseline=past).alerts
    assert alerts[0]["kind"] == "coverage" and all(
        100 <= int(item) < 400 for own in alerts for item in own["items"]
    )
    alerts = jb.audit(pushed(log, 5000, 0.6), baseline=past).alerts
    assert alerts[0]["items"][0] == "5000" and "coverage" not in {alert["kind"] for alert in alerts}


def test_concentration_that_creeps_up_alerts_and_says_since_when():
    nights = [day(number, power=1 + 0.004 * max(number - 14, 0), churn=False) for number in range(60)]
    found = jb.audit(nights[-1], baseline=jb.audit(pl.concat(nights[:-1]), window="day"))
    (alert,) = (alert for alert in found.alerts if alert["since"] != alert["window"])
    assert (
        0.8 < alert["effect"] < 1.3
        and "2024-01-10" < alert["since"] < "2024-01-22"
        and alert["items"][0] == "0"
    )


def test_noise_a_step_and_a_rise_that_is_over_are_no_creep():
    noise, places = np.random.default_rng(0).normal(0, 0.05, (300, 40)), np.arange(40)
    for shape in (0, 1.0 * (places > 25), places / 40 * (places < 36)):
        assert (
            sum(bool(own and own.is_unusual and own.p_value < 1e-3) for own in map(creep_in, noise + shape))
            <= 1
        )


def test_the_job_runs_twice_in_a_day_and_is_stale_the_next(night):
    first, again = night(incident := pushed(day(10), 200, 0.1)), night(incident)
    assert (first.code, again.code, again.json["stale"]) == (1, 1, True) and first.json[
        "alerts"
    ] == again.json["alerts"]
    for path in Path("audits").glob("*/results.json"):
        results = json.loads(path.read_text())
        results["provenance"]["created"] = "2024-01-12T03:00:00+00:00"
        path.write_text(json.dumps(results))
    assert night(incident).refused("stale") and night(day(11)).code == 0


@pytest.mark.parametrize(
    ("log", "flags", "words"),
    [
        (day(5), [], "stale"),
        (day(10).head(30), [], "cut short"),
        (day(10).head(0), [], "no usable rows"),
        (day(10).with_columns(item=pl.col("item") + 50_000), [], "another log"),
        (day(10), ["--window", "week"], "other windows"),
    ],
)
def test_a_bad_export_exits_2_and_leaves_the_history_whole(night, log, flags, words):
    before = stored()
    assert night(log, *flags).refused(words) and stored() == before
    assert night(day(10)).code == 0


def test_a_gap_and_a_short_window_are_named(night):
    remarks = " ".join(night(day(13).head(400)).json["remarks"])
    assert (
        "gap: no export covered the time from 2024-01-10" in remarks
        and "is short: it has 400 events" in remarks
    )


def test_since_with_nothing_to_check_exits_2(cli):
    pl.concat([days(3), day(3).head(40)]).write_csv("log.csv")
    assert cli("audit", "log.csv", "--window", "day", "--since", "2024-01-04").refused(
        "nothing could be checked"
    )


@pytest.mark.parametrize("window", ["day", "month"])
@pytest.mark.parametrize("ahead", [0.9, 27_000])
def test_a_row_from_the_future_moves_no_cut_off(window, ahead):
    stray = day(0).head(1).with_columns(time=pl.lit(int(START + DAY * (3 + ahead)), pl.Int64))
    found = jb.audit(pl.concat([days(3, churn=False), stray]), window=window)
    assert "1 row, up to" in found.to_dict()["remarks"][0]
    assert jb.audit(pushed(day(3, churn=False), 200, 0.2), baseline=found).alerts[0]["items"][0] == "200"


def test_a_failure_to_write_exits_4_and_the_next_night_goes_on(night, monkeypatch):
    def full(*_):
        raise OSError(28, "No space left on device")

    before = stored()
    with monkeypatch.context() as patch:
        patch.setattr("os.fsync", full)
        assert night(day(10)).code == 4 and stored() == before
    Path("audits/.unfinished-of-a-crash").mkdir()
    assert night(day(10)).code == 0


def test_what_a_killed_run_left_is_removed_and_what_is_in_use_is_not(tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    with scratch_database() as running:
        left = shutil.copytree(running.folder, tmp_path / "jaxbias-killed")
        with scratch_database():
            assert running.folder.exists() and not left.exists()


def test_a_catalogue_does_not_change_the_long_tail(past):
    shares = [
        jb.audit(day(20), baseline=past, items=items).to_dict()["long_tail_share"]
        for items in (None, pl.DataFrame({"item": range(9000)}))
    ]
    assert shares[0] == shares[1] > 0.1


@pytest.mark.parametrize("module", [bz2, lzma])
def test_a_compressed_log(read, module):
    text = day(0).write_csv().encode()
    assert read(module.compress(text), "log.csv.z")[0] == read(text)[0]
    with pytest.raises(jb.InputError, match="damaged"):
        read(module.compress(text)[:-20], "log.csv.z")


def test_a_released_baseline_opens_whole_and_its_chain_goes_on(tmp_path):
    """Commit 984d579 made it, of the first 8 days with 400 events each."""

    def counts(folder):
        return duckdb.sql(f"FROM '{folder}/counts.parquet' ORDER BY ALL").fetchall()

    assert jb.load_run(RELEASED).data("windows")["events"].values.tolist() == [400] * 8
    quiet = jb.audit(day(8, events=400), baseline=RELEASED, history=tmp_path)
    assert (
        quiet.ok
        and quiet.to_dict()["learned"]
        and counts(quiet.folder)[: len(counts(RELEASED))] == counts(RELEASED)
    )
    assert jb.audit(pushed(day(9, events=400), 3, 0.5), history=tmp_path).alerts[0]["items"][0] == "3"
