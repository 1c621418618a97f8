"""A lower bound on the probability that some degree of G(n, p) is far from its mean."""

from fractions import Fraction
from math import ceil, floor, log, sqrt

from sbmcheck import Exact, Model
from sbmcheck.claims.laws.hubs import VIOLATION_MARGIN
from sbmcheck.claims.laws.problem import CertificateBuilder
from sbmcheck.stats.binomial import BinomialSum
from sbmcheck.stats.bounds import CERTAIN, sum_weighted
from sbmcheck.stats.events import bound_lower_tail

ARGUMENT = (
    "A degree of at least {upper} or below {lower} violates the bound. An edge affects two "
    "degrees, so the read-2 Chernoff bound (Gavinsky et al. 2015) limits the chance that no vertex "
    "has such a degree to (1 − ρ)^(n/2), where ρ is the chance for one vertex."
)
LIMIT = (
    "Take any C, and let n grow with d = C log n and δ = {share:g}/√C. A degree exceeds (1 + δ)d "
    "with probability ρ = n^(−C·h(δ) + o(1)), where h(δ) = (1 + δ)·log(1 + δ) − δ ≤ δ²/2. So nρ is "
    "at least n^({exponent:g} − o(1)), and the probability of a violation tends to 1."
)


def bound_degree_deviation(m: Model, share: float) -> Exact:
    """Return a lower bound on P(max |dᵢ − d| > δd) in the first block, for δ = share·√(log n/d).

    The result refutes Proposition 1 if the probability tends to 1 along d = C log n for every C.
    This law can show that the statement fails, but not that it holds.
    """
    builder, n = CertificateBuilder(), m.sizes[0]
    degree = builder.add_distribution("a vertex's degree", BinomialSum.from_terms((n - 1, m.p)))
    delta = share * sqrt(log(n) / degree.mean)
    # Above 2⁵³, a float d would move the thresholds by more than 1.
    d = (n - 1) * Fraction(m.p)
    deviation = d * Fraction(min(max(VIOLATION_MARGIN * delta, 0), n))
    lower, upper = ceil(d - deviation), floor(d + deviation) + 1
    tails = degree.compute_lower_tail(lower), degree.compute_upper_tail(upper)
    rho = builder.add_result("rho", "ρ", sum_weighted((1, tail) for tail in tails))
    interval = builder.add_interval(bound_lower_tail(n, rho, 0, read_k=2), CERTAIN)
    certificate = builder.build(ARGUMENT.format(lower=lower, upper=upper))
    exponent = 1 - share * share / 2
    if refutes := share > 0 and exponent > 0:
        limit = LIMIT.format(share=share, exponent=exponent)
        certificate = certificate.model_copy(update={"limit": limit})
    return Exact(interval, certificate, bound=delta, refutes=refutes)
