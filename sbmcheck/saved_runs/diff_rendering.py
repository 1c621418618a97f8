"""A diff in the terminal and a notebook, and as HTML, Markdown, LaTeX, JUnit XML and CSV."""

import json
from collections.abc import Callable, Iterator

from rich.console import Group, RenderableType

from sbmcheck.formatting import escape_control_characters
from sbmcheck.reporting import console, labels, sentences
from sbmcheck.reporting.console import indent_block, make_text
from sbmcheck.results.row import CellRow, Row
from sbmcheck.saved_runs import diff_summary as summary
from sbmcheck.saved_runs.diff_results import Diff, Quantity
from sbmcheck.saved_runs.diff_summary import ChangeGroup, DiffSection
from sbmcheck.saved_runs.row_matching import format_example
lazy from sbmcheck.reporting.exports import junit, latex, markdown, spreadsheet
lazy from sbmcheck.reporting.exports.latex_text import typeset_text
lazy from sbmcheck.reporting.page import render_page

MAX_TERMINAL_LINES = 50
# After its indentation, a row of this width fills 80 columns. A wider one takes two lines.
MAX_ROW_WIDTH = 76
MAX_NOTEBOOK_ROWS = 40
# A browser takes seconds to lay out a longer table.
MAX_PAGE_ROWS = 5000
# GitHub allows 65,536 characters in a comment, which must also hold the checksum.
MAX_MARKDOWN_BYTES = 65_000
MAX_MARKDOWN_ROWS = 1000
CHANGE_COLUMNS = "kind", "is_regression", "changed_settings", "disjoint_intervals"
INTERVAL_COLUMNS: frozendict[str, Quantity] = frozendict(
    interval="probability", mean_interval="mean", constant="constant"
)


def render_terminal_summary(diff: Diff, details: bool) -> RenderableType:
    if details:
        return Group(*_iter_terminal_blocks(diff, summary.list_sections(diff)))
    for sections in summary.iter_truncations(diff, MAX_TERMINAL_LINES):
        blocks = Group(*_iter_terminal_blocks(diff, sections))
        if console.render_to_string(blocks).count("\n") < MAX_TERMINAL_LINES:
            break
    return blocks


def _iter_terminal_blocks(diff: Diff, sections: list[DiffSection]) -> Iterator[RenderableType]:
    yield make_text(
        summary.format_headline(diff), style=f"bold {'green' if diff.passed else 'red'}"
    )
    yield make_text(summary.format_counts(diff))
    yield from (make_text(warning, style="yellow") for warning in summary.iter_warnings(diff))
    if diff.run_differences:
        yield from (make_text(), make_text(summary.DIFFERENCES_TITLE, style="bold"))
        yield indent_block(console.make_field_table(diff.run_differences.items()))
    for section in sections:
        yield from (make_text(), make_text(section.title, style="bold"))
        for group in section.groups:
            yield from _iter_terminal_group(group)
        if section.omission:
            yield make_text("  ", section.omission, style="dim")
    if notes := list(summary.iter_footnotes(sections, "--details")):
        yield from (make_text(), make_text(" ".join(notes), style="dim"))


def _iter_terminal_group(group: ChangeGroup) -> Iterator[RenderableType]:
    parts: list[console.TextPart] = [f"{group.label}  "]
    for status in group.statuses:
        parts += (f"{status.symbol} {status.label}", status.style), " → "
    yield indent_block(make_text(*parts[:-1], (group.count_suffix, "dim")))
    # The lines are padded here, since rich's tables take a millisecond per cell.
    locations = list(map(summary.format_location, group.changes))
    texts = [summary.describe_change(change, group.statement) for change in group.changes]
    width = max(map(len, locations)) + 2
    is_wide = width + max(map(len, texts)) > MAX_ROW_WIDTH
    for location, text in zip(locations, texts, strict=True):
        yield make_text("    ", (location if is_wide else location.ljust(width) + text).rstrip())
        if is_wide and text:
            yield indent_block(make_text(text), 6)


def render_html(diff: Diff) -> str:
    # The page has no charts, so it omits their library.
    return _render_template("diff.html", diff, MAX_PAGE_ROWS, get_vega_bundle=lambda: ";")


def render_notebook_summary(diff: Diff) -> str:
    return _render_template("diff_content.html", diff, MAX_NOTEBOOK_ROWS)


def _render_template(name: str, diff: Diff, max_row_count: int, **context: object) -> str:
    sections = next(summary.iter_truncations(diff, max_row_count))
    modules = {"summary": summary, "labels": labels, "sentences": sentences}
    page = render_page(name, diff=diff, sections=sections, **modules, **context)
    return escape_control_characters(page)


def render_markdown(diff: Diff) -> str:
    for sections in summary.iter_truncations(diff, MAX_MARKDOWN_ROWS):
        text = "\n\n".join(_iter_markdown_blocks(diff, sections)) + "\n"
        if len(text.encode()) <= MAX_MARKDOWN_BYTES:
            break
    return text


def _iter_markdown_blocks(diff: Diff, sections: list[DiffSection]) -> Iterator[str]:
    escape = markdown.escape_text
    yield "# sbmcheck diff"
    yield f"**{summary.format_headline(diff)}** {summary.format_counts(diff)}"
    yield from summary.iter_warnings(diff)
    if diff.run_differences:
        yield f"## {summary.DIFFERENCES_TITLE}"
        yield markdown.format_list(diff.run_differences.items())
    for section in sections:
        rows = [row for group in section.groups for row in _iter_markdown_rows(group)]
        yield f"## {section.title}"
        if rows:
            yield markdown.format_table(["Claim", "Verdict", "Cell", "Evidence"], rows)
        if section.omission:
            yield section.omission
    yield from map(escape, summary.iter_footnotes(sections, "The CSV export"))
    if legend := summary.list_legend_fields(sections):
        yield from ("## Verdicts", markdown.format_list(legend))


def _iter_markdown_rows(group: ChangeGroup) -> Iterator[list[str]]:
    heading = [group.label, group.transition + group.count_suffix]
    for change in group.changes:
        evidence = summary.describe_change(change, group.statement)
        yield [*heading, summary.format_location(change), evidence]
        heading = ["", ""]


def render_latex(diff: Diff) -> str:
    sections = summary.list_sections(diff)
    texts = [summary.format_headline(diff), summary.format_counts(diff)]
    texts += summary.iter_warnings(diff)
    if differences := [f"{name}: {text}" for name, text in diff.run_differences.items()]:
        texts.append(f"{summary.DIFFERENCES_TITLE} – {'; '.join(differences)}.")
    texts += summary.iter_footnotes(sections, "")
    tables = (_build_latex_table(group) for section in sections for group in section.groups)
    return latex.format_document(typeset_text(" ".join(texts)), tables, diff.changes)


def _build_latex_table(group: ChangeGroup) -> latex.Table:
    statement, first = group.statement, group.changes[0]
    locations = list(map(summary.format_location, group.changes))
    intervals = [summary.format_intervals(change, statement) for change in group.changes]
    titles = dict.fromkeys(title for each in intervals for title in each)
    columns = [(title, [each.get(title, "") for each in intervals]) for title in titles]
    reasons = (summary.describe_reason(change, statement) for change in group.changes)
    label = labels.format_claim_title(statement) + group.label.removeprefix(statement.id)
    section_title = summary.SECTION_TITLES[first.kind, first.is_regression]
    return latex.Table(
        statement,
        caption=f"{section_title}: {label}, {group.transition}",
        columns=[("cell", locations), *columns],
        notes=[f"At {cell}: {text}" for cell, text in zip(locations, reasons, strict=True) if text],
    )


def render_junit(diff: Diff) -> str:
    """Render a test for the whole diff and one for each change. None fails if `diff` passed."""
    notes = (
        summary.format_counts(diff),
        *summary.iter_warnings(diff),
        *map(": ".join, diff.run_differences.items()),
    )
    tag, headline = "system-out" if diff.passed else "failure", summary.format_headline(diff)
    tests = [junit.Test("sbmcheck", "rows that held still hold", tag, headline, notes)]
    for section in summary.list_sections(diff):
        for group in section.groups:
            for change in group.changes:
                tag = "system-out" if change.new and change.new.verdict == "holds" else "skipped"
                if change.is_regression:
                    tag = "error" if change.row.verdict == "error" else "failure"
                name = f"{group.label} at {summary.format_location(change)}"
                title = summary.SECTION_TITLES[change.kind, change.is_regression]
                details = (summary.describe_change(change, group.statement),)
                message = f"{title}: {group.transition}"
                tests.append(junit.Test(change.claim, name, tag, message, details))
    return junit.format_tests(tests, bool(diff.partial_runs))


def flatten_changes(diff: Diff) -> tuple[list[str], Iterator[dict[str, object]]]:
    """Return the names of the columns, and a record for each change."""
    axes = sorted({name for change in diff.changes for name in change.axes})
    cell_columns = spreadsheet.flatten_cell(CellRow(claim=""), axes)
    row_columns = _flatten_row("old", None) | _flatten_row("new", None)
    header = [*cell_columns, *CHANGE_COLUMNS, *row_columns, "partial_run"]
    records = (
        spreadsheet.flatten_cell(change, axes)
        | {name: _serialize_value(getattr(change, name)) for name in CHANGE_COLUMNS}
        | _flatten_row("old", change.old)
        | _flatten_row("new", change.new)
        | {"partial_run": bool(diff.partial_runs)}
        for change in diff.changes
    )
    return header, records


def _flatten_row(prefix: str, row: Row | None) -> dict[str, object]:
    values = {
        name: getattr(row, name, None) for name in ("verdict", "trials", "failures", "reason")
    }
    values["status"] = row and labels.get_status(row).label
    values["example"] = (row and format_example(row)) or None
    for name, quantity in INTERVAL_COLUMNS.items():
        interval = row and summary.get_interval(row, quantity)
        values[f"{name}_low"], values[f"{name}_high"] = interval or (None, None)
    return {f"{prefix}_{name}": value for name, value in values.items()}


def _serialize_value(value: object) -> object:
    if isinstance(value, dict | list):
        return json.dumps(value, ensure_ascii=False) if value else None
    return value


TEXT_RENDERERS: frozendict[str, Callable[[Diff], str]] = frozendict(
    html=render_html,
    md=render_markdown,
    tex=render_latex,
    csv=lambda diff: spreadsheet.format_records(*flatten_changes(diff)),
    junit=render_junit,
)
