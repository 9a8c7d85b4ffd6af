"""From a position on a table back to the claim's programs."""

import numpy as np

from jaxbias.engine.evaluation.evaluator import Estimator, Evaluator
from jaxbias.engine.evaluation.program import Points, Program, Site, root_key
from jaxbias.engine.verify.table import Table


def sites_at(evaluator: Evaluator, table: Table, position: int) -> list[Site]:
    """That of the value, and then that of the earlier one, if it is held against one."""
    grid, sites = table.layout.grid, []
    for located in table.both_sides(np.array([position])):
        index, entry = (tuple(part.tolist()) for part in np.split(located[0], [len(grid.names)]))
        static = grid.static_at(index)
        arguments = {
            name: values[0, ...] for name, values in grid.arguments(static, located, slice(1)).items()
        }
        sites.append(Site(evaluator.program(static), arguments, root_key(grid.seed), entry))
    return sites


def _whole(program: Program, points: Points) -> dict[str, np.ndarray]:
    return program.rounding(points)


def rounding_at(
    evaluator: Evaluator, table: Table, positions: np.ndarray, estimate: Estimator = _whole
) -> np.ndarray:
    """The rounding error of each value, with that of what it is held against."""
    grid, rank = table.layout.grid, len(table.layout.grid.names)
    sides = table.both_sides(positions)
    located = np.concatenate(sides)
    _, firsts, points = np.unique(
        np.ravel_multi_index(tuple(located[:, :rank].T), grid.shape), return_index=True, return_inverse=True
    )
    errors = np.empty((len(firsts), *table.layout.shape))
    for rows, found in evaluator.rounding(grid, located[firsts, :rank], estimate):
        errors[rows] = sum(found.values())
    return errors[(points, *located[:, rank:].T)].reshape(len(sides), -1).sum(axis=0)
