"""`replay_comparison`: running both algorithms again on one trial's graph."""

import traceback
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, Unpack

import numpy as np
lazy from scipy.sparse import csr_array

from sbmcheck.authoring.algorithm import Algorithm, AlgorithmFunction
from sbmcheck.core.arrays import Integers
from sbmcheck.engine.batch import describe_exception
from sbmcheck.engine.options import (
    ExecutionOptions,
    Grid,
    SamplingOptions,
    TrialKeywords,
    expand_options,
)
from sbmcheck.engine.processes import WorkerLostError, run_isolated
from sbmcheck.errors import InputError
from sbmcheck.files import expand_path
from sbmcheck.regression.compare import Base, resolve_algorithms, select_cells
from sbmcheck.regression.grid import GraphModel, GridCell, ModelSource
from sbmcheck.regression.measurement import hash_graph, score_algorithm
from sbmcheck.regression.metrics import Scores, compute_means
from sbmcheck.regression.recorded_base import RecordedBase
from sbmcheck.regression.results import AlgorithmOutcome, ComparisonReplay
from sbmcheck.resources import MemoryLimitError
lazy from sbmcheck.graphs import write_graph


@expand_options
def replay_comparison(
    base: Base,
    candidate: str | AlgorithmFunction,
    trial: int,
    *,
    model: ModelSource = None,
    out: str | Path | None = None,
    force: bool = False,
    **options: Unpack[TrialKeywords],
) -> ComparisonReplay:
    """Run the current code of both algorithms on the graph of one trial.

    The axes must select exactly one cell. If `base` is a baseline file, it supplies the seed.

    Args:
        base: An algorithm (a built-in name, `file.py:function` or a function), or a baseline file.
        candidate: An algorithm.
        trial: The index of the trial, such as a row's `worst_trial`.
        model: The sampler of the comparison, if it had one.
        out: A file to which to write the graph and its true labels.
        force: Whether `out` may replace existing files.
        **options

    Returns:
        Each algorithm's scores, or its error and traceback if it failed.

    Raises:
        InputError: An argument is invalid, or the baseline file does not contain this trial.

    Example:
        >>> import sbmcheck
        >>> cell = {"n": 20, "a": 10, "b": 3}
        >>> (row,) = sbmcheck.compare("spectral", "partition", trials=10, **cell)
        >>> replay = sbmcheck.replay_comparison("spectral", "partition", row.worst_trial, **cell)
        >>> replay.candidate.error_rate == row.worst_losses[0].candidate_error
        True
    """
    timeout = ExecutionOptions.from_keywords(options).timeout
    if trial < 0:
        raise InputError(f"trial = {trial}: expected an index of at least 0.")
    graph_model = GraphModel.from_source(model)
    resolved_base, (resolved_candidate,) = resolve_algorithms(base, [candidate], graph_model)
    cells = select_cells(resolved_base, graph_model, Grid.from_keywords(options).explicit_axes)
    if len(cells) != 1:
        raise InputError(f"the axes must select exactly one cell to replay, got {len(cells)}.")
    (cell,) = cells
    if isinstance(resolved_base, RecordedBase):
        seed = resolved_base.resolve_seed(options.get("seed"))
        resolved_base.validate_trial_count(cell, trial + 1)
    else:
        seed = SamplingOptions.from_keywords(options).seed
    sampled = _ReplayTask(graph_model, cell, trial, seed).compute_result(timeout)
    graph = sampled if isinstance(sampled, _ReplayedGraph) else None
    files = []
    if graph and out is not None:
        files = write_graph(expand_path(out), graph.adjacency, graph.labels, force=force)

    def get_outcome(algorithm: Algorithm | RecordedBase) -> Any:
        if graph is None:
            return sampled  # The sampler's failure.
        if isinstance(algorithm, RecordedBase):
            return _read_recorded_outcome(algorithm, cell, graph, trial)
        return _ReplayTask(graph_model, cell, trial, seed, algorithm).compute_result(timeout)

    return ComparisonReplay(
        **cell.to_json(),
        vertices=graph and len(graph.labels),
        seed=seed,
        trial=trial,
        edges=graph and graph.edge_count,
        base=get_outcome(resolved_base),
        candidate=get_outcome(resolved_candidate),
        files=list(map(str, files)),
    )


class _ReplayedGraph(NamedTuple):
    adjacency: csr_array
    labels: Integers
    edge_count: int
    graph_hash: int


@dataclass(frozen=True)
class _ReplayTask:
    """A picklable task that returns one algorithm's outcome on a trial, or else the graph."""

    model: GraphModel
    cell: GridCell
    trial_index: int
    seed: int
    algorithm: Algorithm | None = None

    @property
    def name(self) -> str:
        return self.algorithm.name if self.algorithm else self.model.name or "the block model"

    def compute_result(self, timeout: float | None) -> AlgorithmOutcome | _ReplayedGraph:
        """Run the task, converting a crash or a timeout to an outcome with an error."""
        is_built_in = not self.model.reference and (
            not self.algorithm or self.algorithm.is_built_in
        )
        try:
            result: AlgorithmOutcome = run_isolated(self, timeout, is_built_in=is_built_in)
        except WorkerLostError as error:
            return AlgorithmOutcome(name=self.name, error=str(error))
        return result

    def load_code(self) -> None:
        """Load the user code, which does not count towards the timeout."""
        self.model.get_sampler(self.cell)
        if self.algorithm:
            self.algorithm.reference.get_object()

    def __call__(self) -> AlgorithmOutcome | _ReplayedGraph:
        trial = self.model.create_trial(self.cell, self.trial_index, self.seed)
        try:
            with self.model.enter_scope():
                graph_hash = hash_graph(trial)
            if self.algorithm is None:
                graph = trial.input.get_sampled_graph()
                assert graph
                return _ReplayedGraph(trial.adjacency, trial.labels, graph.edge_count, graph_hash)
            scores = Scores(*np.array([score_algorithm(trial, self.algorithm)]).T)
        except MemoryLimitError:
            raise
        except (Exception, SystemExit) as error:
            return AlgorithmOutcome(
                name=self.name, error=describe_exception(error), traceback=traceback.format_exc()
            )
        return _build_outcome(self.name, scores)


def _read_recorded_outcome(
    recorded_base: RecordedBase, cell: GridCell, graph: _ReplayedGraph, trial_index: int
) -> AlgorithmOutcome:
    hashes, vertex_counts = np.array([[graph.graph_hash], [len(graph.labels)]], float)
    scores = recorded_base.decode_trials(cell, hashes, vertex_counts, start=trial_index)
    return _build_outcome(recorded_base.algorithm_info.name, scores)


def _build_outcome(name: str, scores: Scores) -> AlgorithmOutcome:
    """Convert the `scores` of a single trial."""
    values = compute_means(scores)
    error_rate = values.pop("error")
    return AlgorithmOutcome(
        name=name, misplaced=scores.misplaced[0], error_rate=error_rate, **values
    )
