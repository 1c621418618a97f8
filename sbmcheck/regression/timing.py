"""The paired time ratio, its interval, and the speed gate."""

import math
from dataclasses import dataclass

import numpy as np

from sbmcheck.engine.batch import Records
from sbmcheck.engine.stopping import GroupSequentialRule
from sbmcheck.regression.measurement import PairedMeasurement, split_scores
from sbmcheck.regression.metrics import Values
from sbmcheck.regression.results import TimeVerdict, Timing
from sbmcheck.stats.intervals import compute_median_upper_bound
from sbmcheck.stats.paired import list_looks

# Enough to decide unless more than 42% of the ratios lie on the other side of the limit.
DEFAULT_MAX_TIMING_TRIALS = 1000
# A coarse clock can measure 0 seconds.
MIN_SECONDS = 1e-9


def compute_time_ratios(records: Records) -> Values:
    """Return the candidate's time over the base's, as a geometric mean for each pair of trials.

    The algorithms run in opposite orders in the two trials, so the cost of running first cancels.
    """
    base, candidate = (np.maximum(each.seconds, MIN_SECONDS) for each in split_scores(records))
    ratios = candidate / base
    return np.asarray(np.sqrt(ratios[:-1:2] * ratios[1::2]))


@dataclass(frozen=True)
class SpeedRule:
    """A sequential sign test of the median time ratio, for one of `row_count` rows.

    A median ignores the trials that include compilation or that another process interrupts. The
    two ends of the interval use `alpha` as those of `PairedRule` do.
    """

    max_slowdown: float | None
    alpha: float
    row_count: int
    max_trials: int | None

    def create_stopping_rule(
        self, measurement: PairedMeasurement
    ) -> GroupSequentialRule[PairedMeasurement]:
        return GroupSequentialRule(
            measurement,
            list_looks(self.max_trials or DEFAULT_MAX_TIMING_TRIALS),
            lambda records: self.summarize_times(records).verdict != "inconclusive",
        )

    def summarize_times(self, records: Records) -> Timing:
        ratios = compute_time_ratios(records) if len(records) else np.empty(0)
        low = max(-compute_median_upper_bound(-ratios, self.alpha / self.row_count), 0)
        high = compute_median_upper_bound(ratios, self.alpha)
        return Timing(
            ratio=float(np.median(ratios)) if len(ratios) else None,
            interval=(low, high if high < math.inf else None),
            trials=len(records),
            verdict=self._decide_verdict(low, high),
        )

    def _decide_verdict(self, low: float, high: float) -> TimeVerdict | None:
        if self.max_slowdown is None:
            return None
        if low > self.max_slowdown:
            return "slower"
        return "within" if high <= self.max_slowdown else "inconclusive"
