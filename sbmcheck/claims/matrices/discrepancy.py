"""A search for pairs of vertex sets with many edges between them, for Lemmas 3 and 4."""

from typing import NamedTuple

import numpy as np

from sbmcheck import Trial, per_trial
from sbmcheck.core.arrays import Floats, Integers
from sbmcheck.core.graph import Graph

# Up to this vertex count, every set S is enumerated (at most 1,023 sets).
MAX_EXHAUSTIVE_VERTICES = 10
# The size ratio of successive nested sets S around the vertex of highest degree.
NESTED_SIZE_RATIO = 4
# The local search's set sizes, in units of n / mean degree. Random graphs need the largest
# constants at 1 to 3 units.
LOCAL_SEARCH_SIZES = np.geomspace(4, 1, 16)
# The number of set replacements at each size.
LOCAL_SEARCH_STEPS = 5
# The number of geometrically spaced sizes of T. It covers every size in an exhaustive search.
T_SIZE_COUNT = 64

type CandidateSets = tuple[Integers, Integers]
"""The size of each set S, and a row for each with every vertex's neighbour count in S."""


class SetPairs(NamedTuple):
    """Arrays of |S|, |T| and e(S, T), one entry per pair. An edge inside S ∩ T counts twice."""

    S: Integers
    T: Integers
    edges: Integers
    vertices: int

    def order_by_size(self) -> SetPairs:
        """Return the pairs with T as the larger set of each."""
        return self._replace(S=np.minimum(self.S, self.T), T=np.maximum(self.S, self.T))

    def swap_sets(self) -> SetPairs:
        return self._replace(S=self.T, T=self.S)

    def compute_min_constant(self, d: float) -> float:
        """Return the smallest c₂ = c₃ with which every pair satisfies (3.18) or (3.19)."""
        n = self.vertices
        ratio: Floats = self.edges / self.S / self.T * (n / d)
        with np.errstate(divide="ignore", invalid="ignore"):
            c3 = self.edges * np.log(ratio) / (self.T * np.log(n / self.T))
        # A pair that is no denser than expected meets (3.19) with any constant.
        return float(np.minimum(ratio, c3)[ratio > 1].max(initial=0))


@per_trial
def compute_degree_scale(t: Trial) -> float:
    """Return d̃ = σ²n, where σ² is the largest edge probability and n is the vertex count."""
    weights = t.model.blocks.weights
    max_weight = 1 if weights is None else float(weights.max())
    return min(1, max_weight**2 * t.model.p) * t.model.vertices


@per_trial
def find_trial_pairs(t: Trial) -> SetPairs:
    """Return `find_densest_pairs` of the trial's graph."""
    return find_densest_pairs(t.graph)


def find_densest_pairs(graph: Graph) -> SetPairs:
    """Return candidate sets S, each paired with the densest set T of each of several sizes."""
    n = graph.vertices
    searches = (
        [_enumerate_sets]
        if n <= MAX_EXHAUSTIVE_VERTICES
        else [_grow_sets_from_hub, _run_local_search]
    )
    candidates = [search(graph) for search in searches]
    S, neighbour_counts = map(np.concatenate, zip(*candidates, strict=True))
    T = np.union1d(S, np.geomspace(1, n, T_SIZE_COUNT).round().astype(int))
    edges = np.sort(neighbour_counts)[:, ::-1].cumsum(axis=1)[:, T - 1]
    return SetPairs(S.repeat(len(T)), np.tile(T, len(S)), edges.ravel(), n)


def _enumerate_sets(graph: Graph) -> CandidateSets:
    """Return every non-empty vertex set."""
    members = np.arange(1, 2**graph.vertices)[:, None] >> np.arange(graph.vertices) & 1
    return members.sum(axis=1), members @ graph.to_csr(int).toarray()


def _grow_sets_from_hub(graph: Graph) -> CandidateSets:
    """Return nested sets: the vertex of highest degree, its neighbours, then others by degree."""
    n, hub = graph.vertices, graph.degrees.argmax()
    is_neighbour = _count_neighbours_in(graph, hub)
    priority = graph.degrees + n * is_neighbour.astype(int)
    priority[hub] = 2 * n
    sizes = np.unique(np.minimum(NESTED_SIZE_RATIO ** np.arange(n.bit_length() + 1), n))
    shells = np.empty(n, int)
    shells[np.argsort(-priority, kind="stable")] = np.searchsorted(sizes, np.arange(n), "right")
    counts = graph.count_neighbours(shells, len(sizes))
    return sizes, np.ascontiguousarray(counts.T).cumsum(axis=0, dtype=np.int32)


def _run_local_search(graph: Graph) -> CandidateSets:
    """Return sets of decreasing size, by alternately maximising e(S, T) over T and over S."""
    n, counts, rows = graph.vertices, graph.degrees, []
    sizes = np.clip(LOCAL_SEARCH_SIZES * n / max(1, counts.mean()), 1, n).round().astype(int)
    for size in sizes:
        for _ in range(LOCAL_SEARCH_STEPS):
            counts = _count_neighbours_in(graph, np.argpartition(-counts, size - 1)[:size])
        rows.append(counts)
    return sizes, np.array(rows)


def _count_neighbours_in(graph: Graph, members: Integers | np.intp) -> Integers:
    labels = np.full(graph.vertices, -1, np.int32)
    labels[members] = 0
    return graph.count_neighbours(labels, 1)[:, 0]
