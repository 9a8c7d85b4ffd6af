"""What a model is: a list of layers, what goes in before them, and what is read off after them."""

from dataclasses import dataclass

from jaxbias.pretrained.layers import Layer, Norm
from jaxbias.pretrained.readouts import Readout


@dataclass(frozen=True, kw_only=True)
class Spec:
    layers: tuple[Layer, ...]
    readout: Readout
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
