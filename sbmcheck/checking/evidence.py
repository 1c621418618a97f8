"""Computing evidence from an example, an exact law or stored trials."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from sbmcheck.authoring.bounds import Bound
from sbmcheck.authoring.constant import bracket_crossing
from sbmcheck.authoring.exact import Exact
from sbmcheck.checking.case import Case
from sbmcheck.checking.curve import compute_curve
from sbmcheck.checking.expectation import MeanTest, create_mean_stopping_rule
from sbmcheck.checking.records import (
    BOUND,
    GAVE_UP,
    MAX_REQUIRED_CONSTANT,
    MET,
    MIN_REQUIRED_CONSTANT,
    STATISTIC,
    TIGHTNESS,
    VACUOUS,
    VIOLATED,
    compute_relation_tightness,
    has_flag,
    has_other_relation,
    select_judged,
)
from sbmcheck.checking.stopping import (
    ClaimStoppingRule,
    DecisionRule,
    estimate_trials_to_decide,
    find_critical_counts,
)
from sbmcheck.core.model import Model
from sbmcheck.engine.batch import DEPENDENT_TRIALS, Metadata, Outcomes, Records
from sbmcheck.engine.stopping import GroupSequentialRule
from sbmcheck.results.evidence import (
    CompleteSample,
    Evidence,
    ExampleEvidence,
    FailedSample,
    InterruptedSample,
    LawEvidence,
    OversizedSample,
    SampleEvidence,
    SamplingEvidence,
    UnjudgedSample,
)
from sbmcheck.results.row import (
    CertifiedConstant,
    Counterexample,
    Histogram,
    MeanInterval,
    Statistic,
    Verdict,
    convert_nonfinite_to_none,
)

HISTOGRAM_BIN_COUNT = 24
# Cumulative counts are computed for this many trials at a time, to bound their memory.
CHUNK_SIZE = 2**16


def summarize_example(outcome: Bound, counterexample: Counterexample | None) -> ExampleEvidence:
    """Return the evidence from the result of `Case.evaluate_example`."""
    statistic = convert_nonfinite_to_none(outcome.statistic)
    return ExampleEvidence(
        verdict="fails" if outcome.violated else "inconclusive",
        relation=outcome.relation,
        bound=convert_nonfinite_to_none(outcome.bound),
        statistic=Statistic(mean=statistic, se=0, max=statistic, min=statistic),
        tightness=convert_nonfinite_to_none(outcome.tightness),
        counterexample=counterexample,
    )


def summarize_law(case: Case, model: Model | None, law: Exact, rule: DecisionRule) -> LawEvidence:
    """Return the evidence from the result of `Case.evaluate_law`."""
    interval = float(law.interval[0]), float(law.interval[1])
    mean = convert_nonfinite_to_none(law.statistic)
    verdict, constant = _decide_law(law, rule), None
    if case.claim.constant_name and not math.isnan(law.required_constant):
        required = convert_nonfinite_to_none(law.required_constant)
        constant = CertifiedConstant(assumed=case.working_constant, low=required, high=required)
    elif case.claim.constant_name and verdict == "fails":
        low = _find_max_failing_constant(case, model, rule)
        constant = CertifiedConstant(assumed=case.working_constant, low=low, high=None)
    return LawEvidence(
        verdict=verdict,
        interval=interval,
        mean_interval=(mean, mean) if case.claim.expectation and mean is not None else None,
        relation=law.relation,
        bound=convert_nonfinite_to_none(law.bound),
        statistic=None if mean is None else Statistic(mean=mean, se=0, max=None, min=None),
        expected=convert_nonfinite_to_none(law.expected),
        constant=constant,
        certificate=law.certificate,
        never_exercised=bool(law.never_exercised),
        failure_refutes=bool(law.refutes),
    )


def _decide_law(law: Exact, rule: DecisionRule) -> Verdict:
    return "vacuous" if law.vacuous else rule.decide_interval(law.interval)


def _find_max_failing_constant(case: Case, model: Model | None, rule: DecisionRule) -> float | None:
    """Return the largest constant at which the law gives `fails`, or None if every one does."""

    def is_not_failing(constant: float) -> bool:
        law = case.with_constant(constant).evaluate_law(model)
        return law is None or _decide_law(law, rule) != "fails"

    low, _ = bracket_crossing(is_not_failing, 1 / 2, case.working_constant)
    return convert_nonfinite_to_none(low)


def add_constant_limit(evidence: Evidence, case: Case, limit: float | None) -> Evidence:
    """Return `evidence` with `limit` in its constant, which it gains if it certifies none."""
    if limit is None or not isinstance(evidence, LawEvidence | SampleEvidence):
        return evidence
    assumed = case.working_constant
    constant = evidence.constant or CertifiedConstant(assumed=assumed, low=None, high=None)
    return evidence.model_copy(update={"constant": constant.model_copy(update={"limit": limit})})


def combine_with_law(sample: SamplingEvidence, law: LawEvidence) -> SamplingEvidence | LawEvidence:
    """Add the law's exact values to `sample`. If the trials do not fit in memory, use the law."""
    if isinstance(sample, OversizedSample):
        return law.model_copy(update={"sampling_error": sample.message})
    is_refutation = sample.verdict == "fails" and law.failure_refutes
    has_exact_constant = law.constant and law.constant.high is not None
    return sample.model_copy(
        update={
            "expected": law.expected,
            "constant": law.constant if has_exact_constant else sample.constant,
            "certificate": law.certificate if is_refutation else None,
        }
    )


def create_stopping_rule(
    case: Case, rule: DecisionRule
) -> ClaimStoppingRule | GroupSequentialRule[Case]:
    return (create_mean_stopping_rule if case.claim.expectation else ClaimStoppingRule)(case, rule)


def summarize_trials(case: Case, outcomes: Outcomes, rule: DecisionRule) -> SamplingEvidence:
    """Return the evidence from the stored `outcomes`, ignoring any after the stopping index."""
    stopping_rule = create_stopping_rule(case, rule)
    for start in range(0, len(outcomes.records), CHUNK_SIZE):
        stopping_rule.add_records(outcomes.records[start : start + CHUNK_SIZE])
    records = outcomes.records[: stopping_rule.trial_count]
    sample = _compute_statistics(records, outcomes.metadata)
    test = None
    if case.claim.expectation and sample.judged:
        test = MeanTest(select_judged(records), rule.alpha)
        if message := test.describe_variation() or test.describe_other_relation(sample.relation):
            return sample.extend_to(
                FailedSample, verdict="error", message=message, worst_trial=None
            )
    if stopping_rule.is_stopped:
        return _decide_sample(sample, case, records, test, rule, outcomes.metadata.get("condition"))
    if (message := outcomes.failure) is None:
        if case.claim.expectation:
            return sample.extend_to(InterruptedSample, mean_interval=test and _get_interval(test))
        # An interrupt is optional stopping, under which only the confidence sequence is valid.
        rule = replace(rule, sequential=True)
        interval = rule.compute_interval(sample.failures, sample.judged)
        curve = compute_curve(case, sample, records, rule)
        return sample.extend_to(InterruptedSample, interval=interval, curve=curve)
    if outcomes.metadata.get("too_large"):
        return sample.extend_to(OversizedSample, message=message)
    index = None if outcomes.metadata.get(DEPENDENT_TRIALS) else outcomes.stop
    return sample.extend_to(FailedSample, verdict="error", message=message, worst_trial=index)


def _compute_statistics(records: Records, metadata: Metadata) -> SampleEvidence:
    trial_count = len(records)
    judged_indices = np.flatnonzero(has_flag(records, MET) if trial_count else [])
    if not (judged_count := len(judged_indices)):
        return SampleEvidence(trials=trial_count, judged=0, failures=0)
    statistics, bounds = records[judged_indices, STATISTIC], records[judged_indices, BOUND]
    violated_indices = np.flatnonzero(has_flag(records, VIOLATED))
    candidate_indices = violated_indices if len(violated_indices) else judged_indices
    worst_index = candidate_indices[np.argmax(records[candidate_indices, TIGHTNESS])]
    with np.errstate(invalid="ignore", over="ignore"):
        deviation = statistics.std(ddof=1) if judged_count > 1 else math.nan
        statistic = Statistic(
            mean=convert_nonfinite_to_none(statistics.mean()),
            se=convert_nonfinite_to_none(deviation / math.sqrt(judged_count)),
            max=convert_nonfinite_to_none(statistics.max()),
            min=convert_nonfinite_to_none(statistics.min()),
        )
        bound = bounds[0] if (bounds == bounds[0]).all() else bounds.mean()
    relation = metadata["relation"]
    return SampleEvidence(
        trials=trial_count,
        judged=judged_count,
        failures=len(violated_indices),
        relation=relation,
        # The mean of upper and lower bounds is no bound.
        bound=None if has_other_relation(records, relation) else convert_nonfinite_to_none(bound),
        statistic=statistic,
        tightness=convert_nonfinite_to_none(records[worst_index, TIGHTNESS]),
        histogram=_compute_histogram(statistics[np.isfinite(statistics)]),
        worst_trial=int(worst_index),
        gave_up=int(has_flag(records, GAVE_UP).sum()),
        # If the bound is zero, a statistic of zero is exactly what the claim asserts.
        never_exercised=bool(not statistics.any() and bounds.any()),
    )


def _compute_histogram(values: Records) -> Histogram | None:
    if not len(values):
        return None
    low, high = float(values.min()), float(values.max())
    if not 0 < high - low < math.inf:
        return Histogram(low=low, high=high, counts=[len(values)])
    counts, _ = np.histogram((values - low) / (high - low), HISTOGRAM_BIN_COUNT, range=(0, 1))
    return Histogram(low=low, high=high, counts=counts.tolist())


def _decide_sample(
    sample: SampleEvidence,
    case: Case,
    records: Records,
    test: MeanTest | None,
    rule: DecisionRule,
    condition: str | None,
) -> CompleteSample | UnjudgedSample:
    """Add the verdict to a sample whose stopping rule has stopped. `test` is that of a mean."""
    if not sample.judged:
        return sample.extend_to(
            UnjudgedSample,
            verdict="not-applicable",
            condition=condition,
            condition_interval=rule.compute_interval(0, sample.trials),
        )
    fields = _decide_mean(sample, case, test) if test else _decide_rate(sample, case, records, rule)
    if not sample.failures and has_flag(records, VACUOUS).sum() == sample.judged:
        fields["verdict"] = "vacuous"
    if fields["verdict"] == "inconclusive":
        judged_needed = (
            test.estimate_trials_to_decide()
            if test
            else estimate_trials_to_decide(rule, sample.failures, sample.judged)
        )
        if judged_needed < math.inf:
            fields["trials_needed"] = math.ceil(judged_needed * sample.trials / sample.judged)
    return sample.extend_to(
        CompleteSample, **fields, condition=condition, target_width=rule.precision
    )


def _decide_rate(
    sample: SampleEvidence, case: Case, records: Records, rule: DecisionRule
) -> dict[str, Any]:
    """Return the fields that the violation rate of `sample` determines."""
    interval = rule.compute_interval(sample.failures, sample.judged)
    constant = None
    if case.claim.constant_name:
        constant = _certify_constant(select_judged(records), rule, case.working_constant)
    return {
        "verdict": rule.decide_interval(interval),
        "interval": interval,
        "curve": compute_curve(case, sample, records, rule),
        "constant": constant,
    }


def _decide_mean(sample: SampleEvidence, case: Case, test: MeanTest) -> dict[str, Any]:
    """Return the fields that the mean determines. `certify_mean_constants` narrows the constant."""
    verdict, constant = test.decide_verdict(sample.relation), None
    if case.claim.constant_name:
        assumed = case.working_constant
        low, high = (assumed if verdict == each else None for each in ("fails", "holds"))
        constant = CertifiedConstant(assumed=assumed, low=low, high=high)
    tightness = compute_relation_tightness(test.sample.mean, test.bound, sample.relation)
    return {
        "verdict": verdict,
        "tightness": convert_nonfinite_to_none(tightness),
        "mean_interval": _get_interval(test),
        "constant": constant,
        "missing_limit": test.find_missing_limit() if verdict == "inconclusive" else None,
    }


def _get_interval(test: MeanTest) -> MeanInterval:
    low, high = test.compute_interval()
    return convert_nonfinite_to_none(low), convert_nonfinite_to_none(high)


def _certify_constant(records: Records, rule: DecisionRule, assumed: float) -> CertifiedConstant:
    """Return the constants below which `records` give `fails`, and from which they give `holds`.

    A trial violates the bound at every constant below its required constant, so both ends are
    order statistics. The interval inverts the test, and no constant is fitted and then tested.
    """
    trial_count = len(records)
    lower_bounds = np.sort(records[:, MIN_REQUIRED_CONSTANT])[::-1]
    upper_bounds = np.sort(records[:, MAX_REQUIRED_CONSTANT])[::-1]

    def find_lower_end(rule: DecisionRule, default: float | None) -> float | None:
        _, min_failing = find_critical_counts(rule, trial_count)
        can_fail = min_failing <= trial_count
        return convert_nonfinite_to_none(lower_bounds[min_failing - 1]) if can_fail else default

    max_holding, _ = find_critical_counts(rule, trial_count)
    low_at_delta = None
    if rule.failure_threshold < rule.delta:
        low_at_delta = find_lower_end(replace(rule, stated_probability=None), default=0.0)
    return CertifiedConstant(
        assumed=assumed,
        low=find_lower_end(rule, default=None),
        high=convert_nonfinite_to_none(upper_bounds[max_holding]) if max_holding >= 0 else None,
        low_at_delta=low_at_delta,
    )
