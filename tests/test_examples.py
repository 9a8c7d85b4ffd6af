"""The worked examples print what their docstrings say that they print."""

import runpy

import pytest


@pytest.mark.parametrize(
    "name",
    [
        "recency_budget",
        "agent_share",
        pytest.param("review_threshold", marks=pytest.mark.slow),
        "flatten_trough",
    ],
)
def test_a_recipe(root, capsys, name):
    names = runpy.run_path(str(root / "examples" / f"{name}.py"), run_name="__main__")
    printed = capsys.readouterr().out.splitlines()[:2]
    assert len(printed) == 2
    assert all(line in names["__doc__"] for line in printed), printed
