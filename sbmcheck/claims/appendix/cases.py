"""Tables of cases for the appendix's statements, and finite distributions in exact arithmetic.

These statements have no cell. Each is evaluated on every case of a table, and reports the worst.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from fractions import Fraction
from itertools import product
from math import comb
from typing import Annotated, Any, NamedTuple

import numpy as np
from pydantic import Field

from sbmcheck import Bound, Certificate, Exact, InputError, suppose
from sbmcheck.claims.common import get_severity
from sbmcheck.claims.examples.strategies import DrawInteger, Example, make_strategy

# The exact distribution of a sum of more variables takes seconds to compute.
MAX_VARIABLE_COUNT = 1000

type BernoulliGroups = Sequence[Annotated[Sequence[float], Field(min_length=2, max_length=2)]]
"""Independent Bernoulli variables, as pairs [count, probability]. Examples call it `coins`."""

# Chernoff 3 requires every probability to be at most 1/2.
LOW_P_SUMS: list[BernoulliGroups] = [
    *([[count, p]] for count in (1, 2, 10, 100) for p in (0.01, 0.1, 0.3, 0.5)),
    [[20, 0.05], [20, 0.5]],
    [[5, 0.4], [50, 0.02]],
]
ALL_SUMS: list[BernoulliGroups] = [*LOW_P_SUMS, [[10, 0.9]], [[100, 0.75]], [[3, 0.99], [30, 0.1]]]

SUM_METHOD = (
    "The tail is an exact fraction, for a sum of independent Bernoulli variables in groups of "
    "[how many, their probability]."
)
SUM_SNIPPET = """import numpy as np
from scipy.stats import poisson_binom

p = np.concatenate([[chance] * count for count, chance in coins])
mu, variance, S = p.sum(), p @ (1 - p), np.arange(len(p) + 1)
P = lambda margin: poisson_binom.pmf(S, p)[margin >= -1e-9].sum()  # P(margin ≥ 0)
"""


def make_cases(**values: Iterable[Any]) -> list[Example]:
    """Return one case for each combination of `values`."""
    return [dict(zip(values, case, strict=True)) for case in product(*values.values())]


def evaluate_cases(
    check: Callable[..., Bound], cases: Iterable[Mapping[str, Any]], method: str, snippet: str
) -> Exact:
    """Run `check` on each case, and return the most violated or else the tightest outcome.

    `method` opens the certificate's text. `snippet` prints both sides from the case's variables.
    """
    outcomes = [(check(**case), case) for case in cases]
    outcome, case = max(outcomes, key=lambda pair: get_severity(pair[0]))
    violation_count = sum(result.violated for result, _ in outcomes)
    variables = [f"{name} = {value!r}" for name, value in case.items()]
    certificate = Certificate(
        inequality=f"{method} It is violated in {violation_count} of {len(outcomes)} cases; "
        f"the {'worst' if violation_count else 'tightest'} is {', '.join(variables)}.",
        snippet="\n".join([*variables, "", snippet]),
    )
    return Exact.from_bound(outcome, certificate)


def to_fraction(number: float) -> Fraction:
    """Return the exact value of the decimal form of `number`, so that 0.1 gives 1/10."""
    return Fraction(str(number))


class FiniteDistribution(NamedTuple):
    """A distribution on `values`, with probabilities proportional to the integer `weights`."""

    values: Sequence[int]
    weights: Sequence[int]

    def compute_mean(self, function: Callable[[int], Fraction | int] = int) -> Fraction:
        """Return E[function(X)], which is E[X] by default."""
        total = sum(
            function(x) * weight for x, weight in zip(self.values, self.weights, strict=True)
        )
        return Fraction(total, sum(self.weights))

    def compute_probability(self, event: Callable[[int], bool]) -> Fraction:
        return self.compute_mean(event)

    def compute_two_sided_tail(self, centre: Fraction, distance: Fraction) -> Fraction:
        """Return P(|X − centre| ≥ distance)."""
        low, high = centre - distance, centre + distance
        return self.compute_probability(lambda x: not low < x < high)

    def compute_variance(self) -> Fraction:
        return self.compute_mean(lambda x: x * x) - self.compute_mean() ** 2


def make_bernoulli_sum(coins: BernoulliGroups) -> FiniteDistribution:
    """Return the exact distribution of the sum of the variables in `coins`."""
    suppose(coins and all(0 <= p <= 1 for _, p in coins), "variables with 0 ≤ p ≤ 1")
    suppose(all(count >= 1 and count % 1 == 0 for count, _ in coins), "whole counts of 1 or more")
    if (variable_count := sum(count for count, _ in coins)) > MAX_VARIABLE_COUNT:
        raise InputError(
            f"the example is too large: coins has {variable_count:.0f} variables, "
            f"expected at most {MAX_VARIABLE_COUNT}."
        )
    weights = np.ones(1, object)
    for count, p in coins:
        binomial = _compute_binomial_weights(int(count), to_fraction(p))
        weights = np.convolve(weights, np.array(binomial, object))
    return FiniteDistribution(range(len(weights)), weights.tolist())


def make_distribution(values: Sequence[int], weights: Sequence[int]) -> FiniteDistribution:
    suppose(len(values) == len(weights), "one weight for each value")
    suppose(any(weights) and min(weights) >= 0, "weights ≥ 0, and not all 0")
    return FiniteDistribution(values, weights)


def _compute_binomial_weights(count: int, p: Fraction) -> list[int]:
    success, failure = p.numerator, p.denominator - p.numerator
    return [comb(count, i) * success**i * failure ** (count - i) for i in range(count + 1)]


def draw_distribution(draw: DrawInteger, min_value: int) -> Example:
    size = draw(1, 5)
    return {
        "values": [draw(min_value, 20) for _ in range(size)],
        "weights": [draw(1, 20) for _ in range(size)],
    }


def draw_bernoulli_groups(draw: DrawInteger, max_percent: int = 99) -> BernoulliGroups:
    return [[draw(1, 40), draw(1, max_percent) / 100] for _ in range(draw(1, 3))]


@make_strategy
def relative_deviations(draw: DrawInteger) -> Example:
    return {"coins": draw_bernoulli_groups(draw), "delta": draw(1, 100) / 100}
