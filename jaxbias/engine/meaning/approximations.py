"""Library code that only approximates what it names: a series that is cut short, or a solver with a tolerance.

Such code is known by where it was written. Nothing is proved through it, and a miss that its error could explain
refutes nothing.
"""

import re
from collections.abc import Iterator
from functools import cache
from typing import Any, NamedTuple

from jax.extend.core import Literal

from jaxbias.engine.meaning.equations import all_jaxprs, inner_jaxprs, opened

# Each with its relative error in float64, which tests/engine/meaning holds against mpmath.
_SERIES = {
    r"entropy": 1e-6,
    r"betaln|log_ndtr(?!_jvp)|hyp1f1|hyp2f1|bessel_jn|zeta_series": 1e-7,
    r"ndtri|wofz|erfcx|dawsn|expi(?!t)|expn|exp1|sici|spence|bernoulli|owens_t|fresnel|expm(?!1)|sqrtm|funm": 1e-13,
}
_SERIES_FILES = re.compile(r"jax/_src/(third_party/)?scipy/(special|betaln|linalg|stats/poisson)\.py$")
_SOLVER_FILES = re.compile(
    r"/(optimistix|diffrax|lineax|jaxopt|ott)/|jax/experimental/ode\.py|jax/_src/scipy/(sparse|optimize)/"
)
# A solver's tolerance is taken to be at least the first of these, and the second if its trace shows none.
LEAST_TOLERANCE, USUAL_TOLERANCE, LARGEST_TOLERANCE = 1e-8, 1e-5, 0.1


class Approximation(NamedTuple):
    name: str
    error: float
    is_solver: bool


def approximation_in(equation: Any) -> Approximation | None:
    """The one that this equation is a step of, or a call to."""
    found = next(filter(None, (_written_at(*place) for place in _places(equation))), None)
    return found._replace(error=_tolerance(equation)) if found and found.is_solver else found


def has_approximations(jaxpr: Any) -> bool:
    return any(approximation_in(equation) for part in all_jaxprs(jaxpr) for equation in part.eqns)


def callers(equation: Any) -> Iterator[tuple[str, str]]:
    """File and function, from the innermost. Those beyond its own trace belong to its first caller alone."""
    traceback = equation.source_info.traceback
    for code in traceback.raw_frames()[0] if traceback else ():
        if code.co_name.startswith("trace_to_jaxpr"):
            return
        yield code.co_filename, code.co_name


def source_of(jaxpr: Any) -> tuple[str, str]:
    """File and function."""
    name, _, place = (opened(jaxpr)[0].debug_info.func_src_info or "").partition(" at ")
    return place.rpartition(":")[0], name


def _places(equation: Any) -> Iterator[tuple[str, str]]:
    yield from callers(equation)
    for inner in inner_jaxprs(equation):
        yield (source := source_of(inner))
        # Equinox jits a solver under its own name.
        if source[0].endswith("_jit.py"):
            yield from ((file, equation.params["name"]) for each in inner.eqns for file, _ in callers(each))


@cache
def _written_at(file: str, function: str) -> Approximation | None:
    file = file.replace("\\", "/")
    if _SOLVER_FILES.search(file) and re.search(r"-packages/|/jax/", file):
        return Approximation(function.strip("_"), USUAL_TOLERANCE, True)
    for names, error in _SERIES.items() if _SERIES_FILES.search(file) else ():
        if found := re.search(names, function):
            return Approximation(found[0], error, False)
    return None


def _tolerance(equation: Any) -> float:
    """A solver holds its error against atol + rtol·|y|, so its trace has a small constant added to a small multiple."""
    found = []
    for jaxpr in (each for inner in inner_jaxprs(equation) for each in all_jaxprs(inner)):
        sizes, multiples = set(), {}
        for step in jaxpr.eqns:
            name, variables = (
                step.primitive.name,
                [atom for atom in step.invars if not isinstance(atom, Literal)],
            )
            small = [
                float(a.val)
                for a in step.invars
                if isinstance(a, Literal) and name in ("mul", "add") and 0 <= a.val <= LARGEST_TOLERANCE
            ]
            if name in ("abs", "max", "reduce_max", "sqrt"):
                sizes.update(step.outvars)
            elif small and variables and name == "mul" and variables[0] in sizes:
                multiples[step.outvars[0]] = small[0]
            elif small and variables and name == "add" and variables[0] in multiples:
                found.append(max(small[0], multiples[variables[0]], LEAST_TOLERANCE))
    return max(found, default=USUAL_TOLERANCE)
