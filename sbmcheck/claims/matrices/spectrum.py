"""The exact eigenvalues of a two-block mean matrix."""

from fractions import Fraction

import numpy as np

from sbmcheck import Bound, Model, equal_to


def check_mean_eigenvalues(m: Model, first: Fraction, second: Fraction) -> Bound:
    """Check exactly that the mean, with its diagonal, has eigenvalues `first` and `second`.

    Their eigenvectors are the all-ones vector and the ±1 block vector. The rank is 2, so the other
    eigenvalues are zero. The rows of a block are equal, so one row of each is checked. Returns the
    first violated equality, or else that for `second`.
    """
    p, q = compute_exact_probabilities(m)
    sums_by_block = np.array([[p, q], [q, p]]) * m.sizes
    outcomes = [
        equal_to(entry, eigenvalue)
        for vector, eigenvalue in [((1, -1), second), ((1, 1), first)]
        for entry in sums_by_block @ vector * vector
    ]
    return max(outcomes, key=lambda outcome: outcome.violated)


def compute_exact_probabilities(m: Model) -> tuple[Fraction, Fraction]:
    """Return p and q as exact fractions."""
    return Fraction(m.a) / m.n, Fraction(m.b) / m.n
