"""The chain (3.30) in the proof of Lemma 4, which bounds the upper tail of a degree.

σ² is a/n and the lemma's n counts all the vertices, as in lemma-2. `factor` is the text's l.
"""

from collections.abc import Callable
from math import floor, log

from sbmcheck import Bound, Erratum, Exact, Model, Search, claim
from sbmcheck.claims.common import LOGARITHMIC_DEGREE
from sbmcheck.claims.examples.evaluation import DEFAULT_N, build_valid_model, make_typed_search
from sbmcheck.claims.examples.strategies import two_block_rates
from sbmcheck.claims.laws.degrees import make_degree_distribution
from sbmcheck.claims.laws.problem import Exponential
from sbmcheck.claims.laws.tails import Tail, TailSumProblem

type Exponent = Callable[[float], float]
"""Maps l to the logarithm of a line of the chain, divided by σ²n."""
CHAIN_PREMISES = LOGARITHMIC_DEGREE | {"l ≥ 4": lambda _, factor: factor >= 4}


def _compute_printed_exponent(factor: float) -> float:
    return 3 - factor * log(factor)


def _compute_corrected_exponent(factor: float) -> float:
    return factor - 1 - factor * log(factor)


def _compute_final_exponent(factor: float) -> float:
    return -factor * log(factor) / 3


def _make_tail_problem(m: Model, factor: float, exponent: Exponent) -> TailSumProblem:
    """Return the problem P(X > factor·σ²n) ≤ exp(σ²n·exponent(factor)), for a degree X."""
    d = m.p * m.vertices
    tail = Tail("P(X > lσ²n)", make_degree_distribution(m), floor(factor * d) + 1)
    return TailSumProblem(tail.name, [(1, tail)], Exponential(1, d * exponent(factor)))


def _make_rate_search(exponent: Exponent) -> Search:
    """Return a search over a and b for a tail above the line with this `exponent`."""

    def check_example(a: float, b: float, factor: float, C1: float) -> Bound:
        m = build_valid_model(CHAIN_PREMISES, DEFAULT_N, a, b, factor=factor, C1=C1)
        return _make_tail_problem(m, factor, exponent).compute_limit().compute_outcome()

    return make_typed_search(two_block_rates, check_example)


@claim(
    "eq-3.30",
    belongs_to="A middle line of (3.30)",
    latex=r"\mathbb{P}(X > l\sigma^2 n) \le \exp\left(\sigma^2 n (3 - l\log l)\right)",
    quantity="P(X > lσ²n)",
    premises=CHAIN_PREMISES,
    exact=True,
    deterministic=True,
    search=_make_rate_search(_compute_printed_exponent),
    rests_on=["chernoff-1"],
    erratum=Erratum(
        kind="gap in a proof",
        cause="Chernoff's bound is taken with 4 in place of l",
        fault="The chain (3.30) bounds e^(l − 1) by e^(4 − 1) although l ≥ 4, and is then applied "
        "with l = 20. (3.32) has the same e³ for e^(k − 1).",
        repair="Replace e³ by e^(l − 1) in (3.30), and by e^(k − 1) in (3.32).",
        consequence="The main theorems are not affected: Lemma 4 uses only the last lines of "
        "(3.30) and (3.32), which still follow, since l − 1 ≤ (2/3)·l·log l for l ≥ 4.",
    ),
)
def eq_3_30(m: Model, factor: float = 20, C1: float = 1) -> Exact:
    """For l ≥ 4, a degree exceeds lσ²n with probability at most exp(σ²n(3 − l·log l)).

    This is the middle of the chain, at the l = 20 that the proof uses. The line above it is
    garbled in our text extraction and is not used; this one agrees with both of its legible
    neighbours and with (3.32). The left side is the exact tail, which exceeds the bound by a
    factor exponential in σ²n where a is far below n, so a larger C₁ does not help.
    """
    return _make_tail_problem(m, factor, _compute_printed_exponent).compute_law()


@claim(
    "eq-3.30-corrected",
    belongs_to="A middle line of (3.30)",
    latex=r"\mathbb{P}(X > l\sigma^2 n) \le \exp\left(\sigma^2 n (l - 1 - l\log l)\right)",
    quantity="P(X > lσ²n)",
    premises=CHAIN_PREMISES,
    exact=True,
    deterministic=True,
    search=_make_rate_search(_compute_corrected_exponent),
    rests_on=["chernoff-1"],
)
def eq_3_30_corrected(m: Model, factor: float = 20, C1: float = 1) -> Exact:
    """For l ≥ 4, a degree exceeds lσ²n with probability at most exp(σ²n(l − 1 − l·log l)).

    This is Chernoff's bound at the largest mean allowed, σ²n, which the degree nears as b nears a.
    """
    return _make_tail_problem(m, factor, _compute_corrected_exponent).compute_law()


@claim(
    "eq-3.30-conclusion",
    belongs_to="Equation (3.30)",
    latex=r"\mathbb{P}(X > l\sigma^2 n) \le \exp\left(-\frac{\sigma^2 n\, l\log l}{3}\right)",
    quantity="P(X > lσ²n)",
    premises=CHAIN_PREMISES,
    exact=True,
    deterministic=True,
    search=_make_rate_search(_compute_final_exponent),
    rests_on=["eq-3.30-corrected"],
)
def eq_3_30_conclusion(m: Model, factor: float = 20, C1: float = 1) -> Exact:
    """For l ≥ 4, a degree exceeds lσ²n with probability at most exp(−σ²n·l·log l/3).

    This is the form in which (3.32) ends. It is at most the last line of (3.30), exp(−l·log n/3),
    if C₁·log l ≥ 1. The line between the two lacks the divisor 3, and is not used.
    """
    return _make_tail_problem(m, factor, _compute_final_exponent).compute_law()
