"""Graphs and patterns against the same operations on dense matrices."""

import numpy as np
import pytest
from scipy import sparse

from sbmcheck.core import Graph, Pattern
from sbmcheck.errors import InputError

RNG = np.random.default_rng(0)
UPPER = np.triu(RNG.random((30, 30)) < 0.2, 1)
MATRIX = (UPPER | UPPER.T).astype(int)
MASK, ORDER = RNG.random(30) < 0.7, RNG.permutation(30)


def to_dense(pattern):
    matrix = pattern.to_csr()
    assert (matrix.indices == matrix.tocoo().tocsr().indices).all()
    return matrix.toarray()


@pytest.mark.parametrize(
    "matrix_type", [np.array, sparse.csr_array, sparse.coo_matrix, sparse.csc_array]
)
def test_weights_and_loops_are_dropped(matrix_type):
    graph = Graph.from_matrix(matrix_type(2.5 * MATRIX + np.eye(30)))
    assert (to_dense(graph) == MATRIX).all()
    assert (graph.degrees == MATRIX.sum(axis=1)).all()
    assert graph.edge_count == UPPER.sum()


def test_explicit_zeros_and_duplicates_are_removed_without_mutating_input():
    matrix = sparse.csr_array(([0, 1, 1, 1], [2, 1, 1, 0], [0, 3, 4, 4]), shape=(3, 3))
    assert Graph.from_matrix(matrix).pairs.tolist() == [[0, 1]]
    assert matrix.indices.tolist() == [2, 1, 1, 0]


def test_every_asymmetric_entry_is_rejected():
    for u, v in np.argwhere(MATRIX[:8]):
        matrix = MATRIX.copy()
        matrix[u, v] = 0
        with pytest.raises(InputError, match=rf"has \({v}, {u}\) but not \({u}, {v}\)"):
            Graph.from_matrix(matrix)


def test_masking_and_permutation_match_dense_indexing():
    graph = Graph.from_matrix(MATRIX)
    assert (to_dense(graph.apply_mask(MASK)) == MATRIX * np.outer(MASK, MASK)).all()
    assert (to_dense(graph.permuted(ORDER)) == MATRIX[np.ix_(ORDER, ORDER)]).all()
    assert graph.permuted(ORDER).hash_edges() != graph.hash_edges()
    assert graph.permuted(ORDER).permuted(np.argsort(ORDER)).hash_edges() == graph.hash_edges()


def test_submatrices_match_dense_indexing():
    submatrix, expected = (
        Graph.from_matrix(MATRIX).select_submatrix(MASK, ORDER[:9]),
        MATRIX[np.ix_(MASK, ORDER[:9])],
    )
    rows, columns = MASK[: MASK.sum()], MASK[:9]
    assert (to_dense(submatrix) == expected).all()
    assert (to_dense(submatrix.transposed) == expected.T).all()
    assert (
        to_dense(submatrix.apply_mask(rows, columns)) == expected * np.outer(rows, columns)
    ).all()
    assert (
        to_dense(submatrix.select_submatrix([3, 1], columns)) == expected[[3, 1]][:, columns]
    ).all()
    assert submatrix.select_submatrix([], columns).to_csr().shape == (0, columns.sum())


def test_neighbour_counts_match_dense_product():
    labels = ORDER % 4 - 1
    expected = MATRIX @ (labels[:, None] == np.arange(3))
    assert (Graph.from_matrix(MATRIX).count_neighbours(labels, 3) == expected).all()
    assert (Pattern.from_matrix(MATRIX[:7]).count_neighbours(labels, 3) == expected[:7]).all()


def test_mutating_csr_output_does_not_change_graph():
    graph = Graph.from_matrix(MATRIX)
    graph.to_csr().indices[:] = 0
    assert (to_dense(graph) == MATRIX).all()


@pytest.mark.parametrize(
    "invalid_call",
    [
        lambda graph: Graph.from_matrix(MATRIX[:7]),
        lambda graph: Graph.from_matrix(ORDER),
        lambda graph: graph.apply_mask(ORDER),
        lambda graph: graph.permuted(ORDER[:5]),
        lambda graph: graph.select_submatrix([1, 1], MASK),
        lambda graph: graph.select_submatrix([30], MASK),
        lambda graph: graph.count_neighbours(ORDER, 3),
        lambda graph: graph.count_neighbours([0], 3),
    ],
)
def test_invalid_arguments_are_rejected_before_compiled_code(invalid_call):
    with pytest.raises(InputError, match="expected"):
        invalid_call(Graph.from_matrix(MATRIX))
