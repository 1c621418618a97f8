"""Deciding whether a row has an estimate that can be trusted, and saying why if it has none."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sbmcheck.checking.case import Case
from sbmcheck.checking.evaluation import Analysis
from sbmcheck.checking.records import BOUND, VACUOUS, VIOLATED, has_flag, select_judged
from sbmcheck.engine.batch import DEPENDENT_TRIALS, Outcomes
from sbmcheck.formatting import format_interval, format_lower_bound, format_number
from sbmcheck.rare_events.results import TailStatus
from sbmcheck.rare_events.splitting import Plan
from sbmcheck.reporting.sentences import VACUOUS_CLAUSE
from sbmcheck.results.evidence import AnalysisError, InterruptedAnalysis, UnmetPremise
from sbmcheck.stats.replicates import Estimates, count_effective_replicates

# With fewer, a few replicates dominate the mean, which then tends to be too low.
MIN_EFFECTIVE_REPLICATES = 8
# Sampling error alone puts an estimate a little outside a tight law.
LAW_TOLERANCE_FACTOR = 2
SCORE_NAMES = frozendict(importance="importance", excess="excess over the bound")


class Diagnosis(NamedTuple):
    status: TailStatus
    reason: str | None


def find_unsupported_cause(case: Case) -> str | None:
    """Return why the claim of `case` has no tail that splitting can estimate, or None."""
    if case.claim.exact:
        return "it is computed exactly, with no random graph"
    if case.claim.expectation:
        return "it bounds a mean, so it has no violation probability"
    if not case.claim.cell:
        return "it has cell=False, so it has no graph to resample"
    if case.claim.model:
        return "it has its own sampler, whose graphs cannot be resampled in part"
    if case.cell and case.cell.model.hubs:
        return "hub_degree makes edges dependent, and splitting resamples them independently"
    return None


def find_fixed_bound(plain: Outcomes) -> float | None:
    """Return the bound if all of the judged ordinary trials have the same one."""
    bounds = set(select_judged(plain.records)[:, BOUND]) if plain.stop else set()
    return float(bounds.pop()) if len(bounds) == 1 else None


def diagnose_before_splitting(analysis: Analysis, plain: Outcomes) -> Diagnosis | None:
    """Return the status that the analysis or the ordinary trials give, or None if they do not."""
    match analysis.evidence:
        case UnmetPremise(premise=premise):
            return Diagnosis("not-applicable", f"needs {premise}")
        case AnalysisError(message=message):
            return Diagnosis("error", f"before any trial: {message}")
        case InterruptedAnalysis():
            return Diagnosis("interrupted", "no trial was run")
    if plain.failure is not None:
        prefix = "" if plain.metadata.get(DEPENDENT_TRIALS) else f"trial {plain.stop}: "
        return Diagnosis("error", prefix + plain.failure)
    # A random bound that is usually vacuous may not be so in the tail.
    if find_fixed_bound(plain) is not None:
        is_vacuous = has_flag(plain.records, VACUOUS) & ~has_flag(plain.records, VIOLATED)
        if is_vacuous.all():
            return Diagnosis("vacuous", VACUOUS_CLAUSE)
    return None


def is_well_estimated(estimates: Estimates) -> bool:
    return count_effective_replicates(estimates) >= MIN_EFFECTIVE_REPLICATES


@dataclass(frozen=True)
class Diagnostics:
    """The tests of a finished run. All but `estimate` concern P(condition and event)."""

    plan: Plan
    stage_estimates: Estimates
    """By replicate and stage."""
    cross_check_estimates: Estimates
    cross_check_bound: float
    estimate: float | None
    law_interval: tuple[float, float] | None

    def diagnose_splitting(self) -> Diagnosis:
        estimates, means = self.stage_estimates[:, -1], self.stage_estimates.mean(axis=0)
        # Every violation passes every level, so the deepest level that was reached bounds it too.
        if self.cross_check_bound > np.min(means, initial=1, where=means > 0):
            return Diagnosis("unreliable", f"splitting missed {self._describe_cross_check()}")
        if is_well_estimated(estimates):
            return self._compare_with_law()
        match self.plan.ending:
            case "budget":
                return Diagnosis(
                    "not-reached", "it needs more levels than --max-evaluations allows"
                )
            case "unmet":
                return Diagnosis("unreliable", "too few graphs meet the claim's condition")
            case "stalled":
                return Diagnosis("unreliable", self._describe_stall())
        effective_count = format_lower_bound(count_effective_replicates(estimates), 2)
        reason = (
            f"the {len(estimates)} replicates disagree, as when chains mix badly: their effective "
            f"number is {effective_count}, and {MIN_EFFECTIVE_REPLICATES} are needed. A larger "
            "--max-evaluations may help"
        )
        return Diagnosis("unreliable", reason)

    def _compare_with_law(self) -> Diagnosis:
        low, high = self.law_interval or (0, 1)
        if low / LAW_TOLERANCE_FACTOR <= (self.estimate or 0) <= high * LAW_TOLERANCE_FACTOR:
            return Diagnosis("estimated", None)
        law = format_interval(low, high)
        return Diagnosis("unreliable", f"splitting disagrees with the exact law, {law}")

    def _describe_cross_check(self) -> str:
        return (
            "violations that have an unusual vertex or edge count, whose probability is at least "
            f"{format_lower_bound(self.cross_check_bound, 2)}"
        )

    def _describe_stall(self) -> str:
        name, value = SCORE_NAMES.get(self.plan.axis, "statistic"), self.plan.stalled_value
        sentences = [f"splitting stalled, as the {name} stayed at {format_number(value)}"]
        if self.plan.axis != "importance":
            sentences.append("If it is a count, give the claim an importance function")
        if is_well_estimated(self.cross_check_estimates):
            sentences.append(f"The cross-check found {self._describe_cross_check()}")
        return ". ".join(sentences)
