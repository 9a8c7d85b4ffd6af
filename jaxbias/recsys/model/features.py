"""A vector for each item, from its attributes or from what it is used together with."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np
from scipy.sparse import coo_array, csr_array
from scipy.sparse.linalg import svds

from jaxbias.errors import InputError
from jaxbias.recsys.logs.database import Database

WIDTH = 32
NEIGHBOURS = 5
NUMBER_BINS = 10


def read_attributes(database: Database, item_ids: Sequence[str]) -> list[Sequence[str | None]]:
    """Each item's cells from the table `listed`, and none for an item that it lacks."""
    for (twice,) in database.run(
        "SELECT what FROM listed SEMI JOIN items USING (what) GROUP BY 1 HAVING count(*) > 1 ORDER BY 1 LIMIT 1"
    ):
        raise InputError(
            f"the items file gives `{twice}` on two rows that differ. Keep one row for each item"
        )
    rows = {what: cells for what, *cells in database.run("SELECT * FROM listed SEMI JOIN items USING (what)")}
    return [rows.get(name, ()) for name in item_ids]


def from_attributes(attributes: Sequence[Sequence[str | None]]) -> np.ndarray:
    """Words and deciles, weighted by their rarity. One that a single item has likens it to no other."""
    terms: list[list[tuple[int, str]]] = [[] for _ in attributes]
    for column in range(max(map(len, attributes))):
        cells = [(row[column] or "") if row else "" for row in attributes]
        for own, words in zip(terms, _words(cells), strict=True):
            own += [(column, word) for word in dict.fromkeys(words)]
    holders = Counter(term for own in terms for term in own)
    shared = {term: at for at, term in enumerate(term for term, count in holders.items() if count > 1)}
    pairs = np.array(
        [(item, shared[term]) for item, own in enumerate(terms) for term in own if term in shared], int
    ).reshape(-1, 2)
    rarity = np.log(len(terms) / np.array([holders[term] for term in shared], float))
    return _compress(coo_array((rarity[pairs[:, 1]], pairs.T), (len(terms), max(1, len(shared)))).tocsr())


def from_co_occurrence(
    users: np.ndarray, items: np.ndarray, catalogue: int, random: np.random.Generator
) -> np.ndarray:
    """Positive pointwise mutual information of items that lie near each other in a history."""
    near = csr_array((catalogue, catalogue))
    for gap in range(1, NEIGHBOURS + 1):
        same = users[gap:] == users[:-gap]
        near += coo_array((np.ones(same.sum()), (items[gap:][same], items[:-gap][same])), near.shape)
    pairs = (near + near.T).tocoo()
    uses = pairs.sum(axis=1)
    pairs.data = np.maximum(0, np.log(pairs.data * uses.sum() / (uses[pairs.row] * uses[pairs.col])))
    vectors = _compress(pairs.tocsr())
    # Items with no neighbour are scattered, or they would all collide.
    alone = ~vectors.any(axis=1)
    vectors[alone] = _unit(random.normal(size=(alone.sum(), vectors.shape[1])))
    return vectors


def _words(cells: Sequence[str]) -> list[list[str]]:
    try:
        numbers = np.array([float(cell or "nan") for cell in cells])
    except ValueError:
        return [re.findall(r"\w[\w'-]*", cell.lower()) for cell in cells]
    known = numbers[np.isfinite(numbers)]
    edges = np.quantile(known, np.arange(1, NUMBER_BINS) / NUMBER_BINS) if len(known) else []
    return [[str(np.searchsorted(edges, number))] if np.isfinite(number) else [] for number in numbers]


def _compress(matrix: csr_array) -> np.ndarray:
    if not matrix.count_nonzero():
        return np.zeros((matrix.shape[0], 1))
    if min(matrix.shape) <= 2 * WIDTH:
        directions = np.linalg.svd(matrix.toarray(), full_matrices=False)[2][:WIDTH]
    else:
        directions = svds(matrix, WIDTH, rng=0)[2]
    return _unit(matrix @ directions.T)


def _unit(vectors: np.ndarray) -> np.ndarray:
    norms = np.linalg.norm(vectors, axis=1, keepdims=True)
    return np.where(norms > 1e-9, vectors / np.maximum(norms, 1e-9), 0.0)
