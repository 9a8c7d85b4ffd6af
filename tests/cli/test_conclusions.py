"""A summary and its report open with the answer, how sure it is, and what to do next."""

import pytest

CLAIM = """import jaxbias as jb
c = jb.Claim("c", "", {"x": jb.Range(0.0, 2.0)}, lambda x: x * x, jb.at_most(lambda x: x))"""


@pytest.mark.parametrize(
    ("command", "answer", "tone"),
    [
        ("verify c.py", "c is refuted at x=2.", "bad"),
        ("verify c.py --set x=0:1:5", "c holds.", "good"),
        ("falsify c.py", "c is refuted at x=2.", "bad"),
        ("prove c.py --set x=0:1:5", "c is proved.", "good"),
        ("tighten c.py", "The best constant found", "neutral"),
        ("sensitivity c.py --samples 256", "x matters most", "neutral"),
        ("solve c.py --for x --target 9", "The target 9 is out of reach", "bad"),
        ("rollout --layers 2 --length 32", "Pattern: ", "bad"),
    ],
)
def test_the_conclusion_comes_first(cli, tmp_path, command, answer, tone):
    (tmp_path / "c.py").write_text(CLAIM)
    first, second, third, *_ = cli(*command.split(), "--out", "run").out.splitlines()
    assert (first[: len(answer)], second[:9], third[:5]) == (answer, "How sure:", "Next:")
    page = (tmp_path / "run" / "report.html").read_text(encoding="utf-8").partition("</h1>")[2]
    assert " ".join(page.split()).startswith(f'<div class="conclusion {tone}"> <p class="answer">{answer}')


def test_an_empty_middle_gets_no_ratios(cli):
    first, *_ = cli(*"rollout --layers 2 --length 64 --mask sliding --window 3".split()).out.splitlines()
    assert first.endswith("The middle half has no influence, or too little to represent.")
