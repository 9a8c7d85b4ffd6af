import pytest

from jaxbias.recsys.probes import findings


def points(*values):
    return [
        {"at": at, "y": {"value": value, "low": value - 0.1, "high": value + 0.1}, "formula": at}
        for at, value in enumerate(values)
    ]


@pytest.mark.parametrize(
    ("values", "verdict"),
    [
        ((0, 1, 2), "agrees"),
        ((0, 2, 1), "disagrees"),
        ((0, 0.1, 0.05), "unclear"),
        ((1, 0.85, 0.7), "disagrees"),
    ],
)
def test_rises(values, verdict):
    assert findings.rises(points(*values), "y")[1] == verdict


@pytest.mark.parametrize(("values", "verdict"), [((1.1, 2), "agrees"), ((1.5, 2), "disagrees")])
def test_matches_is_judged_at_its_worst_point(values, verdict):
    measured = f"{values[0]} against 1, at at 1"
    assert findings.matches(points(0, *values)[1:], "y", "formula", "at") == (measured, verdict)


def test_a_wide_interval_is_no_agreement():
    wide = [{"at": 1, "y": {"value": 1.0, "low": 0.5, "high": 1.5}, "formula": 1.1}]
    assert findings.matches(wide, "y", "formula", "at")[1] == "unclear"


def test_a_bias_that_rises_and_falls_is_present():
    found = findings.finding("feedback", "It rises", *findings.rises(points(0, 2, 1), "y"), is_bias=True)
    assert (found["verdict"], found["bias"]) == ("disagrees", "present")
