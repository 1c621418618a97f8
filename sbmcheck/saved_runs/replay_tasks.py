"""Running one trial again, in a worker if it may crash or hang, and observing what it computes."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from traceback import format_exception
from types import FunctionType
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
lazy from scipy.sparse import csr_array

from sbmcheck.authoring.bounds import ConditionNotMet
from sbmcheck.authoring.precision import Estimate
from sbmcheck.authoring.trial import Trial
from sbmcheck.checking.case import Case
from sbmcheck.core.graph import Graph
from sbmcheck.engine.batch import Metadata, describe_exception
from sbmcheck.files import expand_path
from sbmcheck.resources import MemoryLimitError
from sbmcheck.results.row import Relation
from sbmcheck.saved_runs.replay_results import DISPLAY_DIGITS
lazy from sbmcheck.engine.processes import WorkerLostError, run_isolated
lazy from sbmcheck.graphs import write_graph
lazy from sbmcheck.rare_events.results import ViolatingGraph
lazy from sbmcheck.rare_events.states import Snapshot

MAX_VALUE_LENGTH = 200
MAX_LISTED_ARRAY_SIZE = 4

type TrialSource = int | ViolatingGraph
"""A trial's index, or a graph that `estimate_tail` found."""


@dataclass
class Inspection:
    """What a task observed in one trial. `Replay` documents the fields other than `record`."""

    record: Sequence[float] | None = None
    error: str | None = None
    traceback: str | None = None
    unmet: str | None = None
    relation: Relation = "≤"
    vertices: int | None = None
    edges: int | None = None
    quantities: dict[str, str] = field(default_factory=dict)

    @classmethod
    def from_exception(cls, error: BaseException) -> Self:
        return cls(error=describe_exception(error), traceback="".join(format_exception(error)))


@dataclass(frozen=True)
class TrialTask:
    """Base class of the tasks that run one trial."""

    case: Case
    source: TrialSource
    seed: int
    solver_tolerance: float | None = None

    def load_code(self) -> Trial:
        if isinstance(self.source, int):
            return self.case.create_trial(self.source, self.seed, self.solver_tolerance)
        state = Snapshot.from_text(self.source.snapshot).state
        return state.create_trial(self.case, self.seed, self.solver_tolerance)


class GraphTask(TrialTask):
    def __call__(self) -> tuple[csr_array, NDArray[np.integer]] | Inspection:
        """Return the trial's adjacency matrix and labels, or the exception of its sampler."""
        try:
            return self.case.sample_graph(self.load_code())
        except MemoryLimitError:
            raise
        except (Exception, SystemExit, ConditionNotMet) as error:
            return Inspection.from_exception(error)


class InspectionTask(TrialTask):
    def __call__(self) -> Inspection:
        """Evaluate the claim, and collect the quantities that it computed, even if it raised."""
        trial = self.load_code()
        metadata: Metadata = {}
        try:
            inspection = Inspection(record=self.case.measure_trial(trial, metadata))
        except (Exception, SystemExit) as error:
            inspection = Inspection.from_exception(error)
        inspection.unmet = metadata.get("condition")
        inspection.relation = metadata.get("relation", "≤")
        if graph := trial.input.get_sampled_graph():
            inspection.vertices, inspection.edges = graph.vertices, graph.edge_count
        for key, value in trial.collect_quantities().items():
            text = _format_quantity_value(value)[:MAX_VALUE_LENGTH]
            inspection.quantities[_format_quantity_name(*key)] = text
        return inspection


def inspect_trial(
    task: InspectionTask,
    timeout: float | None,
    graph_file: str | os.PathLike[str] | None,
    force: bool,
) -> tuple[Inspection, list[Path]]:
    """Evaluate one trial and save its graph. Return the inspection and the written files."""
    case = task.case
    files: list[Path] = []
    try:
        # The graph is saved first, so that it is available even if the claim crashes or hangs.
        if graph_file is not None:
            is_built_in = case.reference.is_built_in or case.claim.model is None
            result = run_isolated(
                GraphTask(case, task.source, task.seed), timeout, is_built_in=is_built_in
            )
            if isinstance(result, Inspection):
                return result, files
            files = write_graph(expand_path(graph_file), *result, force=force)
        return run_isolated(task, timeout, is_built_in=case.is_built_in), files
    except WorkerLostError as error:
        return Inspection(error=str(error)), files


def _format_quantity_name(
    token: str, arguments: tuple[Any, ...], *keywords: tuple[str, Any]
) -> str:
    """Format a key of `Trial.quantities` as a call, such as `noise_norm(20)`."""
    name = token.partition("#")[0].lstrip("_")
    texts = [_format_quantity_value(value) for value in arguments]
    texts += [f"{keyword}={_format_quantity_value(value)}" for keyword, value in keywords]
    return f"{name}({', '.join(texts)})" if texts else name


def _format_quantity_value(value: Any) -> str:
    if isinstance(value, float | np.floating | Estimate):
        return f"{value:.{DISPLAY_DIGITS}g}"
    if isinstance(value, FunctionType):
        return value.__name__
    if isinstance(value, Graph):
        return f"a graph of {value.edge_count} edges"
    if isinstance(value, np.ndarray) and value.size > MAX_LISTED_ARRAY_SIZE:
        return f"an array of {' × '.join(map(str, value.shape))}"
    if hasattr(value, "_asdict"):
        fields = value._asdict()
        return ", ".join(f"{name}: {_format_quantity_value(fields[name])}" for name in fields)
    if isinstance(value, tuple | np.ndarray) and np.iterable(value):
        return f"({', '.join(map(_format_quantity_value, value))})"
    return " ".join(str(value).split())
