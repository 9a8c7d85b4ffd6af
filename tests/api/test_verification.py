import jax.numpy as jnp
import matplotlib
import pytest

import jaxbias as jb

X = {"x": jb.Range(0.0, 1.0)}
TRUE = jb.Claim("true", "x² ≤ x", X, lambda x: x**2, jb.at_most(lambda x: x))
FALSE = jb.Claim("false", "x² ≥ x", X, lambda x: x**2, jb.at_least(lambda x: x), expect="refuted")


def test_assert_holds_fails_with_the_counterexample():
    assert jb.assert_holds(TRUE).verdict == "holds"
    with pytest.raises(AssertionError, match=r"(?s)false: refuted.*x=0\.0625.*Replay"):
        jb.assert_holds(FALSE)


def test_several_claims():
    result = jb.verify(TRUE, FALSE)
    assert (result.ok, result.verdict, result["true"].verdict) == (True, "refuted", "holds")
    with pytest.raises(jb.InputError, match="Pick one"):
        _ = result.data


def test_a_notebook_shows_the_verdict_and_the_figure():
    before = dict(matplotlib.rcParams)
    html = jb.verify(FALSE)._repr_html_()
    assert "refuted" in html
    assert "data:image/svg+xml" in html
    assert dict(matplotlib.rcParams) == before


def test_users_text_stays_text(tmp_path):
    text = "<script>alert(1)</script> $\\frac{ & ../"
    over = {"σ": jb.Range(0.0, 1.0), "kind": jb.Choice(text, "plain")}
    claim = jb.Claim(text, text, over, lambda σ, kind: σ * len(kind), jb.equals(0.0), notes=text)
    folder = jb.verify(claim).save(tmp_path / "run")
    html = (folder / "report.html").read_text(encoding="utf-8")
    assert "<script" not in html
    assert "&lt;script&gt;" in html
    assert jb.load_run(folder).data(text).sel(σ=1.0, kind=text).observed == len(text)
    assert [path.name for path in tmp_path.iterdir()] == ["run"]


@pytest.mark.parametrize(
    ("over", "observed", "relation"),
    [
        ({}, lambda: 1.0, jb.equals(2.0)),
        (X, lambda x: jnp.log(x - 0.5), jb.equals(0.0)),
        (X, lambda x: jnp.nan * x, jb.increasing("x")),
        (X, lambda x: x * jnp.ones((2, 3)), jb.decreasing(axis=1)),
        (X, lambda x: x, jb.approximates(lambda x: x, small="x", order=2)),
        ({"n": jb.Choice(1, 3)}, lambda n: jnp.arange(n), jb.at_most(1.0)),
        ({"x": jb.Range(0.0, 1.0, points=2**21)}, lambda x: x, jb.at_most(0.5)),
    ],
    ids=["no axes", "some NaN", "all NaN", "matrix", "exact", "ragged", "large"],
)
def test_odd_sweeps_have_a_small_report(tmp_path, over, observed, relation):
    folder = jb.verify(jb.Claim("odd", "Odd.", over, observed, relation)).save(tmp_path / "run")
    assert 1_000 < (folder / "report.html").stat().st_size < 500_000
