"""The LaTeX table, labels and logarithmic axes."""

import shutil
import subprocess

import pytest
from matplotlib.text import Text
from numpy.testing import assert_allclose

import jaxbias as jb
from jaxbias.report.claim_figure import claim_plot
from jaxbias.report.drawing import render
from jaxbias.report.latex import escape
from jaxbias.report.page import Plot
from proofs_numeric import CLAIMS

AWKWARD = "[1] 5% of $x_i^2$ & {y} #1 \\input{no} ~ <|> --- Veličković ½ x² ≠ 猫\n\nend"


def drawn(claim):
    plot = claim_plot(jb.verify(claim)[claim.id])
    figures = []
    render(Plot("", "", lambda: figures.append(plot.draw()) or figures[0], plot.typeset), ["svg"])
    return figures[0]


def test_users_text_stays_text():
    assert escape(r"a_b & 5% \x{y}") == r"a\_b \& 5\% \textbackslash{}x\{y\}"
    assert escape("σ² ≤ č猫") == r"${\sigma}$\textsuperscript{2} ${\leq}$ \v{c}{[}U+732B]"


def test_every_statement_of_the_catalogue_has_its_signs():
    assert "U+" not in "".join(escape(claim.statement) for claim in CLAIMS)


@pytest.fixture
def table(tmp_path):
    claims = [jb.Claim(f"a_{n}", AWKWARD, {}, lambda: 1, jb.equals(n), traced=False) for n in range(11)]
    return jb.verify(claims)._files()["verdicts.tex"].decode("ascii")


def test_the_table_has_a_row_for_each_claim(table):
    rows = [line for line in table.splitlines() if r"\textbf" in line]
    assert [row.split(" & ")[1] for row in rows] == ["refuted", "holds", *["refuted"] * 9]
    assert table.count(r"\toprule") == table.count(r"\bottomrule") == 2
    assert r"\input" not in table


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="LaTeX is not installed")
def test_the_table_compiles(table, tmp_path):
    text = table + "\n\n".join(escape(claim.statement) for claim in CLAIMS)
    (tmp_path / "a.tex").write_text(
        rf"\documentclass{{article}}\usepackage{{booktabs}}\begin{{document}}{text}\end{{document}}"
    )
    done = subprocess.run(
        ["pdflatex", "-halt-on-error", "a.tex"], cwd=tmp_path, capture_output=True, check=False
    )
    assert done.returncode == 0, done.stdout[-600:]


def test_only_labels_are_mathtext():
    over = {"x": jb.Range(0.0, 1.0), "price": jb.Choice("$1 or $2", "$3 or $4")}
    labels = {"x": r"$\alpha$", "observed": r"$f(\alpha)$"}
    figure = drawn(jb.Claim("a", "", over, lambda x: x, jb.at_most(2), labels=labels))
    assert (figure.axes[0].get_xlabel(), figure.axes[0].get_ylabel()) == tuple(labels.values())
    typeset = {
        text.get_text() for text in figure.findobj(Text) if text.get_parse_math() and "$" in text.get_text()
    }
    assert typeset == set(labels.values())


@pytest.mark.parametrize("constant", [None, 2.0])
def test_a_rate_is_drawn_on_log_axes_with_its_claimed_slope(constant):
    relation = jb.approximates(0, large="n", order=1, constant=constant)
    panel = drawn(jb.Claim("a", "", {"n": jb.Choice(4, 8, 16, 32)}, lambda n: n**-2, relation)).axes[0]
    assert (panel.get_xscale(), panel.get_yscale()) == ("log", "log")
    x, y = panel.lines[0].get_data()
    assert_allclose(x * y, constant or x[0] * y[0])


def test_axes_are_logarithmic_where_the_data_span_decades():
    panel = drawn(jb.Claim("a", "", {"n": jb.Choice(1, 30, 1000)}, lambda n: n, jb.at_least(1))).axes[0]
    assert (panel.get_xscale(), panel.get_yscale()) == ("log", "log")
