"""The exact laws' verdicts on the thesis, and the certificates that reproduce them."""

from itertools import product

import pytest
from scipy.stats import poisson

import sbmcheck
from sbmcheck import Model
from sbmcheck.checking.selection import find_claim

TRUE_IN_THE_LIMIT = {
    2: "lemma-1 eq-3.60 eq-3.60-rho2-corrected eq-3.61-corrected lemma-10-corrected",
    3: "lemma-15.1 lemma-15.1-corrected lemma-15.2-corrected eq-4.42-corrected eq-4.54 "
    "eq-4.54-rho2-corrected lemma-16 lemma-17-corrected",
}
REFUTED_AT = {
    "theorem-5-printed": (10, 2, 2),
    "eq-3.60-rho2": (400, 4, 2),
    "eq-3.61": (400, 4, 2),
    "lemma-10": (400, 4, 2),
    "lemma-10-unbalanced": (1500, 1200, 2),
    "lemma-15.2": (200, 20, 3),
    "eq-4.42": (600, 6, 3),
    "eq-4.54-rho2": (2160, 1, 3),
    "lemma-16-unbalanced": (11000, 8250, 3),
    "lemma-17": (600, 60, 3),
    "lemma-17-unbalanced": (11000, 8250, 3),
}
# The pairs (a, b/a) at which the signal is so weak that the bound on γ is at least 1.
VACUOUS_CELLS = {
    "lemma-10-corrected": [(400, 0.9)],
    "lemma-16": [(400, 0.5), (400, 0.9), (3000, 0.9)],
    "lemma-17-corrected": [(400, 0.5), (400, 0.9), (3000, 0.9)],
}
TRUE_CLAIMS = [(claim_id, k) for k, ids in TRUE_IN_THE_LIMIT.items() for claim_id in ids.split()]
ALL_CLAIMS = [*TRUE_CLAIMS, *((claim_id, k) for claim_id, (_, _, k) in REFUTED_AT.items())]


@pytest.mark.parametrize(
    ("claim_id", "cell", "expected"),
    [
        ("lemma-10", (1000, 6, 4), 0.3599235),
        ("lemma-10", (1000, 10, 2), 0.1658887),
        ("lemma-10", (1000, 20, 5), 0.06093575),
        ("lemma-10", (1000, 50, 10), 0.007835239),
        ("lemma-10", (8000, 10, 2), 0.1660876),
        ("lemma-16", (4800, 150, 15, 3), 0.005559647),
        ("lemma-16", (4800, 400, 40, 6), 0.001623123),
        ("lemma-17", (4800, 150, 15, 3), 0.9937191),
        ("lemma-17", (4800, 400, 40, 6), 1.0),
        ("lemma-17-corrected", (4800, 150, 15, 3), 0.06814995),
        ("lemma-17-corrected", (4800, 400, 40, 6), 0.0614339),
    ],
)
def test_mean_errors_match_an_independent_implementation(law, claim_id, cell, expected):
    assert law(claim_id, *cell).expected == pytest.approx(expected, rel=5e-7)


def test_lemma_10_holds_at_small_n_and_fails_at_large_n(tmp_path):
    small, large = sbmcheck.check("lemma-10", n=[1e6, 1e15], a=400, b=4, out=tmp_path / "run").rows
    assert (small.verdict, small.method, small.refutes) == ("holds", "exact", False)
    assert (large.verdict, large.method, large.refutes) == ("fails", "exact", True)
    assert small.certificate.limit.endswith("violates the bound, even if a smaller n meets it.")


def test_the_limit_is_poisson():
    outcome = (
        find_claim("lemma-10")
        .get_object()
        .search.evaluate_example({"a": 400, "b": 4}, {"exponent": 0.072})
    )
    expected = 0.9 * poisson.sf(100, 21.8) + 0.1 * poisson.cdf(100, 180.2)
    assert outcome.statistic == pytest.approx(expected, rel=1e-8, abs=0)
    assert outcome.violated


@pytest.mark.parametrize("claim_id", REFUTED_AT)
def test_errata_are_refuted(law, claim_id):
    exact = law(claim_id, 10**18, *REFUTED_AT[claim_id])
    assert exact.interval[0] > 0.99
    assert exact.refutes
    assert find_claim(claim_id).get_object().erratum


@pytest.mark.parametrize(("claim_id", "k"), TRUE_CLAIMS)
def test_true_statements_hold_non_vacuously_for_large_n(law, claim_id, k):
    for a, ratio in product((400, 3000, 10**5, 10**9), (1e-9, 0.1, 0.5, 0.9)):
        exact = law(claim_id, 10**18, a, ratio * a, k)
        assert exact.vacuous == ((a, ratio) in VACUOUS_CELLS.get(claim_id, [])), (a, ratio)
        assert exact.interval[1] < 1e-6
        assert not exact.refutes


@pytest.mark.parametrize(
    ("claim_id", "k", "exponent"),
    [
        ("lemma-10-corrected", 2, 0.0531),
        ("eq-3.60-rho2-corrected", 2, 0.0531),
        ("eq-3.61-corrected", 2, 0.0531),
        ("eq-4.42-corrected", 3, 0.0266),
        ("eq-4.54-rho2-corrected", 3, 0.0266),
        ("lemma-17-corrected", 3, 0.0266),
    ],
)
def test_corrected_exponents_cannot_be_raised(law, claim_id, k, exponent):
    assert law(claim_id, 10**18, 10**8, 1, k, exponent=exponent).refutes


def test_each_partial_correction_still_fails(law):
    assert law("lemma-15.2", 10**9, 200, 20, 3, k_power=2).interval[0] > 0.99
    assert law("lemma-15.2", 10**9, 200, 20, 3, margin=0.14).interval[0] > 0.99
    assert law("eq-4.42", 10**9, 600, 6, 3, divide_by_k=True).interval == (1, 1)
    assert law("lemma-17", 10**18, 2600, 1, 3, divide_by_k=True).interval[0] > 0.99


def test_unequal_sets_are_not_blamed_where_equal_sets_fail_too():
    def get_row(claim_id, a, b):
        return sbmcheck.check(claim_id, n=1e18, a=a, b=b).rows[0]

    assert get_row("lemma-10-unbalanced", 400, 4).verdict == "not-applicable"
    example = sbmcheck.falsify("lemma-10-unbalanced").counterexample.example
    assert not sbmcheck.falsify("lemma-10", example=example).found
    assert get_row("lemma-10-unbalanced", 1500, 1200).shows == "unstated hypothesis"


def test_a_failure_at_a_small_n_refutes_nothing(law):
    exact = law("eq-3.60", 1000, 900, 800)
    assert exact.interval == (1, 1)
    assert not exact.refutes


def test_tails_and_bounds_that_both_underflow_are_still_compared(law):
    printed, corrected = (
        law(f"eq-3.60-rho2{suffix}", 10**12, 10**6, 10) for suffix in ("", "-corrected")
    )
    assert (printed.interval, corrected.interval) == ((1, 1), (0, 0))
    assert printed.bound is printed.statistic is None


def test_bounds_at_or_above_the_ceiling_are_vacuous(law):
    assert law("lemma-10", 1000, 10, 2).vacuous
    assert not law("lemma-10", 1000, 20, 3).vacuous
    assert law("lemma-16", 4800, 150, 15, 3).vacuous
    assert law("lemma-1", 100, 10, 2).vacuous
    assert law("lemma-15.1", 60, 60, 30, 3).vacuous


@pytest.mark.parametrize(("claim_id", "k"), ALL_CLAIMS)
@pytest.mark.parametrize(
    ("n", "a", "b"),
    [
        (13, 13, 1),
        (4801, 900, 90),
        (10**15, 400, 4),
        (10**9, 10**5, 8 * 10**4),
        (10**18, 3e17, 1e16),
    ],
)
def test_the_snippet_reproduces_the_certificate(law, claim_id, k, n, a, b):
    balanced_claim = find_claim(claim_id.removesuffix("-unbalanced")).get_object()
    assert not balanced_claim.find_unmet_premise(Model(n, a, b, k), {})
    exact, printed = law(claim_id, n, a, b, k), {}
    certificate = exact.certificate
    assert "sbmcheck" not in certificate.snippet
    exec(certificate.snippet, {"print": lambda label, *values: printed.update({label: values})})
    assert certificate.tails
    for label, value in certificate.tails.items():
        (actual,) = printed.pop(f"{label}:")
        assert actual == pytest.approx(value, rel=1e-5, abs=1e-250)
    for interval in printed.values():
        assert interval[0] == pytest.approx(exact.interval[0], abs=1e-6)
        assert interval[1] == pytest.approx(exact.interval[1], rel=1e-4, abs=1e-200)


@pytest.mark.parametrize(("claim_id", "k"), ALL_CLAIMS)
def test_law_and_trial_agree_at_boundary_cells(law, claim_id, k):
    claim = find_claim(claim_id).get_object()
    for n, a, b in [(1 if k == 2 else 12, 1, 0.5), (37, 37, 36.9), (101, 1e-200, 1e-210)]:
        exact = law(claim_id, n, a, b, k)
        assert 0 <= exact.interval[0] <= exact.interval[1] <= 1
        if not claim.exact:
            outcome = claim(sbmcheck.Trial(sbmcheck.Cell(n, a, b, k)))
            assert (outcome.bound, outcome.vacuous) == (exact.bound, exact.vacuous)


def test_laws_are_conclusive_for_large_k(law):
    assert law("lemma-16", 10**9 + 7, 40_000, 100, 32).interval[1] < 1e-40
    assert law("lemma-17", 10**12 + 7, 10**7, 100, 2000).interval[0] > 0.99
