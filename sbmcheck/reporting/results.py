"""The interface between reporting and the result classes of the features."""

import os
from abc import abstractmethod
from collections.abc import Callable, Collection, Iterator
from functools import cached_property
from typing import TYPE_CHECKING, ClassVar, NamedTuple, Protocol

lazy from rich.console import RenderableType

from sbmcheck.errors import InputError
from sbmcheck.files import expand_path
from sbmcheck.reporting.exports.formats import EXPORT_FORMATS
from sbmcheck.results.base import Record
from sbmcheck.results.files import find_existing_output, write_run_files
lazy from sbmcheck.reporting.charts import Spec
lazy from sbmcheck.reporting.console import render_to_string
lazy from sbmcheck.reporting.labels import DisplayStatus
lazy from sbmcheck.results.row import Row
lazy from sbmcheck.results.run import RunParameters
lazy from sbmcheck.results.statement import Statement


class BaseResults[RowType](Record):
    """The results of a run: a sequence of rows that prints as its terminal summary."""

    export_formats: ClassVar[Collection[str]] = ("html",)
    """The formats that `sbmcheck.report` accepts for this class."""

    if TYPE_CHECKING:  # Subclasses declare the field, which keeps its position in their JSON.
        rows: list[RowType]

    @property
    @abstractmethod
    def has_errors(self) -> bool:
        """Whether the code of some row raised an exception, crashed or timed out."""

    def __iter__(self) -> Iterator[RowType]:  # type: ignore[override]
        return iter(self.rows)

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, index: int) -> RowType:
        return self.rows[index]

    def __repr__(self) -> str:
        return render_to_string(self.render_summary())

    __str__ = __repr__

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write results.json and report.html.

        Args:
            folder: The output directory, which is created if necessary.

        Raises:
            InputError: `folder` already contains one of the files, or is not writable.

        Example:
            >>> import os, sbmcheck, tempfile
            >>> results = sbmcheck.check("corollary-3", n=20, a=10, b=2)
            >>> with tempfile.TemporaryDirectory() as directory:
            ...     results.save(directory)
            ...     sorted(os.listdir(directory))
            ['report.html', 'results.json']
        """
        directory = expand_path(folder)
        if name := find_existing_output(directory):
            raise InputError(f"{folder} already holds a {name}; choose another directory.")
        write_run_files(directory, self.to_json(), self.render_html)

    @abstractmethod
    def render_summary(self, details: bool = False) -> RenderableType:
        """Return the terminal summary as a rich renderable."""

    @abstractmethod
    def render_html(self) -> str:
        """Return the self-contained HTML report."""

    def render_export(self, format: str) -> str:
        """Render the results in one of the text formats of `export_formats`."""
        text: str = EXPORT_FORMATS[format].render(self)
        return text

    def iter_svg_renderers(self) -> Iterator[tuple[str, Callable[[], str]]]:
        """Yield the title of each figure, and a function that renders it."""
        return iter(())


class ClaimResults[RowType](BaseResults[RowType]):
    """The results of a run of claims, which support every export format."""

    export_formats: ClassVar = tuple(EXPORT_FORMATS)

    if TYPE_CHECKING:
        claims: list[Statement]

    @cached_property
    def statements(self) -> dict[str, Statement]:
        """The items of `claims`, by id."""
        return {statement.id: statement for statement in self.claims}


class SectionEntry(NamedTuple):
    """One table row of a `Section`, which summarizes a group of the run's rows."""

    title: str
    conclusions: list[str]
    segments: list[tuple[DisplayStatus, str]]
    """The status and description of each part of the group."""


class Section(NamedTuple):
    """A feature's own overview of a run, which replaces the overview by claim."""

    name: str
    """The file name of the exported chart, without its extension."""
    headline: str
    column_titles: tuple[str, str, str]
    """One title for each field of `SectionEntry`."""
    entries: list[SectionEntry]
    note: str
    build_chart: Callable[[], Spec]
    chart_caption: str


class Run(Protocol):
    """What the renderers read from a run of claims."""

    study: RunParameters
    environment: dict[str, str]
    partial: bool
    claims: list[Statement]
    rows: list[Row]

    @property
    def statements(self) -> dict[str, Statement]: ...

    def get_check_command(self, row: Row) -> str: ...

    def get_replay_command(self, row: Row) -> str | None: ...

    def get_portable_replay_command(self, row: Row) -> str | None: ...

    def build_section(self) -> Section | None: ...
