"""A report as data. All text is plain, and is escaped where it is shown."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import TYPE_CHECKING, Any, Literal

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Typeset(str):
    """Text in which what stands between two $ is mathematics."""

    __slots__ = ()


@dataclass(frozen=True)
class Cell:
    text: str
    tone: str | None = None
    """A verdict, or good, bad, unsure or neutral: the colour of the cell, whose text must say the same."""
    link: str | None = None
    """The anchor of a section."""

    def __str__(self) -> str:
        return self.text


@dataclass(frozen=True)
class Table:
    headers: Sequence[str]
    rows: Sequence[Sequence[Cell | str]]


@dataclass(frozen=True)
class Plot:
    name: str
    caption: str
    draw: Callable[[], "Figure"]
    typeset: Collection[str] = ()
    """Labels that a user gave. Text that holds one of them is mathtext, and all other text is plain."""
    images: Mapping[str, bytes] | None = None
    """By format, if it is drawn already."""
    alone: str = ""
    """The caption of its first panel."""
    plainly: Callable[[], "Figure"] | None = None
    """In place of `draw` for a paper, if even that one's first panel is a diagnostic."""


@dataclass(frozen=True, kw_only=True)
class Section:
    title: str
    anchor: str | None = None
    badge: Cell | None = None
    paragraphs: Sequence[str] = ()
    table: Table | None = None
    plots: Sequence[Plot] = ()
    facts: Mapping[str, str] = field(default_factory=dict)
    commands: Mapping[str, str] = field(default_factory=dict)
    notes: str | None = None
    in_terminal: bool = False
    """Whether its paragraphs and table are printed too."""
    linked: Sequence[Plot] = ()
    """Figures that are saved beside the page, to keep it small."""
    theorem: str | None = None
    remark: str | None = None
    parts: Sequence["Section"] = ()
    look: Literal["plain", "apart", "folded"] = "plain"

    @property
    def every_plot(self) -> list[Plot]:
        return [*self.plots, *self.linked, *(plot for part in self.parts for plot in part.every_plot)]


@dataclass(frozen=True)
class Conclusion:
    """What a report opens with."""

    answer: str
    _: KW_ONLY
    certainty: str
    next_step: str
    tone: str = "neutral"
    """For the reader: good, bad, unsure or neutral."""

    @classmethod
    def of_error(cls, error: str) -> "Conclusion":
        certainty, step = "Nothing was measured.", "Mend what the error names, and run it again."
        return cls(f"error: {error}", certainty=certainty, next_step=step, tone="bad")

    @property
    def lines(self) -> list[str]:
        return [self.answer, f"How sure: {self.certainty}", f"Next: {self.next_step}"]


@dataclass(frozen=True, kw_only=True)
class Page:
    title: str
    conclusion: Conclusion | None = None
    """None for a plain list, which concludes nothing."""
    summary: Sequence[str] = ()
    sources: Mapping[str, str] = field(default_factory=dict)
    """The papers that it is about, each with a note."""
    table: Table | None = None
    sections: Sequence[Section] = ()
    provenance: Mapping[str, Any]

    @property
    def plots(self) -> list[Plot]:
        return [plot for section in self.sections for plot in section.every_plot]
