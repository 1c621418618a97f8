"""Algorithms 5 to 8, against enumeration and dense arithmetic."""

from importlib import import_module
from itertools import combinations

import numpy as np
import pytest

from sbmcheck.core.algorithms import selection
from sbmcheck.core.algorithms.k_partition import (
    k_correction,
    k_merging,
    k_partition,
    k_partition_printed,
)
from sbmcheck.core.algorithms.k_spectral_partition import (
    k_spectral_partition,
    select_kept_rows_and_columns,
)
from sbmcheck.core.algorithms.selection import select_top_coordinates
from sbmcheck.core.graph import Graph, Pattern
from sbmcheck.core.metrics import UNLABELLED, score
from sbmcheck.core.model import Model
from sbmcheck.core.sampling import colour, sample
from sbmcheck.core.spectra import left_singular_space
from sbmcheck.errors import InputError


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def score_trials(model, trial_count, rng, algorithm=k_partition, **repairs):
    graphs = (sample(model, rng) for _ in range(trial_count))
    keywords = {"rng": rng, "p": model.p, "q": model.q, **repairs}
    return [score(model.labels, algorithm(graph, model.k, **keywords)) for graph in graphs]


def test_correction_maximises_the_neighbour_count(rng):
    red, labels = rng.random((200, 60)) < 0.2, rng.integers(-1, 4, 60)
    counts = red.astype(int) @ (labels[:, None] == np.arange(4))
    chosen = k_correction(red, labels, 4, rng=rng)
    assert (counts[np.arange(200), chosen] == counts.max(axis=1)).all()


def test_merging_takes_a_set_that_reaches_the_threshold_or_none(rng):
    blue, labels = rng.random((200, 60)) < 0.2, rng.integers(-1, 4, 60)
    meets_threshold = blue.astype(int) @ (labels[:, None] == np.arange(4)) >= 4
    chosen = k_merging(blue, labels, 4, 4, rng=rng)
    is_labelled = chosen != UNLABELLED
    assert 0 < is_labelled.mean() < 1
    assert (is_labelled == meets_threshold.any(axis=1)).all()
    assert meets_threshold[is_labelled, chosen[is_labelled]].all()


def test_ties_and_conflicts_are_resolved_uniformly(rng):
    edges, labels = np.ones((6000, 7)), [0, 0, 1, 1, 2, 3, 3]
    for chosen, expected_frequencies in [
        (k_correction(edges, labels, 4, rng=rng), [1 / 3, 1 / 3, 0, 1 / 3]),
        (k_merging(edges, labels, 4, None, rng=rng), [1 / 3, 1 / 3, 0, 1 / 3]),
        (k_merging(edges, labels, 4, 1, rng=rng), [1 / 4] * 4),
    ]:
        assert np.bincount(chosen) / 6000 == pytest.approx(expected_frequencies, abs=0.03)


def test_top_coordinates_are_the_largest(rng):
    space, vectors = rng.normal(size=(101, 3)), rng.normal(size=(9, 3))
    values = vectors @ space.T
    expected = values >= np.sort(values)[:, [-20]]
    assert (select_top_coordinates(space, vectors, 20, rng) == expected).all()


def test_tied_coordinates_are_selected_independently_of_index(rng):
    (members,) = select_top_coordinates(np.zeros((2000, 2)), np.ones((1, 2)), 1000, rng)
    assert members.sum() == 1000
    assert members[:1000].mean() == pytest.approx(0.5, abs=0.06)


def test_sets_are_ranked_by_the_edges_inside_them(rng):
    graph, sets = sample(Model(90, 20, 10, 3), rng), rng.random((70, 90)) < 0.4
    ranked = selection.sort_by_edge_count(sets, graph, rng)
    edge_counts = np.einsum("su,uv,sv->s", ranked, graph.to_csr().toarray(), ranked)
    assert (np.diff(edge_counts) <= 0).all()
    assert sorted(map(bytes, ranked)) == sorted(map(bytes, sets))


def test_step_7_finds_the_lexicographically_first_solution(rng):
    solved_count = 0
    for _ in range(300):
        k, sets = rng.integers(2, 6), rng.random((11, 40)) < rng.uniform(0.15, 0.35)
        is_nearly_disjoint = sets.astype(int) @ sets.T < 2
        families = combinations(range(11), k)
        solutions = (
            list(family)
            for family in families
            if all(is_nearly_disjoint[pair] for pair in combinations(family, 2))
        )
        first_solution = next(solutions, None)
        assert selection.find_nearly_disjoint_sets(sets, k, overlap=2) == first_solution
        solved_count += first_solution is not None
    assert 75 < solved_count < 225


def test_step_7_terminates_when_a_block_is_missing():
    copies = np.repeat(np.eye(31, dtype=bool), 10, axis=0)
    assert selection.find_nearly_disjoint_sets(copies, 32, overlap=1) is None
    assert selection.find_nearly_disjoint_sets(copies, 31, overlap=1) == list(range(0, 310, 10))


def test_deletion_drops_high_degree_rows_and_columns():
    rows, columns = select_kept_rows_and_columns(
        Pattern.from_matrix([[1, 1, 1], [1, 0, 0], [1, 1, 0]]), d=1, factor=2
    )
    assert (rows.tolist(), columns.tolist()) == ([False, True, True], [False, True, True])


def test_spectral_partition_labels_z_from_scipy_matrices(rng):
    model = Model(1200, 300, 15, 3)
    red, blue = (graph.to_csr() for graph in colour(sample(model, rng), rng))
    labels = k_spectral_partition(red[::2, 1::2], blue[::2, ::2], 3, 300, 15, rng=rng)
    assert score(model.labels[::2], labels).gamma < 0.02


@pytest.mark.parametrize(
    "model",
    [
        Model(500, 100, 10),
        Model(1001, 250, 20, 3),
        Model(1500, 500, 30, 7),
        Model(3200, 1600, 8, 32),
    ],
    ids=lambda model: f"k={model.k}",
)
def test_the_repaired_algorithm_recovers_the_blocks(model, rng):
    assert score_trials(model, 1, rng)[0].gamma < 0.05


def test_permuted_graph_is_recovered_without_known_rates(rng):
    model = Model(1200, 250, 20, 4)
    order = rng.permutation(model.n)
    labels = k_partition(sample(model, rng).permuted(order).to_csr(), 4, rng=rng)
    assert score(model.labels[order], labels).gamma < 0.02


def test_no_signal_gives_no_recovery(rng):
    for model in Model(900, 0, 0, 6), Model(900, 50, 50, 6):
        assert min(result.gamma for result in score_trials(model, 3, rng)) > 0.7


def test_printed_algorithm_mislabels_y_even_when_step_7_succeeds(rng):
    runs = score_trials(Model(1200, 150, 10, 3), 30, rng, k_partition_printed)
    assert min(run.gamma for run in runs) > 0.4
    assert not all(run.gave_up for run in runs)


def test_disabling_a_repair_degrades_recovery(rng):
    model = Model(600, 400, 20, 6)

    def get_unlabelled_rate(**repairs):
        return np.mean([run.gave_up for run in score_trials(model, 20, rng, **repairs)])

    assert get_unlabelled_rate() == 0
    assert get_unlabelled_rate(more_columns=False) > 0.15
    assert get_unlabelled_rate(keep_all_sets=False) > 0.5
    assert score_trials(model, 1, rng, merge="printed")[0].gamma > 0.4
    assert score_trials(Model(600, 500, 20, 3), 1, rng, merge="proof")[0].gamma < 0.05


def test_deletion_at_20a_removes_hubs_that_survive_20d(rng, monkeypatch):
    """A hub of 2,800 has about 350 ones in a row of A₁, between 20a = 240 and 20d = 1,440."""
    max_degrees = []

    def record_matrix(A, k, **options):
        max_degrees.append(max(A.degrees.max(), A.transposed.degrees.max()))
        return left_singular_space(A, k, **options)

    target = import_module("sbmcheck.core.algorithms.k_spectral_partition")
    monkeypatch.setattr(target, "left_singular_space", record_matrix)
    for is_repaired in False, True:
        score_trials(Model(2900, 12, 6, 11, hub_degree=2800), 1, rng, delete_at_20a=is_repaired)
    assert max_degrees[0] > 240 >= max_degrees[1]


@pytest.mark.parametrize("algorithm", [k_partition, k_partition_printed])
def test_tiny_graphs_get_valid_labels(algorithm, rng):
    for vertices in range(25):
        for k in 2, 3, 32:
            for edges in np.zeros((vertices, vertices)), np.ones((vertices, vertices)):
                labels = algorithm(Graph.from_matrix(edges), k, rng=rng, p=1, q=0.5)
                assert labels.shape == (vertices,)
                assert ((labels >= UNLABELLED) & (labels < k)).all()
                assert k <= vertices or (labels == UNLABELLED).all()


def test_errors_name_the_invalid_argument(rng):
    with pytest.raises(InputError, match="k = 1"):
        k_partition(np.zeros((9, 9)), 1, rng=rng)
    with pytest.raises(InputError, match="Did you mean 'majority'"):
        k_partition(np.zeros((9, 9)), 3, rng=rng, merge="majorty")
