"""The tables of a partition's page: its communities, and its misplaced vertices."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
lazy from scipy.optimize import linear_sum_assignment

from sbmcheck.core.graph import Graph
from sbmcheck.core.metrics import UNLABELLED
from sbmcheck.graphs.labels import GroundTruth
from sbmcheck.partitioning.results import Partition

# These limits keep the tables' size independent of the graph's. The labels file has every vertex.
MAX_LISTED_COMMUNITIES = 100
MAX_LISTED_MEMBERS = 10_000
MAX_LISTED_MISPLACED = 500
UNMATCHED = -1

type Indices = NDArray[np.intp]


class Community(NamedTuple):
    """A found community, or the unlabelled vertices if `label` is None."""

    label: int | None
    size: int
    internal_edge_count: int
    outgoing_edge_count: int
    member_names: list[object]
    """The members of highest degree, up to an equal share of `MAX_LISTED_MEMBERS`."""
    true_community: str | None
    """The name of the true community that is matched to it, if there is one."""


class MisplacedVertex(NamedTuple):
    name: object
    degree: int
    label: int | None
    """The found community, or None if the vertex is unlabelled."""
    matched_community: str | None
    """The name of the true community that is matched to `label`, if there is one."""
    true_community: str


class CommunityTables:
    """The rows of the tables for `result`, which is a partition of `graph`."""

    def __init__(self, result: Partition, graph: Graph, truth: GroundTruth | None) -> None:
        self.result, self.graph, self.truth = result, graph, truth
        self.labels = np.array(result.labels)
        self.matching = (
            match_communities(truth.labels, self.labels)
            if truth
            else np.full(result.k + 1, UNMATCHED)
        )

    def list_communities(self) -> list[Community]:
        """List the largest communities, followed by any unlabelled vertices."""
        result, degrees = self.result, self.graph.degrees
        listed_labels = list(range(min(result.k, MAX_LISTED_COMMUNITIES)))
        listed_labels += [UNLABELLED] if result.unlabelled else []
        member_limit = MAX_LISTED_MEMBERS // len(listed_labels)
        internal_edge_counts = count_internal_edges(self.graph, self.labels)
        communities = []
        for label in listed_labels:
            members = np.flatnonzero(self.labels == label)
            internal_edge_count = int(internal_edge_counts[label])
            listed_members = self._select_highest_degrees(members, member_limit)
            community = Community(
                label=None if label == UNLABELLED else label,
                size=len(members),
                internal_edge_count=internal_edge_count,
                outgoing_edge_count=int(degrees[members].sum()) - 2 * internal_edge_count,
                member_names=[result.names[vertex] for vertex in listed_members],
                true_community=self._get_matched_name(label),
            )
            communities.append(community)
        return communities

    def list_misplaced_vertices(self) -> list[MisplacedVertex]:
        """List the misplaced vertices of highest degree, or none if the truth is unknown."""
        if not (truth := self.truth):
            return []
        misplaced = np.flatnonzero(self.matching[self.labels] != truth.labels)
        return [
            MisplacedVertex(
                name=self.result.names[vertex],
                degree=int(self.graph.degrees[vertex]),
                label=None if (label := self.result.labels[vertex]) == UNLABELLED else label,
                matched_community=self._get_matched_name(label),
                true_community=truth.communities[truth.labels[vertex]],
            )
            for vertex in self._select_highest_degrees(misplaced, MAX_LISTED_MISPLACED)
        ]

    def _select_highest_degrees(self, vertices: Indices, count: int) -> Indices:
        return vertices[np.argsort(-self.graph.degrees[vertices], stable=True)[:count]]

    def _get_matched_name(self, label: int) -> str | None:
        index = self.matching[label]
        return self.truth.communities[index] if self.truth and index != UNMATCHED else None


def count_internal_edges(graph: Graph, labels: Indices) -> Indices:
    """Return the number of edges within each community. UNLABELLED indexes an extra last entry."""
    entry_count = labels.max() + 2
    sources, targets = labels[graph.pairs].T
    return np.bincount(sources[sources == targets] % entry_count, minlength=entry_count)


def match_communities(true_labels: NDArray[np.int64], labels: Indices) -> Indices:
    """Return the true label for each found label, in a matching with the fewest misplaced vertices.

    A label is UNMATCHED if it shares no vertex with its partner, or has none. So is one extra last
    entry, which UNLABELLED indexes.
    """
    overlaps = np.zeros((labels.max() + 2, true_labels.max() + 1), np.intp)
    np.add.at(overlaps, (labels, true_labels), 1)
    rows, columns = linear_sum_assignment(overlaps[:UNLABELLED], maximize=True)
    matching = np.full(len(overlaps), UNMATCHED)
    matching[rows] = np.where(overlaps[rows, columns], columns, UNMATCHED)
    return matching
