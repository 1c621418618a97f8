"""Fit the thesis's model to a partition, and measure how far the graph departs from it."""

import numpy as np
from numpy.typing import NDArray
lazy from scipy.optimize import brentq

from sbmcheck.core.graph import Graph
from sbmcheck.core.model import Model
from sbmcheck.formatting import format_command
from sbmcheck.partitioning.communities import count_internal_edges
from sbmcheck.partitioning.results import Fit

# Misplaced vertices alone can make equal blocks differ by this ratio.
IMBALANCE_THRESHOLD = 1.25
# Degrees fit the plain model up to this dispersion, plus this many of its standard errors.
DISPERSION_THRESHOLD = 1.25
STANDARD_ERROR_COUNT = 3
# This gives a power-law exponent of 2.1, a heavier tail than real networks have.
MAX_DEGREE_SPREAD = 10.0


def estimate_edge_probabilities(graph: Graph, labels: NDArray[np.intp]) -> tuple[float, float]:
    """Return p and q: the fractions of pairs that are edges, within and between communities."""
    sizes = np.bincount(labels).astype(float)
    pairs_within = sizes @ (sizes - 1) / 2
    pairs_between = (graph.vertices**2 - sizes @ sizes) / 2
    edges_within = count_internal_edges(graph, labels).sum()
    edges_between = graph.edge_count - edges_within
    return float(edges_within / max(pairs_within, 1)), float(edges_between / max(pairs_between, 1))


def fit_model(graph: Graph, labels: NDArray[np.intp]) -> Fit | None:
    """Fit the model to communities numbered from 0. Return None if there is only one."""
    sizes = np.bincount(labels)
    if len(sizes) < 2:
        return None
    p, q = estimate_edge_probabilities(graph, labels)
    n = (graph.vertices + 1) // 2 if len(sizes) == 2 else graph.vertices
    model = Model(n, p * n, q * n, len(sizes))
    dispersion, degree_spread = _fit_degrees(graph, sizes[labels], model)
    imbalance = float(sizes.max() / sizes.min())
    # Sizes differ by one whenever k does not divide the number of vertices.
    is_imbalanced = bool(imbalance > IMBALANCE_THRESHOLD and np.ptp(sizes) > 1)
    departures = {"imbalance": imbalance if is_imbalanced else 0, "degree_spread": degree_spread}
    axes = {name: f"{value:.3g}" for name, value in departures.items() if value}
    cell = {"n": n, "a": _format_rate(model.a, n), "b": _format_rate(model.b, n), "k": model.k}
    return Fit(
        n=n,
        a=model.a,
        b=model.b,
        k=model.k,
        p=p,
        q=q,
        vertices=model.vertices,
        mean_degree=graph.entry_count / graph.vertices,
        snr=model.snr,
        dispersion=dispersion,
        degree_spread=degree_spread,
        imbalance=imbalance,
        is_plain=not axes,
        remarks=_describe_fit(model, is_imbalanced, is_overdispersed=degree_spread > 0),
        check=format_command("check", **cell),
        check_bent=format_command("check", **cell, axis=axes) if axes else None,
    )


def _fit_degrees(
    graph: Graph, block_sizes: NDArray[np.intp], model: Model
) -> tuple[float | None, float]:
    """Return the dispersion of the degrees, and the `degree_spread` that reproduces it.

    `block_sizes` has the size of each vertex's own block.
    """
    p, q = model.p, model.q
    pairs_within, pairs_between = block_sizes - 1, graph.vertices - block_sizes
    expected_degrees = pairs_within * p + pairs_between * q
    model_variance = float(np.mean(pairs_within * p * (1 - p) + pairs_between * q * (1 - q)))
    observed_variance = float(np.mean((graph.degrees - expected_degrees) ** 2))
    if model_variance == 0:
        return None, 0.0
    dispersion = observed_variance / model_variance
    # The relative standard error of a Poisson sample's variance.
    standard_error = np.sqrt((2 + 1 / model_variance) / graph.vertices)
    if dispersion <= DISPERSION_THRESHOLD + STANDARD_ERROR_COUNT * standard_error:
        return dispersion, 0.0
    weight_variance = (observed_variance - model_variance) / np.mean(expected_degrees**2)
    return dispersion, _solve_degree_spread(weight_variance, model)


def _solve_degree_spread(weight_variance: float, model: Model) -> float:
    """Return the `degree_spread` at which the vertex weights have variance `weight_variance`."""

    def compute_residual(degree_spread: float) -> float:
        # The weights depend only on the block sizes, and a = b = 0 avoids rescaling them.
        weights = Model(model.n, 0, 0, model.k, degree_spread=degree_spread).blocks.weights
        return float(0 if weights is None else weights.var()) - weight_variance

    if compute_residual(MAX_DEGREE_SPREAD) <= 0:
        return MAX_DEGREE_SPREAD
    return float(brentq(compute_residual, 0, MAX_DEGREE_SPREAD, xtol=2e-3))


def _format_rate(rate: float, n: int) -> str:
    """Round `rate` to four significant digits, but not above `n`, which would be invalid."""
    return f"{min(float(f'{rate:.4g}'), n):.10g}"


def _describe_fit(model: Model, is_imbalanced: bool, is_overdispersed: bool) -> list[str]:
    departures = ["the degrees vary too much"] * is_overdispersed
    departures += ["the blocks differ in size"] * is_imbalanced
    if departures:
        remarks = [
            f"A plain block model fits poorly: {' and '.join(departures)}. "
            "The thesis promises nothing for this graph."
        ]
    else:
        remarks = ["The degrees and the block sizes agree with a plain block model."]
    if model.a <= model.b:
        remarks.append("The communities are no denser inside than between; the thesis needs a > b.")
    elif model.snr <= max(1, _bound_null_snr(model.k)):
        remarks.append("The signal is weak: a graph with no communities can be split this well.")
    return remarks


def _bound_null_snr(k: int) -> float:
    """Return an approximate first-moment bound on the SNR of any split of an Erdős-Rényi graph.

    There are kᴺ splits, and each reaches a given snr with probability exp(−N(k − 1)·snr/4).
    """
    return float(4 * np.log(k) / (k - 1))
