"""The means of sampled statistics, compared with those of an independent implementation."""

from math import hypot

import pytest

import sbmcheck

# (n, a, b, k): each claim's mean statistic, and its standard error.
REFERENCE_MEANS = {
    (1000, 6, 4, 2): {
        "corollary-3": (6.61755, 0.00572),
        "lemma-6": (0.998522, 0.000191),
        "theorem-5": (0.48156, 0.00142),
        "eq-3.65": (0.49526, 0.000811),
        "lemma-10": (0.36653, 0.00127),
    },
    (1000, 10, 2, 2): {
        "corollary-3": (7.16973, 0.00591),
        "lemma-6": (0.459632, 0.000938),
        "theorem-5": (0.01303, 0.000283),
        "eq-3.65": (0.16531, 0.00156),
        "lemma-10": (0.16995, 0.00101),
    },
    (1000, 20, 5, 2): {
        "corollary-3": (10.0738, 0.00483),
        "lemma-6": (0.341222, 0.000638),
        "theorem-5": (0.00129, 8.68e-05),
        "eq-3.65": (0.0253, 0.000427),
        "lemma-10": (0.06291, 0.000627),
    },
    (1000, 50, 10, 2): {
        "corollary-3": (15.2114, 0.00569),
        "lemma-6": (0.191549, 0.000332),
        "theorem-5": (0.0, 0.0),
        "eq-3.65": (0.00034, 5.36e-05),
        "lemma-10": (0.00946, 0.000247),
    },
    (8000, 10, 2, 2): {
        "corollary-3": (7.23694, 0.00463),
        "lemma-6": (0.464368, 0.000559),
        "theorem-5": (0.013975, 0.000167),
        "eq-3.65": (0.164896, 0.000821),
        "lemma-10": (0.167725, 0.000611),
    },
    (4800, 150, 15, 3): {
        "lemma-11": (6.86533, 0.00723),
        "lemma-12": (0.493155, 0.00124),
    },
    (4800, 400, 40, 6): {
        "lemma-11": (8.58838, 0.00567),
        "lemma-12": (0.475406, 0.000914),
    },
}


@pytest.mark.parametrize("cell", REFERENCE_MEANS, ids=str)
def test_means_agree_within_four_standard_errors(cell):
    expected = REFERENCE_MEANS[cell]
    axes = dict(zip("nabk", cell, strict=True))
    results = sbmcheck.check(*expected, **axes, method="sample", trials=200, jobs=1)
    assert {row.claim for row in results.rows} == set(expected)
    for row in results.rows:
        mean, standard_error = expected[row.claim]
        tolerance = 4 * hypot(row.statistic.se, standard_error)
        assert abs(row.statistic.mean - mean) <= tolerance, row.claim
