"""The kinds of check that an audit makes. Each can say what it found."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Mover:
    """An item, with its share of the events before and after."""

    item: Any
    """Its number, until the monitor gives it its name."""
    before: float
    after: float
    title: str | None = None

    def __str__(self) -> str:
        title = f" “{self.title[:60]}”" if self.title else ""
        return f"{self.item}{title}, from {self.before:.1%} to {self.after:.1%}"


@dataclass(kw_only=True)
class Check(ABC):
    segment: str | None = None
    kind: str
    comparison: str
    window: str
    since: str
    effect: float
    p_value: float
    unusual: bool
    alert: bool
    movers: list[Mover]
    items: list[str] = field(default_factory=list)
    """The movers' names."""

    @property
    @abstractmethod
    def size(self) -> str:
        """The effect, in its own unit."""

    @property
    @abstractmethod
    def story(self) -> str:
        """What happened, since when, and how large it is."""

    @property
    def weight(self) -> float:
        """Among alerts of one kind, the one with the most comes first."""
        return max((abs(mover.after - mover.before) for mover in self.movers), default=0)

    @property
    def _cause(self) -> str:
        return str(self.movers[0]) if self.movers else "no one item"


@dataclass(kw_only=True)
class CoverageCheck(Check):
    kind: str = "coverage"
    before: float
    after: float
    events: float

    @property
    def size(self) -> str:
        return f"items {self.effect:+.0%}"

    @property
    def story(self) -> str:
        return (
            f"the long tail thinned by {-self.effect:.0%} in the window of {self.window}: {self.events:,.0f} events "
            f"have {self.after:,.0f} distinct items, where {self.before:,.0f} is usual."
        )

    @property
    def weight(self) -> float:
        return -self.effect


@dataclass(kw_only=True)
class SurgeCheck(Check):
    kind: str = "surge"

    @property
    def size(self) -> str:
        return f"{100 * self.effect:+.1f} points"

    @property
    def story(self) -> str:
        return f"an old item surged in the window of {self.window}: {self._cause} of all events."


@dataclass(kw_only=True)
class ConcentrationCheck(Check):
    kind: str = "concentration"
    interval: Any
    """None for a creep."""
    before: float
    after: float

    @property
    def size(self) -> str:
        ends = "" if self.interval is None else " ({:+.0%} to {:+.0%})".format(*self.interval)
        return f"HHI {self.effect:+.0%}{ends}"

    @property
    def story(self) -> str:
        if self.since != self.window:
            return (
                f"concentration has crept up by {self.effect:.0%} since {self.since}, led by {self._cause}."
            )
        return (
            f"concentration rose by {self.effect:.0%} in the window of {self.window}, led by {self._cause}."
        )


@dataclass(kw_only=True)
class DriftCheck(Check):
    kind: str = "drift"
    jensen_shannon: float
    shuffled: float

    @property
    def size(self) -> str:
        return f"{self.effect:+.3f} bits ({self.jensen_shannon:.3f}, shuffled {self.shuffled:.3f})"

    @property
    def story(self) -> str:
        return f"use drifted by {self.effect:.2g} bits in the window of {self.window}, led by {self._cause}."
