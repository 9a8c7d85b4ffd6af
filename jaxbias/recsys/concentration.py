"""Every measure of concentration that the reports give, from one vector of counts."""

import jax
import numpy as np

from jaxbias import mechanisms

HEAD_SHARE = 0.2


def head_items(counts: np.ndarray) -> np.ndarray:
    """Marks the most used fifth of the items. The rest are the long tail."""
    head = np.zeros(len(counts), bool)
    head[np.argsort(-counts, kind="stable")[: max(1, round(HEAD_SHARE * len(counts)))]] = True
    return head


def concentration(counts: np.ndarray, head: np.ndarray) -> dict[str, float]:
    # A TPU has no float64, and this is too little work to be worth a transfer.
    with jax.enable_x64(True), jax.default_device(jax.local_devices(backend="cpu")[0]):
        found = {name: float(value) + 0.0 for name, value in _measures(counts.astype(float)).items()}
    return found | {"long_tail_share": float(counts[~head].sum() / counts.sum())}


@jax.jit
def _measures(counts: jax.Array) -> dict[str, jax.Array]:
    return {
        "gini": mechanisms.gini(counts),
        "hhi": mechanisms.hhi(counts),
        "unbiased_hhi": mechanisms.unbiased_hhi(counts),
        "entropy": mechanisms.entropy(counts),
        "effective_catalogue": mechanisms.effective_size(counts),
    }
