"""The laws and limits from surviving hubs, against LAPACK, sampled graphs and closed forms."""

from math import floor, sqrt

import networkx as nx
import numpy as np
import pytest
from scipy.linalg import block_diag

from sbmcheck import Cell, Model, Trial, check, frontier
from sbmcheck.claims import k_blocks, two_blocks
from sbmcheck.claims.laws.hubs import describe_adjacency, describe_red_submatrix
from sbmcheck.stats.intervals import compute_clopper_pearson


def get_limit(claim_id, a, b, k=2, **options):
    [row] = check(claim_id, n=1e18, a=a, b=b, k=k, method="exact", **options)
    return row.constant and row.constant.limit


def make_tree(max_degree, depth):
    return nx.to_numpy_array(nx.balanced_tree(max_degree - 1, depth))


def test_norm_limits_are_those_of_the_largest_surviving_tree():
    assert get_limit("corollary-3", 10, 2) == pytest.approx(2 * sqrt(239 / 12))
    assert get_limit("lemma-5", 10, 2) == pytest.approx(2 * sqrt(399 / 20))
    assert get_limit("corollary-3", 10, 2, settings={"factor": 3}) == pytest.approx(sqrt(35 / 3))


def test_tree_norm_is_approached_from_below_by_deep_trees():
    tree_norm = describe_adjacency(Model(100, 2, 1), factor=1).tree_norm
    assert 0.95 * tree_norm < np.linalg.eigvalsh(make_tree(3, 8))[-1] < tree_norm


@pytest.mark.parametrize(("a", "b"), [(10, 2), (30, 5), (60, 10)])
@pytest.mark.parametrize("claim_id", ["lemma-6", "corollary-4"])
def test_angle_limit_has_its_closed_form(claim_id, a, b):
    sine = sqrt(1 - ((a - b) ** 2 + a + b) / (4 * (floor(20 * (a + b)) - 1)))
    assert get_limit(claim_id, a, b) == pytest.approx(sine * (a - b) / sqrt(a + b))


def test_strong_signal_or_another_model_has_no_limit():
    assert get_limit("lemma-6", 400, 4) is None
    assert get_limit("corollary-3", 10, 2, axes={"imbalance": 2}) is None


def test_printed_deletion_needs_a_constant_that_grows_with_k_and_the_repair_does_not():
    printed, repaired = (
        [get_limit(claim_id, 1000, 500, k) for k in (3, 30, 300)]
        for claim_id in ("lemma-11", "lemma-11-corrected")
    )
    assert printed == pytest.approx([10.3, 28.8, 89.6], abs=0.05)
    assert repaired == pytest.approx([7.3] * 3, abs=0.05)


def test_trees_force_a_large_sine_under_printed_deletion_and_none_under_the_repair():
    k = 300
    a, b = 40_000 * k**2, 20_000 * k**2  # a − b = 100k√a, so a sine of 1 needs C = 100.
    assert 98 < get_limit("lemma-12", a, b, k) < 100
    assert get_limit("lemma-12-corrected", a, b, k) is None


def test_tree_components_force_the_sine_bound():
    """Two trees that survive deletion, beside a graph whose eigenvalues are smaller."""
    t, tree = Trial(Cell(300, 2.5, 0.5)), make_tree(15, 2)
    values, vectors = np.linalg.eigh(block_diag(t.adjacency.toarray(), tree, tree))
    x = np.pad(1 - 2.0 * t.labels, (0, 2 * len(tree))) / sqrt(600)
    image_norm = describe_adjacency(t.model, 20).compute_image_norm((1, -1))
    sine = sqrt(1 - np.linalg.norm(vectors[:, -2:].T @ x) ** 2)
    assert sine >= sqrt(1 - image_norm / values[-2] ** 2) > 0.85


@pytest.mark.parametrize(
    ("cell", "signs", "describe_matrix", "trim"),
    [
        (Cell(2000, 10, 2), (1, -1), describe_adjacency, two_blocks.trimmed),
        (Cell(9001, 60, 6, 3), (1, -1, 0), describe_red_submatrix, k_blocks.trimmed),
        (Cell(9001, 60, 6, 3), (1, -1, -1), describe_red_submatrix, k_blocks.trimmed),
    ],
)
def test_image_norm_is_the_sampled_mean_and_deletion_lowers_it(cell, signs, describe_matrix, trim):
    A = describe_matrix(cell.model, 20)
    x = np.repeat(signs, A.row_sizes) / np.linalg.norm(np.repeat(signs, A.row_sizes))
    complete, deleted = (
        np.mean([np.sum((x @ trim(Trial(cell, i), factor).to_csr()) ** 2) for i in range(20)])
        for factor in (20, 1.2 if cell.k == 2 else 0.1)
    )
    assert complete == pytest.approx(A.compute_image_norm(signs), rel=0.02)
    assert deleted < 0.9 * complete


@pytest.mark.parametrize(
    ("claim_id", "cell", "C", "get_matrix"),
    [
        ("corollary-3", Cell(300, 6, 1), 1.5, lambda t: t.adjacency),
        ("lemma-11", Cell(1201, 20, 4, 3), 0.55, lambda t: k_blocks.A1(t).to_csr()),
    ],
)
def test_norm_law_is_below_the_sampled_probability_of_a_hub(law, claim_id, cell, C, get_matrix):
    exact = law(claim_id, cell.n, cell.a, cell.b, cell.k, C=C)
    degrees = [get_matrix(Trial(cell, i)).sum(axis=0).max() for i in range(300)]
    hub_count = sum(degree >= exact.certificate.threshold for degree in degrees)
    _, high = compute_clopper_pearson(hub_count, 300, 1e-3)
    assert high / 3 < exact.interval[0] < high
    assert sqrt(exact.certificate.threshold) * (1 - cell.model.p) > exact.bound


@pytest.mark.parametrize(
    ("claim_id", "cell", "C"),
    [
        ("corollary-3", (4e13, 6, 1, 2), 2.28),
        ("lemma-5", (1e18, 6, 1, 2), 1.7),
        ("lemma-6", (1e18, 6, 1, 2), 0.7),
        ("corollary-4", (1e18, 6, 1, 2), 0.7),
        ("lemma-11", (1e18, 12, 6, 3), 1.1),
        ("lemma-12", (1e18, 60, 6, 3), 1.7),
    ],
)
def test_law_fails_a_small_constant_with_a_reproducible_certificate(claim_id, cell, C):
    def check_at(constant):
        [row] = check(claim_id, **dict(zip("nabk", cell, strict=True)), settings={"C": constant})
        return row

    row, variables = check_at(C), {"print": lambda *_: None}
    assert (row.verdict, row.refutes, row.method) == ("fails", False, "exact")
    exec(row.certificate.snippet, variables)
    assert variables["low"] == pytest.approx(row.interval[0], abs=1e-6)
    assert row.constant.limit > row.constant.low >= C
    assert check_at(row.constant.low).verdict == "fails"
    assert check_at(row.constant.low * 1.001).verdict == "inconclusive"


def test_law_shows_nothing_where_deletion_removes_the_hubs(law):
    assert law("corollary-3", 1e18, 6, 1, C=2.28, factor=5).interval == (0, 1)
    assert law("lemma-6", 1e18, 6, 1, C=0.7, factor=5).interval == (0, 1)


def test_cell_that_fits_is_sampled_even_if_the_law_decides():
    options = {"n": 100, "a": 6, "b": 1, "settings": {"C": 1}}
    [exact], [row] = (check("corollary-3", method=each, **options) for each in ("exact", "auto"))
    assert (exact.verdict, row.verdict, row.method) == ("fails", "fails", "sample")
    assert exact.constant.low < row.constant.low < row.constant.high < row.constant.limit


@pytest.mark.parametrize(
    ("over", "below"), [("n=10:1e18", "holds"), ("n=1e6:1e18", "inconclusive")]
)
def test_frontier_finds_the_n_by_which_a_constant_fails(over, below):
    result = frontier("corollary-3", over=over, a=6, b=1, settings={"C": 2.4}, delta=0.3, jobs=1)
    [crossing] = result.crossings
    assert (crossing.below, crossing.above, crossing.refined) == (below, "fails", True)
    undecided = [row.n for row in result if row.verdict == "inconclusive"]
    assert 0.99 * crossing.high <= max(undecided) < crossing.high
    assert all(row.method == "exact" for row in result if row.n > 1e5)
