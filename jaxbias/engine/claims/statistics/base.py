"""What every statistic can do.

Draw i belongs to group i mod GROUPS. The groups' sums give the spread of an estimate, and their extremes give
the shape of the tails, so no draw is kept and nothing depends on the chunks.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from typing import Any, ClassVar, NamedTuple

import numpy as np

from jaxbias.runtime.estimates import Estimate

GROUPS = 256

Bounds = tuple[float, float] | None
Draws = Mapping[str, Any]
"""NumPy or JAX arrays: `observed`, and where the claim has them, the `formula` at the same draws and `given`.

For a chance, `rtol` is the default tolerance that their precision asks for."""
Groups = dict[str, np.ndarray]
"""What is kept of the draws, with the group as its last axis."""


class Reduction(NamedTuple):
    start: float
    merge: str
    """The name that NumPy and JAX both have for it."""


SUM = Reduction(0.0, "add")
GREATEST = Reduction(-np.inf, "maximum")
LEAST = Reduction(np.inf, "minimum")


class Summary(NamedTuple):
    """Each field is an array, or one value for all."""

    value: Any = np.nan
    """NaN if a draw was not finite."""
    low: Any = np.nan
    high: Any = np.nan
    met: Any = 0.0
    """How many draws count: those that meet `given`."""
    spread: Any = np.nan
    """Of one draw."""
    range: Any = np.nan
    """How far the draws reach. If rounding could explain that much, they show nothing."""
    constant: Any = False
    """All draws were equal, to rounding."""
    widening: Any = 1.0
    """What the tails have multiplied the interval by. It is infinite where they are too heavy to trust it."""
    event: Any = False
    """The draws are 0 or 1, and the interval is exact."""
    guaranteed: Any = False
    """The interval needs nothing of the draws' law."""
    predicted: Any = np.nan
    """The same statistic of a random formula. The interval is then that of the difference, laid around `value`."""
    unseen: Any = 0.0
    """Where two random sides differed alike in every draw, the gap that one more, unseen draw could close."""

    @property
    def estimate(self) -> Estimate:
        return Estimate(self.value, self.low, self.high)

    @property
    def half_width(self) -> np.ndarray:
        """On the wider side."""
        return np.maximum(self.high - self.value, self.value - self.low)

    @property
    def heavy(self) -> np.ndarray:
        return np.isinf(self.widening)

    def unless_empty(self) -> "Summary":
        """Where no draw counts, nothing is known, and that is no fault of the claim."""
        nothing = {"value": 0.0, "low": -np.inf, "high": np.inf, "range": np.inf, "constant": False}
        return self._replace(
            **{name: np.where(self.met > 0, getattr(self, name), blank) for name, blank in nothing.items()}
        )


class Statistic(ABC):
    kept: ClassVar[Mapping[str, Reduction]] = {"count": SUM, "highest": GREATEST, "lowest": LEAST}
    additive: ClassVar[bool] = False
    """That of a difference is the difference of the two."""
    heavy_tail: ClassVar[str] = "k̂ ≥ 0.5"

    @property
    def on_device(self) -> bool:
        """Whether `reduce` and `merge` can be compiled."""
        return True

    def reduce(self, draws: Draws, bounds: Bounds) -> dict[str, Any]:
        """Each of `kept`, from draws whose last two axes are the draw within its group, and the group."""
        observed = draws["observed"]
        return {
            "count": counted(draws, library_of(observed).ones_like(observed), 0).sum(axis=-2),
            "highest": counted(draws, observed, -np.inf).max(axis=-2),
            "lowest": counted(draws, observed, np.inf).min(axis=-2),
        }

    @abstractmethod
    def summarise(self, groups: Groups, risk: float, bounds: Bounds, dtype: np.dtype) -> Summary:
        """With an interval that misses the true value with chance `risk`."""

    def difference(self, groups: Groups, others: Groups, risk: float) -> tuple[np.ndarray, np.ndarray]:
        """The half width for the difference between two points that share their draws, and its spread."""
        one, other = (self.summarise(each, risk, None, np.dtype(float)) for each in (groups, others))
        return one.half_width + other.half_width, np.maximum(one.spread, other.spread)

    @abstractmethod
    def of(self, draws: Draws) -> dict[str, Any]:
        """Plain estimates over the last axis, which a search can differentiate. NaN if no draw counts."""

    def from_moments(self, moment: Callable[[int], Any]) -> Any:
        """Its exact value, from the means of the draws' powers. None if those do not give it."""
        return None

    def miss_of_draws(self, excess: np.ndarray, found: Summary) -> np.ndarray:
        """Roughly, by how much the draws would have to move to undo a miss."""
        return excess

    def blurred(self, blur: np.ndarray, found: Summary) -> np.ndarray:
        """How far the statistic can move if each draw moves by `blur`."""
        return blur

    def empty(self, *shape: int) -> Groups:
        return {name: np.full((*shape, GROUPS), reduction.start) for name, reduction in self.kept.items()}

    def merge(self, groups: Mapping[str, Any], more: Mapping[str, Any]) -> dict[str, Any]:
        library = library_of(more["count"])
        return {
            name: getattr(library, how.merge)(groups[name], more[name]) for name, how in self.kept.items()
        }


def library_of(array: Any) -> Any:
    """NumPy or JAX's."""
    return array.__array_namespace__()


def counted(draws: Draws, values: Any, otherwise: float) -> Any:
    """The values at the draws that meet `given`. The others may be NaN."""
    return library_of(values).where(draws["given"], values, otherwise) if "given" in draws else values


def average(draws: Draws, values: Any) -> Any:
    """Over the last axis, of the draws that meet `given`."""
    if "given" not in draws:
        return values.mean(axis=-1)
    return counted(draws, values, 0).sum(axis=-1) / draws["given"].sum(axis=-1)
