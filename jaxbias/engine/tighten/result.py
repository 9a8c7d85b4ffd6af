"""What the search for a bound's best constant found."""

import math
from dataclasses import dataclass, field
from typing import Any

from jaxbias.engine.claims.claim import Claim
from jaxbias.engine.tighten.grid_sides import GridSides
from jaxbias.runtime.estimates import Estimate


@dataclass
class Tightest:
    claim: Claim
    constant: float | None = None
    """Infinite if the scale is 0 at a point where what it bounds is not."""
    at: dict[str, Any] | None = None
    index: list[int] = field(default_factory=list)
    sides: tuple[float, float] | None = None
    """What is bounded and its scale, there."""
    interval: tuple[float, float] | None = None
    """At 95%, for a random claim."""
    doubtful: bool = False
    """The draws were too heavy-tailed or too few for an interval."""
    confirmed: bool = False
    """Ball arithmetic computed the constant at that point."""
    growing: bool = False
    """The ratio was still growing as the scale neared 0."""
    vanishing: bool = False
    """The ratio tends to 0 there, so no constant of its sign can do."""
    opposed: "Tightest | None" = None
    """Where the scale is negative, if that limits the constant from the other side."""
    order: Estimate | None = None
    points: int = 0
    on_grid: GridSides | None = None
    error: str | None = None

    @property
    def exists(self) -> bool:
        """Whether the search left any constant that could do."""
        if self.constant is None or not math.isfinite(self.constant) or self.vanishing:
            return False
        if self.opposed is None or self.opposed.constant is None:
            return True
        room = self.claim.relation.as_bound().side * (self.constant - self.opposed.constant)
        return room >= -1e-6 * abs(self.constant) - sum(one.half_width for one in (self, self.opposed))

    @property
    def half_width(self) -> float:
        return (self.interval[1] - self.interval[0]) / 2 if self.interval else 0.0
