"""`tighten`."""

from collections.abc import Mapping
from typing import Any

from jaxbias.api.by_claim import one_claim
from jaxbias.api.outcome import Outcome, Reporter, silent
from jaxbias.engine.claims.catalogue import Target
from jaxbias.engine.tighten.result import Tightest
from jaxbias.engine.tighten.tightener import Tightener
from jaxbias.report.page import Page
from jaxbias.runtime.settings import Settings, default_precision
from jaxbias.store.arrays import Arrays
from jaxbias.store.provenance import Provenance


class Tightening(Outcome):
    """The best constant that a search found for a bound.

    Attributes:
        constant: The ratio of the two sides at `at`. None if no constant can do, or the claim gave an error.
        at: Each parameter's value where the bound is tightest.
        interval: For a random claim, the constant's 95% interval.
        order: For `approximates`, the fitted order of the error, and `order_interval` is its interval.
    """

    _command = "tighten"

    def __init__(self, found: Tightest, record: Provenance) -> None:
        self._found, self._provenance = found, record
        self.constant = found.constant if found.exists else None
        self.at, self.interval = found.at, found.interval
        self.order = found.order and found.order.value
        self.order_interval = found.order and (found.order.low, found.order.high)

    @property
    def ok(self) -> bool:
        return self.constant is not None and not self._found.growing

    def _results(self) -> dict[str, Any]:
        from jaxbias.report.tightening_page import answer

        found = self._found
        return found.claim.describe() | {
            "constant": self.constant,
            "at": self.at,
            "index": found.index,
            "interval": self.interval,
            "confirmed": found.confirmed,
            "still_growing": found.growing,
            "opposed": found.opposed and {"constant": found.opposed.constant, "at": found.opposed.at},
            "order": self.order,
            "order_interval": self.order_interval,
            "points": found.points,
            "reason": " ".join(answer(found)),
            "error": found.error,
            "warnings": found.claim.warnings,
        }

    def _datasets(self) -> dict[str, Arrays]:
        from jaxbias.engine.verify.dataset import on_grid

        seen = self._found.on_grid
        return (
            {self._found.claim.id: on_grid(seen.grid, {"bounded": seen.bounded, "scale": seen.scale})}
            if seen
            else {}
        )

    def _page(self) -> Page:
        from jaxbias.report.tightening_page import tightening_page

        return tightening_page(self._found, self._provenance)


def tighten(
    claim: Target,
    *,
    over: Mapping[str, Any] | None = None,
    seed: int = 0,
    precision: str | None = None,
    progress: Reporter = silent,
) -> Tightening:
    """The best constant of a bound, and the point that attains it.

    For `at_most(f)` that is the least C with observed ≤ C·f on the whole domain, and for `at_least(f)` the greatest
    with observed ≥ C·f. For `approximates` it is the least with |error| ≤ C·rate, beside the error's fitted order.

    A search gives only one side: no better constant can hold, but a point that it missed may need a worse one.

    With `probability=`, C·f must be met with that probability, and a random f must keep its sign. If the
    `constant=` of `approximates` is a function, C multiplies it.

    A ratio counts only as far as it is clear of its rounding, and ball arithmetic computes the final one where it
    can (`confirmed`). A random claim's constant comes from fresh draws at the point found, with a 95% `interval`.
    `rtol` and `atol` play no part.

    Where f is negative, a point limits C from the other side, and `opposed` gives it. The command exits 1 if no
    constant can do, if the ratio is `still_growing` as f nears 0, or if it tends to 0 there, as x^1.1 over x does.
    Then no positive constant exists.

    For `approximates`, `order` is the slope of the error near the limit, on logarithmic axes. `order_interval` is a
    judgement of how far that slope may yet move, and no confidence interval.

    Args:
        claim: One claim, as an object, an id or a file. The other arguments are those of `verify`.

    Example:
        >>> import jax.numpy as jnp, jaxbias as jb
        >>> norms = jb.Claim("norms", "‖x‖₁ ≤ C‖x‖₂.", {"x": jb.Sphere(4)}, lambda x: jnp.abs(x).sum(), jb.at_most(1))
        >>> round(jb.tighten(norms).constant, 6)
        2.0
    """
    settings = Settings(seed=seed, precision=precision or default_precision())
    chosen, record = one_claim(claim, over or {}, settings)
    return Tightening(Tightener(chosen, settings).run(lambda share: progress(chosen.id, share)), record)
