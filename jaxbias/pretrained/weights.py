"""From a checkpoint's tensors to the decoder's own layout, in float32."""

import math
import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open

from jaxbias.errors import InputError
from jaxbias.pretrained.families import Family
from jaxbias.pretrained.spec import Spec
from jaxbias.runtime.devices import replicated

Weights = dict[str, Any]
"""Each part has a `weight`, as (input, output) if it is a matrix, and perhaps a `bias`."""

TABLES = ("embedding", "positions", "head")
FLOATS = ("F64", "F32", "F16", "BF16")
# Masks and tables that old checkpoints saved beside their weights.
_BUFFER = re.compile(r".*\.(attn\.bias|attention\.bias|masked_bias|inv_freq)")


def expected_shapes(family: Family, spec: Spec) -> dict[str, tuple[int, ...]]:
    """Of each tensor as it is stored, by its name without the family's prefix."""
    width, queries, keys = spec.width, spec.heads * spec.head_width, spec.key_heads * spec.head_width
    matrices = {"qkv": (queries + 2 * keys, width), "query": (queries, width), "out": (width, queries)}
    matrices |= dict.fromkeys(("key", "value"), (keys, width)) | {"down": (width, spec.hidden_width)}
    matrices |= dict.fromkeys(("gate", "up"), (spec.hidden_width, width))
    tables = {"positions": (spec.context or 0, width)} | dict.fromkeys(
        ("embedding", "head"), (spec.vocabulary, width)
    )
    parts = [*family.outer.items()]
    parts += [
        (part, family.block.format(at) + name)
        for at in range(spec.layers)
        for part, name in family.inner.items()
    ]
    shapes = {}
    for part, name in parts:
        shape: tuple[int, ...] = {**matrices, **tables}.get(part) or (width,)
        shapes[f"{name}.weight"] = shape[::-1] if family.inputs_first and part in matrices else shape
        if part not in spec.unbiased and part not in TABLES:
            shapes[f"{name}.bias"] = shape[:1]
    return shapes


def parameter_count(family: Family, spec: Spec) -> int:
    return (
        sum(map(math.prod, expected_shapes(family, spec).values())) - spec.tied * spec.vocabulary * spec.width
    )


def load_weights(
    files: Sequence[Path], homes: Mapping[str, str], family: Family, spec: Spec
) -> tuple[Weights, list[str]]:
    """Also returns remarks for the user."""
    with ExitStack() as stack:
        stored: dict[str, Any] = {}
        for path in files:
            try:
                file = stack.enter_context(safe_open(path, "np"))
            except (SafetensorError, OSError) as error:
                raise InputError(f"{path} is truncated or damaged ({error}). Fetch it again") from None
            names = (name for name in file.offset_keys() if not homes or homes.get(name) == path.name)
            stored |= {name.removeprefix(family.prefix): (path, name, file.get_slice(name)) for name in names}
        head, embedding = (f"{family.outer[part]}.weight" for part in ("head", "embedding"))
        if "lm_head.weight" in stored:
            stored.setdefault(head, stored.pop("lm_head.weight"))
        for one, other in ((head, embedding), (embedding, head)) if spec.tied else ():
            if other in stored:
                stored.setdefault(one, stored[other])
        _check(
            expected_shapes(family, spec), {name: entry[2] for name, entry in stored.items()}, files[0].parent
        )

    def read(name: str) -> np.ndarray:
        # Opened for each tensor, so that the file's pages do not stay mapped beside their copies.
        with safe_open(stored[name][0], "np") as file:
            return file.get_tensor(stored[name][1]).astype(np.float32, copy=False)

    def part(name: str) -> Weights:
        return {kind: read(f"{name}.{kind}") for kind in ("weight", "bias") if f"{name}.{kind}" in stored}

    weights = {key: replicated(part(name)) for key, name in family.outer.items() if key != "head"}
    same = stored[head] is stored[embedding] or np.array_equal(read(head), read(embedding))
    weights["head"] = weights["embedding"] if same else replicated({"weight": read(head)})
    weights["blocks"] = [replicated(_block(part, family, spec, layer)) for layer in range(spec.layers)]
    remark = (
        "config.json ties the head to the embedding, but a different head is stored. The stored head is used."
    )
    return weights, [remark] if spec.tied and not same else []


def _block(part: Callable[[str], Weights], family: Family, spec: Spec, layer: int) -> Weights:
    block = {key: part(family.block.format(layer) + name) for key, name in family.inner.items()}
    for tensors in block.values():
        tensors["weight"] = tensors["weight"] if family.inputs_first else tensors["weight"].T
    if "qkv" not in block:
        three = [block.pop(key) for key in ("query", "key", "value")]
        block["qkv"] = {kind: np.concatenate([each[kind] for each in three], axis=-1) for kind in three[0]}
    for kind, tensor in block["qkv"].items():
        if family.qkv_by_head:
            tensor = tensor.reshape(-1, spec.heads, 3, spec.head_width).swapaxes(1, 2).reshape(tensor.shape)
        if spec.query_scales:
            tensor[..., : spec.heads * spec.head_width] *= spec.query_scales[layer]
        block["qkv"][kind] = tensor
    return block


def _check(expected: Mapping[str, tuple[int, ...]], stored: Mapping[str, Any], folder: Path) -> None:
    faults = [f"{name} is missing" for name in expected if name not in stored]
    for name, tensor in stored.items():
        if name not in expected:
            faults += [] if _BUFFER.fullmatch(name) else [f"{name} is no part of this architecture"]
        elif tuple(tensor.get_shape()) != expected[name]:
            faults.append(f"{name} has shape {tuple(tensor.get_shape())}, not {expected[name]}")
        elif tensor.get_dtype() not in FLOATS:
            faults.append(f"{name} is {tensor.get_dtype()}, not floating point")
    if faults:
        more = f"; and {len(faults) - 8} more" if len(faults) > 8 else ""
        raise InputError(f"the weights in {folder} do not match config.json: {'; '.join(faults[:8])}{more}")
