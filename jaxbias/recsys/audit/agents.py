"""Agent-made events against human ones. Every figure is free of the size of either side."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from jaxbias.recsys.audit.changes import LEAST_EVENTS, collision_chance
from jaxbias.recsys.concentration import head_of_used
from jaxbias.recsys.groups import GROUPS, LEAST_GROUPS, dealt, share_of_groups
from jaxbias.runtime.estimates import Estimate, jackknifed


@dataclass(kw_only=True)
class Makers:
    """Each dictionary has "agents" and "humans"."""

    events: dict[str, int]
    hhi: dict[str, Estimate]
    hhi_ratio: Estimate
    head_share: dict[str, Estimate]
    head_share_gap: Estimate
    overlap: Estimate
    """Morisita's index: 1 if both sides choose alike, and 0 if they share no item."""
    few_users: list[str]


def compare_makers(agents: csr_array, humans: csr_array, seed: int) -> Makers | None:
    """Each side's counts are by group and item. None if a side has too few events."""
    if min(agents.sum(), humans.sum()) < LEAST_EVENTS:
        return None
    sides, random = {"agents": agents, "humans": humans}, np.random.default_rng(seed)
    few = [name for name, side in sides.items() if np.count_nonzero(side.sum(axis=1)) < LEAST_GROUPS]
    sides |= {name: dealt(sides[name].sum(axis=0), random) for name in few}
    chances = {name: collision_chance(side) for name, side in sides.items()}
    logs = {name: (float(np.log(whole)), np.log(without)) for name, (whole, without, _) in chances.items()}
    (agent, agent_without), (human, human_without) = logs.values()
    heads = _heads(sides["humans"])
    parts = {name: np.choose(np.arange(GROUPS) % 2, (side @ heads).T) for name, side in sides.items()}
    sizes = {name: side.sum(axis=1) for name, side in sides.items()}
    shares = {name: (part.sum() - part) / (sizes[name].sum() - sizes[name]) for name, part in parts.items()}
    head_shares = {name: share_of_groups(part, sizes[name]) for name, part in parts.items()}
    shared, shared_without = _shared_chance(*sides.values())
    return Makers(
        events={name: int(size.sum()) for name, size in sizes.items()},
        hhi={name: jackknifed(*log).map(np.exp) for name, log in logs.items()},
        hhi_ratio=jackknifed(agent - human, agent_without - human_without).map(np.exp),
        head_share=head_shares,
        head_share_gap=jackknifed(
            head_shares["agents"].value - head_shares["humans"].value, shares["agents"] - shares["humans"]
        ),
        overlap=jackknifed(
            2 * shared / (np.exp(agent) + np.exp(human)),
            2 * shared_without / (np.exp(agent_without) + np.exp(human_without)),
        ).clipped(0, 1),
        few_users=few,
    )


def _heads(humans: csr_array) -> np.ndarray:
    """For even and for odd groups, the head of the other half. Their own would flatter the humans' share of it."""
    return np.stack([head_of_used(humans[first::2].sum(axis=0)) for first in (1, 0)], axis=1).astype(float)


def _shared_chance(first: csr_array, second: csr_array) -> tuple[float, np.ndarray]:
    """The chance that an event of each side, from two groups, is of one item; and that without each group."""
    matches, pairs = (first @ second.T).toarray(), np.outer(first.sum(axis=1), second.sum(axis=1))
    for table in (matches, pairs):
        np.fill_diagonal(table, 0)
    without = [table.sum() - table.sum(axis=0) - table.sum(axis=1) for table in (matches, pairs)]
    return matches.sum() / pairs.sum(), without[0] / without[1]
