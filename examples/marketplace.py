"""Write the files of a made-up shop, to try `audit` and `rec exposure` on: shop.csv, products.csv and lists.csv.

In the last of its 8 weeks, one kettle takes a fifth of the orders in Portugal. Shopping agents make a tenth of all
orders, and favour what is popular already.
"""

import numpy as np
import pandas as pd

ORDERS, USERS, PRODUCTS, KETTLE = 100_000, 10_000, 1000, 417
random = np.random.default_rng(0)


def popular(size, power):
    appeal = np.arange(1, PRODUCTS + 1) ** -power
    return random.choice(PRODUCTS, size, p=appeal / appeal.sum())


user = random.integers(USERS, size=ORDERS)
country = random.choice(["DE", "FR", "ES", "PT"], USERS, p=[0.5, 0.3, 0.16, 0.04])[user]
time = pd.Timestamp("2024-01-01") + pd.to_timedelta(random.integers(56 * 86_400, size=ORDERS), unit="s")
is_agent = random.random(ORDERS) < 0.1
product = np.where(is_agent, popular(ORDERS, 1.3), popular(ORDERS, 0.8))
product[(country == "PT") & (time >= "2024-02-19") & (random.random(ORDERS) < 0.2)] = KETTLE
orders = pd.DataFrame(
    {"user": user, "product": product, "time": time, "country": country, "is_agent": is_agent}
)
orders.sort_values("time").to_csv("shop.csv", index=False)

titles = ["Kettle" if number == KETTLE else f"Product {number}" for number in range(PRODUCTS)]
pd.DataFrame({"product": range(PRODUCTS), "title": titles}).to_csv("products.csv", index=False)

lists = pd.DataFrame(
    {"user": np.repeat(np.arange(2000), 60), "product": popular(120_000, 1.3)}
).drop_duplicates()
lists["rank"] = lists.groupby("user").cumcount() + 1
lists[lists["rank"] <= 10].to_csv("lists.csv", index=False)
