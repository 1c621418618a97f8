"""Validation of the algorithms' arguments, and defaults for omitted ones."""

from numbers import Integral
from typing import Any

from sbmcheck.core.graph import Graph
from sbmcheck.errors import InputError


def validate_two_block_input(algorithm: str, adjacency: Any, k: int) -> Graph:
    """Return `adjacency` as a Graph. Raise InputError if k ≠ 2 or it has under 2 vertices."""
    if k != 2:
        raise InputError(f"k = {k}: expected 2, as {algorithm} finds two blocks. Try k-partition.")
    graph = Graph.from_matrix(adjacency)
    if graph.vertices < 2:
        raise InputError(f"adjacency has {graph.vertices} vertices: expected at least 2.")
    return graph


def resolve_degree_scale(graph: Graph, p: float | None, q: float | None) -> float:
    """Return d = a + b, or the graph's mean degree as its estimate if `p` or `q` is None."""
    if p is None or q is None:
        return graph.entry_count / graph.vertices
    # Remove the rounding error of a/n, which could move an integer threshold such as d/4.
    return float(f"{(p + q) * graph.vertices / 2:.14g}")


def validate_k_block_input(adjacency: Any, k: int) -> Graph:
    """Return `adjacency` as a Graph. Raise InputError unless 1 ≤ k ≤ its vertex count."""
    graph = Graph.from_matrix(adjacency)
    if not isinstance(k, Integral) or not 1 <= k <= graph.vertices:
        raise InputError(
            f"k = {k!r}: expected an integer from 1 to the graph's {graph.vertices} vertices."
        )
    return graph
