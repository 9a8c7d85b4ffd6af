"""How claims are grouped for a reader: under the propositions of a paper."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass

from jaxbias.errors import InputError


@dataclass(frozen=True)
class Paper:
    """Where some propositions come from. A report opens with its papers.

    Args:
        title: Its title, with its authors if you like.
        note: What a reader should keep in mind. It is shown under each of its propositions too.

    Example:
        >>> import jaxbias as jb
        >>> jb.Paper("On descent", note="A draft.").title
        'On descent'
    """

    title: str
    note: str = ""

    def __post_init__(self) -> None:
        if not (isinstance(self.title, str) and isinstance(self.note, str)):
            raise InputError("a Paper's title and note must be text")


@dataclass(frozen=True)
class Proposition:
    """A heading of a report, over the claims that name it. Those that expect "refuted" mark where it stops.

    Args:
        title: The heading, such as "Proposition 1".
        statement: What it says. Text between two $ is typeset as mathematics.
        meaning: What that means in practice.
        paper: Where it comes from.
        figure: The id of the claim whose figure is shown. By default, the first that is expected to hold.
        proofs: The ids of the claims that `verify` also hands to `prove`, so that the report can say what is proved.

    Example:
        >>> import jaxbias as jb
        >>> lemma = jb.Proposition("Lemma 1", "$x^2 \\\\le x$ on $[0, 1]$.", proofs=["square"])
        >>> over = {"x": jb.Range(0.0, 1.0)}
        >>> claim = jb.Claim("square", "", over, lambda x: x * x, jb.at_most(lambda x: x), proposition=lemma)
        >>> jb.verify(claim)["square"].proof["verdict"]
        'proved'
    """

    title: str
    statement: str = ""
    meaning: str = ""
    _: KW_ONLY
    paper: Paper | None = None
    figure: str | None = None
    proofs: Sequence[str] = ()

    def __post_init__(self) -> None:
        proofs = (self.proofs,) if isinstance(self.proofs, str) else tuple(self.proofs)
        if not all(
            isinstance(text, str)
            for text in (self.title, self.statement, self.meaning, self.figure or "", *proofs)
        ):
            raise InputError(
                "a Proposition's title, statement and meaning must be text, and its figure and proofs ids"
            )
        if not isinstance(self.paper, Paper | None):
            raise InputError(f"paper must be a jb.Paper, not {self.paper!r}")
        object.__setattr__(self, "proofs", proofs)
