"""Stopping rules and verdicts, on claims whose violation probability is known."""

import math

import numpy as np
import pytest
from scipy import stats

from sbmcheck import Constant, at_most, claim, suppose
from sbmcheck.checking.case import Case
from sbmcheck.checking.evidence import summarize_trials
from sbmcheck.checking.records import FLAGS, MET, VIOLATED
from sbmcheck.checking.stopping import ClaimStoppingRule, DecisionRule, count_trials_to_hold
from sbmcheck.engine.batch import Batch, Outcomes
from sbmcheck.user_code import create_reference


@claim("bernoulli", cell=False)
def check_bernoulli(t, p=0.0):
    return at_most(t.rng().random(), 1 - p)


@claim("exponential", cell=False)
def check_exponential(t, C=Constant(5)):
    return at_most(2 * t.rng().exponential(), C * 2)


def make_case(declaration, **settings):
    return Case(create_reference(declaration), None, declaration.settings | settings)


def run_trials(case, rule, trial_count=2000):
    (outcomes,), _ = Batch([case], range(trial_count), 0)()
    return summarize_trials(case, outcomes, rule)


def make_bernoulli_records(rng, p, trial_count):
    records = np.zeros((trial_count, 6))
    records[:, FLAGS] = MET + VIOLATED * (rng.random(trial_count) < p)
    return records


@pytest.mark.parametrize(
    ("p", "wrong_verdict"), [(0.03, "fails"), (0.05, "fails"), (0.0501, "holds"), (0.08, "holds")]
)
def test_simulated_error_rate_with_early_stopping_is_at_most_alpha(p, wrong_verdict):
    rng, rule, case, run_count = (
        np.random.default_rng(0),
        DecisionRule(alpha=0.1),
        make_case(check_bernoulli),
        500,
    )
    verdicts = []
    for _ in range(run_count):
        stopping_rule = ClaimStoppingRule(case, rule)
        stopping_rule.add_records(make_bernoulli_records(rng, p, 2000))
        verdicts.append(rule.decide_counts(stopping_rule.failure_count, stopping_rule.judged_count))
    assert verdicts.count(wrong_verdict) <= rule.alpha * run_count


# The point mass at zero alone spends nearly half of α on a wrong `holds`.
@pytest.mark.parametrize(
    ("p", "wrong_verdict", "min_error"), [(0.05, "fails", 0.001), (0.05000001, "holds", 0.025)]
)
def test_exact_error_probability_with_early_stopping_is_at_most_alpha(p, wrong_verdict, min_error):
    rule, continuation_probabilities, error_probability = (
        DecisionRule(alpha=0.05),
        np.array([1.0]),
        0.0,
    )
    for trial_count in range(1, 2001):
        continuation_probabilities = np.append(continuation_probabilities * (1 - p), 0) + np.append(
            0, continuation_probabilities * p
        )
        failure_counts = np.arange(trial_count + 1)
        is_stopped = rule.is_decided(failure_counts, trial_count)
        is_wrong = (failure_counts < 0.05 * trial_count) == (wrong_verdict == "holds")
        error_probability += continuation_probabilities[is_stopped & is_wrong].sum()
        continuation_probabilities[is_stopped] = 0
    assert min_error < error_probability <= 0.05


@pytest.mark.parametrize("failure_count", [0, 1, 5])
@pytest.mark.parametrize("row_count", [1, 136, 10_000])
def test_trial_count_to_hold_is_the_first_of_an_unbroken_range(row_count, failure_count):
    rule = DecisionRule(alpha=0.05 / row_count)
    trial_counts = np.arange(20 * failure_count + 1, 1000)
    holding = trial_counts[rule.is_decided(np.full_like(trial_counts, failure_count), trial_counts)]
    assert holding.tolist() == list(range(count_trials_to_hold(rule, failure_count), 1000))


@pytest.mark.parametrize(("p", "verdict"), [(0, "holds"), (0.01, "holds"), (0.2, "fails")])
def test_sampling_stops_at_first_deciding_trial(p, verdict):
    case, rule = make_case(check_bernoulli, p=p), DecisionRule(alpha=0.01)
    row = run_trials(case, rule)
    assert row.verdict == verdict
    assert row.interval[0] <= p <= row.interval[1]
    assert (
        run_trials(case, DecisionRule(alpha=0.01, max_trials=row.trials - 1)).verdict
        == "inconclusive"
    )


def test_stopping_index_is_independent_of_batch_size():
    records, case = (
        make_bernoulli_records(np.random.default_rng(1), 0.02, 2000),
        make_case(check_bernoulli),
    )
    final_counts = set()
    for batch_size in (1, 7, 2000):
        stopping_rule = ClaimStoppingRule(case, DecisionRule(alpha=0.05))
        for start in range(0, 2000, batch_size):
            stopping_rule.add_records(records[start : start + batch_size])
        final_counts.add((stopping_rule.trial_count, stopping_rule.failure_count))
    assert len(final_counts) == 1
    assert final_counts.pop()[0] < 2000


def test_inconclusive_row_estimates_required_trial_count():
    rule = DecisionRule(alpha=0.05, trials=10, sequential=False)
    row = run_trials(make_case(check_bernoulli), rule, 10)
    assert row.verdict == "inconclusive"
    assert (
        row.trials_needed
        == math.ceil(math.log(0.025) / math.log(0.95))
        == count_trials_to_hold(rule)
    )


def test_precision_overrides_early_stopping_and_default_budget():
    row = run_trials(
        make_case(check_bernoulli, p=0.5), DecisionRule(alpha=0.05, precision=0.06), 5000
    )
    assert row.verdict == "fails"
    assert 0.059 < row.interval[1] - row.interval[0] <= 0.06
    assert row.trials > 2000


@pytest.mark.parametrize(
    ("stated", "p", "verdict", "delta"),
    [(0.25, 0.15, "holds", 0.25), (0.25, 0.4, "fails", 0.25), (1e-9, 0.03, "fails", 0.05)],
)
def test_stated_probability_is_failure_threshold(stated, p, verdict, delta):
    rule = DecisionRule(alpha=0.01).with_stated_probability(stated)
    assert (run_trials(make_case(check_bernoulli, p=p), rule).verdict, rule.delta) == (
        verdict,
        delta,
    )


def test_certified_constant_interval_covers_true_quantile():
    rng, case, true_quantile = (
        np.random.default_rng(2),
        make_case(check_exponential),
        stats.expon.ppf(0.95),
    )
    miss_count = 0
    for _ in range(200):
        required = rng.exponential(size=2000)
        flags = MET + VIOLATED * (required > 5)
        records = np.column_stack([flags, required, required, required, required, required])
        constant = summarize_trials(
            case, Outcomes(0, records, {"relation": "≤"}), DecisionRule(0.1)
        ).constant
        miss_count += not constant.low <= true_quantile <= constant.high
    assert miss_count <= 20


def test_verdict_changes_at_ends_of_certified_constant_interval():
    rule = DecisionRule(alpha=0.05, trials=400, sequential=False)
    interval = run_trials(make_case(check_exponential), rule, 400).constant
    values = interval.low - 1e-6, interval.low + 1e-6, interval.high - 1e-6, interval.high + 1e-6
    verdicts = [
        run_trials(make_case(check_exponential, C=Constant(C)), rule, 400).verdict for C in values
    ]
    assert verdicts == ["fails", "inconclusive", "inconclusive", "holds"]


def test_failing_constant_has_finite_upper_bound():
    row = run_trials(make_case(check_exponential, C=Constant(0.01)), DecisionRule(alpha=0.05))
    assert (row.verdict, row.constant.assumed) == ("fails", 0.01)
    assert row.constant.high > row.constant.low > 1


def test_unsatisfiable_bound_has_no_finite_certified_constant():
    @claim("unsatisfiable", cell=False)
    def check_unsatisfiable(t, C=Constant(1)):
        return at_most(1, C.map(lambda C: math.exp(-3 / C)))

    assert (
        run_trials(make_case(check_unsatisfiable), DecisionRule(alpha=0.05), 200).constant.high
        is None
    )


def test_conditional_claim_counts_only_trials_that_meet_condition():
    @claim("conditional", cell=False)
    def check_conditional(t, probability=0.0):
        suppose(t.rng().random() < probability, "x is small")
        return at_most(t.rng().random(), 0.5)

    rule = DecisionRule(alpha=0.05)
    row = run_trials(make_case(check_conditional, probability=0.25), rule)
    assert (row.verdict, row.judged) == ("holds", count_trials_to_hold(rule))
    assert row.trials == pytest.approx(4 * row.judged, rel=0.3)
    unjudged = run_trials(make_case(check_conditional), rule)
    assert (unjudged.verdict, unjudged.trials) == ("not-applicable", 300)
    assert unjudged.condition == "x is small"


def test_row_is_vacuous_only_if_every_trial_is_vacuous():
    @claim("vacuous", cell=False)
    def check_vacuous(t, nonvacuous_index=-1):
        return at_most(0, 0.5 if t.index == nonvacuous_index else 1.3, ceiling=1)

    vacuous_row = run_trials(make_case(check_vacuous), DecisionRule(alpha=0.05))
    assert (vacuous_row.verdict, vacuous_row.never_exercised) == ("vacuous", True)
    assert (
        run_trials(make_case(check_vacuous, nonvacuous_index=50), DecisionRule(alpha=0.05)).verdict
        == "holds"
    )


def test_nan_is_error_only_before_stopping_index():
    @claim("nan", cell=False)
    def check_nan(t, nan_index=0):
        return at_most(math.nan if t.index == nan_index else 0, 1)

    row = run_trials(make_case(check_nan, nan_index=17), DecisionRule(alpha=0.05))
    assert (row.verdict, row.worst_trial) == ("error", 17)
    assert (
        run_trials(make_case(check_nan, nan_index=1500), DecisionRule(alpha=0.05)).verdict
        == "holds"
    )


@pytest.mark.parametrize("p", [0.1, 0.3, 1])
def test_failing_row_requests_few_trials_after_its_stopping_index(p):
    records = make_bernoulli_records(np.random.default_rng(0), p, 2000)
    reference, stopping_rule = (
        ClaimStoppingRule(make_case(check_exponential), DecisionRule(alpha=0.01)) for _ in range(2)
    )
    reference.add_records(records)
    requested_count = 1  # The scheduler times one trial first.
    while not stopping_rule.is_stopped:
        stopping_rule.add_records(records[stopping_rule.trial_count : requested_count])
        requested_count = max(requested_count, stopping_rule.target_trial_count)
    assert stopping_rule.trial_count == reference.trial_count
    assert requested_count <= 1.5 * reference.trial_count
