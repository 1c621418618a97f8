"""Export a run as GitHub Flavored Markdown."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import compress

from sbmcheck.formatting import (
    MISSING,
    escape_control_characters,
    format_axis_value,
    format_number,
    format_single_line,
)
from sbmcheck.reporting.answer import (
    describe_main_result,
    describe_statement,
    format_works,
    list_answer_sentences,
    list_definitions,
    list_main_results,
)
from sbmcheck.reporting.constants import summarize_constants
from sbmcheck.reporting.fields import list_evidence_fields, list_method_fields
from sbmcheck.reporting.findings import (
    RootCause,
    describe_erratum_support,
    format_erratum_caveats,
    list_root_causes,
)
from sbmcheck.reporting.labels import (
    DisplayStatus,
    format_other_model_note,
    get_cell_key,
    get_status,
)
from sbmcheck.reporting.results import Run
from sbmcheck.reporting.sentences import describe_evidence
from sbmcheck.reporting.summaries import PARTIAL_RUN_WARNING, ClaimSummary, RunSummary
from sbmcheck.results.row import Row

# Inline markup anywhere, and the characters that open a list or a rule at the start of a line.
_MARKUP = re.compile(r"[\\`*_\[\]<>|#&~$@]|^[-+=]|:(?=//)")


def render_markdown(run: Run) -> str:
    """Render `run` as a Markdown document."""
    return "\n\n".join(_iter_blocks(RunSummary(run))) + "\n"


def _iter_blocks(summary: RunSummary) -> Iterator[str]:
    run, claims = summary.run, summary.claim_summaries
    yield "# sbmcheck report"
    yield from _iter_answer_blocks(summary)
    if DisplayStatus.ERROR in summary.statuses:
        yield "## Code that failed"
        for claim in claims:
            for row in claim.rows_by_status.get(DisplayStatus.ERROR, []):
                yield f"### {escape_text(claim.label)}"
                yield from _iter_evidence_blocks(row, run)
    if causes := list_root_causes(summary):
        yield "## Errors, by root cause"
        for cause in causes:
            yield from _iter_cause_blocks(cause, summary)
    yield "## Statements"
    yield format_table(
        ["Statement", "Status", "Where", "Claims"],
        (
            [
                statement.title,
                statement.format_status(),
                describe_statement(statement),
                ", ".join(claim.label for claim in statement.claims),
            ]
            for statement in summary.statements
        ),
    )
    if constants := summarize_constants(claims):
        yield "## Constants"
        yield format_table(
            ["Claim", "Certified", "Trend"],
            (
                [constant.claim.title, str(constant), str(next(iter(constant.trends), ""))]
                for constant in constants
            ),
        )
    yield "## Rows"
    titles = ["Claim", "Cell", "Vertices", "Mean degree", "SNR", "Verdict", "Evidence"]
    rows = [_format_row(claim, row) for claim in claims for row in claim.rows]
    is_used = [{*column} != {MISSING} for column in zip(*rows, strict=True)] or [True] * len(titles)
    yield format_table([*compress(titles, is_used)], (compress(row, is_used) for row in rows))
    yield "## Method"
    yield format_list((status.label, status.meaning) for status in summary.statuses)
    yield format_list(list_method_fields(run))
    yield format_code_block(run.study.command, "sh")


def _iter_answer_blocks(summary: RunSummary) -> Iterator[str]:
    if summary.run.partial:
        yield f"**{PARTIAL_RUN_WARNING}**"
    if works := format_works(summary):
        yield escape_text(works)
    sentences = map(escape_text, list_answer_sentences(summary))
    yield " ".join([f"**{escape_text(summary.format_headline())}**", *sentences])
    yield escape_text(" ".join([*list_definitions(summary), summary.format_scope()]))
    if main_results := list_main_results(summary):
        yield format_table(
            ["Main result", "Status", "Evidence"],
            (
                [each.title, each.format_status(), describe_main_result(each, summary)]
                for each in main_results
            ),
        )
    if summary.other_models:
        yield escape_text(format_other_model_note("; ".join(summary.other_models)))
    if summary.section:
        yield format_list(
            (entry.title, "; ".join(entry.conclusions) or "none found")
            for entry in summary.section.entries
        )


def _iter_cause_blocks(cause: RootCause, summary: RunSummary) -> Iterator[str]:
    yield f"### {escape_text(f'{cause.name} ({cause.kind})')}"
    fields = {
        "Repair": cause.repair,
        "Effect": cause.effect,
        "Caveat": format_erratum_caveats([cause]),
    }
    if any(fields.values()):
        yield format_list((name, text) for name, text in fields.items() if text)
    for claim in cause.claims:
        statement, erratum = summary.get_statement_summary(claim), claim.statement.erratum
        yield f"#### {escape_text(f'{statement.title}: {statement.format_status()}')}"
        texts = f"{claim.label}:", claim.statement.statement, erratum.fault if erratum else None
        yield escape_text(" ".join(filter(None, (*texts, describe_erratum_support(claim)))))
        if claim.status.counts_against:
            yield from _iter_evidence_blocks(claim.worst_row, summary.run)


def _iter_evidence_blocks(row: Row, run: Run) -> Iterator[str]:
    location = f"At {get_cell_key(row).format_with_vertices()}. " if row.has_coordinates else ""
    yield escape_text(location + describe_evidence(row, run.statements[row.claim]))
    if evidence := row.counterexample or row.certificate:
        yield format_list(list_evidence_fields(row))
        if evidence.snippet:
            yield format_code_block(evidence.snippet, "python")
    command = run.get_portable_replay_command(row) or run.get_check_command(row)
    yield format_code_block(command, "sh")


def _format_row(claim: ClaimSummary, row: Row) -> list[str]:
    status = get_status(row)
    return [
        claim.label,
        str(get_cell_key(row)),
        format_axis_value(row.vertices),
        format_number(row.mean_degree),
        format_number(row.snr),
        f"{status.symbol} {status.label}",
        describe_evidence(row, claim.statement),
    ]


def format_table(header: list[str], rows: Iterable[Iterable[str]]) -> str:
    lines = [header, ["---"] * len(header), *(map(escape_text, row) for row in rows)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def format_columns(columns: Mapping[str, Sequence[str]]) -> str:
    """Format a table from the values of each column, by title."""
    return format_table(list(columns), zip(*columns.values(), strict=True))


def format_list(fields: Iterable[tuple[str, str]]) -> str:
    return "\n".join(f"- **{escape_text(name)}**: {escape_text(text)}" for name, text in fields)


def format_code_block(code: str, language: str) -> str:
    fence = "`" * max([3, *(len(backticks) + 1 for backticks in re.findall("`+", code))])
    return f"{fence}{language}\n{escape_control_characters(code).strip()}\n{fence}"


def escape_text(text: str) -> str:
    escaped = _MARKUP.sub(r"\\\g<0>", format_single_line(text))
    return re.sub(r"^(\d+)([.)] )", r"\1\\\2", escaped)
