"""Section 2.2.3 and the lecture notes: the number of vertices that Algorithm 1 misplaces."""

from math import exp

from sbmcheck import Algorithm, Bound, Constant, Erratum, Trial, at_most, claim
from sbmcheck.claims.common import EXTRACTION_CAVEAT, LECTURE_NOTES, TWO_BLOCK_SIGNAL, TWO_BLOCKS
from sbmcheck.claims.two_blocks import score_algorithm

SPECTRAL = Algorithm("spectral")
NOTES_THEOREM = "The theorem of the lecture notes"


def _bound_misplaced_count(t: Trial, algorithm: Algorithm, C: Constant, mu: float) -> Bound:
    """Check that `algorithm` misplaces at most C/μ² vertices."""
    score, vertices = score_algorithm(t, algorithm), t.model.vertices
    # A bipartition misplaces at most half of the vertices. Another algorithm may leave vertices
    # unlabelled or return more than two sets.
    ceiling = vertices // 2 if algorithm.name == SPECTRAL.name else vertices
    return at_most(score.misplaced, C / mu / mu, ceiling=ceiling, gave_up=score.gave_up)


@claim(
    "theorem-3",
    belongs_to="Theorem 3",
    main_result=True,
    latex=r"\#\text{misplaced} \le \frac{C}{\mu^2}, \quad \mu = \min(p - q, 2q)",
    quantity="the number of misplaced vertices",
    premises=TWO_BLOCKS,
    requirements=TWO_BLOCK_SIGNAL,
    failure_probability=lambda m: 4 * exp(-2 * m.n),
    rests_on=["eq-2.3", "eq-2.5", "eq-2.6"],
)
def theorem_3(t: Trial, C: Constant = Constant(1), algorithm: Algorithm = SPECTRAL) -> Bound:
    """Algorithm 1 misplaces at most C/μ² vertices, where μ = min(p − q, 2q).

    The text allows a failure with probability 4exp(−2n). The most is asked of C where the blocks
    just become detectable, at n(p − q)² ≈ 1/2 for p near 1/2, and that is about 1/2. In a sparse
    graph μ is of order 1/n and the bound is vacuous, which is why Chapter 3 exists.
    """
    p, q = t.model.p, t.model.q
    return _bound_misplaced_count(t, algorithm, C, mu=min(p - q, 2 * q))


@claim(
    "notes-theorem",
    work=LECTURE_NOTES,
    belongs_to=NOTES_THEOREM,
    latex=r"\#\text{misplaced} \le \frac{C}{\mu^2}, \quad \mu = \frac{p - q}{q}",
    quantity="the number of misplaced vertices",
    premises=TWO_BLOCKS,
    failure_probability=lambda m: 4 * exp(-m.vertices),
    rests_on=["eq-2.3", "eq-2.5", "eq-2.6"],
    erratum=Erratum(
        kind="typo",
        cause="The lecture notes misprint μ",
        fault="The theorem has μ = (p − q)/q, where its proof has min((p − q)/2, q). That ratio "
        "stays fixed as a graph gets sparser, while the number of errors grows with n. So each "
        "cell has a constant C that suffices there, but it grows with n at fixed a and b.",
        repair="Replace μ = (p − q)/q by the proof's μ = min((p − q)/2, q).",
        consequence="The thesis is not affected, and the notes' theorem stands with the proof's μ.",
        caveat=EXTRACTION_CAVEAT,
    ),
)
def notes_theorem(t: Trial, C: Constant = Constant(1)) -> Bound:
    """Algorithm 1 misplaces at most C/μ² vertices, where μ = (p − q)/q.

    The notes' n counts all the vertices, so it is the cell's 2n. C is that of theorem-3. Each
    cell has its own certified constant, so the largest of them covers the cells checked. It grows
    with n at fixed a and b, whereas the theorem's constant may not depend on n.
    """
    p, q = t.model.p, t.model.q
    return _bound_misplaced_count(t, SPECTRAL, C, mu=(p - q) / q)


@claim(
    "notes-theorem-corrected",
    work=LECTURE_NOTES,
    belongs_to=NOTES_THEOREM,
    latex=r"\#\text{misplaced} \le \frac{C}{\mu^2}, \quad \mu = \min\left(\frac{p-q}{2}, q\right)",
    quantity="the number of misplaced vertices",
    premises=TWO_BLOCKS,
    failure_probability=lambda m: 4 * exp(-m.vertices),
    rests_on=["eq-2.3", "eq-2.5", "eq-2.6"],
)
def notes_theorem_corrected(t: Trial, C: Constant = Constant(1)) -> Bound:
    """Algorithm 1 misplaces at most C/μ² vertices, where μ = min((p − q)/2, q).

    This μ is the eigenvalue gap over the number of vertices, and half that of Theorem 3.
    """
    p, q = t.model.p, t.model.q
    return _bound_misplaced_count(t, SPECTRAL, C, mu=min((p - q) / 2, q))
