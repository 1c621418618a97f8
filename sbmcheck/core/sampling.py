"""Exact sampling of block models in time and memory linear in the edges, and edge colouring.

Among vertex pairs of equal probability, the gap between consecutive edges is geometric, so the
sampler skips from edge to edge (Batagelj and Brandes, 2005). With weights, it draws candidates at
the maximum probability between two groups of similar vertices, and applies rejection sampling.
"""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy import uint64

from sbmcheck.core.arrays import Floats, Integers, Mask
from sbmcheck.core.compilation import jit
from sbmcheck.core.graph import MAX_VERTEX_COUNT, Graph
from sbmcheck.core.hubs import compute_hub_law
from sbmcheck.core.lanczos import MAX_BASIS_BYTES, MAX_BASIS_VECTORS
from sbmcheck.core.model import BlockModel, Model
from sbmcheck.errors import InputError

# Increment this whenever a change alters the graph or colouring that a seed produces.
STREAM_VERSION = 1

# Edges are generated one pair of groups at a time, so small groups give later loops cache locality.
MAX_GROUP_SIZE = 2**13
# Weights in a group differ by a factor below 2^(1/4), so at least 70% of candidates are accepted.
GROUPS_PER_OCTAVE = 4

# Random numbers are drawn in batches small enough to stay in the CPU cache until they are used.
MAX_BATCH_SIZE = 2**14

# Memory of a Chapter 3 trial, excluding its Lanczos basis, as measured by benchmarks/run.py.
BYTES_PER_EDGE = 30
BYTES_PER_VERTEX = 100


class _Groups(NamedTuple):
    """Ranges of vertices with one block and similar weights. `members` is empty if unweighted."""

    starts: Integers
    blocks: Integers
    max_weights: Floats
    members: Integers
    weights: Floats


def sample(model: Model | BlockModel, rng: np.random.Generator) -> Graph:
    """Draw a graph in which each edge appears independently, with exactly its model probability.

    With `hub_degree`, the edges at the hubs are instead drawn from their exact conditional law.

    Args:
        model: The block model.
        rng: The random generator. Its state determines the graph.

    Returns:
        A graph whose true blocks are `model.labels`.

    Raises:
        InputError: `model` has 2³¹ or more vertices.

    Example:
        >>> import numpy as np
        >>> from sbmcheck.core import Model, sample
        >>> sample(Model(3, 3, 0), np.random.default_rng(0)).edge_count
        6
    """
    if model.vertices > MAX_VERTEX_COUNT:
        raise InputError(f"{model.vertices:,} vertices: expected at most {MAX_VERTEX_COUNT:,}.")
    blocks = model.blocks if isinstance(model, Model) else model
    # By Bernstein's inequality, the edge count exceeds this with probability below 1e-40.
    capacity = int(model.expected_edges + 14 * math.sqrt(blocks.expected_edges) + 100)
    batch_size = min(MAX_BATCH_SIZE, capacity)
    pairs = np.empty((capacity + batch_size, 2), np.uint32)
    # `state` holds two group indices, a row and an offset within that pair, and the edge count.
    groups, state = _group_vertices(blocks), np.zeros(5, np.int64)
    while not _draw_edges(
        groups, blocks.probabilities, rng.standard_exponential(batch_size), state, pairs
    ):
        if state[-1] > capacity:
            raise OverflowError(f"sampled {state[-1]} edges: expected at most {capacity}.")
    edge_count = state[-1]
    if isinstance(model, Model) and (hubs := model.hubs):
        law, is_hub = compute_hub_law(hubs), np.zeros(model.vertices, bool)
        is_hub[law.vertices] = True
        edge_count = _replace_hub_edges(pairs, edge_count, is_hub, law.sample_edges(rng))
    return Graph(pairs[:edge_count], blocks.vertices)


def colour(graph: Graph, rng: np.random.Generator) -> tuple[Graph, Graph]:
    """Colour each edge Red or Blue, independently and with equal probability.

    Args:
        graph: The graph whose edges are coloured.
        rng: The random generator.

    Returns:
        The Red graph and the Blue graph, each with all the vertices of `graph`.

    Example:
        >>> import numpy as np
        >>> from sbmcheck.core import Model, colour, sample
        >>> rng = np.random.default_rng(0)
        >>> red, blue = colour(sample(Model(3, 3, 0), rng), rng)
        >>> red.edge_count + blue.edge_count
        6
    """
    red, blue = graph.split_edges(rng)
    return Graph(red, graph.vertices), Graph(blue, graph.vertices)


def estimate_trial_bytes(model: Model | BlockModel) -> int:
    """Estimate the peak memory of a trial that samples, colours and decomposes one graph."""
    vector_bytes = BYTES_PER_VERTEX * model.vertices * len(model.sizes) / 2
    basis_bytes = min(
        MAX_BASIS_BYTES, MAX_BASIS_VECTORS * model.vertices * np.dtype(float).itemsize
    )
    return int(BYTES_PER_EDGE * model.expected_edges + vector_bytes + basis_bytes)


@lru_cache(maxsize=1)
def _group_vertices(model: BlockModel) -> _Groups:
    """Split each block into groups of similar weight and at most MAX_GROUP_SIZE vertices."""
    block_stops = np.cumsum(model.sizes)
    starts = np.union1d(np.arange(0, model.vertices, MAX_GROUP_SIZE), block_stops)
    members: Integers = np.empty(0, np.int64)
    weights: Floats = np.empty(0)
    max_weights: Floats = np.ones(len(starts) - 1)
    if model.weights is not None:
        members = np.lexsort((-model.weights, model.labels))
        weights = model.weights[members]
        with np.errstate(divide="ignore"):
            levels = np.floor(GROUPS_PER_OCTAVE * np.log2(weights))
        starts = np.union1d(starts, np.flatnonzero(levels[1:] != levels[:-1]) + 1)
        max_weights = weights[starts[:-1]]
    return _Groups(
        starts, np.searchsorted(block_stops, starts[:-1], "right"), max_weights, members, weights
    )


@jit
def _replace_hub_edges(pairs: Integers, edge_count: int, is_hub: Mask, hub_edges: Integers) -> int:
    """Remove the edges at hubs from `pairs`, append `hub_edges`, and return the new edge count."""
    for index in range(edge_count - 1, -1, -1):
        if is_hub[pairs[uint64(index), 0]] | is_hub[pairs[uint64(index), 1]]:
            edge_count -= 1
            pairs[index, 0], pairs[index, 1] = pairs[edge_count, 0], pairs[edge_count, 1]
    if edge_count + len(hub_edges) > len(pairs):
        raise OverflowError("the edges at the hubs exceed the capacity of pairs.")
    for u, v in hub_edges:
        pairs[edge_count, 0], pairs[edge_count, 1] = u, v
        edge_count += 1
    return edge_count


@jit
def _draw_edges(
    groups: _Groups, probabilities: Floats, draws: Floats, state: Integers, pairs: Integers
) -> bool:
    """Append edges to `pairs`, resuming from `state` and consuming standard exponential `draws`.

    Updates `state`, and returns whether all vertex pairs have been visited.
    """
    starts, blocks, max_weights, members, weights = groups
    i, j, row, offset, count = state[0], state[1], state[2], state[3], state[4]
    draw_index = 0
    while i < len(blocks) and draw_index < len(draws) - 1:
        rate = probabilities[blocks[i], blocks[j]]
        max_probability = min(1.0, max_weights[i] * max_weights[j] * rate)
        first_row, first_column = starts[i], starts[j]
        height, width = starts[i + 1] - first_row, starts[j + 1] - first_column
        mean_gap, max_gap = -1 / math.log1p(-max_probability), float(height * width)
        row, inverse_width = (row if max_probability else height), 1 / width
        while row < height and draw_index < len(draws) - 1:
            gap = draws[uint64(draw_index)] * mean_gap
            offset += 1 + int(gap if gap < max_gap else max_gap)
            draw_index += 1
            if i == j:
                # Within a group, each row starts immediately after the diagonal.
                while offset >= width and row < height:
                    row += 1
                    offset += row + 1 - width
                u, v = first_row + row, first_column + offset
            else:
                row = int((offset + 0.5) * inverse_width)
                u, v = first_row + row, first_column + offset - row * width
            if row >= height:
                break
            if len(members):
                draw_index += 1
                if (
                    math.exp(-draws[draw_index - 1]) * max_probability
                    > weights[u] * weights[v] * rate
                ):
                    continue
                u, v = members[u], members[v]
            pairs[uint64(count), 0], pairs[uint64(count), 1] = u, v
            count += 1
        if row >= height:
            i, j = (i, j + 1) if j + 1 < len(blocks) else (i + 1, i + 1)
            row, offset = 0, (0 if i == j else -1)
    state[0], state[1], state[2], state[3], state[4] = i, j, row, offset, count
    return bool(i == len(blocks))
