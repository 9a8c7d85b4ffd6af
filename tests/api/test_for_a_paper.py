"""The report by proposition, typeset statements, and figures and tables for a paper."""

import re
import shutil
import subprocess

import jax.numpy as jnp
import pytest

import jaxbias as jb
from jaxbias.engine.claims.mathematics import COMMANDS, faults_in
from jaxbias.report.html import _shown
from jaxbias.report.latex import typeset
from jaxbias.report.page import Typeset
from jaxbias.report.paper_figure import for_a_paper
from proofs_numeric import CLAIMS

LEMMA = jb.Proposition(
    "Lemma <2>",
    r"$|1 - \eta| \le 1$.",
    "Short steps are safe.",
    paper=jb.Paper("On descent", "A draft."),
    proofs=["safe"],
)


def step(id, longest, **options):
    over, statement = {"eta": jb.Range(0.0, longest)}, rf"It holds for $\eta \le {longest}$."
    return jb.Claim(id, statement, over, lambda eta: jnp.abs(1 - eta), jb.at_most(1.0), **options)


def test_a_users_claims_are_grouped(tmp_path):
    claims = [
        step("safe", 2, proposition=LEMMA),
        step("alone", 1),
        step("tempting", 3, expect="refuted", proposition=LEMMA),
        step("slip", 4, proposition=LEMMA),
    ]
    result = jb.verify(claims)
    page = rest = (result.save(tmp_path / "run") / "report.html").read_text()
    assert [own.claim.id for own in result] == ["safe", "tempting", "slip", "alone"]
    for part in (
        *(
            "On descent",
            "<h2>Lemma &lt;2&gt;",
            "not as expected",
            "<math",
            "A draft.",
            "Proved from the code",
        ),
        *(
            "Not as expected",
            "slip",
            "Where it stops",
            "tempting",
            "<summary>The 1 claim behind",
            "<h2>Other claims",
        ),
    ):
        _, found, rest = rest.partition(part)
        assert found, part
    assert page.count("Proved from the code") == 1
    assert all((tmp_path / "run" / link).exists() for link in re.findall(r'href="(figures/[^"]*)"', page))
    assert not re.search(r'<script|(src|href)="http', page)


@pytest.mark.parametrize("command", ["list", "verify"])
def test_the_terminal_has_the_headings(cli, command):
    printed = cli(command, "position.any-bias", "rollout.window-rate").out
    assert re.search(
        r"Proposition 1.*position\.any-bias.*Theorem 5\.4\(ii\).*rollout\.window-rate", printed, re.DOTALL
    )


def test_the_catalogue_names_what_it_has():
    for own in {claim.proposition for claim in CLAIMS}:
        assert {*own.proofs, own.figure} - {None} <= {
            claim.id for claim in CLAIMS if claim.proposition == own
        }
        assert not faults_in(own.statement)
    for claim in CLAIMS:
        assert claim.id.startswith("published") or "observed" in claim.labels, claim.id


@pytest.mark.parametrize(
    "latex",
    [
        r"\input{secret}",
        r"\href{javascript:alert(1)}{x}",
        r"\write18{ls}",
        r"^^5cinput x",
        r"\csname input\endcsname",
        r"x}{",
        r"x \) y",
        r"50% x",
        r"\frac{1}{",
        r"\frac{1}",
        r"\left( x",
        r"x^1^2",
        r"\sqrt",
    ],
)
def test_what_is_unsafe_or_does_not_parse_stays_text(latex):
    text = f"So ${latex}$."
    assert "<math" not in _shown(Typeset(text)) and r"\(" not in typeset(text)
    assert "is shown as plain text" in jb.Claim("c", text, {}, lambda: 0, jb.equals(0)).warnings[0]


def test_text_stays_text_inside_and_outside_a_formula():
    shown = _shown(Typeset(r"<b> $\text{<script>} a < b$ costs $5 or $10"))
    assert (
        shown.count("<math") == 1
        and "<script" not in shown
        and "<b>" not in shown
        and shown.endswith("$5 or $10")
    )
    assert typeset(r"If $\eta ≤ 4$, 5% of $x_1$") == r"If \(\eta {\leq} 4\), 5\% of \(x_1\)"


def test_every_command_that_is_allowed_is_typeset():
    def shown(name):
        after = "(" if re.fullmatch("[Bb]igg?[lr]?", name) else "{x}{y}"
        return re.sub("<[^>]*>", "", _shown(Typeset(rf"$\sum\{name}{after}$")))

    assert not [name for name in COMMANDS - {"left", "right"} if f"\\{name}" in shown(name)]


@pytest.mark.parametrize("command", [jb.verify, jb.prove, jb.falsify, jb.tighten, jb.sensitivity, jb.repair])
def test_any_result_gives_a_figure_and_a_table(command, tmp_path):
    result = command(step("long", 3))
    pdf = result.figure(tmp_path / "figure.pdf").read_bytes()
    assert re.search(rb"/MediaBox \[ 0 0 237\.6 ", pdf) and b"/Type3" not in pdf
    table = result.table(tmp_path / "table.tex").read_text(encoding="ascii")
    assert r"\toprule" in table
    if shutil.which("pdflatex"):
        packages = re.search(r"\\usepackage\{.*?\}", table)[0]
        document = rf"\documentclass{{article}}{packages}\begin{{document}}\input{{table}}\end{{document}}"
        subprocess.run(
            ["pdflatex", "-halt-on-error", document], cwd=tmp_path, check=True, stdin=subprocess.DEVNULL
        )


def test_a_figure_for_a_paper_has_one_panel_and_no_title():
    claim = step("safe", 2, labels={"eta": "step size, η"})
    (panel,) = for_a_paper(jb.verify(claim)._page().plots[0]).draw().axes
    assert (panel.get_xlabel(), panel.get_title("left")) == ("step size, η", "")


def test_a_file_of_another_kind_is_not_replaced(tmp_path):
    (tmp_path / "paper.tex").write_text("mine")
    with pytest.raises(jb.InputError, match=r"must end in \.pdf"):
        jb.verify(step("safe", 2)).figure(tmp_path / "paper.tex")
    assert (tmp_path / "paper.tex").read_text() == "mine"
