"""Label a row by its display status, its cell and its claim."""

from collections.abc import Container, Iterable, Mapping
from enum import Enum
from typing import NamedTuple, Self

from sbmcheck.formatting import format_axis_value, format_series
from sbmcheck.results.row import CellRow, Row
from sbmcheck.results.statement import Statement

OTHER_MODEL_SYMBOL = "†"
OTHER_MODEL_MEANING = "outside the thesis's model"
ROLE_LABELS = frozendict(printed="as printed", reading="our reading", repair="our repair")


class DisplayStatus(Enum):
    """A row's verdict, with `fails` split by what the failure shows.

    Members are in order of precedence: a claim takes the first status that any of its rows has.
    """

    REFUTED = "refuted", "R", "bold white on red", "#a3121f"
    ERROR = "error", "!", "bold magenta", "#8a2b9e"
    GAP = "gap in a proof", "G", "bold red", "#a1325a"
    UNSTATED_HYPOTHESIS = "unstated hypothesis", "H", "bold yellow", "#80522a"
    FAILS = "fails", "✗", "red", "#ad3a0c"
    CONSTANT_TOO_SMALL = "constant too small", "C", "yellow", "#805700"
    HOLDS = "holds", "✓", "green", "#126b4f"
    INCONCLUSIVE = "inconclusive", "?", "cyan", "#275ca6"
    BELOW_REQUIREMENT = "below requirement", "<", "blue", "#545997"
    VACUOUS = "vacuous", "○", "dim", "#59626f"
    NOT_APPLICABLE = "not applicable", "–", "dim", "#5e636b"

    def __init__(self, label: str, symbol: str, style: str, color: str) -> None:
        self.label = label
        self.symbol = symbol
        self.style = style
        self.color = color
        self.key = self.name.lower()
        self.rank = len(type(self).__members__)

    @property
    def is_finding(self) -> bool:
        """Whether this status shows a fault in a statement or its proof, and not only at a cell."""
        return self in (DisplayStatus.REFUTED, DisplayStatus.GAP, DisplayStatus.UNSTATED_HYPOTHESIS)

    @property
    def counts_against(self) -> bool:
        """Whether this status is a finding, or a failure at a cell that the statement covers."""
        return self.rank < DisplayStatus.HOLDS.rank and self is not DisplayStatus.ERROR

    @property
    def meaning(self) -> str:
        """The explanation that reports print for this status."""
        return _MEANINGS[self]


_MEANINGS = frozendict(
    {
        DisplayStatus.REFUTED: "The statement is false, as shown by a confirmed counterexample, by "
        "violations more frequent than it states, by a mean beyond the bound that it states for "
        "every size, or by a limiting law that violates the bound.",
        DisplayStatus.ERROR: "The code raised an exception, crashed, timed out or compared NaN. "
        "No trial is dropped, so the row has no verdict.",
        DisplayStatus.GAP: "A step does not follow from what its proof uses. The evidence lies "
        "outside what the source asserts, so it does not show that the statement is false.",
        DisplayStatus.UNSTATED_HYPOTHESIS: "The statement fails without a hypothesis that its "
        "proof takes from the context. It is not shown to be false where the source uses it.",
        DisplayStatus.FAILS: "The bound is violated more often than is allowed at the cell, or "
        "by the mean if that is what it bounds. An asymptotic statement may need a larger n, so "
        "such a row decides only its own cell.",
        DisplayStatus.CONSTANT_TOO_SMALL: "The bound fails with the working constant. The "
        "statement says only that some constant exists; the certified constant shows which values "
        "suffice.",
        DisplayStatus.HOLDS: "The whole interval for the probability of a violation is at or below "
        "the allowed level, or that for a mean meets its bound. This says nothing about cells that "
        "were not checked.",
        DisplayStatus.INCONCLUSIVE: "The interval for the probability of a violation contains the "
        "allowed level, or that for a mean contains its bound.",
        DisplayStatus.BELOW_REQUIREMENT: "The bound fails where the statement promises nothing, as "
        "at a weak signal. This shows where it starts to hold, and does not count against it.",
        DisplayStatus.VACUOUS: "No outcome could violate the bound, as with γ ≤ 1.3.",
        DisplayStatus.NOT_APPLICABLE: "A premise of the statement is not met.",
    }
)
_STATUS_BY_VERDICT = frozendict(
    {
        "holds": DisplayStatus.HOLDS,
        "fails": DisplayStatus.FAILS,
        "inconclusive": DisplayStatus.INCONCLUSIVE,
        "vacuous": DisplayStatus.VACUOUS,
        "not-applicable": DisplayStatus.NOT_APPLICABLE,
        "error": DisplayStatus.ERROR,
    }
)


def get_status(row: Row) -> DisplayStatus:
    """Return the status that reports show for `row`."""
    if row.refutes:
        return DisplayStatus.REFUTED
    if row.shows:
        return next(status for status in DisplayStatus if status.label == row.shows)
    if row.verdict == "fails" and row.unmet_requirement:
        return DisplayStatus.BELOW_REQUIREMENT
    if row.verdict == "fails" and row.constant and not has_no_finite_constant(row):
        return DisplayStatus.CONSTANT_TOO_SMALL
    return _STATUS_BY_VERDICT[row.verdict]


def has_no_finite_constant(row: Row) -> bool:
    """Return whether `row` fails for every finite value of its constant."""
    # A failing row's `low` is at least its working constant, so None can only mean infinity.
    return row.verdict == "fails" and row.constant is not None and row.constant.low is None


def sort_statuses(statuses: Iterable[DisplayStatus]) -> list[DisplayStatus]:
    """Return the distinct `statuses` in order of precedence."""
    return sorted(set(statuses), key=lambda status: status.rank)


class CellKey(NamedTuple):
    """A row's cell, with the fields in display order. A row without n, a, b and k has k = 0."""

    k: int
    axes: tuple[tuple[str, float], ...]
    model: str
    n: int
    a: float
    b: float
    vertices: int
    is_outside_model: bool

    @property
    def coordinates(self) -> dict[str, float]:
        """The value of each axis that the row has."""
        cell = {"n": self.n, "a": self.a, "b": self.b, "k": self.k} if self.k else {}
        return cell | dict(self.axes)

    def drop_rates(self) -> Self:
        """Return a key that is equal for all cells that differ only in a and b."""
        return self._replace(a=0, b=0)

    def __str__(self) -> str:
        text = format_assignments(self.coordinates) or "no cell"
        return f"{text} {OTHER_MODEL_SYMBOL}" if self.is_outside_model else text

    def format_with_vertices(self) -> str:
        """Format the cell, followed by its vertex count."""
        if not self.vertices:
            return str(self)
        return f"{self} ({format_axis_value(self.vertices)} vertices)"


def get_cell_key(row: CellRow) -> CellKey:
    """Return the key by which `row` is sorted and grouped by cell."""
    axes, cell = tuple(row.displayed_axes.items()), (row.n or 0, row.a or 0, row.b or 0)
    return CellKey(
        row.k or 0, axes, row.model or "", *cell, row.vertices or 0, row.is_outside_model
    )


def get_coordinates(row: CellRow, omitted_axes: Container[str] = ()) -> dict[str, float]:
    """Return the value of each axis that `row` has, except `omitted_axes`."""
    coordinates = get_cell_key(row).coordinates
    return {name: value for name, value in coordinates.items() if name not in omitted_axes}


def format_location_suffix(row: CellRow) -> str:
    """Format " at" and the cell of `row`, or return an empty string if it has no cell."""
    return f" at {get_cell_key(row).format_with_vertices()}" if row.has_coordinates else ""


def describe_other_model(row: Row) -> str | None:
    """Return the axes by which `row` is outside the thesis's model, or None if it is not."""
    return str(row.model).removeprefix(f"{OTHER_MODEL_MEANING}: ") if row.is_outside_model else None


def format_other_model_note(axes: str) -> str:
    """Format the footnote for cells that are outside the thesis's model by `axes`."""
    return f"{OTHER_MODEL_SYMBOL} {OTHER_MODEL_MEANING.capitalize()}: {axes}."


def describe_graphs(row: Row) -> str | None:
    """Return a sentence on the graphs of `row`, or None if they are the thesis's."""
    if axes := describe_other_model(row):
        return format_other_model_note(axes)
    return row.model and f"Graphs: {row.model.rstrip('.')}."


def format_assignments(values: Mapping[str, float | str]) -> str:
    """Format axis values or expressions, as in "n=1000, b=a/5"."""
    return ", ".join(
        f"{name}={value if isinstance(value, str) else format_axis_value(value)}"
        for name, value in values.items()
    )


def format_changed_settings(row: CellRow, statement: Statement) -> str:
    """Format the settings by which `row` departs from `statement`.

    The cell shows the value of an axis. A published statement asserts nothing at another value of
    its printed numbers, so such rows are marked together.
    """
    if row.settings == statement.settings:
        return ""
    changed, axes = statement.select_changed_settings(row.settings), row.displayed_axes
    texts = [
        f"{name}={format_axis_value(value) if isinstance(value, float) else value}"
        for name, value in changed.items()
        if name not in axes
    ]
    varied = [name for name in axes if name in row.settings and name not in statement.parameters]
    if statement.source and changed.keys() & varied:
        texts.append(f"{format_series(varied)} varied")
    return ", ".join(texts)


def format_claim_title(statement: Statement) -> str:
    """Format a claim by its source's name, as in "Lemma 10 (our repair)", or else by its id."""
    source, parent = statement.source, statement.belongs_to
    if not source:
        return statement.id
    # A source may refine the name, as "Lemma 15, part 1" does, or give only a location.
    name = parent if parent and not source.startswith(parent) else source
    return name if statement.role == "printed" else f"{name} ({ROLE_LABELS[statement.role]})"


def format_id_suffix(statement: Statement) -> str:
    """Format the id that follows a claim's title, unless the title is the id."""
    return f" [{statement.id}]" if statement.source else ""


def format_group_title(group: str | None) -> str:
    """Format a group of claims by its source's name, as in "Chapter 3"."""
    return (group or "").replace("-", " ").capitalize()


def format_claim_label(row: CellRow, statement: Statement) -> str:
    """Format the claim id of `row`, followed by any changed settings."""
    return row.claim + _format_settings_suffix(row, statement)


def format_row_title(row: CellRow, statement: Statement) -> str:
    """Like `format_claim_label`, with the source's name in place of the id."""
    return format_claim_title(statement) + _format_settings_suffix(row, statement)


def _format_settings_suffix(row: CellRow, statement: Statement) -> str:
    changed_settings = format_changed_settings(row, statement)
    return f" ({changed_settings})" if changed_settings else ""
