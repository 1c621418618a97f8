"""The public function `partition`: cluster a real graph, whose k, p and q are unknown."""

import sys
from contextlib import redirect_stdout
from dataclasses import replace
from os import PathLike, fsencode
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sbmcheck.authoring.algorithm import Algorithm, AlgorithmFunction, ensure_algorithm
from sbmcheck.core.algorithms.auto import auto, estimate_k
from sbmcheck.core.arrays import Integers
from sbmcheck.core.graph import Graph
from sbmcheck.core.metrics import UNLABELLED, score
from sbmcheck.core.model import MAX_BLOCK_COUNT
from sbmcheck.engine.compilation_notice import announce_compilation
from sbmcheck.errors import InputError
from sbmcheck.files import expand_path, write_atomically
from sbmcheck.formatting import format_count
from sbmcheck.graphs.columns import ColumnRequest
from sbmcheck.graphs.files import get_extension, replace_extension, validate_output_paths
from sbmcheck.graphs.labels import GroundTruth, read_truth
from sbmcheck.graphs.network import Network
from sbmcheck.graphs.read import read_graph
from sbmcheck.graphs.write import write_labels
from sbmcheck.partitioning.fit import estimate_edge_probabilities, fit_model
from sbmcheck.partitioning.results import Partition
from sbmcheck.partitioning.sampling import validate_seed
lazy from sbmcheck.partitioning.page import render_partition_page

type Labels = NDArray[np.intp]


class Clustering(NamedTuple):
    labels: Labels
    auto_labels: Labels
    """The model is fitted to these, because a weak algorithm's labels would bias a and b."""
    is_k_estimated: bool
    notes: list[str]


@announce_compilation()
def partition(
    graph: Any,
    k: int | None = None,
    *,
    algorithm: str | AlgorithmFunction | Algorithm = "auto",
    truth: Any = None,
    largest_component: bool = False,
    seed: int = 0,
    header: bool | None = None,
    columns: ColumnRequest | None = None,
    out: str | PathLike[str] | None = None,
    force: bool = False,
) -> Partition:
    """Find the communities of a graph, and fit the thesis's model to it.

    Args:
        graph: A file path or a graph object, as `read_graph` accepts.
        k: The number of communities. None estimates it, or is 2 for a two-block algorithm.
        algorithm: A built-in name, `"file.py:function"`, a function or an `Algorithm`.
        truth: True labels to score against: the name of a vertex attribute, a file path, a mapping
            from vertex names to labels, or a sequence in vertex order.
        largest_component: Whether to use only the largest connected component.
        seed: The random seed, a non-negative integer.
        header: Whether an edge list file has a header row. None detects it.
        columns: The two columns of an edge list that hold the vertices, each a title or a position
            from 1. None detects them.
        out: A CSV file for the labels. An HTML page with the same stem is written next to it.
        force: Whether to replace existing output files. Input files are never replaced.

    Returns:
        The communities, their scores if `truth` is given, and the fitted model.

    Raises:
        InputError: An argument or input file is invalid, the graph has no edges, a user's
            algorithm raised an exception, or an output file exists and `force` is False.

    Example:
        >>> import numpy as np
        >>> from sbmcheck import partition
        >>> two_triangles = np.kron(np.eye(2), 1 - np.eye(3))
        >>> result = partition(two_triangles, k=2)
        >>> result.labels, result.fit.p
        ([0, 0, 0, 1, 1, 1], 1.0)
    """
    algorithm = ensure_algorithm(algorithm)
    rng = np.random.default_rng(validate_seed(seed))
    paths = [] if out is None else _plan_output_files(expand_path(out), [graph, truth], force)
    network = read_graph(graph, header=header, columns=columns)
    network, ground_truth = _select_vertices(network, truth, largest_component)
    _validate_clustering_input(network, k)
    adjacency = Graph.from_matrix(network.adjacency)
    labels, auto_labels, is_k_estimated, notes = _cluster_graph(adjacency, k, algorithm, rng)
    result = Partition(
        source=_describe_source(graph),
        vertices=network.vertices,
        edges=network.edges,
        k=int(labels.max()) + 1,
        k_estimated=is_k_estimated,
        algorithm=algorithm.name,
        seed=seed,
        sizes=np.bincount(labels[labels != UNLABELLED]).tolist(),
        unlabelled=int(np.count_nonzero(labels == UNLABELLED)),
        **(_score_labels(ground_truth, labels) if ground_truth else {}),
        fit=fit_model(adjacency, auto_labels),
        notes=[*network.notes, *notes],
        files=paths,
        names=network.names.tolist(),
        labels=labels.tolist(),
    )
    if paths:
        labels_path, page_path = paths
        write_labels(labels_path, result.names, result.labels)
        write_atomically(page_path, [render_partition_page(result, adjacency, ground_truth, rng)])
    return result


def _plan_output_files(out: Path, sources: list[Any], force: bool) -> list[Path]:
    """Return the paths of the labels file and the page, after checking that both are writable."""
    inputs = [expand_path(source) for source in sources if isinstance(source, str | PathLike)]
    validate_output_paths([out], force=force, inputs=inputs)
    if get_extension(out) not in {".csv", ".txt", ""}:
        raise InputError(
            f"out = {str(out)!r}: the labels are CSV, so expected a name such as labels.csv."
        )
    page_path = replace_extension(out, ".html")
    validate_output_paths([page_path], force=force, inputs=inputs)
    return [out, page_path]


def _select_vertices(
    network: Network, truth: Any, largest_component: bool
) -> tuple[Network, GroundTruth | None]:
    """Return the graph to cluster, restricted if `largest_component`, and its true labels."""
    in_largest = network.get_largest_component_mask()
    mask = in_largest if largest_component else np.ones_like(in_largest)
    ground_truth = None if truth is None else read_truth(truth, network, mask)
    notes = list(ground_truth.notes) if ground_truth else []
    component_size = f"{in_largest.sum():,} of {network.vertices:,} vertices"
    if not mask.all():
        network = network.extract_subgraph(mask)
        notes.append(f"Kept the largest component: {component_size}.")
    elif not in_largest.all():
        notes.append(f"The graph is not connected: its largest component has {component_size}.")
        if isolated_count := int(np.count_nonzero(np.diff(network.adjacency.indptr) == 0)):
            vertices = format_count(isolated_count, "isolated vertex", "isolated vertices")
            notes.append(f"Kept {vertices}, whose community can only be guessed.")
    return replace(network, notes=(*network.notes, *notes)), ground_truth


def _validate_clustering_input(network: Network, k: int | None) -> None:
    if network.edges == 0:
        raise InputError("the graph has no edges, so it has no communities to find.")
    max_k = min(network.vertices, MAX_BLOCK_COUNT)
    if k is not None and not (isinstance(k, int | np.integer) and 1 <= k <= max_k):
        raise InputError(f"k = {k!r}: expected an integer from 1 to {max_k:,} for this graph.")


def _cluster_graph(
    graph: Graph, k: int | None, algorithm: Algorithm, rng: np.random.Generator
) -> Clustering:
    """Run `auto`, and then `algorithm` with the p and q fitted to `auto`'s labels."""
    # Files often list vertices by community, which would leak the labels to the algorithm.
    permutation = rng.permutation(graph.vertices)
    shuffled, inverse = graph.permuted(permutation), np.argsort(permutation)
    is_auto = algorithm.is_built_in and algorithm.name == "auto"
    is_k_estimated = k is None and not algorithm.requires_two_blocks
    if k is None:
        k = max(estimate_k(shuffled, rng=rng), 1 if is_auto else 2) if is_k_estimated else 2
    labels = auto_labels = _renumber_by_size(auto(shuffled, k, rng=rng)[inverse])
    notes = []
    if not is_auto:
        p, q = estimate_edge_probabilities(graph, auto_labels)
        labels = _renumber_by_size(_run_algorithm(algorithm, shuffled, k, rng, p, q)[inverse])
        if algorithm.rate_parameters:
            notes.append(f"Gave {algorithm.name} the fitted p = {p:.3g} and q = {q:.3g}.")
    if (community_count := int(labels.max()) + 1) == 0:
        notes.append(f"{algorithm.name} gave up, and labelled no vertex.")
    elif community_count != k and not is_k_estimated:
        notes.append(f"Asked for k = {k}, and {algorithm.name} found {community_count}.")
    return Clustering(labels, auto_labels, is_k_estimated and bool(community_count == k), notes)


def _run_algorithm(
    algorithm: Algorithm, graph: Graph, k: int, rng: np.random.Generator, p: float, q: float
) -> Labels:
    """Return the labels from `algorithm`. An exception in user code becomes an InputError."""
    if algorithm.is_built_in:
        return algorithm(graph.to_csr(), k, rng=rng, p=p, q=q)
    try:
        # Standard output is reserved for the result, which may be JSON.
        with redirect_stdout(sys.stderr):
            return algorithm(graph.to_csr(), k, rng=rng, p=p, q=q)
    except Exception as error:
        raise InputError(f"{algorithm.name} raised {type(error).__name__}: {error}") from error


def _renumber_by_size(labels: Integers) -> Labels:
    """Number the communities in decreasing order of size, breaking ties by their first vertex."""
    is_labelled = labels != UNLABELLED
    _, first_indices, codes, sizes = np.unique_all(labels[is_labelled])
    renumbered = labels.astype(np.intp)
    renumbered[is_labelled] = np.argsort(np.lexsort([first_indices, -sizes]))[codes]
    return renumbered


def _score_labels(ground_truth: GroundTruth, labels: Labels) -> dict[str, Any]:
    """Return the fields of `Partition` that depend on the true labels."""
    scores = score(ground_truth.labels, labels)
    return {
        "misplaced": scores.misplaced,
        "error_rate": scores.error_rate,
        "gamma": scores.gamma,
        "true_k": len(ground_truth.communities),
    }


def _describe_source(graph: Any) -> str:
    """Return the path of a graph file as valid Unicode, or the type name of a graph object."""
    is_path = isinstance(graph, str | PathLike)
    return fsencode(graph).decode(errors="replace") if is_path else type(graph).__name__
