"""Block models, sampling, spectra, clustering algorithms and scores, independent of claims."""

lazy from sbmcheck.core.algorithms.auto import auto, estimate_k
lazy from sbmcheck.core.algorithms.k_partition import k_correction, k_merging, k_partition
lazy from sbmcheck.core.algorithms.k_spectral_partition import k_spectral_partition
lazy from sbmcheck.core.algorithms.partition import correction, partition
lazy from sbmcheck.core.algorithms.spectral import spectral
lazy from sbmcheck.core.algorithms.spectral_partition import deletion, spectral_partition
lazy from sbmcheck.core.graph import Graph, Pattern
lazy from sbmcheck.core.mean import BlockMean
lazy from sbmcheck.core.metrics import UNLABELLED, Score, score
lazy from sbmcheck.core.model import BlockModel, Model, erdos_renyi
lazy from sbmcheck.core.sampling import colour, sample
lazy from sbmcheck.core.spectra import (
    deletion_norm,
    left_singular_space,
    noise_norm,
    subspace_sine,
    top_eigenpairs,
)

__all__ = [
    "UNLABELLED",
    "BlockMean",
    "BlockModel",
    "Graph",
    "Model",
    "Pattern",
    "Score",
    "auto",
    "colour",
    "correction",
    "deletion",
    "deletion_norm",
    "erdos_renyi",
    "estimate_k",
    "k_correction",
    "k_merging",
    "k_partition",
    "k_spectral_partition",
    "left_singular_space",
    "noise_norm",
    "partition",
    "sample",
    "score",
    "spectral",
    "spectral_partition",
    "subspace_sine",
    "top_eigenpairs",
]
