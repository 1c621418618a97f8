"""The bound on binomial coefficients (A.2), and the inequality between matrix norms (A.3.2)."""

from fractions import Fraction
from itertools import product
from math import comb, factorial, hypot
from typing import Annotated

import numpy as np
from pydantic import Field

from sbmcheck import Bound, Exact, at_most, claim, suppose
from sbmcheck.claims.appendix.cases import evaluate_cases, make_cases
from sbmcheck.claims.examples.evaluation import make_typed_search
from sbmcheck.claims.examples.strategies import MAX_ENTRY, DrawInteger, Example, make_strategy

# A partial sum of the series for e, correct to 17 digits.
E_LOWER_BOUND = sum(Fraction(1, factorial(i)) for i in range(20))


@make_strategy
def binomial_arguments(draw: DrawInteger) -> Example:
    n = draw(2, 500)
    return {"n": n, "k": draw(1, n - 1)}


def check_binomial_bound(n: Annotated[int, Field(le=1000)], k: int) -> Bound:
    suppose(1 <= k <= n, "1 ≤ k ≤ n")
    return at_most(comb(n, k), (n * E_LOWER_BOUND / k) ** k)


@claim(
    "binomial-bound",
    belongs_to="The binomial coefficient bound",
    source="Appendix A.2",
    latex=r"\binom{n}{k} \le \left(\frac{ne}{k}\right)^k",
    quantity="the binomial coefficient",
    exact=True,
    cell=False,
    deterministic=True,
    search=make_typed_search(binomial_arguments, check_binomial_bound),
)
def binomial_bound() -> Exact:
    """There are at most (ne/k)^k ways to choose k things from n.

    Checked for every 1 ≤ k < n ≤ 50.
    """
    cases = [{"n": n, "k": k} for n in range(2, 51) for k in range(1, n)]
    snippet = "from math import comb, e\n\nprint(comb(n, k), (n * e / k) ** k)\n"
    return evaluate_cases(
        check_binomial_bound, cases, "Both sides are exact, with e rounded down.", snippet
    )


@make_strategy
def small_matrices(draw: DrawInteger) -> Example:
    row_count, column_count = draw(1, 4), draw(1, 4)
    return {
        "A": [[draw(-MAX_ENTRY, MAX_ENTRY) for _ in range(column_count)] for _ in range(row_count)]
    }


def check_norm_order(A: list[list[float]]) -> Bound:
    suppose(len({len(row) for row in A}) == 1, "A is a matrix")
    # `hypot` avoids the underflow of squaring tiny entries.
    return at_most(np.linalg.norm(A, 2), hypot(*np.ravel(A)))


@claim(
    "eq-a.15",
    belongs_to="Equation (A.15)",
    latex=r"\|A\| \le \|A\|_{HS}",
    quantity="‖A‖",
    exact=True,
    cell=False,
    deterministic=True,
    search=make_typed_search(small_matrices, check_norm_order),
)
def eq_a_15() -> Exact:
    """A matrix's operator norm is at most its Hilbert-Schmidt norm.

    Checked on every 2 × 3 matrix with entries −1, 0 and 2. Those of rank one give equality.
    """
    rows = [list(row) for row in product((-1, 0, 2), repeat=3)]
    cases = make_cases(A=[list(pair) for pair in product(rows, repeat=2)])
    snippet = 'from numpy.linalg import norm\n\nprint(norm(A, 2), norm(A, "fro"))\n'
    method = "The operator norm is LAPACK's, and a violation must exceed its rounding."
    return evaluate_cases(check_norm_order, cases, method, snippet)
