"""The claims and grid that a user asked for, as a store and a command line hold them."""

import json
import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from sbmcheck.authoring.algorithm import ensure_algorithm
from sbmcheck.authoring.cell import CELL_AXES
from sbmcheck.authoring.claim import Claim
from sbmcheck.checking.planning import is_study_file
from sbmcheck.checking.selection import ClaimSelector
from sbmcheck.engine.grid import ensure_iterable
from sbmcheck.engine.options import Axis, Grid
from sbmcheck.errors import InputError
from sbmcheck.formatting import format_command


class Request(NamedTuple):
    """The claims and the grid of a run, as the user gave them."""

    claims: Sequence[ClaimSelector]
    grid: Grid

    @classmethod
    def from_arguments(
        cls, claims: Sequence[ClaimSelector | Iterable[ClaimSelector]], options: Mapping[str, Any]
    ) -> Request:
        """Return the request of a public function's positional arguments and keywords."""
        selectors = [selector for item in claims for selector in ensure_iterable(item)]
        if claims and not selectors:
            raise InputError(
                "the list of claims is empty: expected some, or no list for all of them."
            )
        return cls(selectors, Grid.from_keywords(options))

    def to_json(self) -> dict[str, Any]:
        """Return the request for the store, with every value as it is typed on a command line."""
        grid = self.grid
        algorithms = [
            each if isinstance(each, str) else ensure_algorithm(each).name
            for each in grid.list_algorithms()
        ]
        axes = {name: _format_axis(axis) for name, axis in grid.explicit_axes.items()}
        return {
            "names": [
                claim.id if isinstance(claim, Claim) else os.fspath(claim) for claim in self.claims
            ],
            **{name: axes.pop(name) for name in CELL_AXES if name in axes},
            "axes": axes,
            "set": {name: str(value) for name, value in grid.set.items()},
            "algorithm": ",".join(algorithms) or None,
            "example": None if grid.example is None else json.dumps(grid.example),
        }

    def with_defaults(self, stored: dict[str, Any]) -> Request:
        """Return this request, with the claims or cells that it omits taken from a stored one."""
        defaults: dict[str, Any] = stored | {"example": None}
        stored_claims = defaults.pop("names")
        if self.claims:
            defaults |= {"set": None, "algorithm": None}
        has_cells = {*"nab"} <= self.grid.explicit_axes.keys() or self.grid.example is not None
        if has_cells or any(map(is_study_file, self.claims)):
            defaults |= dict.fromkeys([*CELL_AXES, "axes"])
        grid = self.grid.with_defaults(Grid.from_fields(**defaults))
        return Request(self.claims or stored_claims, grid)

    def format_command(self, command: str, **options: object) -> str:
        """Return the command line that makes this request with `options`."""
        fields = {"axis" if name == "axes" else name: text for name, text in self.to_json().items()}
        return format_command(command, *fields.pop("names"), **fields, **options)


def _format_axis(axis: Axis) -> str:
    return ",".join(map(str, ensure_iterable(axis)))
