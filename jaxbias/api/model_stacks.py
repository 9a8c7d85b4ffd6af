"""What `rollout` makes of a pretrained model, or of a run of `measure`."""

import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from jaxbias.depth.architecture import DEFAULTS, MAX_LENGTH, fitted
from jaxbias.depth.configuration import read_configuration
from jaxbias.depth.stack import DistanceLayer, Stack
from jaxbias.errors import InputError
from jaxbias.pretrained import stacks
from jaxbias.pretrained.checkpoint import Checkpoint
from jaxbias.pretrained.comparison import FLAT
from jaxbias.pretrained.readouts import first_row
from jaxbias.pretrained.settings import alibi_slopes
from jaxbias.runtime.checks import whole_number
from jaxbias.store.runs import RESULTS, Run, load_run

Loaded = tuple[Stack, int | None, list[str], list[Path]]
"""A stack, its model's context, remarks of which the first is on the mixing, and the files that were read."""
_WHAT_IF = "The mixing is assumed, as you gave it, so this is no prediction of the trained model."
_OR_ASSUME = "To see what its architecture does at a mixing that you choose, give --mixing"


def load_stack(
    source: str | os.PathLike[str], options: Mapping[str, Any], *, as_flags: bool
) -> tuple[Stack, list[str], list[Path]]:
    """Also returns remarks for the user, and the files that it read."""
    given = {option: value for option, value in options.items() if value is not None}
    for option in given.keys() - {"length", "mixing"}:
        name = f"--{option.replace('_', '-')}" if as_flags else option
        raise InputError(
            f"{source} is taken for a model, which has its own {name}. Only its length and mixing can be set"
        )
    length = (
        whole_number(given["length"], "the length", least=2, most=MAX_LENGTH) if "length" in given else None
    )
    is_run = (Path(source) / RESULTS).is_file()
    stack, context, remarks, files = (
        _from_run(load_run(source), length, "mixing" in given)
        if is_run
        else _from_model(source, length, "mixing" in given)
    )
    if "mixing" in given:
        mixing = fitted(given["mixing"], (len(stack.layers),), "the mixing")
        if not isinstance(mixing, np.ndarray) or not np.all((mixing >= 0) & (mixing <= 1)):
            raise InputError("a model's mixing must be plain numbers between 0 and 1")
        stack, remarks[0] = replace(stack, mixing=mixing), _WHAT_IF
    if context and stack.length > context:
        remarks.append(f"This length is past the model's context of {context:,} tokens.")
    return stack, remarks, files


def _from_model(name: str | os.PathLike[str], length: int | None, is_assumed: bool) -> Loaded:
    checkpoint = Checkpoint(name)
    spec = checkpoint.identify()[1]
    if not is_assumed:
        raise InputError(
            f"the configuration of {checkpoint.name} does not give its mixing, and on real models a guess predicts "
            f"worse than the flat profile. `jaxbias measure` gives the model's own profile. {_OR_ASSUME}"
        )
    stack = stacks.from_spec(
        checkpoint.name, spec, length or int(DEFAULTS["length"]), np.ones(len(spec.layers))
    )
    return stack, spec.context, [_WHAT_IF, _attention(stack)], [checkpoint.folder / "config.json"]


def _from_run(run: Run, length: int | None, is_assumed: bool) -> Loaded:
    found = run.results
    if found.get("command") != "measure":
        raise InputError(
            f"{run.folder} is a run of `{found.get('command')}`, and a rollout needs one of `measure`"
        )
    distances = found["wasserstein"]
    kernel = next(own for own in ("alibi", "uniform_causal", "uniform") if f"{own}/norm_shapley" in distances)
    own, flat = distances[f"{kernel}/norm_shapley"], distances[FLAT]
    if own >= flat and not is_assumed:
        raise InputError(
            f"in {run.folder}, the architecture's rollout is {own:.3f} from what was measured, and the flat profile "
            f"{flat:.3f}, so it predicts nothing. Measure at the length that you need. {_OR_ASSUME}"
        )
    stack = _stored_stack(run, length or found["length"], is_alibi=kernel == "alibi")
    remark = (
        f"The mixing is norm_shapley, as measured at {found['length']:,} tokens. There this profile is {own:.3f} from "
        f"the measured one, and the flat profile {flat:.3f}. No other length was tested."
    )
    files = [run.folder / name for name in (RESULTS, found["arrays"].get("heads")) if name]
    return stack, found.get("context"), [remark, _attention(stack)], files


def _stored_stack(run: Run, length: int, *, is_alibi: bool) -> Stack:
    """The first runs stored no masks, and all were causal. Later ones stored no slopes, and all were the usual ones."""
    name, mixing = run.results["model"], np.array(run.results["norm_shapley"], float)
    if "heads" not in run.results["arrays"]:
        slopes = read_configuration(run.folder / "rollout.yaml", {}, {}).slopes[0] if is_alibi else (0.0,)
        layers = (DistanceLayer(True, None, tuple(slopes)),) * len(mixing)
        return Stack(name=name, layers=layers, mixing=mixing, first_row=first_row("last", length))
    heads = run.data("heads")
    if "slope" not in heads:
        heads["slope"] = "slopes", np.array(alibi_slopes(heads.sizes["head"]) if is_alibi else (0.0,))
    return stacks.from_arrays(name, heads, length, mixing)


def _attention(stack: Stack) -> str:
    kernel = "ALiBi alone" if any(stack.layers[0].slopes) else "even"
    return f"Attention is taken to be {kernel} under each layer's mask."
