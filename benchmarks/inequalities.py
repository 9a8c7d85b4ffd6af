"""`prove` on competition inequalities as they are printed, and turned round, beside Z3.

    pip install z3-solver
    python benchmarks/inequalities.py ../shared/data/inequalities/statements.jsonl \\
        --out benchmarks/results/inequalities.json

Each line of the file has `variables`, `assume` and `claim` as Python. Both tools get the same text and the same time.
Z3 gets a new variable for each root, and is told that no divisor is 0, which we have to show.
"""

import argparse
import ast
import json
import math
import operator
import time
from collections import Counter
from fractions import Fraction
from functools import reduce
from pathlib import Path

import jax.numpy as jnp

import jaxbias as jb
from jaxbias.store.documents import to_json
from jaxbias.store.provenance import provenance

OPERATORS = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Pow: operator.pow,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
}


def hypotheses(line):
    return [f"{name} > 0" for name, kind in line["variables"].items() if kind == "positive"] + line["assume"]


def as_a_claim(line, *, turned=False):
    def function(text):
        return lambda **point: eval(text, {"sqrt": jnp.sqrt}, point)

    compared, stated = ast.parse(line["claim"], mode="eval").body, hypotheses(line)
    smaller, larger = (function(ast.unparse(side)) for side in (compared.left, *compared.comparators))
    assert type(compared.ops[0]) is ast.LtE
    return jb.Claim(
        line["id"],
        line["claim"],
        {
            name: jb.Range(-math.inf if kind == "real" else 0.0, math.inf)
            for name, kind in line["variables"].items()
        },
        smaller,
        (jb.at_least if turned else jb.at_most)(larger),
        assume=(lambda **point: reduce(operator.and_, (function(text)(**point) for text in stated)))
        if stated
        else None,
    )


def by_z3(line, seconds):
    import z3

    solver = z3.SolverFor("QF_NRA")
    solver.set(timeout=int(1000 * seconds))

    def term(value):
        return z3.RealVal(str(value)) if isinstance(value, Fraction) else value

    def power(base, exponent):
        if exponent.denominator > 1:
            root = z3.FreshReal()
            solver.add(root >= 0, math.prod([root] * exponent.denominator) == term(base))
            base = root
        return math.prod([base] * exponent.numerator)

    def written(node):
        match node:
            case ast.Constant():
                return Fraction(node.value)
            case ast.Name():
                return z3.Real(node.id)
            case ast.UnaryOp():
                return -written(node.operand)
            case ast.Call():
                return power(written(node.args[0]), Fraction(1, 2))
            case ast.Compare():
                return OPERATORS[type(node.ops[0])](
                    term(written(node.left)), term(written(node.comparators[0]))
                )
        sides = written(node.left), written(node.right)
        if type(node.op) is ast.Pow:
            return power(*sides)
        if not all(isinstance(side, Fraction) for side in sides):
            sides = tuple(map(term, sides))
            solver.add(*[sides[1] != 0] * (type(node.op) is ast.Div))
        return OPERATORS[type(node.op)](*sides)

    signs = [f"{name} >= 0" for name, kind in line["variables"].items() if kind == "nonnegative"]
    *given, claim = (
        written(ast.parse(text, mode="eval").body) for text in (*signs, *hypotheses(line), line["claim"])
    )
    solver.add(*given, z3.Not(claim))
    start, answer = time.perf_counter(), str(solver.check())
    verdict = {"unsat": "proved", "sat": "refuted"}.get(answer, "inconclusive")
    return {"verdict": verdict, "seconds": time.perf_counter() - start}


def by_us(line, seconds, **options):
    (result,) = jb.prove(as_a_claim(line, **options), seconds=seconds)
    return {"verdict": result.verdict, "seconds": result.seconds}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("statements", type=Path)
    parser.add_argument("--seconds", type=float, default=20)
    parser.add_argument("--out", type=Path)
    options, rows = parser.parse_args(), {}
    for line in map(json.loads, options.statements.read_text().splitlines()):
        rows[line["id"]] = row = {
            "true": line["true"],
            "jaxbias": by_us(line, options.seconds),
            "turned round": by_us(line, options.seconds, turned=True),
            "Z3": by_z3(line, options.seconds),
        }
        print(line["id"], row, flush=True)
    counts = Counter(
        f"{name}, {str(row['true']).lower()} as printed: {row[name]['verdict']}"
        for row in rows.values()
        for name in list(row)[1:]
    )
    print(*sorted(counts.items()), sep="\n")
    if options.out:
        import z3

        found = {"counts": counts, "seconds": options.seconds, "z3": z3.get_version_string(), "claims": rows}
        options.out.write_text(to_json(found | {"provenance": provenance(precision="float64")}))


if __name__ == "__main__":
    main()
