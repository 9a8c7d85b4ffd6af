import json
import socket
import time

import psutil
import pytest

import jaxbias as jb

pytestmark = pytest.mark.long

LONG = ["position.recent-mass", "--set", "n=32", "--set", "alpha=0:8:100000000", "--set", "K=1:25:25"]


@pytest.fixture
def cluster(start):
    def run(*commands):
        with socket.create_server(("127.0.0.1", 0)) as server:
            address = f"127.0.0.1:{server.getsockname()[1]}"
        return [
            start(
                *words, "--coordinator", address, "--processes", len(commands), "--process-id", at, devices=2
            )
            for at, words in enumerate(commands)
        ]

    return run


def test_two_hosts_give_one_result(cluster, tmp_path):
    ids = ["position.any-bias", "feedback.every-run"]
    first, second = cluster(*[["verify", *ids, "--json"]] * 2)
    (out, err), (other, _) = first.communicate(timeout=200), second.communicate(timeout=200)
    assert (first.returncode, second.returncode, other) == (0, 0, ""), err
    found = json.loads(out)
    assert found["provenance"]["device"] == "4 × cpu"
    assert [(claim["verdict"], claim["counterexample"]) for claim in found["claims"]] == [
        (each.verdict, each.counterexample) for each in jb.verify(ids)
    ]
    assert len(list((tmp_path / "jaxbias-runs").iterdir())) == 1


def test_hosts_that_differ_are_refused(cluster):
    for process in cluster(*(["verify", "position.any-bias", "--seed", seed] for seed in (0, 1))):
        assert "the processes differ" in process.communicate(timeout=200)[1]
        assert process.returncode == 2


@pytest.mark.parametrize("lost", [0, pytest.param(1, marks=pytest.mark.slow)])
def test_a_lost_process_ends_the_run(cluster, tmp_path, lost):
    processes = cluster(*[["verify", *LONG, "--out", "run", "--json"]] * 2)
    while not (tmp_path / "run" / "checkpoint.safetensors").exists():
        assert processes[0].poll() is None, processes[0].communicate()
        time.sleep(0.1)
    (worker,) = psutil.Process(processes[lost].pid).children()
    worker.kill()
    out, err = processes[1 - lost].communicate(timeout=200)
    assert (processes[1 - lost].returncode, out) == (3, "")
    assert "another process was lost" in err.splitlines()[-1]
    assert not (tmp_path / "run" / "results.json").exists()
    assert "this process was killed" in processes[lost].communicate(timeout=200)[1]


@pytest.mark.slow
def test_two_hosts_measure_and_train_as_one_does(cluster, start, tiny, text, tmp_path):
    log = tmp_path / "log.csv"
    log.write_text("user,item,time\n" + "".join(f"{at % 23},{at * at % 31},{at}\n" for at in range(299)))
    for words, figure in [
        (["measure", tiny().save(), "--text", text, "--length", 8, "--prompts", 5], lambda r: r["influence"]),
        (["rec", "train", log, "--epochs", 2], lambda r: r["ndcg_at_10"]["model"]),
    ]:
        processes = [*cluster(*[[*words, "--json"]] * 2), start(*words, "--json")]
        (both, err), (other, _), (alone, _) = (process.communicate(timeout=300) for process in processes)
        assert ([process.returncode for process in processes], other) == ([0, 0, 0], ""), err
        assert json.loads(both)["provenance"]["device"] == "4 × cpu"
        assert figure(json.loads(both)) == pytest.approx(figure(json.loads(alone)), rel=1e-3)
