"""Using a baseline file as the base of a comparison."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np

from sbmcheck.engine.batch import Records
from sbmcheck.engine.options import ComparisonOptions
from sbmcheck.errors import InputError
from sbmcheck.formatting import format_command, format_truncated_series
from sbmcheck.regression.baseline_file import Baseline, RecordedCell, get_versions, read_baseline
from sbmcheck.regression.grid import AxisOverrides, GraphModel, GridCell, parse_cell
from sbmcheck.regression.measurement import get_graph_hashes, split_scores
from sbmcheck.regression.metrics import METRICS, Scores, Values
from sbmcheck.regression.results import AlgorithmInfo


@dataclass(frozen=True)
class RecordedBase:
    """A baseline and its path. In a comparison, it replaces the algorithm that it recorded."""

    path: Path
    baseline: Baseline

    @classmethod
    def from_file(cls, path: Path) -> Self:
        return cls(path, read_baseline(path))

    @cached_property
    def cells(self) -> dict[GridCell, RecordedCell]:
        return {parse_cell(dict(recorded)): recorded for recorded in self.baseline.cells}

    @property
    def algorithm_info(self) -> AlgorithmInfo:
        return AlgorithmInfo(
            name=f"{self.path.name} ({self.baseline.algorithm})",
            source=str(self.path.resolve()),
            fingerprints=self.baseline.fingerprints,
            recorded=True,
        )

    def select_cells(self, model: GraphModel, axes: AxisOverrides) -> list[GridCell]:
        """Return the recorded cells that match `axes`.

        Raises:
            InputError: Some combination of the values of `axes` matches no recorded cell.
        """

        def get_axis_values(cell: GridCell) -> tuple[float | None, ...]:
            return tuple(map(cell.coordinates.get, axes))

        requested_cells = model.override_axes(list(self.cells), axes)
        matching_cells = [cell for cell in requested_cells if cell in self.cells]
        matched_values = set(map(get_axis_values, matching_cells))
        for cell in requested_cells:
            if get_axis_values(cell) not in matched_values:
                raise InputError(
                    f"{self.path} does not contain the cell {cell}. "
                    f"Its cells are {format_truncated_series(list(self.cells), '; ')}."
                )
        return matching_cells

    def resolve_seed(self, requested_seed: int | None) -> int:
        """Return the recorded seed, raising InputError if a different one was requested."""
        if requested_seed not in (None, self.baseline.seed):
            raise InputError(
                f"{self.path} was recorded with seed {self.baseline.seed}, and seed "
                f"{requested_seed} gives different graphs. Omit --seed."
            )
        return self.baseline.seed

    def validate_model(self, model: GraphModel) -> None:
        """Raise InputError unless both or neither use a sampler. Graph hashes compare samplers."""
        if (recorded := self.baseline.model) and not model.reference:
            # A baseline is data, so the code that it names never runs unless the user names it.
            raise InputError(f"{self.path} was recorded on a sampler. Add --model {recorded}.")
        if model.reference and not recorded:
            raise InputError(f"{self.path} was recorded on the block model. Omit --model.")

    def validate_options(self, options: ComparisonOptions, cells: Sequence[GridCell]) -> None:
        """Raise InputError if a comparison with `options` needs values that are not recorded."""
        if options.max_slowdown:
            raise InputError(
                f"{self.path} has no times, since they depend on the machine. For --max-slowdown, "
                "give the old code as the base: git:REVISION:file.py:function."
            )
        metric = METRICS[options.metric]
        for cell in cells:
            if not self.cells[cell].has_metric(metric):
                raise InputError(
                    f"{self.path} has no {metric.label} at {cell}: release 0.1.0 recorded no NMI "
                    "or ARI, and rounded the γ of unequal blocks. Omit --metric, or "
                    f"{self._format_recording_advice()}"
                )
            self.validate_trial_count(cell, options.trials or 1)

    def validate_trial_count(self, cell: GridCell, trial_count: int) -> None:
        """Raise InputError if fewer than `trial_count` trials are recorded at `cell`."""
        if trial_count > (recorded_count := self.cells[cell].trials):
            raise InputError(
                f"{self.path} contains {recorded_count} trials at {cell}, and {trial_count} are "
                f"needed. Record it with --trials {trial_count}."
            )

    def get_scores(self, cell: GridCell, records: Records) -> Scores:
        """Return the recorded scores of the trials of which a candidate has `records`."""
        vertex_counts = split_scores(records)[0].vertices
        return self.decode_trials(cell, get_graph_hashes(records), vertex_counts)

    def decode_trials(
        self, cell: GridCell, graph_hashes: Values, vertex_counts: Values, start: int = 0
    ) -> Scores:
        """Return the recorded scores of `len(graph_hashes)` trials from index `start`.

        Raises:
            InputError: The recorded hashes of those trials differ from `graph_hashes`.
        """
        recorded = self.cells[cell]
        recorded_hashes = recorded.decode_graph_hashes(range(start, start + len(graph_hashes)))
        if changed_trials := (start + np.flatnonzero(graph_hashes != recorded_hashes)).tolist():
            raise InputError(self._describe_changed_graphs(cell, changed_trials))
        return recorded.decode_scores(vertex_counts, start)

    def _describe_changed_graphs(self, cell: GridCell, trial_indices: list[int]) -> str:
        version_changes = [
            f"{name} was {recorded_version}"
            for name, version in get_versions().items()
            if (recorded_version := self.baseline.versions.get(name)) != version
        ]
        if self.baseline.model:
            version_changes.append(f"the model was {self.baseline.model}")
        cause = f" ({', '.join(version_changes)})" if version_changes else ""
        return (
            f"the graphs have changed since {self.path} was recorded: at {cell}, the hashes of "
            f"trials {format_truncated_series(trial_indices)} differ{cause}. "
            f"To continue, {self._format_recording_advice()}"
        )

    def _format_recording_advice(self) -> str:
        command = format_command("baseline", "ALGORITHM", model=self.baseline.model, out=self.path)
        return f"record it again from the old code: {command}"
