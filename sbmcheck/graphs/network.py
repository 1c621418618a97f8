"""Conversion of edges and matrices to a simple undirected graph with named vertices."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from sbmcheck.errors import InputError
from sbmcheck.formatting import format_count
from sbmcheck.graphs.files import validate_vertex_count


@dataclass(frozen=True)
class Network:
    """A simple undirected graph with named vertices, as `read_graph` returns it.

    Attributes:
        adjacency: The symmetric 0/1 adjacency matrix, with a zero diagonal.
        names: The name of each vertex in the input. Names are unique.
        attributes: For each vertex attribute in the input, its value at each vertex.
        notes: Each change made to the input, and each interpretation chosen while reading it.
        is_ordered: Whether the input defines a vertex order, which a sequence of labels needs.

    Example:
        >>> import numpy as np
        >>> from sbmcheck import read_graph
        >>> network = read_graph(np.array([[1, 1], [1, 0]]))
        >>> network.vertices, network.edges, network.notes
        (2, 1, ('Removed 1 loop.',))
    """

    adjacency: sparse.csr_array
    names: NDArray[Any]
    attributes: Mapping[str, NDArray[Any]] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    is_ordered: bool = True

    @property
    def vertices(self) -> int:
        """The number of vertices."""
        return len(self.names)

    @property
    def edges(self) -> int:
        """The number of edges."""
        return int(self.adjacency.nnz) // 2

    def get_largest_component_mask(self) -> NDArray[np.bool_]:
        # A symmetric matrix has the same strong and weak components; strong needs no transpose.
        _, components = connected_components(self.adjacency, connection="strong")
        return np.asarray(components == np.bincount(components).argmax())

    def extract_subgraph(self, mask: NDArray[np.bool_]) -> Self:
        return replace(
            self,
            adjacency=self.adjacency[mask][:, mask],
            names=self.names[mask],
            attributes={name: values[mask] for name, values in self.attributes.items()},
        )

    def prepend_notes(self, *notes: str) -> Self:
        """Return a copy whose notes begin with `notes`, which describe an earlier step."""
        return replace(self, notes=(*notes, *self.notes))


def convert_edges(
    names: NDArray[Any],
    sources: NDArray[Any],
    targets: NDArray[Any],
    weights: ArrayLike | None = None,
    *,
    directed: bool | None,
) -> Network:
    """Build the simple graph on these edges, whose endpoints are indices into `names`.

    `directed` is None if the input does not declare it.
    """
    if len(names) == 0:
        raise InputError("the graph has no vertices.")
    validate_vertex_count(len(names))
    is_edge, notes = (True, []) if weights is None else _binarize_weights(np.asarray(weights))
    is_loop = sources == targets
    if loop_count := int(np.count_nonzero(is_loop & is_edge)):
        notes.append(f"Removed {format_count(loop_count, 'loop')}.")
    mask = ~is_loop & is_edge
    endpoints = sources[mask].astype(np.int32), targets[mask].astype(np.int32)
    entry_count = len(endpoints[0])
    arcs = sparse.csr_array((np.ones(entry_count, bool), endpoints), shape=(len(names), len(names)))
    adjacency = arcs + arcs.T
    edge_count = adjacency.nnz // 2
    if duplicate_count := entry_count - (edge_count if directed is False else arcs.nnz):
        notes.append(f"Merged {format_count(duplicate_count, 'repeated edge')}.")
    mutual_count = arcs.nnz - edge_count
    if directed or (directed is None and mutual_count):
        edges = format_count(edge_count, "edge")
        notes.append(f"Dropped directions: {mutual_count:,} of {edges} ran both ways.")
    return Network(adjacency.astype(np.int8), names, notes=tuple(notes))


def convert_matrix(matrix: Any, names: NDArray[Any] | None = None) -> Network:
    """Build the graph of the nonzero entries of `matrix`. `names` defaults to 0, 1, ..."""
    validate_square_shape(matrix.shape)
    if matrix.dtype.kind not in "biuf":
        raise InputError(f"the matrix has dtype {matrix.dtype}: expected real numbers.")
    csr = sparse.csr_array(matrix.astype(np.float64))
    csr.sum_duplicates()
    is_symmetric = (csr != csr.T).nnz == 0
    entries = sparse.tril(csr, format="coo") if is_symmetric else csr.tocoo()
    names = np.arange(matrix.shape[0]) if names is None else names
    return convert_edges(names, entries.row, entries.col, entries.data, directed=not is_symmetric)


def validate_square_shape(shape: tuple[int, ...]) -> None:
    if len(shape) != 2 or shape[0] != shape[1]:
        raise InputError(f"the matrix has shape {shape}: expected a square adjacency matrix.")
    validate_vertex_count(shape[0])


def make_object_array(values: Sequence[Any]) -> NDArray[Any]:
    """Return a one-dimensional object array, even if `values` are tuples."""
    return np.fromiter(values, object, len(values))


def _binarize_weights(weights: NDArray[Any]) -> tuple[NDArray[np.bool_], list[str]]:
    """Return the mask of nonzero weights, and notes on the information that it discards."""
    if nan_count := int(np.count_nonzero(np.isnan(weights))):
        raise InputError(
            f"found {format_count(nan_count, 'weight')} of NaN: expected numbers, 0 for no edge."
        )
    is_edge = weights != 0
    notes = []
    if zero_count := int(np.count_nonzero(~is_edge)):
        notes.append(f"Left out {format_count(zero_count, 'pair')} of weight 0.")
    if (nonzero := weights[is_edge]).size and (nonzero != 1).any():
        low, high = nonzero.min(), nonzero.max()
        notes.append(f"Ignored weights, from {low:g} to {high:g}: every edge counts once.")
    if negative_count := int(np.count_nonzero(weights < 0)):
        edges = format_count(negative_count, "edge")
        notes.append(f"Kept {edges} of negative weight, like any other.")
    return is_edge, notes
