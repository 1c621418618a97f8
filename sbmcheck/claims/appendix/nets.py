"""Covering and packing numbers (A.4), in low dimension."""

import inspect
from fractions import Fraction
from itertools import accumulate, pairwise
from typing import Annotated, Literal

from pydantic import Field

from sbmcheck import Bound, Exact, at_least, at_most, claim, suppose
from sbmcheck.claims.appendix import geometry
from sbmcheck.claims.appendix.cases import evaluate_cases, make_cases, to_fraction
from sbmcheck.claims.common import select_worst
from sbmcheck.claims.examples.evaluation import make_typed_search
from sbmcheck.claims.examples.strategies import DrawInteger, Example, make_strategy

EPSILONS = [0.1, 0.25, 0.3, 0.5, 0.75, 1, 1.5, 2, 3]
# The bodies whose covering number is known exactly. A non-minimal net cannot refute a bound.
EXACT_BODIES = [("ball", 1), ("sphere", 1), ("sphere", 2)]

# Nets are counted point by point, so these limits bound an example's running time.
type Endpoint = Annotated[int, Field(ge=-1000, le=1000)]
type Interval = Annotated[list[Endpoint], Field(min_length=2, max_length=2)]
type Radius = Annotated[float, Field(ge=0.01)]


def _build_snippet(terms: str) -> str:
    """Return a standalone script that prints the values of the expression `terms`."""
    source = inspect.getsource(geometry)
    return f"{source}\n\nepsilon = Fraction(str(epsilon))\nprint(*map(float, {terms}))\n"


@make_strategy
def interval_unions(draw: DrawInteger) -> Example:
    endpoints = list(accumulate(draw(min_step, 6) for min_step in (1, 0) * draw(1, 4)))
    K = [[low, high] for low, high in zip(endpoints[::2], endpoints[1::2], strict=True)]
    return {"K": K, "epsilon": draw(1, 80) / 10}


def check_volume_bounds(K: list[Interval] | Literal["circle"], epsilon: Radius) -> Bound:
    if K != "circle":
        suppose(K and all(low <= high for low, high in K), "K is a union of intervals")
        suppose(all(left[1] < right[0] for left, right in pairwise(K)), "they are apart, in order")
    terms: tuple[Fraction | int, ...] = geometry.measure_set(K, to_fraction(epsilon))
    return select_worst(*(at_most(*pair) for pair in pairwise(terms)))


@claim(
    "proposition-2",
    belongs_to="Proposition 2",
    latex=r"\frac{|K|}{|\varepsilon B|} \le \mathcal{N}(K,\varepsilon) \le "
    r"\mathcal{P}(K,\varepsilon) \le \frac{|K + (\varepsilon/2)B|}{|(\varepsilon/2)B|}",
    quantity="the left side of the tightest inequality",
    exact=True,
    cell=False,
    deterministic=True,
    search=make_typed_search(interval_unions, check_volume_bounds),
)
def proposition_2() -> Exact:
    """A set's covering number is at most its packing number, and volumes bound them on both sides.

    All four terms are computed exactly, for unions of closed intervals on the line and for the
    unit circle in the plane. Nets lie inside the set, and packed points are more than ε apart.
    The row shows the tightest of the three inequalities.
    """
    sets = [[[0, 1]], [[-1, 1]], [[0, 2], [3, 3], [5, 9]], [[0, 0], [1, 1], [2, 2]], "circle"]
    method = "K is the unit circle or a union of intervals, and all four terms are exact."
    cases = make_cases(K=sets, epsilon=EPSILONS)
    return evaluate_cases(
        check_volume_bounds, cases, method, _build_snippet("measure_set(K, epsilon)")
    )


@make_strategy
def exact_bodies(draw: DrawInteger) -> Example:
    body, n = EXACT_BODIES[draw(0, len(EXACT_BODIES) - 1)]
    return {"body": body, "n": n, "epsilon": draw(1, 400) / 100}


def check_net_size(body: str, n: int, epsilon: float) -> Bound:
    radius = to_fraction(epsilon)
    size = geometry.compute_net_size(body, n, radius)
    upper = at_most(size, (2 / radius + 1) ** n)
    return select_worst(upper, at_least(size, (1 / radius) ** n)) if body == "ball" else upper


def check_covering_number(body: str, n: int, epsilon: Radius) -> Bound:
    suppose((body, n) in EXACT_BODIES, "a body whose least net is known")
    return check_net_size(body, n, epsilon)


@claim(
    "corollary-7",
    belongs_to="Corollary 7",
    latex=r"\left(\frac{1}{\varepsilon}\right)^n \le \mathcal{N}(B_2^n,\varepsilon) \le "
    r"\left(\frac{2}{\varepsilon} + 1\right)^n",
    quantity="the size of the net",
    exact=True,
    cell=False,
    deterministic=True,
    search=make_typed_search(exact_bodies, check_covering_number),
    rests_on=["proposition-2"],
)
def corollary_7() -> Exact:
    """The unit ball's covering number is from (1/ε)ⁿ to (2/ε + 1)ⁿ; the sphere's is at most that.

    The covering number is exact for the ball in dimension 1 and the sphere in dimensions 1 and 2.
    For the ball in dimensions 2 and 3 an explicit grid net is counted. That proves the upper
    bound there, which is the one the thesis uses; the lower bound it could only contradict.
    """
    cases = make_cases(body=["ball"], n=[1, 2, 3], epsilon=EPSILONS)
    cases += make_cases(body=["sphere"], n=[1, 2], epsilon=EPSILONS)
    terms = "[(1 / epsilon) ** n, compute_net_size(body, n, epsilon), (2 / epsilon + 1) ** n]"
    method = "The size of a net is counted exactly, and compared with each bound."
    return evaluate_cases(check_net_size, cases, method, _build_snippet(terms))
