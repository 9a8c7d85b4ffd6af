"""`prove` on the textbook claims that it takes, beside Z3 and SymPy.

    pip install z3-solver sympy
    python benchmarks/proof_peers.py --out benchmarks/results/proof-peers.json

A peer gets each true claim as we unfold it: case by case, with its loops unrolled. It need not show that the functions
are defined, and the time to unfold is not counted against it. Z3 is asked for a counterexample. SymPy is asked to
simplify an identity, or for the minimum of a function of one variable, so its answers are no certificates.
"""

import argparse
import functools
import math
import operator
import signal
import time
from collections import Counter
from functools import partial
from pathlib import Path

import numpy as np
import sympy
import z3

from jaxbias.engine.claims.catalogue import load_file
from jaxbias.engine.evaluation.exact import precise
from jaxbias.engine.evaluation.tracing import PointFunctions
from jaxbias.engine.prove import tactics
from jaxbias.engine.prove.kernel.budget import Budget, NoRule, OutOfTime, TooLarge
from jaxbias.engine.prove.kernel.cases import for_each_rival
from jaxbias.engine.prove.kernel.conditions import SIGNS, Signs
from jaxbias.engine.prove.kernel.nodes import variables_in, walk
from jaxbias.engine.prove.kernel.statement import Plan, Statement
from jaxbias.engine.prove.prover import Prover
from jaxbias.engine.prove.reasons import out_of_scope
from jaxbias.runtime.settings import Settings
from jaxbias.store.documents import to_json
from jaxbias.store.provenance import provenance

OPERATORS = dict(zip(SIGNS.values(), map(vars(operator).get, "lt eq gt le ne ge".split()), strict=True))


class CannotState(Exception):
    pass


class Peer:
    """Writes our terms in a peer's own. Each method has the name of a kind of node."""

    def written(self, root):
        found = {}
        for node in walk([root]):
            if not hasattr(self, kind := type(node).__name__):
                raise CannotState
            found[node] = getattr(self, kind)(node, *(found[child] for child in node.children))
        return found.get(root, root)

    def Sum(self, node, *parts):
        return sum(
            map(operator.mul, parts, map(self.number, node.parts.values())), self.number(node.constant)
        )


class Z3(Peer):
    def number(self, value):
        return z3.RealVal(str(value))

    def Variable(self, node):
        return z3.Real(f"x{node.index}")

    def Product(self, node, *bases):
        powers = (math.prod([base] * abs(k)) for base, k in zip(bases, node.powers.values(), strict=True))
        return math.prod(
            power if k > 0 else 1 / power for power, k in zip(powers, node.powers.values(), strict=True)
        )

    def Call(self, node, argument):
        if (exponent := node.function.exponent) is None:
            raise CannotState
        root = z3.FreshReal()
        self.solver.add(root >= 0, math.prod([root] * int(exponent.q)) == argument)
        return math.prod([root] * int(exponent.p))

    def Maximum(self, node, *rivals):
        return functools.reduce(lambda a, b: z3.If(a >= b, a, b), rivals)

    def Where(self, node, *parts):
        return z3.If(*parts)

    def Sign(self, node, term):
        return OPERATORS[node.signs](term, 0)

    def Junction(self, node, *parts):
        return (z3.Or if node.deciding else z3.And)(*parts)

    def proves(self, demand, seconds):
        self.solver, region = z3.Solver(), demand.region
        self.solver.set(timeout=max(int(1000 * seconds), 1))
        for index in range(len(region.low)):
            low, high = map(self.number, region.ends(index))
            self.solver.add(low <= z3.Real(f"x{index}"), z3.Real(f"x{index}") <= high)
        self.solver.add(z3.Not(self.written(demand.goal)), *map(self.written, region.facts))
        # A division by 0 is left to Z3's choice, so those points are taken out.
        divisors = (
            base for node in walk([demand.goal]) for base, k in getattr(node, "powers", {}).items() if k < 0
        )
        self.solver.add(*(self.written(base) != 0 for base in divisors))
        return self.solver.check() == z3.unsat


class SymPy(Peer):
    def number(self, value):
        return sympy.Rational(str(value))

    def Variable(self, node):
        return sympy.Symbol(
            f"x{node.index}", **{"positive" if self.region.low[node.index] > 0 else "real": True}
        )

    def Product(self, node, *bases):
        return math.prod(map(operator.pow, bases, node.powers.values()))

    def Call(self, node, argument):
        name = {"lgamma": "loggamma", "erf_inv": "erfinv"}.get(node.function.name, node.function.name)
        exponent = node.function.exponent
        return getattr(sympy, name)(argument) if exponent is None else argument ** self.number(exponent)

    def Maximum(self, node, *rivals):
        return sympy.Max(*rivals)

    def Where(self, node, condition, first, second):
        return sympy.Piecewise((first, condition), (second, True))

    def Sign(self, node, term):
        return sympy.Rel(term, 0, next(text for text, signs in SIGNS.items() if signs == node.signs))

    def Junction(self, node, *parts):
        return (sympy.Or if node.deciding else sympy.And)(*parts)

    def proves(self, demand, seconds):
        self.region, goal = demand.region, demand.goal
        if demand.pair:
            slope = sympy.diff(self.written(demand.predicted.value), self.Variable(demand.pair[0]))
            value, signs, support = slope * self.direction, Signs.NOT_NEGATIVE, demand.predicted.value.support
        else:
            side = -1 if goal.signs & Signs.NEGATIVE else 1
            goal = for_each_rival(goal.term * side, Signs.NOT_NEGATIVE) or goal
            if not hasattr(goal, "signs"):
                raise CannotState
            value, signs = self.written(goal.term) * (-1 if goal.signs & Signs.NEGATIVE else 1), goal.signs
            support = goal.support
        if signs != Signs.ZERO and (support.bit_count() > 1 or (self.region.live_facts and not demand.pair)):
            raise CannotState
        signal.setitimer(signal.ITIMER_REAL, max(seconds, 1e-3))
        try:
            if signs == Signs.ZERO:
                return sympy.simplify(value) == 0
            for symbol, index in zip(value.free_symbols, variables_in(support), strict=False):
                value = sympy.minimum(
                    value, symbol, sympy.Interval(*map(self.number, self.region.ends(index)))
                )
            return bool(value >= 0)
        except (Exception, _Late):
            return False
        finally:
            signal.setitimer(signal.ITIMER_REAL, 0)


class _Late(BaseException):
    pass


def _too_late(*_):
    raise _Late


def by_peer(peer, claim, seconds):
    spent, peer.direction = 0.0, claim.relation.direction_of_line
    try:
        with Settings().active(), precise(128), np.errstate(all="ignore"):
            for demand in (
                d
                for case in Statement(
                    claim, 0, Plan(), Budget(seconds), tactics, partial(PointFunctions, claim)
                ).cases()
                for d in case.demands
            ):
                if demand.region is None or demand.goal is True:
                    continue
                start = time.perf_counter()
                proved = demand.goal is not False and peer.proves(demand, seconds - spent)
                spent += time.perf_counter() - start
                if not proved:
                    return {"verdict": "not proved", "seconds": spent}
    except (CannotState, NoRule, TooLarge):
        return {"verdict": "cannot state"}
    except OutOfTime:
        return {"verdict": "not proved", "seconds": spent}
    return {"verdict": "proved", "seconds": spent}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seconds", type=float, default=20)
    parser.add_argument("--out", type=Path)
    options, rows = parser.parse_args(), {}
    signal.signal(signal.SIGALRM, _too_late)
    files = sorted(path for path in (Path(__file__).parent / "textbook").glob("*.py") if path.stem != "pairs")
    for claim in (
        claim for path in files for claim in load_file(path) if not (out_of_scope(claim) or claim.random)
    ):
        ours = Prover(claim, 0, options.seconds).run()
        row = {"expected": claim.expect, "jaxbias": {"verdict": ours.verdict, "seconds": ours.seconds}}
        row["jaxbias"] |= (
            {"reason": ours.reason.replace(f"{files[0].parent}/", "")}
            if ours.verdict == "inconclusive"
            else {}
        )
        if claim.expect == "holds":
            row |= {
                name: by_peer(peer, claim, options.seconds)
                for name, peer in (("Z3", Z3()), ("SymPy", SymPy()))
            }
        rows[claim.id] = row
        print(claim.id, row, flush=True)
    counts = Counter(
        f"{name} on {row['expected']}: {row[name]['verdict']}"
        for row in rows.values()
        for name in list(row)[1:]
    )
    print(*sorted(counts.items()), sep="\n")
    if options.out:
        versions = {"z3": z3.get_version_string(), "sympy": sympy.__version__}
        found = {"counts": counts, "seconds": options.seconds, "peers": versions, "claims": rows}
        options.out.write_text(to_json(found | {"provenance": provenance(precision="float64")}))


if __name__ == "__main__":
    main()
