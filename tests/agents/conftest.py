import json
import runpy
from pathlib import Path
from types import SimpleNamespace

import pytest


@pytest.fixture(scope="session")
def simulated():
    return SimpleNamespace(
        **runpy.run_path(str(Path(__file__).parents[2] / "benchmarks" / "simulated_agents.py"))
    )


@pytest.fixture
def write_lines(tmp_path):
    def write(lines):
        (path := tmp_path / "q.jsonl").write_text("\n".join(map(json.dumps, lines)))
        return path

    return write
