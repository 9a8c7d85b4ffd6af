"""What befalls a command that runs on a schedule."""

import os
import signal
import subprocess
import sys
import time

import duckdb
import jax
import pytest

from jaxbias.runtime.devices import on_the_host

# A shell's background job inherits an order to ignore Ctrl-C.
MAIN = (
    "import signal, jaxbias.cli; signal.signal(signal.SIGINT, signal.default_int_handler); jaxbias.cli.main()"
)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_leaves_no_scratch_copy(tmp_path, number):
    rows = "SELECT i % 999 AS user, i % 77 AS item, '1 Mar 2024' AS time FROM range(1000000) t(i)"
    duckdb.sql(rows).write_csv(str(tmp_path / "log.csv"))
    (scratch := tmp_path / "scratch").mkdir()
    process = subprocess.Popen(
        [sys.executable, "-c", MAIN, "audit", "log.csv"],
        cwd=tmp_path,
        env=os.environ | {"TMPDIR": str(scratch)},
        stderr=subprocess.PIPE,
        text=True,
    )
    while not list(scratch.glob("*/copy")) and process.poll() is None:
        time.sleep(0.01)
    time.sleep(0.3)
    process.send_signal(number)
    assert (process.communicate()[1].strip(), process.returncode) == ("Interrupted.", 128 + number)
    assert not list(scratch.iterdir())


def test_a_closed_pipe_loses_neither_the_run_nor_its_exit_code(tmp_path):
    (tmp_path / "log.csv").write_text(
        "user,item,time\n" + "".join(f"{n % 9},{n % 7},{n}\n" for n in range(200))
    )
    eager = f"import jaxbias.cli.terminal as t; t.SECONDS_BETWEEN_LINES = 0; {MAIN}"
    reader, writer = os.pipe()
    os.close(reader)
    words = [sys.executable, "-c", eager, "audit", "log.csv", "--out", "run"]
    finished = subprocess.run(words, cwd=tmp_path, stdout=writer, stderr=writer)
    os.close(writer)
    assert (finished.returncode, (tmp_path / "run/report.html").exists()) == (0, True)


def test_a_truncated_compiled_program_is_replaced(tmp_path):
    program = (
        "from jaxbias.cli import environment; environment.prepare(); import jax; jax.jit(lambda x: x + 1)(1)"
    )
    environment = os.environ | {"JAX_COMPILATION_CACHE_DIR": str(tmp_path)}
    subprocess.run([sys.executable, "-c", program], env=environment, check=True)
    (entry,) = tmp_path.glob("jit__lambda*-cache")
    entry.write_bytes(entry.read_bytes()[:50])
    again = subprocess.run([sys.executable, "-c", program], env=environment, capture_output=True, text=True)
    assert (again.stderr, entry.stat().st_size > 50) == ("", True)


def test_without_a_cpu_backend(monkeypatch):
    devices = jax.local_devices

    def only_the_default(backend=None):
        if backend:
            raise RuntimeError(f"Unknown backend {backend}")
        return devices()

    monkeypatch.setattr(jax, "local_devices", only_the_default)
    with on_the_host():
        assert jax.numpy.ones(1).devices() == {devices()[0]}


@pytest.mark.parametrize("kept", [0, 5, 400])
def test_overwriting_a_run_that_was_cut_short(cli, tmp_path, kept):
    (tmp_path / "log.csv").write_text("user,item,time\na,b,1\n")
    assert cli("audit", "log.csv", "--out", "run").code == 0
    (results := tmp_path / "run/results.json").write_bytes(results.read_bytes()[:kept])
    assert cli("audit", "log.csv", "--out", "run", "--overwrite").code == 0
    results.write_text("my own notes")
    assert cli("audit", "log.csv", "--out", "run", "--overwrite").refused("not a finished run")
