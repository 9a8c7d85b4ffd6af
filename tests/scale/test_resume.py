import errno
import os

import jax
import jax.numpy as jnp
import pytest
import xarray

import jaxbias as jb
from jaxbias.engine.claims.budget import BUDGETS
from jaxbias.engine.verify import record
from jaxbias.runtime import journal

OVER = {"size": jb.Choice(2, 3), "x": jb.Range(0.0, 4.0, points=50), "y": jb.Range(1.0, 2.0, points=3)}


def slide(rate=1.0):
    return jb.Claim(
        "slide", "", OVER, lambda x, y, size: jnp.sin(rate * x * y) * jnp.ones(size), jb.increasing("x")
    )


NOISY = jb.Claim(
    "noisy", "", OVER, lambda x, key: x + 1 + jax.random.normal(key) / 99, jb.equals(lambda x: x + 1)
)


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr(journal, "SECONDS_BETWEEN_CHECKPOINTS", 0)
    for kind, budget in BUDGETS.items():
        monkeypatch.setitem(BUDGETS, kind, budget._replace(block=32))


def interrupt(claims, folder, share):
    def progress(_step, done):
        if done > share:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        jb.verify(claims, checkpoint=folder, resume=True, progress=progress)


def assert_identical(resumed, unbroken):
    for one, other in zip(resumed, unbroken, strict=True):
        assert one.to_dict() | {"seconds": 0} == other.to_dict() | {"seconds": 0}
        xarray.testing.assert_identical(one.data, other.data)


@pytest.mark.parametrize("kept", [2**20, 10])
def test_a_resumed_run_equals_an_unbroken_one(tmp_path, monkeypatch, kept):
    monkeypatch.setattr(record, "MAX_KEPT_VALUES", kept)
    claims, shares = [slide(), NOISY], []
    interrupt(claims, tmp_path, 0.32)
    interrupt(claims, tmp_path, 0.8)
    resumed = jb.verify(
        claims, checkpoint=tmp_path, resume=True, progress=lambda _, done: shares.append(done)
    )
    assert min(share for share in shares if share not in (0, 0.5)) >= 0.8
    assert_identical(resumed, jb.verify(claims))


def test_a_full_disk_keeps_the_last_checkpoint(tmp_path, monkeypatch):
    def fill_disk(_step, done):
        def fail(_):
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

        if done > 0.3:
            patch.setattr(os, "fsync", fail)

    with monkeypatch.context() as patch, pytest.raises(jb.InputError, match=r"No space left.*--resume"):
        jb.verify(slide(), checkpoint=tmp_path, progress=fill_disk)
    assert [path.name for path in tmp_path.iterdir()] == ["checkpoint.safetensors"]
    assert_identical(jb.verify(slide(), checkpoint=tmp_path, resume=True), jb.verify(slide()))


@pytest.mark.parametrize(
    ("claim", "options", "words"),
    [
        (slide(1.001), {}, "what slide computes"),
        (slide(), {"seed": 1}, "the seed"),
        (slide(), {"over": {"x": jb.Range(0.0, 4.000000001, points=50)}}, "the claims"),
    ],
)
def test_changed_work_is_refused(tmp_path, claim, options, words):
    interrupt(slide(), tmp_path, 0.1)
    with pytest.raises(jb.InputError, match=words):
        jb.verify(claim, checkpoint=tmp_path, resume=True, **options)


def test_the_flag_needs_a_folder(cli):
    assert cli("verify", "position.any-bias", "--resume").refused("--out")
