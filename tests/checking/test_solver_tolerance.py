"""The solver tolerance widens certified constants, and changes no trial's outcome."""

import numpy as np
import pytest

import sbmcheck
from sbmcheck import Cell, Trial, at_most, claim, suppose
from sbmcheck.claims.chapter3 import noise
from sbmcheck.claims.two_blocks import noise_norm
from sbmcheck.core import BlockMean
from sbmcheck.errors import InputError

pytestmark = pytest.mark.usefixtures("no_workers")

CELL, TRIAL_COUNT = {"n": 40, "a": 20, "b": 5}, 100


@pytest.fixture(scope="module")
def norms():
    cell = Cell(**CELL)
    mean = BlockMean.from_model(cell.model).toarray()
    matrices = [Trial(cell, index).adjacency.toarray() - mean for index in range(TRIAL_COUNT)]
    return abs(np.linalg.eigvalsh(matrices)).max(axis=1)


def check_norm(name="corollary-3", **options):
    return sbmcheck.check(name, **CELL, method="sample", trials=TRIAL_COUNT, **options)


@pytest.mark.parametrize("tolerance", [None, 0, 1e-3, 0.3])
def test_outcomes_match_lapack_when_the_bound_is_among_the_norms(tolerance, norms):
    bound = np.median(norms)
    results = check_norm(settings={"C": bound / 5}, solver_tolerance=tolerance)
    assert results.get_trials("corollary-3").violated.tolist() == (norms > bound).tolist()


def test_condition_among_the_norms_is_refined(norms):
    threshold = float(np.median(norms))

    @claim("conditional")
    def conditional(t):
        suppose(noise_norm(t, 20) <= threshold, "a small norm")
        return at_most(0, 1)

    trials = check_norm(conditional, solver_tolerance=0.3).get_trials("conditional")
    assert trials.judged.tolist() == (norms <= threshold).tolist()


@pytest.mark.parametrize(("tolerance", "radius"), [(None, 0.005), (1e-3, 1e-3), (0.1, 0.1)])
def test_certified_constant_contains_the_exact_one_within_the_radius(tolerance, radius):
    exact, certified = (check_norm(solver_tolerance=each)[0].constant for each in (0, tolerance))
    assert exact.high < certified.high <= (1 + radius) * exact.high * (1 + 1e-5)
    assert exact.low / (1 + radius + 1e-4) <= certified.low < exact.low


def test_curve_is_centred_on_the_estimates_and_not_on_their_ranges(norms):
    (row,) = check_norm()
    for point in row.curve[:-2]:
        assert abs(norms / 5 - point.threshold).min() < 1e-3 * point.threshold


def test_resume_and_replay_keep_the_tolerance(tmp_path):
    results = check_norm(solver_tolerance=0.3, out=tmp_path)
    assert "--solver-tolerance 0.3" in results.get_check_command(results[0])
    resumed = sbmcheck.check(out=tmp_path, resume=True)
    assert (resumed.study.solver_tolerance, resumed.rows) == (0.3, results.rows)
    replayed = sbmcheck.replay(tmp_path, "corollary-3", trial=3)
    assert replayed.statistic == replayed.recorded
    with pytest.raises(InputError, match=r"solver tolerance was 0\.3 and is now 0\.001"):
        sbmcheck.check(out=tmp_path, resume=True, solver_tolerance=1e-3)


def test_resume_detects_a_change_smaller_than_the_tolerance(tmp_path, monkeypatch):
    check_norm(solver_tolerance=0.5, settings={"C": 9}, out=tmp_path)
    monkeypatch.setattr(noise, "noise_norm", lambda t, factor: 1.02 * noise_norm(t, factor))
    with pytest.raises(InputError, match="gives other values"):
        sbmcheck.check(out=tmp_path, resume=True)


@pytest.mark.parametrize("tolerance", [-0.1, 1, float("nan")])
def test_invalid_tolerance_is_rejected(tolerance):
    with pytest.raises(InputError, match=r"solver.tolerance"):
        check_norm(solver_tolerance=tolerance)
