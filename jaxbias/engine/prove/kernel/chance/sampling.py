"""JAX's generator on keys that stand for any key. A uniform draw is known by its bits, other laws by name.

The same key and place give the same draw, whatever the shape, and `split(key)[i]` is `fold_in(key, i)`. Draws that
may share their bits in any other way end the proof. A key that does not come from `key` is a constant. The number
of a step that is folded into a key is taken not to wrap at 2^32.
"""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any

import jax
import numpy as np
from flint import fmpq

from jaxbias.engine.meaning.approximations import callers, source_of
from jaxbias.engine.meaning.equations import all_jaxprs, inner_jaxprs
from jaxbias.engine.prove.kernel.budget import NoRule
from jaxbias.engine.prove.kernel.chance.draws import Draw, Key, draw
from jaxbias.engine.prove.kernel.chance.laws import EXPONENTIAL, NORMAL, UNDER_A_GUMBEL, UNIFORM, Dice
from jaxbias.engine.prove.kernel.entries import Entry, as_partial
from jaxbias.engine.prove.kernel.functions import LOG
from jaxbias.engine.prove.kernel.lengths.arrays import places_in
from jaxbias.engine.prove.kernel.nodes import walk
from jaxbias.engine.prove.kernel.terms import Value

# JAX makes a float from 1 to 2 of random bits in these two steps.
_TO_A_FLOAT = ("shift_right_logical", 12), ("or", 0x3FF << 52)
_FROM_A_UNIFORM: dict[str, Callable[[Key, Value], Value]] = {
    "_normal_real": lambda key, place: draw(NORMAL, key, place),
    "_exponential": lambda key, place: draw(EXPONENTIAL, key, place),
    "_gumbel": lambda key, place: -LOG(draw(UNDER_A_GUMBEL, key, place)),
}
_SAMPLERS: dict[str, Callable[..., Any]] = {
    "_normal_real": jax.random.normal,
    "_exponential": jax.random.exponential,
    "_gumbel": partial(jax.random.gumbel, mode="low"),
    "_randint": partial(jax.random.randint, shape=(), minval=0, maxval=2),
    "_bernoulli": partial(jax.random.bernoulli, mode="low"),
}
_BY_THEIR_STEPS = frozenset(["_uniform", "_normal", "_rademacher", "_lognormal", "_multivariate_normal"])
_ARITHMETIC = frozenset("random_bits add sub mul rem neg log log1p erf_inv".split())
_JAXS_OWN = re.compile(r"jax._src.random")
KNOWN_LAWS = "normal, uniform, exponential, bernoulli, rademacher, randint, choice and categorical"


@dataclass(frozen=True)
class Bits:
    key: Key
    place: Value
    steps: int = 0
    """Of those that make a float."""


def is_random(value: Any) -> bool:
    """Whether it is an array of our keys or bits."""
    return isinstance(value, np.ndarray) and value.size > 0 and type(value.flat[0]) in (Key, Bits)


def sampler_in(equation: Any) -> str | None:
    """The name of one whose law is put in for its steps."""
    if equation.primitive.name != "jit":
        return None
    name, body = equation.params["name"], next(inner_jaxprs(equation))
    if body.eqns and not _JAXS_OWN.search(source_of(body)[0]):
        return None
    if name not in _SAMPLERS:
        # Others lean on the grid of floats, as `logistic` does by starting its uniform at the least float.
        if name not in _BY_THEIR_STEPS and _arithmetic(body)["random_bits"]:
            raise NoRule(f"`{name.strip('_')}`. The laws that are known are {KNOWN_LAWS}")
        return None
    if len(equation.outvars) != 1 or _arithmetic(body) != _whole(name):
        raise NoRule(f"`{name.strip('_')}` in this mode, or split in two by a checkpoint's policy")
    return None if name == "_bernoulli" else name


@cache
def _whole(sampler: str) -> Counter[str]:
    with jax.enable_x64(True):
        return _arithmetic(jax.make_jaxpr(_SAMPLERS[sampler])(jax.random.key(0)).jaxpr)


def _arithmetic(jaxpr: Any) -> Counter[str]:
    """How often it takes each step that a sampler's law depends on."""
    steps = (equation.primitive.name for part in all_jaxprs(jaxpr) for equation in part.eqns)
    return Counter(name for name in steps if name in _ARITHMETIC)


def is_in_fold_in(equation: Any) -> bool:
    return any(function == "fold_in" and _JAXS_OWN.search(file) for file, function in callers(equation))


def with_its_law(sampler: str, entry: Entry) -> Value:
    """From what the sampler's own steps made of one uniform draw, with their rounded constants."""
    draws = [node for node in walk([as_partial(entry).value]) if type(node) is Draw]
    if len(draws) != 1:
        raise NoRule(f"`{sampler.strip('_')}` in this mode")
    return _FROM_A_UNIFORM[sampler](draws[0].key, draws[0].place)


def dice(equation: Any, inputs: list[Any]) -> np.ndarray:
    """`randint`, taken to be even. Its bias is below 2^−100."""
    keys, *ends = inputs
    aval = equation.outvars[0].aval
    low, high = (end.flat[0] for end in ends)
    is_plain = all(
        type(entry) is fmpq and entry.q == 1 and entry == end.flat[0] for end in ends for entry in end.flat
    )
    if not (is_plain and aval.dtype == np.int64 and 0 < high - low < 2**16):
        raise NoRule("`randint` with a narrow type, or with ends that vary, are not whole or are far apart")
    inner = [own for part in all_jaxprs(next(inner_jaxprs(equation))) for own in part.eqns]
    shapes = {own.outvars[0].aval.shape for own in inner if own.primitive.name == "random_bits"}
    if keys.ndim > 1 or shapes != {aval.shape} or any(own.primitive.name == "transpose" for own in inner):
        raise NoRule("`randint` under `vmap`, unless that runs along one list of keys")
    law = Dice(int((high - low).p))
    return _spread(keys, aval.shape, lambda key, place: draw(law, key, place) + low)


def generated(equation: Any, inputs: list[Any]) -> np.ndarray:
    """A step of the generator itself."""
    name, aval = equation.primitive.name, equation.outvars[0].aval
    if not jax.config.jax_threefry_partitionable or jax.config.jax_default_prng_impl != "threefry2x32":  # type: ignore[attr-defined]
        raise NoRule("a generator other than JAX's default")
    if name == "random_split":
        return _spread(inputs[0], aval.shape, Key.turned)
    if name == "random_fold_in":
        return _each(_folded, *inputs)
    if name == "random_bits" and equation.params["bit_width"] == 64:
        return _spread(inputs[0], aval.shape, Bits)
    steps = {getattr(entry, "steps", None) for entry in inputs[0].flat}
    if steps == {len(_TO_A_FLOAT)} and name == "bitcast_convert_type" and aval.dtype == np.float64:
        return _each(lambda bits: draw(UNIFORM, bits.key, bits.place) + 1, inputs[0])
    for at, (wanted, operand) in enumerate(_TO_A_FLOAT):
        if steps == {at} and name == wanted and np.all(inputs[1] == operand):
            return _each(lambda bits: replace(bits, steps=bits.steps + 1), inputs[0])
    raise NoRule(f"this use of random bits. The laws that are known are {KNOWN_LAWS}, in float64")


def _folded(key: Key, number: Any) -> Key:
    if isinstance(number, int | np.integer):
        return key.turned(fmpq(int(number)))
    if as_partial(number).needs is not True or any(type(node) is Draw for node in walk([number])):
        raise NoRule("`fold_in` of a number that is random, or may not exist")
    return key.turned(number)


def _spread(keys: np.ndarray, shape: tuple[Any, ...], make: Callable[[Key, Value], Any]) -> np.ndarray:
    """Each key fills the trailing axes, and counts their places in order."""
    try:
        is_a_shape = all(size >= 0 for size in shape)
    except jax.errors.InconclusiveDimensionOperation:
        is_a_shape = False
    if not is_a_shape:
        raise NoRule("a draw whose size may be negative")
    places = places_in(shape, first=keys.ndim)
    return _each(make, keys.reshape(keys.shape + (1,) * (len(shape) - keys.ndim)), places)


def _each(function: Callable[..., Any], *arrays: Any) -> np.ndarray:
    arrays = np.broadcast_arrays(*arrays)
    return np.frompyfunc(function, len(arrays), 1)(*arrays, out=np.empty(arrays[0].shape, object))
