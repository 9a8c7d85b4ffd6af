"""What a model is: a list of layers, what goes in before them, and what is read off after them."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    from jaxbias.pretrained.readouts import Readout


@dataclass(frozen=True)
class Norm:
    centred: bool
    """LayerNorm, and otherwise RMSNorm."""
    epsilon: float


@dataclass(frozen=True, kw_only=True)
class Layer:
    """Layers that are equal share a compiled program. A layer's weights say which further norms it has."""

    width: int
    heads: int
    key_heads: int
    head_width: int
    hidden_width: int
    activation: str
    norm: Norm
    arrangement: Literal["norm first", "norm last", "parallel"] = "norm first"
    """In parallel, the MLP reads the layer's input, beside attention and not after it."""
    causal: bool = True
    window: int | None = None
    """A token sees those that are fewer than this many places away."""
    slopes: tuple[float, ...] = ()
    """ALiBi's, one for each head."""
    coarse_slopes: bool = False
    """Falcon multiplies a slope by a position in bfloat16, before it divides by √head_width."""
    clip: float = 0.0
    """If not 0, no entry of a query, key or value is larger."""
    rope_frequencies: tuple[float, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Spec:
    layers: tuple[Layer, ...]
    readout: "Readout"
    vocabulary: int
    context: int | None
    tied: bool = False
    first_position: int = 0
    """The row of the table of positions that the first token gets."""
    token_types: int = 0
    embedding_scale: float = 1.0
    query_scales: tuple[float, ...] = ()
    """Each layer's factor on 1/√head_width."""
    unbiased: frozenset[str] = frozenset()
    """The parts that have no bias."""

    @property
    def width(self) -> int:
        return self.layers[0].width

    @property
    def norm(self) -> Norm:
        return self.layers[0].norm
