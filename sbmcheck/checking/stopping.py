"""The rules that turn violation counts into a verdict, and that stop a row's trials."""

import math
from bisect import bisect_left
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from sbmcheck.checking.case import Case
from sbmcheck.checking.records import MET, VIOLATED, has_flag
from sbmcheck.engine.batch import Records
from sbmcheck.engine.options import DEFAULT_MAX_TRIALS
from sbmcheck.stats.intervals import (
    MAX_TRIAL_ESTIMATE,
    compute_clopper_pearson,
    compute_confidence_sequence,
    find_min_count,
    is_excluded,
)

type Decision = Literal["holds", "fails", "inconclusive"]
type Counts = NDArray[np.integer]

# A row stops as not applicable if none of this many trials meets the claim's condition.
MAX_UNMET_CONDITION_TRIALS = 300
# Computing an interval costs more than a cheap trial, so its width is checked at these multiples.
WIDTH_CHECK_INTERVAL = 10
# A failing row requests at least this many more trials, since a batch costs as much as cheap ones.
MIN_REQUEST_SIZE = 16


@dataclass(frozen=True)
class DecisionRule:
    """The error levels and the trial budget of one row."""

    alpha: float
    """The row's share of the run's α."""
    delta: float = 0.05
    trials: int | None = None
    max_trials: int | None = None
    precision: float | None = None
    sequential: bool = True
    """Whether to use the confidence sequence. Clopper-Pearson needs `trials` fixed in advance."""
    stated_probability: float | None = None

    def with_stated_probability(self, probability: float | None) -> DecisionRule:
        """Return the rule for a claim that states `probability`, which replaces δ if larger."""
        delta = max(self.delta, probability or 0)
        return replace(self, stated_probability=probability, delta=delta)

    def divide_alpha(self, row_count: int) -> DecisionRule:
        """Return the rule of each of `row_count` rows that share α, by Bonferroni's inequality."""
        return replace(self, alpha=self.alpha / max(row_count, 1))

    @property
    def failure_threshold(self) -> float:
        """The violation probability above which the row fails."""
        return self.delta if self.stated_probability is None else self.stated_probability

    @property
    def undecided_budget(self) -> int:
        """The trial count from which a row may stop without a verdict."""
        return self.max_trials or DEFAULT_MAX_TRIALS

    @property
    def budget(self) -> float:
        """The most trials that a row may use. `precision` overrides only the default."""
        return (
            self.trials or self.max_trials or (math.inf if self.precision else DEFAULT_MAX_TRIALS)
        )

    def compute_interval(self, failure_count: float, trial_count: float) -> tuple[float, float]:
        """Return a confidence interval for the violation probability, at level 1 − `alpha`."""
        method = compute_confidence_sequence if self.sequential else compute_clopper_pearson
        return method(failure_count, trial_count, self.alpha)

    def decide_interval(self, interval: tuple[float, float]) -> Decision:
        """Return the verdict for a violation probability that lies in `interval`."""
        low, high = interval
        if low > self.failure_threshold:
            return "fails"
        return "holds" if high <= self.delta else "inconclusive"

    def decide_counts(self, failure_count: float, trial_count: float) -> Decision:
        """Return the verdict for `failure_count` violations in `trial_count` trials."""
        return self.decide_interval(self.compute_interval(failure_count, trial_count))

    def is_decided(self, failure_counts: Counts, trial_counts: Counts) -> NDArray[np.bool]:
        """Return, for each pair of counts, whether the confidence sequence gives a verdict."""
        delta, threshold = self.delta, self.failure_threshold
        holds = failure_counts < delta * trial_counts
        holds &= is_excluded(failure_counts, trial_counts, delta, self.alpha)
        fails = failure_counts > threshold * trial_counts
        fails &= is_excluded(failure_counts, trial_counts, threshold, self.alpha)
        return holds | fails


@lru_cache(maxsize=4096)
def count_trials_to_hold(rule: DecisionRule, failure_count: int = 0) -> int:
    """Return the smallest trial count that certifies δ with `failure_count` violations."""

    def certifies_delta(trial_count: int) -> bool:
        return rule.compute_interval(failure_count, trial_count)[1] <= rule.delta

    return int(min(find_min_count(certifies_delta, failure_count + 1), MAX_TRIAL_ESTIMATE))


@lru_cache(maxsize=4096)
def estimate_trials_to_decide(rule: DecisionRule, failure_count: int, trial_count: int) -> float:
    """Return the trial count that gives a verdict at the observed violation rate, or infinity."""
    rate = failure_count / max(trial_count, 1)

    def gives_verdict(total: int) -> bool:
        return rule.decide_counts(rate * total, total) != "inconclusive"

    return find_min_count(gives_verdict, trial_count + 1)


@lru_cache(maxsize=4096)
def find_critical_counts(rule: DecisionRule, trial_count: int) -> tuple[int, int]:
    """Return the largest violation count that holds, and the smallest that fails.

    They are -1 and `trial_count + 1` respectively if no count gives that verdict.
    """

    def decide_count(failure_count: int) -> Decision:
        return rule.decide_counts(failure_count, trial_count)

    counts = range(trial_count + 1)
    max_holding = bisect_left(counts, True, key=lambda count: decide_count(count) != "holds") - 1
    min_failing = bisect_left(counts, True, key=lambda count: decide_count(count) == "fails")
    return max_holding, min_failing


class ClaimStoppingRule:
    """Counts a claim's violations, and stops at the first trial that decides the row."""

    def __init__(self, case: Case, rule: DecisionRule) -> None:
        self.measurement, self.rule = case, rule
        self.trial_count = self.judged_count = self.failure_count = 0
        self.is_stopped = False
        # The interval of a certified constant is unbounded until there are enough trials to hold.
        needs_upper_bound = case.claim.constant_name and not rule.trials
        self.min_judged_count = count_trials_to_hold(rule) if needs_upper_bound else 0

    @property
    def target_trial_count(self) -> int:
        rule = self.rule
        if self.is_stopped:
            return self.trial_count
        if rule.trials:
            return rule.trials
        if self.failure_count > rule.delta * self.judged_count:
            # The row is likely to fail long before it could hold, and later trials are wasted.
            additional_count = max(
                self.min_judged_count - self.judged_count, self.trial_count // 2, MIN_REQUEST_SIZE
            )
        else:
            additional_count = count_trials_to_hold(rule, self.failure_count) - self.judged_count
        if additional_count <= 0 or self.judged_count < self.trial_count:
            additional_count = max(additional_count, self.trial_count // 2, 1)
        return int(min(self.trial_count + additional_count, rule.budget))

    def add_records(self, records: Records) -> None:
        """Count the next trials' `records`, up to the stopping index if it is among them."""
        if self.is_stopped or not len(records):
            return
        trial_counts = self.trial_count + np.arange(1, len(records) + 1)
        judged_counts = self.judged_count + np.cumsum(has_flag(records, MET))
        failure_counts = self.failure_count + np.cumsum(has_flag(records, VIOLATED))
        stopping_index = self._find_stopping_index(trial_counts, judged_counts, failure_counts)
        self.is_stopped = stopping_index is not None
        last_index = -1 if stopping_index is None else stopping_index
        self.trial_count = int(trial_counts[last_index])
        self.judged_count = int(judged_counts[last_index])
        self.failure_count = int(failure_counts[last_index])

    def _find_stopping_index(
        self, trial_counts: Counts, judged_counts: Counts, failure_counts: Counts
    ) -> int | None:
        rule = self.rule
        if rule.trials:
            return _find_first_true(trial_counts >= rule.trials)
        is_inapplicable = (judged_counts == 0) & (trial_counts >= MAX_UNMET_CONDITION_TRIALS)
        is_at_budget = trial_counts >= rule.undecided_budget
        is_decided = rule.is_decided(failure_counts, judged_counts)
        may_stop = is_at_budget | (is_decided & (judged_counts >= self.min_judged_count))
        if rule.precision is None:
            return _find_first_true(is_inapplicable | may_stop)
        must_stop = is_inapplicable | (trial_counts >= rule.budget)
        is_width_checked = may_stop & (trial_counts % WIDTH_CHECK_INTERVAL == 0)
        for index in np.flatnonzero(must_stop | is_width_checked):
            low, high = rule.compute_interval(failure_counts[index], judged_counts[index])
            if must_stop[index] or high - low <= rule.precision:
                return int(index)
        return None


def _find_first_true(mask: NDArray[np.bool]) -> int | None:
    return int(mask.argmax()) if mask.any() else None
