"""Claims about an expectation: the interval for the mean, and the rule that stops its trials."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Literal

import numpy as np

from sbmcheck.authoring.bounds import at_least, at_most
from sbmcheck.authoring.precision import RELATIVE_TOLERANCE
from sbmcheck.authoring.trial import Trial
from sbmcheck.checking.case import Case
from sbmcheck.checking.records import (
    BOUND,
    CEILING,
    FLOOR,
    STATISTIC,
    has_other_relation,
    select_judged,
)
from sbmcheck.checking.stopping import MAX_UNMET_CONDITION_TRIALS, Decision, DecisionRule
from sbmcheck.engine.batch import MeasurementWrapper, Metadata, Records
from sbmcheck.engine.options import MAX_TRIAL_COUNT
from sbmcheck.engine.session import Session
from sbmcheck.engine.stopping import GroupSequentialRule
from sbmcheck.results.evidence import CompleteSample, SamplingEvidence
from sbmcheck.results.row import CertifiedConstant, Relation, convert_nonfinite_to_none
from sbmcheck.stats.intervals import GENERAL_MIXTURE, BoundedSample
from sbmcheck.stats.paired import list_looks

FIXED_COLUMNS = frozendict(bound=BOUND, floor=FLOOR, ceiling=CEILING)
# A random bound that seldom varies would give a false refutation. This many trials reveal one that
# varies in 1% of them, with probability 0.95.
MIN_REFUTING_TRIALS = 300


@dataclass(frozen=True, eq=False)
class MeanTest:
    """The test of a mean against its bound. Each end of the interval has half of `alpha`."""

    records: Records
    """The records of the judged trials, of which there is at least one."""
    alpha: float

    @property
    def bound(self) -> float:
        return float(self.records[0, BOUND])

    @cached_property
    def sample(self) -> BoundedSample:
        floor, ceiling = self.records[0, [FLOOR, CEILING]].tolist()
        values = self.records[:, STATISTIC].clip(floor, ceiling)
        return BoundedSample.from_observations(
            values, floor=floor, ceiling=ceiling, mixture=GENERAL_MIXTURE
        )

    def describe_variation(self) -> str | None:
        """Return the error message if the bound, the floor or the ceiling is itself random."""
        for name, column in FIXED_COLUMNS.items():
            values = self.records[:, column]
            is_equal = np.isclose(values, values[0], rtol=RELATIVE_TOLERANCE, atol=0)
            if not is_equal.all():
                return (
                    f"the {name} of a mean must be the same in every trial, but it was "
                    f"{values[0]:.10g} and then {values[is_equal.argmin()]:.10g}. "
                    "Only the left side may be random"
                )
        return None

    def describe_other_relation(self, relation: Relation) -> str | None:
        """Return the error message if some trial asserts another relation than `relation`."""
        if not has_other_relation(self.records, relation):
            return None
        return (
            f"the relation of a mean must be the same in every trial, but it was {relation} in "
            "only some. Write one claim for each of at_most, at_least and equal_to"
        )

    @cached_property
    def _excludes(self) -> tuple[bool, bool]:
        """Whether the mean is shown to be below the bound, and whether above it."""
        return (
            self.sample.has_mean_below(self.bound, self.alpha / 2),
            (-self.sample).has_mean_below(-self.bound, self.alpha / 2),
        )

    @property
    def is_decided(self) -> bool:
        return any(self._excludes)

    def decide_verdict(self, relation: Relation) -> Decision:
        if not self.is_decided:
            return "inconclusive"
        is_below, _ = self._excludes
        return "holds" if relation == ("≤" if is_below else "≥") else "fails"

    def compute_interval(self) -> tuple[float, float]:
        """Return bounds on the mean. An end is infinite without the `floor` or the `ceiling`."""
        low = -(-self.sample).compute_upper_bound(self.alpha / 2) + 0.0
        high = self.sample.compute_upper_bound(self.alpha / 2)
        # Bisection can stop just short of a bound that the verdict excludes.
        is_below, is_above = self._excludes
        return (
            max(low, math.nextafter(self.bound, math.inf)) if is_above else low,
            min(high, self.bound) if is_below else high,
        )

    def get_relative_gap(self) -> float:
        """Return the smallest fraction of the trials that could move the mean past its bound."""
        width = self.sample.ceiling - self.sample.floor
        return abs(self.sample.mean - self.bound) / width if width else 0.0

    def find_missing_limit(self) -> Literal["floor", "ceiling"] | None:
        """Return the limit that is needed to confirm the observed side of the bound, if absent."""
        sample = self.sample
        if sample.mean > self.bound:
            return "floor" if sample.floor == -math.inf else None
        return "ceiling" if sample.ceiling == math.inf else None

    def estimate_trials_to_decide(self) -> float:
        """Return the judged trial count that gives a verdict if this distribution persists."""
        return min(
            self.sample.estimate_size_needed(self.bound, self.alpha / 2),
            (-self.sample).estimate_size_needed(-self.bound, self.alpha / 2),
        )


def create_mean_stopping_rule(case: Case, rule: DecisionRule) -> GroupSequentialRule[Case]:
    """Return the rule that tests a mean at geometrically spaced trial counts."""
    if rule.trials:
        return GroupSequentialRule(case, [rule.trials], lambda _: True)
    looks = list_looks(int(min(rule.budget, MAX_TRIAL_COUNT)))
    return GroupSequentialRule(case, looks, partial(_should_stop, case, rule))


def _should_stop(case: Case, rule: DecisionRule, records: Records) -> bool:
    if not len(judged := select_judged(records)):
        return len(records) >= MAX_UNMET_CONDITION_TRIALS
    test = MeanTest(judged, rule.alpha)
    is_unbounded = not np.isfinite([test.sample.floor, test.sample.ceiling]).any()
    if is_unbounded or test.describe_variation():
        return True
    can_refute = not (case.claim.asymptotic or case.claim.constant_name)
    is_premature = can_refute and len(judged) < MIN_REFUTING_TRIALS
    if (is_premature or not test.is_decided) and len(records) < rule.undecided_budget:
        return False
    if rule.precision is None:
        return True
    low, high = test.compute_interval()
    return not rule.precision < high - low < math.inf


@dataclass(frozen=True, eq=False)
class _BoundInversion(MeasurementWrapper):
    """Finds the constants at which a bound reaches the ends of the interval for the mean.

    The bound is code, so this evaluates one judged trial to obtain it.
    """

    measurement: Case
    sample: CompleteSample

    def measure_trial(self, trial: Trial, metadata: Metadata) -> Sequence[float]:
        case, sample = self.measurement, self.sample
        outcome = case.evaluate_trial(case.create_trial(sample.worst_trial or 0, trial.seed))
        compare, order = (at_least, -1) if outcome.relation == "≥" else (at_most, 1)

        def find_constant(mean: float | None) -> float:
            if mean is None or outcome.expression is None:
                return math.inf
            limits = {"floor": outcome.floor, "ceiling": outcome.ceiling}
            return compare(mean, outcome.expression, scale=1, **limits).required_constant_range[1]

        with case.enter_scope():
            return [*map(find_constant, sample.mean_interval or ())][::order]


def certify_mean_constants(
    samples: Mapping[Case, SamplingEvidence], session: Session
) -> dict[Case, CompleteSample]:
    """Return those of `samples` that bound a mean with a constant, with its certified interval."""
    inversions = [
        _BoundInversion(case, sample)
        for case, sample in samples.items()
        if isinstance(sample, CompleteSample) and sample.mean_interval and sample.constant
    ]
    if not inversions or session.is_interrupted:
        return {}
    results = session.compute_outcomes([(each, 1) for each in inversions], allow_partial=True)
    certified = {}
    for inversion, outcomes in zip(inversions, results, strict=True):
        if outcomes.stop and (constant := inversion.sample.constant):
            low, high = map(convert_nonfinite_to_none, outcomes.records[0])
            constant = CertifiedConstant(assumed=constant.assumed, low=low, high=high)
            certified[inversion.measurement] = inversion.sample.model_copy(
                update={"constant": constant}
            )
    return certified
