import itertools
import json
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from tokenizers import processors

import jaxbias as jb
from jaxbias.pretrained.checkpoint import Checkpoint
from jaxbias.pretrained.loading import load_model
from jaxbias.pretrained.model import Batch
from jaxbias.pretrained.retrieval.examiners import EXAMINERS, Marks
from jaxbias.pretrained.retrieval.findings import Findings
from jaxbias.pretrained.retrieval.passages import own_trials, read_passages
from jaxbias.pretrained.retrieval.trials import Trial, key_value_trials
from jaxbias.report.retrieval_page import retrieval_page

WORDS = ["?", "[CLS]", "[SEP]", *("".join(letters) for letters in itertools.product("ab", repeat=6))]
PAIR = processors.BertProcessing(("[SEP]", 2), ("[CLS]", 1))
RERANKER = {"architectures": ["BertForSequenceClassification"], "num_labels": 1}
TRIAL = Trial(
    "aaaaaa",
    "aaaaab aaaaba",
    "aaaaab aaaaba bbbbbb",
    ("abbbbb", "babbbb bbabbb"),
    ("bbbabb", "bbbbab aaabbb"),
    tuple(WORDS[20:40]),
)


@pytest.fixture
def wordy(tiny):
    def make(kind, **config):
        model = tiny(kind, vocab_size=len(WORDS), **config)
        model.words, model.template = WORDS, PAIR if kind == "bert" else None
        return model.save()

    return make


def examined(folder):
    checkpoint = Checkpoint(folder)
    family, spec = checkpoint.identify()
    examiner, model = EXAMINERS[type(spec.readout)](checkpoint, spec), load_model(checkpoint, family, spec)[0]
    return examiner.marks(model, TRIAL, [0, 1, 2]), model, checkpoint.tokenizer()


def unpadded(model, ids, types=None):
    return model.output(Batch.of(np.array([ids]), types and np.array([types])))[0].astype(float)


def test_an_answer_has_the_log_probability_of_its_tokens_one_by_one(wordy):
    marks, model, tokenizer = examined(wordy("llama"))
    ids, expected = tokenizer.encode(f"{TRIAL.prompt(1)} {TRIAL.answer}").ids, 0
    for end in (-2, -1):
        logits = unpadded(model, ids[:end])
        expected += logits[ids[end]] - np.logaddexp.reduce(logits)
    assert marks.value[1] == pytest.approx(expected, rel=1e-4)
    first = unpadded(model, ids[:-2])
    assert marks.rank[1] == 1 + np.sum(first[20:40] > first[ids[-2]])


def test_padding_changes_no_embedding_and_no_score(wordy):
    marks, model, tokenizer = examined(wordy("bert"))
    query, *documents = (
        unpadded(model, tokenizer.encode(text).ids)
        for text in (TRIAL.question, TRIAL.document(2), *TRIAL.rivals())
    )
    own, *rivals = np.array(documents) @ query
    assert marks.value[2] == pytest.approx(own, abs=1e-5) and marks.rank[2] == 1 + np.sum(
        np.array(rivals) >= own
    )
    marks, model, tokenizer = examined(wordy("bert", **RERANKER))
    pair = tokenizer.encode(TRIAL.question, TRIAL.document(0))
    assert marks.value[0] == pytest.approx(unpadded(model, pair.ids, pair.type_ids)[0], abs=1e-4)


def test_only_the_relevant_pair_moves(wordy):
    (trial,) = key_value_trials([Checkpoint(wordy("gpt2")).tokenizer()], 6, 1, 0)
    lists = [trial.passages(slot) for slot in range(6)]
    assert [own.index(trial.relevant) for own in lists] == list(range(6))
    assert len({tuple(pair for pair in own if pair != trial.relevant) for own in lists}) == 1
    assert len({trial.answer, *trial.wrong_answers}) == 6 and trial.prompt(0).endswith(
        trial.relevant.split()[0]
    )


def test_the_command_at_two_lengths(cli, wordy):
    done = cli(
        "retrieve", wordy("gpt2"), "--pairs", "4,7", "--slots", 3, "--trials", 3, "--json", "--out", "run"
    )
    short, long = done.json["models"]
    assert (done.code, short["slots"], long["slots"]) == (0, [0, 2, 3], [0, 3, 6])
    stored = jb.load_run("run").data(f"{long['model']}, 7 pairs")
    assert_allclose(stored.log_probability.mean("trial"), long["log_probability"])
    assert_allclose((stored["rank"] == 1).mean("trial"), long["accuracy"])


def findings_of(effects, accuracy, seed=0, trials=40):
    """Trials differ far more than slots do, so only paired differences can show an effect."""
    random = np.random.default_rng(seed)
    values = 5 * random.normal(size=(trials, 1)) + random.normal(0, 0.05, (trials, 5)) + effects
    ranks = 1 + (random.random((trials, 5)) >= accuracy)
    return Findings(
        "m",
        21,
        99,
        [0, 5, 10, 15, 20],
        "log_probability",
        list(map(Marks, values, ranks, [0.05] * trials)),
        [],
    )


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
    assert found.pattern == pattern and words in retrieval_page([found], "", {}).conclusion.answer


def test_picking_the_worst_slot_seldom_makes_a_loss_of_noise():
    alarms = sum((found := findings_of(0.0, 0.5, seed)).loss(found.values).low > 0 for seed in range(400))
    assert alarms <= 0.05 * 400


def write_lines(lines):
    Path("q.jsonl").write_text("\n".join(map(json.dumps, lines)))
    return Path("q.jsonl")


def test_the_forms_of_a_passage_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    lines = [
        {"question": "q", "answer": 7, "passages": ["it is 17", "it is 7", "so 7 it is"]},
        {
            "question": "q",
            "answers": ["x", "Rome"],
            "ctxs": [{"text": "no"}, {"title": "T", "text": "rome", "isgold": True}],
        },
        {"query": "q", "answer": "yes", "passage": "indeed"},
    ]
    trials = own_trials(read_passages(write_lines(lines)), 4, 9, 0)
    assert [(trial.relevant, trial.answer) for trial in trials] == [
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
            ["past its context of 300"],
        ),
        (None, "--pairs 99", ["one token for every model"]),
        (None, "--pairs 2", ["pairs"]),
        (None, "--trials 1", ["trials"]),
    ],
)
def test_a_bad_request(cli, wordy, line, flags, words):
    own = ["--passages", write_lines([line] * 2)] if line else []
    assert cli("retrieve", wordy("gpt2"), *own, *flags.split()).refused(*words)
