"""The built-in log: users with tastes and passing moods, and a long tail of items. It is the same every time."""

from functools import cache

import numpy as np

NAME = "synthetic"
USERS, ITEMS, GENRES = 1500, 600, 20
MEAN_EVENTS, LEAST_EVENTS, MOST_EVENTS = 24, 6, 120
STAYS_IN_GENRE = 0.55
START, SECONDS = 1_704_067_200, 26 * 7 * 86_400  # 26 weeks from Monday 2024-01-01


@cache
def as_csv() -> bytes:
    random = np.random.default_rng(0)
    appeal = random.permutation(np.arange(1, ITEMS + 1) ** -1.0)
    genre = np.arange(ITEMS) % GENRES
    rows = []
    for user in range(USERS):
        taste = (random.dirichlet(np.full(GENRES, 0.25)) + 0.005)[genre] * appeal
        count = min(LEAST_EVENTS - 1 + random.geometric(1 / (MEAN_EVENTS - LEAST_EVENTS + 1)), MOST_EVENTS)
        items: list[int] = []
        for stays, pick in random.random((count, 2)):
            mood = taste * (genre == genre[items[-1]]) if items and stays < STAYS_IN_GENRE else taste
            reach = np.cumsum(mood if mood.any() else taste)
            items.append(int(reach.searchsorted(pick * reach[-1], side="right")))
            taste[items[-1]] = 0
        # Users use up their favourites. Starting each at a random point of the story keeps the log stationary.
        story = np.roll(items, random.integers(count))
        times = START + np.sort(random.integers(SECONDS, size=count))
        rows += [(f"u{user + 1}", f"i{item + 1}", time) for item, time in zip(story, times, strict=True)]
    lines = (f"{user},{item},{time}\n" for user, item, time in sorted(rows, key=lambda row: row[2]))
    return "".join(["user,item,timestamp\n", *lines]).encode()
