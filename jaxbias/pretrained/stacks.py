"""A pretrained model's architecture as a stack to roll out, and as a run folder stores it."""

from typing import TYPE_CHECKING

import numpy as np

from jaxbias.depth.stack import DistanceLayer, Stack
from jaxbias.pretrained.readouts import first_row
from jaxbias.pretrained.spec import Spec
from jaxbias.store.arrays import Arrays

if TYPE_CHECKING:
    import xarray


def from_spec(name: str, spec: Spec, length: int, mixing: np.ndarray) -> Stack:
    layers = tuple(DistanceLayer(layer.causal, layer.window, layer.slopes or (0.0,)) for layer in spec.layers)
    return Stack(name=name, layers=layers, mixing=mixing, first_row=first_row(spec.readout.pooling, length))


def to_arrays(spec: Spec) -> Arrays:
    """A window of 0 is none."""
    variables = {
        "causal": ("layer", [int(layer.causal) for layer in spec.layers]),
        "window": ("layer", [layer.window or 0 for layer in spec.layers]),
        "slope": ("head", np.array(spec.layers[0].slopes or (0.0,))),
    }
    return Arrays(variables, {}, {"pooling": spec.readout.pooling})


def from_arrays(name: str, heads: "xarray.Dataset", length: int, mixing: np.ndarray) -> Stack:
    slopes = tuple(heads.slope.values.tolist())
    layers = tuple(
        DistanceLayer(bool(causal), int(window) or None, slopes)
        for causal, window in zip(heads.causal, heads.window, strict=True)
    )
    return Stack(name=name, layers=layers, mixing=mixing, first_row=first_row(heads.pooling, length))
