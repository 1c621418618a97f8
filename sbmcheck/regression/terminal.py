"""The terminal layouts of a comparison, a replayed trial and a baseline."""

import math
from collections.abc import Iterator
from pathlib import Path

from rich.console import Group, RenderableType
from rich.table import Table

from sbmcheck.formatting import format_count, format_number
from sbmcheck.regression import summary
from sbmcheck.regression.metrics import METRICS
from sbmcheck.regression.results import AlgorithmOutcome, Comparison, ComparisonReplay
from sbmcheck.reporting.console import UnwrappedLine, indent_block, make_field_table, make_text
from sbmcheck.results.files import REPORT_FILE
lazy from sbmcheck.regression.baseline_file import Baseline

# About two screens of terminal output.
MAX_LISTED_CELLS = 12
# With several candidates, the ranking summarises the rows.
MAX_ROWS_WITH_RANKING = 4


def render_comparison_summary(comparison: Comparison, details: bool = False) -> RenderableType:
    """Render the most severe rows, or every row if `details` is true."""
    max_count = MAX_ROWS_WITH_RANKING if comparison.ranking else MAX_LISTED_CELLS
    views = summary.select_row_views(comparison, None if details else max_count)
    blocks: list[RenderableType] = [make_text(summary.format_title(comparison.study), style="bold")]
    for view in views:
        blocks += ["", *_render_row(view)]
    if omitted_count := len(comparison.rows) - len(views):
        omitted = format_count(omitted_count, "more row" if comparison.ranking else "more cell")
        blocks += ["", make_text(f"{omitted}: see the report, or add --details.")]
    if comparison.ranking:
        table = _render_table(summary.build_ranking_table(comparison))
        blocks += ["", table, make_text(summary.RANKING_NOTE, style="dim")]
    blocks += ["", make_text(summary.format_conclusion(comparison), style="bold")]
    if directory := comparison.study.folder:
        blocks.append(UnwrappedLine(f"Report: {Path(directory, REPORT_FILE)}", indent=0))
    return Group(*blocks)


def _render_row(view: summary.RowView) -> Iterator[RenderableType]:
    row, status = view.row, view.status
    yield make_text((f"{status.symbol} {view.verdict}", f"bold {status.style}"), f"  {view.title}")
    if row.interval:
        changes = [
            f"{metric.label} {view.format_change(metric)}"
            for metric in METRICS.values()
            if row.get_pair(metric) != (None, None)
        ]
        changes += [] if view.time_ratio is None else [f"time {view.time_ratio_text}"]
        lines = ["   ".join(changes[:2]), "   ".join(changes[2:])]
        difference = f"difference in {view.metric.label} {format_number(row.difference)}"
        lines.append(f"{difference}, within {view.interval_text}")
        yield from (indent_block(make_text(line)) for line in lines if line)
    yield indent_block(make_text(view.description, style="dim" if view.is_passing else ""))
    if view.replay_command:
        yield UnwrappedLine(f"Replay: {view.replay_command}")


def _render_table(columns: summary.Columns) -> Table:
    table = Table(box=None, pad_edge=False, header_style="dim")
    for title in columns:
        if title in summary.TEXT_COLUMNS:
            table.add_column(make_text(title), overflow="fold")
        else:
            table.add_column(make_text(title), justify="right", no_wrap=True)
    for values in zip(*columns.values(), strict=True):
        table.add_row(*map(make_text, values))
    return table


def render_replay_summary(replay: ComparisonReplay) -> RenderableType:
    edges = "" if replay.edges is None else f", {format_count(replay.edges, 'edge')}"
    fields = {
        "graph": summary.format_cell(replay) + edges,
        "base": _format_outcome(replay.base),
        "candidate": _format_outcome(replay.candidate),
        "saved": ", ".join(replay.files),
    }
    # An algorithm that is compared with itself gives the same traceback twice.
    tracebacks = dict.fromkeys([replay.base.traceback or "", replay.candidate.traceback or ""])
    return Group(
        *(UnwrappedLine(line, indent=0) for line in "".join(tracebacks).splitlines()),
        make_text(f"Trial {replay.trial}, seed {replay.seed}", style="bold"),
        make_field_table(fields.items()),
    )


def _format_outcome(outcome: AlgorithmOutcome) -> str:
    if outcome.error:
        return f"{outcome.name}: {outcome.error}"
    values = dict(outcome) | {"error": outcome.error_rate}
    scores = (f"{each.label} {format_number(values[each.field])}" for each in METRICS.values())
    return f"{outcome.name}: {outcome.misplaced} misplaced, {', '.join(scores)}"


def render_baseline_summary(baseline: Baseline, path: Path | None) -> RenderableType:
    cells = baseline.cells
    table = _render_table(
        {
            "cell": list(map(summary.format_cell, cells)),
            "trials": [f"{cell.trials:,}" for cell in cells],
            **{
                metric.label: [format_number(getattr(cell, metric.field)) for cell in cells]
                for metric in METRICS.values()
            },
        }
    )
    if path is None:
        return table
    kilobytes = math.ceil(path.stat().st_size / 1000)
    return Group(table, make_text(f"Recorded {baseline.algorithm} in {path} ({kilobytes:,} kB)."))
