import os
import signal
import subprocess
import sys
import threading

import psutil
import pytest

pytestmark = pytest.mark.long

CLAIM = """
import pathlib, jaxbias as jb
from helper import BOUND
scale = float(pathlib.Path("scale.txt").read_text())
claim = jb.Claim("mine", "", {"x": jb.Range(0.0, 1.0)}, lambda x: scale * x, jb.at_most(BOUND))
"""


@pytest.fixture
def watcher(tmp_path):
    for name, text in {"mine.py": CLAIM, "scale.txt": "2"}.items():
        (tmp_path / name).write_text(text)
    process = subprocess.Popen(
        [sys.executable, "-m", "jaxbias", "verify", "--watch", "mine.py"],
        cwd=tmp_path,
        env={name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"},
        text=True,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
    )
    limit = threading.Timer(120, process.kill)
    limit.start()
    yield process
    limit.cancel()
    process.kill()
    process.stdout.close()


def until(process, word="Waiting"):
    lines = []
    for line in process.stdout:
        lines.append(line)
        assert sum("changed at" in line for line in lines) < 4, lines
        if word in line:
            return "".join(lines)
    pytest.fail("".join(lines))


def test_it_follows_every_save_and_survives_bad_ones(watcher, tmp_path):
    def saved(name, text, word="Waiting"):
        (tmp_path / "new").write_text(text)
        (tmp_path / "new").replace(tmp_path / name)
        return until(watcher, word)

    assert "No module named 'helper'" in until(watcher)
    assert "\nholds " in saved("helper.py", "BOUND = 3.0")
    before = (tmp_path / "helper.py").stat()
    (tmp_path / "new").write_text("BOUND = 1.0")
    os.utime(tmp_path / "new", ns=(before.st_atime_ns, before.st_mtime_ns))  # As if in the same second.
    (tmp_path / "new").replace(tmp_path / "helper.py")
    assert "\nrefuted " in until(watcher)
    assert "SyntaxError" in saved("mine.py", CLAIM[:-30])
    saved("mine.py", "print('endless', flush=True)\nwhile True: pass", "endless")
    assert "\nrefuted " in saved("mine.py", CLAIM)
    assert "\nholds " in saved("scale.txt", "0.5")
    assert len(list((tmp_path / "jaxbias-runs").iterdir())) == 1

    children = psutil.Process(watcher.pid).children(recursive=True)
    watcher.send_signal(signal.SIGTERM)
    assert watcher.stdout.read() == "" and watcher.wait() == 143
    assert all(child.status() == "zombie" for child in psutil.wait_procs(children, timeout=10)[1])


@pytest.mark.parametrize(
    ("words", "cause"),
    [(["position"], "needs a file"), (["no.py"], "does not exist"), (["no.py", "--resume"], "--resume")],
)
def test_bad_input(cli, words, cause):
    cli("verify", "--watch", *words).refused(cause)
