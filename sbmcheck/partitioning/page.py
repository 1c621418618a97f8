"""The HTML page of a partition, with its sorted adjacency matrix, spectrum and communities."""

import math
from collections import defaultdict
from itertools import accumulate, groupby
from pathlib import PurePath

import numpy as np
from numpy.typing import NDArray

from sbmcheck.core.algorithms.planted_partition import count_group_edges
from sbmcheck.core.graph import Graph
from sbmcheck.core.spectra import top_eigenpairs
from sbmcheck.formatting import format_number
from sbmcheck.graphs.labels import GroundTruth
from sbmcheck.partitioning.communities import CommunityTables
from sbmcheck.partitioning.results import Partition
from sbmcheck.partitioning.summary import build_clustering_fields, build_fit_fields, format_headline
from sbmcheck.reporting import charts
from sbmcheck.reporting.page import render_page

# About three pixels per bin on the page, and under a megabyte for any graph.
MAX_BIN_COUNT = 160
# More opacity levels would be indistinguishable.
OPACITY_LEVELS = 12
# Densities above this quantile are fully opaque, so that a few hubs do not compress the scale.
SATURATION_QUANTILE = 0.99
# More community outlines would hide the matrix.
MAX_OUTLINE_COUNT = 64

# Eigenvalues plotted beyond the first k, to show where the bulk begins.
BULK_EIGENVALUE_COUNT = 12
# In a large graph, they are so close together that 12 would take longer than the clustering.
LARGE_GRAPH_EDGE_COUNT = 1_000_000
LARGE_GRAPH_BULK_EIGENVALUE_COUNT = 2
MAX_EIGENVALUE_COUNT = 64
# A marker covers about this fraction of the axis.
EIGENVALUE_TOLERANCE = 0.01


def render_partition_page(
    result: Partition, graph: Graph, truth: GroundTruth | None, rng: np.random.Generator
) -> str:
    """Return a self-contained page for `result`, which is a partition of `graph`."""
    tables = CommunityTables(result, graph, truth)
    densities = compute_density_matrix(graph, tables.labels)
    saturation = float(np.quantile(densities[densities > 0], SATURATION_QUANTILE, method="lower"))
    bin_count = len(densities)
    widths = [size * bin_count / result.vertices for size in result.sizes[:MAX_OUTLINE_COUNT]]
    return render_page(
        "partition.html",
        result=result,
        name=PurePath(result.source).name,
        headline=format_headline(result),
        clustering_fields=build_clustering_fields(result),
        fit_fields=build_fit_fields(result),
        communities=tables.list_communities(),
        misplaced_vertices=tables.list_misplaced_vertices(),
        labels_file_name=result.files[0].name,
        bin_count=bin_count,
        saturation=format_number(saturation, 2),
        paths_by_opacity=_build_svg_paths(densities, saturation),
        outlines=list(zip(accumulate(widths, initial=0.0), widths, strict=False)),
        spectrum=_build_spectrum_chart(result, compute_top_eigenvalues(graph, result.k, rng)),
    )


def compute_density_matrix(graph: Graph, labels: NDArray[np.intp]) -> NDArray[np.float64]:
    """Sort the adjacency matrix by community and then degree, and average it over square bins."""
    order = np.lexsort([-graph.degrees, labels, labels < 0])
    bin_count = min(MAX_BIN_COUNT, graph.vertices)
    bins = np.argsort(order) * bin_count // graph.vertices
    bin_sizes = np.bincount(bins)
    return np.asarray(count_group_edges(graph, bins) / np.outer(bin_sizes, bin_sizes))


def compute_top_eigenvalues(graph: Graph, k: int, rng: np.random.Generator) -> NDArray[np.float64]:
    """Return the `k` largest adjacency eigenvalues, followed by the first few of the bulk."""
    is_large = graph.edge_count >= LARGE_GRAPH_EDGE_COUNT
    bulk_count = LARGE_GRAPH_BULK_EIGENVALUE_COUNT if is_large else BULK_EIGENVALUE_COUNT
    count = min(k + bulk_count, MAX_EIGENVALUE_COUNT, graph.vertices)
    values, _ = top_eigenpairs(graph, count, rng=rng, precise=False, residual=EIGENVALUE_TOLERANCE)
    return values.astype(np.float64)


def _build_svg_paths(densities: NDArray[np.float64], saturation: float) -> dict[float, str]:
    """Return, for each opacity, an SVG path through the bins that have it."""
    levels = np.minimum(np.ceil(OPACITY_LEVELS * densities / saturation), OPACITY_LEVELS)
    segments: dict[float, list[str]] = defaultdict(list)
    for y, row in enumerate(levels.tolist()):
        x = 0
        for level, run in groupby(row):
            length = len(list(run))
            if level:
                segments[round(level / OPACITY_LEVELS, 2)].append(f"M{x},{y}.5h{length}")
            x += length
    return {opacity: "".join(path) for opacity, path in segments.items()}


def _build_spectrum_chart(result: Partition, eigenvalues: NDArray[np.float64]) -> charts.Spec:
    rows = [
        {"rank": rank, "value": value, "tooltip": format_number(value)}
        for rank, value in enumerate(eigenvalues.tolist(), start=1)
    ]
    mean_degree = 2 * result.edges / result.vertices
    # The edge of Wigner's semicircle, for independent edges of this density.
    bulk_edge = 2 * math.sqrt(mean_degree * (1 - mean_degree / result.vertices))
    rank_options = {
        "axis": {"tickMinStep": 1, "grid": False},
        "scale": {"domain": [0, len(rows) + 1], "nice": False},
    }
    points = {
        "mark": {"type": "circle", "size": 60, "opacity": 1, "color": charts.DARK_BLUE},
        "encoding": {
            "x": charts.build_quantitative_axis("rank", "rank") | rank_options,
            "y": charts.build_quantitative_axis("value", "eigenvalue"),
            "tooltip": {"field": "tooltip"},
        },
    }
    line = charts.build_reference_line("y", bulk_edge, "edge of a plain model's noise")
    return charts.build_chart([*line, points], height=440, data={"values": rows})
