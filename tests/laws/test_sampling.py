"""Each law against its claim's sampled form, which runs the actual algorithms."""

from math import log, sqrt

import numpy as np
import pytest
from scipy.stats import binom

from sbmcheck import Cell, Trial
from sbmcheck.checking.selection import find_claim
from sbmcheck.claims.chapter3 import correction as chapter3_correction
from sbmcheck.claims.chapter4 import correction as chapter4_correction
from sbmcheck.claims.chapter4 import merging
from sbmcheck.claims.laws.degrees import IsolatedVertexProblem
from sbmcheck.claims.laws.partitions import make_balanced_partition, make_unbalanced_partition
from sbmcheck.claims.laws.problem import Exponential, evaluate_law
from sbmcheck.core.metrics import score

TRIAL_COUNT = 150
# The probability that a correct law fails one comparison.
ALPHA = 1e-4


def iter_trials(cell, count=TRIAL_COUNT):
    return (Trial(Cell(*cell), index) for index in range(count))


def assert_mean(values, mean):
    assert np.std(values) > 0
    assert np.mean(values) == pytest.approx(mean, abs=4 * np.std(values) / sqrt(len(values)))


def assert_frequency(violations, interval):
    low, high = interval
    assert binom.cdf(sum(violations), len(violations), low) > ALPHA
    assert binom.sf(sum(violations) - 1, len(violations), high) > ALPHA


BALANCED, UNBALANCED = make_balanced_partition, make_unbalanced_partition
score_correction = chapter3_correction._correction_score
score_k_correction = chapter4_correction._correction_score
score_merging = merging._merging_score


@pytest.mark.parametrize(
    ("claim_id", "cell", "score_trial"),
    [
        ("lemma-10", (305, 26, 6, 2), lambda t: score_correction(t, BALANCED)),
        ("lemma-10-unbalanced", (305, 50, 22, 2), lambda t: score_correction(t, UNBALANCED)),
        ("lemma-16", (1003, 90, 10, 4), lambda t: score_k_correction(t, BALANCED)),
        ("lemma-16-unbalanced", (611, 150, 50, 3), lambda t: score_k_correction(t, UNBALANCED)),
        ("lemma-17", (611, 30, 6, 3), lambda t: score_merging(t, BALANCED, False)),
        ("lemma-17-corrected", (1003, 140, 20, 4), lambda t: score_merging(t, BALANCED, True)),
        ("lemma-17-unbalanced", (611, 150, 42, 3), lambda t: score_merging(t, UNBALANCED, True)),
    ],
)
def test_misplacement_law_matches_sampling(law, claim_id, cell, score_trial):
    sampled, model = list(iter_trials(cell)), Cell(*cell).model
    expected = law(claim_id, *cell).expected
    error_rates = [score_trial(t).error_rate for t in sampled]
    if claim_id == "lemma-17":
        # Few vertices are labelled, so the optimal relabelling lowers the error rate only slightly.
        assert np.mean(error_rates) == pytest.approx(expected, abs=5e-3)
    else:
        assert_mean(error_rates, expected)

    claim, intervals = find_claim(claim_id).get_object(), []
    factor, signal = (2, model.s) if model.k == 2 else (2 * model.k, model.s / model.k)
    for gamma in np.geomspace(0.002, 0.9, 12):
        exponent = log(factor / gamma) / signal
        exact = law(claim_id, *cell, exponent=exponent)
        outcomes = [claim(t, exponent=exponent) for t in sampled]
        assert outcomes[0].bound == exact.bound == pytest.approx(gamma)
        assert_frequency([outcome.violated for outcome in outcomes], exact.interval)
        intervals.append(exact.interval)
    assert intervals[0][0] > 0.5
    assert claim_id == "lemma-17" or intervals[-1][1] < 0.01


@pytest.mark.parametrize(
    ("claim_id", "cell", "settings"),
    [
        ("lemma-1", (300, 4, 1, 2), {"factor": 2.2}),
        ("lemma-1", (300, 4, 1, 2), {"factor": 2.7}),
        ("lemma-15.1", (611, 40, 8, 3), {"k_power": 2, "margin": 0.2}),
        ("lemma-15.1-corrected", (611, 40, 8, 3), {}),
        ("lemma-15.2", (611, 40, 8, 3), {}),
        ("lemma-15.2-corrected", (1003, 60, 8, 4), {}),
    ],
)
def test_count_laws_match_sampling(law, claim_id, cell, settings):
    exact = law(claim_id, *cell, **settings)
    outcomes = [find_claim(claim_id).get_object()(t, **settings) for t in iter_trials(cell)]
    assert (outcomes[0].bound, outcomes[0].relation) == (exact.bound, exact.relation)
    assert_mean([outcome.statistic for outcome in outcomes], exact.statistic)
    assert_frequency([outcome.violated for outcome in outcomes], exact.interval)
    assert exact.interval[1] - exact.interval[0] < 0.8


def test_printed_theorem_5_fails_by_law_and_by_sampling(law):
    cell = (8000, 2.5, 0.2, 2)
    assert law("theorem-5-printed", *cell).interval[0] > 0.99
    assert all(
        find_claim("theorem-5-printed").get_object()(t).violated for t in iter_trials(cell, 3)
    )


@pytest.mark.parametrize("factor", [0.25, 0.35, 0.55])
@pytest.mark.parametrize("cell", [(4000, 1.0, 0.2, 2), (12002, 2.6, 0.5, 3)])
def test_isolated_vertex_law_matches_an_oracle_on_the_other_vertices(cell, factor):
    exact = evaluate_law(
        lambda m: IsolatedVertexProblem(m, Exponential(factor, -1.2), m.sizes), Cell(*cell).model
    )
    violations = []
    for t in iter_trials(cell, 40):
        random_labels = t.rng().integers(t.model.k, size=len(t.labels))
        labels = np.where(t.graph.degrees > 0, t.labels, random_labels)
        violations.append(score(t.labels, labels).gamma > exact.bound)
    assert_frequency(violations, exact.interval)
    assert exact.refutes == (factor < 1 / 2) == (exact.interval[0] > 0)
