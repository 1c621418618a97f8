"""A trial's random streams, cached quantities and algorithm runs."""

import numpy as np
import pytest

from sbmcheck import Algorithm, Cell, InputError, Trial, per_trial, resources
from sbmcheck.authoring.algorithm import encode_labels

CELL = Cell(100, 20, 2)


def test_randomness_depends_on_seed_cell_index_and_stream_alone():
    def draw_uniform(cell=CELL, index=1, seed=2, stream="x"):
        return Trial(cell, index, seed).rng(stream).random()

    assert draw_uniform() == draw_uniform(Cell(100, 20.0, 2.0))
    other_draws = [
        draw_uniform(index=12, seed=0),
        draw_uniform(index=2, seed=1),
        draw_uniform(stream="y"),
        draw_uniform(Cell(100, 20, 3)),
    ]
    other_draws += [draw_uniform(Cell(100, 20, 2, axes=(("imbalance", 2),)))]
    assert len({draw_uniform(), *other_draws}) == 6


def test_graph_is_independent_of_earlier_draws():
    used_trial = Trial(CELL)
    used_trial.rng("graph").random(10)
    assert (used_trial.adjacency != Trial(CELL).adjacency).nnz == 0


def test_trial_samples_lazily():
    t = Trial(Cell(10**15, 30, 5))
    assert (t.model.vertices, t.model.mean_degree) == (2 * 10**15, 35)
    with pytest.raises(InputError, match=r"needs about .* GB, and the limit"):
        _ = t.adjacency


def test_per_trial_computes_once_for_each_argument():
    calls = []

    @per_trial
    def get_degrees(t, power=1):
        calls.append(power)
        return t.adjacency.sum(axis=1) ** power

    t = Trial(CELL)
    assert get_degrees(t, 2) is get_degrees(t, 2)
    get_degrees(t, 3), get_degrees(Trial(CELL), 2)
    assert calls == [2, 3, 2]
    with pytest.raises(ValueError, match="read-only"):
        get_degrees(t, 2).sort()


def test_one_claim_cannot_change_the_graph_of_another():
    t = Trial(CELL)
    entry_count = t.adjacency.nnz
    with pytest.raises(ValueError, match="read-only"):
        t.adjacency.data[0] = 5
    with pytest.raises(ValueError, match="read-only"):
        t.labels[0] = 1
    t.adjacency.data = np.zeros(entry_count)
    assert t.adjacency.sum() == entry_count


def test_algorithm_receives_a_shuffled_copy_and_its_rate_parameters():
    def overwrite_adjacency(adjacency, k, *, rng, p):
        assert (p, adjacency.dtype) == (0.2, np.float64)
        adjacency.data[:] = 0
        return np.arange(200) < 100

    t = Trial(CELL)
    assert t.run(Algorithm(overwrite_adjacency)).score.error_rate > 0.4
    assert t.adjacency.sum() == t.adjacency.nnz > 0
    assert t.run(Algorithm("spectral-partition")).score.error_rate == 0


def test_algorithm_using_the_global_generator_is_reproducible():
    algorithm = Algorithm(lambda adjacency, k, *, rng: np.random.randint(2, size=200))  # noqa: NPY002
    assert (Trial(CELL).run(algorithm).labels == Trial(CELL).run(algorithm).labels).all()


@pytest.mark.parametrize(
    "labels",
    [
        ["x", "y", "x"],
        np.array([-1.0, 1.0, -1.0]),
        [(0, 1), (1, 0), (0, 1)],
        {2: "x", 0: "x", 1: 7},
        np.array([[True], [False], [True]]),
        [1, "1", 1],
    ],
)
def test_labels_may_be_any_hashable_values(labels):
    first, second, third = encode_labels(labels, 3, "cluster")
    assert first == third != second
    assert min(first, second) == 0


@pytest.mark.parametrize(
    ("labels", "cause"),
    [
        ([0, 1], "2 labels for 3 vertices"),
        (np.zeros((3, 2)), "3 × 2 labels"),
        ([0, 1, float("nan")], "NaN"),
        (None, "NoneType"),
        ({0, 1, 2}, "set"),
    ],
)
def test_invalid_labels_raise_with_the_cause(labels, cause):
    with pytest.raises((TypeError, ValueError), match=cause):
        encode_labels(labels, 3, "cluster")


def test_labels_are_refused_if_no_other_vertex_array_would_fit(monkeypatch):
    cell = Cell(10**5, 20, 2)
    limit = resources.IDLE_WORKER_BYTES + 1.5 * cell.model.labels.nbytes
    monkeypatch.setattr(resources, "get_memory_limit", lambda: limit)
    with pytest.raises(InputError, match="too large to sample"):
        _ = Trial(cell).labels
    assert len(Trial(Cell(10**3, 900, 900)).labels) == 2000  # Only its graph is too large.


@pytest.mark.parametrize("convert", [np.asarray, np.float32, list])
def test_a_real_vector_is_not_taken_for_labels(convert):
    def return_vector(adjacency, k, *, rng):
        return convert(rng.standard_normal(adjacency.shape[0]))

    def return_centres(adjacency, k, *, rng):
        return convert(rng.choice([-0.5, 0.5], adjacency.shape[0]))

    t = Trial(Cell(10, 5, 1))
    with pytest.raises(ValueError, match="20 different fractional values"):
        t.run(Algorithm(return_vector))
    assert set(t.run(Algorithm(return_centres)).labels) == {0, 1}


def test_running_a_name_asks_for_an_algorithm():
    with pytest.raises(TypeError, match=r"expected an Algorithm"):
        Trial(Cell(10, 5, 1)).run("spectral")
