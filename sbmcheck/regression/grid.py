"""The graphs on which algorithms are compared: a model, and the cells of its axes."""

import math
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from numbers import Real
from typing import Any, Self

from sbmcheck.authoring.cell import CELL_AXES, MODEL_AXES, Cell, normalize_number
from sbmcheck.authoring.trial import Trial
from sbmcheck.authoring.trial_input import BoundSampler, Sampler, takes_only_rng
from sbmcheck.core.model import MAX_N
from sbmcheck.engine.grid import (
    expand_grid,
    expand_points,
    get_varying_defaults,
    normalize_cell,
    validate_row_count,
)
from sbmcheck.engine.options import Axis
from sbmcheck.errors import InputError, make_unknown_name_error
from sbmcheck.user_code import (
    CodeReference,
    create_reference,
    get_parameter_defaults,
    get_signature,
    load_reference,
)

# (n, a, b) for a sparse, a medium and a dense graph. Good algorithms misplace a few vertices in
# each, so a regression is visible. Nearer the threshold, the variance of the error rate is too
# high for a margin of 0.002.
DEFAULT_CELLS = ((400, 8, 1), (250, 20, 6), (200, 60, 30))

type AxisOverrides = Mapping[str, Axis]
type ModelSource = str | Sampler | None


@dataclass(frozen=True)
class SamplerArguments:
    """The grid point of a sampler that takes no Cell. Like one, it omits default values."""

    axes: tuple[tuple[str, float], ...]

    @property
    def coordinates(self) -> dict[str, float]:
        return dict(self.axes)

    def to_json(self) -> dict[str, Any]:
        return dict.fromkeys(CELL_AXES) | {"axes": self.coordinates}

    def __str__(self) -> str:
        return ", ".join(f"{name}={value}" for name, value in self.axes) or "the default axes"


type GridCell = Cell | SamplerArguments


def parse_cell(fields: dict[str, Any]) -> GridCell:
    """Return the cell that `to_json` serialised as `fields`."""
    if fields["n"] is None:
        return SamplerArguments(tuple(sorted(fields["axes"].items())))
    return Cell.from_json(fields)


@dataclass(frozen=True)
class GraphModel:
    """A user's sampler, or the built-in block model if `reference` is None."""

    reference: CodeReference[Sampler] | None = None

    @classmethod
    def from_source(cls, source: ModelSource) -> Self:
        """Load the argument `model`, and raise InputError if it is not a sampler."""
        if source is None:
            return cls()
        reference = load_reference(source) if isinstance(source, str) else create_reference(source)
        model = cls(reference)
        try:
            get_signature(reference.get_object()).bind(*[None] * (1 + model.takes_cell))
        except (TypeError, ValueError) as error:
            raise InputError(
                f"the model {reference.name} cannot be called as (rng, *, axis=default) or as "
                f"(cell, rng, *, axis=default): {error}"
            ) from None
        if model.takes_cell and (names := model.default_axes.keys() & CELL_AXES):
            raise InputError(
                f"the model {reference.name} takes a cell and the parameter {min(names)}. "
                f"Read cell.{min(names)} instead, or omit the cell."
            )
        return model

    @property
    def name(self) -> str | None:
        return self.reference.name if self.reference else None

    @property
    def takes_cell(self) -> bool:
        return not (self.reference and takes_only_rng(self.reference.get_object()))

    @property
    def default_axes(self) -> dict[str, Any]:
        """The axes besides those of a Cell, with their default values."""
        if self.reference is None:
            return dict(MODEL_AXES)
        return get_parameter_defaults(self.reference.get_object())

    def get_displayed_defaults(self, cells: Sequence[GridCell]) -> dict[str, float]:
        """Return the default values that the rows of `cells` show: for a sampler, all numbers."""
        if self.reference is None:
            return get_varying_defaults(cell for cell in cells if isinstance(cell, Cell))
        return {
            name: normalize_number(float(value))
            for name, value in self.default_axes.items()
            if isinstance(value, Real) and math.isfinite(value)
        }

    def enter_scope(self) -> AbstractContextManager[None]:
        return self.reference.enter_scope() if self.reference else nullcontext()

    def get_sampler(self, cell: GridCell) -> Sampler | None:
        sampler = self.reference.get_object() if self.reference else None
        if sampler and isinstance(cell, SamplerArguments):
            return BoundSampler(sampler, frozendict(cell.axes))
        return sampler

    def create_trial(self, cell: GridCell, index: int, seed: int) -> Trial:
        sampler = self.get_sampler(cell)
        return Trial(cell if isinstance(cell, Cell) else None, index, seed, sampler=sampler)

    def build_grid(self, axes: AxisOverrides) -> list[GridCell]:
        """Expand `axes` into cells, taking any of n, a and b that is omitted from DEFAULT_CELLS."""
        self._validate_axis_names(axes)
        if not self.takes_cell or {"n", "a", "b"} <= set(axes):
            return self.override_axes([SamplerArguments(())], axes)
        block_counts = [cell.k for cell in expand_grid(n=MAX_N, a=0, b=0, k=axes.get("k"))]
        # For k > 2, n counts all vertices. Scaling by k preserves the block size, p and q.
        default_cells = [
            Cell(n, a, b) if k == 2 else Cell(k * n, k * a, k * b, k)
            for k in block_counts
            for n, a, b in DEFAULT_CELLS
        ]
        try:
            other_axes = {name: axis for name, axis in axes.items() if name != "k"}
            return self.override_axes(default_cells, other_axes)
        except InputError as error:
            raise InputError(
                f"{error} (Any of n, a and b that is omitted takes its default values.)"
            ) from None

    def override_axes(self, cells: Sequence[GridCell], axes: AxisOverrides) -> list[GridCell]:
        """Return the distinct cells that result from replacing `axes` in each of `cells`."""
        # Cells that differ only in the replaced axes are expanded once.
        retained_coordinates = dict.fromkeys(
            tuple(item for item in cell.coordinates.items() if item[0] not in axes)
            for cell in cells
        )
        expanded_cells: dict[GridCell, None] = {}
        for coordinates in retained_coordinates:
            expanded_cells |= dict.fromkeys(self._expand_axes({**dict(coordinates), **axes}))
            validate_row_count(len(expanded_cells))
        return list(expanded_cells)

    def _expand_axes(self, axes: AxisOverrides) -> list[GridCell]:
        defaults = self.default_axes
        self._validate_axis_names(axes)
        if self.takes_cell:
            items, is_built_in = tuple(defaults.items()), self.reference is None
            return [normalize_cell(cell, items, is_built_in) for cell in expand_grid(**axes)]
        return [
            SamplerArguments(
                tuple(
                    (name, normalize_number(value))
                    for name, value in sorted(point.items())
                    if value != defaults[name]
                )
            )
            for point in expand_points(axes)
        ]

    def _validate_axis_names(self, axes: AxisOverrides) -> None:
        defaults = self.default_axes
        for name in axes:
            if name not in defaults and not (self.takes_cell and name in CELL_AXES):
                if not defaults:
                    raise InputError(
                        f"unknown axis {name!r}: {self.name} has no parameter with a default value."
                    )
                raise make_unknown_name_error("axis", name, defaults)
