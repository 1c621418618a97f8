"""The terminal summary of `estimate_tail`."""

from collections.abc import Iterator, Mapping, Sequence

from rich.console import Group, RenderableType
from rich.table import Table

from sbmcheck.formatting import format_interval, format_number
from sbmcheck.rare_events import summary
from sbmcheck.rare_events.summary import DIGITS, RowGroup
from sbmcheck.reporting.console import UnwrappedLine, indent_block, make_label_table, make_text
from sbmcheck.reporting.terminal import iter_report_location
lazy from sbmcheck.rare_events.results import TailResults, TailRow


def render_tail_summary(results: TailResults, details: bool) -> RenderableType:
    """Render each claim's table. With `details`, add the curve and the example of every row."""
    blocks: list[RenderableType] = []
    if results.partial:
        blocks.append(make_text(summary.PARTIAL_RUN_WARNING, style="bold yellow"))
    blocks.append(make_text(summary.format_headline(results), style="bold"))
    for group in summary.group_rows(results):
        blocks += [make_text(), *_iter_group_blocks(results, group, details)]
    blocks += [make_text(), make_text(summary.GUARANTEE, style="dim")]
    return Group(*blocks, *iter_report_location(results.study.folder))


def _iter_group_blocks(
    results: TailResults, group: RowGroup, details: bool
) -> Iterator[RenderableType]:
    yield make_text(group.title, style="bold")
    if group.statement.statement != group.statement.id:
        yield indent_block(make_text(group.statement.statement))
    yield indent_block(_render_table(group.build_table()))
    for trend in group.iter_trends():
        yield indent_block(make_text(trend))
    with_example = [row for row in group.rows if row.example]
    described = with_example if details else with_example[-1:]
    for row in group.rows:
        notes = list(group.iter_notes(row))
        if row in described:
            notes.append(summary.describe_example(row, group.statement))
        if notes or (details and row.curve):
            label = make_text(group.format_row_name(row), style="dim")
            yield indent_block(make_label_table([(label, make_text(" ".join(notes)))]))
        if row in described and results.study.folder:
            yield UnwrappedLine(summary.format_save_command(results, row))
        if details and row.curve:
            yield indent_block(_render_curve(group, row), 4)


def _render_curve(group: RowGroup, row: TailRow) -> Table:
    return _render_table(
        {
            group.get_axis_title(row): [format_number(each.threshold, 4) for each in row.curve],
            "probability": [format_number(each.estimate, DIGITS) for each in row.curve],
            "interval": [format_interval(*each.interval, DIGITS) for each in row.curve],
        }
    )


def _render_table(columns: Mapping[str, Sequence[str]]) -> Table:
    table = Table(box=None, pad_edge=False, header_style="dim")
    for title in columns:
        style = "bold" if title == "probability" else ""
        table.add_column(make_text(title), justify="right", overflow="fold", style=style)
    for texts in zip(*columns.values(), strict=True):
        table.add_row(*map(make_text, texts))
    return table
