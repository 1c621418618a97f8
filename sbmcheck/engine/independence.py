"""Detecting user code whose trials repeat each other, and so are not independent.

Each trial reseeds the generators that can be found. Two cases remain: a generator that is created
with a fixed seed in every trial, and hidden state, such as another library's generator.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from sbmcheck.authoring.seed_monitor import SeedLog, log_seeds, snapshot_seeded_states
from sbmcheck.authoring.trial import Trial, create_fast_trial
from sbmcheck.engine.batch import (
    Batch,
    Measurement,
    MeasurementWrapper,
    Metadata,
    Outcomes,
    Records,
)
from sbmcheck.engine.processes import WorkerLostError, run_isolated

PROBE_EVALUATION_COUNT = 3
REPETITION_COUNT = 16
HIDDEN_STATE_MESSAGE = (
    "{name} keeps state between trials, such as a seeded random generator, so workers would "
    "repeat each other's draws. Take randomness from t.rng() or the rng argument"
)

_scanned_names: set[str] = set()


@dataclass(frozen=True, eq=False)
class TrialSelection(MeasurementWrapper):
    """Maps its trial i to trial `indices[i]` of the measurement. Indices may repeat."""

    indices: Sequence[int]

    def measure_trial(self, trial: Trial, metadata: Metadata) -> Sequence[float]:
        # Reusing `trial` shares its graph with the other measurements of the batch.
        if (index := self.indices[trial.index]) != trial.index:
            trial = _recreate_trial(trial, index)
        return self.measurement.measure_trial(trial, metadata)


@dataclass(frozen=True, eq=False)
class IndependenceProbe(MeasurementWrapper):
    """Evaluates trials 0, 0 and 1 in one process, and puts its findings in the metadata."""

    def measure_trial(self, trial: Trial, metadata: Metadata) -> Sequence[float]:
        # This evaluation also fills the caches, whose construction may use a fixed seed.
        record = self.measurement.measure_trial(_recreate_trial(trial, 0), {})
        # Scanning the heap takes tens of milliseconds, so it is done once for each code.
        is_first_probe = self.measurement.name not in _scanned_names
        _scanned_names.add(self.measurement.name)
        before = snapshot_seeded_states() if is_first_probe else {}
        first, second = (
            _Observation.from_trial(self.measurement, trial, index) for index in (0, 1)
        )
        after = snapshot_seeded_states() if before else {}
        metadata["advances_state"] = any(after[each] != state for each, state in before.items())
        metadata["varies"] = has_variation(self.measurement, np.array([record, first.record]))
        metadata["uses_entropy"] = first.sampler_log.uses_entropy or first.other_log.uses_entropy
        metadata["fixed_seed"] = first.describe_fixed_seed(second)
        return [0]


@dataclass(frozen=True)
class _Observation:
    """One evaluation, with the seeds that the sampler and the remaining code used."""

    trial: Trial
    record: Sequence[float]
    sampler_log: SeedLog
    other_log: SeedLog

    @classmethod
    def from_trial(cls, measurement: Measurement, source_trial: Trial, index: int) -> _Observation:
        trial = _recreate_trial(source_trial, index)
        with log_seeds() as sampler_log, measurement.enter_scope():
            _ = trial.sampler and trial.input.sampler_output
        with log_seeds() as other_log:
            record = measurement.measure_trial(trial, {})
        return cls(trial, record, sampler_log, other_log)

    def describe_fixed_seed(self, other: _Observation) -> str | None:
        """Describe the fixed seed that makes both trials identical, if there is one.

        A fixed seed is harmless if the trials have different graphs.
        """
        inputs = self.trial.input, other.trial.input
        if self.trial.sampler:
            if not _have_same_graph(self.trial, other.trial):
                return None
            if seed := self.sampler_log.get_fixed_seed(other.sampler_log):
                return (
                    f"the sampler uses the fixed seed {seed}, so every trial has the same "
                    "graph. Draw from its rng argument, or build a fixed graph outside the sampler"
                )
        is_repeated = np.array_equal(self.record, other.record, equal_nan=True)
        seed = self.other_log.get_fixed_seed(other.other_log)
        if seed and is_repeated and not any(each.has_used_streams for each in inputs):
            return (
                f"the claim uses the fixed seed {seed}, so every trial repeats the same "
                "draws. Take randomness from t.rng()"
            )
        return None


@dataclass
class DependenceDetector:
    """Interprets the probes of one run. Hidden state invalidates every row that uses that code."""

    seed: int
    timeout: float | None
    _is_stateful_by_name: dict[str, bool] = field(default_factory=dict)

    def find_causes(
        self, measurements: Sequence[Measurement], probes: Sequence[Outcomes]
    ) -> Iterator[tuple[Measurement, str]]:
        """Yield each measurement whose trials would repeat each other, with the cause."""
        is_stateful = self._is_stateful_by_name
        for measurement, probe in zip(measurements, probes, strict=True):
            name = measurement.name
            if probe.metadata.get("advances_state"):
                is_stateful[name] = True
            elif probe.metadata.get("varies") and name not in is_stateful:
                is_stateful[name] = has_hidden_state(measurement, self.seed, self.timeout)
        for measurement, probe in zip(measurements, probes, strict=True):
            if is_stateful.get(measurement.name):
                yield measurement, HIDDEN_STATE_MESSAGE.format(name=measurement.name)
            elif cause := probe.metadata.get("fixed_seed"):
                yield measurement, cause


def has_variation(measurement: Measurement, records: Records) -> bool:
    """Return whether repetitions of one trial differ by more than numerical error."""
    return len(records) > 1 and not measurement.match_records(records[:1], records).all()


def has_hidden_state(measurement: Measurement, seed: int, timeout: float | None) -> bool:
    """Return whether seeded state, rather than a clock or entropy, makes repetitions differ.

    Only seeded state gives the same sequence of values in two new processes.
    """
    batch = Batch(
        [TrialSelection(measurement, [0] * REPETITION_COUNT)], range(REPETITION_COUNT), seed
    )
    batch_timeout = timeout and timeout * REPETITION_COUNT
    try:
        results = [run_isolated(batch, batch_timeout, is_built_in=False) for _ in range(2)]
    except WorkerLostError:
        return False  # The run's own trials report the crash.
    first, second = (outcomes.records for (outcomes,), _ in results)
    # The first evaluation may differ from the others by a warm-up alone.
    return (
        first.shape == second.shape
        and has_variation(measurement, first[1:])
        and bool(measurement.match_records(first, second).all())
    )


def _recreate_trial(source_trial: Trial, index: int) -> Trial:
    return create_fast_trial(
        source_trial.cell,
        index,
        source_trial.seed,
        source_trial.sampler,
        source_trial.solver_tolerance,
    )


def _have_same_graph(first: Trial, second: Trial) -> bool:
    return (
        np.array_equal(first.labels, second.labels)
        and not (first.adjacency != second.adjacency).nnz
    )
