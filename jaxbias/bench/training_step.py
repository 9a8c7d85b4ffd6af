"""One training step of the recommender, beside the usual way: a row for each event, encoded afresh."""

from typing import Any

import jax
import numpy as np
import optax

from jaxbias.bench.workload import Workload, numerically
from jaxbias.recsys.model.fitting import Fitter
from jaxbias.recsys.model.generative import GenerativeModel, row_seeds
from jaxbias.recsys.model.histories import Histories
from jaxbias.recsys.model.network import Shape
from jaxbias.recsys.model.rows import Rows, packed_rows
from jaxbias.recsys.model.semantic_ids import assign_codes
from jaxbias.recsys.model.training import ALPHA, BATCH_ROWS, LEARNING_RATE

ITEMS = 2400
SHAPE = Shape(width=64, layers=1, heads=2, history=32, time_knots=1)
PRECISION = "float32"


def build(seed: int, dtype: np.dtype, scale: float) -> Workload:
    users, random = max(round(BATCH_ROWS * scale), 1), np.random.default_rng(seed)
    bounds = np.arange(users + 1) * (SHAPE.history + 1)
    items = random.integers(ITEMS, size=bounds[-1], dtype=np.int32)
    histories = Histories(
        user_ids=[""] * users, item_ids=[], bounds=bounds, items=items, seconds=np.zeros(len(items))
    )
    codes = assign_codes(random.normal(size=(ITEMS, 8)), np.ones(ITEMS), random)
    recommender = GenerativeModel(SHAPE, codes, np.zeros(1), np.ones(ITEMS), alpha=ALPHA, repeats=False)
    # Without dropout, the two ways have the same gradient.
    fitter, weights = (
        Fitter(recommender, LEARNING_RATE, users, dropout=0.0),
        recommender.initial_weights(seed),
    )

    def arguments(rows: Rows) -> tuple[Any, ...]:
        return jax.device_put(
            (
                weights,
                fitter.optimiser.init(weights),
                recommender.trie,
                rows,
                row_seeds(random, len(rows.items)),
                None,
                0.0,
            )
        )

    events = np.setdiff1d(np.arange(len(items)), bounds)
    by_event = arguments(recommender.rows(histories, histories.users[events], events))
    return Workload(
        description=f"{len(events):,} events, with histories of up to {SHAPE.history}, over {ITEMS:,} items",
        size=len(events),
        function=fitter.plain_step,
        arguments=arguments(
            packed_rows(histories, np.ones(len(items), bool), np.zeros(1), SHAPE.history, random)
        ),
        baselines={"JAX, a row for each event": lambda: jax.block_until_ready(fitter.step(*by_event))},
        compare=lambda *sides: numerically(
            *((optax.tree.get(state, "mu"), loss) for _, state, loss in sides)
        ),
    )
