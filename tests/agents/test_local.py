import json

import numpy as np
import pytest

import jaxbias as jb
from jaxbias.agents.protocol import Prompt
from jaxbias.pretrained import generation
from jaxbias.pretrained.chat import Chat
from jaxbias.pretrained.checkpoint import Checkpoint
from jaxbias.pretrained.generation import Generator, Request
from jaxbias.pretrained.model import Batch, Model


def logs_after(model, tokens):
    """With no cache. The padding lets one program serve every length."""
    batch = Batch(
        np.array([tokens + [0] * (64 - len(tokens))]), np.zeros((1, 64), int), np.array([len(tokens)])
    )
    logits = model.output(batch)[0].astype(float)
    return logits - np.logaddexp.reduce(logits)


@pytest.mark.parametrize(
    ("kind", "config"), [("gpt2", {"max_position_embeddings": 64}), ("mistral", {"sliding_window": 7})]
)
def test_the_cache_changes_nothing_whatever_the_prompts_share(tiny, load, monkeypatch, kind, config):
    monkeypatch.setattr(generation, "MOST_SLOTS", 200)
    model, random = Model(*load(tiny(kind, **config).save())[:2]), np.random.default_rng(0)
    stem = random.integers(20, size=50).tolist()
    prompts = [stem, stem, stem[:1], *([*stem[:cut], 3, cut % 20] for cut in range(0, 50, 6))]
    requests = [Request(own, 1 + at % 5, scored=[[4], [5, 6], [7]]) for at, own in enumerate(prompts)]
    for at, found in Generator(model).continued(requests):
        tokens, first = list(prompts[at]), logs_after(model, prompts[at])
        for _ in range(requests[at].most):
            tokens.append(int(logs_after(model, tokens).argmax()))
        assert found.tokens == tokens[len(prompts[at]) :]
        expected = [first[4], first[5] + logs_after(model, [*prompts[at], 5])[6], first[7]]
        assert found.log_probabilities == pytest.approx(expected, abs=1e-3)


def test_a_key_with_a_very_low_bias_is_not_seen(tiny, load):
    generator = Generator(Model(*load(tiny("llama").save())[:2]))

    def scores(bias):
        requests = [Request([1, token, 3, 4], 1, scored=[[5]], key_bias=[0, bias, 0, 0]) for token in (2, 9)]
        return [found.log_probabilities[0] for _, found in generator.continued(requests, corrected=2)]

    assert np.ptp(scores(-1e4)) < 1e-5 and np.ptp(scores(0)) > 1e-3


def test_the_correction_that_is_pasted_is_the_one_that_was_tried(tiny):
    model, prompt = jb.LocalModel(tiny("llama").save()), Prompt(" ".join("123456789" * 4), answer="3")
    corrected, code = model.corrected([prompt])
    exec(code, names := {})
    replies = []
    for agent in (corrected, names["model"], model):
        agent.reply_to([prompt], lambda _, reply: replies.append(reply))
    assert replies[0] == replies[1] and replies[0].log_probabilities != replies[2].log_probabilities


def test_a_reply_ends_at_an_end_token_or_at_the_context(tiny):
    folder = tiny("gpt2", max_position_embeddings=12).save()
    words = jb.LocalModel(folder)("1 2 3").split()
    assert len(words) == 9
    (folder / "generation_config.json").write_text(json.dumps({"eos_token_id": [99, int(words[-1])]}))
    assert jb.LocalModel(folder)("1 2 3").split() == words[: words.index(words[-1])]


@pytest.mark.parametrize(
    ("template", "ending"),
    [
        ("{% if tools is not none %}tools{% endif %}", ""),
        ("{% if enable_thinking is defined and enable_thinking is false %}off{% else %}on{% endif %}", "off"),
        ("<think>", "<think>\n</think>\n\n"),
    ],
)
def test_a_chat_is_rendered_with_no_tools_and_no_thinking(tiny, template, ending):
    ((folder := tiny().save()) / "chat_template.jinja").write_text("{{ messages[0].content }}" + template)
    assert Chat(Checkpoint(folder)).render([{"role": "user", "content": "hi"}]) == f"hi{ending}"
