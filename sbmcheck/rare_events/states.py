"""The states of the Markov chains, and the moves that leave their distribution invariant.

A state holds all of a trial's randomness: the edges, a random 64-bit mark on each edge, and the
trial index, which selects the other streams. Each move is reversible for the block model, so
accepting it only above a level gives a chain for the model conditioned on that level.
"""

import base64
import io
from typing import NamedTuple, Self, override

import numpy as np
from numpy import uint64

from sbmcheck.authoring.trial import Trial
from sbmcheck.checking.case import Case
from sbmcheck.core.arrays import Integers, Mask
from sbmcheck.core.compilation import jit
from sbmcheck.core.graph import Graph
from sbmcheck.core.model import BlockModel, Model
from sbmcheck.core.sampling import sample

BYTES_PER_EDGE = 16
_NO_EDGES = np.empty(0, uint64)


class MarkedGraph(Graph):
    """A graph in which an edge's colour depends on its mark, and not on its position in `pairs`.

    With colours by position, inserting one edge would recolour all later ones.
    """

    def __init__(self, pairs: Integers, vertices: int, marks: Integers) -> None:
        super().__init__(pairs, vertices)
        self.marks = marks
        self.is_red: Mask | None = None
        """The most recent colouring, if any."""

    @override
    def split_edges(self, rng: np.random.Generator) -> tuple[Integers, Integers]:
        # The parities are independent fair bits, across edges and across different masks.
        bit_mask = uint64(rng.bit_generator.random_raw())
        self.is_red = np.bitwise_count(self.marks & bit_mask) % 2 == 1
        return self.pairs.compress(self.is_red, 0), self.pairs.compress(~self.is_red, 0)


class State(NamedTuple):
    """The random input of one evaluation of a claim."""

    edges: Integers
    """Each pair u < v, packed into 64 bits. They are sorted, so that a graph has one encoding."""
    marks: Integers
    trial_index: int

    @property
    def pairs(self) -> Integers:
        return self.edges.view(np.uint32).reshape(-1, 2)

    def create_trial(self, case: Case, seed: int, solver_tolerance: float | None) -> Trial:
        """Return a trial of `case` that has this state's graph and streams."""
        trial = case.create_trial(self.trial_index, seed, solver_tolerance)
        trial.input.graph = MarkedGraph(self.pairs, trial.model.vertices, self.marks)
        return trial


class Snapshot(NamedTuple):
    """A state, with the colouring that the claim gave it, in a form that JSON can hold."""

    state: State
    is_red: Mask | None

    def to_text(self) -> str:
        """Return a base64 .npz file. It omits the marks, which do not compress, if unused."""
        edges, marks, trial_index = self.state
        arrays = {"edge_gaps": np.diff(edges, prepend=uint64(0)), "index": np.array(trial_index)}
        if self.is_red is not None:
            arrays |= {"marks": marks, "is_red": self.is_red}
        np.savez_compressed(buffer := io.BytesIO(), allow_pickle=False, **arrays)
        return base64.b64encode(buffer.getvalue()).decode()

    @classmethod
    def from_text(cls, text: str) -> Self:
        arrays = np.load(io.BytesIO(base64.b64decode(text)))
        edges = arrays["edge_gaps"].cumsum()
        marks = arrays.get("marks", np.zeros_like(edges))
        return cls(State(edges, marks, int(arrays["index"])), arrays.get("is_red"))


def draw_state(model: Model | BlockModel, rng: np.random.Generator) -> State:
    """Draw a state from the model."""
    return resample_pairs(redraw_streams(State(_NO_EDGES, _NO_EDGES, 0), rng), model, 1.0, rng)


def redraw_streams(state: State, rng: np.random.Generator) -> State:
    """Replace all the randomness of `state` other than its graph and marks."""
    return State(state.edges, state.marks, rng.bit_generator.random_raw() >> 1)


def resample_pairs(
    state: State, model: Model | BlockModel, fraction: float, rng: np.random.Generator
) -> State:
    """Select each vertex pair with probability `fraction`, and draw its edge and mark again.

    The selected pairs are copied from a new sample, so the move is exact for every block model.
    """
    selection_seed, mark_seed = rng.bit_generator.random_raw(2)
    new_edges = _select_edges(sample(model, rng).pairs, fraction, selection_seed)
    new_edges.sort()
    edges, marks = _replace_edges(
        state.edges, state.marks, new_edges, fraction, selection_seed, mark_seed
    )
    return State(edges, marks, state.trial_index)


def replace_neighbours(
    state: State, vertex: int, neighbours: Integers, rng: np.random.Generator
) -> State:
    """Return `state` with the edges of `vertex` replaced by newly marked ones to `neighbours`."""
    first, second = state.pairs.T
    is_kept = (first != vertex) & (second != vertex)
    pairs = np.column_stack([np.minimum(neighbours, vertex), np.maximum(neighbours, vertex)])
    edges = np.concatenate([state.edges[is_kept], pairs.astype(np.uint32).view(uint64).ravel()])
    marks = np.concatenate([state.marks[is_kept], rng.bit_generator.random_raw(len(neighbours))])
    order = edges.argsort(kind="stable")
    return State(edges[order], marks[order], state.trial_index)


@jit
def _hash_edge(edge: uint64, seed: uint64) -> uint64:
    """Return output number `edge` of the SplitMix64 generator that starts at `seed`."""
    bits = seed + edge * uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> uint64(30))) * uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> uint64(27))) * uint64(0x94D049BB133111EB)
    return bits ^ (bits >> uint64(31))


@jit
def _is_selected(edge: uint64, fraction: float, seed: uint64) -> bool:
    return bool(np.int64(_hash_edge(edge, seed) >> uint64(11)) < fraction * 2.0**53)


@jit
def _select_edges(pairs: Integers, fraction: float, seed: uint64) -> Integers:
    """Pack `pairs`, and return the selected ones."""
    edges, count = np.empty(len(pairs), uint64), 0
    for i in range(len(pairs)):
        u, v = min(pairs[i, 0], pairs[i, 1]), max(pairs[i, 0], pairs[i, 1])
        edges[count] = uint64(u) | uint64(v) << uint64(32)
        count += _is_selected(edges[count], fraction, seed)
    return edges[:count]


@jit
def _replace_edges(
    old_edges: Integers,
    old_marks: Integers,
    new_edges: Integers,
    fraction: float,
    selection_seed: uint64,
    mark_seed: uint64,
) -> tuple[Integers, Integers]:
    """Merge the unselected `old_edges` with `new_edges`, in order, and mark the new ones."""
    edges = np.empty(len(old_edges) + len(new_edges), uint64)
    marks = np.empty_like(edges)
    i = j = count = 0
    while i + j < len(edges):
        if j == len(new_edges) or (i < len(old_edges) and old_edges[i] < new_edges[j]):
            edges[count], marks[count] = old_edges[i], old_marks[i]
            count += not _is_selected(old_edges[i], fraction, selection_seed)
            i += 1
        else:
            edges[count], marks[count] = new_edges[j], _hash_edge(new_edges[j], mark_seed)
            count += 1
            j += 1
    return edges[:count], marks[:count]
