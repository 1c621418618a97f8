"""Render the descriptions of claims for the terminal, as `sbmcheck claims` prints them."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from rich.console import Group, RenderableType

from sbmcheck.formatting import format_command
from sbmcheck.reporting.console import (
    UnwrappedLine,
    indent_block,
    make_field_table,
    make_label_table,
    make_text,
)
from sbmcheck.reporting.fields import list_erratum_fields, list_statement_fields
from sbmcheck.reporting.labels import format_claim_title, format_group_title, format_id_suffix
from sbmcheck.reporting.summaries import get_statement_sort_key
from sbmcheck.results.statement import Statement

ERRATUM_SYMBOL = "!"


def render_statement(statement: Statement) -> RenderableType:
    """Render one statement with its formula, premises and erratum."""
    heading = make_text(
        (format_claim_title(statement), "bold"), (format_id_suffix(statement), "dim")
    )
    fields = [
        ("Work", statement.work or ""),
        ("Formula", statement.latex or ""),
        *list_statement_fields(statement),
        *(list_erratum_fields(statement.erratum) if statement.erratum else ()),
    ]
    return Group(heading, make_text(statement.statement), make_text(), make_field_table(fields))


def render_statement_list(statements: Sequence[Statement]) -> RenderableType:
    """Render the name, id and text of each statement, by group, and mark those with an erratum."""
    return Group(*_iter_list_blocks(sorted(statements, key=get_statement_sort_key)))


def _iter_list_blocks(statements: Sequence[Statement]) -> Iterator[RenderableType]:
    for work in dict.fromkeys(filter(None, (statement.work for statement in statements))):
        yield make_text("Claims from ", (work, "bold"))
    for group, members in groupby(statements, lambda statement: statement.group):
        if group:
            yield make_text()
            yield make_text(format_group_title(group), style="bold underline")
        yield make_label_table(map(_render_entry, members), gap=1)
    if any(statement.erratum for statement in statements):
        yield make_text()
        yield make_text((ERRATUM_SYMBOL, "bold red"), " marks a claim that has an erratum.")
    # A user's claim is selected through its file, which a statement need not know.
    built_in = [statement for statement in statements if statement.group]
    if example := max(built_in, key=lambda each: each.main_result, default=None):
        yield make_text("To read one claim in full, and to check it:")
        yield UnwrappedLine(format_command("claims", example.id))
        yield UnwrappedLine(format_command("check", example.id))


def _render_entry(statement: Statement) -> tuple[RenderableType, RenderableType]:
    erratum = statement.erratum
    heading = make_text(
        (format_claim_title(statement), "bold"),
        (format_id_suffix(statement), "dim"),
        " a main result" if statement.main_result else "",
        (f" erratum: {erratum.kind}" if erratum else "", "red"),
    )
    marker = make_text(ERRATUM_SYMBOL if erratum else " ", style="bold red")
    return marker, Group(heading, indent_block(make_text(statement.statement)))
