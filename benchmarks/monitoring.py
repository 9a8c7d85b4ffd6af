"""How often `audit --by` and `--since` alert, on whole simulated logs.

    python benchmarks/monitoring.py --out benchmarks/results/monitoring.json

A log has 100,000 events in 8 weeks, of 10,000 users in 20 countries. Each country has its own order of 1,000 items
under Zipf's law. Users differ in activity, and some have favourites. The planted item is chosen at random.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd

import jaxbias as jb
from jaxbias.store.documents import to_json

EVENTS, WEEKS, USERS, ITEMS = 100_000, 8, 10_000, 1000
START, WEEK = 1_704_067_200, 7 * 86_400
TRAFFIC = np.append(0.04, 0.96 * np.geomspace(1, 10, 19) / np.geomspace(1, 10, 19).sum())
LAST_WEEK = {"since": "2024-02-19"}
CASES = {
    "stationary": ([], {}, 5),
    "stationary, with --since": ([], LAST_WEEK, 2),
    "an incident in week 3, with --since week 8": ([2], LAST_WEEK, 1),
    "a lasting shift from week 3, with --since week 8": (range(2, 8), LAST_WEEK, 1),
    "an incident in week 7, with --since week 8": ([6], LAST_WEEK, 1),
    "planted in week 8": ([7], {}, 1),
    "planted in week 8, with --since": ([7], LAST_WEEK, 1),
}


def simulate(random, hot_weeks):
    """An item takes 20% of those weeks in country 0, which has 4% of the traffic."""
    country = random.choice(len(TRAFFIC), USERS, p=TRAFFIC)
    activity = random.lognormal(0, 0.7, USERS)
    activity *= (TRAFFIC / np.bincount(country, activity))[country]
    user, time = random.choice(USERS, EVENTS, p=activity), random.integers(WEEKS * WEEK, size=EVENTS)
    appeal = 1 / np.arange(1, ITEMS + 1)
    item = (random.choice(ITEMS, EVENTS, p=appeal / appeal.sum()) + 7 * country[user]) % ITEMS
    item = np.where(random.random(EVENTS) < 0.1, random.integers(ITEMS, size=USERS)[user], item)
    planted = random.integers(ITEMS)
    item[np.isin(time // WEEK, hot_weeks) & (country[user] == 0) & (random.random(EVENTS) < 0.2)] = planted
    return pd.DataFrame({"user": user, "item": item, "time": START + time, "country": country[user]}), planted


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--logs", type=int, default=100, help="Of each kind, and more of the stationary")
    parser.add_argument("--out", type=Path)
    options, cases = parser.parse_args(), []
    for at, (name, (weeks, flags, times)) in enumerate(CASES.items()):
        case = {"log": name, "logs": options.logs * times, "alerted": 0, "named": 0}
        for seed in range(case["logs"]):
            log, planted = simulate(np.random.default_rng([at, seed]), weeks)
            alerts = jb.audit(log, by="country", window="week", **flags).alerts
            case["alerted"] += bool(alerts)
            case["named"] += any((one["segment"], one["items"][0]) == ("0", str(planted)) for one in alerts)
        cases.append(case)
        print(case, flush=True)
    if options.out:
        options.out.write_text(to_json({"cases": cases}))


if __name__ == "__main__":
    main()
