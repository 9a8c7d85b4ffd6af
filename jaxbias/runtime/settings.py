"""The options of a sweep, and the JAX settings that they need while it runs."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

import jax
import numpy as np

from jaxbias.errors import InputError
from jaxbias.runtime.checks import MAX_INTEGER, valid_seed, whole_number

PRECISIONS = ("float64", "float32")
FIRST_DRAWS = 2**12
DEFAULT_DRAWS = 2**24

Progress = Callable[[float], None]
"""Told the share of the work that is done."""


def no_progress(_share: float) -> None:
    pass


def default_precision() -> str:
    return "float32" if jax.default_backend() == "tpu" else "float64"


@dataclass(frozen=True, kw_only=True)
class Settings:
    seed: int = 0
    precision: str = field(default_factory=default_precision)
    draws: int = DEFAULT_DRAWS
    chunk_size: int | None = None
    risk: float = 1e-3
    """The chance of a wrong verdict, for a whole claim."""

    def __post_init__(self) -> None:
        if self.precision not in PRECISIONS:
            raise InputError(f"precision must be {' or '.join(PRECISIONS)}, not {self.precision!r}")
        object.__setattr__(self, "seed", valid_seed(self.seed))
        object.__setattr__(
            self, "draws", whole_number(self.draws, "draws", least=FIRST_DRAWS, most=MAX_INTEGER)
        )
        if self.chunk_size is not None:
            object.__setattr__(self, "chunk_size", whole_number(self.chunk_size, "chunk_size", least=1))

    @property
    def dtype(self) -> np.dtype:
        return np.dtype(self.precision)

    @contextmanager
    def active(self) -> Iterator[None]:
        # GPUs multiply float32 matrices in TF32 unless told otherwise.
        with jax.enable_x64(self.precision == "float64"), jax.default_matmul_precision("highest"):
            yield
