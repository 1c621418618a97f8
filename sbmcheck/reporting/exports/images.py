"""Render each figure of the report as a separate SVG image."""

import re
import textwrap
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import NamedTuple

import vl_convert

from sbmcheck.formatting import format_single_line, typeset_numbers
from sbmcheck.reporting.chart_records import build_cell_record, build_row_record
from sbmcheck.reporting.charts import THEME, Figure, Spec
from sbmcheck.reporting.figures import build_figures
from sbmcheck.reporting.page import render_page, validate_javascript_engine
from sbmcheck.reporting.proof import build_diagrams
from sbmcheck.reporting.results import Run
from sbmcheck.reporting.summaries import ClaimSummary, RunSummary

# Well below the file name limit of every file system.
MAX_NAME_LENGTH = 100
# In characters. A longer line would be wider than its chart.
TITLE_WIDTH, SUBTITLE_WIDTH = 54, 70

type SvgRenderer = Callable[[], str]


class FigureRenderer(NamedTuple):
    """The texts of one of a claim's figures, and the function that renders it."""

    file_title: str
    title: str
    note: str
    render_svg: SvgRenderer


def collect_svg_renderers(figures: Iterable[tuple[str, SvgRenderer]]) -> dict[str, SvgRenderer]:
    """Return the renderer of each figure, keyed by a unique and portable form of its title."""
    validate_javascript_engine()
    renderers: dict[str, SvgRenderer] = {}
    for title, render_svg in figures:
        name = stem = re.sub(r"[^a-z0-9.]+", "-", title.lower()).strip("-.")[-MAX_NAME_LENGTH:]
        while name in renderers:
            name = f"{stem}-{len(renderers)}" if name == stem else f"{name}-again"
        renderers[name] = render_svg
    return renderers


def iter_run_renderers(run: Run) -> Iterator[tuple[str, SvgRenderer]]:
    """Yield the title and the renderer of each figure of a run of claims."""
    summary = RunSummary(run)
    if section := summary.section:
        title = _wrap_text(section.headline, 2 * TITLE_WIDTH)
        yield (
            section.name,
            partial(_render_chart, section.build_chart() | {"title": {"text": title}}),
        )
    for diagram in build_diagrams(summary):
        render_diagram = partial(render_page, "proof.svg", diagram=diagram, format_anchor=None)
        yield f"proof {diagram.group or ''}", render_diagram
    for each in iter_claim_renderers(summary.claim_summaries, summary):
        yield each.file_title, each.render_svg


def iter_claim_renderers(
    claims: Iterable[ClaimSummary], summary: RunSummary
) -> Iterator[FigureRenderer]:
    """Yield the renderer of each figure of `claims`."""
    for claim in claims:
        prefix = f"{claim.label} other model" if claim.is_other_model else claim.label
        for figure in build_figures(claim, summary):
            title = f"{claim.title}: {figure.title}"
            render_svg = partial(_render_figure, figure, title, summary.run)
            yield FigureRenderer(f"{prefix} {figure.name}", title, figure.note, render_svg)


def _render_figure(figure: Figure, title: str, run: Run) -> str:
    return render_titled_chart(_build_standalone_spec(figure, run), title, figure.note)


def render_titled_chart(spec: Spec, title: str, note: str) -> str:
    heading = {"text": _wrap_text(title, TITLE_WIDTH), "subtitle": _wrap_text(note, SUBTITLE_WIDTH)}
    return _render_chart(spec | {"title": heading})


def _wrap_text(text: str, width: int) -> list[str]:
    """Typeset `text` and break it into lines, but never inside an equation."""
    joined = typeset_numbers(format_single_line(text)).replace(" = ", "\0=\0")
    return [line.replace("\0", " ") for line in textwrap.wrap(joined, width)]


def _render_chart(spec: Spec) -> str:
    return vl_convert.vegalite_to_svg(spec | {"config": THEME}, allowed_base_urls=[])


def _build_standalone_spec(figure: Figure, run: Run) -> Spec:
    """Return the figure's specification with its data inline."""
    series_names = figure.series or [""] * len(figure.rows)
    records = [
        build_row_record(row, run.statements[row.claim])
        | build_cell_record(row)
        | {"series": name, "cell": "", "evidence": ""}
        for row, name in zip(figure.rows, series_names, strict=True)
    ]
    return figure.spec | {"datasets": {"rows": records}}
