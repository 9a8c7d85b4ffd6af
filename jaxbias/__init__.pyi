from . import mechanisms, rec, theory
from .agents.endpoint import Endpoint
from .agents.local import LocalModel
from .api.auditing import Audit, audit
from .api.choosing import Choices, choose
from .api.falsification import Falsification, falsify
from .api.guessing import Guess, guess
from .api.knobs import Sensitivity
from .api.measuring import Measurement, measure
from .api.proving import Proof, prove
from .api.repairing import Repair, repair
from .api.retrieving import Retrieval, retrieve
from .api.rollouts import Rollout, rollout
from .api.sensitivities import sensitivity
from .api.solving import Solution, solve
from .api.tightening import Tightening, tighten
from .api.verification import Verification, assert_holds, verify
from .engine.claims.axes import (
    Ball,
    Box,
    Choice,
    Integers,
    Like,
    Orthogonal,
    PositiveDefinite,
    Range,
    Seeds,
    Simplex,
    Sizes,
    Sphere,
    Stochastic,
)
from .engine.claims.claim import Claim
from .engine.claims.propositions import Paper, Proposition
from .engine.claims.relations import (
    approximates,
    at_least,
    at_most,
    decreasing,
    equals,
    increasing,
)
from .engine.claims.statistics import Mean, Quantile, Variance
from .engine.meaning.invariants import invariant
from .errors import InputError
from .store.runs import load_run

__version__: str

__all__ = [
    "Audit",
    "Ball",
    "Box",
    "Choice",
    "Choices",
    "Claim",
    "Endpoint",
    "Falsification",
    "Guess",
    "InputError",
    "Integers",
    "Like",
    "LocalModel",
    "Mean",
    "Measurement",
    "Orthogonal",
    "Paper",
    "PositiveDefinite",
    "Proof",
    "Proposition",
    "Quantile",
    "Range",
    "Repair",
    "Retrieval",
    "Rollout",
    "Seeds",
    "Sensitivity",
    "Simplex",
    "Sizes",
    "Solution",
    "Sphere",
    "Stochastic",
    "Tightening",
    "Variance",
    "Verification",
    "approximates",
    "assert_holds",
    "at_least",
    "at_most",
    "audit",
    "choose",
    "decreasing",
    "equals",
    "falsify",
    "guess",
    "increasing",
    "invariant",
    "load_run",
    "measure",
    "mechanisms",
    "prove",
    "rec",
    "repair",
    "retrieve",
    "rollout",
    "sensitivity",
    "solve",
    "theory",
    "tighten",
    "verify",
]
