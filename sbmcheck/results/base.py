"""Base classes of the data models."""

from collections.abc import Mapping
from typing import Self

from pydantic import BaseModel, ConfigDict


class Record(BaseModel):
    """An immutable data model."""

    model_config = ConfigDict(frozen=True, defer_build=True)

    def to_json(self) -> str:
        """Serialize to JSON, in which NaN and infinities are null."""
        return self.model_dump_json(indent=1)


class WithDefaultAxes(Record):
    """A row whose `axes` omit the default values, which tables must still show."""

    axes: dict[str, int | float] = {}
    default_axes: dict[str, int | float] = {}
    """The axes that other rows of the run set, and that are at their default in this row."""

    @property
    def displayed_axes(self) -> dict[str, int | float]:
        """The union of `axes` and `default_axes`, sorted by name."""
        return dict(sorted((self.axes | self.default_axes).items()))

    def with_default_axes(self, defaults: Mapping[str, float]) -> Self:
        """Return a copy whose `default_axes` are the `defaults` that `axes` does not set."""
        omitted = {name: value for name, value in defaults.items() if name not in self.axes}
        return self.model_copy(update={"default_axes": omitted})
