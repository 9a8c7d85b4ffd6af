"""The boxes of a proof in one or two variables, kept for a figure."""

from dataclasses import dataclass, field
from weakref import WeakKeyDictionary

import numpy as np

from jaxbias.engine.claims.claim import Claim
from jaxbias.engine.prove.kernel.attempt import Observer, Open
from jaxbias.engine.prove.kernel.bisection import Boxes
from jaxbias.engine.prove.kernel.statement import Case, Demand
from jaxbias.runtime.wording import format_point

MOST_TILES = 20_000


@dataclass
class Tiling:
    names: list[str]
    """Of the first variables, which are the ones drawn."""
    whole: Boxes
    about: str = ""
    """The case and the entry of observed."""
    parts: dict[str, list[np.ndarray]] = field(default_factory=dict)
    count: int = 0

    @property
    def is_cut_short(self) -> bool:
        return self.count > MOST_TILES

    def add(self, how: str, boxes: Boxes) -> None:
        self.count += boxes.number
        kept = (
            boxes.take(slice(MOST_TILES))
            if how == "left" or self.count <= MOST_TILES
            else boxes.take(slice(0))
        )
        if kept.number:
            self.parts.setdefault(how, []).append(self.ends(kept))

    def ends(self, boxes: Boxes) -> np.ndarray:
        """The axes are (low or high, variable, box)."""
        return np.stack([boxes.cover_low[: len(self.names)], boxes.cover_high[: len(self.names)]])


class Tilings(Observer):
    """One for each goal in one or two variables."""

    def __init__(self, claim: Claim) -> None:
        self._claim = claim
        self._of: WeakKeyDictionary[Demand, Tiling] = WeakKeyDictionary()
        self._largest: Tiling | None = None

    def closed(self, case: Case, demand: Demand, how: str, boxes: Boxes) -> None:
        if tiling := self._tiling(case, demand):
            tiling.add(how, boxes)
            self._largest = max(self._largest or tiling, tiling, key=lambda each: each.count)

    def shown(self, left: list[Open]) -> Tiling | None:
        """That of the first goal that is left open, or else the one with the most boxes."""
        if not left:
            return self._largest
        if tiling := self._tiling(left[0].case, left[0].demand) if left[0].demand else None:
            for own in left:
                if own.demand is left[0].demand:
                    tiling.add("left", own.gap.boxes)
        return tiling

    def _tiling(self, case: Case, demand: Demand) -> Tiling | None:
        variables = case.space.variables[: -1 if demand.pair else None]
        has_axes = 0 < len(variables) <= 2 and all(name in case.space.arguments for name, *_ in variables)
        if demand not in self._of and has_axes and not (case.box.endless or case.drawn):
            drawn, over = {name for name, *_ in variables}, self._claim.over
            about = self._claim.label(case.static) | {
                name: value.flat[0]
                for name, value in case.space.arguments.items()
                if name not in drawn and not over[name].continuous
            }
            about |= {"output index": list(demand.index)} if demand.index else {}
            names = [case.space.describe(index) for index in range(len(variables))]
            self._of[demand] = Tiling(names, Boxes.of(case.box), format_point(about) if about else "")
        return self._of.get(demand)
