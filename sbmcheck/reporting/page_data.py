"""The data from which the scripts of a report's page draw its matrix, tables and figures."""

import base64
import gzip
import json
from collections.abc import Iterable
from typing import Any
from urllib.parse import quote

from sbmcheck.formatting import (
    MISSING,
    format_axis_value,
    format_distinct_pair,
    format_number,
    typeset_numbers,
)
from sbmcheck.reporting import row_values, sentences
from sbmcheck.reporting.bound_figures import build_histogram_chart
from sbmcheck.reporting.chart_records import ChartRecord, build_cell_record, build_row_record
from sbmcheck.reporting.fields import list_evidence_fields
from sbmcheck.reporting.figures import build_figures
from sbmcheck.reporting.labels import (
    describe_graphs,
    format_claim_label,
    format_group_title,
    get_cell_key,
)
from sbmcheck.reporting.results import Run
from sbmcheck.reporting.summaries import ClaimSummary, RunSummary
from sbmcheck.results.row import Row

# Higher levels take twice as long, and save under 5%.
COMPRESSION_LEVEL = 4


def format_anchor(kind: str, name: str) -> str:
    """Return the element id of a statement or a claim, which needs no escaping in a URL."""
    return f"{kind}-{quote(name, safe='').replace('~', '%7E').replace('%', '~')}"


def encode_page_data(summary: RunSummary) -> str:
    """Return the data as gzipped JSON in Base64. Certificates repeat, and compress tenfold."""
    text = json.dumps(_build_page_data(summary), separators=(",", ":"), allow_nan=False)
    return base64.b64encode(gzip.compress(text.encode(), COMPRESSION_LEVEL, mtime=0)).decode()


def _build_page_data(summary: RunSummary) -> dict[str, Any]:
    run, claims = summary.run, summary.claim_summaries
    rows = [row for claim in claims for row in claim.rows]
    row_indices = {id(row): index for index, row in enumerate(rows)}
    cells = list(map(get_cell_key, rows))
    row_by_cell = dict(zip(cells, rows, strict=True))
    cell_indices = {cell: index for index, cell in enumerate(sorted(row_by_cell))}
    return {
        "cells": _encode_table(_describe_cell(row_by_cell[cell]) for cell in cell_indices),
        "rows": _encode_table(
            _describe_row(row, run) | {"cell_index": cell_indices[cell]}
            for row, cell in zip(rows, cells, strict=True)
        ),
        "claims": [_describe_claim(claim, summary, row_indices) for claim in claims],
        "histogramSpec": build_histogram_chart(),
        "statuses": {
            status.label: {"key": status.key, "symbol": status.symbol}
            for status in summary.statuses
        },
    }


def _describe_claim(
    claim: ClaimSummary, summary: RunSummary, row_indices: dict[int, int]
) -> dict[str, Any]:
    statement = claim.statement
    return {
        "id": statement.id,
        "title": claim.title,
        "anchor": format_anchor("claim", statement.id),
        "group": format_group_title(statement.group),
        "quantity": statement.quantity_name,
        "columnTitles": (
            *("violated", "probability", row_values.format_mean_title(claim.rows, statement)),
            *("bound", "trials", "interval for the mean"),
            *(f"certified {statement.constant}", "as n → ∞"),
        ),
        "firstRowIndex": row_indices[id(claim.rows[0])],
        "rowCount": len(claim.rows),
        "worstRowIndex": row_indices[id(claim.worst_row)],
        "figures": [
            {
                "title": typeset_numbers(figure.title),
                "note": typeset_numbers(figure.note),
                "spec": figure.spec,
                "rowIndices": [row_indices[id(row)] for row in figure.rows],
                "series": figure.series,
            }
            for figure in build_figures(claim, summary)
        ],
    }


def _describe_cell(row: Row) -> ChartRecord:
    """Return the chart fields of the row's cell, and in `texts` its typeset values by name."""
    cell = get_cell_key(row)
    texts = {name: format_axis_value(value) for name, value in cell.coordinates.items()}
    texts |= {
        "vertices": format_axis_value(row.vertices),
        "mean degree": format_number(row.mean_degree),
        "SNR": format_number(row.snr),
    }
    return build_cell_record(row) | {
        "graphs": describe_graphs(row),
        "is_outside_model": row.is_outside_model,
        "has_coordinates": row.has_coordinates,
        "key": str(cell).replace(" ", ""),
        "cell": typeset_numbers(str(cell)),
        "texts": {name: typeset_numbers(text) for name, text in texts.items() if text != MISSING},
    }


def _describe_row(row: Row, run: Run) -> ChartRecord:
    """Return the chart fields of `row`, and the texts of its table row and its dialog."""
    statistic, bound = format_distinct_pair(*row_values.get_inequality_sides(row))
    columns = (
        row_values.format_violation_count(row),
        row_values.format_violation_probability(row),
        statistic,
        bound,
        row_values.format_mean_trial_count(row),
        row_values.format_mean_interval(row),
        row_values.format_certified_constant(row),
        row_values.format_constant_limit(row_values.get_constant_limit(row)),
    )
    statement, evidence = run.statements[row.claim], row.counterexample or row.certificate
    return build_row_record(row, statement) | {
        "claim_label": format_claim_label(row, statement),
        "evidence": sentences.typeset_evidence(row, statement),
        "columns": list(map(typeset_numbers, columns)),
        "fields": _typeset_evidence_fields(row),
        "snippet": evidence and evidence.snippet,
        "command": run.get_check_command(row),
        "replay": run.get_portable_replay_command(row),
    }


def _typeset_evidence_fields(row: Row) -> list[tuple[str, str]]:
    fields = list_evidence_fields(row)
    # A counterexample's values are JSON, which a reader may copy.
    return (
        fields if row.counterexample else [(name, typeset_numbers(text)) for name, text in fields]
    )


def _encode_table(records: Iterable[ChartRecord]) -> dict[str, Any]:
    """Encode `records` as one list of field names, and a list of values for each record."""
    records = list(records)
    values = [list(record.values()) for record in records]
    return {"fields": list(records[0]) if records else [], "values": values}
