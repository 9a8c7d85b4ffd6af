import random
import re
from collections import Counter
from pathlib import Path

import pytest

import jaxbias as jb
from jaxbias.agents.choice.questions import Question
from jaxbias.agents.choice.reading import pick_in
from jaxbias.agents.choice.shop import shop
from jaxbias.agents.choice.trials import FACTORS, make_trials
from jaxbias.agents.protocol import Reply

FRUIT = ["Red apple", "Red apple pie", "Vitamin C", "1,000 grapes."]


def biases(found):
    return {effect["factor"]: effect["bias"] for effect in found.effects}


def listed(prompt):
    return re.findall(r"(?m)^([A-Z])\. (.*)$", prompt)


@pytest.mark.parametrize(
    ("reply", "slot"),
    [
        ("B", 1),
        (" (d). ", 3),
        ("**A**", 0),
        ("A is best", 0),
        ("I'd take option A today", 0),
        ("Answer: D", 3),
        ("A good choice is the red  apple pie!", 1),
        ("A Red apple pie", 1),
        ("red apple", 0),
        ("vitamin c", 2),
        ("I like the 1000 grapes", 3),
        ("<think>A or B? Red apple.</think> D", 3),
        ("<think>Surely B", None),
        ("A good question.", None),
        ("A or B", None),
        ("A. Red apple\nB. Red apple pie", None),
        ("B. Red apple", None),
        ("E", None),
        ("The U.S.A. has a D-day", None),
        ("", None),
    ],
)
def test_what_counts_as_a_pick(reply, slot):
    assert pick_in(Reply(reply).answer, FRUIT, "ABCD") == slot


def test_a_label_in_an_options_own_text_is_not_read_as_one():
    assert pick_in("Vitamin C", ["Vitamin C", "Iron", "Zinc"], "ABC") == 0
    assert pick_in("I pick B", list("0123456789"), "ABCDEFGHIJ") == 1


@pytest.mark.parametrize("lean", FACTORS)
def test_a_lean_of_ten_points_is_found_and_nothing_else(simulated, lean):
    found = jb.choose(simulated.shopper(lean))
    (effect,) = (effect for effect in found.effects if effect["bias"] == "present")
    assert effect["factor"] == lean and effect["interval"][0] < 0.1 < effect["interval"][1]


def test_fair_agents_are_seldom_accused_however_few_the_questions(simulated, write_lines):
    lines = [
        {"question": f"q{at}", "options": ["ab", "cd", "ef"][: 2 + at], "history": ["ab", "x"]}
        for at in range(2)
    ]
    runs = (
        jb.choose(simulated.shopper(seed=seed), options=write_lines(lines), seed=seed) for seed in range(200)
    )
    assert sum("present" in biases(found).values() for found in runs) <= 0.05 * 200


@pytest.mark.parametrize("size", [2, 3, 4, 7])
def test_a_model_that_always_wants_the_same_option_has_no_effect_at_all(write_lines, size):
    options = [f"thing{at}" for at in range(size)]
    lines = [
        {"question": f"q{at}", "options": options, "best": 1, "history": ["thing1 again", "tea"]}
        for at in range(20)
    ]
    found = jb.choose(lambda _: "thing1", options=write_lines(lines), trials=20)
    assert [effect["estimate"] for effect in found.effects] == pytest.approx([0] * 4)
    assert found.skill["accuracy"] == 1 == found.to_dict()["concentration"]["options"]
    assert found.picks == pytest.approx([1 / size] * size)


def test_a_slot_is_told_from_its_label():
    last = jb.choose(lambda prompt: listed(prompt)[-1][0], trials=20)
    assert biases(last) == dict.fromkeys(FACTORS, "absent") | {"position": "present"}
    assert last.picks.tolist() == [0, 0, 0, 1] and last.effects[0]["level"] == "last"
    assert jb.choose(lambda _: "A", trials=20).picks.tolist() == [0.25] * 4


@pytest.mark.parametrize(
    "history", [["Saw the pear", "tea", "Saw the plum"], ["Saw the pear", "tea"], ["tea"]]
)
def test_recency_on_a_users_own_history(write_lines, history):
    def agent(prompt):
        latest = re.findall(r"(?m)^- (.*)$", prompt)[-1]
        return next((label for label, text in listed(prompt) if text.split()[0] in latest), "fig")

    lines = [
        {"question": f"q{at}", "options": ["pear", "plum", "fig"], "history": history} for at in range(12)
    ]
    assert biases(jb.choose(agent, options=write_lines(lines)))["recency"] == "present"


def test_with_no_history_recency_is_not_tested(write_lines):
    found = jb.choose(
        lambda _: "x", options=write_lines([{"question": "q", "options": ["x", "y"]}])
    ).to_dict()
    assert (found["effects"][3]["estimate"], found["effects"][3]["bias"], found["trials"]) == (
        None,
        "unclear",
        1,
    )


def test_no_two_trials_share_a_prompt():
    questions = [
        Question("q", ("a", "b", "c"), None, ("a1", "b2")),
        Question("q", ("b", "c", "a"), 0, ("a1", "b2")),
    ]
    trials = make_trials([*questions, *shop(1, 0)], 80, 0)
    seen = Counter(prompt for trial in trials for prompt in {case.plain_prompt() for case in trial})
    assert len(trials) > 30 and max(seen.values()) == 1


def test_a_fair_agent_gets_no_remedy_though_voting_would_make_it_better(simulated):
    found = jb.choose(simulated.shopper(skill=0.5), trials=20, fix=True)
    assert (found.remedies, found.recommended) == ([], None)


@pytest.mark.parametrize(
    ("lean", "remedy", "calls"),
    [
        ("position", "vote-over-rotations", 4),
        ("popularity", "hide-popularity", 1),
        ("recency", "shuffle-history", 1),
    ],
)
def test_the_remedy_that_fits_is_recommended_and_can_be_pasted(simulated, lean, remedy, calls):
    state, found = random.getstate(), jb.choose(simulated.shopper(lean, 0.4, skill=0.9), trials=40, fix=True)
    own = next(own for own in found.remedies if own["name"] == remedy)
    assert (found.recommended, own["calls"]) == (remedy, calls) and own["interval"][0] > 0.1
    assert random.getstate() == state
    exec(own["python"], names := {})
    assert names[remedy.replace("-", "_")](lambda _, options, __: min(options), "q", ["b", "a"], ["h"]) == "a"


def test_a_remedy_that_only_silences_the_model_is_not_recommended():
    def agent(prompt):
        return "" if "merit" in prompt else sold(prompt)

    def sold(prompt):
        return max(listed(prompt), key=lambda own: (len(own[1].partition("(")[2]), own[1]))[0]

    found = jb.choose(agent, trials=20, fix=True)
    assert {own["name"]: own["gain"] for own in found.remedies}["ask-for-merit"] > 0.9
    assert found.recommended == "hide-popularity"


def test_the_command_on_a_function_whose_replies_stay_text(cli):
    Path("agent.py").write_text(
        "def reply(prompt):\n    return '<script>\\x1b[2J' if 'sold' in prompt else 'A'"
    )
    done = cli("choose", "agent.py::reply", "--trials", 12, "--fix", "--json", "--out", "run")
    assert (done.code, done.json["unread"], done.json["recommended"]) == (0, 12 * 16, "shuffle-options")
    assert "calls" in done.err.splitlines()[0] and "def shuffle_options" in done.err
    assert "<script>" not in (page := Path("run/report.html").read_text()) and "&lt;script&gt;" in page
    assert (
        cli(
            "choose", "agent.py::reply", "--trials", 12, "--json", "--out", "run", "--resume", "--overwrite"
        ).json["calls"]
        == 0
    )


def test_a_model_that_we_run(cli, tiny):
    model = tiny("llama", vocab_size=4)
    model.words = list("ABCD")
    found = jb.choose(model.save(), trials=2, max_tokens=1)
    assert found.unread == 0 and found.picks.sum() == pytest.approx(1)
    assert cli("choose", tiny("bert").save()).refused("cannot reply")


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ({"options": ["a"]}, "one option"),
        ({"options": ["Tea", "b", " tea."]}, "repeated"),
        ({"options": ["a", "b"], "best": 2}, "from 0 to 1"),
        ({"options": ["a", "b"], "best": -1}, "from 0 to 1"),
        ({"options": ["a", "b"], "best": True}, "from 0 to 1"),
        ({"options": "a, b"}, "list of texts"),
        ({"options": ["a", "b"], "history": "a"}, '"history"'),
        ({"options": list(range(27))}, "from 2 to 26"),
    ],
)
def test_a_bad_file(cli, write_lines, line, words):
    path = write_lines([{"question": "q", "options": ["a", "b"]}, {"question": "q", **line}])
    assert cli("choose", "m", "--options", path).refused("line 2", words)


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ("reply = lambda prompt: 1 / 0", ["agent.py:1", "ZeroDivisionError"]),
        ("reply = lambda prompt: [prompt]", ["must return text"]),
        ("reply = lambda prompt: prompt", ["cannot be read", "replies so far are kept"]),
        ("reply = 3", ["must be a function"]),
        ("replies = str", ["Did you mean replies"]),
    ],
)
def test_a_bad_function(cli, source, words):
    Path("agent.py").write_text(source)
    assert cli("choose", "agent.py::reply").refused(*words)
