"""Render a run as a self-contained HTML page, or as a fragment for notebooks."""

from sbmcheck.reporting import answer, fields, findings, labels, sentences
from sbmcheck.reporting.constants import summarize_constant, summarize_constants
from sbmcheck.reporting.page import render_page
from sbmcheck.reporting.page_data import encode_page_data, format_anchor
from sbmcheck.reporting.proof import build_diagrams
from sbmcheck.reporting.regions import describe_region
from sbmcheck.reporting.results import Run
from sbmcheck.reporting.summaries import PARTIAL_RUN_WARNING, RunSummary


def render_html_report(run: Run) -> str:
    """Render `run` as one HTML file that makes no network request."""
    summary = RunSummary(run)
    return _render_template(
        "report.html",
        summary,
        constants=summarize_constants(summary.primary.values()),
        root_causes=findings.list_root_causes(summary),
        diagrams=build_diagrams(summary),
        page_data=encode_page_data(summary),
    )


def render_notebook_summary(run: Run) -> str:
    """Render `run` as an HTML fragment without scripts or style sheets, which notebooks strip."""
    return _render_template("notebook.html", RunSummary(run))


def _render_template(template_name: str, summary: RunSummary, **context: object) -> str:
    return render_page(
        template_name,
        run=summary.run,
        summary=summary,
        answer=answer,
        fields=fields,
        findings=findings,
        labels=labels,
        sentences=sentences,
        PARTIAL_RUN_WARNING=PARTIAL_RUN_WARNING,
        describe_region=describe_region,
        format_anchor=format_anchor,
        summarize_constant=summarize_constant,
        **context,
    )
