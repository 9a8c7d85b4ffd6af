"""The closed forms, as pure functions that share no code with the mechanisms they describe."""

from jaxbias.theory.depth import (
    attention_only_bound,
    attention_only_window_bound,
    collapse_bound,
    retention_bound,
    retention_limit,
    uniform_profile,
)
from jaxbias.theory.feedback import (
    accumulated_concentration,
    fresh_concentration,
    fresh_limit,
    fresh_ratio,
    kept_concentration,
    kept_limit,
    kept_ratio,
    sampled_concentration,
    vanishing_chance,
)
from jaxbias.theory.latent import mean_odds, odds_tail
from jaxbias.theory.popularity import (
    exposure_ratio,
    key_drift,
    mean_query_log_amplification,
    neutral_log_amplification,
)
from jaxbias.theory.position import instability, recent_mass, recent_mass_slope

__all__ = [
    "accumulated_concentration",
    "attention_only_bound",
    "attention_only_window_bound",
    "collapse_bound",
    "exposure_ratio",
    "fresh_concentration",
    "fresh_limit",
    "fresh_ratio",
    "instability",
    "kept_concentration",
    "kept_limit",
    "kept_ratio",
    "key_drift",
    "mean_odds",
    "mean_query_log_amplification",
    "neutral_log_amplification",
    "odds_tail",
    "recent_mass",
    "recent_mass_slope",
    "retention_bound",
    "retention_limit",
    "sampled_concentration",
    "uniform_profile",
    "vanishing_chance",
]
