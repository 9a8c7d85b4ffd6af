"""The attention stack that a rollout runs through, and the checks on it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from jaxbias import mechanisms
from jaxbias.errors import InputError, suggest
from jaxbias.runtime.checks import whole_number

MAX_LENGTH = 2**24
MAX_LAYERS = 2**14
MAX_HEADS = 2**10
MAX_HEAD_POSITIONS = 2**28
MAX_WORK = 2**37
MAX_LOGIT = 1e30
MASKS = {"causal": "causal", "sliding": "sliding", "sliding_window": "sliding", "window": "sliding"}
MASKS |= {"prefix": "prefix", "full": "full"}
DEFAULTS = {
    "length": 256,
    "heads": 8,
    "mixing": 0.5,
    "diagonal": 0.0,
    "head_weights": 1.0,
    "temperature": 1.0,
}


@dataclass(frozen=True, kw_only=True, eq=False)
class Architecture:
    """`mixing` has one λ a layer, and the tables have the shape (layer, head). Arrays may be traced."""

    length: int
    mixing: Any
    slopes: Any
    diagonal: Any
    head_weights: Any
    temperature: Any
    mask: str
    window: int | None
    prefix: int
    decay_power: float | None = None
    """β, if the schedule is known to go on as λ_t ∝ 1/t^β."""

    @property
    def layers(self) -> int:
        return len(self.mixing)

    @property
    def heads(self) -> int:
        return self.slopes.shape[1]

    @property
    def traced(self) -> bool:
        return any(isinstance(value, jax.core.Tracer) for value in vars(self).values())

    def profile(self) -> jax.Array:
        """Differentiable, in the precision that JAX is set to."""
        return mechanisms.alibi_profile(
            self.length,
            self.mixing,
            self.slopes,
            diagonal=self.diagonal,
            head_weights=self.head_weights,
            temperature=self.temperature,
            window=self.window,
            prefix=self.prefix,
        )

    def __str__(self) -> str:
        mask = {"sliding": f"a window of {self.window}", "prefix": f"a prefix of {self.prefix}"}
        sizes = f"{self.layers} layers of {self.heads} heads over {self.length:,} tokens"
        return f"{sizes}, with {mask.get(self.mask, f'the {self.mask} mask')}"


def build_architecture(given: Mapping[str, Any], names: Mapping[str, str]) -> Architecture:
    """From the options of `rollout`. `names` says what to call each of them in a message."""
    options: dict[str, Any] = {**DEFAULTS, **given}

    def name(option: str) -> str:
        return names.get(option, option)

    if "layers" not in options and np.size(_numbers(options["mixing"], name("mixing"))) == 1:
        raise InputError(f"give a configuration file, or the number of layers as {name('layers')}")
    if "layers" not in options:
        options["layers"] = len(options["mixing"])
    if "heads" not in given and "slopes" in given:
        options["heads"] = (1, *_numbers(given["slopes"], name("slopes")).shape)[-1]
    length, layers, heads = (
        whole_number(options[size], name(size), least=1, most=most)
        for size, most in (("length", MAX_LENGTH), ("layers", MAX_LAYERS), ("heads", MAX_HEADS))
    )
    if heads * length > MAX_HEAD_POSITIONS or layers * heads * length > MAX_WORK:
        raise InputError(
            f"{layers} layers of {heads} heads over {length:,} tokens are past the limit of "
            f"{MAX_HEAD_POSITIONS:,} for heads × length and {MAX_WORK:,} for layers × heads × length"
        )
    if "slopes" not in options:
        with jax.enable_x64(True), jax.ensure_compile_time_eval():
            options["slopes"] = np.asarray(mechanisms.alibi_slopes(heads))
    shapes = {"mixing": (layers,), "temperature": ()} | dict.fromkeys(
        ("slopes", "diagonal", "head_weights"), (layers, heads)
    )
    arrays = {option: fitted(options[option], shape, name(option)) for option, shape in shapes.items()}
    _check_ranges(arrays, name)
    return Architecture(
        length=length, decay_power=options.get("decay_power"), **arrays, **_mask(options, length, name)
    )


def fitted(given: Any, shape: tuple[int, ...], name: str) -> Any:
    """Numbers broadcast to (), (layers,) or (layers, heads). A list of one stands for all."""
    array = _numbers(given, name)
    if array.ndim > len(shape):
        raise InputError(
            f"{name} has shape {array.shape}, and takes {f'the shape {shape}' if shape else 'one number'}"
        )
    nouns = ("layer", "head")[: len(shape)]
    for size, needed, noun in zip(array.shape[::-1], shape[::-1], nouns[::-1], strict=False):
        if size not in (1, needed):
            raise InputError(
                f"{name} has {size} entries, and needs one for each {noun} ({needed}) or one for all"
            )
    return (np if isinstance(array, np.ndarray) else jnp).broadcast_to(array, shape)


def _numbers(given: Any, name: str) -> Any:
    if any(isinstance(leaf, jax.core.Tracer) for leaf in jax.tree.leaves(given)):
        return jnp.asarray(given, dtype=float)
    try:
        array = np.asarray(given)
    except ValueError:
        raise InputError(f"the rows of {name} differ in length") from None
    if array.dtype.kind not in "iuf" and array.dtype != jnp.bfloat16:
        raise InputError(f"{name} must be numbers, not {str(given)[:60]}")
    if not np.all(np.abs(array.astype(float)) <= MAX_LOGIT):
        raise InputError(f"{name} holds NaN, infinity or a number past the limit of {MAX_LOGIT:g}")
    return array.astype(float)


def _check_ranges(arrays: Mapping[str, Any], name: Any) -> None:
    rules = {
        "mixing": (lambda a: (a >= 0) & (a <= 1), "lie between 0 and 1"),
        "temperature": (lambda a: a >= 1e-6, "be at least 1e-6"),
        "head_weights": (
            lambda a: (a >= 0) & (a.sum(axis=1, keepdims=True) > 0),
            "be 0 or more, and not all 0 in a layer",
        ),
    }
    for option, (allowed, words) in rules.items():
        if isinstance(arrays[option], np.ndarray) and not np.all(allowed(arrays[option])):
            raise InputError(f"{name(option)} must {words}")


def _mask(options: Mapping[str, Any], length: int, name: Any) -> dict[str, Any]:
    implied = "sliding" if "window" in options else "prefix" if "prefix" in options else "causal"
    word = str(options.get("mask", implied))
    if word not in MASKS:
        raise InputError(
            f"{name('mask')} must be causal, sliding_window, prefix or full, not `{word}`.{suggest(word, MASKS)}"
        )
    mask, sizes = MASKS[word], {}
    for size, owner in (("window", "sliding"), ("prefix", "prefix")):
        if (size in options) != (mask == owner):
            raise InputError(f"the {word} mask {'needs' if mask == owner else 'takes no'} {name(size)}")
        if mask == owner:
            sizes[size] = whole_number(options[size], name(size), least=1)
    return {
        "mask": mask,
        "window": sizes.get("window"),
        "prefix": length if mask == "full" else sizes.get("prefix", 0),
    }
