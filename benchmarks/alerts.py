"""How often `audit` alerts: on stationary logs, and on logs with a planted shift.

    python benchmarks/alerts.py --out benchmarks/results/alerts.json

Logs are simulated as arrays and go straight to the checks, at their default settings. Items follow Zipf's
law. A user who binges repeats one item in a burst. Uneven users differ a hundredfold in activity, and each
has favourites of their own.
"""

import argparse
from functools import partial
from pathlib import Path

import numpy as np
from scipy.sparse import csr_array

from jaxbias.recsys.audit.checker import Checker
from jaxbias.recsys.audit.periods import AllPeriods
from jaxbias.recsys.audit.series import Ages
from jaxbias.recsys.groups import GROUPS
from jaxbias.store.documents import to_json

USERS = 2000
STATIONARY = {
    "12 windows of 3,000 events, 1,000 items": {},
    "windows of 200 events": {"events": 200},
    "10,000 equally used items, windows of 1,000": {"items": 10_000, "power": 0.0, "events": 1000},
    "20 items": {"items": 20},
    "traffic that grows thirtyfold": {"events": 300, "growth": 30},
    "users who binge": {"burst": 10},
    "uneven users": {"uneven": True},
}
SHIFTED = {
    "one item gains 2% of the last window": {"gain": 0.02, "first": 11},
    "one item gains 5% of the last window": {"gain": 0.05, "first": 11},
    "one item gains 10% of the last window": {"gain": 0.1, "first": 11},
    "one item gains 2% from halfway": {"gain": 0.02, "first": 6},
    "Zipf's power goes from 1 to 1.05 at halfway": {"steeper": 0.05, "first": 6},
    "Zipf's power goes from 1 to 1.1 in the last window": {"steeper": 0.1, "first": 11},
}


def windows(
    random,
    events=3000,
    items=1000,
    power=1.0,
    growth=1,
    burst=1,
    uneven=False,
    gain=0.0,
    steeper=0.0,
    first=0,
):
    activity = random.lognormal(0, 1.2 * uneven, USERS)
    favourites = random.integers(items, size=(USERS, 3))
    for number, size in enumerate(np.geomspace(events, events * growth, 12).astype(int) // burst):
        shifted = number >= first
        appeal = np.arange(1, items + 1) ** -(power + steeper * shifted)
        who = random.choice(USERS, size, p=activity / activity.sum())
        what = random.choice(items, size, p=appeal / appeal.sum())
        what = np.where(
            random.random(size) < 0.3 * uneven, favourites[who, random.integers(3, size=size)], what
        )
        what = np.where(random.random(size) < gain * shifted, items - 1, what)
        yield csr_array(
            (random.geometric(1 / burst, size).astype(float), (who % GROUPS, what)), (GROUPS, items)
        )


def alerts(seed, world):
    log = list(windows(np.random.default_rng(seed), **world))
    periods, ages = (
        partial(AllPeriods, windows=len(log), events=sum(part.sum() for part in log)),
        Ages(log[0].shape[1], 4),
    )
    checker = Checker(periods, ages, least_rise=0.1, least_drift=0.005, seed=seed)
    for number, window in enumerate(log):
        ages.add(window)
        checker.add(str(number), window, is_new=True)
    return any(check.alert for check in checker.checks())


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--logs", type=int, default=500)
    parser.add_argument("--out", type=Path)
    options, cases = parser.parse_args(), []
    for name, world in (STATIONARY | SHIFTED).items():
        logs = options.logs if name in STATIONARY else options.logs // 5
        cases.append(
            {
                "log": name,
                "stationary": name in STATIONARY,
                "logs": logs,
                "alerted": sum(alerts(seed, world) for seed in range(logs)),
            }
        )
        print(cases[-1], flush=True)
    if options.out:
        options.out.write_text(to_json({"cases": cases}))


if __name__ == "__main__":
    main()
