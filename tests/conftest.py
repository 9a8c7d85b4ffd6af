import gc
import json
import os
from dataclasses import dataclass
from pathlib import Path

import jax
import pytest
from hypothesis import settings
from typer.testing import CliRunner

from jaxbias.cli import app
from jaxbias.cli.environment import OBJECTS_BETWEEN_COLLECTIONS
from jaxbias.runtime import compiling

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("quick")

# Most of the tests' time is compilation, of programs that run once. Subprocesses inherit this.
OLD_EMITTERS = " --xla_cpu_use_fusion_emitters=false" if jax.__version_info__ < (0, 11) else ""
QUICKER = "--xla_cpu_parallel_codegen_split_count=1 --xla_llvm_disable_expensive_passes=true"
os.environ.setdefault("XLA_FLAGS", f"--xla_backend_optimization_level=0 {QUICKER}{OLD_EMITTERS}")
os.environ.setdefault("JAX_TRACEBACK_IN_LOCATIONS_LIMIT", "0")
jax.config.update("jax_traceback_in_locations_limit", 0)

ROOT = Path(__file__).parent.parent


@pytest.fixture(scope="session", autouse=True)
def compile_once(pytestconfig):
    """Many tests build the same programs, and so does the next run. `--cache-clear` starts afresh."""
    jax.config.update("jax_compilation_cache_dir", str(pytestconfig.cache.mkdir("compiled")))
    # Tracing makes millions of small objects, and a long session keeps as many for the collector to search.
    gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS, 20, 50)
    # Those that the engine expects to run for long are still worth a little optimising.
    compiling._QUICK_TO_RUN["xla_backend_optimization_level"] = 1
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0.03)


@pytest.fixture
def float64():
    with jax.enable_x64(True):
        yield


@pytest.fixture
def root():
    return ROOT


@pytest.fixture
def shared_data():
    folder = ROOT.parent / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the reference data is not at ../shared/data")
    return folder


@dataclass
class Finished:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out, parse_constant=lambda name: pytest.fail(f"{name} in the JSON"))

    def refused(self, *words):
        """Bad input: exit 2, and one message with these words."""
        assert self.code == 2, self
        assert "Traceback" not in self.err
        assert all(word in self.err for word in words), self.err
        return True


@pytest.fixture
def cli(tmp_path, monkeypatch):
    """Runs a command in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def run(*words):
        result = CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)
        return Finished(result.exit_code, result.stdout, result.stderr)

    return run
