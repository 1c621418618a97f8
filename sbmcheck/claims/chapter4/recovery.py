"""The main result of Chapter 4: Algorithm 8 recovers all k blocks."""

from math import exp

from sbmcheck import Algorithm, Bound, Constant, Erratum, Model, Trial, claim
from sbmcheck.claims.chapter4.merging import THRESHOLD_CAUSE, THRESHOLD_CONSEQUENCE
from sbmcheck.claims.chapter4.spectral_partition import ALGORITHM_5_REPAIRS
from sbmcheck.claims.common import EXTRACTION_CAVEAT, K_BLOCK_SIGNAL, K_BLOCKS, gamma_at_most
from sbmcheck.claims.k_blocks import partition_score, score_algorithm
from sbmcheck.core.algorithms.k_spectral_partition import Repairs

ALGORITHM_8_REPAIR = (
    f"For Algorithm 8, merge by majority, and in Algorithm 5 {ALGORITHM_5_REPAIRS}."
)
THEOREM_7_LATEX = r"\gamma \le \exp\left(-\frac{(a-b)^2}{C k^2 a}\right)"


def _get_gamma_bound(m: Model, C: Constant) -> Constant:
    """Return exp(−(a − b)²/(Ck²a))."""
    return C.map(lambda C: exp(-((m.a - m.b) ** 2) / (C * m.k**2 * m.a)))


@claim(
    "theorem-7",
    belongs_to="Theorem 7",
    role="reading",
    main_result=True,
    latex=THEOREM_7_LATEX,
    quantity="γ",
    premises=K_BLOCKS,
    requirements=K_BLOCK_SIGNAL,
    rests_on=["theorem-8", "lemma-16", "lemma-17", "eq-4.14"],
    erratum=Erratum(
        kind="typo",
        cause=THRESHOLD_CAUSE,
        fault="Algorithm 8 merges at (a + b)/8 neighbours where the proof has (a + b)/(8k), so it "
        "leaves nearly all of Y unlabelled and γ stays near 1/2 or above. Correcting that alone is "
        "not enough at the sizes sampled, where Algorithm 5 often gives up: see Theorem 8.",
        repair=ALGORITHM_8_REPAIR,
        consequence=THRESHOLD_CONSEQUENCE,
        caveat=EXTRACTION_CAVEAT,
    ),
)
def theorem_7(
    t: Trial, C: Constant = Constant(10), algorithm: Algorithm = Algorithm("k-partition-printed")
) -> Bound:
    """Algorithm 8, as printed, gives a γ-correct partition once (a − b)² ≥ Ck²a·log(1/γ).

    The theorem names no algorithm, so we take the one in its proof, and solve for γ. The working
    constant is that of the corrected form. No constant serves a run that gives up, and any other
    needs one that grows with the signal, as γ does not fall.
    """
    return gamma_at_most(score_algorithm(t, algorithm), _get_gamma_bound(t.model, C))


@claim(
    "theorem-7-corrected",
    belongs_to="Theorem 7",
    main_result=True,
    latex=THEOREM_7_LATEX,
    quantity="γ",
    premises=K_BLOCKS,
    requirements=K_BLOCK_SIGNAL,
    rests_on=["theorem-8-corrected", "lemma-16", "lemma-17-corrected", "eq-4.14-corrected"],
)
def theorem_7_corrected(
    t: Trial, C: Constant = Constant(10), algorithm: Algorithm = Algorithm("k-partition")
) -> Bound:
    """Algorithm 8, repaired, gives a γ-correct partition once (a − b)² ≥ Ck²a·log(1/γ).

    A majority among a quarter of a vertex's edges errs at the rate exp(−(√a − √b)²/(4k)), which
    asks for C up to 16/k. The working constant leaves room for the spectral step's errors. The
    proof also assumes Theorem 8's hypothesis, below which some runs give up.
    """
    return gamma_at_most(score_algorithm(t, algorithm), _get_gamma_bound(t.model, C))


@claim(
    "algorithm-8",
    belongs_to="Algorithm 8",
    role="reading",
    latex=r"\gamma \le 0.1",
    quantity="γ",
    premises=K_BLOCKS,
    requirements=K_BLOCK_SIGNAL,
    rests_on=["theorem-7"],
    erratum=Erratum(
        kind="typo",
        cause=THRESHOLD_CAUSE,
        fault="Merging asks for (a + b)/8 neighbours in a set where a vertex expects a/(4k). "
        "Algorithm 5 has lesser faults: 2·log n columns often miss a block, discarding the sparser "
        "sets often loses one, the centre (a + b)/(2n) is twice the Red one, and it deletes at 20d "
        "where Lemma 5 needs 20a.",
        repair=ALGORITHM_8_REPAIR,
        consequence=THRESHOLD_CONSEQUENCE,
        caveat=EXTRACTION_CAVEAT,
    ),
)
def algorithm_8(
    t: Trial,
    gamma: float = 0.1,
    merge: str = "printed",
    keep_all_sets: bool = False,
    more_columns: bool = False,
    red_centre: bool = False,
    delete_at_20a: bool = False,
) -> Bound:
    """Algorithm 8, as printed, gives a 0.1-correct partition.

    Unlike Theorem 7 this has no constant to choose. The text leaves open which sets of Z merging
    uses, and we take the corrected ones. A vertex that passes no threshold is unlabelled, and one
    that passes several picks at random. Each repair is a setting, and `merge` is "printed", "proof"
    or "majority".
    """
    repairs = Repairs(merge, keep_all_sets, more_columns, red_centre, delete_at_20a)
    return gamma_at_most(partition_score(t, repairs), gamma)


@claim(
    "algorithm-8-corrected",
    belongs_to="Algorithm 8",
    latex=r"\gamma \le 0.1",
    quantity="γ",
    premises=K_BLOCKS,
    requirements=K_BLOCK_SIGNAL,
    rests_on=["theorem-7-corrected"],
)
def algorithm_8_corrected(
    t: Trial,
    gamma: float = 0.1,
    merge: str = "majority",
    keep_all_sets: bool = True,
    more_columns: bool = True,
    red_centre: bool = True,
    delete_at_20a: bool = True,
) -> Bound:
    """Algorithm 8, with five repairs, gives a 0.1-correct partition.

    It merges by majority, discards no set, draws 2k·log n columns, centres them on (a + b)/(4n)
    and deletes at 20a. Each repair is a setting; `merge` may also be "proof", the threshold
    (a + b)/(8k). Like the theorem it needs a strong enough signal.
    """
    repairs = Repairs(merge, keep_all_sets, more_columns, red_centre, delete_at_20a)
    return gamma_at_most(partition_score(t, repairs), gamma)
