"""Step 4 of Section 3.1: from W near W̄ to a vector w₂ near v̄₂, and then to a partition."""

from collections.abc import Sequence
from fractions import Fraction
from functools import partial
from math import gcd

import numpy as np

from sbmcheck import (
    Algorithm,
    Bound,
    Constant,
    Erratum,
    Model,
    Search,
    Trial,
    at_most,
    claim,
    suppose,
)
from sbmcheck.claims.chapter3.eigenspace import SINE_BOUND
from sbmcheck.claims.common import (
    QUANTIFIER_CAUSE,
    QUANTIFIER_CONSEQUENCE,
    TWO_BLOCK_SIGNAL,
    TWO_BLOCKS,
    gamma_at_most,
)
from sbmcheck.claims.examples import strategies
from sbmcheck.claims.examples.evaluation import (
    BlockSize,
    Displacements,
    compute_squared_sine,
    make_true_labels,
    make_typed_search,
    measure_perturbed_plane,
    score_median_split,
)
from sbmcheck.claims.laws.degrees import IsolatedVertexProblem
from sbmcheck.claims.laws.problem import Exponential, make_exact_law, make_two_block_search
from sbmcheck.claims.two_blocks import (
    score_algorithm,
    spectral_partition_score,
    subspace_sine,
    vector_sine,
    w2,
)
from sbmcheck.core import metrics
from sbmcheck.core.algorithms.spectral_partition import DELETION_FACTOR
from sbmcheck.core.arrays import Floats, Integers
from sbmcheck.core.metrics import UNLABELLED, Score


def _bound_vector_sine(c: float, sine: float) -> Bound:
    """Check `sine` ≤ 2√c, supposing that c = sin∠(W̄, W) is at most 1/4."""
    suppose(c <= 1 / 4, "sin∠(W̄, W) ≤ 1/4")
    return at_most(sine, 2 * c**0.5, ceiling=1, scale=1)


def _check_lemma_7(n: BlockSize, moves: Displacements) -> Bound:
    """Check Lemma 7 on the plane obtained by displacing W̄ by `moves`."""
    c, sine, _ = measure_perturbed_plane(n, moves)
    return _bound_vector_sine(c, sine)


@claim(
    "lemma-7",
    belongs_to="Lemma 7",
    latex=r"\sin\angle(\bar W, W) \le c \le \frac14 \implies \sin\angle(w, \bar v_2) \le 2\sqrt{c}",
    quantity="sin∠(v̄₂, w₂)",
    premises=TWO_BLOCKS,
    deterministic=True,
    search=make_typed_search(strategies.perturbed_planes, _check_lemma_7),
)
def lemma_7(t: Trial, factor: float = 20) -> Bound:
    """If W is within a sine c ≤ 1/4 of W̄, it holds a vector within a sine 2√c of v̄₂.

    The vector is Algorithm 2's w₂, as in the proof, and c is the sine itself, the smallest
    allowed. The bound is loose: w₂ is perpendicular to v̄₁, so its sine is at most c.
    """
    return _bound_vector_sine(subspace_sine(t, factor), vector_sine(t, factor))


@claim(
    "corollary-4",
    belongs_to="Corollary 4",
    role="reading",
    latex=r"\sin\angle(\bar v_2, w_2) \le C\,\frac{\sqrt{d}}{a-b}",
    quantity="sin∠(v̄₂, w₂)",
    premises=TWO_BLOCKS,
    requirements=TWO_BLOCK_SIGNAL,
    law=SINE_BOUND.compute_law,
    constant_limit=SINE_BOUND.compute_constant_limit,
    rests_on=["lemma-6", "lemma-7"],
)
def corollary_4(t: Trial, C: Constant = Constant(2), factor: float = 20) -> Bound:
    """The sine between Algorithm 2's vector w₂ and the true split is at most C√d/(a − b).

    It is solved for its constant as Lemma 6 is, which asks more than the square root that the
    proof takes from Lemma 7.
    """
    return at_most(vector_sine(t, factor), C * SINE_BOUND.get_scale(t.model), ceiling=1)


def _bound_gamma_by_subspace(c: float, score: Score) -> Bound:
    """Check γ ≤ 8c/3, supposing that c = sin∠(W̄, W) is below 1/16."""
    suppose(c < 1 / 16, "sin∠(W̄, W) < 1/16")
    return gamma_at_most(score, 8 * c / 3)


def _check_lemma_8(n: BlockSize, moves: Displacements) -> Bound:
    """Check Lemma 8 on the plane obtained by displacing W̄ by `moves`."""
    c, _, w = measure_perturbed_plane(n, moves)
    return _bound_gamma_by_subspace(c, score_median_split(w))


@claim(
    "lemma-8",
    belongs_to="Lemma 8",
    latex=r"\sin\angle(\bar W, W) \le c < \frac{1}{16} \implies \gamma \le \frac{8c}{3}",
    quantity="γ",
    premises=TWO_BLOCKS,
    deterministic=True,
    search=make_typed_search(strategies.perturbed_planes, _check_lemma_8),
    rests_on=["lemma-7", "lemma-9"],
    erratum=Erratum(
        kind="gap in a proof",
        cause="Lemmas 8 and 9 are taken to be equivalent",
        fault="The text proves Lemma 9 in place of Lemma 8, and calls the two equivalent. But "
        "Lemma 7's c′ = 2√c in Lemma 9 gives only 16c/3, not 8c/3.",
        repair="Derive Lemma 8 from the sharp forms of Lemmas 7 and 9, which give γ ≤ c².",
        consequence="The main theorems are not affected, and Lemma 8 is true.",
    ),
)
def lemma_8(t: Trial, factor: float = 20) -> Bound:
    """If W is within a sine c < 1/16 of W̄, Algorithm 2's partition is 8c/3-correct.

    c is the sine itself. A sparse graph meets the condition only if (a − b)²/(a + b) is above
    about 250, and then no vertex is misplaced unless it is deleted.
    """
    return _bound_gamma_by_subspace(subspace_sine(t, factor), spectral_partition_score(t, factor))


# Lemma 9: rounding w₂ to a partition, at its median (Algorithm 2) or by its signs (the proof).

LEMMA_9_CONDITION = r"\sin\angle(\bar v_2, w_2) < c' \le \frac12 \implies "
# Relative to the largest entry. An isolated vertex's entry is zero up to the solver's rounding
# error, and must not count as positive or negative.
ZERO_TOLERANCE = 1e-12


def _bound_gamma_by_vector(squared_sine: float | Fraction, score: Score, constant: float) -> Bound:
    """Check γ ≤ constant·c′², supposing that c′ = sin∠(v̄₂, w₂) is below 1/2."""
    suppose(squared_sine < 1 / 4, "sin∠(v̄₂, w₂) < 1/2")
    return gamma_at_most(score, constant * squared_sine)


def _check_lemma_9(w: Sequence[float]) -> Bound:
    """Check Lemma 9 with w₂ along `w`."""
    return _bound_gamma_by_vector(compute_squared_sine(w), score_median_split(w), 4 / 3)


@claim(
    "lemma-9",
    belongs_to="Lemma 9",
    latex=LEMMA_9_CONDITION + r"\gamma \le \frac43 {c'}^2",
    quantity="γ",
    premises=TWO_BLOCKS,
    deterministic=True,
    search=make_typed_search(strategies.block_vectors, _check_lemma_9),
)
def lemma_9(t: Trial, factor: float = 20) -> Bound:
    """If w₂ is within a sine c′ ≤ 1/2 of v̄₂, at most 4c′²/3 of each block is misplaced.

    The partition is Algorithm 2's: the top n entries of w₂ and the rest. c′ is the sine itself,
    the limit of the values allowed. The sharp constant is 1.
    """
    c = vector_sine(t, factor)
    return _bound_gamma_by_vector(c**2, spectral_partition_score(t, factor), 4 / 3)


def _score_signs(true_labels: Integers, w: Floats) -> Score:
    """Score the partition by the signs of `w`, in which a zero entry is unlabelled."""
    tolerance = ZERO_TOLERANCE * np.abs(w).max()
    labels = np.select([w > tolerance, w < -tolerance], [0, 1], UNLABELLED)
    return metrics.score(true_labels, labels)


def _make_sign_search(constant: float) -> Search:
    """Return a search for a vector whose signs give γ > constant·c′²."""

    def check_example(w: Sequence[float]) -> Bound:
        labels = make_true_labels(len(w))
        # w₂ is perpendicular to the all-ones vector, so any other w is projected.
        mean = sum(map(Fraction, w)) / Fraction(len(w))
        centred = [Fraction(entry) - mean for entry in w]
        squared_sine = compute_squared_sine(centred)
        score = _score_signs(labels, np.array(centred, float))
        return _bound_gamma_by_vector(squared_sine, score, constant)

    return make_typed_search(_make_zero_sum_vectors, check_example)


def _make_zero_sum_vectors() -> object:
    """Return `block_vectors`, centred and then scaled to coprime integers."""

    def centre_example(example: strategies.Example) -> strategies.Example:
        w = [len(example["w"]) * entry - sum(example["w"]) for entry in example["w"]]
        return {"w": [entry // (gcd(*w) or 1) for entry in w]}

    return strategies.block_vectors().map(centre_example)


@claim(
    "lemma-9-proof",
    belongs_to="Proof of Lemma 9",
    latex=LEMMA_9_CONDITION + r"\gamma_{\text{signs}} \le \frac43 {c'}^2",
    quantity="γ",
    premises=TWO_BLOCKS,
    deterministic=True,
    search=_make_sign_search(4 / 3),
    erratum=Erratum(
        kind="gap in a proof",
        cause="A vector of norm √2 is taken for a unit vector",
        fault="The proof takes the vector of 2n entries ±1/√n for a unit vector, but its norm is "
        "√2. Splitting by sign can misplace up to 2c′² of a block.",
        repair="Replace 4/3 by 2 for the split by sign, or argue with the top n entries of w₂.",
        consequence="The main theorems are not affected, and Lemma 9 stands: Algorithm 2 takes the "
        "top n entries, which misplaces at most c′².",
    ),
)
def lemma_9_proof(t: Trial, factor: float = 20) -> Bound:
    """Under Lemma 9's condition, the signs of w₂ misplace at most 4c′²/3 of each block.

    This is what the proof sets out to show. A zero entry is in neither of its sets. Large random
    graphs spread their error too evenly to violate it. `falsify` centres an example's w, since the
    entries of w₂ sum to 0.
    """
    c = vector_sine(t, factor)
    return _bound_gamma_by_vector(c**2, _score_signs(t.labels, w2(t, factor)), 4 / 3)


@claim(
    "lemma-9-proof-corrected",
    belongs_to="Proof of Lemma 9",
    latex=LEMMA_9_CONDITION + r"\gamma_{\text{signs}} \le 2 {c'}^2",
    quantity="γ",
    premises=TWO_BLOCKS,
    deterministic=True,
    search=_make_sign_search(2),
)
def lemma_9_proof_corrected(t: Trial, factor: float = 20) -> Bound:
    """Under Lemma 9's condition, the signs of w₂ misplace at most 2c′² of each block.

    Each wrong sign adds at least 1/(2n) to the squared sine, so the constant 2 is sharp.
    """
    c = vector_sine(t, factor)
    return _bound_gamma_by_vector(c**2, _score_signs(t.labels, w2(t, factor)), 2)


# The result of Section 3.1.

SPECTRAL_PARTITION = Algorithm("spectral-partition")


def _compute_margins(t: Trial, factor: float) -> list[Floats]:
    """Return, by block, the distance of each entry of w₂ from the wrong side of the median."""
    entries = w2(t, factor)
    margins = (entries - np.median(entries)) * (1 - 2 * t.labels)
    return np.split(margins * np.sign(margins.sum()), t.model.sizes[:1])


@claim(
    "theorem-5",
    belongs_to="Theorem 5",
    source="Theorems 4 and 5",
    role="reading",
    main_result=True,
    latex=r"\gamma \le C\,\frac{a+b}{(a-b)^2}",
    quantity="γ",
    premises=TWO_BLOCKS,
    requirements=TWO_BLOCK_SIGNAL,
    rests_on=["corollary-4", "lemma-8", "lemma-9"],
)
def theorem_5(
    t: Trial,
    C: Constant = Constant(1),
    factor: float = 20,
    algorithm: Algorithm = SPECTRAL_PARTITION,
) -> Bound:
    """Algorithm 2 finds a γ-correct partition with γ at most C/s, where s = (a − b)²/(a + b).

    This is Theorem 4 as well. It lets the theorem's C₁ depend on γ, as the proof does; for the
    printed order of quantifiers see theorem-5-printed. The working constant makes the bound ½,
    a coin's toss, at s = 2.
    """
    # A bisection of two equal blocks has γ ≤ 1/2 under the better of its two labellings.
    is_algorithm_2 = algorithm.name == SPECTRAL_PARTITION.name
    ceiling = 1 / 2 if is_algorithm_2 and t.model.is_homogeneous else 1
    score = score_algorithm(t, algorithm, factor)
    get_margins = partial(_compute_margins, t, factor) if is_algorithm_2 else None
    return gamma_at_most(score, C / t.model.s, ceiling, get_margins)


def _make_isolation_problem(m: Model, share: float) -> IsolatedVertexProblem:
    """Return the problem γ ≤ share·exp(−d), in which isolated vertices bound γ from below."""
    return IsolatedVertexProblem(m, Exponential(share, -m.d), m.sizes)


@claim(
    "theorem-5-printed",
    belongs_to="Theorem 5",
    source="Theorems 4 and 5",
    main_result=True,
    latex=r"\exists C_1\ \forall \gamma > 0:\ \frac{(a-b)^2}{a+b} \ge C_1 \implies "
    r"\text{Algorithm 2 is } \gamma\text{-correct}",
    quantity="γ",
    premises=TWO_BLOCKS,
    law=make_exact_law(_make_isolation_problem),
    search=make_two_block_search(_make_isolation_problem),
    rests_on=["corollary-2", "corollary-3", "lemma-6", "lemma-8"],
    erratum=Erratum(
        kind="false statement",
        cause=QUANTIFIER_CAUSE,
        fault="C₁ is chosen before γ, so one pair (a, b) would reach every γ > 0. But a share "
        "exp(−a − b) of the vertices is isolated, and any algorithm misplaces half of them. The "
        "proof, and the summary of Section 3.1, let C₁ depend on γ.",
        repaired_by="theorem-5",
        repair="Let C₁ depend on γ in Theorems 4 and 5.",
        consequence=QUANTIFIER_CONSEQUENCE,
    ),
)
def theorem_5_printed(t: Trial, share: float = 0.25) -> Bound:
    """Once (a − b)²/(a + b) passes one constant, Algorithm 2 is γ-correct for every γ > 0.

    The γ tried is exp(−a − b)/4, which does not depend on n. The limit violates it at every a and
    b, so no choice of C₀ and C₁ saves the statement.
    """
    gamma = _make_isolation_problem(t.model, share).bound.value
    score = spectral_partition_score(t, DELETION_FACTOR)
    return gamma_at_most(score, gamma, get_margins=partial(_compute_margins, t, DELETION_FACTOR))
