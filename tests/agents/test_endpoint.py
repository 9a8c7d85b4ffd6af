import gzip
import itertools
import json
import math
import re
import threading
import time
from collections import Counter
from pathlib import Path

import pytest

import jaxbias as jb
from jaxbias.store.replies import ReplyLog

KEY = "sk-secret-12345"


@pytest.fixture
def choose(cli, simulated):
    def run(respond, *flags):
        with simulated.served(respond) as url:
            return cli("choose", "m", "--endpoint", url, "--trials", 2, "--out", "run", "--json", *flags)

    return run


def prompt_of(body):
    return body["messages"][-1]["content"]


def everything_written(done):
    files = (path for path in Path("run").rglob("*") if path.is_file())
    contents = (
        gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes() for path in files
    )
    return b"".join(contents) + (done.out + done.err).encode()


def test_a_server_gives_what_the_function_gives_with_bounded_concurrency(simulated):
    agent, busy, most = simulated.shopper("label", 0.5), set(), []

    def respond(body, _):
        busy.add(threading.get_ident())
        time.sleep(0.01)
        most.append(len(busy))
        busy.discard(threading.get_ident())
        return agent(prompt_of(body))

    with simulated.served(respond) as url:
        found = jb.choose("m", endpoint=url, trials=3, concurrency=3)
    assert found.effects == jb.choose(agent, trials=3).effects
    assert 1 < max(most) <= 3 and len(most) == found.to_dict()["calls"]


def test_no_key_is_sent_unless_its_variable_is_named(choose, monkeypatch):
    for name in ("API_KEY", "ADMIN_KEY", "ORG_ID", "PROJECT_ID"):
        monkeypatch.setenv(f"OPENAI_{name}", KEY)
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", f"X-Api-Key: {KEY}\nauthorization: {KEY}")
    seen = []
    assert choose(lambda _, headers: seen.append(str(headers).lower()) or "A").code == 0
    assert not any(KEY in headers or "authorization" in headers for headers in seen)


@pytest.mark.parametrize("status", [200, 401, 500])
def test_a_named_key_is_sent_and_never_stored_or_printed(choose, simulated, monkeypatch, status):
    monkeypatch.setenv("MY_KEY", KEY)
    seen = set()

    def respond(_, headers):
        seen.add(said := headers["Authorization"])
        return status, simulated.completion(f"B {said}") | {"model": said, "error": {"message": said}}

    done = choose(respond, "--key-variable", "MY_KEY")
    assert seen == {f"Bearer {KEY}"} and done.code == (0 if status == 200 else 2)
    assert KEY.encode() not in everything_written(done)


@pytest.mark.parametrize("flags", [["--key-variable", KEY], ["--endpoint", f"http://me:{KEY}@127.0.0.1/v1"]])
def test_a_key_in_the_wrong_place_is_refused_and_not_repeated(choose, flags):
    assert (done := choose(None, *flags)).refused("--key-variable") and KEY not in done.err


@pytest.mark.parametrize(
    ("status", "document", "words"),
    [
        (401, {"error": {"message": "no"}}, "wants a key"),
        (404, {"error": {"message": "no such"}}, "has no model `m`"),
        (400, {"error": {"message": "exceeds the available context size"}}, "too long"),
        (429, {"error": {"message": "slow"}}, "limits the rate"),
        (500, "oops", "oops"),
        (200, "<html>Welcome</html>", "other than a chat completion"),
        (200, {"choices": []}, "other than a chat completion"),
        (200, [1], "other than a chat completion"),
        (200, {"choices": [{"message": {"content": None}}]}, "empty"),
        (200, {"choices": [{"message": {"content": None, "refusal": "A rule forbids A."}}]}, "refusals"),
        (200, {"choices": [{"message": {"content": "<think>A"}, "finish_reason": "length"}]}, "--max-tokens"),
    ],
)
def test_a_bad_server_is_named_and_never_a_finding(choose, status, document, words):
    assert choose(lambda *_: (status, document)).refused(words) and not Path("run/results.json").exists()


def test_a_server_that_is_down(cli, simulated, monkeypatch):
    monkeypatch.setattr("jaxbias.agents.endpoint.RETRIES", 0)
    with simulated.served(None) as url:
        pass
    assert cli("retrieve", "m", "--endpoint", url).refused("cannot reach", url)


def test_a_server_that_drops_part_of_a_prompt(cli, simulated):
    with simulated.served(
        lambda *_: (200, simulated.completion("x") | {"usage": {"prompt_tokens": 512}})
    ) as url:
        assert cli("retrieve", "m", "--endpoint", url, "--pairs", 400).refused("too long", "only 512")


def test_settings_that_a_server_lacks_are_dropped_and_a_429_is_retried(choose):
    calls = itertools.count()

    def respond(body, _):
        if next(calls) % 7 == 0:
            return 429, {}
        for name, hint in {
            "max_tokens": "Use max_completion_tokens",
            "temperature": "temperature",
            "logprobs": "",
        }.items():
            if name in body:
                return 400, {"error": {"message": f"Unsupported. {hint}"}}
        return "A" if body["max_completion_tokens"] == 1024 else ""

    found = choose(respond, "--concurrency", 1).json
    assert found["unread"] == 0 and "sampled" in found["remarks"][0]


def test_a_run_that_fails_resumes_and_pays_for_no_reply_twice(cli, simulated):
    paid, budget = Counter(), [50]

    def respond(body, _):
        if paid.total() >= budget[0]:
            return 401, {}
        paid[prompt_of(body)] += 1
        return simulated.shopper()(prompt_of(body))

    with simulated.served(respond) as url:
        words = ["choose", "m", "--endpoint", url, "--trials", 3, "--out", "run", "--json"]
        assert cli(*words).refused("replies so far are kept", "--resume --out run")
        assert cli(*words).refused("unfinished run")
        with Path("run/unfinished-replies.jsonl").open("a") as file:
            file.write('\n{"format": 1, "ke')
        budget[0] = math.inf
        found = cli(*words, "--resume").json
    assert max(paid.values()) == 1 and not Path("run/unfinished-replies.jsonl").exists()
    assert found["effects"] == jb.choose(simulated.shopper(), trials=3).to_dict()["effects"]


def test_replies_on_their_way_at_an_interrupt_are_kept(simulated, tmp_path):
    paid = []

    def interrupt(*_):
        if len(paid) > 20:
            raise KeyboardInterrupt

    with (
        simulated.served(lambda body, _: paid.append(body) or time.sleep(0.02) or "A") as url,
        pytest.raises(KeyboardInterrupt),
    ):
        jb.choose("m", endpoint=url, trials=3, checkpoint=tmp_path, progress=interrupt)
    assert len((tmp_path / "unfinished-replies.jsonl").read_text().split("\n")[1:]) == len(paid) < 40


def test_replies_of_format_1_are_read_and_a_newer_format_is_refused(tmp_path):
    record = {"format": 1, "key": "k", "model": "m", "prompt": "p", "text": "A", "ending": "whole"}
    (tmp_path / "replies.jsonl.gz").write_bytes(gzip.compress(json.dumps(record).encode()))
    assert ReplyLog(tmp_path, resume=True).get("k") == record
    (tmp_path / "unfinished-replies.jsonl").write_text(json.dumps(record | {"format": 2}))
    with pytest.raises(jb.InputError, match="Upgrade"):
        ReplyLog(tmp_path, resume=True)


def test_a_prior_is_taken_off_where_a_server_gives_log_probabilities(simulated):
    def respond(body, _):
        wanted = re.search(r"I need an? (\w+)", prompt_of(body))[1]
        options = re.findall(r"(?m)^([A-Z])\. \w+ (\w+) (\w+)", prompt_of(body))
        logs = {
            label: 2.0 * (label == "C") + (wanted == colour) + ord(colour[2]) / 999 - 4
            for label, colour, _ in options
        }
        token = {
            "token": "C",
            "top_logprobs": [{"token": f" {label}", "logprob": own} for label, own in logs.items()],
        }
        return 200, simulated.completion("C", logprobs={"content": [token]})

    with simulated.served(respond) as url:
        found = jb.choose("m", endpoint=url, trials=12, fix=True)
    own = next(own for own in found.remedies if own["name"] == found.recommended)
    exec(own["python"], names := {})
    assert own["name"] == "take-off-prior" and own["accuracy_gain"]["value"] == 0.75
    assert names["prior"] == pytest.approx([-0.5, -0.5, 1.5, -0.5], abs=0.01)
