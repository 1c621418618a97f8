"""`compare`: testing whether candidate algorithms are worse than a base, on the same graphs."""

import os
from collections.abc import Sequence
from functools import partial
from itertools import batched
from pathlib import Path
from typing import Any, Unpack

import numpy as np

from sbmcheck.authoring.algorithm import Algorithm, AlgorithmFunction, ensure_algorithm
from sbmcheck.core.algorithms import BUILT_IN
from sbmcheck.engine.grid import validate_row_count
from sbmcheck.engine.options import (
    DEFAULT_COMPARISON_MAX_TRIALS,
    CompareKeywords,
    ComparisonOptions,
    ExecutionOptions,
    Grid,
    ensure_list,
    expand_options,
)
from sbmcheck.engine.provenance import describe_environment
from sbmcheck.engine.session import Session, execute_run, read_stored_metadata
from sbmcheck.engine.store import Store
from sbmcheck.engine.verification import count_trials_to_detect, verify_stored_trials
from sbmcheck.errors import InputError
from sbmcheck.files import expand_path
from sbmcheck.regression.grid import AxisOverrides, GraphModel, GridCell, ModelSource, parse_cell
from sbmcheck.regression.measurement import (
    PairedMeasurement,
    build_algorithm_info,
    build_model_info,
    split_scores,
    validate_measurements,
)
from sbmcheck.regression.metrics import METRICS
from sbmcheck.regression.paired import CellComparison, CellResult
from sbmcheck.regression.ranking import rank_algorithms
from sbmcheck.regression.recorded_base import RecordedBase
from sbmcheck.regression.results import (
    AlgorithmInfo,
    Comparison,
    ComparisonParameters,
    RankedAlgorithm,
)
from sbmcheck.regression.timing import SpeedRule
from sbmcheck.stats import paired
from sbmcheck.user_code.sources import hash_bytes

Base = str | os.PathLike[str] | AlgorithmFunction
Candidate = str | AlgorithmFunction
# The metadata key of the options, in format 1.
OPTIONS_KEY = "terms"


@expand_options
def compare(
    base: Base,
    candidate: Candidate | Sequence[Candidate],
    *other_candidates: Candidate,
    model: ModelSource = None,
    **options: Unpack[CompareKeywords],
) -> Comparison:
    """Test, at each cell, whether a candidate's mean score is worse than `base`'s by `margin`.

    Omitted axes take the values of the baseline file, or else those of three default cells.

    Args:
        base: An algorithm (a built-in name, `file.py:function`, `git:REVISION:file.py:function` or
            a function), or a baseline file.
        candidate: An algorithm, or a list of them. Several are also ranked.
        *other_candidates: Further algorithms.
        model: A sampler that replaces the block model, as `file.py:function` or a function.
        **options

    Returns:
        One row for each cell and candidate: `worse`, `same`, `better`, `inconclusive` or `error`.

    Raises:
        InputError: An argument is invalid, or the run in `out` cannot be resumed.
        Interrupted: Ctrl-C or SIGTERM stopped the run. The exception has the partial results.

    Example:
        >>> import sbmcheck
        >>> comparison = sbmcheck.compare("spectral", "auto", n=50, a=30, b=2, margin=0.05)
        >>> comparison.passed, comparison[0].verdict
        (True, 'same')
    """
    execution = ExecutionOptions.from_keywords(options)
    stored_fields = read_stored_metadata(execution, OPTIONS_KEY)
    sampling = ComparisonOptions.from_fields(**stored_fields or {})
    sampling = sampling.override_with(ComparisonOptions.from_keywords(options))
    graph_model = GraphModel.from_source(model)
    sources = [*ensure_list(candidate), *other_candidates]
    resolved_base, candidates = resolve_algorithms(base, sources, graph_model)
    axes = Grid.from_keywords(options).explicit_axes
    cells = [] if stored_fields and not axes else select_cells(resolved_base, graph_model, axes)
    validate_row_count(len(cells) * len(candidates))
    if isinstance(resolved_base, RecordedBase):
        seed = resolved_base.resolve_seed(options.get("seed"))
        sampling = sampling.model_copy(update={"seed": seed})
        resolved_base.validate_options(sampling, cells)
    run = _ComparisonRun(resolved_base, candidates, graph_model, sampling)
    validate_measurements(run.create_measurements(cells), is_local=execution.scheduler is None)
    return execute_run("compare", sampling, execution, partial(run.add_cells, cells))


def is_baseline_file(base: object) -> bool:
    if not isinstance(base, str):
        return isinstance(base, os.PathLike)
    suffix = Path(base).suffix.lower()
    return suffix == ".json" or (
        base not in BUILT_IN and suffix != ".py" and expand_path(base).is_file()
    )


def resolve_algorithms(
    base: Any, candidates: Sequence[Any], model: GraphModel
) -> tuple[Algorithm | RecordedBase, list[Algorithm]]:
    if not candidates:
        raise InputError("candidate = []: expected at least one algorithm.")
    if file := next(filter(is_baseline_file, candidates), None):
        raise InputError(f"the candidate {file} is a file of results: put a baseline first.")
    if not is_baseline_file(base):
        return ensure_algorithm(base), list(map(ensure_algorithm, candidates))
    recorded_base = RecordedBase.from_file(expand_path(base))
    recorded_base.validate_model(model)
    return recorded_base, list(map(ensure_algorithm, candidates))


def select_cells(
    base: Algorithm | RecordedBase | None, model: GraphModel, axes: AxisOverrides
) -> list[GridCell]:
    if isinstance(base, RecordedBase):
        return base.select_cells(model, axes)
    return model.build_grid(axes)


class _ComparisonRun:
    """The algorithms, the model and the options of a comparison, at any cells."""

    def __init__(
        self,
        base: Algorithm | RecordedBase,
        candidates: Sequence[Algorithm],
        model: GraphModel,
        options: ComparisonOptions,
    ) -> None:
        self.base, self.candidates, self.model, self.options = base, candidates, model, options
        self.recorded_base = base if isinstance(base, RecordedBase) else None
        self.metric = METRICS[options.metric]
        self.margin = self.metric.default_margin if options.margin is None else options.margin

    def create_measurements(self, cells: Sequence[GridCell]) -> list[PairedMeasurement]:
        """Return one measurement for each row: by cell, and then by candidate."""
        base = [self.base] if isinstance(self.base, Algorithm) else []
        return [
            PairedMeasurement([*base, candidate], self.model, cell, self.metric, index)
            for cell in cells
            for index, candidate in enumerate(self.candidates)
        ]

    def add_cells(self, new_cells: Sequence[GridCell], session: Session) -> Comparison:
        """Add `new_cells` to the session's run, which may be empty, and compare at all cells."""
        parameters = self._build_parameters(session.execution)
        _verify_same_code(session.store, parameters, self.recorded_base)
        session.store.set_metadata(OPTIONS_KEY, self.options.model_dump())
        cells = _merge_stored_cells(session.store, new_cells)
        if self.recorded_base:  # New options also apply to the stored cells.
            self.recorded_base.validate_options(self.options, cells)
        comparisons = self._create_comparisons(cells)
        with session.catch_interrupt():
            self._run_trials(comparisons, session)
        default_axes = self.model.get_displayed_defaults(cells)
        results = [
            each.build_result(session.read_outcomes, parameters, default_axes)
            for each in comparisons
        ]
        return Comparison(
            study=parameters,
            environment=describe_environment(),
            partial=session.is_interrupted,
            rows=[each.row for each in results],
            time_ratios=[each.timing.ratio if each.timing else None for each in results],
            timings=[each.timing for each in results],
            ranking=_rank_results(results, parameters) if parameters.other_candidates else [],
        )

    def _build_parameters(self, execution: ExecutionOptions) -> ComparisonParameters:
        candidate, *others = _make_names_unique(list(map(build_algorithm_info, self.candidates)))
        base = self.base
        return ComparisonParameters(
            base=build_algorithm_info(base) if isinstance(base, Algorithm) else base.algorithm_info,
            candidate=candidate,
            other_candidates=others,
            model=build_model_info(self.model),
            **self.options.model_dump(include={"seed", "alpha", "metric", "max_slowdown"}),
            margin=self.margin,
            intervals="confidence sequence",
            timeout=execution.timeout,
            folder=execution.out,
        )

    def _create_comparisons(self, cells: Sequence[GridCell]) -> list[CellComparison]:
        options, recorded_base = self.options, self.recorded_base
        measurements = self.create_measurements(cells)
        max_trials = options.max_trials or DEFAULT_COMPARISON_MAX_TRIALS
        sample_sizes = [options.trials] if options.trials else paired.list_looks(max_trials)
        rule = paired.PairedRule(self.margin, options.alpha, len(measurements))
        speed_rule = SpeedRule(
            options.max_slowdown, options.alpha, len(measurements), options.max_trials
        )

        def create_comparison(measurement: PairedMeasurement) -> CellComparison:
            limit = recorded_base.cells[measurement.grid_cell].trials if recorded_base else np.inf
            sizes = sorted({int(min(size, limit)) for size in sample_sizes})
            return CellComparison(measurement, recorded_base, sizes, rule, speed_rule)

        return list(map(create_comparison, measurements))

    def _run_trials(self, comparisons: Sequence[CellComparison], session: Session) -> None:
        if not session.store.is_new:
            for comparison in comparisons:
                self._prepare_stored_trials(comparison, session.store)
        # The largest loss on this fraction of the graphs moves the mean loss by the margin.
        size = count_trials_to_detect(self.margin / self.metric.span, self.options.alpha)
        verify_stored_trials([each.measurement for each in comparisons], session, lambda *_: size)
        rules = [comparison.create_stopping_rule() for comparison in comparisons]
        session.run(rules)
        if self.options.max_slowdown:
            pairs = zip(comparisons, rules, strict=True)
            session.run_unprobed(
                [each.create_timing_rule() for each, rule in pairs if rule.is_stopped]
            )

    def _prepare_stored_trials(self, comparison: CellComparison, store: Store) -> None:
        # Verification cannot show that an upgraded library left the times unchanged.
        store.discard_outcomes(comparison.timing_measurement.key)
        comparison.measurement.migrate_records(store)
        for chunk in store.iter_chunks(comparison.measurement.key):
            if np.isnan(self.metric.get_values(split_scores(chunk.records)[0])).any():
                raise InputError(
                    f"cannot resume: the stored trials have no {self.metric.label}, which release "
                    "0.1.0 did not record. Use a new --out."
                )


def _make_names_unique(infos: Sequence[AlgorithmInfo]) -> list[AlgorithmInfo]:
    """Number the candidates that share a name, such as lambdas, since rows refer to it."""
    names = [info.name for info in infos]
    return [
        info.model_copy(update={"name": f"{info.name} #{number}"})
        if names.count(info.name) > 1
        else info
        for number, info in enumerate(infos, start=1)
    ]


def _rank_results(
    results: Sequence[CellResult], parameters: ComparisonParameters
) -> list[RankedAlgorithm]:
    by_cell = list(
        batched((each.scores for each in results), len(parameters.candidates), strict=True)
    )
    # The base ran on the graphs of every candidate.
    base = [
        max((pair.base for pair in pairs if pair), key=lambda each: len(each.gamma), default=None)
        for pairs in by_cell
    ]
    candidates = [
        [pair and pair.candidate for pair in pairs] for pairs in zip(*by_cell, strict=True)
    ]
    names = [info.name for info in (parameters.base, *parameters.candidates)]
    return rank_algorithms(names, [base, *candidates], METRICS[parameters.metric])


def _verify_same_code(
    store: Store, parameters: ComparisonParameters, recorded_base: RecordedBase | None
) -> None:
    """Raise InputError if the store's trials come from other code or another baseline."""
    store.set_or_verify_metadata({"the number of candidates": len(parameters.candidates)})
    block_model = AlgorithmInfo(name="the block model", source=None)
    roles = {
        "the base": parameters.base,
        "the candidate": parameters.candidate,
        "the model": parameters.model or block_model,
    }
    roles |= {f"candidate {i}": info for i, info in enumerate(parameters.other_candidates, start=2)}
    for role, info in roles.items():
        store.set_or_verify_metadata({role: info.name, f"the code of {role}": info.fingerprints})
    if recorded_base:
        # Without the fields that it lacks, an earlier release's baseline keeps its hash.
        content = recorded_base.baseline.model_dump_json(indent=1, exclude_unset=True)
        store.set_or_verify_metadata({"the baseline's hash": hash_bytes(content.encode())})


def _merge_stored_cells(store: Store, cells: Sequence[GridCell]) -> list[GridCell]:
    """Return the stored cells and then `cells`, and store them all. No row is ever dropped."""
    merged = list(dict.fromkeys([*map(parse_cell, store.get_metadata("cells", [])), *cells]))
    store.set_metadata("cells", [cell.to_json() for cell in merged])
    return merged
