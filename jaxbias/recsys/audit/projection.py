"""Where retraining on agent-made events takes concentration, by Proposition 4 and under a sharpening agent."""

from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from scipy.optimize import brentq

from jaxbias import mechanisms, theory
from jaxbias.runtime.devices import on_the_host

ROUNDS = 50
_ALMOST_ALL = 1 - 1e-9  # a share of 1 would need endless synthetic events beside the organic ones
_SHARES = np.concatenate([np.linspace(0, 0.99, 100), 1 - np.geomspace(1e-2, 1e-9, 30)[1:]])


def project(
    organic_counts: np.ndarray, *, events: float, share: float, tolerance: float, temperature: float
) -> dict[str, Any]:
    with jax.enable_x64(True), on_the_host():
        organic = float(mechanisms.unbiased_hhi(organic_counts))
        rounds = np.arange(ROUNDS + 1)

        def accumulated(share: Array) -> Array:
            return theory.accumulated_concentration(organic, events, events * share / (1 - share), rounds)

        sharpened = partial(sharpened_path, organic_counts, temperature=temperature, rounds=ROUNDS)
        regimes: dict[str, tuple[Callable[..., Array], Callable[..., Array]]] = {
            "kept": (
                lambda share: theory.kept_concentration(organic, events, share, rounds),
                partial(theory.kept_limit, organic, events),
            ),
            "fresh": (
                lambda share: theory.fresh_concentration(organic, events, share, rounds),
                partial(theory.fresh_limit, organic, events),
            ),
            "accumulated": (accumulated, lambda share: accumulated(share)[-1]),
            "sharpened": (sharpened, lambda share: sharpened(share)[-1]),
        }
        found = {}
        for name, (path, settled) in regimes.items():
            at = jnp.asarray(min(share, _ALMOST_ALL) if name == "accumulated" else share)
            level = jax.jit(settled)
            found[name] = {
                "hhi_by_round": np.asarray(path(at)),
                "long_run_hhi": float(level(at)),
                "without_agent": float(level(jnp.asarray(0.0))),
                "largest_share": _largest_share(level, tolerance),
            }
    return {
        "share": share,
        "events": events,
        "organic_hhi": organic,
        "tolerance": tolerance,
        "temperature": temperature,
        "regimes": found,
    }


def sharpened_path(counts: np.ndarray, share: Any, *, temperature: float, rounds: int) -> Array:
    """The HHI by round. Items with equal counts stay equal, so each distinct count is carried once."""
    uses, copies = np.unique(counts[counts > 0], return_counts=True)
    masses = mechanisms.retrain_sharpened(
        jnp.asarray(uses * copies / counts.sum()),
        share=share,
        temperature=temperature,
        rounds=rounds,
        copies=copies,
    )
    return jnp.sum(masses**2 / copies, axis=-1)


def _largest_share(level: Callable[[Array], Array], tolerance: float) -> float:
    """The share at which the level first passes the tolerance. It need not rise all the way."""
    ceiling = (1 + tolerance) * float(level(jnp.asarray(0.0)))

    def excess(share: float) -> float:
        return float(level(jnp.asarray(float(share)))) - ceiling

    past = next((at for at, share in enumerate(_SHARES) if excess(share) > 0), None)
    return 1.0 if past is None else float(brentq(excess, _SHARES[past - 1], _SHARES[past]))
