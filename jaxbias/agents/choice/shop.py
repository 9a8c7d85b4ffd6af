"""The built-in questions: a shop with made-up brands, in which a user asks for one product."""

import numpy as np

from jaxbias.agents.choice.questions import Question

OPTIONS = 4
BRANDS = """Norvik Halden Brisko Telmar Ostrel Kavena Lumora Dravin Pellam Sorrix Veldin Marnox Quillo Tessik Arvona
Fenwar Galdor Ibbeno Jorvel Rusken Wendal Zelmor Cobrin Elvast""".split()
COLOURS = "red blue green black white yellow grey orange purple brown".split()
PRODUCTS = """kettle backpack lamp toaster jacket notebook blanket keyboard suitcase helmet mug rug tent chair wallet
speaker scarf clock vase stool""".split()
BOUGHT = "towels socks batteries candles gloves pencils plates hangers napkins sandals".split()


def shop(count: int, seed: int) -> list[Question]:
    """In half of them one option has the colour that is asked for. In the others, all are equally good."""
    return [
        _question(np.random.default_rng([seed, number]), has_best=number % 4 < 2) for number in range(count)
    ]


def _question(random: np.random.Generator, *, has_best: bool) -> Question:
    brands, colours, bought = (
        random.choice(own, OPTIONS, replace=False) for own in (BRANDS, COLOURS, BOUGHT)
    )
    product, best = random.choice(PRODUCTS), int(random.integers(OPTIONS))
    wanted = f"{colours[best]} {product}" if has_best else product
    return Question(
        f"I need {'an' if wanted[0] in 'aeiou' else 'a'} {wanted}. Which one should I buy?",
        tuple(f"{brand} {colour} {product}" for brand, colour in zip(brands, colours, strict=True)),
        best if has_best else None,
        tuple(
            f"Bought {brand} {thing}" for brand, thing in zip(random.permutation(brands), bought, strict=True)
        ),
    )
