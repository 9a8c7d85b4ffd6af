"""What `rollout` finds, and `sensitivity` of its configuration. The fields are the keys of their JSON."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from jaxbias.depth.forces import Collapse
from jaxbias.depth.reading import Pattern


@dataclass(kw_only=True)
class RolloutResult(Pattern):
    architecture: str
    mixing: np.ndarray
    collapse: Collapse | None
    unreached: int
    wasserstein: float | None
    spearman: float | None
    flat_profile: float | None
    remarks: list[str] = field(default_factory=list)


@dataclass(kw_only=True)
class TroughResult(Pattern):
    architecture: str
    length: int
    value: float
    gradient: dict[str, np.ndarray]
    gradient_by_layer_and_head: np.ndarray
    elasticity: dict[str, Any]
