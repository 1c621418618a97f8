"""Belief propagation with parameter learning, for the degree-corrected block model.

The method follows Decelle, Krzakala, Moore and Zdeborová (2011). `beliefs` is a k × vertices array
with the probability that each vertex belongs to each group.
"""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from sbmcheck.core.arrays import Floats, Integers

# Represents Poisson degrees, whose true dispersion of zero would cause a division by zero.
MIN_DISPERSION = 1e-9

# Stop when a sweep changes the beliefs by less than this fraction of the expected error count.
RELATIVE_TOLERANCE = 0.02
# A change or an expected error count below this number of vertices is negligible.
ABSOLUTE_TOLERANCE = 0.01
# Reached only near the detection threshold, or from poor initial labels.
MAX_SWEEP_COUNT = 100
# The approximate number of message values per batch, chosen to fit in the CPU cache.
BATCH_SIZE = 2**16
# Clipping the log-odds avoids log(0) and slow subnormal float32 arithmetic.
MAX_LOG_ODDS = 40.0


class BlockFit(NamedTuple):
    """A fitted model: negative binomial degrees in each group, and group-dependent mixing."""

    sizes: Floats
    mean_degrees: Floats
    dispersion: float
    """The relative variance of expected degrees within a group: 0 in a plain block model."""
    affinity: Floats
    """The edge count between two groups, divided by the count that their degrees predict."""

    def compute_degree_evidence(self, degrees: Integers) -> Floats:
        """Return the log-likelihood of each degree in each group, up to a per-vertex constant."""
        means = self.mean_degrees[:, None]
        scale = np.log1p(self.dispersion * means)
        evidence: Floats = degrees * (np.log(means) - scale) - scale / self.dispersion
        return evidence


def fit_beliefs(degrees: Integers, beliefs: Floats, edge_counts: Floats) -> BlockFit:
    """Fit the model to a soft partition by the method of moments.

    `edge_counts[r, s]` is the number of adjacency entries from group r to group s.
    """
    # Pseudocounts of one vertex and one edge per group keep every estimate positive.
    edge_counts = (edge_counts + edge_counts.T) / 2 + 1 / len(edge_counts)
    degree_sums = edge_counts.sum(axis=1)
    moments = beliefs @ np.stack([np.ones(len(degrees)), degrees, degrees * (degrees - 1.0)]).T
    sizes = moments[:, 0] + 1
    means = (moments[:, 1] + degrees.mean()) / sizes
    dispersion = moments[:, 2].sum() / (moments[:, 0] @ means**2) - 1
    affinity = edge_counts * degree_sums.sum() / np.outer(degree_sums, degree_sums)
    return BlockFit(sizes, means, max(dispersion, MIN_DISPERSION), affinity)


def fit_labels(adjacency: csr_array, labels: Integers, k: int) -> tuple[BlockFit, Floats]:
    """Fit the model to a hard partition, and return it with a k × vertices array of evidence.

    The evidence is the log-likelihood of each vertex's edges if it were in each group, given its
    degree and all other labels (Karrer and Newman 2011).
    """
    one_hot = np.eye(k)[labels]
    neighbour_counts = (adjacency @ one_hot).T
    fit = fit_beliefs(np.diff(adjacency.indptr), one_hot.T, neighbour_counts @ one_hot)
    return fit, np.log(fit.affinity) @ neighbour_counts


def propagate_beliefs(adjacency: csr_array, labels: Integers, k: int) -> tuple[Floats, BlockFit]:
    """Return the posterior beliefs and the learned model, starting from `labels`."""
    if 2 * adjacency.nnz > len(labels) ** 2:
        adjacency = _build_complement(adjacency)
    degrees = np.diff(adjacency.indptr)
    fit, evidence = fit_labels(adjacency, labels, k)
    beliefs = _compute_posterior(fit, fit.compute_degree_evidence(degrees) + evidence)
    if count_expected_errors(beliefs) < ABSOLUTE_TOLERANCE:
        return beliefs, fit
    message_passing = _MessagePassing(adjacency, beliefs)
    for _ in range(MAX_SWEEP_COUNT):
        previous_beliefs = beliefs
        beliefs, edge_counts = message_passing.update_messages(previous_beliefs, fit)
        fit = fit_beliefs(degrees, beliefs, edge_counts)
        if (
            np.abs(beliefs - previous_beliefs).sum() / 2
            < RELATIVE_TOLERANCE * count_expected_errors(beliefs) + ABSOLUTE_TOLERANCE
        ):
            break
    return beliefs, fit


def count_expected_errors(beliefs: Floats) -> float:
    """Return the posterior expected number of errors in the most probable labels."""
    return float((1 - beliefs.max(axis=0)).sum())


class _MessagePassing:
    """The messages along all directed edges.

    The row of `messages` for adjacency entry (i, j) is the belief about the group of i, excluding
    the message from j.
    """

    def __init__(self, adjacency: csr_array, beliefs: Floats) -> None:
        self.degrees = np.diff(adjacency.indptr)
        self.starts = adjacency.indptr
        self.messages = np.repeat(beliefs.T.astype(np.float32), self.degrees, axis=0)
        self.reverse = _find_reverse_entries(adjacency)
        non_isolated = np.flatnonzero(self.degrees)
        batch_indices = self.starts[non_isolated] // max(BATCH_SIZE // len(beliefs), 1)
        self.batches = np.split(non_isolated, np.flatnonzero(np.diff(batch_indices)) + 1)
        # Bernoulli edges have (1 − density) times the Poisson variance, so rescale the evidence.
        self.evidence_weight = 1 / (1 - adjacency.nnz / len(self.degrees) ** 2)

    def update_messages(self, beliefs: Floats, fit: BlockFit) -> tuple[Floats, Floats]:
        """Run one sweep. Return the new beliefs and the expected edge counts between groups."""
        evidence = self.evidence_weight * fit.compute_degree_evidence(self.degrees)
        affinity = fit.affinity.astype(np.float32)
        updated = _compute_posterior(fit, evidence)
        degree_sums, edge_counts = beliefs @ self.degrees, np.zeros(affinity.shape)
        for batch in self.batches:
            degrees, starts = self.degrees[batch], self.starts[batch]
            entries = slice(starts[0], starts[-1] + degrees[-1])
            incoming = self.messages.take(self.reverse[entries], axis=0)
            edge_likelihoods = affinity @ incoming.T
            edge_evidence = np.add.reduceat(np.log(edge_likelihoods), starts - starts[0], axis=1)
            # Non-edges penalise large groups, which prevents collapse into a single group.
            external_field = np.outer(fit.affinity @ degree_sums / degree_sums.sum(), degrees)
            belief = _compute_posterior(
                fit,
                evidence.take(batch, 1) + self.evidence_weight * (edge_evidence - external_field),
            )
            degree_sums += (belief - beliefs.take(batch, axis=1)) @ degrees
            updated[:, batch] = belief
            cavity = np.repeat(belief.astype(np.float32), degrees, axis=1)
            cavity /= edge_likelihoods
            edge_counts += cavity @ incoming
            np.divide(cavity, cavity.sum(axis=0), out=self.messages[entries].T)
        return updated, edge_counts * fit.affinity


def _build_complement(adjacency: csr_array) -> csr_array:
    """Return the complement graph, which has the same groups and is sparser for a dense graph."""
    absent = ~adjacency.astype(bool).toarray()
    np.fill_diagonal(absent, False)
    return csr_array(absent).astype(np.float64)


def _find_reverse_entries(adjacency: csr_array) -> Integers:
    """Return the position of entry (j, i) for each entry (i, j)."""
    positions = np.arange(adjacency.nnz, dtype=adjacency.indptr.dtype)
    position_matrix = csr_array(
        (positions, adjacency.indices, adjacency.indptr), shape=adjacency.shape
    )
    reverse: Integers = position_matrix.tocsc().data
    return reverse


def _compute_posterior(fit: BlockFit, evidence: Floats) -> Floats:
    """Return normalised beliefs from log-likelihoods, with the group sizes as the prior."""
    log_odds = evidence + np.log(fit.sizes)[:, None]
    odds: Floats = np.exp(np.maximum(log_odds - log_odds.max(axis=0), -MAX_LOG_ODDS))
    odds /= odds.sum(axis=0)
    return odds
