"""The life cycle of every run: lock its store, verify, sample, handle interrupts, write results."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, nullcontext
from pathlib import Path
from typing import Any, Protocol

from sbmcheck.core.sampling import STREAM_VERSION, estimate_trial_bytes
from sbmcheck.core.spectra import NORM_ERROR
from sbmcheck.engine.batch import DEPENDENT_TRIALS, Measurable, Measurement, Outcomes, Simulation
from sbmcheck.engine.compilation_notice import announce_compilation
from sbmcheck.engine.independence import (
    PROBE_EVALUATION_COUNT,
    DependenceDetector,
    IndependenceProbe,
)
from sbmcheck.engine.options import ExecutionOptions, ProgressCallback, SamplingOptions
from sbmcheck.engine.provenance import describe_environment
from sbmcheck.engine.scheduler import BatchScheduler
from sbmcheck.engine.signals import terminate_as_interrupt
from sbmcheck.engine.stopping import FixedCountRule, StoppingRule
from sbmcheck.engine.store import STORE_FILE, Store, open_store
from sbmcheck.engine.workers import LocalWorkers, Workers
from sbmcheck.errors import InputError, Interrupted
from sbmcheck.files import create_directory
from sbmcheck.resources import choose_worker_count, fits_in_memory
from sbmcheck.results.files import find_existing_output, write_run_files
from sbmcheck.user_code.sources import PACKAGE_DIRECTORY
lazy from sbmcheck.engine.dask import DaskWorkers

# Metadata keys of format 1. Error messages quote them.
SEED_KEY = "the seed"
STREAM_VERSION_KEY = "the sampler's stream"
SOLVER_TOLERANCE_KEY = "the solver tolerance"


class RunResults(Protocol):
    """What a run returns, and writes to its directory."""

    @property
    def partial(self) -> bool: ...

    def to_json(self) -> str: ...

    def render_html(self) -> str: ...


class Session:
    """A locked store, and the workers that compute trials for it."""

    def __init__(self, store: Store, seed: int, execution: ExecutionOptions) -> None:
        self.store, self.seed, self.execution = store, seed, execution
        self.solver_tolerance = read_solver_tolerance(store)
        self._workers: Workers | None = None
        self._dependence_detector = DependenceDetector(seed, execution.timeout)
        self.is_upgraded = store.get_metadata("environment") != describe_environment()
        """Whether sbmcheck or a numerical library differs from the one that wrote the store."""
        self.is_verified = store.is_new
        """Whether the stored trials are known to be those that the code gives now."""
        self.is_interrupted = False
        self._warnings: set[str] = set()

    def warn_once(self, message: str) -> None:
        """Issue a warning at the user's call, unless this session has issued it already."""
        if message not in self._warnings:
            self._warnings.add(message)
            warnings.warn(message, skip_file_prefixes=(str(PACKAGE_DIRECTORY),))

    @contextmanager
    def catch_interrupt(self) -> Iterator[None]:
        """End the block on Ctrl-C or SIGTERM, and set `is_interrupted`.

        Build results from the store afterwards, since a stopping rule may be partly updated.
        """
        try:
            yield
        except KeyboardInterrupt:
            self.is_interrupted = True

    def read_outcomes(self, key: str) -> Outcomes:
        """Return a measurement's stored trials, or none if their verification was interrupted."""
        return self.store.read_outcomes(key) if self.is_verified else Outcomes()

    def run(self, rules: Sequence[StoppingRule[Measurement]]) -> None:
        """Pass the stored trials to the stopping rules, and compute any others they request."""
        assert self.is_verified
        self.store.set_metadata("environment", describe_environment())
        self.store.commit()
        self._reject_dependent_trials([rule.measurement for rule in rules])
        self.run_unprobed(rules)

    def run_unprobed(self, rules: Sequence[StoppingRule]) -> None:
        """Like `run`, for rules whose code an earlier call of `run` has probed."""
        try:
            self._run_scheduler(rules, self.store, self.execution.timeout, self.execution.progress)
        finally:
            self.store.commit()

    def start_workers(self, task_count: int) -> None:
        """Start the local workers for `task_count` tasks concurrently, rather than on demand."""
        self._get_workers([]).start_processes(task_count)

    def compute_outcomes(
        self,
        requests: Sequence[tuple[Measurable, int]],
        evaluations_per_trial: int = 1,
        *,
        allow_partial: bool = False,
    ) -> list[Outcomes]:
        """Compute the given number of trials of each Measurable, without storing them.

        With `allow_partial`, an interrupt sets `is_interrupted` and returns the finished trials.
        """
        timeout = self.execution.timeout and self.execution.timeout * evaluations_per_trial
        with open_store(None) as store:
            with self.catch_interrupt() if allow_partial else nullcontext():
                self._run_scheduler([FixedCountRule(*each) for each in requests], store, timeout)
            return [store.read_outcomes(measurable.key) for measurable, _ in requests]

    def close(self) -> None:
        """Kill the workers. Any later request for trials starts new ones."""
        workers, self._workers = self._workers, None
        if workers:
            workers.close()

    def _reject_dependent_trials(self, measurements: Sequence[Measurement]) -> None:
        """Store a failure for each measurement whose trials would repeat each other."""
        user_measurements = [each for each in measurements if not each.is_built_in]
        probes = self.compute_outcomes(
            [(IndependenceProbe(each), 1) for each in user_measurements], PROBE_EVALUATION_COUNT
        )
        for measurement, cause in self._dependence_detector.find_causes(user_measurements, probes):
            self.store.discard_outcomes(measurement.key)
            self.store.add_outcomes(
                measurement.key, Outcomes(metadata={DEPENDENT_TRIALS: True}, failure=cause)
            )

    def _run_scheduler(
        self,
        rules: Sequence[StoppingRule],
        store: Store,
        timeout: float | None,
        progress: ProgressCallback | None = None,
    ) -> None:
        if not rules:
            return
        try:
            workers = self._get_workers(rules)
            arguments = self.seed, timeout, progress, self.solver_tolerance
            BatchScheduler(store, workers, *arguments).run_until_stopped(rules)
        except BaseException:
            self.close()
            raise

    def _get_workers(self, rules: Sequence[StoppingRule]) -> Workers:
        if self.execution.scheduler is not None:
            self._workers = self._workers or DaskWorkers(self.execution.scheduler)
            return self._workers
        trial_bytes = _estimate_peak_bytes([rule.measurement for rule in rules])
        count = choose_worker_count(self.execution.jobs, trial_bytes)
        if self._workers is None or count < self._workers.count:
            self.close()
            self._workers = LocalWorkers(count)
        return self._workers


def _estimate_peak_bytes(measurements: Sequence[Measurable]) -> float:
    """Return the memory of the largest trial, among those that fit and have a known size."""
    cells = {each.cell for each in measurements if not each.sampler}
    byte_counts: list[float] = [estimate_trial_bytes(cell.model) for cell in cells if cell]
    byte_counts += [each.peak_bytes for each in measurements if isinstance(each, Simulation)]
    return max(filter(fits_in_memory, byte_counts), default=0)


def execute_run[R: RunResults](
    command: str,
    options: SamplingOptions,
    execution: ExecutionOptions,
    compute_results: Callable[[Session], R],
) -> R:
    """Lock the output directory, call `compute_results`, and write and return its results.

    Raises:
        InputError: The directory holds a run that cannot be resumed with these arguments.
        Interrupted: The results are partial.
    """
    with open_session(command, options.seed, execution, options.solver_tolerance) as session:
        results = compute_results(session)
        if session.is_verified:
            # A run that is interrupted before its first trial must also be resumable.
            session.store.commit()
        # A run that was interrupted before verification keeps its earlier results.
        directory = execution.output_directory
        if directory and (session.is_verified or not find_existing_output(directory)):
            write_run_files(directory, results.to_json(), results.render_html)
    if results.partial:
        raise Interrupted(results)
    return results


@contextmanager
def open_session(
    command: str, seed: int, execution: ExecutionOptions, solver_tolerance: float | None = None
) -> Iterator[Session]:
    """Lock the run's store. Nothing is committed to it before the first `Session.run`."""
    if directory := execution.output_directory:
        _prepare_directory(directory, execution.resume)
    with open_store(directory and directory / STORE_FILE) as store:
        if not store.is_new and not execution.resume:
            raise _make_existing_run_error(directory)
        store.set_or_verify_metadata(
            {"the command": command, SEED_KEY: seed, STREAM_VERSION_KEY: STREAM_VERSION}
        )
        if not store.is_new:
            store.set_metadata(SOLVER_TOLERANCE_KEY, read_solver_tolerance(store))
        if store.is_new or solver_tolerance is not None:
            store.set_or_verify_metadata({SOLVER_TOLERANCE_KEY: solver_tolerance})
        store.clear_failures()
        with (
            terminate_as_interrupt(),
            announce_compilation(),
            closing(Session(store, seed, execution)) as session,
        ):
            yield session


def read_solver_tolerance(store: Store) -> float | None:
    """Return the run's solver tolerance. A store that lacks one was written at NORM_ERROR."""
    tolerance: float | None = store.get_metadata(SOLVER_TOLERANCE_KEY, NORM_ERROR)
    return tolerance


def read_stored_metadata(execution: ExecutionOptions, name: str) -> Any:
    """Return the metadata `name` of the run being resumed, or None if there is no such run."""
    directory = execution.output_directory
    if not (execution.resume and directory and (directory / STORE_FILE).exists()):
        return None
    with open_store(directory / STORE_FILE) as store:
        return store.get_metadata(name)


def _prepare_directory(directory: Path, resume: bool) -> None:
    store_file, existing_file = directory / STORE_FILE, find_existing_output(directory)
    if existing_file and not (store_file.exists() and store_file.stat().st_size):
        raise InputError(
            f"{directory} already holds a {existing_file}, but no run to resume: {store_file} is "
            "missing or empty. Use a new --out."
        )
    if existing_file and not resume:
        raise _make_existing_run_error(directory)
    create_directory(directory)


def _make_existing_run_error(directory: Path | None) -> InputError:
    return InputError(
        f"{directory} already holds a run. Add --resume to continue it, or use another --out."
    )
