"""Measure `estimate_tail`, at its default budget, against probabilities that are known otherwise.

python benchmarks/tails.py exact        # 25 runs of each of four exact references
python benchmarks/tails.py spectral     # one run of each norm and sine, with its time
python benchmarks/tails.py failures     # claims that splitting cannot estimate
python benchmarks/tails.py correction   # the law of γ after Correction, for reports/tails.toml
"""

import argparse
import math
import time
from functools import reduce

import numpy as np
from scipy.stats import binom

import sbmcheck
from sbmcheck import at_most, claim
from sbmcheck.claims.two_blocks import noise_norm, subspace_sine
from sbmcheck.core import colour

SPARSE, DENSE = {"n": 50, "a": 10, "b": 2}, {"n": 50, "a": 20, "b": 4}


def compute_tail(minimum, *binomials):
    """Return P(X ≥ `minimum`), where X is a sum of independent (count, probability) binomials."""
    masses = (binom.pmf(np.arange(count + 1), count, p) for count, p in binomials)
    return reduce(np.convolve, masses)[minimum:].sum()


def compute_edge_tail(minimum):
    return compute_tail(minimum, (2 * math.comb(50, 2), 0.2), (50 * 50, 0.04))


def compute_degree_tail(minimum, edge_fraction=1.0):
    """Return the union bound over the vertices, which at these depths is exact to five digits."""
    return 100 * compute_tail(minimum, (49, 0.2 * edge_fraction), (50, 0.04 * edge_fraction))


def count_edges(t):
    return t.graph.edge_count


def get_max_degree(t):
    return t.graph.degrees.max()


def get_max_red_degree(t):
    return colour(t.graph, t.rng("colours"))[0].degrees.max()


def compute_norm(t):
    return noise_norm(t, math.inf)


def compute_sine(t):
    return subspace_sine(t, math.inf)


def create_claim(statistic, bound):
    return claim("reference")(lambda t: at_most(statistic(t), bound))


EXACT_REFERENCES = {
    "edges ≥ 698": (create_claim(count_edges, 697), compute_edge_tail(698)),
    "edges ≥ 751": (create_claim(count_edges, 750), compute_edge_tail(751)),
    "maximum degree ≥ 32": (create_claim(get_max_degree, 31), compute_degree_tail(32)),
    "maximum Red degree ≥ 23": (create_claim(get_max_red_degree, 22), compute_degree_tail(23, 0.5)),
}
# From an independent implementation, with standard errors of 3% to 8%: the first two by plain
# sampling, and the others by pooled runs of splitting.
SPECTRAL_REFERENCES = {
    "‖E‖ ≥ 6.9": (create_claim(compute_norm, 6.9), SPARSE, 5.6e-4),
    "sine ≥ 0.31": (create_claim(compute_sine, 0.31), DENSE, 1.8e-4),
    "‖E‖ ≥ 7.8": (create_claim(compute_norm, 7.8), SPARSE, 1.05e-9),
    "sine ≥ 0.37": (create_claim(compute_sine, 0.37), DENSE, 2.1e-10),
}


@claim("hidden-hub")
def hidden_hub(t):
    is_violated = count_edges(t) >= 751 or get_max_degree(t) >= 35
    return at_most(int(is_violated), 0, importance=count_edges(t))


@claim("hidden-edges")
def hidden_edges(t):
    is_violated = count_edges(t) >= 720 or get_max_degree(t) >= 40
    return at_most(int(is_violated), 0, importance=get_max_degree(t))


@claim("flat-count")
def flat_count(t):
    return at_most(int((t.graph.degrees >= 32).sum()), 0)


FAILURE_REFERENCES = {
    hidden_hub: compute_edge_tail(751) + compute_degree_tail(35),
    hidden_edges: compute_edge_tail(720) + compute_degree_tail(40),
    flat_count: compute_degree_tail(32),
}


def print_accuracy(name, rows, probabilities):
    """Print the accuracy of every run, reliable or not. A missing estimate counts as 0."""
    pairs = list(zip(rows, probabilities, strict=True))
    ratios = np.array([(row.estimate or 0) / p for row, p in pairs])
    covered_count = sum(
        bool(row.interval and row.interval[0] <= p <= row.interval[1]) for row, p in pairs
    )
    print(
        f"{name}: {len(rows)} runs, relative error {np.sqrt(np.mean((ratios - 1) ** 2)):.1%}, "
        f"mean {ratios.mean():.3f}, range {ratios.min():.2f} to {ratios.max():.2f}, "
        f"covered {covered_count}, lower bound too high "
        f"{sum(row.lower_bound > p for row, p in pairs)}, unreliable "
        f"{sum(not row.reliable for row in rows)}, at most "
        f"{max(row.evaluations for row in rows):,} evaluations",
        flush=True,
    )


def measure_exact(run_count):
    all_rows, probabilities = [], []
    for name, (reference, probability) in EXACT_REFERENCES.items():
        # Each run has its own seed, so that the references share no random numbers.
        seeds = range(len(all_rows), len(all_rows) + run_count)
        rows = [sbmcheck.estimate_tail(reference, seed=seed, **SPARSE)[0] for seed in seeds]
        print_accuracy(f"{name} ({probability:.4g})", rows, [probability] * run_count)
        all_rows += rows
        probabilities += [probability] * run_count
    print_accuracy("pooled", all_rows, probabilities)


def measure_spectral():
    for name, (reference, cell, probability) in SPECTRAL_REFERENCES.items():
        start = time.perf_counter()
        (row,) = sbmcheck.estimate_tail(reference, **cell)
        print(
            f"{name} ({probability:.3g}): {row.status}, {(row.estimate or 0) / probability:.2f} "
            f"times the reference, {row.evaluations:,} evaluations, "
            f"{time.perf_counter() - start:.0f} s",
            flush=True,
        )


def measure_failures():
    for reference, probability in FAILURE_REFERENCES.items():
        (row,) = sbmcheck.estimate_tail(reference, **SPARSE)
        print(f"{reference.id} ({probability:.3g}): {row.status}: {row.reason or row.estimate}")


def bound_correction_failure(n, a, b):
    """Return bounds on the probability that Lemma 10's partition has γ above its bound.

    A block's errors are the misplaced vertices that stay, and the others that move. Each count is
    binomial. One decreases in the Blue edges and the other increases, so Harris's inequality bounds
    their sum. The two blocks' misplaced vertices depend on each other only through the edges
    between them, and both blocks are likeliest to fail if there are none.
    """
    small, large = n // 10, n - n // 10
    p, q, threshold = a / n / 2, b / n / 2, math.ceil((a + b) / 4)
    error_count = math.floor(2 * math.exp(-0.072 * (a - b) ** 2 / (a + b)) * n) + 1
    stay_probability = 1 - compute_tail(threshold, (large, p), (small, q))
    move_probability = compute_tail(threshold, (small, p), (large, q))
    counts = np.arange(error_count + 1)
    stay_tails = binom.sf(counts - 1, small, stay_probability)
    move_tails = binom.sf(counts - 1, large, move_probability)
    both_fail = binom.sf(error_count - 1, small, binom.cdf(threshold - 1, large, p)) ** 2
    return 2 * stay_tails[-1] - both_fail, 2 * stay_tails @ move_tails[::-1]


def print_correction_law():
    for n in 200, 400, 600:
        low, high = bound_correction_failure(n, a=100, b=10)
        print(f"n = {n}: from {low:.3g} to {high:.3g}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["exact", "spectral", "failures", "correction"])
    parser.add_argument("--runs", type=int, default=25, help="of each exact reference")
    arguments = parser.parse_args()
    match arguments.part:
        case "exact":
            measure_exact(arguments.runs)
        case "spectral":
            measure_spectral()
        case "failures":
            measure_failures()
        case "correction":
            print_correction_law()
