"""Chapter 4's claims, compared with dense LAPACK computations."""

from unittest.mock import Mock

import numpy as np
import pytest

from sbmcheck import Algorithm, Cell, Claim, Model, Trial
from sbmcheck.claims import k_blocks
from sbmcheck.claims.chapter4 import closed_forms, recovery, singular_space, spectral_partition
from sbmcheck.claims.two_blocks import colours
from sbmcheck.core import spectra
from sbmcheck.core.algorithms.k_spectral_partition import draw_columns

MODULES = [singular_space, spectral_partition, recovery, closed_forms]
CLAIMS = [
    value for module in MODULES for value in vars(module).values() if isinstance(value, Claim)
]
SAMPLED_CLAIMS = [claim for claim in CLAIMS if not claim.exact]
STRONG_SIGNAL_CELL = Cell(1200, 200, 20, 3)


def make_dense_mean(model):
    """Return the mean of the Red adjacency matrix as a dense array."""
    weights = np.ones(model.n) if model.blocks.weights is None else model.blocks.weights
    rates = np.where(model.labels == model.labels[:, None], model.p, model.q)
    return np.minimum(1, np.outer(weights, weights) * rates) / 2


@pytest.mark.parametrize(("n", "k"), [(48, 3), (23, 3), (101, 7)])
def test_split_is_perfect_up_to_rounding(n, k):
    t = Trial(Cell(n, 5, 1, k))
    parts = k_blocks.split(t)
    assert sorted(np.concatenate(parts)) == list(range(n))
    split_sizes = k_blocks.get_split_sizes(t.model)
    for part, sizes, divisor in zip(parts, split_sizes, [2, 4, 4], strict=True):
        assert tuple(np.bincount(t.labels[part])) == sizes
        assert abs(sizes - np.array(t.model.sizes) / divisor).max() < 1


@pytest.mark.parametrize(
    ("axes", "factor"),
    [({}, 20), ({}, 0.06), ({"imbalance": 2}, 20), ({"degree_spread": 2}, 0.25)],
    ids=["homogeneous", "deletion", "imbalance", "hubs"],
)
def test_statistics_agree_with_lapack(axes, factor):
    t = Trial(Cell(483, 120, 12, 3, tuple(axes.items())))
    m, (Z, Y1, Y2) = t.model, k_blocks.split(t)
    red, means = colours(t)[0].to_csr().toarray()[Z], make_dense_mean(m)[Z]
    A1, A1_mean = red[:, Y1], means[:, Y1]
    kept = np.outer(A1.sum(axis=1) <= factor * m.d, A1.sum(axis=0) <= factor * m.d)
    assert kept.all() == (factor == 20)
    P, P_bar = (U @ U.T for U in (np.linalg.svd(M)[0][:, :3] for M in (A1 * kept, A1_mean)))
    drawn_indices = Y2[draw_columns(k_blocks.A2(t), 13, t.rng("columns"))]
    noise = np.linalg.norm(P @ (red - means)[:, drawn_indices], axis=0)
    centre, is_good = (m.a + m.b) / (4 * m.n), noise <= 2 * (3 * m.a / m.n) ** 0.5
    b = means[:, drawn_indices] - centre
    projections = P @ (red[:, drawn_indices] - centre)
    errors = np.linalg.norm(projections - b, axis=0) / np.linalg.norm(b, axis=0)
    expected = {
        singular_space.corollary_5: np.linalg.norm(A1_mean * ~kept, 2),
        singular_space.lemma_11: np.linalg.norm((A1 - A1_mean) * kept, 2),
        singular_space.lemma_12: np.linalg.norm(P - P_bar, 2),
        spectral_partition.eq_4_35: noise[0],
        spectral_partition.lemma_13: is_good.sum(),
        spectral_partition.lemma_14: errors[is_good].max(),
    }
    for claim, statistic in expected.items():
        assert claim(t, factor=factor).statistic == pytest.approx(statistic, abs=1e-6), claim.id


def test_claims_share_the_singular_space_and_each_algorithm_run(monkeypatch):
    partition_spy = Mock(wraps=k_blocks.k_partition_coloured)
    singular_space_spy = Mock(wraps=spectra.left_singular_space)
    monkeypatch.setattr(k_blocks, "k_partition_coloured", partition_spy)
    monkeypatch.setattr(spectra, "left_singular_space", singular_space_spy)
    t = Trial(STRONG_SIGNAL_CELL)
    for claim in SAMPLED_CLAIMS:
        claim(t)
    assert (partition_spy.call_count, singular_space_spy.call_count) == (2, 1)


def test_theorem_7_accepts_another_algorithm():
    outcome = recovery.theorem_7(Trial(STRONG_SIGNAL_CELL), algorithm=Algorithm("k-partition"))
    assert not outcome.violated


@pytest.mark.parametrize(
    "cell", [(3, 2, 1, 3), (12, 12, 11, 3), (13, 0.01, 0.001, 3), (37, 37, 1, 4), (130, 9, 2, 32)]
)
def test_statistics_are_finite_in_degenerate_cells(cell):
    t = Trial(Cell(*cell))
    for claim in CLAIMS:
        if not claim.find_unmet_premise(t.model, claim.settings):
            assert np.isfinite(claim(t.model if claim.exact else t).statistic), claim.id


@pytest.mark.parametrize("cell", [(12, 5, 1, 3), (160, 70, 69, 4), (72, 72, 1, 6)])
def test_closed_forms_agree_with_the_dense_mean(cell):
    t = Trial(Cell(*cell))
    m, (Z, Y1, Y2) = t.model, k_blocks.split(t)
    means = make_dense_mean(m)[Z]
    least_singular_value = np.linalg.svd(means[:, Y1])[1][m.k - 1]
    norm = np.linalg.norm(means[:, Y2[-1]] - (m.a + m.b) / (4 * m.n))
    assert closed_forms.eq_4_24(m).statistic == pytest.approx(least_singular_value)
    assert closed_forms.eq_4_31(m).statistic == pytest.approx(norm)


@pytest.mark.parametrize("n", [4800, 96 * 10**16])
@pytest.mark.parametrize(
    "claim",
    [claim for claim in CLAIMS if claim.id.startswith("eq-") and claim.exact],
    ids=lambda claim: claim.id,
)
def test_only_printed_formulas_are_refuted_and_snippets_agree(claim, n, capsys):
    result = claim(Model(n, 150, 15, 4))
    assert result.interval == ((1, 1) if claim.erratum else (0, 0))
    exec(result.certificate.snippet, {})
    assert float(capsys.readouterr().out) == pytest.approx(result.statistic, rel=1e-9, abs=0)


def test_eq_4_14_is_violated_above_the_threshold_in_its_erratum():
    critical_a = 3 * 3 * np.log(3) / 2  # The a at which x = k·log k/(k − 1), for k = 3 and b = 0.
    assert not closed_forms._check_eq_4_14(Model(1200, critical_a * 0.99, 0, 3)).violated
    assert closed_forms._check_eq_4_14(Model(1200, critical_a * 1.01, 0, 3)).violated


def test_theorem_8_printed_is_violated_by_its_law_and_by_a_sample():
    theorem = spectral_partition.theorem_8_printed
    result = theorem.law(Model(10**15, 60, 6, 3), share=0.25)
    assert result.refutes
    assert result.interval[0] > 0.99
    assert theorem(Trial(Cell(1200, 60, 6, 3))).violated
