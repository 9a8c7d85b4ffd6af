import os
import subprocess
import sys

import pytest


@pytest.fixture
def start(tmp_path):
    """Starts a real process in an empty folder, on some CPU devices."""
    started = []

    def run(*words, devices=1):
        settings = {
            "JAX_NUM_CPU_DEVICES": str(devices),
            "JAX_PLATFORMS": "cpu",
            "JAX_ENABLE_COMPILATION_CACHE": "false",
        }
        program = [] if str(words[0]).endswith(".py") else ["-m", "jaxbias"]
        started.append(
            subprocess.Popen(
                [sys.executable, *program, *map(str, words)],
                cwd=tmp_path,
                env=os.environ | settings,
                text=True,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
            )
        )
        return started[-1]

    yield run
    for process in started:
        process.kill()
        process.communicate()
