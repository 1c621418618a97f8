"""The Introduction's condition for complete recovery, which it reports from the literature."""

from math import log

from sbmcheck import Algorithm, Bound, Erratum, Trial, at_most, claim
from sbmcheck.claims.common import EXTRACTION_CAVEAT, TWO_BLOCKS
from sbmcheck.claims.laws.complete_recovery import bound_complete_recovery
from sbmcheck.claims.two_blocks import score_algorithm

LARGE_RATES = frozendict({"a, b ≥ C log n": lambda m, C: m.b >= C * log(m.n)})
# With Algorithm 1, every C above 2 suffices as n grows. This allows for a finite n.
WORKING_CONSTANT = 4.0


@claim(
    "complete-recovery",
    belongs_to="The Introduction's condition for complete recovery",
    latex=r"a, b \ge C\log n,\ \frac{(a-b)^2}{a+b} \ge C\frac{\log n}{n} \implies \gamma = 0",
    quantity="the number of misplaced vertices",
    premises=TWO_BLOCKS,
    requirements=LARGE_RATES
    | {"(a − b)²/(a + b) ≥ C·log n/n": lambda m, C: m.s >= C * log(m.n) / m.n},
    law=bound_complete_recovery,
    erratum=Erratum(
        kind="typo",
        cause="A condition on p and q is written with a and b",
        fault="The bound C·log n/n is that for the probabilities p = a/n and q = b/n. For a and b "
        "it is n times too small, and admits a = b + 1 with b = √n, where every algorithm fails.",
        repair="Replace C·log n/n by C log n in the Introduction.",
        consequence="The main theorems are not affected: the sentence reports earlier work, and no "
        "result of the thesis uses it.",
        caveat=EXTRACTION_CAVEAT,
    ),
)
def complete_recovery(
    t: Trial, algorithm: Algorithm = Algorithm("spectral"), C: float = WORKING_CONSTANT
) -> Bound:
    """If a, b ≥ C log n and (a − b)²/(a + b) ≥ C·log n/n, an algorithm misplaces no vertex.

    The text asks for a sufficiently large C and names no algorithm. So only the exact law can
    refute it, which covers every algorithm at the cell and every C in the limit. Samples use
    Algorithm 1, and the probability is read as 1 − o(1).
    """
    return at_most(score_algorithm(t, algorithm).misplaced, 0)


@claim(
    "complete-recovery-corrected",
    belongs_to="The Introduction's condition for complete recovery",
    latex=r"a, b \ge C\log n,\ \frac{(a-b)^2}{a+b} \ge C\log n \implies \gamma = 0",
    quantity="the number of misplaced vertices",
    premises=TWO_BLOCKS,
    requirements=LARGE_RATES | {"(a − b)²/(a + b) ≥ C log n": lambda m, C: m.s >= C * log(m.n)},
)
def complete_recovery_corrected(
    t: Trial, algorithm: Algorithm = Algorithm("spectral"), C: float = WORKING_CONSTANT
) -> Bound:
    """If a, b ≥ C log n and (a − b)²/(a + b) ≥ C log n, an algorithm misplaces no vertex.

    This is the printed condition with p and q for a and b. Algorithm 1 succeeds once (√a − √b)²
    exceeds log n by a constant factor (Abbe, Fan, Wang and Zhong, 2020), and (√a − √b)² is at
    least half of (a − b)²/(a + b).
    """
    return at_most(score_algorithm(t, algorithm).misplaced, 0)
