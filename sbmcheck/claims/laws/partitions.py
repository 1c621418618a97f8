"""The initial partitions of Lemmas 10, 16 and 17, and the rules that assign vertices from them."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from math import ceil
from typing import NamedTuple, Protocol

import numpy as np

from sbmcheck import Model
from sbmcheck.core.arrays import Integers, make_read_only
from sbmcheck.stats.binomial import BinomialSum
from sbmcheck.stats.bounds import ProbabilityBounds
from sbmcheck.stats.events import Competitors, compute_argmax_error, compute_threshold_error

type Sizes = tuple[int, ...]


class InitialPartition(NamedTuple):
    """Block i is in set i, except for `moved[i]` of its vertices, which are in set `targets[i]`."""

    sizes: Sizes
    moved: Sizes
    targets: Sizes

    def compute_set_sizes(self) -> list[int]:
        set_sizes = [size - moved for size, moved in zip(self.sizes, self.moved, strict=True)]
        for moved, target in zip(self.moved, self.targets, strict=True):
            set_sizes[target] += moved
        return set_sizes


type PartitionFactory = Callable[[Sizes], InitialPartition]


def make_balanced_partition(sizes: Sizes) -> InitialPartition:
    """Move a tenth of each block to the next set, so that equal blocks give equal sets."""
    return InitialPartition(sizes, tuple(size // 10 for size in sizes), (*range(1, len(sizes)), 0))


def make_unbalanced_partition(sizes: Sizes) -> InitialPartition:
    """Move a tenth of each block except the first to the first set."""
    others = sizes[1:]
    return InitialPartition(sizes, (0, *(size // 10 for size in others)), (1, *(0 for _ in others)))


@lru_cache(maxsize=2)
def make_labels(partition: InitialPartition) -> Integers:
    """Return a read-only array of each vertex's set, with the vertices in block order."""
    labels = np.column_stack([partition.targets, range(len(partition.sizes))])
    run_lengths = np.column_stack([partition.moved, np.subtract(partition.sizes, partition.moved)])
    return make_read_only(np.repeat(labels.ravel(), run_lengths.ravel()))


class NeighbourCounts(NamedTuple):
    """A vertex's neighbour count in each set. They use disjoint edges, so they are independent."""

    own: BinomialSum
    """The count in the set that corresponds to the vertex's block."""
    competitors: Competitors
    """The counts in the other sets."""
    is_moved: bool
    """Whether the vertex is initially in another block's set."""


class AssignmentRule(Protocol):
    """How an algorithm assigns one vertex to a set, given its neighbour counts."""

    @property
    def threshold(self) -> float | None: ...

    def compute_error(self, neighbours: NeighbourCounts) -> ProbabilityBounds:
        """Return bounds on the probability that the vertex is not assigned to its own set."""

    def bound_assignment(
        self, neighbours: NeighbourCounts, competitor: BinomialSum
    ) -> ProbabilityBounds:
        """Return an upper bound on P(assigned to the set where its count is `competitor`)."""


@dataclass(frozen=True)
class CorrectionRule:
    """Algorithm 4: move a vertex if its count in the opposite set reaches `threshold`."""

    threshold: float

    def compute_error(self, neighbours: NeighbourCounts) -> ProbabilityBounds:
        if neighbours.is_moved:
            return neighbours.own.compute_lower_tail(ceil(self.threshold))
        ((other, _),) = neighbours.competitors
        return other.compute_upper_tail(ceil(self.threshold))

    def bound_assignment(
        self, neighbours: NeighbourCounts, competitor: BinomialSum
    ) -> ProbabilityBounds:
        return self.compute_error(neighbours)


class KCorrectionRule:
    """Algorithm 6: assign a vertex to the set in which it has the most neighbours."""

    threshold = None

    def compute_error(self, neighbours: NeighbourCounts) -> ProbabilityBounds:
        return compute_argmax_error(neighbours.own, neighbours.competitors)

    def bound_assignment(
        self, neighbours: NeighbourCounts, competitor: BinomialSum
    ) -> ProbabilityBounds:
        # To be selected, `competitor` must at least equal the other count with the largest mean.
        others = [
            count for count, copies in neighbours.competitors if count != competitor or copies > 1
        ]
        largest = max(others, key=lambda count: count.mean)
        tail = competitor.subtract(largest).compute_upper_tail(0)
        return min(self.compute_error(neighbours), tail, key=lambda bounds: bounds.log_high)


@dataclass(frozen=True)
class KMergingRule:
    """Algorithm 7: assign a vertex to a random set whose count reaches `threshold`, if any."""

    threshold: float

    def compute_error(self, neighbours: NeighbourCounts) -> ProbabilityBounds:
        return compute_threshold_error(neighbours.own, neighbours.competitors, ceil(self.threshold))

    def bound_assignment(
        self, neighbours: NeighbourCounts, competitor: BinomialSum
    ) -> ProbabilityBounds:
        tail = competitor.compute_upper_tail(ceil(self.threshold))
        return min(self.compute_error(neighbours), tail, key=lambda bounds: bounds.log_high)


class SetComposition(NamedTuple):
    """The vertex counts of one set, relative to a given block."""

    same_block: int
    other_blocks: int


class BlockType(NamedTuple):
    """The parameters that determine the distribution of a block's errors."""

    assigned_count: int
    """The number of its vertices that the rule assigns."""
    own_set: SetComposition
    target_set: SetComposition
    """The set that contains its moved vertices."""


class VertexGroup(NamedTuple):
    """The vertices of a block whose neighbour counts are identically distributed."""

    fraction: float
    """Of the block's assigned vertices."""
    location: str
    neighbours: NeighbourCounts
    target_neighbours: BinomialSum
    """The neighbour count in the set that contains the block's moved vertices."""


class PartitionLayout:
    """An initial partition, reduced to block types so that its laws are cheap for any k.

    The rules use the edges of one colour, so p and q are half of the model's. By default they
    reassign the partition's own vertices. With `new_sizes`, they assign that many
    additional vertices of each block instead.
    """

    def __init__(
        self, model: Model, partition: InitialPartition, new_sizes: Sizes | None = None
    ) -> None:
        self.p, self.q = model.p / 2, model.q / 2
        self.targets, self.set_sizes = partition.targets, partition.compute_set_sizes()
        self.set_counts_by_size = Counter(self.set_sizes)
        self.has_new_vertices = new_sizes is not None
        self.blocks = [
            BlockType(
                assigned_count,
                own_set=SetComposition(size - moved, self.set_sizes[index] - (size - moved)),
                target_set=SetComposition(moved, self.set_sizes[target] - moved),
            )
            for index, (assigned_count, size, moved, target) in enumerate(
                zip(new_sizes or partition.sizes, *partition, strict=True)
            )
        ]

    def make_neighbour_count(self, same_block: int, other_blocks: int) -> BinomialSum:
        """Return the distribution of a vertex's neighbour count in a set with this composition."""
        return BinomialSum.from_terms((same_block, self.p), (other_blocks, self.q))

    def iter_groups(self, block: BlockType) -> Iterator[VertexGroup]:
        """Yield the groups into which the assigned vertices of `block` divide."""
        if self.has_new_vertices:
            yield self._make_group(block, block.assigned_count, "in Y")
            return
        yield self._make_group(block, block.own_set.same_block, "in its own set", in_own_set=True)
        if moved_count := block.target_set.same_block:
            yield self._make_group(block, moved_count, "in a wrong set", is_moved=True)

    def _make_group(
        self,
        block: BlockType,
        size: int,
        location: str,
        *,
        in_own_set: bool = False,
        is_moved: bool = False,
    ) -> VertexGroup:
        _, own_set, target_set = block
        # A vertex is not its own neighbour, so subtract it from the set that contains it.
        own = self.make_neighbour_count(own_set.same_block - in_own_set, own_set.other_blocks)
        target = self.make_neighbour_count(
            target_set.same_block - is_moved, target_set.other_blocks
        )
        other_sets = self.set_counts_by_size - Counter([sum(own_set), sum(target_set)])
        others = Counter(
            {self.make_neighbour_count(0, total): copies for total, copies in other_sets.items()}
        )
        neighbours = NeighbourCounts(own, tuple((Counter([target]) + others).items()), is_moved)
        return VertexGroup(size / block.assigned_count, location, neighbours, target)
