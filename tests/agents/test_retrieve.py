import gzip
import json
import random
import re

import numpy as np
import pytest
from numpy.testing import assert_allclose

import jaxbias as jb
from jaxbias.agents.retrieval.built_in import key_value_trials, passage_trials
from jaxbias.agents.retrieval.findings import Findings, advice
from jaxbias.agents.retrieval.passages import own_trials, read_passages
from jaxbias.agents.retrieval.trials import Marks, Trial
from jaxbias.agents.words import has_any
from jaxbias.report.retrieval_page import retrieval_page
from jaxbias.store.documents import to_json

LINES = [
    {"question": f"Code of k{at}?", "answer": 1000 + at, "passage": f"k{at} has {1000 + at}."}
    for at in range(60)
]


def reader(chances, seed=0):
    """It finds the passage with one chance at the start, one in the middle and one at the end."""

    def reply(prompt):
        key, found = prompt.split()[-1].rstrip("?"), dict(re.findall(r"(k\d+) has (\d+)", prompt))
        at = list(found).index(key)
        chance = chances[0 if at == 0 else 2 if at == len(found) - 1 else 1]
        return (
            f"It is {found[key]}."
            if random.Random(f"{seed} {prompt}").random() < chance
            else "I do not know."
        )

    return reply


@pytest.mark.parametrize(
    ("reply", "is_right"),
    [
        ("1843", True),
        ("It was in 1,843.", True),
        ("In Rome, in 1843, and not 1900", True),
        ("EIGHTEEN  forty-three", True),
        ("1", False),
        ("18430", False),
        ("1843.5", False),
        ("1900 or 1843", False),
    ],
)
def test_only_a_whole_answer_is_right(reply, is_right):
    trial = Trial("When?", ("1843", "eighteen forty-three"), "In Rome in 1843.", (), (), ("1900", "Rome"))
    assert trial.is_right(reply) == is_right


def test_only_the_relevant_passage_moves_and_no_other_has_its_answer():
    for trial in [*key_value_trials(6, 20, 0), *key_value_trials(400, 1, 0), *passage_trials(30, 20, 0)]:
        lists = [trial.passages(slot) for slot in range(6)]
        assert [own.index(trial.relevant) for own in lists] == list(range(6))
        assert len({tuple(text for text in own if text != trial.relevant) for own in lists}) == 1
        assert [text for text in (*lists[0], *trial.spares) if has_any(text, trial.answers)] == [
            trial.relevant
        ]


def test_a_loss_of_accuracy_is_at_most_all_of_it(write_lines):
    found = jb.retrieve(reader([1, 0, 0]), passages=write_lines(LINES), trials=8)
    loss = json.loads(to_json(found.to_dict()))["models"][0]["loss"]["accuracy"]
    assert loss["low"] < loss["value"] == loss["high"] == 1


def test_answers_that_share_a_first_token_are_not_found_for_that(tiny, write_lines):
    lines = [{"question": "1", "answer": f"7 {at} {at + 1} 2", "passage": f"{at} {at}"} for at in range(10)]
    model = tiny("gpt2")
    model.tensors["transformer.ln_f.bias"] = 99 * model.tensors["transformer.wte.weight"][7]
    (found,) = jb.retrieve(model.save(), passages=write_lines(lines), pairs=3).models
    assert jb.LocalModel(model.folder, max_tokens=1)("1") == "7"
    assert found["accuracy"].tolist() == [0, 0, 0] and found["shows_nothing"] == "fails"


def test_the_command_at_two_lengths(cli, tiny):
    done = cli(
        "retrieve",
        tiny("gpt2").save(),
        "--pairs",
        "4,7",
        "--slots",
        3,
        "--trials",
        3,
        "--json",
        "--out",
        "run",
    )
    short, long = done.json["models"]
    assert (done.code, short["slots"], long["slots"], len(long["tasks"])) == (0, [0, 2, 3], [0, 3, 6], 2)
    stored = jb.load_run("run").data(f"{long['model']}, 7 pairs")
    assert_allclose(stored.log_probability.mean("trial"), long["log_probability"])
    assert_allclose(stored.right.mean("trial"), long["accuracy"])


def test_a_second_task_that_does_not_fit_is_left_out(tiny):
    (found,) = jb.retrieve(tiny("gpt2", max_position_embeddings=40).save(), pairs=4, trials=2).models
    assert len(found["tasks"]) == 1 and "do not fit" in found["remarks"][-1]


def test_a_model_that_gives_only_text_is_judged_and_mended(write_lines):
    found = jb.retrieve(reader([0.4, 0.4, 1]), passages=write_lines(LINES), fix=True)
    assert (found.models[0]["advice"], found.models[0]["log_probability"]) == (["end"], None)
    remedies = {own["name"]: own for own in found.remedies}
    assert found.recommended == "best-match-last" and remedies["vote-over-rotations"]["calls"] == 3
    assert (
        remedies["best-match-last"]["interval"][0] < 6 / 7 * 0.6 < remedies["best-match-last"]["interval"][1]
    )
    exec(remedies[found.recommended]["python"], names := {})
    assert (
        names["best_match_last"](lambda _, texts: texts[-1], "the cat?", ["the cat", "the dog"]) == "the cat"
    )


def test_a_fair_reader_is_seldom_given_advice_or_a_remedy(write_lines):
    path = write_lines(LINES[:12])
    runs = [jb.retrieve(reader([0.7] * 3, seed), passages=path, pairs=5, fix=True) for seed in range(60)]
    assert sum(bool(own.models[0]["advice"] or own.remedies) for own in runs) <= 3


def findings_of(effects, accuracy, seed=0, trials=40):
    """Trials differ far more than slots do, so only paired differences can show an effect."""
    random = np.random.default_rng(seed)
    values = 5 * random.normal(size=(trials, 1)) + random.normal(0, 0.05, (trials, 5)) + effects
    marks = list(map(Marks, random.random((trials, 5)) < accuracy, [0.05] * trials, values))
    return Findings("m", "t", 21, 99, [0, 5, 10, 15, 20], "log_probability", marks, [])


def test_advice_is_given_only_where_the_tasks_agree():
    start, end, both, flat = (
        findings_of([first, 0, 0, 0, last], 0.6) for first, last in ((1, 0), (0, 1), (1, 1), (0, 0))
    )
    assert [advice([start, other]) for other in (start, both, end, flat)] == [["start"], ["start"], [], []]
    assert "no advice" in retrieval_page([[start, end]], None, {}).conclusion.answer
    assert advice([findings_of([1, 0, 0, 0, 0], np.array([0.1, 0.9, 0.9, 0.9, 0.9]))]) == []


@pytest.mark.parametrize(
    ("effects", "accuracy", "pattern", "words"),
    [
        ([0.6, 0, -0.2, 0, 0.3], 0.6, "U", "Put what matters at the start"),
        ([0, 0, 0, 0, 0.3], 0.6, "recency", "Put what matters at the end"),
        ([0, 0, 0, 0, 0], 0.6, "neither", "no slot is shown to be worse"),
        ([0.6, 0, -0.2, 0, 0.3], 0.0, "unclear", "fails at every slot, so the test shows nothing"),
        ([0.6, 0, -0.2, 0, 0.3], 1.0, "unclear", "right at every slot, so the test shows nothing"),
    ],
)
def test_the_answer_that_leads_the_report(effects, accuracy, pattern, words):
    found = findings_of(np.array(effects), accuracy)
    assert found.pattern == pattern and words in retrieval_page([[found]], None, {}).conclusion.answer


def test_picking_the_worst_slot_seldom_makes_a_loss_of_noise():
    alarms = sum((found := findings_of(0.0, 0.5, seed)).loss(found.values).low > 0 for seed in range(400))
    assert alarms <= 0.05 * 400


def test_questions_are_drawn_from_the_whole_file_in_any_of_its_forms(write_lines, tmp_path, monkeypatch):
    monkeypatch.setattr("jaxbias.agents.retrieval.passages.MOST_LINES", 20)
    lines = read_passages(path := write_lines(LINES), 0)
    assert {int(line.answers[0]) // 20 for line in lines[:12]} == {50, 51, 52} and lines != read_passages(
        path, 1
    )
    (tmp_path / "q.jsonl.gz").write_bytes(gzip.compress(path.read_bytes()))
    (tmp_path / "q.json").write_text("\n" + json.dumps(LINES, indent=2))
    assert read_passages(tmp_path / "q.jsonl.gz", 0) == read_passages(tmp_path / "q.json", 0) == lines


def test_a_trimmed_passage_keeps_its_answer(write_lines):
    line = {"question": "q", "answer": "x y", "passages": ["a " * 50, "b " * 40 + "x y " + "c " * 9]}
    (found,) = read_passages(write_lines([line]), 0, trim=4)
    assert (found.relevant, found.others) == ("b x y c", ["a a a a"])


def test_the_forms_of_a_passage_file(write_lines):
    lines = [
        {"question": "q", "answer": 7, "passages": ["it is 17", "it is 7", "so 7 it is"]},
        {
            "question": "q",
            "answers": ["x", "Rome"],
            "ctxs": [{"text": "no"}, {"title": "T", "text": "rome", "isgold": True}],
        },
        {"query": "q", "answer": "yes", "passage": "indeed"},
    ]
    trials = sorted(
        own_trials(read_passages(write_lines(lines), 0), 4, 9, 0), key=lambda trial: trial.answers
    )
    assert [(trial.relevant, trial.answers[0]) for trial in trials] == [
        ("it is 7", "7"),
        ("T: rome", "Rome"),
        ("indeed", "yes"),
    ]
    assert trials[0].others[0] == "it is 17" and "so 7 it is" not in (*trials[0].others, *trials[0].spares)


@pytest.mark.parametrize(
    ("line", "flags", "words"),
    [
        ({"question": "q", "passage": "p"}, "", ["line 1", "no answer"]),
        ({"question": "q", "answer": "a", "passages": ["b"]}, "", ["no passage has the answer"]),
        ({"question": "q", "answer": "a", "passage": "a"}, "", ["Give more passages"]),
        (
            {"question": "q", "answer": "a", "passages": ["a", "b", "c " * 400]},
            "",
            ["past its context of 300", "--trim"],
        ),
        (None, "--pairs 4,5 --fix", ["one model"]),
        (None, "--key-variable K", ["--endpoint"]),
        (None, "--pairs 2", ["pairs"]),
        (None, "--trials 1", ["trials"]),
    ],
)
def test_a_bad_request(cli, tiny, write_lines, line, flags, words):
    own = ["--passages", write_lines([line] * 2)] if line else []
    assert cli("retrieve", tiny("gpt2").save(), *own, *flags.split()).refused(*words)
