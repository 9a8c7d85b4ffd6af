"""Results as LaTeX tables. They are plain ASCII, and need only booktabs, and the AMS packages for any mathematics.

A character that LaTeX has no sign for is given by its code point.
"""

import re
import unicodedata
from collections.abc import Sequence
from typing import Any

from jaxbias.engine.claims.mathematics import pieces
from jaxbias.report.page import Cell, Page, Table, Typeset

# A tabular cannot break across pages.
ROWS_OF_A_TABULAR = 10
# In letters. A longer cell is a paragraph.
LONGEST_UNBROKEN, LETTERS_OF_A_LINE = 30, 80

_TEXT = {
    **{sign: "\\" + sign for sign in "#$%&_{}"},
    **{
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "[": "{[}",
        "*": "{*}",
    },
    **{"`": r"\`{}", '"': "''", "“": "``", "”": "''", "‘": "`", "’": "'", "–": "--", "—": "---", "-": "-{}"},
    **{"…": r"\ldots{}", "ß": r"\ss{}", "ø": r"\o{}", "ł": r"\l{}", "Ł": r"\L{}", "Ø": r"\O{}"},
}
_MATHEMATICS = {
    **{sign: sign for sign in "<>|"},
    **{
        "−": "-",
        "′": "'",
        "‖": r"\|",
        "ℝ": r"\mathbf{R}",
        "°": r"^\circ",
        "∑": r"\sum",
        "∏": r"\prod",
    },
    **{
        pair[0]: "\\" + pair[1:]
        for pair in "≤leq ≥geq ≠neq ≈approx ≡equiv ∼sim ∝propto ≪ll ≫gg ±pm ×times ·cdot ⋅cdot ∘circ √surd ∞infty "
        "→to ←leftarrow ↦mapsto ⇒Rightarrow ⇔Leftrightarrow ∈in ∉notin ⊂subset ⊆subseteq ∪cup ∩cap ∀forall ∃exists "
        "∂partial ∇nabla ∫int ⟨langle ⟩rangle ⌊lfloor ⌋rfloor ⌈lceil ⌉rceil ⋯cdots ⊗otimes ⊤top ⊥perp ⪯preceq "
        "⪰succeq ≺prec ≻succ ℓell †dagger λlambda ΛLambda εvarepsilon φvarphi ςvarsigma".split()
    },
    **{
        unicodedata.lookup(f"GREEK {'CAPITAL' if name[0].isupper() else 'SMALL'} LETTER {name.upper()}"): "\\"
        + name
        for name in "alpha beta gamma delta zeta eta theta iota kappa mu nu xi pi rho sigma tau upsilon chi psi omega "
        "Gamma Delta Theta Xi Pi Sigma Upsilon Phi Psi Omega".split()
    },
}
_ACCENTS = dict(
    zip("\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030b\u030c\u0327", "`'^~=u.\"Hvc", strict=True)
)
_SCRIPTS = {"<super>": r"\textsuperscript{%s}", "<sub>": r"\textsubscript{%s}"}


def verdicts_table(results: Sequence[Any], counted: str = "points") -> str:
    """The last column is the results' attribute of that name."""
    header = f"Claim & Verdict & {counted.capitalize()}"
    rows = [_row(result, counted) for result in results]
    return _tabulars(
        "p{0.62\\linewidth}lr", header, rows, " A verdict of holds is numerical evidence, and no proof."
    )


def page_table(page: Page) -> str:
    """Its first table. A page with none gives what it concludes."""
    said = [*([page.conclusion.answer] if page.conclusion else []), *page.summary]
    tables = filter(None, [page.table, *(section.table for section in page.sections)])
    table = next(tables, Table([page.title], [[line] for line in said]))
    widths = [
        max(len(str(row[at])) for row in (table.headers, *table.rows)) for at in range(len(table.headers))
    ]
    long = [width for width in widths if width > LONGEST_UNBROKEN]
    room = max(
        0.95 - sum(width + 3 for width in widths if width <= LONGEST_UNBROKEN) / LETTERS_OF_A_LINE, 0.3
    )
    columns = "".join(
        f"p{{{room * width / sum(long):.2f}\\linewidth}}" if width in long else "l" for width in widths
    )
    header, *rows = (" & ".join(map(_cell, row)) for row in (table.headers, *table.rows))
    return _tabulars(columns, header, [rf"{row} \\" for row in rows], "")


def _tabulars(columns: str, header: str, rows: Sequence[str], remark: str) -> str:
    lines = []
    for start in range(0, len(rows), ROWS_OF_A_TABULAR):
        lines += [
            r"\par\noindent" * bool(start) + rf"\begin{{tabular}}{{@{{}}{columns}@{{}}}}",
            r"\toprule",
            rf"{header} \\",
            r"\midrule",
            "\n\\addlinespace\n".join(rows[start : start + ROWS_OF_A_TABULAR]),
            r"\bottomrule",
            r"\end{tabular}",
        ]
    packages = "booktabs" + ",amsmath,amssymb" * any(r"\(" in row for row in rows)
    return "\n".join([rf"% Needs \usepackage{{{packages}}}.{remark}", *lines]) + "\n"


def _cell(cell: Cell | str) -> str:
    return typeset(cell) if isinstance(cell, Typeset) else escape(str(cell))


def typeset(text: str) -> str:
    """As `escape`, but for the mathematics that is fit to typeset."""
    parts = []
    for piece in pieces(text):
        if piece.latex:
            signs = (
                own
                if own.isascii()
                else f"{{{_MATHEMATICS[own]}}}"
                if own in _MATHEMATICS
                else rf"\mbox{{{escape(own)}}}"
                for own in " ".join(piece.latex.split())
            )
            parts.append(rf"\({''.join(signs)}\)")
        else:
            parts.append(
                " " * piece.text[:1].isspace() + escape(piece.text) + " " * piece.text[1:][-1:].isspace()
            )
    return "".join(parts).strip()


def escape(text: str) -> str:
    """Prints as it reads. A character that LaTeX has no sign for is given by its code point."""
    pieces: list[str] = []
    for whole in " ".join(text.split()):
        for character in whole if whole in _MATHEMATICS else unicodedata.normalize("NFD", whole):
            if character in _ACCENTS and pieces:
                pieces[-1] = f"\\{_ACCENTS[character]}{{{pieces[-1]}}}"
            else:
                pieces.append(_character(character))
    # Two hyphens would become a dash.
    return re.sub(r"-\{\}(?!-)", "-", "".join(pieces))


def _character(character: str) -> str:
    kind, _, _ = unicodedata.decomposition(character).partition(" ")
    if character in _TEXT:
        return _TEXT[character]
    if character in _MATHEMATICS:
        return f"${{{_MATHEMATICS[character]}}}$"
    if kind == "<fraction>":
        return r"$\frac{{{}}}{{{}}}$".format(
            *unicodedata.normalize("NFKD", character).partition("\N{FRACTION SLASH}")[::2]
        )
    if kind.startswith("<"):
        return _SCRIPTS.get(kind, "%s") % escape(unicodedata.normalize("NFKD", character))
    return character if character.isascii() and character.isprintable() else f"{{[}}U+{ord(character):04X}]"


def _row(result: Any, counted: str) -> str:
    claim = result.claim
    said = rf"\raggedright \textbf{{{escape(claim.id)}}}\newline {typeset(claim.statement)}"
    return rf"{said} & {result.verdict} & {getattr(result, counted):,} \\"
