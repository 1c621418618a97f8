"""Regression tests of the built-in algorithms. Re-record with pytest --sbm-update-baselines."""

from pathlib import Path

import pytest

from sbmcheck.core.algorithms import BUILT_IN
from sbmcheck.testing import assert_no_regression

# At each cell the algorithm misplaces some vertices but fewer than half, so that a regression
# is measurable. These trial counts certify only a wide margin. Shared random numbers make nearly
# every difference zero, so the test also bounds the observed difference.
OPTIONS_BY_ALGORITHM = {
    "spectral": {"n": 150, "a": 10, "b": 2, "trials": 100},
    "spectral-partition": {"n": 150, "a": 10, "b": 2, "trials": 100},
    "partition": {"n": 150, "a": 12, "b": 2, "trials": 100},
    "k-partition-printed": {"n": 400, "a": 60, "b": 2, "trials": 25},
    "k-partition": {"n": 600, "a": 120, "b": 20, "k": 3, "trials": 25},
    "auto": {"n": 300, "a": 24, "b": 4, "k": 3, "trials": 100},
    "leiden": {"n": 60, "a": 12, "b": 3, "trials": 50},
    "walktrap": {"n": 60, "a": 12, "b": 3, "trials": 50},
    "infomap": {"n": 60, "a": 7, "b": 1, "trials": 15},
    "spinglass": {"n": 30, "a": 10, "b": 3, "trials": 25},
}


@pytest.mark.parametrize("name", BUILT_IN)
def test_built_in_algorithm_has_no_regression(name):
    baseline_path = Path(__file__).parent / "baselines" / f"{name}.json"
    for row in assert_no_regression(
        baseline_path, name, jobs=1, margin=0.25, **OPTIONS_BY_ALGORITHM[name]
    ):
        assert row.difference <= 0.002
        assert 0 < row.base_error < 0.5
