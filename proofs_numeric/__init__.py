"""The catalogue: one module a proposition. It uses only jaxbias's public API, as any catalogue can."""

import importlib
from dataclasses import replace
from typing import Any

import jaxbias as jb
from proofs_numeric.labels import LABELS
from proofs_numeric.propositions import PROPOSITIONS

_MODULES = {
    "position": "recent_mass slope monotone trade_off any_bias rope_decay",
    "popularity": "first_step drift amplification echo_chamber any_query persists",
    "latent": "mean_odds tail winner_takes_all favours_leader",
    "feedback": "minimiser kept fresh accumulated monotone_rounds monotone_share tail_first sharpening "
    "every_run more_synthetic always_collapses",
    "rollout": "uniform primacy residual encoding content no_collapse collapse attention_only any_kernel "
    "window_rate always_u",
    "published": "dispersion entropy_floor hopfield in_context_descent rope_relative random_features "
    "regression_collapse dkw descent_rate dobrushin largest_logit sharp_at_any_length",
}


def _for_a_reader(claim: jb.Claim) -> jb.Claim:
    def entries(table: dict[str, Any]) -> list[Any]:
        return [entry for starts, entry in table.items() if claim.id.startswith(tuple(starts.split()))]

    labels = {name: text for own in [*entries(LABELS), claim.labels] for name, text in own.items()}
    return replace(
        claim,
        labels={name: text for name, text in labels.items() if name in (*claim.over, "observed", "output")},
        proposition=entries(PROPOSITIONS)[0],
    )


CLAIMS = [
    _for_a_reader(value)
    for channel, modules in _MODULES.items()
    for module in modules.split()
    for value in vars(importlib.import_module(f"{__name__}.{channel}.{module}")).values()
    if isinstance(value, jb.Claim)
]

__all__ = ["CLAIMS"]
