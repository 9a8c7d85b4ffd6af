from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from jaxbias.recsys.loop.arms import Arm
from jaxbias.recsys.loop.decision import decide
from jaxbias.recsys.loop.result import Harm
from jaxbias.recsys.loop.simulation import Run
from jaxbias.report.loop_decision import conclude_loop
from jaxbias.runtime.estimates import Estimate

ARMS = [Arm(0.8), Arm(0.8, "reranking", 0.2), Arm(0.8, "reranking", 0.6), Arm(0.8, "correction", 0.5)]


def runner(cost, lucky=()):
    """Reranking costs `cost` of the recall for each unit of strength. Correction costs half, but for lucky seeds."""

    def one(arm, seed):
        noise = np.random.default_rng([seed, round(100 * arm.strength)]).normal(0, 0.002)
        recall = 1 - cost * arm.of("reranking") - arm.of("correction") * (seed not in lucky) + noise
        point = dict.fromkeys(("hhi", "gini", "tail_survival"), 1.0)
        return Run(
            [point | {"recall_at_10": recall, "exposure_hhi": np.exp(-arm.strength - arm.of("correction"))}],
            *[None] * 3,
        )

    return lambda arms, seeds: {arm: [one(arm, seed) for seed in seeds] for arm in arms}


def test_the_search_goes_between_the_strengths_and_luck_is_not_confirmed():
    run = runner(0.055, lucky=range(3))
    found = decide(run(ARMS, range(3)), run, 0.97)
    assert found.recommended.mitigation == "reranking" and 0.2 < found.recommended.strength < 0.6
    assert found.recommended.recall_at_10.low >= 0.97 and not found.confirmation[0].confirmed


def test_none_may_qualify():
    run = runner(1.0)
    assert decide(run(ARMS, range(3)), run, 0.97).recommended is None


def test_the_headline_names_the_harm_where_it_shows():
    levels = {
        "hhi": (0.006, 0.006),
        "gini": (0.68, 0.8),
        "tail_survival": (0.74, 0.52),
        "recall_at_10": (0.3, 0.3),
    }
    harm = {
        key: Harm(control=a, following=b, change=Estimate.around(b - a, 0.01))
        for key, (a, b) in levels.items()
    }
    found = conclude_loop(SimpleNamespace(harm=harm, seeds=3, feedback=[{"agent_share": 0.8}], search=[]))
    assert (
        found.answer.endswith("Gini from 0.68 to 0.8 and the tail's survival from 0.74 to 0.52.")
        and found.tone == "bad"
    )


@pytest.fixture
def loop(cli, write_log, walks):
    def run(source, *flags):
        Path("mine.py").write_text(f"import jaxbias as jb\n{source}")
        return cli(
            "rec",
            "loop",
            write_log(*walks),
            "--recommender",
            "mine.py::Mine",
            "--shares",
            0.8,
            "--rounds",
            2,
            *flags,
        )

    return run


def test_a_decision_for_a_recommender_in_a_file(loop):
    done = loop("Mine = jb.rec.Popularity", "--mitigations", "reranking", "--keep-recall", 0.5, "--json")
    best = done.json["recommended"]
    assert (
        best["recall_at_10"]["low"] >= 0.5
        and best["exposure_hhi"]["high"] < 1
        and f"Use {best['name']}." in done.err
    )
    assert loop("Mine = jb.rec.Popularity", "--keep-recall", 97).refused("at most 1")


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("1 / 0", ["Mine.score failed", "mine.py:3", "ZeroDivision"]),
        ("[['x']]", ["array of numbers"]),
        ("[[7, 9]]", ["no items"]),
    ],
)
def test_a_recommender_that_fails(loop, body, words):
    assert loop(f"class Mine:\n    def score(self, histories): return {body}").refused(*words)
