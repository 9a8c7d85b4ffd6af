import itertools
import json

import numpy as np
import pytest
from tokenizers import processors

import jaxbias as jb
from jaxbias.agents.retrieval.ranking import Embedding, Reranking
from jaxbias.agents.retrieval.trials import Task, Trial
from jaxbias.api.models import open_interview
from jaxbias.pretrained.checkpoint import Checkpoint
from jaxbias.pretrained.model import Batch

WORDS = ["?", "[CLS]", "[SEP]", *("".join(letters) for letters in itertools.product("ab", repeat=6))]
RERANKER = {"architectures": ["BertForSequenceClassification"], "num_labels": 1}
TRIAL = Trial(
    "aaaaaa",
    ("aaaaab",),
    "aaaaab aaaaba bbbbbb",
    ("abbbbb", "babbbb bbabbb"),
    ("bbbabb", "bbbbab aaabbb"),
    (),
)
MODULES = [{"type": "models.Transformer"}, {"type": "models.Pooling", "path": "1_Pooling"}]


@pytest.fixture
def encoder(tiny):
    def make(config=(), pooling=(), **files):
        model = tiny("bert", vocab_size=len(WORDS), **dict(config))
        model.words, model.template = WORDS, processors.BertProcessing(("[SEP]", 2), ("[CLS]", 1))
        ((folder := model.save()) / "1_Pooling").mkdir(exist_ok=True)
        files |= {"modules": MODULES, "1_Pooling/config": {"pooling_mode": "mean", **dict(pooling)}}
        for name, settings in files.items():
            (folder / f"{name}.json").write_text(json.dumps(settings))
        return folder

    return make


def examined(examiner):
    interview = open_interview(None, False, lambda *_: None, print)
    return examiner.marks(Task("t", [TRIAL], [0, 1, 2]), interview)[0][0]


def alone(examiner, *texts):
    found = examiner.tokenizer.encode(*texts)
    return examiner._model.output(Batch.of(np.array([found.ids]), np.array([found.type_ids])))[0].astype(
        float
    )


def test_padding_changes_no_embedding_and_no_score(encoder):
    marks = examined(model := Embedding(Checkpoint(encoder()), None, None, cut=True))
    query, *documents = (alone(model, text) for text in (TRIAL.question, TRIAL.document(2), *TRIAL.rivals()))
    own, *rivals = np.array(documents) @ query
    assert marks.value[2] == pytest.approx(own, abs=1e-5) and marks.rank[2] == 1 + np.sum(
        np.array(rivals) >= own
    )
    marks = examined(model := Reranking(Checkpoint(encoder(RERANKER)), cut=True))
    assert marks.value[0] == pytest.approx(alone(model, TRIAL.question, TRIAL.document(0))[0], abs=1e-4)


@pytest.mark.parametrize(
    "files", [{"sentence_bert_config": {"max_seq_length": 6}}, {"tokenizer_config": {"model_max_length": 6}}]
)
def test_what_stands_past_the_cut_is_found_by_chance(encoder, write_lines, files):
    lines = [{"question": word, "answer": word, "passage": " ".join([word] * 5)} for word in WORDS[3:]]
    folder, options = encoder(**files), {"passages": write_lines(lines), "pairs": 3, "trials": 60}
    (cut,), (whole,) = (jb.retrieve(folder, cut=own, **options).models for own in (True, False))
    assert 0 < cut["accuracy"][-1] < 0.25 and "cut at 6 tokens" in cut["remarks"][0]
    assert cut["score"][1] == cut["score"][2] and whole["score"][1] != whole["score"][2]


def test_the_settings_of_sentence_transformers_are_honoured(encoder):
    settings = {
        "similarity_fn_name": "dot",
        "truncate_dim": 5,
        "prompts": {"any": "BBBBBA "},
        "default_prompt_name": "any",
    }
    folder = encoder(config_sentence_transformers=settings, sentence_bert_config={"do_lower_case": True})
    marks = examined(model := Embedding(Checkpoint(folder), None, None, cut=True))
    query, document = (alone(model, f"bbbbba {text}") for text in (TRIAL.question, TRIAL.document(0)))
    assert len(query) == 5 and abs(query @ query - 1) > 0.01
    assert marks.value[0] == pytest.approx(query @ document, rel=1e-4)


@pytest.mark.parametrize(
    ("pooling", "files", "name"),
    [
        ({}, {"config_sentence_transformers": {"similarity_fn_name": "manhattan"}}, "similarity_fn_name"),
        (
            {"include_prompt": False},
            {"config_sentence_transformers": {"prompts": {"passage": "p"}}},
            "include_prompt",
        ),
    ],
)
def test_or_they_are_refused_by_name(cli, encoder, text, pooling, files, name):
    folder = encoder(pooling=pooling, **files)
    assert cli("retrieve", folder).refused(name) and cli("measure", folder, "--text", text).refused(name)


def test_an_end_token_that_the_tokenizer_lacks_is_refused(cli, encoder):
    folder = encoder(pooling={"pooling_mode": "lasttoken"}, tokenizer_config={"add_eos_token": True})
    assert Checkpoint(folder).identify()[1].readout.pooling == "last"
    tokenizer = json.loads((folder / "tokenizer.json").read_text())
    (folder / "tokenizer.json").write_text(json.dumps(tokenizer | {"post_processor": None}))
    assert cli("retrieve", folder).refused("add_eos_token")


def test_measure_reads_the_document_prompt(encoder, tmp_path):
    folder = encoder(config_sentence_transformers={"prompts": {"document": "bbbbba "}})
    for name, words in {"bare": WORDS[3:8], "opened": ["bbbbba", *WORDS[3:8]]}.items():
        (tmp_path / name).write_text(" ".join(words))
    by_hand = jb.measure(folder, text=tmp_path / "opened", length=8, document_prompt="")
    assert jb.measure(folder, text=tmp_path / "bare", length=8).influence == pytest.approx(by_hand.influence)


def test_a_finished_model_is_kept_when_a_later_one_is_interrupted(encoder, tmp_path, monkeypatch):
    def interrupted(_):
        raise KeyboardInterrupt

    folder, options, said = encoder(), {"pairs": 3, "trials": 2, "checkpoint": tmp_path / "run"}, []
    with pytest.raises(KeyboardInterrupt):
        jb.retrieve(folder, interrupted, announce=said.append, **options)
    monkeypatch.setattr(Embedding, "_scores", interrupted)
    assert (
        len(jb.retrieve(folder, lambda _: "x", resume=True, **options).models) == 2 and "Finished" in said[-1]
    )
