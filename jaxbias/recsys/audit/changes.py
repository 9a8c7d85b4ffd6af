"""Whether two periods differ by more than chance. Each takes counts by group of users and item."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array
from scipy.special import rel_entr, stdtr, stdtrit

from jaxbias.recsys.groups import LEAST_GROUPS
from jaxbias.runtime.estimates import jackknife_variance

LEAST_EVENTS = 100
FLIPS_AT_ONCE = 4096
MOST_FLIPS = 2**21
SHUFFLED_ITEMS = 200_000


@dataclass(frozen=True)
class Rise:
    before: float
    after: float
    standard_error: float
    """Of the logarithm of their ratio."""
    groups: int

    @property
    def score(self) -> float:
        change = np.log(self.after / self.before)
        return float(change / max(self.standard_error, 1e-12))

    def p_value(self) -> float:
        return float(stdtr(self.groups - 1, -self.score))

    def interval(self) -> np.ndarray:
        reach = stdtrit(self.groups - 1, 0.975) * self.standard_error
        return np.asarray(self.after / self.before * np.exp([-reach, reach]) - 1)


@dataclass(frozen=True)
class Drift:
    agreement: np.ndarray
    """For two different groups, how alike their changes are. Without drift it is 0 on average."""

    @property
    def score(self) -> float:
        return float(self.agreement.sum() / max(np.sqrt(2 * np.sum(self.agreement**2)), 1e-300))

    def p_value(self, random: np.random.Generator, *, resolution: float) -> float:
        """By turning each group's change round at random (a wild bootstrap), until the answer is clear."""
        if (bound := self._bound()) < resolution / 10:
            return bound
        observed, flips, reached = self.agreement.sum(), 0, 0
        slack = 1e-9 * np.abs(self.agreement).sum()
        while reached < 50 and flips < min(10 / resolution, MOST_FLIPS):
            signs = random.integers(2, size=(min(FLIPS_AT_ONCE, flips + 256), len(self.agreement))) * 2.0 - 1
            reached += int(np.sum(np.einsum("fg,fg->f", signs @ self.agreement, signs) >= observed - slack))
            flips += len(signs)
        return min(bound, (reached + 1) / (flips + 1))

    def _bound(self) -> float:
        """Chernoff's, for all possible flips. Random signs have a smaller moment function than normal draws."""
        spectrum = np.linalg.eigvalsh(self.agreement)
        if not (width := spectrum[-1] - spectrum[0]) > 0:
            return 1.0
        # Adding to the diagonal changes every flip alike, and makes the form positive, as the comparison needs.
        observed, spectrum = self.agreement.sum() - len(spectrum) * spectrum[0], spectrum - spectrum[0]
        rates = (1 - np.geomspace(1e-3, 1, 60)) / (2 * width)
        return float(
            np.exp(np.min(-rates * observed - np.log1p(-2 * np.outer(rates, spectrum)).sum(axis=1) / 2))
        )


def is_testable(counts: csr_array) -> bool:
    sizes = counts.sum(axis=1)
    return bool(sizes.sum() >= LEAST_EVENTS and np.count_nonzero(sizes) >= LEAST_GROUPS)


def narrowed(before: csr_array, after: csr_array) -> tuple[np.ndarray, csr_array, csr_array]:
    """The items that either period has, and both periods over those alone."""
    is_used = np.zeros(before.shape[1], bool)
    is_used[before.indices] = is_used[after.indices] = True
    items, places = np.flatnonzero(is_used), np.cumsum(is_used, dtype=np.int32) - 1
    first, second = (
        csr_array((counts.data, places[counts.indices], counts.indptr), (counts.shape[0], len(items)))
        for counts in (before, after)
    )
    return items, first, second


def rise(before: csr_array, after: csr_array) -> Rise:
    """The chance that events of two groups are of one item, with a jackknife over groups."""
    (first, first_without, first_count), (second, second_without, second_count) = map(
        collision_chance, (before, after)
    )
    active = before.sum(axis=1) + after.sum(axis=1) > 0
    ratios = np.log(second_without / first_without)[active]
    groups = min(np.count_nonzero(counts.sum(axis=1)) for counts in (before, after))
    # The jackknife cannot see collisions that did not happen, so their count sets a floor.
    variance = max(jackknife_variance(ratios), 1 / first_count + 1 / second_count)
    return Rise(first, second, float(np.sqrt(variance)), int(groups))


def drift(before: csr_array, after: csr_array) -> Drift:
    pooled = (before.sum(axis=0) + after.sum(axis=0)) / (before.sum() + after.sum())
    # Between equal weights, which see only the head, and χ², which the tail's noise drowns.
    weights = np.where(pooled > 0, pooled, 1.0) ** -0.5
    change = after / after.sum() - before / before.sum()
    # A group that only grew or shrank has not changed: take out its growth times the pooled shares.
    growth, along = change.sum(axis=1), change @ (weights * pooled)
    agreement = ((change * weights).tocsr() @ change.T).toarray()
    agreement += np.outer(growth, growth * (weights @ pooled**2) - along) - np.outer(along, growth)
    np.fill_diagonal(agreement, 0)
    return Drift(agreement)


def divergence(
    before: np.ndarray, after: np.ndarray, random: np.random.Generator, draws: int = SHUFFLED_ITEMS
) -> tuple[float, float]:
    """The Jensen–Shannon divergence in bits, and what is left of it when the events are shuffled."""
    pooled = (before + after).astype(np.int64)
    pooled, before = pooled[pooled > 0], before[pooled > 0]
    shuffles = int(np.clip(draws // len(pooled), 2, 32))
    # Each event changes sides on its own, which keeps the periods' sizes on average, at any size of log.
    dealt = random.binomial(pooled, before.sum() / pooled.sum(), (shuffles, len(pooled)))
    dealt = dealt[(dealt.sum(axis=1) > 0) & (dealt.sum(axis=1) < pooled.sum())]
    null = np.mean([_jensen_shannon(side, pooled - side) for side in dealt]) if len(dealt) else np.nan
    return _jensen_shannon(before, pooled - before), float(null)


def _jensen_shannon(first: np.ndarray, second: np.ndarray) -> float:
    shares = np.stack([first / first.sum(), second / second.sum()])
    return float(rel_entr(shares, shares.mean(axis=0)).sum() / 2 / np.log(2))


def collision_chance(counts: csr_array) -> tuple[float, np.ndarray, float]:
    """Over all pairs of groups; without each group in turn; and the collisions, with one added so that none is 0."""
    sizes = counts.sum(axis=1)
    collisions = counts @ counts.sum(axis=0) - (counts * counts).sum(axis=1)
    pairs = sizes * (sizes.sum() - sizes)
    count = collisions.sum() / 2 + 1
    return 2 * count / pairs.sum(), 2 * (count - collisions) / (pairs.sum() - 2 * pairs), count
