"""A point (n, a, b, k) of a parameter grid, with any further axes."""

import hashlib
from dataclasses import dataclass
from functools import cached_property
from typing import Any

# The options import CELL_AXES, and `--help` must not wait for NumPy.
lazy from sbmcheck.core.model import Model

CELL_AXES = "n", "a", "b", "k"
MODEL_AXES = frozendict(imbalance=1.0, degree_spread=0.0, hub_degree=0)
"""The further axes of the built-in model, with the values that give the thesis's model."""


@dataclass(frozen=True)
class Cell:
    """One point of a parameter grid. With a seed and a trial index, it determines a graph.

    Args:
        n: The number of vertices in each block if k = 2, and in the whole graph otherwise.
        a: n times the probability of an edge within a block.
        b: n times the probability of an edge between blocks.
        k: The number of blocks.
        axes: Further parameters as (name, value) pairs, sorted by name, without default values.

    Example:
        >>> from sbmcheck import Cell
        >>> cell = Cell(100, 20, 4, axes=(("imbalance", 2),))
        >>> print(cell)
        n=100, a=20, b=4, k=2, imbalance=2
        >>> cell.model.p
        0.2
    """

    n: int
    a: float
    b: float
    k: int = 2
    axes: tuple[tuple[str, float], ...] = ()

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> Cell:
        """Return the cell that `to_json` serialised as `fields`."""
        axes = tuple(sorted(fields["axes"].items()))
        return cls(fields["n"], fields["a"], fields["b"], fields["k"], axes)

    def to_json(self) -> dict[str, Any]:
        """Return the cell as a JSON object, with integral values as integers."""
        axes = {name: normalize_number(value) for name, value in self.axes}
        return {
            "n": self.n,
            "a": normalize_number(self.a),
            "b": normalize_number(self.b),
            "k": self.k,
            "axes": axes,
        }

    @property
    def coordinates(self) -> dict[str, float]:
        """The values of n, a, b, k and the further axes, with integral values as integers."""
        fields = self.to_json()
        fields |= fields.pop("axes")
        return fields

    @cached_property
    def model(self) -> Model:
        """The built-in block model at this cell."""
        axes: dict[str, Any] = dict(self.axes)
        return Model(self.n, self.a, self.b, self.k, **axes)

    @cached_property
    def digest(self) -> bytes:
        """The hash that selects the cell's random streams.

        It depends on the type and key order of `to_json`. Changing either changes every graph.
        """
        return hashlib.sha256(str(self.to_json()).encode()).digest()

    def __str__(self) -> str:
        return ", ".join(f"{name}={value}" for name, value in self.coordinates.items())


def normalize_number(value: float) -> float:
    """Return `value` as an int if it is integral, so that 30 and 30.0 serialise identically."""
    return int(value) if float(value).is_integer() else float(value)
