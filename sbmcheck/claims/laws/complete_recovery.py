"""An upper bound on the probability that any algorithm recovers two blocks without error."""

from math import inf, log, log1p, sqrt

from sbmcheck import Exact, Model
from sbmcheck.claims.laws.problem import LIMIT_BLOCK_SIZE, CertificateBuilder
from sbmcheck.stats.bounds import CERTAIN, ROUNDING_TOLERANCE, ProbabilityBounds, format_exp

ARGUMENT = (
    "This covers any algorithm that does not use the vertex order. Reveal n − 1 vertices of the "
    "first block. Its last vertex is then uniform among the other n + 1. By the Cauchy-Schwarz "
    "inequality, it is identified with probability at most √((1 + χ²)/(n + 1)), where χ² is the "
    "divergence of the graph's distribution from that with all n + 1 in the second block. The two "
    "differ only in that vertex's edges: n − 1 have p in place of q, and n have q in place of p."
)
SUCCESS_FORMULA = (
    "np.exp(((n - 1) * np.log1p((p - q) ** 2 / (q * (1 - q)))"
    " + n * np.log1p((p - q) ** 2 / (p * (1 - p))) - np.log(n + 1.0)) / 2)"
)


def compute_log_success_bound(n: int, b: float, difference: float) -> float:
    """Return log √((1 + χ²)/(n + 1)) for blocks of size `n`, with a = `b` + `difference`."""
    p, q, squared_gap = (b + difference) / n, b / n, (difference / n) ** 2
    log_moment = sum(
        edge_count * log1p(squared_gap / (reference * (1 - reference)))
        for edge_count, reference in [(n - 1, q), (n, p)]
    )
    return (log_moment - log(n + 1)) / 2


def bound_complete_recovery(m: Model) -> Exact:
    """Return a lower bound on the probability of misplacing a vertex, if it is at least 1/2.

    The result refutes the Introduction's condition if the bound persists as n grows with a − b
    fixed and b = √n, since those cells eventually meet the condition with any constant.
    """
    builder = CertificateBuilder()
    log_success = compute_log_success_bound(m.n, m.b, m.a - m.b) if 0 < m.q < m.p < 1 else 0
    if log_success > log(1 / 2):
        return Exact((0, 1), builder.build("The bound needs a weaker signal."), bound=0)
    builder.lines.append(f"n, p, q = {m.n}, {m.p!r}, {m.q!r}")
    success = ProbabilityBounds(-inf, log_success + ROUNDING_TOLERANCE, SUCCESS_FORMULA)
    interval = builder.add_interval(success, CERTAIN)
    limit_log_success = compute_log_success_bound(
        LIMIT_BLOCK_SIZE, sqrt(LIMIT_BLOCK_SIZE), m.a - m.b
    )
    limit = (
        "As n grows with a − b fixed and b = √n, a, b ≥ C log n and (a − b)²/(a + b) ≥ C·log n/n "
        "eventually hold for every C, while χ² tends to 0. At n = 1e60, complete recovery has "
        f"probability at most {format_exp(limit_log_success)}."
    )
    certificate = builder.build(ARGUMENT).model_copy(update={"limit": limit})
    return Exact(interval, certificate, bound=0, refutes=limit_log_success < log(1 / 2))
