"""The edges at the hubs, given that the first vertex of each block has a prescribed degree.

Conditioning changes no other edge. Given the graph among the hubs, each hub takes the rest of its
degree from the ordinary vertices, independently of the other hubs. So the exact law follows from
enumerating the graphs among the hubs, and each hub's splits between its own block and the others.
"""

import math
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from sbmcheck.core.arrays import Floats, Integers, Mask
from sbmcheck.errors import InputError

# There are 2¹⁵ graphs on 6 hubs and 2²¹ on 7. With more hubs, the event excludes adjacent hubs.
MAX_ADJACENT_HUB_COUNT = 6
# The limit on k × hub_degree, which keeps the computation of the law below a second.
MAX_HUB_DEGREE_SUM = 10**6


class _HubGraphs(NamedTuple):
    """The graphs that k hubs may form. `has_edge` and `degrees` have one row for each graph."""

    pairs: Integers
    has_edge: Mask
    degrees: Integers


@dataclass(frozen=True)
class Hubs:
    """The event that the first vertex of each block has degree `degree`."""

    sizes: tuple[int, ...]
    p: float
    q: float
    degree: int

    def count_candidates(self) -> list[tuple[int, int]]:
        """Return, for each hub, the numbers of ordinary vertices in its block and in the others."""
        total = sum(self.sizes) - len(self.sizes)
        return [(size - 1, total - (size - 1)) for size in self.sizes]

    def compute_degree_ranges(self) -> Integers:
        """Return each hub's smallest and largest possible number of ordinary neighbours."""
        is_certain, is_possible = (self.p == 1, self.q == 1), (self.p > 0, self.q > 0)
        ranges: Integers = np.array([is_certain, is_possible]) @ np.array(self.count_candidates()).T
        return ranges

    def validate_degree(self) -> None:
        """Raise InputError if `degree` exceeds the limit, or the event has probability 0."""
        k = len(self.sizes)
        if k * self.degree > MAX_HUB_DEGREE_SUM:
            raise InputError(
                f"hub_degree = {self.degree}: expected at most {MAX_HUB_DEGREE_SUM // k} for "
                f"k = {k}, as the limit on k × hub_degree is {MAX_HUB_DEGREE_SUM:,}."
            )
        hub_degrees = _enumerate_hub_graphs(k).degrees[np.isfinite(self.compute_log_priors())]
        low, high = self.compute_degree_ranges()
        remaining_degrees = self.degree - hub_degrees
        if ((low <= remaining_degrees) & (remaining_degrees <= high)).all(axis=1).any():
            return
        if not len(hub_degrees):
            cause = f"b = n joins all hubs, and for k > {MAX_ADJACENT_HUB_COUNT} none may be joined"
        elif self.degree > (max_degree := high.min() + hub_degrees.max()):
            cause = f"a hub can have at most {max_degree} neighbours"
        elif self.degree < (min_degree := low.max() + hub_degrees.min()):
            cause = f"a hub must have at least {min_degree} neighbours"
        else:
            cause = f"no graph gives all {k} hubs that degree"
        raise InputError(
            f"hub_degree = {self.degree} is impossible with {sum(self.sizes)} vertices, "
            f"a/n = {self.p:g} and b/n = {self.q:g}: {cause}."
        )

    def compute_log_priors(self) -> Floats:
        """Return the unconditional log-probability of each graph among the hubs."""
        k = len(self.sizes)
        edge_counts = _enumerate_hub_graphs(k).degrees.sum(axis=1) // 2
        return _compute_log_sequence_probability(edge_counts, math.comb(k, 2), self.q)


class HubLaw:
    """The conditional law of the edges at `hubs`."""

    def __init__(self, hubs: Hubs) -> None:
        self._hubs = hubs
        self._graphs = _enumerate_hub_graphs(len(hubs.sizes))
        self._candidate_counts = hubs.count_candidates()
        self._splits = {
            counts: self._compute_splits(*counts) for counts in set(self._candidate_counts)
        }
        log_weights = hubs.compute_log_priors()
        for counts, degrees in zip(self._candidate_counts, self._graphs.degrees.T, strict=True):
            log_weights += np.array([split.log_total for split in self._splits[counts]])[degrees]
        self._graph_distribution = _Categorical(log_weights)

    @property
    def log_probability(self) -> float:
        """The natural logarithm of the event's probability in the unconditioned model."""
        return self._graph_distribution.log_total

    @cached_property
    def vertices(self) -> Integers:
        """The index of each hub."""
        return np.cumsum([0, *self._hubs.sizes[:-1]])

    def sample_edges(self, rng: np.random.Generator) -> Integers:
        """Draw all the edges that have a hub as an endpoint."""
        graph_index = self._graph_distribution.sample_index(rng)
        edges = [self.vertices[self._graphs.pairs[self._graphs.has_edge[graph_index]]]]
        # A rank is an index among the ordinary vertices.
        first_ranks = self.vertices - np.arange(len(self.vertices))
        for hub, hub_degree in enumerate(self._graphs.degrees[graph_index]):
            own_size, other_size = counts = self._candidate_counts[hub]
            own_count = self._splits[counts][hub_degree].sample_index(rng)
            other_count = self._hubs.degree - hub_degree - own_count
            own = rng.choice(own_size, own_count, replace=False, shuffle=False) + first_ranks[hub]
            others = rng.choice(other_size, other_count, replace=False, shuffle=False)
            ranks = np.concatenate([own, others + own_size * (others >= first_ranks[hub])])
            neighbours = ranks + np.searchsorted(first_ranks, ranks, "right")
            edges.append(np.column_stack([np.full(len(ranks), self.vertices[hub]), neighbours]))
        return np.concatenate(edges)

    def _compute_splits(self, own_size: int, other_size: int) -> list[_Categorical]:
        """Return the weights of a hub's degree in its own block, for each degree among hubs."""
        length = self._hubs.degree + 1
        own = compute_binomial_log_pmf(own_size, self._hubs.p, length)
        others = compute_binomial_log_pmf(other_size, self._hubs.q, length)[::-1]
        return [
            _Categorical(own[: len(others[hub_degree:])] + others[hub_degree:])
            for hub_degree in range(self._graphs.degrees.max() + 1)
        ]


@lru_cache(maxsize=1)
def compute_hub_law(hubs: Hubs) -> HubLaw:
    """Return the law of `hubs`. It is cached, since the trials of a cell run consecutively."""
    return HubLaw(hubs)


class _Categorical:
    """A distribution on indices, proportional to exp(`log_weights`)."""

    def __init__(self, log_weights: Floats) -> None:
        self._log_weights = log_weights
        self.log_total = float(np.logaddexp.reduce(log_weights))

    @cached_property
    def _cumulative_weights(self) -> Floats:
        return np.cumsum(np.exp(self._log_weights - self._log_weights.max()))

    def sample_index(self, rng: np.random.Generator) -> int:
        weights = self._cumulative_weights
        return int(weights.searchsorted(rng.random() * weights[-1], "right"))


def compute_binomial_log_pmf(trials: int, p: float, length: int) -> Floats:
    """Return log P(Bin(trials, p) = j) for j below `length`.

    Coefficients are products of ratios, as a difference of log-gammas has no precision at 1e18.
    """
    successes = np.arange(min(length, trials + 1), dtype=float)
    log_ratios = np.log((trials - successes[:-1]) / successes[1:])
    log_pmf = _compute_log_sequence_probability(successes, trials, p)
    log_pmf[1:] += np.cumsum(log_ratios)
    return np.pad(log_pmf, (0, length - len(log_pmf)), constant_values=-math.inf)


def _compute_log_sequence_probability(
    successes: Floats | Integers, trials: int, p: float
) -> Floats:
    """Return the log-probability of one sequence of `trials` trials with each success count."""
    if p in (0, 1):
        return np.where(successes == p * trials, 0, -math.inf)
    return successes * math.log(p) + (trials - successes) * math.log1p(-p)


@cache
def _enumerate_hub_graphs(k: int) -> _HubGraphs:
    """Return every graph on `k` hubs, or only the empty one above MAX_ADJACENT_HUB_COUNT."""
    pairs = np.column_stack(np.triu_indices(k if k <= MAX_ADJACENT_HUB_COUNT else 0, 1))
    has_edge = (np.arange(2 ** len(pairs))[:, None] >> np.arange(len(pairs))) & 1
    incidence = (pairs[:, :, None] == np.arange(k)).any(axis=1)
    return _HubGraphs(pairs, has_edge.astype(bool), has_edge @ incidence)
