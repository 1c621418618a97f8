"""The equations of Chapter 4 that depend only on n, a, b and k."""

from math import log, sqrt

import numpy as np

from sbmcheck import Bound, Certificate, Erratum, Exact, Model, at_least, at_most, claim, equal_to
from sbmcheck.claims.common import EXTRACTION_CAVEAT, K_BLOCKS
from sbmcheck.claims.examples.evaluation import make_cell_search
from sbmcheck.claims.examples.strategies import divisible_cells, k_block_rates
from sbmcheck.claims.k_blocks import get_split_sizes

PERFECT_SPLIT = K_BLOCKS | {"4k divides n": lambda m: m.n % (4 * m.k) == 0}
STRONG_SIGNAL = K_BLOCKS | {"(a − b)² ≥ 2k²a": lambda m: (m.a - m.b) ** 2 >= 2 * m.k**2 * m.a}
RED_RATE_CAUSE = "The mean of the Red edges is miscalculated"
RED_RATE_CONSEQUENCE = (
    "The main theorems are not affected: only the constants of Lemmas 12 and 14 change."
)
CELL_SNIPPET = "import numpy as np\n\nn, a, b, k = {m.n}, {m.a}, {m.b}, {m.k}\n"
MEAN_SNIPPET = """rates = np.where(np.eye(k), a, b) / (2 * n)  # of Red edges, from block to block
Z, Y1 = n / (2 * k), n / (4 * k)  # vertices in each block
"""
SINGULAR_VALUE_CERTIFICATE = Certificate(
    inequality="Ā₁ is constant on blocks, so its singular values are those of a k × k matrix.",
    snippet=MEAN_SNIPPET + "print(np.linalg.svd(rates * np.sqrt(Z * Y1))[1][-1])\n",
)
COLUMN_NORM_CERTIFICATE = Certificate(
    inequality="bᵢ is constant on blocks, so its squared norm is a sum of k terms.",
    snippet=MEAN_SNIPPET + "print(np.sqrt(Z) * np.linalg.norm(rates[0] - (a + b) / (4 * n)))\n",
)
EXPONENT_CERTIFICATE = Certificate(
    inequality="Both sides are computed directly.",
    snippet="print((a - b) ** 2 / (k * (a + b)) - np.log(k))\n",
)


def _attach_certificate(outcome: Bound, m: Model, certificate: Certificate) -> Exact:
    """Convert `outcome` to an `Exact` whose snippet prints the left side for the model `m`."""
    snippet = f"{CELL_SNIPPET.format(m=m)}{certificate.snippet}"
    return Exact.from_bound(outcome, certificate.model_copy(update={"snippet": snippet}))


# The mean of the Red edges between Z and Y.


def _check_least_singular_value(m: Model, expected: float) -> Bound:
    """Check σ_k(Ā₁) = `expected`, under a perfect split."""
    Z, Y1, _ = np.sqrt(np.array(get_split_sizes(m), float))
    # The k × k matrix is positive definite, so its eigenvalues are its singular values.
    singular_values = np.linalg.eigvalsh(np.outer(Z, Y1) * m.blocks.probabilities / 2)
    return equal_to(singular_values[0], expected, scale=singular_values[-1])


def _check_eq_4_24(m: Model) -> Bound:
    return _check_least_singular_value(m, (m.a - m.b) / m.k)


@claim(
    "eq-4.24",
    belongs_to="Equation (4.24)",
    latex=r"\sigma_k(\bar{A}_1) = \frac{a-b}{k}",
    quantity="σₖ(Ā₁)",
    premises=PERFECT_SPLIT,
    exact=True,
    deterministic=True,
    search=make_cell_search(divisible_cells, PERFECT_SPLIT, _check_eq_4_24),
    erratum=Erratum(
        kind="typo",
        cause=RED_RATE_CAUSE,
        fault="The value in (4.24) is too large by a factor of 4√2. A slip in (4.23), which takes "
        "2((a − b)/12)² for ((a − b)/3)², gives 2√2 of it, and Red edges' half rate the other 2.",
        repair="Replace (a − b)/k by (a − b)/(4√2·k) in (4.24).",
        consequence=RED_RATE_CONSEQUENCE,
        caveat=EXTRACTION_CAVEAT,
    ),
)
def eq_4_24(m: Model) -> Exact:
    """The least non-zero singular value of Ā₁ is (a − b)/k.

    Ā₁ is the true mean of the Red edges between Z and Y₁, under a perfect split.
    """
    return _attach_certificate(_check_eq_4_24(m), m, SINGULAR_VALUE_CERTIFICATE)


def _check_eq_4_24_corrected(m: Model) -> Bound:
    return _check_least_singular_value(m, (m.a - m.b) / (4 * sqrt(2) * m.k))


@claim(
    "eq-4.24-corrected",
    belongs_to="Equation (4.24)",
    latex=r"\sigma_k(\bar{A}_1) = \frac{a-b}{4\sqrt{2}\,k}",
    quantity="σₖ(Ā₁)",
    premises=PERFECT_SPLIT,
    exact=True,
    deterministic=True,
    search=make_cell_search(divisible_cells, PERFECT_SPLIT, _check_eq_4_24_corrected),
)
def eq_4_24_corrected(m: Model) -> Exact:
    """The least non-zero singular value of Ā₁ is (a − b)/(4√2·k).

    That is the gap (a − b)/(2n) between the Red rates, times the root of a block's n/(2k) rows
    by n/(4k) columns.
    """
    return _attach_certificate(_check_eq_4_24_corrected(m), m, SINGULAR_VALUE_CERTIFICATE)


def _check_column_norm(m: Model, expected: float) -> Bound:
    """Check ‖bᵢ‖ = `expected`, for a column of the first block."""
    entries = m.blocks.probabilities[0] / 2 - (m.p + m.q) / 4
    Z = np.array(get_split_sizes(m).Z, float)
    return equal_to(sqrt(Z @ entries**2), expected, scale=m.p * sqrt(Z.sum()))


def _check_eq_4_31(m: Model) -> Bound:
    return _check_column_norm(m, (m.a - m.b) / (2 * sqrt(2 * m.n)))


@claim(
    "eq-4.31",
    belongs_to="Equation (4.31)",
    latex=r"\|b_i\| = \frac{a-b}{2\sqrt{2n}}",
    quantity="‖bᵢ‖",
    premises=PERFECT_SPLIT,
    exact=True,
    deterministic=True,
    search=make_cell_search(divisible_cells, PERFECT_SPLIT, _check_eq_4_31),
    erratum=Erratum(
        kind="typo",
        cause=RED_RATE_CAUSE,
        fault="(4.31) uses the rates a/n and b/n, but A₂ holds only Red edges, which have half of "
        "them. With ã halved to match, the norm is half the printed value.",
        repair="Halve ã to (a + b)/(4n), and the norm in (4.31) to (a − b)/(4√(2n)).",
        consequence=RED_RATE_CONSEQUENCE,
        caveat=EXTRACTION_CAVEAT,
    ),
)
def eq_4_31(m: Model) -> Exact:
    """A centred column of the mean, bᵢ = āᵢ − ã, has norm (a − b)/(2√(2n)).

    āᵢ is the true mean of a column of A₂. ã lies midway between its two values, as in the text,
    which at Red rates is (a + b)/(4n).
    """
    return _attach_certificate(_check_eq_4_31(m), m, COLUMN_NORM_CERTIFICATE)


def _check_eq_4_31_corrected(m: Model) -> Bound:
    return _check_column_norm(m, (m.a - m.b) / (4 * sqrt(2 * m.n)))


@claim(
    "eq-4.31-corrected",
    belongs_to="Equation (4.31)",
    latex=r"\|b_i\| = \frac{a-b}{4\sqrt{2n}}",
    quantity="‖bᵢ‖",
    premises=PERFECT_SPLIT,
    exact=True,
    deterministic=True,
    search=make_cell_search(divisible_cells, PERFECT_SPLIT, _check_eq_4_31_corrected),
)
def eq_4_31_corrected(m: Model) -> Exact:
    """A centred column of the mean, bᵢ = āᵢ − ã, has norm (a − b)/(4√(2n)).

    Each of its n/2 entries is ±(a − b)/(4n).
    """
    return _attach_certificate(_check_eq_4_31_corrected(m), m, COLUMN_NORM_CERTIFICATE)


# From the error rates of Lemmas 16 and 17 to the hypothesis of Theorem 7.


def _check_eq_4_14(m: Model) -> Bound:
    x = m.s / m.k
    return at_most(x - log(m.k), x / m.k, scale=x)


@claim(
    "eq-4.14",
    belongs_to="Equation (4.14)",
    source="The first inequality of (4.14)",
    role="reading",
    latex=r"\frac{(a-b)^2}{k(a+b)} - \log k \le \frac{(a-b)^2}{k^2(a+b)}",
    quantity="log(1/γ)",
    premises=K_BLOCKS,
    exact=True,
    deterministic=True,
    search=make_cell_search(k_block_rates, K_BLOCKS, _check_eq_4_14),
    erratum=Erratum(
        kind="gap in a proof",
        cause="The inequality (4.14) points the wrong way",
        fault="With x = (a − b)²/(k(a + b)), (4.14) takes eˣ/k ≤ e^(x/k). That fails once x > "
        "k·log k/(k − 1), and holds up to a constant only if that constant depends on k. Theorem 7 "
        "also needs the opposite direction: a small error is a lower bound on log(1/γ).",
        repair="Replace (4.14) by log(1/γ) ≥ (a − b)²/(2k²a), which holds if (a − b)² ≥ 2k²a.",
        consequence="Theorem 7 is not affected wherever Theorem 8's hypothesis is met, since that "
        "gives the lower bound.",
    ),
)
def eq_4_14(m: Model) -> Exact:
    """With x = (a − b)²/(k(a + b)) and γ = k·exp(−x), log(1/γ) = x − log k is at most x/k.

    This is the chain's first inequality; its second, from a + b down to a, is plainly true. The
    text says "up to a constant", and we take 1, so a failure refutes nothing. It shows a gap, since
    the constant needed tends to k as x grows, whereas Theorem 7's may not depend on k.
    """
    return _attach_certificate(_check_eq_4_14(m), m, EXPONENT_CERTIFICATE)


def _check_eq_4_14_corrected(m: Model) -> Bound:
    return at_least(m.s / m.k - log(m.k), (m.a - m.b) ** 2 / (2 * m.k**2 * m.a))


@claim(
    "eq-4.14-corrected",
    belongs_to="Equation (4.14)",
    latex=r"\frac{(a-b)^2}{k(a+b)} - \log k \ge \frac{(a-b)^2}{2k^2 a}",
    quantity="log(1/γ)",
    premises=STRONG_SIGNAL,
    exact=True,
    deterministic=True,
    search=make_cell_search(k_block_rates, STRONG_SIGNAL, _check_eq_4_14_corrected),
)
def eq_4_14_corrected(m: Model) -> Exact:
    """If (a − b)² ≥ 2k²a, then log(1/γ) = x − log k is at least (a − b)²/(2k²a).

    This is the direction that Theorem 7 needs, with a constant free of k. The premise is Theorem
    8's with C₂ = 2. It gives x ≥ k, and so x − log k ≥ x/k, since log k ≤ k − 1.
    """
    return _attach_certificate(_check_eq_4_14_corrected(m), m, EXPONENT_CERTIFICATE)
