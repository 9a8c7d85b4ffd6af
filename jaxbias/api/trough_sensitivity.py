"""`sensitivity` of a rollout configuration: what deepens its trough."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import jax
import numpy as np

from jaxbias.api.knobs import Sensitivity
from jaxbias.api.rollouts import File, load_architecture
from jaxbias.depth import reading
from jaxbias.depth.result import TroughResult
from jaxbias.engine.claims.axes import Integers
from jaxbias.engine.claims.overrides import override
from jaxbias.errors import InputError
from jaxbias.report.page import Page
from jaxbias.runtime.compiling import compiler_options
from jaxbias.runtime.settings import Settings
from jaxbias.store.documents import fields_of
from jaxbias.store.provenance import provenance


class TroughSensitivity(Sensitivity):
    def __init__(self, config: File, at: Mapping[str, Any], settings: Settings) -> None:
        for name in at.keys() - {"length"}:
            raise InputError(f"unknown parameter `{name}`. A rollout configuration takes only --at length=N")
        lengths = override(Integers(1, 2), at["length"]) if at else None
        if lengths and lengths.size > 1:
            raise InputError("give one value for the length")
        given = load_architecture(config, {"length": lengths and lengths.limits[0]})

        def depth(knobs: dict[str, Any]) -> tuple[jax.Array, jax.Array]:
            profile = replace(given, **knobs).profile()
            return reading.trough_depth(profile), profile

        with settings.active():
            differentiated = jax.jit(
                jax.value_and_grad(depth, has_aux=True), compiler_options=compiler_options()
            )
            (value, profile), gradient = jax.device_get(
                differentiated({"mixing": given.mixing, "slopes": given.slopes})
            )
        self.value = float(value)
        self.gradient = {"mixing": gradient["mixing"], "slopes": gradient["slopes"].sum(axis=0)}
        changes = {
            "mixing": gradient["mixing"] * given.mixing,
            "slopes": np.sum(gradient["slopes"] * given.slopes, axis=0),
        }
        self._findings = TroughResult(
            **fields_of(reading.read_off(profile)),
            architecture=str(given),
            length=given.length,
            value=self.value,
            gradient=self.gradient,
            gradient_by_layer_and_head=gradient["slopes"],
            elasticity={
                name: change / self.value if self.value else None for name, change in changes.items()
            },
        )
        self._provenance = provenance(precision=settings.precision, inputs=[Path(config)])

    def _results(self) -> dict[str, Any]:
        refusal = "a configuration is one point, and has no domain"
        return fields_of(self._findings) | {
            "sobol_first": None,
            "sobol_total": None,
            "sobol_refused": refusal,
        }

    def _page(self) -> Page:
        from jaxbias.report.trough_page import trough_page

        return trough_page(self._findings, self._provenance)
