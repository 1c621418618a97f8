"""The results of `estimate_tail` as an HTML page, a notebook table or separate figures."""

from collections.abc import Iterator
from functools import partial

from sbmcheck.rare_events import summary
from sbmcheck.rare_events.figures import build_graph_figure, iter_probability_figures
from sbmcheck.reporting.exports.images import SvgRenderer, render_titled_chart
from sbmcheck.reporting.page import render_page
lazy from sbmcheck.rare_events.results import TailResults

# Each drawing adds about 15 kB to the page.
MAX_DRAWN_GRAPHS = 60


def render_report(results: TailResults) -> str:
    drawn_rows = [row for row in results.rows if row.example][:MAX_DRAWN_GRAPHS]
    return _render_template(
        "tail.html",
        results,
        iter_probability_figures=iter_probability_figures,
        build_graph_figure=build_graph_figure,
        drawn_rows=drawn_rows,
    )


def render_notebook_table(results: TailResults) -> str:
    """Render the tables without scripts or style sheets, which notebooks may strip."""
    return _render_template("tail_notebook.html", results)


def _render_template(name: str, results: TailResults, **context: object) -> str:
    groups = summary.group_rows(results)
    return render_page(name, results=results, groups=groups, summary=summary, **context)


def iter_svg_renderers(results: TailResults) -> Iterator[tuple[str, SvgRenderer]]:
    for group in summary.group_rows(results):
        figures = [(group.label, figure) for figure in iter_probability_figures(group)]
        figures += [
            (f"{group.label} {group.format_row_name(row)}", build_graph_figure(row.example))
            for row in group.rows
            if row.example
        ]
        for label, (name, title, note, spec) in figures:
            yield f"{label} {name}", partial(render_titled_chart, spec, f"{label}: {title}", note)
