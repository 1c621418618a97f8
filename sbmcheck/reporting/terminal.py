"""Render the summary of a run for the terminal."""

from collections.abc import Iterator, Sequence
from itertools import chain, groupby, islice, zip_longest
from pathlib import Path

from rich.console import Console, ConsoleOptions, RenderableType, RenderResult

from sbmcheck.formatting import format_axis_value, format_count
from sbmcheck.reporting.answer import (
    describe_main_result,
    describe_statement,
    format_works,
    list_answer_sentences,
    list_definitions,
    list_main_results,
)
from sbmcheck.reporting.console import (
    FlowLayout,
    TextPart,
    UnwrappedLine,
    indent_block,
    make_field_table,
    make_label_table,
    make_text,
)
from sbmcheck.reporting.constants import ConstantSummary, summarize_constants
from sbmcheck.reporting.findings import (
    RootCause,
    describe_erratum_evidence,
    format_erratum_caveats,
    list_root_causes,
)
from sbmcheck.reporting.labels import (
    OTHER_MODEL_MEANING,
    OTHER_MODEL_SYMBOL,
    DisplayStatus,
    format_claim_label,
    format_group_title,
    format_location_suffix,
)
from sbmcheck.reporting.results import Run
from sbmcheck.reporting.sentences import describe_evidence
from sbmcheck.reporting.statements import StatementSummary, get_status_predicate
from sbmcheck.reporting.summaries import (
    PARTIAL_RUN_WARNING,
    ClaimSummary,
    RunSummary,
)
from sbmcheck.reporting.terminal_tables import StatusGrid, get_cell_columns, render_row_table
from sbmcheck.results.files import REPORT_FILE
from sbmcheck.results.row import Row

# Above each of these limits, a more compact form is printed.
MAX_GRID_LINES = 44
MAX_COUNTED_CLAIMS = 12
MAX_DETAILED_ROWS = 12
MAX_DETAILED_CLAIMS = 3
MAX_DETAILED_CAUSES = 3
MAX_LISTED_ERRORS = 8

type Renderables = Iterator[RenderableType]


def render_run_summary(run: Run, details: bool = False) -> RenderableType:
    """Render the verdicts of `run`. With `details`, include the numbers of every row."""
    return _TerminalSummary(RunSummary(run), details)


def iter_report_location(directory: str | None) -> Renderables:
    """Yield the line that names the HTML report, if `directory` has one."""
    if directory and (report_file := Path(directory, REPORT_FILE)).exists():
        yield UnwrappedLine(f"Report: {report_file}", indent=0)


class _TerminalSummary:
    """A rich renderable, since the layout depends on the console's width."""

    def __init__(self, summary: RunSummary, details: bool) -> None:
        self.summary = summary
        self.run = summary.run
        self.claims = summary.claim_summaries
        self.is_small = (
            len(self.run.rows) <= MAX_DETAILED_ROWS and len(self.claims) <= MAX_DETAILED_CLAIMS
        )
        self.details = details or (self.is_small and not summary.section)
        self.causes = list_root_causes(summary)
        self.main_results = list_main_results(summary)

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        yield from self._render_answer()
        blocks = (
            self._render_section(),
            self._render_main_results(),
            self._render_root_causes(),
            *self._iter_other_statement_blocks(),
            self._render_cells(options),
            self._render_constants(),
            self._render_errors(),
            self._render_legend(),
        )
        for block in map(list, blocks):
            if block:
                yield make_text()
                yield from block
        if len(self.summary.statements) > MAX_COUNTED_CLAIMS:
            # The first line has scrolled out of view by now.
            yield make_text(self.summary.format_headline(), style="bold")
        if not self.run.study.selection:  # The saved report has every row.
            yield from iter_report_location(self.run.study.folder)

    def _render_answer(self) -> Renderables:
        if self.run.partial:
            yield make_text(PARTIAL_RUN_WARNING, style="bold yellow")
        if works := format_works(self.summary):
            yield make_text(works)
        yield make_text(self.summary.format_headline(), style="bold")
        if sentences := list_answer_sentences(self.summary):
            yield make_text(" ".join(sentences))
        notes = *list_definitions(self.summary), self.summary.format_scope()
        yield make_text(" ".join(notes), style="dim")

    def _render_section(self) -> Renderables:
        if not (section := self.summary.section):
            return
        for entry in section.entries:
            yield make_text(entry.title)
            for conclusion in entry.conclusions:
                yield indent_block(make_text(conclusion, style="bold"))
            if len(section.entries) == 1 or not entry.conclusions:
                table = make_label_table(
                    (make_text(*_format_status(status)), make_text(description))
                    for status, description in entry.segments
                )
                yield indent_block(table)
        yield make_text(section.note, style="dim")

    def _render_main_results(self) -> Renderables:
        if self.main_results:
            yield _make_heading("Main results")
        for statement in self.main_results:
            yield _render_statement_line(statement)
            if description := describe_main_result(statement, self.summary):
                yield indent_block(make_text(description), 4)

    def _render_root_causes(self) -> Renderables:
        if not self.causes:
            return
        yield _make_heading("Errors, by root cause")
        is_detailed = self.details or len(self.causes) <= MAX_DETAILED_CAUSES
        for number, cause in enumerate(self.causes, start=1):
            if number > 1:
                yield make_text()
            yield make_text((f"{number}. {cause.name}", "bold"), f" ({cause.kind})")
            for statement in cause.statements:
                claims = [*chain(*cause.group_claims_by_fault(statement).values())]
                yield _render_statement_line(statement, claims)
            fields = [
                *(_iter_fault_fields(cause) if is_detailed else ()),
                ("Repair", cause.repair),
                ("Effect", cause.effect),
            ]
            yield indent_block(make_field_table(fields), 4)
        if caveats := format_erratum_caveats(self.causes):
            yield make_text(caveats, style="dim")

    def _iter_other_statement_blocks(self) -> Iterator[list[RenderableType]]:
        """Yield by chapter the statements that no earlier block has, and then the variations."""
        if self.is_small or self.summary.section:
            return
        listed = {*self.main_results, *chain(*(cause.statements for cause in self.causes))}
        others = [statement for statement in self.summary.statements if statement not in listed]
        title = "Other statements" if listed else "Statements"
        for group, statements in groupby(others, lambda statement: statement.group):
            yield [
                _make_heading(f"{title}: {format_group_title(group)}" if group else title),
                *(_render_statement_line(s, remark=describe_statement(s)) for s in statements),
            ]
        if variations := self.summary.variations:
            heading = _make_heading("Variations, which count neither for nor against a statement")
            yield [heading, *map(_render_variation_line, variations)]

    def _render_cells(self, options: ConsoleOptions) -> Renderables:
        if self.details:
            for index, claim in enumerate(self.claims):
                if index:
                    yield make_text()
                yield from render_row_table(claim, options.max_width, self.run.study.delta)
            return
        if self.summary.section or len(self.claims) > MAX_COUNTED_CLAIMS:
            return
        grid_lines = list(
            islice(StatusGrid(self.claims, options).render_lines(), MAX_GRID_LINES + 1)
        )
        is_too_long = len(grid_lines) > MAX_GRID_LINES
        yield from map(_render_status_counts, self.claims) if is_too_long else grid_lines

    def _render_legend(self) -> Renderables:
        entries = list(map(_format_status, self.summary.statuses))
        if any(statement.is_repaired for statement in self.summary.statements):
            entries.append(("A second symbol", " is that of the repair."))
        yield FlowLayout(entries, "  ")
        if models := self.summary.other_models:
            suffix = f" (and {len(models) - 1} more)" if len(models) > 1 else ""
            yield make_text(f"{OTHER_MODEL_SYMBOL} {OTHER_MODEL_MEANING}: {models[0]}{suffix}")
        if not self.details:
            yield make_text("--details gives every row.", style="dim")

    def _render_constants(self) -> Renderables:
        if self.details:
            for constant in summarize_constants(self.claims):
                yield make_text((constant.claim.title, "bold"), f": {constant}")
                for trend in constant.trends:
                    yield indent_block(make_text(f"{trend.series}: {trend}"))
        elif constants := summarize_constants(self.summary.primary.values()):
            yield _make_heading("Constants that suffice at the sampled cells")
            fields = [(each.claim.title, _format_constant(each)) for each in constants]
            yield indent_block(make_field_table(fields, label_style="", label_width=44))

    def _render_errors(self) -> Renderables:
        groups = (claim.rows_by_status.get(DisplayStatus.ERROR, []) for claim in self.claims)
        # Interleave the claims' errors, so that a truncated list has one for each claim.
        errors = [row for rows in zip_longest(*groups) for row in rows if row]
        claim_count = len({row.claim for row in errors})
        listed = errors if self.details else errors[: max(MAX_LISTED_ERRORS, claim_count)]
        for row in listed:
            yield from self._render_error(row)
            if command := self.run.get_replay_command(row):
                yield UnwrappedLine(command)
        if omitted_count := len(errors) - len(listed):
            omitted = format_count(omitted_count, "more error")
            yield make_text(f"And {omitted}: --details lists them all.")

    def _render_error(self, row: Row) -> Renderables:
        statement, status = self.run.statements[row.claim], DisplayStatus.ERROR
        location = format_location_suffix(row)
        label = format_claim_label(row, statement), "bold"
        yield make_text((status.symbol, status.style), " ", label, f": {status.label}{location}")
        yield indent_block(make_text(describe_evidence(row, statement)))


def _make_heading(title: str) -> RenderableType:
    return make_text(title, style="bold underline")


def _render_statement_line(
    statement: StatementSummary, claims: Sequence[ClaimSummary] = (), remark: str = ""
) -> RenderableType:
    """Render the status of `statement`, with the ids of `claims` (default: the deciding one)."""
    symbols: list[TextPart] = [(statement.status.symbol, statement.status.style)]
    if statement.is_repaired:
        symbols.append((DisplayStatus.HOLDS.symbol, DisplayStatus.HOLDS.style))
    # "stands as printed" and "holds from s = 4 up" become "stands as printed from s = 4 up".
    status_text, verb = statement.format_status(), get_status_predicate(statement.status, 1)
    extent = remark if "," in status_text else remark.removeprefix(f"{verb} ")
    text = ("; " if extent == remark else " ").join(filter(None, (status_text, extent)))
    return _render_line(symbols, statement.title, text, claims or [statement.deciding_claim])


def _render_variation_line(claim: ClaimSummary) -> RenderableType:
    symbol = claim.status.symbol, claim.status.style
    return _render_line([symbol], claim.title, claim.describe_cells(), [claim])


def _render_line(
    symbols: Sequence[TextPart], title: str, text: str, claims: Sequence[ClaimSummary]
) -> RenderableType:
    ids = ", ".join(claim.statement.id for claim in claims if claim.statement.source)
    line = make_text((title, "bold"), f": {text}", (f" [{ids}]" if ids else "", "dim"))
    return make_label_table([(make_text(" " * (3 - len(symbols)), *symbols), line)], gap=1)


def _iter_fault_fields(cause: RootCause) -> Iterator[tuple[str, str]]:
    for claim in cause.claims:
        prefix = f"{claim.title}: " if len(cause.claims) > 1 else ""
        if erratum := claim.statement.erratum:
            yield "Fault", prefix + erratum.fault
        yield "Evidence", describe_erratum_evidence(claim)


def _format_constant(constant: ConstantSummary) -> str:
    clauses = [constant.format_certified_value()]
    if constant.limit:
        clauses.append(f"{constant.format_limit()} as n → ∞")
    elif constant.growing_axis:
        clauses.append(f"growing with {constant.growing_axis}")
    if constant.claim.statement.caveat and constant.high is not None:
        clauses.append("with a caveat")
    return ", ".join(clauses)


def _format_status(status: DisplayStatus) -> tuple[TextPart, TextPart]:
    return (status.symbol, status.style), f" {status.label}"


def _render_status_counts(claim: ClaimSummary) -> RenderableType:
    """Render the number of cells with each status, and their range on each axis."""
    entries = (
        (
            make_text("  ", *_format_status(status)),
            make_text(format_count(len(rows), "cell") + _format_axis_ranges(rows)),
        )
        for status, rows in claim.rows_by_status.items()
    )
    return make_label_table([(make_text(claim.title, style="bold"), ""), *entries])


def _format_axis_ranges(rows: list[Row]) -> str:
    ranges = []
    for name, column in get_cell_columns(rows).items():
        values = [value for value in column if value is not None]
        endpoints = dict.fromkeys(map(format_axis_value, (min(values), max(values))))
        ranges.append(f"{name}={'–'.join(endpoints)}")
    return f" within {', '.join(ranges)}" if ranges else ""
