"""The purity of a column's top coordinates, against LAPACK and an extremal example."""

from math import log

import numpy as np
import pytest

from sbmcheck import Cell, InputError, Trial, falsify
from sbmcheck.claims import k_blocks
from sbmcheck.claims.chapter4.purity import lemma_14_purity, lemma_14_purity_proof
from sbmcheck.core.algorithms.k_spectral_partition import draw_columns

WEAK_SIGNAL, STRONG_SIGNAL = Cell(600, 120, 12, 3), Cell(600, 550, 55, 3)


def test_overlaps_match_a_dense_computation():
    t = Trial(WEAK_SIGNAL).precise_trial
    m, split = t.model, k_blocks.split(t)
    W = np.linalg.svd(k_blocks.A1(t).to_csr().toarray()).U[:, : m.k]
    indices = draw_columns(k_blocks.A2(t), 2 * log(m.n), t.rng("columns"))
    centred = k_blocks.A2(t).to_csr().toarray()[:, indices] - (m.a + m.b) / (4 * m.n)
    top_sets = np.argsort(W @ W.T @ centred, axis=0)[-100:]
    expected = (t.labels[split.Z][top_sets] == t.labels[split.Y2][indices]).sum(axis=0)

    assert expected.min() < 100
    assert [column.overlap for column in k_blocks.drawn_columns(t, 20)] == expected.tolist()


@pytest.mark.parametrize("index", range(3))
def test_a_strong_signal_gives_the_purity_that_lemma_15_needs(index):
    assert not lemma_14_purity(Trial(STRONG_SIGNAL, index), purity=0.95).violated


@pytest.mark.parametrize("index", range(3))
def test_a_weak_signal_violates_the_purity_but_not_the_implication(index):
    t = Trial(Cell(600, 60, 6, 3), index).precise_trial
    assert lemma_14_purity(t).violated
    assert not lemma_14_purity_proof(t).violated


@pytest.mark.parametrize("k", [3, 6])
def test_implication_is_an_equality_if_two_coordinates_tie_at_zero(k):
    column = [1] * 9 + [0, 0] + [-1] * (10 * k - 11)
    result = falsify("lemma-14-purity-proof", example={"column": column, "k": k, "magnitude": 1})
    assert not result.found
    assert (result.closest.statistic, result.closest.bound) == pytest.approx((0.1, 0.1))


def test_search_falsifies_a_stronger_implication():
    settings = {"divisor": 3}
    assert falsify("lemma-14-purity-proof", settings=settings, examples=300, seed=0).found


def test_an_example_with_unequal_blocks_is_rejected():
    with pytest.raises(InputError, match="equal size"):
        falsify("lemma-14-purity-proof", example={"column": [1] * 4, "k": 3, "magnitude": 1})
