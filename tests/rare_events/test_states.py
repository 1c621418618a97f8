import numpy as np
import pytest
from scipy.stats import chisquare

from sbmcheck.core import BlockModel, Model, colour
from sbmcheck.rare_events.states import (
    MarkedGraph,
    Snapshot,
    draw_state,
    replace_neighbours,
    resample_pairs,
)

PROBABILITIES = [[0.6, 0.3], [0.3, 0.5]]
MODEL = Model(50, 10, 2)


def assert_distribution(counts, probabilities):
    is_possible = probabilities > 0
    assert not counts[~is_possible].any()
    expected = probabilities[is_possible] * counts.sum()
    assert chisquare(counts[is_possible], expected).pvalue > 1e-3


def get_red_edges(state, seed=0):
    graph = MarkedGraph(state.pairs, MODEL.vertices, state.marks)
    return set(colour(graph, np.random.default_rng(seed))[0].pairs.view(np.uint64).ravel().tolist())


@pytest.mark.parametrize("weights", [None, [0.6, 3, 1, 0.8]], ids=["plain", "capped weights"])
def test_a_move_has_the_enumerated_reversible_kernel(weights, enumerate_graphs):
    model, rng, fraction = BlockModel([2, 2], PROBABILITIES, weights), np.random.default_rng(0), 0.7
    space = enumerate_graphs(model)
    kernel = np.array(
        [
            space.compute_distribution((1 - fraction) * graph + fraction * space.edge_probabilities)
            for graph in space.graphs
        ]
    )
    flows = space.probabilities[:, None] * kernel
    assert flows == pytest.approx(flows.T)
    start = draw_state(model, rng)
    moved = (resample_pairs(start, model, fraction, rng) for _ in range(10_000))
    assert_distribution(space.count_states(moved), kernel[space.get_index(start)])


def test_moves_preserve_the_model(enumerate_graphs):
    model, rng = BlockModel([2, 2], PROBABILITIES), np.random.default_rng(0)
    space = enumerate_graphs(model)
    moved = (resample_pairs(draw_state(model, rng), model, 0.3, rng) for _ in range(5000))
    assert_distribution(space.count_states(moved), space.probabilities)


def test_edges_stay_sorted_and_distinct():
    rng, model = np.random.default_rng(0), Model(50, 10, 2, degree_spread=1)
    state = resample_pairs(draw_state(model, rng), model, 0.5, rng)
    state = replace_neighbours(state, 7, np.array([1, 99]), rng)
    assert (state.edges[1:] > state.edges[:-1]).all()
    assert (state.pairs[:, 0] < state.pairs[:, 1]).all()
    assert [pair for pair in state.pairs.tolist() if 7 in pair] == [[1, 7], [7, 99]]


def test_an_edge_keeps_its_colour_until_its_pair_is_resampled():
    rng = np.random.default_rng(0)
    state = draw_state(MODEL, rng)
    moved = resample_pairs(state, MODEL, 0.1, rng)
    kept = set(state.edges[np.isin(state.marks, moved.marks)].tolist())
    assert 0.85 < len(kept) / len(state.edges) < 0.95
    assert get_red_edges(state) & kept == get_red_edges(moved) & kept


def test_colourings_from_different_streams_are_fair_and_independent():
    rng, counts = np.random.default_rng(0), np.zeros(4, int)
    for seed in range(10):
        state = draw_state(MODEL, rng)
        first, second = get_red_edges(state, seed), get_red_edges(state, seed + 10)
        classes = [2 * (edge in first) + (edge in second) for edge in state.edges.tolist()]
        counts += np.bincount(classes)
    assert_distribution(counts, np.full(4, 0.25))


def test_a_snapshot_restores_the_state_and_stores_marks_only_if_they_were_used():
    state = draw_state(MODEL, np.random.default_rng(0))
    is_red = state.marks % 2 == 0
    coloured, plain = Snapshot(state, is_red).to_text(), Snapshot(state, None).to_text()
    np.testing.assert_equal(Snapshot.from_text(coloured), (state, is_red))
    np.testing.assert_equal(Snapshot.from_text(plain).state.pairs, state.pairs)
    assert len(plain) < len(coloured) / 3
