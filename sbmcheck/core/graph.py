"""Immutable sparse 0/1 matrices: the rectangular `Pattern`, and the symmetric `Graph`."""

import hashlib
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike
lazy from scipy.sparse import csr_array, get_index_dtype

from sbmcheck.core import edge_list
from sbmcheck.core.arrays import Integers, Mask, is_all_true, make_read_only
from sbmcheck.errors import InputError

# Indices are 32-bit integers, which are signed in SciPy's matrices.
MAX_VERTEX_COUNT = 2**31 - 1


class Pattern:
    """An immutable 0/1 matrix, stored as the coordinates of its nonzero entries.

    Create one with `Pattern.from_matrix` or `select_submatrix`. The constructor validates nothing.

    Args:
        pairs: One (row, column) pair per nonzero entry. Pairs must be distinct and within `shape`.
        shape: The numbers of rows and columns.

    Example:
        >>> from sbmcheck.core import Pattern
        >>> Pattern.from_matrix([[1, 0, 1], [0, 0, 1]]).degrees.tolist()
        [2, 1]
    """

    is_symmetric = False
    """Whether each pair (row, column) also represents (column, row)."""

    def __init__(self, pairs: Integers, shape: tuple[int, int]) -> None:
        self.pairs = make_read_only(np.ascontiguousarray(pairs, np.uint32))
        self.shape = shape

    def __repr__(self) -> str:
        return f"<{type(self).__name__} of shape {self.shape} with {self.edge_count} edges>"

    def __deepcopy__(self, _: object) -> Pattern:
        return self

    @staticmethod
    def from_matrix(matrix: Any) -> Pattern:
        """Return the nonzero pattern of a sparse or dense `matrix`, or a Pattern unchanged."""
        if isinstance(matrix, Pattern):
            return matrix
        csr = to_canonical_csr(matrix).tocoo()
        return Pattern(np.column_stack(csr.coords), csr.shape)

    @property
    def edge_count(self) -> int:
        """The number of stored pairs. A Graph stores each edge once."""
        return len(self.pairs)

    @property
    def entry_count(self) -> int:
        """The number of nonzero entries. A Graph has two for each edge."""
        return len(self.pairs) * (1 + self.is_symmetric)

    @cached_property
    def degrees(self) -> Integers:
        """The number of nonzero entries in each row."""
        return make_read_only(
            edge_list.count_row_entries(self.pairs, self.shape[0], self.is_symmetric)
        )

    @cached_property
    def transposed(self) -> Pattern:
        return Pattern(edge_list.transpose_pairs(self.pairs), self.shape[::-1])

    def apply_mask(self, rows: ArrayLike, columns: ArrayLike | None = None) -> Pattern:
        """Return this pattern with zeros in the rows and columns whose mask value is False."""
        height, width = self.shape
        kept_rows = validate_mask(rows, height)
        kept_columns = np.ones(width, bool) if columns is None else validate_mask(columns, width)
        if is_all_true(kept_rows) and is_all_true(kept_columns):
            return self
        pairs = edge_list.reindex_pairs(
            self.pairs, _mask_indices(kept_rows), _mask_indices(kept_columns), False
        )
        return Pattern(pairs, self.shape)

    def select_submatrix(self, rows: ArrayLike, columns: ArrayLike) -> Pattern:
        """Select `rows` and `columns`, each a mask or a sequence of distinct indices."""
        new_rows, height = invert_selection(rows, self.shape[0])
        new_columns, width = invert_selection(columns, self.shape[1])
        pairs = edge_list.reindex_pairs(self.pairs, new_rows, new_columns, self.is_symmetric)
        return Pattern(pairs, (height, width))

    def count_neighbours(self, labels: ArrayLike, k: int) -> Integers:
        """Return each row's number of entries in the columns with each label from 0 to k − 1.

        `labels` has one label per column. Columns labelled −1 are ignored.
        """
        groups = np.ascontiguousarray(labels, np.int32)
        if groups.shape != self.shape[1:]:
            raise InputError(f"labels of shape {groups.shape}: expected {self.shape[1]} labels.")
        if groups.size and not -1 <= groups.min() <= groups.max() < k:
            raise InputError(f"labels {groups.min()} to {groups.max()}: expected -1 to {k - 1}.")
        counts = np.zeros((self.shape[0], k + 1), np.int32)
        edge_list.count_labels(self.pairs, groups + 1, self.is_symmetric, counts)
        return counts[:, 1:]

    def to_csr(self, dtype: DTypeLike = np.float64) -> csr_array:
        """Return a new SciPy CSR array with sorted indices."""
        starts = np.concatenate([[0], np.cumsum(self.degrees)])
        indices = np.empty(starts[-1], np.int32)
        edge_list.fill_rows(self.pairs, starts[:-1].copy(), self.is_symmetric, indices)
        starts = starts.astype(get_index_dtype(maxval=len(indices)))
        matrix = csr_array((np.ones(len(indices), dtype), indices, starts), shape=self.shape)
        matrix.sort_indices()
        return matrix


class Graph(Pattern):
    """An immutable simple undirected graph, which is also its adjacency matrix.

    Create one with `sample` or `Graph.from_matrix`. The constructor validates nothing.

    Args:
        pairs: One (u, v) pair per edge, with no self-loops or duplicates. The order of a sampled
            graph's pairs is unspecified.
        vertices: The number of vertices, which must exceed every index in `pairs`.

    Example:
        >>> from sbmcheck.core import Graph
        >>> Graph.from_matrix([[0, 1, 1], [1, 0, 0], [1, 0, 0]]).degrees.tolist()
        [2, 1, 1]
    """

    is_symmetric = True

    def __init__(self, pairs: Integers, vertices: int) -> None:
        super().__init__(pairs, (vertices, vertices))
        self.vertices = vertices

    @staticmethod
    def from_matrix(matrix: Any) -> Graph:
        """Return the graph of a sparse or dense adjacency `matrix`, or a Graph unchanged.

        Weights and self-loops are discarded.

        Raises:
            InputError: `matrix` is not square, or its nonzero pattern is not symmetric.
        """
        if isinstance(matrix, Graph):
            return matrix
        csr = to_canonical_csr(matrix.to_csr(bool) if isinstance(matrix, Pattern) else matrix)
        if csr.shape[0] != csr.shape[1]:
            raise InputError(f"adjacency matrix of shape {csr.shape}: expected a square matrix.")
        pairs = np.empty((csr.nnz, 2), np.uint32)
        count = edge_list.extract_upper_triangle(
            csr.indptr, csr.indices, csr.indptr[:-1].copy(), pairs
        )
        if count < 0:
            u, v = (indices[0] for indices in (csr.astype(bool) > csr.T.astype(bool)).nonzero())
            raise InputError(
                f"adjacency matrix has ({u}, {v}) but not ({v}, {u}): expected a symmetric matrix."
            )
        return Graph(pairs[:count], csr.shape[0])

    @property
    def transposed(self) -> Graph:
        return self

    def apply_mask(self, rows: ArrayLike, columns: None = None) -> Graph:  # type: ignore[override]
        """Return this graph without the edges of vertices where `rows` is False, as in (3.4)."""
        if columns is not None:
            raise InputError(
                "columns is a mask: expected None, as a Graph uses `rows` for both axes."
            )
        mask = validate_mask(rows, self.vertices)
        if is_all_true(mask):
            return self
        indices = _mask_indices(mask)
        return Graph(edge_list.reindex_pairs(self.pairs, indices, indices, False), self.vertices)

    def permuted(self, order: ArrayLike) -> Graph:
        """Return the graph whose vertex i is vertex `order[i]` of this graph.

        The corresponding labels are `labels[order]`.
        """
        graph = self.select_subgraph(order)
        if graph.vertices != self.vertices:
            raise InputError(f"order of {graph.vertices} vertices: expected all {self.vertices}.")
        return graph

    def select_subgraph(self, vertices: ArrayLike) -> Graph:
        """Return the subgraph induced by `vertices`, a mask or a sequence of distinct indices."""
        new_indices, count = invert_selection(vertices, self.vertices)
        return Graph(edge_list.reindex_pairs(self.pairs, new_indices, new_indices, False), count)

    def split_edges(self, rng: np.random.Generator) -> tuple[Integers, Integers]:
        """Assign each pair independently to one of two arrays, with probability 1/2."""
        return edge_list.split_edges_randomly(self.pairs, rng)

    def hash_edges(self) -> str:
        """Return a SHA-256 hex digest that does not depend on the order of the edges."""
        matrix = self.to_csr(bool)
        digest = hashlib.sha256(matrix.indptr.astype("<i8").tobytes())
        digest.update(matrix.indices.astype("<i4").tobytes())
        return digest.hexdigest()


def to_canonical_csr(matrix: Any) -> csr_array:
    """Convert `matrix` to CSR with sorted indices, no explicit zeros and no duplicates."""
    if len(np.shape(matrix)) != 2:
        raise InputError(f"matrix of shape {np.shape(matrix)}: expected two dimensions.")
    if max(np.shape(matrix)) > MAX_VERTEX_COUNT:
        raise InputError(f"matrix of shape {np.shape(matrix)}: expected fewer than 2³¹ vertices.")
    csr = csr_array(matrix)
    if not (csr.has_canonical_format and csr.data.all()):
        csr = csr.copy()
        csr.sum_duplicates()
        csr.eliminate_zeros()
    return csr


def validate_mask(mask: ArrayLike, size: int) -> Mask:
    """Return `mask` as an array. Raise InputError unless it consists of `size` booleans."""
    array = np.asarray(mask)
    if array.dtype != bool or array.shape != (size,):
        raise InputError(f"mask of {array.dtype}, shape {array.shape}: expected {size} booleans.")
    return array


def invert_selection(selection: ArrayLike, size: int) -> tuple[Integers, int]:
    """Return the position of each index in `selection` (−1 if absent), and the selected count."""
    indices = np.asarray(selection)
    if indices.dtype == bool:
        return edge_list.rank_selected(validate_mask(indices, size))
    new_indices = np.full(size, -1)
    if indices.size:
        if not 0 <= indices.min() <= indices.max() < size:
            raise InputError(
                f"indices {indices.min()} to {indices.max()}: expected 0 to {size - 1}."
            )
        new_indices[indices] = np.arange(len(indices))
    if np.count_nonzero(new_indices >= 0) < len(indices):
        repeated = np.bincount(indices).argmax()
        raise InputError(f"index {repeated} is repeated: expected distinct indices.")
    return new_indices, len(indices)


def _mask_indices(mask: Mask) -> Integers:
    """Return each index, or −1 where `mask` is False."""
    return np.where(mask, np.arange(len(mask)), -1)
