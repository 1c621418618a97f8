"""The public function `sample`: draw one graph from a block model."""

from collections.abc import Mapping
from numbers import Integral
from os import PathLike

from sbmcheck.authoring.cell import MODEL_AXES
from sbmcheck.authoring.trial import Trial
from sbmcheck.core.sampling import estimate_trial_bytes
from sbmcheck.engine.compilation_notice import announce_compilation
from sbmcheck.engine.grid import expand_grid, normalize_cell
from sbmcheck.errors import InputError, make_unknown_name_error
from sbmcheck.files import expand_path
from sbmcheck.graphs.write import plan_graph_files, write_graph
from sbmcheck.partitioning.results import Sample


@announce_compilation()
def sample(
    *,
    n: int | str,
    a: float | str,
    b: float | str,
    k: int | str = 2,
    axes: Mapping[str, float | str] | None = None,
    seed: int = 0,
    out: str | PathLike[str] | None = None,
    force: bool = False,
) -> Sample:
    """Draw the graph of trial 0 that `check` uses at the same cell and seed.

    Args:
        n: The block size if `k` is 2, and the number of vertices otherwise.
        a: `n` times the edge probability within a block.
        b: `n` times the edge probability between blocks. Like the other axes, it may be an
            expression, such as `"a/6"`.
        k: The number of blocks.
        axes: Values for `imbalance`, `degree_spread` and `hub_degree`.
        seed: The random seed, a non-negative integer.
        out: A file for the graph, in the format that its extension selects. The labels are written
            to `NAME.labels.csv` in the same directory.
        force: Whether to replace existing output files.

    Returns:
        The adjacency matrix and the true labels, with the vertices in block order.

    Raises:
        InputError: The arguments do not select exactly one valid cell, the graph exceeds the memory
            or file size limit, or an output file exists and `force` is False.

    Example:
        >>> from sbmcheck import sample
        >>> graph = sample(n=3, a=3, b=0)
        >>> graph.edges, graph.labels.tolist()
        (6, [0, 0, 0, 1, 1, 1])
    """
    for name in set(axes or {}) - set(MODEL_AXES):
        raise make_unknown_name_error("axis", name, MODEL_AXES)
    cells = [
        normalize_cell(cell, tuple(MODEL_AXES.items()), has_built_in_model=True)
        for cell in expand_grid(n=n, a=a, b=b, k=k, **(axes or {}))
    ]
    if len(cells) > 1:
        raise InputError(f"n, a, b, k and axes must select one cell, got {len(cells):,} cells.")
    cell = cells[0]
    trial = Trial(cell, index=0, seed=validate_seed(seed))
    trial.require_memory(estimate_trial_bytes(cell.model))
    if out is not None:
        plan_graph_files(
            expand_path(out), cell.model.vertices, cell.model.expected_edges, force=force
        )
    adjacency, labels = trial.graph.to_csr(), trial.labels.copy()
    return Sample(
        **cell.to_json(),
        seed=seed,
        vertices=trial.graph.vertices,
        edges=trial.graph.edge_count,
        files=[] if out is None else write_graph(expand_path(out), adjacency, labels, force=force),
        adjacency=adjacency,
        labels=labels,
    )


def validate_seed(seed: object) -> int:
    if not isinstance(seed, Integral) or int(seed) < 0:
        raise InputError(f"seed = {seed!r}: expected a non-negative integer.")
    return int(seed)
