"""The real mechanisms, as pure functions that work under `jit`, `vmap` and `grad`."""

from jaxbias.mechanisms.encodings import alibi_slopes, linear_bias, log_bias, rope, t5_bias, table_bias
from jaxbias.mechanisms.enumeration import Outcomes, enumerate_accumulated, enumerate_fresh, enumerate_kept
from jaxbias.mechanisms.fast_rollout import alibi_profile
from jaxbias.mechanisms.latent import expect_over_logits, expected_odds, log_odds, noisy_logits
from jaxbias.mechanisms.masks import causal_mask, distances, full_mask, prefix_mask, window_mask
from jaxbias.mechanisms.metrics import effective_size, entropy, gini, hhi, unbiased_hhi
from jaxbias.mechanisms.retraining import (
    retrain_accumulated,
    retrain_fresh,
    retrain_kept,
    retrain_sharpened,
    sample_counts,
)
from jaxbias.mechanisms.rollout import alibi_kernel, rollout_matrix, rollout_row
from jaxbias.mechanisms.sgd import (
    fit_softmax_table,
    log_amplification,
    token_mass,
    train_keys,
    train_keys_on_mean_loss,
)
from jaxbias.mechanisms.softmax import attention, attention_weights, history_weights, recent_mass

__all__ = [
    "Outcomes",
    "alibi_kernel",
    "alibi_profile",
    "alibi_slopes",
    "attention",
    "attention_weights",
    "causal_mask",
    "distances",
    "effective_size",
    "entropy",
    "enumerate_accumulated",
    "enumerate_fresh",
    "enumerate_kept",
    "expect_over_logits",
    "expected_odds",
    "fit_softmax_table",
    "full_mask",
    "gini",
    "hhi",
    "history_weights",
    "linear_bias",
    "log_amplification",
    "log_bias",
    "log_odds",
    "noisy_logits",
    "prefix_mask",
    "recent_mass",
    "retrain_accumulated",
    "retrain_fresh",
    "retrain_kept",
    "retrain_sharpened",
    "rollout_matrix",
    "rollout_row",
    "rope",
    "sample_counts",
    "t5_bias",
    "table_bias",
    "token_mass",
    "train_keys",
    "train_keys_on_mean_loss",
    "unbiased_hhi",
    "window_mask",
]
