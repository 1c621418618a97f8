import math
from fractions import Fraction
from itertools import product

import mpmath
import numpy as np
import pytest

from sbmcheck import InputError
from sbmcheck.core import Model, sample
from sbmcheck.stats.oracle import compute_renyi_divergence, oracle_error


def enumerate_error(size, p, q, k):
    def list_masses(trials, rate):
        counts = range(trials + 1)
        return [(x, math.comb(trials, x) * rate**x * (1 - rate) ** (trials - x)) for x in counts]

    error = 0
    for outcome in product(list_masses(size - 1, p), *[list_masses(size, q)] * (k - 1)):
        counts, weights = zip(*outcome, strict=True)
        p_correct = Fraction(int(counts[0] == max(counts)), counts.count(max(counts)))
        error += math.prod(weights) * (1 - p_correct)
    return float(error)


@pytest.mark.parametrize(
    ("size", "p", "q", "k"),
    [
        (6, "1/2", "1/5", 2),
        (5, "3/5", "1/10", 4),
        (4, "1/3", "0", 3),
        (4, "0", "0", 3),
        (4, "1", "1", 2),
        (60, "99/100", "1/100", 2),
    ],
)
def test_oracle_error_matches_enumeration(size, p, q, k):
    p, q = Fraction(p), Fraction(q)
    expected = enumerate_error(size, p, q, k)
    assert oracle_error(size, float(p), float(q), k) == pytest.approx(expected, rel=1e-9, abs=0)


@pytest.mark.parametrize("model", [Model(50_000, 5, 1), Model(100_000, 24, 6, 4)])
def test_oracle_error_matches_simulation(model):
    rng = np.random.default_rng(0)
    counts = sample(model, rng).count_neighbours(model.labels, model.k)
    error = np.mean((counts + rng.random(counts.shape)).argmax(axis=1) != model.labels)
    # An edge affects two vertices, which at most doubles the variance.
    standard_error = math.sqrt(2 * error / model.vertices)
    expected = oracle_error(model.sizes[0], model.p, model.q, model.k)
    assert abs(error - expected) < 4 * standard_error


def test_the_oracle_attains_the_minimax_exponent():
    size, p, q = 10**9, 1000e-9, 200e-9
    exponent = -math.log(oracle_error(size, p, q))
    assert 1 < exponent / (size * compute_renyi_divergence(p, q)) < 1.02


def test_oracle_error_rejects_q_above_p():
    with pytest.raises(InputError, match="q ≤ p"):
        oracle_error(10, 0.1, 0.2)


@pytest.mark.parametrize(
    ("p", "q"), [(0.5, 0.4), (3e-17, 1e-17), (1, 0.5), (0.2, 0), (1, 0), (0, 0)]
)
def test_divergence_agrees_with_its_definition(p, q):
    with mpmath.workdps(60):
        x, y = mpmath.mpf(p), mpmath.mpf(q)
        expected = float(-2 * mpmath.log(mpmath.sqrt(x * y) + mpmath.sqrt((1 - x) * (1 - y))))
    assert compute_renyi_divergence(p, q) == pytest.approx(expected, rel=1e-12, abs=0)
