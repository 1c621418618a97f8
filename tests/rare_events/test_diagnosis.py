import numpy as np
import pytest

from sbmcheck.rare_events.diagnosis import Diagnostics
from sbmcheck.rare_events.splitting import Plan

EQUAL = np.ones(20)
SKEWED = np.array([100, *[1] * 19])


@pytest.mark.parametrize(
    ("ending", "estimates", "cross_check_bound", "status", "reason"),
    [
        ("reached", 1e-8 * EQUAL, 0.9e-8, "estimated", ""),
        ("stalled", 1e-8 * EQUAL, 0, "estimated", ""),
        # The estimate, given a condition of probability 0.01, is above this bound.
        ("reached", 1e-8 * EQUAL, 1e-7, "unreliable", "splitting missed"),
        ("reached", 1e-8 * SKEWED, 0, "unreliable", "effective number is 1.4"),
        ("budget", 1e-8 * SKEWED, 0, "not-reached", "more levels"),
        ("budget", 0 * EQUAL, 1e-30, "not-reached", "more levels"),
        ("budget", 0 * EQUAL, 1e-4, "unreliable", "splitting missed"),
    ],
)
def test_the_status_follows_from_the_replicates_and_the_cross_check(
    ending, estimates, cross_check_bound, status, reason
):
    plan = Plan(stages=[], axis="bound", ending=ending, evaluation_count=0)
    stage_estimates = np.column_stack([1e-5 * EQUAL, estimates])
    estimate = estimates.mean() / 0.01
    diagnostics = Diagnostics(plan, stage_estimates, SKEWED, cross_check_bound, estimate, None)
    diagnosis = diagnostics.diagnose_splitting()
    assert diagnosis.status == status
    assert reason in (diagnosis.reason or "")
