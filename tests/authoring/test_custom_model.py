"""Claims and algorithms receive a custom sampler's output unchanged."""

import numpy as np
import pytest
import scipy.io

import sbmcheck
from sbmcheck import Algorithm, Cell, InputError, Trial, at_most, claim
from sbmcheck.core import spectral

pytestmark = pytest.mark.usefixtures("forked_workers", "no_workers")
LABELS = np.repeat([0, 1, 2], 4)
SIGNED = np.where(LABELS[:, None] == LABELS, 2.5, -0.5)


def create_trial(matrix, labels=LABELS):
    return Trial(Cell(6, 1, 1), sampler=lambda cell, rng: (matrix, labels))


def test_algorithm_receives_weights_signs_and_label_count():
    def cluster_by_sign(adjacency, k, *, rng):
        assert (k, set(adjacency.data), adjacency.has_sorted_indices) == (3, {2.5, -0.5}, True)
        return (adjacency.toarray() > 0).argmax(axis=1)

    t = create_trial(SIGNED)
    assert t.run(Algorithm(cluster_by_sign)).score.misplaced == 0
    assert (t.adjacency.toarray() == SIGNED).all()


@pytest.mark.parametrize(
    ("consumer", "consume"),
    [
        ("t.graph", lambda t: t.graph),
        ("auto", lambda t: t.run(Algorithm("auto"))),
        ("spectral", lambda t: t.run(Algorithm(spectral))),
    ],
)
def test_unweighted_consumers_reject_a_weighted_graph(consumer, consume):
    labels = np.repeat([0, 1], 6)
    with pytest.raises(ValueError, match=f"{consumer} cannot take edge weights"):
        consume(create_trial(SIGNED, labels))
    assert consume(create_trial(SIGNED > 0, labels))


@pytest.mark.parametrize("factor", [1j, np.nan, np.inf])
def test_undefined_weight_is_an_error(factor):
    with pytest.raises(ValueError, match="complex, infinite or NaN"):
        _ = create_trial(SIGNED * factor).adjacency


def test_two_block_algorithm_does_not_apply_to_three_labels():
    custom_claim = claim("custom", model=lambda cell, rng: (SIGNED > 0, LABELS))(
        lambda t, algorithm=Algorithm("spectral"): at_most(t.run(algorithm).score.gamma, 0.1)
    )
    (row,) = sbmcheck.check(custom_claim, jobs=1)
    assert (row.verdict, "finds two blocks" in row.reason) == ("not-applicable", True)


def test_replay_saves_weights_or_rejects_the_format(tmp_path):
    custom_claim = claim("custom", model=lambda cell, rng: (SIGNED, LABELS))(
        lambda t: at_most(t.adjacency.min(), -0.5)
    )
    assert sbmcheck.check(custom_claim, jobs=1, out=tmp_path).passed
    assert sbmcheck.replay(tmp_path, custom_claim, out=tmp_path / "graph.mtx").edges == 66
    assert (scipy.io.mmread(tmp_path / "graph.mtx", spmatrix=False).toarray() == SIGNED).all()
    with pytest.raises(InputError, match="cannot store the graph's edge weights"):
        sbmcheck.replay(tmp_path, custom_claim, out=tmp_path / "other.csv")
