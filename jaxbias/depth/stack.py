"""A stack whose heads attend by distance alone. It is rolled out by FFT."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from jaxbias.errors import InputError
from jaxbias.runtime.settings import Progress, no_progress

MAX_HEAD_POSITIONS = 2**26
# A product by FFT is off by about this share of its largest entry.
NOISE = 1e-15


@dataclass(frozen=True)
class DistanceLayer:
    """Attention that is even under a mask, or falls off by ALiBi's slopes, one for each head."""

    causal: bool
    window: int | None
    slopes: tuple[float, ...] = (0.0,)

    def sent_back(self, row: np.ndarray) -> np.ndarray:
        """The row times this layer's kernel, which is never formed."""
        from scipy import fft

        length = len(row)
        distance = np.arange(1 - length, length)
        table = np.exp(-np.outer(self.slopes, abs(distance))) * visible(distance, self.causal, self.window)
        # Row i sees the distances from i − n + 1 to i.
        running = np.pad(np.cumsum(table, axis=1), ((0, 0), (1, 0)))
        totals = running[:, length:] - running[:, :length]
        size = fft.next_fast_len(2 * length, real=True)
        spectrum = (fft.rfft(row / totals, size) * fft.rfft(table[:, ::-1], size)).mean(axis=0)
        sent = fft.irfft(spectrum, size)[length - 1 : 2 * length - 1]
        return np.where(sent > NOISE * sent.max(), sent, 0.0)


@dataclass(frozen=True, kw_only=True, eq=False)
class Stack:
    layers: tuple[DistanceLayer, ...]
    mixing: np.ndarray
    first_row: np.ndarray
    """The weight of each position in what the model reads off."""
    name: str = ""
    decay_power: float | None = None
    traced = False

    def __post_init__(self) -> None:
        if (size := len(self.layers[0].slopes) * self.length) > MAX_HEAD_POSITIONS:
            raise InputError(f"heads × length is {size:,}, past the limit of {MAX_HEAD_POSITIONS:,}")

    @property
    def length(self) -> int:
        return len(self.first_row)

    @property
    def mask(self) -> str:
        is_sliding = any(layer.window for layer in self.layers)
        return "sliding" if is_sliding else "causal" if self.layers[0].causal else "full"

    def compute(self, progress: Progress = no_progress) -> np.ndarray:
        row = self.first_row
        for done, (layer, share) in enumerate(zip(self.layers[::-1], self.mixing[::-1], strict=True)):
            progress(done / len(self.layers))
            row = (1 - share) * row + share * layer.sent_back(row)
        return row / row.sum()

    def variations(self) -> dict[str, dict[str, "Stack"]]:
        even = tuple(DistanceLayer(layer.causal, layer.window) for layer in self.layers)
        ones, bare = np.ones(len(self.layers)), replace(self, layers=even)
        forces = {"mask": replace(bare, mixing=ones), "+ residual": bare, "+ slopes": self}
        schedules = {
            "attention only": replace(self, mixing=ones),
            "fixed at 1/2": replace(self, mixing=ones / 2),
        }
        return {"schedule": schedules | {"given": self}} | ({} if self.layers == even else {"kernel": forces})

    def __str__(self) -> str:
        windows, mask = [layer.window for layer in self.layers if layer.window], self.layers[0].causal
        sliding = f", and a window of {max(windows):,} in {len(windows)} of them" if windows else ""
        return (
            f"{self.name}: {len(self.layers)} layers over {self.length:,} tokens, with the "
            f"{'causal' if mask else 'full'} mask{sliding}"
        )


def visible(distance: Any, causal: bool, window: int | None) -> Any:
    """The distance is a query's position less a key's, in NumPy or JAX. A window includes the token itself."""
    return ((distance >= 0) | (not causal)) & (abs(distance) < (window or 2**30))
