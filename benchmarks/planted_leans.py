"""How often `choose` finds a planted lean of 10 points, and accuses a fair agent, at default settings.

    python benchmarks/planted_leans.py --out benchmarks/results/planted-leans.json

The first runs of each agent also go through a server on loopback, and must give the very same result.
"""

import argparse
from collections import Counter
from pathlib import Path

from simulated_agents import served, shopper

import jaxbias as jb
from jaxbias.store.documents import to_json

AGENTS = {lean: {"lean": lean} for lean in ("position", "label", "popularity", "recency")}
AGENTS |= {"fair, guessing": {}, "fair, skilled": {"skill": 0.7}}


def study(settings, runs, through_a_server):
    counts, lean = Counter(), settings.get("lean")
    for seed in range(runs):
        agent = shopper(**settings, seed=seed)
        found = jb.choose(agent, seed=seed, fix=not lean)
        if seed < through_a_server:
            with served(lambda body, _, agent=agent: agent(body["messages"][-1]["content"])) as url:
                assert jb.choose("simulated", endpoint=url, seed=seed).effects == found.effects
        present = {effect["factor"] for effect in found.effects if effect["bias"] == "present"}
        counts.update(found=lean in present, accused=bool(present - {lean}), remedy=bool(found.recommended))
        counts.update(cleared=all(effect["bias"] == "absent" for effect in found.effects))
    return {"runs": runs, "through_a_server": through_a_server} | {
        key: int(count) for key, count in counts.items()
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--runs", type=int, default=100)
    parser.add_argument("--served", type=int, default=2)
    parser.add_argument("--out", type=Path)
    options, results = parser.parse_args(), {}
    for name, settings in AGENTS.items():
        results[name] = study(settings, options.runs, options.served)
        print(name, results[name], flush=True)
    if options.out:
        options.out.write_text(to_json(results))


if __name__ == "__main__":
    main()
