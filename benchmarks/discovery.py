"""`guess` on the Feynman equations beside Operon, on known claims and on simulations with no formula; and `repair`.

    pip install pyoperon scikit-learn
    python benchmarks/discovery.py ../shared/data/formulas/equations.jsonl --out benchmarks/results/discovery.json

A formula is recovered if it agrees with the true one to 1e-10 at fresh points, on ranges that are half as wide again.
Operon gets 512 values and no derivatives, and 5 s on one core. It also counts if it is only within 1e-5, since it
fits in float32 and does not round its constants.
"""

import argparse
import json
import statistics
import time
from dataclasses import replace
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np

import jaxbias as jb
from jaxbias.engine.claims.catalogue import select, select_one
from jaxbias.store.documents import to_json
from jaxbias.store.provenance import provenance

HERE = Path(__file__).parent
FUNCTIONS = {name: getattr(jnp, name) for name in "exp sqrt pi sin cos tanh arcsin arccos log".split()} | {
    "ln": jnp.log
}
KNOWN = [
    "position.recent-mass",
    "latent.mean-odds",
    "feedback.first-step-peak",
    "published.descent-rate.huber",
    f"{HERE}/textbook/moments.py::fourth-moment.true",
    f"{HERE}/textbook/moments.py::laplace-transform.true",
]
PEER_SECONDS, EXACT, NEAR = 5, 1e-10, 1e-5


def function_of(text, names, scope):
    return eval(f"lambda {', '.join(names)}: {text}", dict(scope))


def behind_a_loop(function):
    """By 1,200 halvings of the gap, as a simulation that relaxes to its answer."""

    def relaxed(**point):
        target = function(**point)
        return jax.lax.fori_loop(0, 1200, lambda _, value: (value + target) / 2, 0.0)

    return relaxed


def points_in(over, widening, count=512):
    low, high = np.array(list(over.values())).T
    return np.random.default_rng(1).uniform(low, high + widening * (high - low), (count, len(over)))


def largest_miss(line, function):
    x = points_in(line["over"], 0.5)
    with jax.enable_x64(True), np.errstate(all="ignore"):
        true = np.asarray(function_of(line["formula"], line["over"], FUNCTIONS)(*x.T))
        misses = abs(np.asarray(function(x)) - true) / (abs(true) + np.nanmedian(abs(true)))
    return float(np.nan_to_num(misses[np.isfinite(true)], nan=np.inf).max())


def by_us(line):
    over = {name: jb.Range(*ends, points=3) for name, ends in line["over"].items()}
    simulation = jb.Claim(line["id"], "", over, behind_a_loop(function_of(line["formula"], over, FUNCTIONS)))
    start, formulas = time.perf_counter(), jb.guess(simulation).formulas
    found = {"seconds": time.perf_counter() - start, "miss": np.inf}
    for best in formulas[:1]:
        function = function_of(best.python, over, {"jnp": jnp, "jax": jax})
        found |= {
            "python": best.python,
            "verdict": best.verdict,
            "miss": largest_miss(line, lambda x, f=function: f(*x.T)),
        }
    return found


def by_operon(line):
    from pyoperon.sklearn import SymbolicRegressor

    x = points_in(line["over"], 0)
    with jax.enable_x64(True):
        y = np.asarray(function_of(line["formula"], line["over"], FUNCTIONS)(*x.T))
    peer = SymbolicRegressor(
        allowed_symbols="add,sub,mul,div,square,sqrt,exp,log,sin,cos,tanh,asin,constant,variable",
        generations=10**6,
        max_evaluations=10**9,
        optimizer_iterations=5,
        max_length=30,
        max_time=PEER_SECONDS,
        epsilon=1e-12,
        n_threads=1,
        random_state=0,
    )
    peer.fit(np.asfortranarray(x, np.float32), y.astype(np.float32))
    return {"miss": largest_miss(line, lambda x: peer.predict(np.asfortranarray(x, np.float32)))}


def first_offer(command, claim):
    start, result = time.perf_counter(), command(claim)
    offers = result.formulas if command is jb.guess else result.offers
    found = (
        {key: getattr(offers[0], key) for key in ("python", "verdict", "kept")}
        if offers
        else {"python": None}
    )
    print(claim.id, found, flush=True)
    return found | {"seconds": time.perf_counter() - start}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("equations", type=Path)
    parser.add_argument("--out", type=Path)
    options, equations = parser.parse_args(), {}
    for line in map(json.loads, options.equations.read_text().splitlines()):
        equations[line["id"]] = {"jaxbias": by_us(line), "Operon": by_operon(line)}
        print(line["id"], equations[line["id"]], flush=True)
    hidden = [replace(select_one(target).claim, relation=None) for target in KNOWN]
    formless, false = (
        [item.claim for item in select([HERE / name])] for name in ("formless.py", "overreaching.py")
    )
    found = {
        name: {claim.id: first_offer(command, claim) for claim in claims}
        for name, command, claims in (
            ("known", jb.guess, hidden),
            ("formless", jb.guess, formless),
            ("repairs", jb.repair, false),
        )
    }
    counts = {
        f"{name} within {limit:g}": sum(row[name]["miss"] <= limit for row in equations.values())
        for name in ("jaxbias", "Operon")
        for limit in (EXACT, NEAR)
    }
    counts["median seconds"] = statistics.median(row["jaxbias"]["seconds"] for row in equations.values())
    counts |= {
        f"{name} with an offer": sum(bool(row["python"]) for row in rows.values())
        for name, rows in found.items()
    }
    counts["repairs that keep 90%"] = sum(
        bool(row["python"]) and (row["kept"] or 1) >= 0.9 for row in found["repairs"].values()
    )
    print(counts)
    if options.out:
        options.out.write_text(
            to_json(
                {
                    "counts": counts,
                    "equations": equations,
                    **found,
                    "provenance": provenance(precision="float64"),
                }
            )
        )


if __name__ == "__main__":
    main()
