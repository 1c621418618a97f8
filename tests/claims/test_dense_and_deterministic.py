"""Chapter 2 and the steps of Section 3.1, compared with dense LAPACK computations."""

from fractions import Fraction
from itertools import combinations, product
from math import log, sqrt

import numpy as np
import pytest
from scipy.stats import binom

from sbmcheck import Cell, Model, Trial
from sbmcheck.authoring.bounds import ConditionNotMet
from sbmcheck.checking.case import Case
from sbmcheck.checking.selection import find_claim
from sbmcheck.claims.chapter2.noise import compute_subgaussian_norm
from sbmcheck.claims.examples.evaluation import build_graph
from sbmcheck.claims.matrices.spectrum import check_mean_eigenvalues

SAMPLED_CLAIM_IDS = """proposition-1 theorem-1 corollary-1 eq-2.5 weyl theorem-2 eq-2.6 theorem-3
notes-theorem-corrected lemma-2 lemma-3 lemma-4 lemma-5 eq-3.44-corrected lemma-7 lemma-8 lemma-9
lemma-9-proof-corrected""".split()  # noqa: SIM905


def get_claim(claim_id):
    return find_claim(claim_id).get_object()


def evaluate_example(claim_id, **example):
    claim = get_claim(claim_id)
    return claim.search.evaluate_example(example, claim.settings)


def make_dense_mean(model, loops=False):
    mean = np.where(model.labels[:, None] == model.labels, model.p, model.q)
    return mean if loops else mean - model.p * np.eye(model.vertices)


def compute_norm(matrix):
    return np.linalg.norm(matrix, 2)


def compute_top_eigenvectors(matrix, count):
    return np.linalg.eigh(matrix).eigenvectors[:, ::-1][:, :count]


def compute_sine(U, V):
    return compute_norm(U @ U.T - V @ V.T)


@pytest.fixture(scope="module")
def expected_sides():
    """Compute each claim's statistic and bound on one trial, from dense matrices."""
    t = Trial(Cell(100, 40, 10))
    A, mean, n, p, q = t.adjacency.toarray(), make_dense_mean(t.model), 100, 0.4, 0.1
    R = compute_norm(A - mean)
    W, W_bar = compute_top_eigenvectors(A, 2), compute_top_eigenvectors(mean, 2)
    v2, v2_bar, c = W[:, 1:], W_bar[:, 1:], compute_sine(W, W_bar)
    w2 = W @ [[W[:, 1].sum()], [-W[:, 0].sum()]]
    c2 = compute_sine(w2 / compute_norm(w2), v2_bar)
    shift = abs(np.linalg.eigvalsh(A)[-2] - np.linalg.eigvalsh(mean)[-2])
    d = (n - 1) * p
    K_p, K_q = compute_subgaussian_norm(p), compute_subgaussian_norm(q)
    return {
        "proposition-1": (abs(A[:n, :n].sum(axis=1) / d - 1).max(), 3 * sqrt(log(n) / d)),
        "theorem-1": (compute_norm(A[:n, n:] - q), K_q * 23),
        "corollary-1": (R, 2 * max(K_p, K_q) * (sqrt(2 * n) + 3)),
        "eq-2.5": (R, 20),
        "weyl": (shift, R),
        "theorem-2": (compute_sine(v2, v2_bar), 2 * R / 20),
        "eq-2.6": (min(compute_norm(v2 - v2_bar), compute_norm(v2 + v2_bar)), 2**1.5 * R / 20),
        "theorem-3": (0, 25),
        "notes-theorem": (0, 1 / 9),
        "notes-theorem-corrected": (0, 100),
        "lemma-2": (R, 3 * sqrt(80)),
        "lemma-5": (R, 3 * sqrt(80)),
        "eq-3.44": (c, R / 30),
        "eq-3.44-corrected": (c, 2 * R / 30),
        "lemma-7": (c2, 2 * sqrt(c)),
        "lemma-9": (0, 4 / 3 * c2**2),
        "lemma-9-proof": (0, 4 / 3 * c2**2),
        "lemma-9-proof-corrected": (0, 2 * c2**2),
    }


@pytest.mark.parametrize("precise", [True, False])
def test_both_sides_agree_with_lapack(expected_sides, precise):
    t = Trial(Cell(100, 40, 10), precise=precise)
    for claim_id, sides in expected_sides.items():
        tolerance = (
            {"rel": 1e-7} if precise else {"rel": 2e-3, "abs": 0.04 if claim_id == "weyl" else 2e-3}
        )
        assert get_claim(claim_id)(t)[:2] == pytest.approx(sides, **tolerance), claim_id


def test_lemma_5_and_eq_3_44_apply_deletion():
    t = Trial(Cell(60, 12, 3))
    A, mean = t.adjacency.toarray(), make_dense_mean(t.model)
    kept = A.sum(axis=1) <= 18
    mask = np.outer(kept, kept)
    assert not kept.all()
    noise_norm, distance = compute_norm((A - mean) * mask), compute_norm(A * mask - mean)
    assert get_claim("lemma-5")(t, factor=18 / 24).statistic == pytest.approx(noise_norm)
    assert get_claim("eq-3.44")(t, factor=1.2).bound == pytest.approx(distance / 9)


@pytest.mark.parametrize(
    "cell",
    [(1, 1, 0.5), (2, 1.9, 0.1), (5, 5, 0.01), (7, 3, 1), (20, 20, 19), (60, 1e-200, 1e-201)],
)
def test_true_claims_hold_in_degenerate_cells(cell):
    evaluated_count = 0
    for index, claim_id in product(range(4), SAMPLED_CLAIM_IDS):
        case = Case(find_claim(claim_id), Cell(*cell), get_claim(claim_id).settings)
        if get_claim(claim_id).find_unmet_premise(case.cell.model, case.settings) is None:
            try:
                assert not case.evaluate_trial(case.create_trial(index, seed=0)).violated, claim_id
                evaluated_count += 1
            except ConditionNotMet:
                pass
    assert evaluated_count > 30


@pytest.mark.parametrize("p", [1e-12, 0.01, 0.3, 0.5, 0.9])
def test_subgaussian_norm_solves_its_defining_equation(p):
    s = compute_subgaussian_norm(p)
    assert p * np.exp(((1 - p) / s) ** 2) + (1 - p) * np.exp((p / s) ** 2) == pytest.approx(2)


@pytest.mark.parametrize("claim_id", ["eq-2.3", "eq-3.3"])
def test_stated_eigenvalues_are_those_of_the_mean_with_its_diagonal(claim_id):
    model = Model(7, 3.3, 1.2)
    lambda_2 = np.linalg.eigvalsh(make_dense_mean(model, loops=True))[-2]
    assert get_claim(claim_id)(model)[:3] == pytest.approx((lambda_2, lambda_2, False))
    assert not get_claim(claim_id)(Model(10**18, 0.3, 0.1)).violated


@pytest.mark.parametrize("eigenvalues", [(4, 1), (5, 2), (2, 4)])
def test_wrong_eigenvalues_are_a_violation(eigenvalues):
    assert check_mean_eigenvalues(Model(7, 3, 1), *map(Fraction, eigenvalues)).violated


def test_eq_2_1_is_a_binomial_tail_and_is_vacuous_without_the_factor_d():
    model, d = Model(501, 100.2, 1), 100
    tails = binom.sf(124, 500, 0.2) + binom.cdf(75, 500, 0.2)
    printed, corrected = (
        get_claim(claim_id)(model, share=0.245) for claim_id in ("eq-2.1", "eq-2.1-corrected")
    )
    assert corrected.statistic == printed.statistic == pytest.approx(tails)
    assert corrected.bound == pytest.approx(2 * np.exp(-(0.245**2) * d / 3))
    assert (printed.vacuous, corrected.vacuous, corrected.interval) == (True, False, (0, 0))
    assert get_claim("eq-2.1-corrected")(model, c=2).interval == (1, 1)


def test_edge_counts_are_sums_of_the_mean():
    mean, X = make_dense_mean(Model(9, 4, 1)), np.isin(np.arange(18), [0, 1, 2, 9, 10])
    example = {"n": 9, "a": 4, "b": 1, "first": 3, "second": 2}
    assert evaluate_example("eq-3.8", **example).statistic == pytest.approx(mean[X][:, X].sum() / 2)
    assert evaluate_example("eq-3.11", **example).statistic == pytest.approx(mean[X][:, ~X].sum())


def test_eq_3_8_fails_exactly_below_2a_over_b():
    half_sizes = range(1, 9)
    violated = [
        evaluate_example("eq-3.8", n=50, a=10, b=2, first=h, second=h).violated for h in half_sizes
    ]
    assert violated == [2 * h < 10 for h in half_sizes]
    assert [get_claim("eq-3.8")(Model(n, 10, 2)).violated for n in (2000, 10**6)] == [True, False]


def test_path_graph_violates_eq_3_44_but_not_its_corrected_form():
    example = {"n": 2, "a": 1.9, "b": 0.1, "edges": [[0, 2], [1, 3], [2, 3]]}
    A = build_graph(4, example["edges"]).to_csr().toarray()
    mean = make_dense_mean(Model(2, 1.9, 0.1))
    sine = compute_sine(compute_top_eigenvectors(A, 2), compute_top_eigenvectors(mean, 2))
    bound = compute_norm(A - mean) / 1.8
    assert evaluate_example("eq-3.44", **example)[:3] == pytest.approx((sine, bound, True))
    assert not evaluate_example("eq-3.44-corrected", **example).violated


def test_repeated_eigenvalue_is_not_a_counterexample():
    edges = [*combinations(range(4), 2), (4, 5), (6, 7)]
    with pytest.raises(ConditionNotMet, match="W is defined"):
        evaluate_example("eq-3.44", n=4, a=3.9, b=0.1, edges=edges)
    with pytest.raises(ConditionNotMet, match="δ > 0"):
        evaluate_example("theorem-2", S=[[1, 0], [0, 1]], T=[[1, 1], [1, 1]], i=1)


def test_one_wrong_sign_violates_the_proof_of_lemma_9_but_not_the_lemma():
    w = [10] * 9 + [-0.01] + [-8.999] * 10
    outcome = evaluate_example("lemma-9-proof", w=w)
    assert outcome[:3] == pytest.approx((0.1, 4 / 3 / 19, True), rel=0.01)
    assert evaluate_example("lemma-9-proof-corrected", w=w).tightness == pytest.approx(0.95, 0.01)
    assert evaluate_example("lemma-9", w=w).statistic == 0
    with pytest.raises(ConditionNotMet):
        evaluate_example("lemma-9-proof", w=[2, 0, -1, -1])  # The squared sine is 1/3.


def test_lemma_8_holds_with_one_vertex_misplaced():
    outcome = evaluate_example("lemma-8", n=1024, moves=[[0, 0, -2.5]])
    assert outcome[:3] == pytest.approx((1 / 1024, 8 / 3 * 2.5 / sqrt(2048), False), rel=0.01)
    assert not get_claim("lemma-8")(Trial(Cell(150, 135, 15))).violated
