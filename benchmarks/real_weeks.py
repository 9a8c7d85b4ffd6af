"""How often `audit` alerts on a real log, as it is and with an incident planted in the new window.

    python benchmarks/real_weeks.py ratings.dat 2013-05-06 --weeks 17 --out benchmarks/results/real-weeks.json

The log has a user, an item, a rating and a Unix time in each row. Each window is audited with `since`, on the log up to
its end. A push gives 3% of a week's events to an item that is over 4 weeks old, and in the middle fifth by use of those
with at least 5 events. To lose the tail, a week's events outside the log's most used twentieth are drawn again
from the rest.
"""

import argparse
import json
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd

import jaxbias as jb
from jaxbias.store.documents import to_json

DAY = 86_400


def pushed(log, start, random):
    uses = log.item[log.time < start - 28 * DAY].value_counts()
    uses = uses[uses >= 5]
    item, new = (
        random.choice(uses.index[len(uses) * 2 // 5 : len(uses) * 3 // 5]),
        log.index[log.time >= start],
    )
    return log.assign(
        item=log.item.mask(log.index.isin(random.choice(new, round(0.03 * len(new)), replace=False)), item)
    ), item


def without_tail(log, start, random):
    uses, log = log.item.value_counts(), log.copy()
    is_new, is_head = log.time >= start, log.item.isin(uses.index[: len(uses) // 20])
    log.loc[is_new & ~is_head, "item"] = random.choice(log.item[is_new & is_head], np.sum(is_new & ~is_head))
    return log


def alerts(log, start, window):
    return jb.audit(log, window=window, since=int(start)).alerts


def study(log, first, weeks):
    counts, kinds = Counter(), Counter()
    for number, start in enumerate(first + 7 * DAY * np.arange(weeks)):
        known, random = log[log.time < start + 7 * DAY], np.random.default_rng(number)
        real, (changed, item) = alerts(known, start, "week"), pushed(known, start, random)
        kinds.update({f"week: {own['kind']}" for own in real})
        counts["weeks"] += 1
        counts["weeks that alert"] += bool(real)
        counts["push named first"] += any(
            own["items"][:1] == [item] for own in alerts(changed, start, "week")[:1]
        )
        thinned = alerts(without_tail(known, start, random), start, "week")
        counts["lost tail named first"] += any(own["kind"] == "coverage" for own in thinned[:1])
    for start in first + DAY * np.arange(7 * weeks):
        try:
            real = alerts(log[log.time < start + DAY], start, "day")
        except jb.InputError:
            counts["days too small to check"] += 1
            continue
        kinds.update({f"day: {own['kind']}" for own in real})
        counts.update({"days": 1, "days that alert": int(bool(real))})
    return {**counts, "kinds": kinds}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("log", type=Path)
    parser.add_argument("first", help="A Monday")
    parser.add_argument("--weeks", type=int, default=17)
    parser.add_argument("--out", type=Path)
    options = parser.parse_args()
    log = pd.read_csv(
        options.log, sep="::|\t", engine="python", names=["user", "item", "rating", "time"], dtype=str
    )
    log = log[log.time.str.isdigit()].astype({"time": int}).drop(columns="rating")
    found = study(log, int(pd.Timestamp(options.first, tz="UTC").timestamp()), options.weeks)
    print(found)
    if options.out:
        earlier = json.loads(options.out.read_text()) if options.out.exists() else {}
        options.out.write_text(to_json(earlier | {options.log.name: {"first": options.first, **found}}))


if __name__ == "__main__":
    main()
