"""`baseline`: recording an algorithm's results, to commit and to compare against."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Unpack

from sbmcheck.authoring.algorithm import Algorithm, AlgorithmFunction
from sbmcheck.engine.batch import Records
from sbmcheck.engine.options import (
    ExecutionOptions,
    Grid,
    SamplingKeywords,
    SamplingOptions,
    expand_options,
)
from sbmcheck.engine.session import Session, open_session
from sbmcheck.engine.stopping import GroupSequentialRule
from sbmcheck.errors import InputError
from sbmcheck.files import create_directory, expand_path, write_atomically
from sbmcheck.regression.baseline_file import (
    MAX_BASELINE_BYTES,
    Baseline,
    RecordedCell,
    encode_trials,
    get_versions,
)
from sbmcheck.regression.compare import select_cells
from sbmcheck.regression.grid import GraphModel, GridCell, ModelSource
from sbmcheck.regression.measurement import (
    PairedMeasurement,
    build_algorithm_info,
    build_model_info,
    describe_failure,
    split_scores,
    validate_measurements,
)
from sbmcheck.regression.metrics import METRICS
from sbmcheck.regression.recorded_base import RecordedBase
from sbmcheck.regression.replay_command import format_replay_command
from sbmcheck.regression.results import CellRecord
from sbmcheck.stats.paired import BASELINE_LENGTHS, PairedRule, is_baseline_long_enough

# For a million vertices: four scaled scores of 27 digits in all, four spaces and a hash.
MAX_BYTES_PER_TRIAL = 34
# Its default margin selects the trial count. Those of the other metrics are about equally strict.
ERROR_RATE = METRICS["error-rate"]


class TrialFailed(RuntimeError):
    """An algorithm raised an exception, crashed or timed out while `baseline` was recording it.

    Nothing is written. The message names the cell and the trial, and says how to replay it.

    Example:
        >>> import sbmcheck
        >>> def raise_error(adjacency, k, *, rng):
        ...     raise KeyError("missing")
        >>> try:
        ...     sbmcheck.baseline(raise_error, out="failed.json", n=20, a=10, b=3, jobs=1)
        ... except sbmcheck.TrialFailed as error:
        ...     print(str(error).partition(":")[0])
        nothing was recorded. At n=20, a=10, b=3, k=2, trial 0 failed in raise_error
    """


@expand_options
def baseline(
    algorithm: str | AlgorithmFunction,
    *,
    out: str | Path,
    model: ModelSource = None,
    **options: Unpack[SamplingKeywords],
) -> Baseline:
    """Record an algorithm's scores on each graph in a file, which `compare` can use as its base.

    Unless `trials` is given, a cell gets 1,600 to 6,000 trials: more where the error varies more.

    Args:
        algorithm: A built-in name, `file.py:function`, `git:REVISION:file.py:function` or a
            function.
        out: The file to write. An existing baseline there is replaced, and supplies the default
            grid and seed.
        model: A sampler that replaces the block model, as `file.py:function` or a function.
        **options

    Returns:
        The contents of the file.

    Raises:
        InputError: An argument is invalid, or `out` exists and is not a baseline.
        TrialFailed: The algorithm raised an exception, crashed or timed out. `out` is unchanged.

    Example:
        >>> import sbmcheck
        >>> recorded = sbmcheck.baseline("spectral", out="base.json", n=50, a=30, b=2, trials=100)
        >>> recorded.cells[0].trials
        100
        >>> sbmcheck.compare("base.json", "spectral", margin=0.05).passed
        True
    """
    existing, axes = (
        read_existing_baseline(expand_path(out)),
        Grid.from_keywords(options).explicit_axes,
    )
    graph_model = GraphModel.from_source(model)
    if existing:
        existing.validate_model(graph_model)
    cells = select_cells(existing if not axes else None, graph_model, axes)
    defaults = SamplingOptions.from_fields(seed=existing and existing.baseline.seed)
    sampling = defaults.override_with(SamplingOptions.from_keywords(options))
    execution = ExecutionOptions.from_keywords(options)
    return write_baseline(
        Algorithm(algorithm), graph_model, cells, sampling, execution, expand_path(out)
    )


def read_existing_baseline(file: Path) -> RecordedBase | None:
    """Return the baseline in `file`, or None if it is missing or empty. Reject any other file."""
    try:
        is_empty = not file.exists() or (file.is_file() and not file.stat().st_size)
        return None if is_empty else RecordedBase.from_file(file)
    except InputError as error:
        raise InputError(
            f"{error} It is left untouched: delete it, or use another --out."
        ) from None


def write_baseline(
    algorithm: Algorithm,
    model: GraphModel,
    cells: Sequence[GridCell],
    options: SamplingOptions,
    execution: ExecutionOptions,
    file: Path,
) -> Baseline:
    measurements = [PairedMeasurement([algorithm], model, cell, ERROR_RATE) for cell in cells]
    validate_measurements(measurements, is_local=execution.scheduler is None)
    size = len(cells) * (options.trials or BASELINE_LENGTHS[-1]) * MAX_BYTES_PER_TRIAL
    if size > MAX_BASELINE_BYTES:
        raise InputError(
            f"the baseline could take {size:,} bytes, and the limit is {MAX_BASELINE_BYTES:,}. "
            "Use fewer cells or --trials."
        )
    create_directory(file.parent)
    rule = PairedRule(ERROR_RATE.default_margin, SamplingOptions().alpha, len(cells))

    def has_enough_trials(records: Records) -> bool:
        return is_baseline_long_enough(split_scores(records)[0].error, rule)

    sample_sizes = [options.trials] if options.trials else BASELINE_LENGTHS
    default_axes = model.get_displayed_defaults(cells)
    with open_session("baseline", options.seed, execution) as session:
        session.run(
            [GroupSequentialRule(each, sample_sizes, has_enough_trials) for each in measurements]
        )
        recorded = Baseline(
            format=1,
            kind="sbmcheck baseline",
            algorithm=algorithm.name,
            fingerprints=algorithm.reference.fingerprints,
            model=model.name,
            seed=options.seed,
            versions=get_versions(),
            cells=[_build_recorded_cell(each, default_axes, session) for each in measurements],
        )
    write_atomically(file, [recorded.to_json() + "\n"])
    return recorded


def _build_recorded_cell(
    measurement: PairedMeasurement, default_axes: Mapping[str, float], session: Session
) -> RecordedCell:
    outcomes = session.store.read_outcomes(measurement.key)
    cell = CellRecord(**measurement.describe_graphs(outcomes.metadata))
    cell = cell.with_default_axes(default_axes)
    if outcomes.failure is None:
        return RecordedCell(**dict(cell), **encode_trials(outcomes.records))
    info = build_algorithm_info(measurement.algorithms[0])
    model = build_model_info(measurement.model)
    replay_command = format_replay_command(
        info, info, model, cell, outcomes.stop, session.seed, session.execution.timeout
    )
    reason = describe_failure(outcomes, outcomes.stop)
    raise TrialFailed(
        f"nothing was recorded. At {measurement.grid_cell}, {reason}\nReplay: {replay_command}"
    )
