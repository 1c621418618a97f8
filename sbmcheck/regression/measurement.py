"""The measurement that runs algorithms on the same graphs, and the layout of its records."""

import hashlib
import json
from collections.abc import Hashable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from itertools import batched
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sbmcheck.authoring.algorithm import Algorithm
from sbmcheck.authoring.bounds import ConditionNotMet
from sbmcheck.authoring.cell import Cell
from sbmcheck.authoring.trial import Trial
from sbmcheck.authoring.trial_input import Sampler
from sbmcheck.core.metrics import compute_agreement
from sbmcheck.core.sampling import estimate_trial_bytes
from sbmcheck.engine.batch import DEPENDENT_TRIALS, Metadata, Outcomes, Records
from sbmcheck.engine.options import MAX_TRIAL_COUNT
from sbmcheck.engine.store import Store
from sbmcheck.errors import InputError
from sbmcheck.regression.grid import GraphModel, GridCell
from sbmcheck.regression.metrics import Metric, Scores, Values
from sbmcheck.regression.results import AlgorithmInfo
from sbmcheck.resources import require_memory
from sbmcheck.user_code.isolation import reject_other_versions

# Hexadecimal digits of a graph's hash. One changed graph goes undetected with probability 1/4096,
# but a change to the sampler changes many.
HASH_DIGITS = 3
# The stored metadata key for the name of the function that raised an exception in a trial.
FAILED_CODE_KEY = "raised in {trial_index}"
# The stored metadata key for the vertex count and the mean degree of a sampler's trial 0.
GRAPH_SIZE_KEY = "graph size"
# Release 0.1.0 stored only the first fields of `Scores`, up to `seconds`.
RELEASED_SCORE_COUNT = 3


def get_graph_hashes(records: Records) -> Values:
    return records[:, 0]


def split_scores(records: Records) -> list[Scores]:
    """Return the scores of each algorithm, whose fields follow the graph's hash in a record."""
    columns = records[:, 1:].T
    return [Scores(*group) for group in batched(columns, len(Scores._fields), strict=True)]


def hash_graph(trial: Trial) -> int:
    if (output := trial.input.sampler_output) is None:
        return int(trial.graph.hash_edges()[:HASH_DIGITS], 16)
    # With the index, a fixed network has many hashes, so that no single collision hides a change.
    matrix = output.adjacency
    arrays = [trial.index], output.labels, matrix.indptr, matrix.indices, matrix.data
    digest = hashlib.sha256(np.concatenate(arrays, dtype="<f4")).hexdigest()
    return int(digest[:HASH_DIGITS], 16)


@dataclass(frozen=True, eq=False)
class PairedMeasurement:
    """Runs each algorithm on a trial's graph. It implements `engine.batch.Measurement`.

    The algorithms share the vertex permutation and the random numbers, so most noise cancels.
    """

    algorithms: Sequence[Algorithm]
    """The base, unless a baseline replaces it, and one candidate."""
    model: GraphModel
    grid_cell: GridCell
    metric: Metric
    candidate_index: int = 0
    is_timing: bool = False
    """Whether the trials are those of the speed gate."""

    @property
    def cell(self) -> Cell | None:
        return self.grid_cell if isinstance(self.grid_cell, Cell) else None

    @property
    def group_key(self) -> Hashable:
        # A group runs the base once for all candidates, whereas timing needs it next to each.
        return self.key if self.is_timing else self.grid_cell

    @property
    def key(self) -> str:
        extras = {"candidate": self.candidate_index, "timing": self.is_timing}
        fields = self.grid_cell.to_json() | {name: value for name, value in extras.items() if value}
        return json.dumps(fields, sort_keys=True)

    @property
    def sampler(self) -> Sampler | None:
        for algorithm in self.algorithms:
            algorithm.reference.get_object()
        return self.model.get_sampler(self.grid_cell)

    @property
    def is_built_in(self) -> bool:
        return not self.model.reference and all(each.is_built_in for each in self.algorithms)

    @property
    def name(self) -> str:
        functions = filter(None, [*self.algorithms, self.model.reference])
        return " or ".join(dict.fromkeys(function.name for function in functions))

    def enter_scope(self) -> AbstractContextManager[None]:
        return self.model.enter_scope()

    def match_records(self, first: Records, second: Records) -> NDArray[np.bool]:
        """Return, for each trial, whether the records are equal apart from the timings."""
        matches = np.equal(get_graph_hashes(first), get_graph_hashes(second))
        for left, right in zip(split_scores(first), split_scores(second), strict=True):
            matches &= (left.misplaced == right.misplaced) & (left.gamma == right.gamma)
            matches &= (left.ari == right.ari) | np.isnan(left.ari)
        return np.asarray(matches)

    def get_severity(self, records: Records) -> Records:
        """Return the candidate's loss in the metric, against 0 if the base did not run."""
        *base, candidate = map(self.metric.get_values, split_scores(records))
        return np.asarray(self.metric.sign * (candidate - sum(base)))

    @property
    def first_trial_index(self) -> int:
        """The index of its first graph. A timed graph is new, so that no cache holds its result."""
        return self.is_timing * (self.candidate_index + 1) * MAX_TRIAL_COUNT

    def measure_trial(self, trial: Trial, metadata: Metadata) -> Sequence[float]:
        if self.is_timing:
            index = self.first_trial_index + trial.index
            trial = self.model.create_trial(self.grid_cell, index, trial.seed)
        name = self.model.name
        # Running first costs cache misses, so the order alternates.
        order = self.algorithms[:: -1 if trial.index % 2 else 1]
        scores = {}
        try:
            with self.enter_scope():
                graph_hash = hash_graph(trial)
            for algorithm in order:
                name = algorithm.name
                # These two trials cover both orders.
                is_monitored = trial.index < 2 and not algorithm.is_built_in
                with reject_other_versions() if is_monitored else nullcontext():
                    scores[algorithm] = score_algorithm(trial, algorithm)
        except Exception, SystemExit:
            metadata[FAILED_CODE_KEY.format(trial_index=trial.index)] = name
            raise
        if self.model.reference and trial.index == 0:
            metadata[GRAPH_SIZE_KEY] = trial.model.vertices, trial.model.mean_degree
        return [graph_hash, *(value for each in self.algorithms for value in scores[each])]

    def describe_graphs(self, metadata: Metadata) -> dict[str, Any]:
        """Return the fields of a row that give its cell and the size of its graphs."""
        if self.cell and not self.model.reference:
            model = self.cell.model
            sizes: list[Any] = [model.vertices, model.mean_degree, model.snr]
        else:
            sizes = [*metadata.get(GRAPH_SIZE_KEY, (None, None)), None]
        fields = zip(("vertices", "mean_degree", "snr"), sizes, strict=True)
        return self.grid_cell.to_json() | dict(fields)

    def migrate_records(self, store: Store) -> None:
        """Append the scores that release 0.1.0 lacked to any of its records in `store`."""
        chunks = list(store.iter_chunks(self.key))
        released_width = 1 + RELEASED_SCORE_COUNT * len(self.algorithms)
        if not (self.cell and chunks and chunks[0].records.shape[1] == released_width):
            return
        missing_scores = [np.nan, np.nan, self.cell.model.vertices] * len(self.algorithms)
        ends = np.arange(1, released_width, RELEASED_SCORE_COUNT) + RELEASED_SCORE_COUNT
        positions = np.repeat(ends, len(Scores._fields) - RELEASED_SCORE_COUNT)
        store.discard_outcomes(self.key)
        for chunk in chunks:
            records = np.insert(chunk.records, positions, missing_scores, axis=1)
            store.add_outcomes(self.key, replace(chunk, records=records))


def score_algorithm(trial: Trial, algorithm: Algorithm) -> tuple[float, ...]:
    """Return the fields of `Scores` for one trial."""
    try:
        labels, score, seconds = trial.run(algorithm)
    except ConditionNotMet as condition:  # A claim skips such a graph, and a comparison cannot.
        raise ValueError(f"expected {condition}") from None
    agreement = compute_agreement(trial.labels, labels)
    return score.misplaced, score.gamma, seconds, *agreement, len(labels)


def describe_failure(outcomes: Outcomes, trial_index: int) -> str:
    """Describe the failure that ends `outcomes`, naming its trial and function where known."""
    if outcomes.metadata.get(DEPENDENT_TRIALS):
        return str(outcomes.failure)
    name = outcomes.metadata.get(FAILED_CODE_KEY.format(trial_index=trial_index))
    location = f" in {name}" if name else ""
    return f"trial {trial_index} failed{location}: {outcomes.failure}"


def build_algorithm_info(algorithm: Algorithm) -> AlgorithmInfo:
    reference = algorithm.reference
    source = algorithm.name if algorithm.is_built_in else reference.spec
    return AlgorithmInfo(name=algorithm.name, source=source, fingerprints=reference.fingerprints)


def build_model_info(model: GraphModel) -> AlgorithmInfo | None:
    if not (reference := model.reference):
        return None
    return AlgorithmInfo(
        name=reference.name, source=reference.spec, fingerprints=reference.fingerprints
    )


def validate_measurements(measurements: Sequence[PairedMeasurement], is_local: bool) -> None:
    """Raise InputError if an algorithm cannot take a cell's k, or a local trial's memory is short.

    Neither is known for a user's sampler, whose trials report them.
    """
    for measurement in measurements:
        if measurement.model.reference or not (cell := measurement.cell):
            continue
        for algorithm in measurement.algorithms:
            if algorithm.requires_two_blocks and cell.k > 2:
                raise InputError(f"k = {cell.k}: expected 2, as {algorithm.name} finds two blocks.")
        if is_local:
            require_memory(estimate_trial_bytes(cell.model), cell)
