"""The inequalities of Markov, Chernoff and Bernstein (A.1), checked against exact tails."""

import sys
from collections.abc import Callable
from fractions import Fraction
from math import exp, log, log1p
from operator import ge, le
from typing import Annotated

from pydantic import Field

from sbmcheck import Bound, Erratum, Exact, at_least, at_most, claim, suppose
from sbmcheck.claims.appendix.cases import (
    ALL_SUMS,
    LOW_P_SUMS,
    SUM_METHOD,
    SUM_SNIPPET,
    BernoulliGroups,
    draw_bernoulli_groups,
    draw_distribution,
    evaluate_cases,
    make_bernoulli_sum,
    make_cases,
    make_distribution,
    relative_deviations,
    to_fraction,
)
from sbmcheck.claims.common import EXTRACTION_CAVEAT
from sbmcheck.claims.examples.evaluation import make_typed_search
from sbmcheck.claims.examples.strategies import DrawInteger, Example, make_strategy

MOMENT_METHOD = "Both sides are exact fractions, for a variable with the given values and weights."
MOMENT_WEIGHTS = [[1, 1, 1], [18, 1, 1], [1, 5, 2], [3, 0, 1]]
MOMENT_THRESHOLDS = [0.5, 1, 2, 3, 4.5, 7, 10]
MOMENT_SNIPPET = """import numpy as np

X = np.abs(values)
print(np.average(X >= t, weights=weights), np.average({moment}, weights=weights))
"""
DEVIATIONS = [0.5, 0.9, 2, 5, 10, 25]
LOWER_TAIL_CASES = make_cases(coins=ALL_SUMS, delta=[0.05, 0.1, 0.2])
LOGARITHM_CASES = make_cases(delta=[hundredths / 100 for hundredths in range(1, 100)])
LOGARITHM_METHOD = "Both sides are computed directly."


@make_strategy
def non_negative_distributions(draw: DrawInteger) -> Example:
    return draw_distribution(draw, min_value=0) | {"t": draw(1, 50) / 2}


def check_markov(values: list[int], weights: list[int], t: float) -> Bound:
    suppose(all(x >= 0 for x in values) and t > 0, "X ≥ 0 and t > 0")
    X, threshold = make_distribution(values, weights), to_fraction(t)
    return at_most(
        X.compute_probability(lambda x: x >= threshold), X.compute_mean() / threshold, ceiling=1
    )


@claim(
    "markov",
    belongs_to="Markov's inequality",
    source="Appendix A.1.1",
    latex=r"\mathbb{P}(X \ge t) \le \frac{\mathbb{E}[X]}{t}",
    quantity="P(X ≥ t)",
    exact=True,
    cell=False,
    deterministic=True,
    search=make_typed_search(non_negative_distributions, check_markov),
)
def markov() -> Exact:
    """A non-negative variable reaches t > 0 with probability at most its mean over t.

    Checked on variables with three values. Those that take only 0 and t give equality.
    """
    cases = make_cases(
        values=[[0, 1, 2], [0, 3, 10], [1, 2, 7]], weights=MOMENT_WEIGHTS, t=MOMENT_THRESHOLDS
    )
    return evaluate_cases(check_markov, cases, MOMENT_METHOD, MOMENT_SNIPPET.format(moment="X / t"))


@make_strategy
def signed_distributions(draw: DrawInteger) -> Example:
    return draw_distribution(draw, min_value=-20) | {"t": draw(1, 50) / 2, "n": draw(1, 6)}


def check_moment_bound(
    values: list[int], weights: list[int], t: float, n: Annotated[int, Field(le=1000)]
) -> Bound:
    suppose(t > 0 and n > 0, "t > 0 and n > 0")
    X, threshold = make_distribution(values, weights), to_fraction(t)
    bound = X.compute_mean(lambda x: abs(x) ** n) / threshold**n
    suppose(bound <= sys.float_info.max, "a bound within the range of a float")
    return at_most(X.compute_probability(lambda x: abs(x) >= threshold), bound, ceiling=1)


@claim(
    "corollary-6",
    belongs_to="Corollary 6",
    latex=r"\mathbb{P}(|X| \ge t) \le \frac{\mathbb{E}[|X|^n]}{t^n}",
    quantity="P(|X| ≥ t)",
    exact=True,
    cell=False,
    deterministic=True,
    search=make_typed_search(signed_distributions, check_moment_bound),
    rests_on=["markov"],
)
def corollary_6() -> Exact:
    """Any variable reaches t > 0 in size with probability at most E|X|ⁿ/tⁿ.

    Checked on variables with three values, for whole n from 1 to 4.
    """
    values = [[0, -3, 3], [-1, 2, -7], [0, 1, -10]]
    cases = make_cases(values=values, weights=MOMENT_WEIGHTS, t=MOMENT_THRESHOLDS, n=range(1, 5))
    return evaluate_cases(
        check_moment_bound, cases, MOMENT_METHOD, MOMENT_SNIPPET.format(moment="(X / t) ** n")
    )


@make_strategy
def absolute_deviations(draw: DrawInteger) -> Example:
    return {"coins": draw_bernoulli_groups(draw), "t": draw(1, 400) / 10}


@make_strategy
def low_p_deviations(draw: DrawInteger) -> Example:
    return {"coins": draw_bernoulli_groups(draw, max_percent=50), "t": draw(1, 400) / 10}


def check_upper_tail(coins: BernoulliGroups, t: float) -> Bound:
    S, threshold = make_bernoulli_sum(coins), to_fraction(t)
    mu = S.compute_mean()
    suppose(threshold > mu > 0, "t > μ > 0")
    return at_most(S.compute_probability(lambda s: s >= threshold), exp(t - mu + t * log(mu / t)))


@claim(
    "chernoff-1",
    belongs_to="Chernoff 1",
    source="Appendix A.1.2, Chernoff 1",
    latex=r"\mathbb{P}(S_N \ge t) \le e^{-\mu}\left(\frac{e\mu}{t}\right)^t",
    quantity="P(S_N ≥ t)",
    exact=True,
    cell=False,
    deterministic=True,
    search=make_typed_search(absolute_deviations, check_upper_tail),
    rests_on=["markov"],
)
def chernoff_1() -> Exact:
    """A sum of Bernoulli variables, of mean μ, reaches t > μ with probability ≤ e^(−μ)·(eμ/t)^t.

    Checked on sums of up to 100 independent variables, with equal and unequal probabilities.
    """
    cases = make_cases(coins=ALL_SUMS, t=[1, 2, 5, 10, 20, 35, 60, 80])
    valid_cases = [
        case for case in cases if case["t"] > make_bernoulli_sum(case["coins"]).compute_mean()
    ]
    snippet = SUM_SNIPPET + "print(P(S - t), np.exp(-mu) * (np.e * mu / t) ** t)\n"
    return evaluate_cases(check_upper_tail, valid_cases, SUM_METHOD, snippet)


def check_relative_tails(coins: BernoulliGroups, delta: float, c: float) -> Bound:
    suppose(0 < delta <= 1, "0 < δ ≤ 1")
    S = make_bernoulli_sum(coins)
    mu = S.compute_mean()
    tails = S.compute_two_sided_tail(mu, to_fraction(delta) * mu)
    return at_most(tails, 2 * exp(-c * mu * delta**2), ceiling=1)


@claim(
    "chernoff-2",
    belongs_to="Chernoff 2",
    source="Appendix A.1.2, Chernoff 2",
    latex=r"\mathbb{P}(|S_N - \mu| \ge \delta\mu) \le 2\exp(-c\mu\delta^2)",
    quantity="P(|S_N − μ| ≥ δμ)",
    exact=True,
    cell=False,
    deterministic=True,
    search=make_typed_search(relative_deviations, check_relative_tails),
    rests_on=["chernoff-1", "eq-a.8"],
)
def chernoff_2(c: float = 1 / 3) -> Exact:
    """For 0 < δ ≤ 1, a sum of Bernoulli variables strays δμ from its mean μ with probability at
    most 2·exp(−cμδ²).

    The text says only that some c serves. Its (A.6) gives 1/(2 + δ), so c = 1/3 here.
    """
    cases = make_cases(coins=ALL_SUMS, delta=[0.1, 0.2, 0.5, 0.8, 1], c=[c])
    snippet = "print(P(abs(S - mu) - delta * mu), 2 * np.exp(-c * mu * delta**2))\n"
    return evaluate_cases(check_relative_tails, cases, SUM_METHOD, SUM_SNIPPET + snippet)


def check_each_tail(coins: BernoulliGroups, t: float) -> Bound:
    """Check that Chernoff 3's two bounds are in order, then the larger tail against the first."""
    X, rho = make_bernoulli_sum(coins), max(p for _, p in coins)
    suppose(rho <= 1 / 2 and t > 0, "ρ ≤ 1/2 and t > 0")
    high, low = X.compute_mean() + to_fraction(t), X.compute_mean() - to_fraction(t)
    tail = max(
        X.compute_probability(lambda x: x >= high), X.compute_probability(lambda x: x <= low)
    )
    variance_bound = exp(-(t**2) / (2 * X.compute_variance() + t))
    bound_order = at_most(variance_bound, exp(-(t**2) / (2 * max(X.values) * rho + t)))
    return bound_order if bound_order.violated else at_most(tail, variance_bound)


@claim(
    "chernoff-3",
    belongs_to="Chernoff 3",
    source="Appendix A.1.2, Chernoff 3",
    latex=r"\mathbb{P}(\pm(X - \mathbb{E}[X]) \ge t) \le "
    r"\exp\left(-\frac{t^2}{2\mathrm{Var}(X) + t}\right) \le "
    r"\exp\left(-\frac{t^2}{2n\rho + t}\right)",
    quantity="the larger tail",
    exact=True,
    cell=False,
    deterministic=True,
    search=make_typed_search(low_p_deviations, check_each_tail),
)
def chernoff_3() -> Exact:
    """Each tail, t from the mean, of a sum of n indicators is at most exp(−t²/(2·Var + t)).

    The indicators are independent, with means at most ρ ≤ 1/2. The weaker bound, with nρ for the
    variance, is checked too; the row shows the sharper.
    """
    snippet = "print(max(P(S - mu - t), P(mu - t - S)), np.exp(-(t**2) / (2 * variance + t)))\n"
    return evaluate_cases(
        check_each_tail,
        make_cases(coins=LOW_P_SUMS, t=DEVIATIONS),
        SUM_METHOD,
        SUM_SNIPPET + snippet,
    )


def check_bernstein(coins: BernoulliGroups, t: float) -> Bound:
    suppose(t > 0, "t > 0")
    S, K = make_bernoulli_sum(coins), max(max(p, 1 - p) for _, p in coins)
    tails = S.compute_two_sided_tail(S.compute_mean(), to_fraction(t))
    return at_most(tails, 2 * exp(-(t**2) / 2 / (S.compute_variance() + K * t / 3)), ceiling=1)


@claim(
    "bernstein",
    belongs_to="Bernstein's inequality",
    source="Appendix A.1.3",
    latex=r"\mathbb{P}\left(\left|\sum_i X_i\right| \ge t\right) \le "
    r"2\exp\left(-\frac{t^2/2}{\sigma^2 + Kt/3}\right)",
    quantity="P(|Σ Xᵢ| ≥ t)",
    exact=True,
    cell=False,
    deterministic=True,
    search=make_typed_search(absolute_deviations, check_bernstein),
)
def bernstein() -> Exact:
    """A centred sum of variance σ² reaches t in size with probability ≤ 2·exp(−t²/(2σ² + 2Kt/3)).

    Its terms are independent and at most K in size. Checked on centred Bernoulli variables, the
    kind that the thesis applies it to, with the smallest K that bounds them.
    """
    snippet = "K = np.maximum(p, 1 - p).max()\n"
    snippet += "print(P(abs(S - mu) - t), 2 * np.exp(-(t**2) / 2 / (variance + K * t / 3)))\n"
    cases = make_cases(coins=ALL_SUMS, t=DEVIATIONS)
    return evaluate_cases(check_bernstein, cases, SUM_METHOD, SUM_SNIPPET + snippet)


def _check_lower_tail(
    compare: Callable[[int, Fraction], bool], coins: BernoulliGroups, delta: float
) -> Bound:
    """Check (A.8), with `compare` as the relation between the sum and (1 − δ)μ."""
    suppose(0 < delta <= 1, "0 < δ ≤ 1")
    S = make_bernoulli_sum(coins)
    threshold = (1 - to_fraction(delta)) * S.compute_mean()
    return at_most(
        S.compute_probability(lambda s: compare(s, threshold)),
        exp(-(delta**2) * S.compute_mean() / 2),
    )


def check_printed_lower_tail(coins: BernoulliGroups, delta: float) -> Bound:
    return _check_lower_tail(ge, coins, delta)


@claim(
    "eq-a.8",
    belongs_to="Equation (A.8)",
    latex=r"\mathbb{P}(S_N \ge (1-\delta)\mu) \le e^{-\delta^2\mu/2}",
    quantity="P(S_N ≥ (1 − δ)μ)",
    exact=True,
    cell=False,
    deterministic=True,
    search=make_typed_search(relative_deviations, check_printed_lower_tail),
    rests_on=["eq-a.8-proof"],
    erratum=Erratum(
        kind="typo",
        cause="(A.7) and (A.8) print ≥ for ≤",
        fault="(A.7) and (A.8) print ≥ for ≤ inside the probability, and so bound the likely event "
        "and not the tail.",
        repair="Replace S_N ≥ (1 − δ)μ by S_N ≤ (1 − δ)μ in (A.7) and (A.8).",
        consequence="The main theorems are not affected: Chernoff 2 uses the tail, and stands.",
        caveat=EXTRACTION_CAVEAT,
    ),
)
def eq_a_8() -> Exact:
    """A sum of Bernoulli variables is at least (1 − δ)μ with probability at most exp(−δ²μ/2)."""
    snippet = SUM_SNIPPET + "print(P(S - (1 - delta) * mu), np.exp(-(delta**2) * mu / 2))\n"
    return evaluate_cases(check_printed_lower_tail, LOWER_TAIL_CASES, SUM_METHOD, snippet)


def check_corrected_lower_tail(coins: BernoulliGroups, delta: float) -> Bound:
    return _check_lower_tail(le, coins, delta)


@claim(
    "eq-a.8-corrected",
    belongs_to="Equation (A.8)",
    latex=r"\mathbb{P}(S_N \le (1-\delta)\mu) \le e^{-\delta^2\mu/2}",
    quantity="P(S_N ≤ (1 − δ)μ)",
    exact=True,
    cell=False,
    deterministic=True,
    search=make_typed_search(relative_deviations, check_corrected_lower_tail),
    rests_on=["markov", "eq-a.8-proof-corrected"],
)
def eq_a_8_corrected() -> Exact:
    """A sum of Bernoulli variables is at most (1 − δ)μ with probability at most exp(−δ²μ/2)."""
    cases = LOWER_TAIL_CASES + make_cases(coins=ALL_SUMS, delta=[0.5, 0.8, 1])
    snippet = SUM_SNIPPET + "print(P((1 - delta) * mu - S), np.exp(-(delta**2) * mu / 2))\n"
    return evaluate_cases(check_corrected_lower_tail, cases, SUM_METHOD, snippet)


@make_strategy
def deltas(draw: DrawInteger) -> Example:
    return {"delta": draw(1, 999) / 1000}


def check_printed_logarithm(delta: float) -> Bound:
    suppose(0 < delta < 1, "0 < δ < 1")
    return at_least(log1p(-delta), -delta + delta**2 / 2)


@claim(
    "eq-a.8-proof",
    belongs_to="The line above Equation (A.8)",
    latex=r"\log(1-\delta) \ge -\delta + \frac{\delta^2}{2}",
    quantity="log(1 − δ)",
    exact=True,
    cell=False,
    deterministic=True,
    search=make_typed_search(deltas, check_printed_logarithm),
    erratum=Erratum(
        kind="typo",
        cause="A factor 1 − δ is missing above (A.8)",
        fault="log(1 − δ) is below −δ for every δ in (0, 1). The left side lacks a factor 1 − δ.",
        repair="Replace log(1 − δ) by (1 − δ)·log(1 − δ) in the line above (A.8).",
        consequence="The main theorems are not affected: (A.7) has that factor, so the bound on "
        "the lower tail stands.",
        caveat=EXTRACTION_CAVEAT,
    ),
)
def eq_a_8_proof() -> Exact:
    """For 0 < δ < 1, log(1 − δ) is at least −δ + δ²/2.

    The text has x on the left and δ on the right; they are read as the same number.
    """
    snippet = "from math import log\n\nprint(log(1 - delta), -delta + delta**2 / 2)\n"
    return evaluate_cases(check_printed_logarithm, LOGARITHM_CASES, LOGARITHM_METHOD, snippet)


def check_corrected_logarithm(delta: float) -> Bound:
    suppose(0 < delta < 1, "0 < δ < 1")
    return at_least((1 - delta) * log1p(-delta), -delta + delta**2 / 2)


@claim(
    "eq-a.8-proof-corrected",
    belongs_to="The line above Equation (A.8)",
    latex=r"(1-\delta)\log(1-\delta) \ge -\delta + \frac{\delta^2}{2}",
    quantity="(1 − δ)·log(1 − δ)",
    exact=True,
    cell=False,
    deterministic=True,
    search=make_typed_search(deltas, check_corrected_logarithm),
)
def eq_a_8_proof_corrected() -> Exact:
    """For 0 < δ < 1, (1 − δ)·log(1 − δ) is at least −δ + δ²/2."""
    snippet = "from math import log\n\nprint((1 - delta) * log(1 - delta), -delta + delta**2 / 2)\n"
    return evaluate_cases(check_corrected_logarithm, LOGARITHM_CASES, LOGARITHM_METHOD, snippet)
