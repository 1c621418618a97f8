"""Statements about any algorithm, for any number of blocks."""

from math import exp

from sbmcheck import Algorithm, Bound, Constant, Trial, at_most, claim
from sbmcheck.claims.common import gamma_at_most
from sbmcheck.stats.oracle import compute_renyi_divergence


@claim(
    "recovery",
    belongs_to="Our question on γ-correctness (Definition 6)",
    role="reading",
    latex=r"\gamma \le \gamma_0",
    quantity="γ",
)
def recovery(t: Trial, algorithm: Algorithm = Algorithm("auto"), gamma: float = 0.1) -> Bound:
    """The algorithm's partition is γ-correct: it misplaces at most that share of every block.

    The thesis claims this of its own algorithms under its own premises. Here it is a question
    that can be put to any algorithm at any cell.
    """
    return gamma_at_most(t.run(algorithm).score, gamma)


@claim(
    "minimax-rate",
    belongs_to="Our question on the minimax rate",
    role="reading",
    latex=r"\text{error rate} \le \exp(-mI/C)",
    quantity="the error rate",
    premises={"a > b": lambda m: m.a > m.b},
)
def minimax_rate(
    t: Trial, algorithm: Algorithm = Algorithm("auto"), C: Constant = Constant(2)
) -> Bound:
    """On each graph, the algorithm's error rate is at most exp(−mI/C).

    This is our own question, and no published theorem. Zhang and Zhou (2016) show that the best
    algorithm's expected error rate is about exp(−mI), which says nothing of one algorithm on one
    graph. m is a block's size (the mean of the two smallest, if they differ), and I is the Rényi
    divergence of order ½ between an edge within a block and an edge across. So C is the best
    possible exponent over the algorithm's, and C = 2 asks for half of the best. An optimal
    algorithm's C tends to 1 as mI grows, and may lie below 1 before then, as the rate leaves out
    a factor in front. A trial with no errors meets the bound at every C and so needs C = 0: where
    recovery is exact, the cell is too small to measure the exponent.
    """
    m = sum(sorted(t.model.sizes)[:2]) / 2
    exponent = m * compute_renyi_divergence(t.model.p, t.model.q)
    score = t.run(algorithm).score
    bound = C.map(lambda C: exp(-exponent / C))
    return at_most(score.error_rate, bound, ceiling=1, gave_up=score.gave_up)
