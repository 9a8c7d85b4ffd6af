"""From a checkpoint's tensors to our own layout, in float32."""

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
from jaxbias.pretrained.layers import Weights
from jaxbias.pretrained.spec import Spec
from jaxbias.runtime.devices import replicated

TABLES = ("embedding", "positions", "types", "head")
FLOATS = ("F64", "F32", "F16", "BF16")
# Masks and tables that old checkpoints saved beside their weights.
_BUFFER = re.compile(r".*\.(attn\.bias|attention\.bias|masked_bias|inv_freq|position_ids)")
_OLD_NAMES = {"gamma": "weight", "beta": "bias"}


def expected_shapes(family: Family, spec: Spec) -> dict[str, tuple[int, ...]]:
    """Of each tensor as it is stored, by its name without the family's prefix."""
    layer, width = spec.layers[0], spec.width
    queries, keys, hidden = (
        layer.heads * layer.head_width,
        layer.key_heads * layer.head_width,
        layer.hidden_width,
    )
    outputs = {
        "qkv": queries + 2 * keys,
        "query": queries,
        "key": keys,
        "value": keys,
        "gate": hidden,
        "up": hidden,
    }
    outputs |= {"gate_and_up": 2 * hidden, "dense": width, "score": getattr(spec.readout, "labels", 0)}
    matrices = {part: (size, width) for part, size in outputs.items()} | {
        "out": (width, queries),
        "down": (width, hidden),
    }
    rows = {"positions": (spec.context or 0) + spec.first_position, "types": spec.token_types}
    others: dict[str, Any] = {part: (rows.get(part, spec.vocabulary), width) for part in TABLES}
    others |= dict.fromkeys(("query_norm", "key_norm"), (layer.head_width,))
    shapes = {}
    for parts in (family.parts(spec), *map(family.parts_of_layer, range(len(spec.layers)))):
        for part, name in parts.items():
            shape: tuple[int, ...] = {**matrices, **others}.get(part) or (width,)
            shapes[f"{name}.weight"] = shape[::-1] if family.inputs_first and part in matrices else shape
            if part not in spec.unbiased and part not in TABLES:
                shapes[f"{name}.bias"] = shape[:1]
    return shapes


def parameter_count(family: Family, spec: Spec) -> int:
    is_shared = spec.tied and "head" in family.parts(spec)
    return (
        sum(map(math.prod, expected_shapes(family, spec).values())) - is_shared * spec.vocabulary * spec.width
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
            stored |= {_plain_name(name, family): (path, name, file.get_slice(name)) for name in names}
        parts, expected = family.parts(spec), expected_shapes(family, spec)
        embedding = f"{parts['embedding']}.weight"
        head = f"{parts['head']}.weight" if "head" in parts else embedding
        if "head" in family.outer and (own_head := stored.pop("lm_head.weight", None)) and head != embedding:
            stored.setdefault(head, own_head)
        for one, other in ((head, embedding), (embedding, head)) if spec.tied else ():
            if other in stored:
                stored.setdefault(one, stored[other])
        read_or_unknown = (
            name for name in stored if name in expected or not re.fullmatch(family.other_heads, name)
        )
        _check(expected, {name: stored[name][2] for name in read_or_unknown}, files[0].parent)

    def read(name: str) -> np.ndarray:
        # Opened for each tensor, so that the file's pages do not stay mapped beside their copies.
        with safe_open(stored[name][0], "np") as file:
            return file.get_tensor(stored[name][1]).astype(np.float32, copy=False)

    def part(key: str, name: str) -> Weights:
        tensors = {
            kind: read(f"{name}.{kind}") for kind in ("weight", "bias") if f"{name}.{kind}" in expected
        }
        if key.endswith("norm"):
            return tensors | {"weight": tensors["weight"] + np.float32(family.norm_offset)}
        return tensors if key in TABLES or family.inputs_first else tensors | {"weight": tensors["weight"].T}

    weights = {key: replicated(part(key, name)) for key, name in parts.items() if key != "head"}
    same = stored[head] is stored[embedding] or np.array_equal(read(head), read(embedding))
    if "head" in parts:
        weights["head"] = weights["embedding"] if same else replicated({"weight": read(head)})
    weights["blocks"] = [replicated(_block(part, family, spec, at)) for at in range(len(spec.layers))]
    remark = (
        "config.json ties the head to the embedding, but a different head is stored. The stored head is used."
    )
    return weights, [remark] if spec.tied and not same else []


def _plain_name(name: str, family: Family) -> str:
    stem, _, last = name.removeprefix(family.prefix).rpartition(".")
    return f"{stem}.{_OLD_NAMES.get(last, last)}" if stem else last


def _block(part: Callable[[str, str], Weights], family: Family, spec: Spec, at: int) -> Weights:
    layer, block = spec.layers[at], {key: part(key, name) for key, name in family.parts_of_layer(at).items()}
    if "qkv" not in block:
        three = [block.pop(key) for key in ("query", "key", "value")]
        block["qkv"] = {kind: np.concatenate([each[kind] for each in three], axis=-1) for kind in three[0]}
    for kind, tensor in block.pop("gate_and_up", {}).items():
        for key, half in zip(("gate", "up"), np.split(tensor, 2, axis=-1), strict=True):
            block.setdefault(key, {})[kind] = half
    for kind, tensor in block["qkv"].items() if family.qkv_by_head else ():
        groups = tensor.reshape(-1, layer.key_heads, layer.heads // layer.key_heads + 2, layer.head_width)
        kinds = [own.reshape(len(groups), -1) for own in np.split(groups, [-2, -1], axis=2)]
        block["qkv"][kind] = np.concatenate(kinds, axis=1).reshape(tensor.shape)
    # A norm of the queries would undo a factor that came before it.
    for tensor in block.get("query_norm", block["qkv"]).values() if spec.query_scales else ():
        tensor[..., : layer.heads * layer.head_width] *= spec.query_scales[at]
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
