"""Every length."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from jaxbias.engine.claims.axes.choice import Choice
from jaxbias.runtime.checks import whole_number

# Beyond the least. Each is compiled apart, so there are few.
SIZES_TRIED = 0, 1, 2, 15


@dataclass(frozen=True, init=False)
class Sizes(Choice):
    """Every length from `least` up. It may set the shape of a `Box`, a `Simplex` or a `Stochastic`.

    `verify` and `falsify` try a few lengths, at which the functions get an `int`. `prove` means all of them, and
    gives a symbolic size: compute with it and use it in shapes, but take `x.shape[0]` in place of `len(x)`.

    The lengths that are tried are the least, the next two, and one 15 longer. If the claim is traced, `verify` adds
    a few points at about 4,096, 1,024 or 128, whichever is cheap.

    Example:
        >>> import jaxbias as jb
        >>> over = {"n": jb.Sizes(1), "x": jb.Box(0.0, 1.0, "n")}
        >>> jb.prove(jb.Claim("sum", "", over, lambda x: x.sum(), jb.at_most(lambda n: n))).verdict
        'proved'
    """

    def __init__(self, least: int = 1) -> None:
        first = whole_number(least, "the least of Sizes", least=1)
        super().__init__(*(first + more for more in SIZES_TRIED))

    @property
    def endless(self) -> bool:
        return True

    @property
    def limits(self) -> tuple[Any, Any]:
        return self.values[0], np.inf

    @property
    def tried(self) -> str:
        return super().__str__()

    @property
    def extent(self) -> str:
        return f"every size from {self.values[0]} up"

    def __str__(self) -> str:
        return f"{self.extent} (tried at {self.tried})"
