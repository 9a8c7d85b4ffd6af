"""`rollout`."""

import os
from collections.abc import Mapping
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
from jax.typing import ArrayLike

from jaxbias.api.outcome import Outcome, Reporter, silent
from jaxbias.depth import reading
from jaxbias.depth.architecture import Architecture, build_architecture
from jaxbias.depth.configuration import read_configuration
from jaxbias.depth.forces import collapse, compute_profile, variations
from jaxbias.depth.measured import checked_profile, read_profile
from jaxbias.depth.result import RolloutResult
from jaxbias.depth.stack import Stack
from jaxbias.report.page import Page
from jaxbias.runtime.concurrency import in_order
from jaxbias.runtime.settings import Progress, Settings, default_precision
from jaxbias.store.arrays import Arrays
from jaxbias.store.documents import fields_of
from jaxbias.store.provenance import Provenance, provenance

File = str | os.PathLike[str]


class Rollout(Outcome):
    """Where in the context an architecture's influence falls.

    Attributes:
        profile: Each position's share of the influence on the last token, oldest first.
    """

    _command = "rollout"
    _threads = 2  # One profile keeps little more than one core busy.

    def __init__(
        self,
        architecture: Any,
        measured: np.ndarray | None,
        record: Provenance,
        progress: Reporter,
    ) -> None:
        self._architecture, self._measured = architecture, measured
        self._provenance, self._progress = record, progress
        self.profile: Any = (
            architecture.profile()
            if architecture.traced
            else self._compute(architecture, partial(progress, "rollout"))
        )

    @property
    def pattern(self) -> str:
        """U, primacy, recency or neither: which end's tenth has more influence than the middle half."""
        return self._findings.pattern

    @property
    def trough_depth(self) -> Any:
        """1 − the least value over the lower end. Like `profile`, it can be differentiated."""
        return reading.trough_depth(self.profile)

    @property
    def wasserstein(self) -> float | None:
        """The distance from the profile given as `against`."""
        return None if self._measured is None else reading.wasserstein(self.profile, self._measured)

    @property
    def spearman(self) -> float | None:
        return None if self._measured is None else reading.spearman(self.profile, self._measured)

    @cached_property
    def _findings(self) -> RolloutResult:
        architecture = self._architecture
        return RolloutResult(
            **fields_of(reading.read_off(self.profile)),
            architecture=str(architecture),
            mixing=architecture.mixing,
            collapse=collapse(architecture),
            unreached=int(np.count_nonzero(self.profile == 0)),
            wasserstein=self.wasserstein,
            spearman=self.spearman,
            flat_profile=None if self._measured is None else reading.flat_distance(self._measured),
        )

    @cached_property
    def _variations(self) -> dict[str, dict[str, np.ndarray]]:
        groups = self._varied()
        others = {
            id(one): one
            for members in groups.values()
            for one in members.values()
            if one is not self._architecture
        }
        computed = in_order(
            self._compute,
            list(others.values()),
            lambda _, share: self._progress("variations", share),
            threads=self._threads,
        )
        profiles = dict(zip(others, computed, strict=True))
        return {
            group: {label: profiles.get(id(one), self.profile) for label, one in members.items()}
            for group, members in groups.items()
        }

    def _varied(self) -> Mapping[str, Mapping[str, Any]]:
        return variations(self._architecture)

    def _compute(self, architecture: Any, progress: Progress) -> np.ndarray:
        return compute_profile(architecture, self._provenance["precision"], progress)

    def _results(self) -> dict[str, Any]:
        return fields_of(self._findings) | {"profile": self.profile}

    def _summary(self) -> list[str]:
        from jaxbias.report.rollout_page import conclude_rollout, rollout_summary

        return [
            *conclude_rollout(self._findings).lines,
            *rollout_summary(self._findings, self._architecture.length),
        ]

    def _page(self) -> Page:
        from jaxbias.report.rollout_page import rollout_page

        return rollout_page(self._findings, self._variations, self._measured, self._provenance)

    def _datasets(self) -> dict[str, Arrays]:
        profiles = {"profile": self.profile} | (
            {} if self._measured is None else {"measured": self._measured}
        )
        variables = {name: ("position", values) for name, values in profiles.items()}
        return {"profile": Arrays(variables, {"position": np.arange(len(self.profile))})}


class ModelRollout(Rollout):
    """Of a pretrained model, whose heads attend by distance."""

    _threads = 1

    def __init__(self, stack: Stack, remarks: list[str], *others: Any) -> None:
        super().__init__(stack, *others)
        self._findings.remarks = remarks
        if stack.first_row[-1] < 1:  # the theorem is about what the last token reads
            self._findings.collapse = None

    def _varied(self) -> Mapping[str, Mapping[str, Any]]:
        return self._architecture.variations()

    def _compute(self, architecture: Any, progress: Progress) -> np.ndarray:
        return architecture.compute(progress)


def rollout(
    config: File | None = None,
    *,
    length: int | None = None,
    layers: int | None = None,
    heads: int | None = None,
    mixing: ArrayLike | None = None,
    slopes: ArrayLike | None = None,
    diagonal: ArrayLike | None = None,
    head_weights: ArrayLike | None = None,
    temperature: ArrayLike | None = None,
    mask: str | None = None,
    window: int | None = None,
    prefix: int | None = None,
    against: File | ArrayLike | None = None,
    precision: str | None = None,
    progress: Reporter = silent,
) -> Rollout:
    """The profile of an attention stack, with no array of a size that is the square of its length.

    `config` is a YAML file of a stack with ALiBi heads, whose settings the options replace. It may also be a model's
    name or folder, which needs `mixing`, or the run folder of a `measure`. Those take only `length`, `mixing` and
    `against`.

    Under `jit`, `vmap`, `grad` or `jvp`, the result's
    `profile` and `trough_depth` are JAX arrays, in the precision that JAX is set to.

    For a model or a run, each layer is applied by FFT, in float64 on the host.

    Args:
        length: Tokens in the context. 256 by default.
        layers: Needed unless the file or `mixing` gives it.
        heads: As many as `slopes` has, and otherwise 8.
        mixing: λ, attention's share of a layer's output: one number, or one a layer. 1/2 by default.
        slopes: One number, one a head, or a (layer, head) table. ALiBi's by default.
        diagonal: A token's extra score for itself, in the same forms. 0 by default.
        head_weights: In the same forms, and normalised in each layer. Equal by default.
        temperature: Divides the whole logit.
        mask: "causal", "sliding" (with `window`), "prefix" (with `prefix`) or "full".
        window: How many tokens each one sees, itself included.
        prefix: How many first tokens all see.
        against: A measured profile, as a CSV file or an array.
        precision: "float64" (the default, except on a TPU) or "float32".
        progress: Called with the current step and the share of it that is done.

    The profile is the last row of R_T ⋯ R_1, where R_t = (1 − λ_t)·I + λ_t·A_t and A_t is layer t's attention.

    Example:
        >>> import jaxbias as jb
        >>> jb.rollout(layers=1, length=4, mixing=0.5, slopes=0.0).profile.round(3).tolist()
        [0.125, 0.125, 0.125, 0.625]
    """
    sizes = {
        "length": length,
        "layers": layers,
        "heads": heads,
        "mask": mask,
        "window": window,
        "prefix": prefix,
    }
    arrays = {"mixing": mixing, "slopes": slopes, "diagonal": diagonal, "head_weights": head_weights}
    return run_rollout(config, {**sizes, **arrays, "temperature": temperature}, against, precision, progress)


def load_architecture(
    config: File | None, options: Mapping[str, Any], *, as_flags: bool = False
) -> Architecture:
    # A float32 stands for the decimal that it prints as.
    given = {
        name: float(str(x)) if isinstance(x, np.floating) else x
        for name, x in options.items()
        if x is not None
    }
    names = {option: f"--{option.replace('_', '-')}" for option in options} if as_flags else {}
    if config is not None:
        return read_configuration(Path(config), given, names)
    constant = np.isscalar(given.get("mixing", 0)) or getattr(given.get("mixing"), "ndim", 1) == 0
    return build_architecture(given | ({"decay_power": 0.0} if constant else {}), names)


def run_rollout(
    config: File | None,
    options: Mapping[str, Any],
    against: File | ArrayLike | None,
    precision: str | None,
    progress: Reporter,
    *,
    as_flags: bool = False,
) -> Rollout:
    settings = Settings(precision=precision or default_precision())
    architecture: Any
    if config is not None and names_a_model(config):
        from jaxbias.api.model_stacks import load_stack

        architecture, remarks, files = load_stack(config, options, as_flags=as_flags)
        make: Any = partial(ModelRollout, architecture, remarks)
    else:
        architecture, files = (
            load_architecture(config, options, as_flags=as_flags),
            [Path(config)] if config else [],
        )
        make = partial(Rollout, architecture)
    measured = None
    if isinstance(against, str | os.PathLike):
        files.append(Path(against))
        measured = read_profile(Path(against), architecture.length)
    elif against is not None:
        measured = checked_profile(against, architecture.length, "against")
    return make(measured, provenance(precision=settings.precision, inputs=files), progress)


def names_a_model(config: File) -> bool:
    """A folder, or a name that is no file and does not look like one."""
    path = Path(config).expanduser()
    is_a_name = isinstance(config, str) and path.suffix.lower() not in (".yaml", ".yml", ".json", ".txt")
    return path.is_dir() or (is_a_name and not path.exists())
