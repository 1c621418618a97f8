"""A comparison as Markdown, LaTeX, CSV, JUnit XML and separate figures."""

import os
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from sbmcheck.authoring.cell import CELL_AXES
from sbmcheck.formatting import format_count
from sbmcheck.regression import summary
from sbmcheck.regression.metrics import METRICS
from sbmcheck.regression.results import Comparison
from sbmcheck.regression.summary import RowView, select_row_views
from sbmcheck.reporting.exports import junit, latex, markdown, spreadsheet
from sbmcheck.reporting.exports.latex_text import typeset_text
lazy from sbmcheck.regression.page import MAX_PLOTTED_CELLS, build_interval_chart
lazy from sbmcheck.regression.sweeps import iter_sweep_figures
lazy from sbmcheck.reporting.exports.images import render_titled_chart

# With their explanations, this many rows fit the 65,536 characters of a comment on GitHub.
MAX_MARKDOWN_ROWS = 30
# The gate passes only `same` and `better`, so an inconclusive row is a failure, not a skip.
_TAG_BY_VERDICT = frozendict(
    same="system-out", better="system-out", within="system-out", error="error"
)
_NESTED_FIELDS = "axes", "default_axes", "interval", "worst_losses", "pairs", "differences"


def render_markdown(comparison: Comparison) -> str:
    return "\n\n".join(_iter_markdown_blocks(comparison)) + "\n"


def _iter_markdown_blocks(comparison: Comparison) -> Iterator[str]:
    escape, views = markdown.escape_text, select_row_views(comparison, MAX_MARKDOWN_ROWS)
    yield f"## sbmcheck: {escape(summary.format_title(comparison.study))}"
    yield f"**{escape(summary.format_conclusion(comparison))}**"
    if comparison.ranking:
        yield markdown.format_columns(summary.build_ranking_table(comparison))
        yield summary.RANKING_NOTE
    verdicts = [f"{view.status.symbol} {view.verdict}" for view in views]
    yield markdown.format_columns(summary.build_row_table(views) | {"verdict": verdicts})
    omitted_count = len(comparison.rows) - len(views)
    omission = f" The table omits the {format_count(omitted_count, 'least severe row')}."
    yield escape(summary.describe_row_table(views)) + (omission if omitted_count else "")
    for view in views:
        if not view.is_passing:
            yield f"**{escape(view.title)}: {view.verdict}.** {escape(view.description)}"
        if command := view.replay_command:
            # A pull request's readers have their own checkouts.
            relative_command = command.replace(f"{Path.cwd()}{os.sep}", "")
            language = "sh" if command.startswith("sbmcheck ") else "python"
            yield markdown.format_code_block(relative_command, language)
    yield "<details><summary>Method</summary>"
    yield markdown.format_list(summary.list_method_fields(comparison.study))
    yield "</details>"


def render_latex(comparison: Comparison) -> str:
    introduction = typeset_text(summary.format_conclusion(comparison))
    return latex.format_document(introduction, _iter_latex_tables(comparison), comparison.rows)


def _iter_latex_tables(comparison: Comparison) -> Iterator[latex.Table]:
    title, views = summary.format_title(comparison.study), select_row_views(comparison)
    if ranking := list(summary.build_ranking_table(comparison).items()):
        yield latex.Table("ranking", f"{title}: the ranking", ranking, [summary.RANKING_NOTE])
    # One table of all metrics fits the page only in the smallest font.
    columns = summary.build_row_table(views).items()
    other_metrics = {each.label for each in METRICS.values()} - {views[0].metric.label}
    notes = [f"{name}: {text}" for name, text in summary.list_method_fields(comparison.study)]
    verdicts = [column for column in columns if column[0] not in other_metrics]
    yield latex.Table("comparison", title, verdicts, [summary.describe_row_table(views), *notes])
    if scores := [column for column in columns if column[0] in other_metrics]:
        keys = [column for column in columns if column[0] in ("cell", "candidate")]
        yield latex.Table("metrics", f"{title}: the other metrics", keys + scores, [])


def render_csv(comparison: Comparison) -> str:
    axes = sorted({name for row in comparison.rows for name in row.displayed_axes})
    records = [
        _flatten_row(view, axes) | {"partial_run": comparison.partial}
        for view in select_row_views(comparison)
    ]
    return spreadsheet.format_records(records[0], records)


def _flatten_row(view: RowView, axes: list[str]) -> dict[str, object]:
    row, study, timing = view.row, view.study, view.timing
    low, high = row.interval or (None, None)
    time_low, time_high = timing.interval if timing else (None, None)
    return {
        "base": study.base.name,
        "candidate": study.get_candidate(row).name,
        "model": study.model and study.model.name,
        **{name: getattr(row, name) for name in CELL_AXES},
        **{f"axis_{name}": row.displayed_axes.get(name) for name in axes},
        **{name: value for name, value in row if name not in (*_NESTED_FIELDS, "candidate")},
        **study.model_dump(include={"metric", "margin", "max_slowdown"}),
        "interval_low": low,
        "interval_high": high,
        "time_ratio": view.time_ratio,
        "time_ratio_low": time_low,
        "time_ratio_high": time_high,
        "time_verdict": timing and timing.verdict,
    }


def render_junit(comparison: Comparison) -> str:
    """Render a suite for each candidate, with tests of accuracy and of any speed gate by cell."""
    tests = (test for view in select_row_views(comparison) for test in _iter_tests(view))
    return junit.format_tests(tests, comparison.partial)


def _iter_tests(view: RowView) -> Iterator[junit.Test]:
    row, label, cell = view.row, view.metric.label, summary.format_cell(view.row)
    create_test = partial(
        junit.Test, f"{view.study.get_candidate(row).name} against {view.study.base.name}"
    )
    change = f"{label} {view.format_change(view.metric)}, difference within {view.interval_text}. "
    yield create_test(
        name=f"{label} at {cell}",
        tag=_TAG_BY_VERDICT.get(row.verdict, "failure"),
        message=f"{row.verdict}: {change if row.interval else ''}{view.describe_accuracy()}",
        details=(view.replay_command,),
    )
    if view.timing and (verdict := view.timing.verdict):
        message = f"{verdict}: time {view.time_ratio_text}. {view.describe_speed()}"
        yield create_test(f"time at {cell}", _TAG_BY_VERDICT.get(verdict, "failure"), message)


def iter_figure_renderers(comparison: Comparison) -> Iterator[tuple[str, Callable[[], str]]]:
    for figure in iter_sweep_figures(comparison):
        yield figure.name, partial(render_titled_chart, figure.spec, figure.title, figure.note)
    if chart := build_interval_chart(select_row_views(comparison, MAX_PLOTTED_CELLS)):
        title = summary.format_title(comparison.study)
        note = summary.format_conclusion(comparison)
        yield "difference", partial(render_titled_chart, chart, title, note)


TEXT_RENDERERS: frozendict[str, Callable[[Comparison], str]] = frozendict(
    html=Comparison.render_html,
    md=render_markdown,
    tex=render_latex,
    csv=render_csv,
    junit=render_junit,
)
