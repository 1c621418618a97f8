"""Sections 2.2 and 2.2.2: the spectrum of the mean, and how far a perturbation moves it."""

from sbmcheck import Bound, Model, Trial, at_most, claim, suppose
from sbmcheck.claims.common import LECTURE_NOTES, TWO_BLOCKS, WITHOUT_HUBS
from sbmcheck.claims.matrices.perturbation import (
    MIN_RELATIVE_GAP,
    Perturbation,
    make_matrix_search,
    measure_noise_perturbation,
)
from sbmcheck.claims.matrices.spectrum import check_mean_eigenvalues, compute_exact_probabilities


@claim(
    "eq-2.3",
    belongs_to="Equations (2.3) and (2.4)",
    latex=r"\lambda_1 = \frac{p+q}{2} \, 2n, \quad \lambda_2 = \frac{p-q}{2} \, 2n",
    quantity="λ₂",
    premises=TWO_BLOCKS,
    deterministic=True,
    exact=True,
)
def eq_2_3(m: Model) -> Bound:
    """The mean has eigenvalues (p + q)n and (p − q)n, for the all-ones and the ±1 block vector.

    The mean is the matrix that the text displays, with p on its diagonal. A graph has no loops,
    so its true mean has the same eigenvectors and every eigenvalue lower by p. No gap changes.
    """
    p, q = compute_exact_probabilities(m)
    return check_mean_eigenvalues(m, (p + q) / 2 * 2 * m.n, (p - q) / 2 * 2 * m.n)


# Perturbation of an eigenvalue (Weyl) and of an eigenvector (Davis and Kahan).


def _bound_eigenvalue_shift(perturbation: Perturbation) -> Bound:
    return at_most(perturbation.shift, perturbation.norm, scale=perturbation.scale)


@claim(
    "weyl",
    belongs_to="Weyl's inequality",
    work=LECTURE_NOTES,
    source="Weyl's inequality, in the lecture notes",
    latex=r"\max_i |\lambda_i(S) - \lambda_i(T)| \le \|S - T\|",
    quantity="|λᵢ(S) − λᵢ(T)|",
    premises=WITHOUT_HUBS,
    deterministic=True,
    search=make_matrix_search(_bound_eigenvalue_shift),
)
def weyl(t: Trial) -> Bound:
    """The i-th eigenvalues of two symmetric matrices differ by at most the norm of S − T.

    On a random graph, S is the mean, T the adjacency matrix and i = 2, the eigenvalue that
    carries the blocks. `falsify` tries any i on small matrices.
    """
    return _bound_eigenvalue_shift(measure_noise_perturbation(t))


def _divide_norm_by_gap(perturbation: Perturbation) -> float:
    """Return ‖S − T‖/δ, supposing that the gap δ exceeds the rounding error."""
    suppose(
        perturbation.gap > MIN_RELATIVE_GAP * perturbation.scale, "δ > 0, by more than rounding"
    )
    return perturbation.norm / perturbation.gap


def _bound_sine(perturbation: Perturbation) -> Bound:
    return at_most(perturbation.sine, 2 * _divide_norm_by_gap(perturbation), ceiling=1, scale=1)


@claim(
    "theorem-2",
    belongs_to="Theorem 2",
    latex=r"\sin\angle(v_i(S), v_i(T)) \le \frac{2\|S - T\|}{\delta}",
    quantity="sin∠(vᵢ(S), vᵢ(T))",
    premises=WITHOUT_HUBS,
    deterministic=True,
    search=make_matrix_search(_bound_sine),
)
def theorem_2(t: Trial) -> Bound:
    """If λᵢ(S) is δ from every other eigenvalue, its vector turns by a sine of at most 2‖S − T‖/δ.

    On a random graph, S is the mean, T the adjacency matrix and i = 2, so δ = min(a − b, 2b).
    `falsify` tries any i on small matrices.
    """
    return _bound_sine(measure_noise_perturbation(t))


def _bound_distance(perturbation: Perturbation) -> Bound:
    bound = 2**1.5 * _divide_norm_by_gap(perturbation)
    return at_most(perturbation.distance, bound, ceiling=2**0.5, scale=1)


@claim(
    "eq-2.6",
    belongs_to="Equation (2.6)",
    latex=r"\min_{\theta = \pm 1} \|v_i(S) - \theta v_i(T)\| \le \frac{2^{3/2}\|S - T\|}{\delta}",
    quantity="‖vᵢ(S) − θvᵢ(T)‖",
    premises=WITHOUT_HUBS,
    deterministic=True,
    search=make_matrix_search(_bound_distance),
    rests_on=["theorem-2"],
)
def eq_2_6(t: Trial) -> Bound:
    """Up to sign, the unit eigenvectors of Theorem 2 are within 2√2·‖S − T‖/δ of each other.

    The matrices are taken as in theorem-2.
    """
    return _bound_distance(measure_noise_perturbation(t))
