"""The results of `estimate_tail` as Markdown, LaTeX, CSV and JUnit XML."""

from collections.abc import Callable, Iterator

from sbmcheck.rare_events import summary
from sbmcheck.rare_events.summary import RowGroup
from sbmcheck.reporting.exports import junit, latex, markdown, spreadsheet
from sbmcheck.reporting.exports.latex_text import typeset_text
from sbmcheck.reporting.labels import format_claim_title, get_cell_key
lazy from sbmcheck.rare_events.results import TailResults, TailRow


def _list_opening_sentences(results: TailResults) -> list[str]:
    warnings = [summary.PARTIAL_RUN_WARNING] if results.partial else []
    return [*warnings, summary.format_headline(results), summary.GUARANTEE]


def _iter_paragraphs(group: RowGroup) -> Iterator[str]:
    yield from group.iter_trends()
    for row in group.rows:
        example = [summary.describe_example(row, group.statement)] if row.example else []
        if sentences := [*group.iter_notes(row), *example]:
            yield f"At {group.format_row_name(row)}: {' '.join(sentences)}"


def render_markdown(results: TailResults) -> str:
    escape = markdown.escape_text
    blocks = ["# sbmcheck tail", escape(" ".join(_list_opening_sentences(results)))]
    for group in summary.group_rows(results):
        blocks += [
            f"## {escape(group.title)}",
            escape(group.statement.statement),
            markdown.format_columns(group.build_table()),
            *map(escape, _iter_paragraphs(group)),
        ]
    blocks += [
        "## Method",
        markdown.format_list(summary.list_method_fields(results)),
        markdown.format_code_block(results.study.command, "sh"),
    ]
    return "\n\n".join(blocks) + "\n"


def render_latex(results: TailResults) -> str:
    introduction = typeset_text(" ".join(_list_opening_sentences(results)))
    tables = map(_build_latex_table, summary.group_rows(results))
    return latex.format_document(introduction, tables, results.rows)


def _build_latex_table(group: RowGroup) -> latex.Table:
    statement = group.statement
    title = format_claim_title(statement) + group.title.removeprefix(statement.id)
    event = f"{statement.quantity} violates its bound" if statement.quantity else "it is violated"
    return latex.Table(
        statement,
        caption=f"{title}: the probability that {event}",
        columns=list(group.build_table().items()),
        notes=list(_iter_paragraphs(group)),
    )


def render_csv(results: TailResults) -> str:
    axes = sorted({name for row in results.rows for name in row.axes})
    records = [_flatten_row(row, axes) | {"partial_run": results.partial} for row in results.rows]
    return spreadsheet.format_records(records[0], records)


def _flatten_row(row: TailRow, axes: list[str]) -> dict[str, object]:
    values = spreadsheet.flatten_cell(row, axes)
    for name, value in row:
        if name.endswith("interval"):
            values[f"{name}_low"], values[f"{name}_high"] = value or (None, None)
        elif name not in ("axes", "own_axes", "default_axes", "curve", "curve_axis", "example"):
            values.setdefault(name, value)
    return values


def render_junit(results: TailResults) -> str:
    """Render a refutation as a failure. An estimate certifies nothing, so it is a skipped test."""
    tests = []
    for group in summary.group_rows(results):
        for row in group.rows:
            tag = "failure" if row.refutes else "skipped"
            estimate = [f"About {summary.format_estimate(row)}."] if row.reliable else []
            tests.append(
                junit.Test(
                    suite=row.claim,
                    name=f"{group.label} at {get_cell_key(row).format_with_vertices()}",
                    tag="error" if row.status == "error" else tag,
                    message=" ".join([*estimate, *group.iter_notes(row)]),
                )
            )
    return junit.format_tests(tests, results.partial)


TEXT_RENDERERS: frozendict[str, Callable[[TailResults], str]] = frozendict(
    html=lambda results: results.render_html(),
    md=render_markdown,
    tex=render_latex,
    csv=render_csv,
    junit=render_junit,
)
