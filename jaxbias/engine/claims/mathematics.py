"""Finding the mathematics in a statement, and whether it is fit to typeset.

As in Pandoc, there may be no space just inside a `$`, and no digit just after the last, so "$5 or $10" stays text.

Only the common commands of LaTeX and the AMS packages are typeset. A formula with any other stays text. So does one
that does not parse, and the claim then has a warning that says why.
"""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple
from xml.etree import ElementTree

# As in Pandoc, so that "$5 or $10" is no formula.
_BETWEEN_DOLLARS = re.compile(r"(?<!\\)(\$\$?)(?=[^\s$])([^$]{1,2000}?)(?<=[^\s\\])\1(?!\d)")
_COMMAND = re.compile(r"\\([A-Za-z]+|.)", re.DOTALL)

# Only these are typeset, so that nothing in a statement can read a file, run code or make a link.
_WITH_TWO_ARGUMENTS = set("frac dfrac tfrac binom overset underset stackrel".split())
_WITH_ONE_ARGUMENT = set(
    "sqrt hat bar tilde vec dot ddot check widehat widetilde overline underline mathrm mathbf mathit mathsf mathtt "
    "mathcal mathbb mathfrak boldsymbol text textrm textit textbf operatorname pmod".split()
)
_OTHERS = (
    "alpha beta gamma delta epsilon varepsilon zeta eta theta vartheta iota kappa lambda mu nu xi pi varpi rho "
    "varrho sigma varsigma tau upsilon phi varphi chi psi omega Gamma Delta Theta Lambda Xi Pi Sigma Upsilon Phi "
    "Psi Omega le leq ge geq leqslant geqslant ne neq approx equiv sim simeq cong propto ll gg lesssim gtrsim "
    "prec succ preceq succeq asymp in notin ni subset subseteq supset supseteq cup cap setminus emptyset "
    "varnothing forall exists neg land lor wedge vee to gets mapsto rightarrow leftarrow Rightarrow Leftarrow "
    "Leftrightarrow implies iff uparrow downarrow pm mp times div cdot circ ast star bullet odot oplus otimes top "
    "bot perp parallel mid vert Vert lvert rvert lVert rVert langle rangle lfloor rfloor lceil rceil infty "
    "partial nabla ell hbar prime dagger dots ldots cdots vdots sum prod int oint bigcup bigcap lim limsup liminf "
    "sup inf max min det dim ker deg gcd Pr exp log ln lg sin cos tan cot sec csc sinh cosh tanh coth arcsin "
    "arccos arctan bmod left right big Big bigg Bigg bigl bigr Bigl Bigr quad qquad colon limits displaystyle "
    "textstyle , ; : ! | { } _ % & # "
)
COMMANDS = {*_WITH_TWO_ARGUMENTS, *_WITH_ONE_ARGUMENT, *_OTHERS.split(), " "}


class Piece(NamedTuple):
    text: str
    """As it was written, with any dollars."""
    latex: str | None = None
    """If it is mathematics that is fit to typeset."""
    fault: str | None = None
    """If it is mathematics that is not."""


def pieces(text: str) -> Iterator[Piece]:
    start = 0
    for found in _BETWEEN_DOLLARS.finditer(text):
        yield Piece(text[start : found.start()])
        fault, start = _fault_in(found[2]), found.end()
        yield Piece(found[0], None if fault else found[2], fault)
    yield Piece(text[start:])


def faults_in(text: str) -> list[str]:
    return [
        f"{piece.text} is shown as plain text, since {piece.fault}." for piece in pieces(text) if piece.fault
    ]


def as_mathml(latex: str) -> str:
    """It is written out by an XML library, so that text in it stays text."""
    from latex2mathml.converter import convert_to_element

    element = convert_to_element(latex)
    for part in element.iter():
        # The converter gives each symbol as a character reference, which would be escaped again.
        part.text = part.text and re.sub(
            r"&#x([0-9A-Fa-f]{1,5});", lambda found: chr(int(found[1], 16)), part.text
        )
    return ElementTree.tostring(element, encoding="unicode", short_empty_elements=False)


@lru_cache(1024)
def _fault_in(latex: str) -> str | None:
    commands, rest = _COMMAND.findall(latex), _COMMAND.sub("c", latex)
    if unknown := next((name for name in commands if name not in COMMANDS), None):
        return f"\\{unknown} is not among the commands that are typeset"
    # TeX reads ^^5c as a backslash.
    if special := re.search(r"[%#&]|\^\^", rest):
        return f"{special[0]} is no part of a formula"
    depths = [rest[:end].count("{") - rest[:end].count("}") for end in range(len(rest) + 1)]
    if depths[-1] or min(depths) < 0 or commands.count("left") != commands.count("right"):
        return "its brackets do not match"
    try:
        tree = ElementTree.fromstring(as_mathml(latex))
    except Exception as error:
        return f"it does not parse ({type(error).__name__})"
    is_short = any(part.tag.endswith("mfrac") and len(part) != 2 for part in tree.iter())
    lacks_an_argument = any(
        name in _WITH_ONE_ARGUMENT for name in re.findall(r"\\([A-Za-z]+)\s*(?:}|$)", latex)
    )
    return "a command lacks an argument" if is_short or lacks_an_argument else None
