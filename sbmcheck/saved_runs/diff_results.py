"""The results of `diff_runs`."""

from typing import ClassVar, Literal, override

from pydantic import ConfigDict, Field
lazy import pandas
lazy from rich.console import RenderableType

from sbmcheck.reporting.results import ClaimResults
from sbmcheck.results.row import CellRow, Row
from sbmcheck.results.run import RunParameters
from sbmcheck.results.statement import Setting, Statement
lazy from sbmcheck.saved_runs import diff_rendering

ChangeKind = Literal["verdict", "interval", "setting", "added", "removed"]
Quantity = Literal["probability", "mean", "constant"]


class Change(CellRow):
    """A row that differs between two runs. Its claim, cell and settings are those of `row`.

    Attributes:
        kind: The first that applies of "verdict" (which includes the kind of failure), "interval"
            and "setting". For a row of one run only, it is "added" or "removed".
        is_regression: Whether the row held, and no longer does. A removed row counts only if an
            added row at its claim and cell, which does not hold, may have replaced it.
        changed_settings: The old and the new value of each setting that differs.
        disjoint_intervals: Those of "probability", "mean" and "constant" whose intervals no
            longer overlap.
        old: The row in the old run, or None if it was added.
        new: The row in the new run, or None if it was removed.

    Example:
        >>> import sbmcheck
        >>> old = sbmcheck.check("corollary-3", n=20, a=10, b=2)
        >>> new = sbmcheck.check("corollary-3", n=20, a=10, b=2, settings={"C": 0.5})
        >>> [change] = sbmcheck.diff_runs(old, new).changes
        >>> change.kind, change.changed_settings, change.disjoint_intervals
        ('verdict', {'C': (3.0, 0.5)}, ['probability'])
    """

    kind: ChangeKind
    is_regression: bool
    changed_settings: dict[str, tuple[Setting, Setting]]
    disjoint_intervals: list[Quantity]
    old: Row | None
    new: Row | None

    @property
    def row(self) -> Row:
        """`new`, or `old` if the row was removed."""
        row = self.new or self.old
        assert row
        return row


class Diff(ClaimResults[Change]):
    """The result of `sbmcheck.diff_runs`: a sequence of changes, with regressions first.

    Printing it gives the terminal summary, and `sbmcheck.report` exports it.

    Attributes:
        passed: False if a change is a regression, if a run was interrupted, or if no row is in
            both runs.
        matched_count: The number of rows that are in both runs, whether or not they changed.
        partial_runs: Those of "old" and "new" that were interrupted.
        run_differences: By name, a description of each option, version or code that differs.
        old_study: The old run's parameters.
        new_study: The new run's parameters.
        claims: The `Statement` of each claim with a change, from the new run if it has one.
        changes: A `Change` for each row that differs.

    Example:
        >>> import sbmcheck
        >>> old, new = (sbmcheck.check("lemma-10", n=n, a=400, b=4) for n in ([1e6, 1e9], 1e6))
        >>> diff = sbmcheck.diff_runs(old, new)
        >>> diff.passed, diff.matched_count, [change.kind for change in diff]
        (True, 1, ['removed'])
    """

    model_config = ConfigDict(serialize_by_alias=True)
    export_formats: ClassVar = ("html", "md", "tex", "csv", "junit")

    format: Literal[1] = 1
    kind: Literal["diff"] = "diff"
    passed: bool
    matched_count: int
    partial_runs: list[str]
    run_differences: dict[str, str]
    old_study: RunParameters
    new_study: RunParameters
    claims: list[Statement]
    rows: list[Change] = Field(alias="changes")

    @property
    def changes(self) -> list[Change]:
        return self.rows

    @property
    @override
    def has_errors(self) -> bool:
        return any(change.new and change.new.verdict == "error" for change in self.changes)

    def to_dataframe(self) -> pandas.DataFrame:
        """Convert the changes to a table with the columns of the CSV export.

        Returns:
            A DataFrame with one row for each change, and columns such as `old_verdict`.
        """
        header, records = diff_rendering.flatten_changes(self)
        frame = pandas.DataFrame(records, columns=header, dtype=object)
        # Inference would convert a column with a null to floats, which round a large n.
        dtypes = {name: "float64" for name in header if name.endswith(("_low", "_high"))}
        return frame.astype(dtypes | {"n": "Int64", "k": "Int64"}).infer_objects()

    @override
    def render_summary(self, details: bool = False) -> RenderableType:
        """Return the terminal summary. With `details`, it lists every change."""
        return diff_rendering.render_terminal_summary(self, details)

    @override
    def render_html(self) -> str:
        """Return the changes as a self-contained HTML page."""
        return diff_rendering.render_html(self)

    @override
    def render_export(self, format: str) -> str:
        return diff_rendering.TEXT_RENDERERS[format](self)

    def _repr_html_(self) -> str:
        return diff_rendering.render_notebook_summary(self)
