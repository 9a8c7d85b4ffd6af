"""A pretrained model as a stack to roll out: from its configuration alone, or with what a run has measured."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import jax
import numpy as np

from jaxbias import mechanisms
from jaxbias.depth.fitting import fitted_layer
from jaxbias.depth.stack import DistanceLayer, Stack, even_under_mask
from jaxbias.pretrained.prompt_sums import PromptSums
from jaxbias.pretrained.readouts import first_row
from jaxbias.pretrained.spec import Spec
from jaxbias.runtime.devices import on_the_host

if TYPE_CHECKING:
    import xarray

Mask = tuple[bool, int | None]
"""Whether it is causal, and its window."""


def alibi_slopes(heads: int) -> np.ndarray:
    with jax.enable_x64(True), on_the_host():
        return np.asarray(mechanisms.alibi_slopes(heads))


def from_spec(name: str, spec: Spec, length: int, mixing: np.ndarray) -> Stack:
    heads, masks = spec.layers[0].heads, [(layer.causal, layer.window) for layer in spec.layers]
    slopes = alibi_slopes(heads) if spec.layers[0].alibi else None
    layers = None if slopes is None else [even_under_mask(*mask, slopes) for mask in masks]
    return stack_of(name, masks, layers, heads, spec.readout.pooling, length, mixing)


def fitted_heads(totals: PromptSums) -> "xarray.Dataset":
    """As a run folder stores them. The last bin is the first token, and a window of 0 is none."""
    import xarray

    layers, masses = totals.spec.layers, totals.by_distance
    weights = [
        totals.bins.fitted(own, layer.causal, layer.window) for own, layer in zip(masses, layers, strict=True)
    ]
    attention = np.stack([masses[..., :-1].sum(axis=-1), masses[..., -1]], axis=1)
    variables = {
        "weight": (("layer", "head", "bin"), weights),
        "gain": (("layer", "token", "head"), totals.carried / np.maximum(attention, 1e-30)),
        "causal": ("layer", [int(layer.causal) for layer in layers]),
        "window": ("layer", [layer.window or 0 for layer in layers]),
    }
    distances = {"distance": ("bin", np.r_[totals.bins.middles, np.nan]), "token": ["other", "first"]}
    return xarray.Dataset(variables, distances, {"pooling": totals.spec.readout.pooling})


def from_fit(name: str, heads: "xarray.Dataset", length: int, mixing: np.ndarray) -> Stack:
    masks = [
        (bool(causal), int(window) or None) for causal, window in zip(heads.causal, heads.window, strict=True)
    ]
    layers = [
        fitted_layer(heads.distance.values[:-1], weights, gains, *mask)
        for weights, gains, mask in zip(heads.weight.values, heads.gain.values, masks, strict=True)
    ]
    return stack_of(name, masks, layers, heads.sizes["head"], heads.pooling, length, mixing)


def stack_of(
    name: str,
    masks: Sequence[Mask],
    layers: Sequence[DistanceLayer] | None,
    heads: int,
    pooling: str,
    length: int,
    mixing: Any,
) -> Stack:
    even, windows = tuple(even_under_mask(*mask) for mask in masks), [window for _, window in masks if window]
    mask = "causal" if masks[0][0] else "full"
    sliding = f", and a window of {max(windows):,} in {len(windows)} of them" if windows else ""
    return Stack(
        layers=tuple(layers or even),
        masks=even,
        mixing=mixing,
        first_row=first_row(pooling, length),
        heads=heads,
        about=f"{name}: {len(masks)} layers over {length:,} tokens, with the {mask} mask{sliding}",
        mask="sliding" if windows else mask,
    )
