"""The results of `frontier`."""

from typing import override

from sbmcheck.checking.results import Results
from sbmcheck.reporting.results import Section
from sbmcheck.results.base import Record
from sbmcheck.results.row import Verdict
lazy from sbmcheck.frontiers.rendering import build_frontier_section

type AxisValues = dict[str, int | float | str]
"""For each axis that is not searched, a value or an expression such as `a/5`."""


class Crossing(Record):
    """A bracket around one change of verdict.

    Attributes:
        low: The lower end of the bracket on the searched axis.
        high: The upper end of the bracket.
        below: The verdict at `low`.
        above: The verdict at `high`.
        at: The values of the other axes.
        undecided: The number of cells inside the bracket that were evaluated but not decided.
        refined: False if the search stopped while it could still narrow the bracket.
    """

    low: int | float
    high: int | float
    below: Verdict
    above: Verdict
    at: AxisValues
    undecided: int
    refined: bool


class Line(Record):
    """The cells that were evaluated at one choice of the other axes.

    Attributes:
        at: The values of the other axes.
        values: The evaluated values of the searched axis, in ascending order.
        rows: For each value, the index of its row in the frontier's `rows`.
    """

    at: AxisValues
    values: list[int | float]
    rows: list[int]


class Frontier(Results):
    """The changes of a claim's verdict along one axis, as `sbmcheck.frontier` returns them.

    It has every attribute and method of `Results`, with a row for each evaluated cell.

    Attributes:
        over: The name of the searched axis.
        low: The lower end of the searched range.
        high: The upper end of the searched range.
        max_cells: The budget of cells for all lines, over which α is split.
        crossings: A bracket for each change of verdict that was found.
        lines: The evaluated cells for each choice of the other axes.

    Example:
        >>> import sbmcheck
        >>> frontier = sbmcheck.frontier("lemma-10", over="a=10:30:10", n=1000, b="a/5")
        >>> [crossing] = frontier.crossings
        >>> crossing.below, crossing.low, crossing.above, crossing.high
        ('vacuous', 10, 'holds', 20)
    """

    over: str
    low: int | float
    high: int | float
    max_cells: int
    crossings: list[Crossing]
    lines: list[Line]

    @override
    def build_section(self) -> Section:
        """Return the crossings of each line, and their chart, for the reports."""
        return build_frontier_section(self)
