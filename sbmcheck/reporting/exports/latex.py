"""Export a run as LaTeX tables that need only the booktabs package."""

import hashlib
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import batched, chain
from typing import NamedTuple

from sbmcheck.formatting import format_axis_value, format_distinct_pair, format_number
from sbmcheck.reporting import row_values
from sbmcheck.reporting.answer import format_works, list_definitions
from sbmcheck.reporting.exports.latex_formulas import AMS_FALLBACKS, typeset_formula
from sbmcheck.reporting.exports.latex_text import escape_text, typeset_code, typeset_text
from sbmcheck.reporting.findings import format_erratum_caveats, list_root_causes
from sbmcheck.reporting.labels import (
    OTHER_MODEL_MEANING,
    OTHER_MODEL_SYMBOL,
    DisplayStatus,
    format_assignments,
    get_coordinates,
    get_status,
)
from sbmcheck.reporting.results import Run
from sbmcheck.reporting.summaries import PARTIAL_RUN_WARNING, ClaimSummary, RunSummary
from sbmcheck.reporting.sweeps import select_shared_items
from sbmcheck.results.base import Record
from sbmcheck.results.row import Row
from sbmcheck.results.statement import Statement

# With a caption and notes, this many rows fit the shortest page of the standard document classes.
MAX_TABLE_ROWS = 32
# A column title with more words is wrapped. A formula does not count, as it may not break.
MAX_TITLE_WORDS = 3
LABEL_DIGEST_LENGTH = 6

# The tables are not floats, of which LaTeX can queue only a few. \sbmcheckfit selects the largest
# font at which a table fits the line.
_PREAMBLE = r"""% \input this file in a document that loads booktabs, or compile it by itself.
\expandafter\ifx\csname @nodocument\endcsname\relax
  \def\sbmcheckbegin{}\def\sbmcheckend{}
\else
  \def\sbmcheckbegin{\documentclass{article}\usepackage{amssymb,booktabs}%
    \usepackage[margin=25mm]{geometry}\begin{document}}
  \def\sbmcheckend{\end{document}}
\fi
\sbmcheckbegin
\begingroup
\expandafter\def\csname @captype\endcsname{table}%
\setlength{\emergencystretch}{0.5\linewidth}%
\def\sbmcheckfit#1{\sbox0{\footnotesize\setlength{\tabcolsep}{5pt}#1}%
  \ifdim\wd0>\linewidth\sbox0{\scriptsize\setlength{\tabcolsep}{3pt}#1}\fi
  \ifdim\wd0>\linewidth\sbox0{\tiny\setlength{\tabcolsep}{2pt}#1}\fi
  \leavevmode\hbox to\linewidth{\hss\usebox0\hss}}%"""
_STATUS_LABELS = frozendict(
    {
        DisplayStatus.GAP: "proof gap",
        DisplayStatus.UNSTATED_HYPOTHESIS: "hypothesis",
        DisplayStatus.CONSTANT_TOO_SMALL: "low constant",
        DisplayStatus.BELOW_REQUIREMENT: "below req.",
    }
)


class Table(NamedTuple):
    """A captioned table. Every string is plain text."""

    subject: Statement | str
    """The statement that the rows test, or else a name for the table's label."""
    caption: str
    columns: Sequence[tuple[str, Sequence[str]]]
    """The title and the values of each column."""
    notes: Sequence[str]


def render_latex(run: Run) -> str:
    """Render `run` as one table for each claim."""
    summary = RunSummary(run)
    notes = [PARTIAL_RUN_WARNING] if run.partial else []
    notes += [summary.format_headline(), *list_definitions(summary), summary.format_scope()]
    if any(row.interval for row in run.rows):
        notes.append("Each probability is that of a violation.")
    if DisplayStatus.REFUTED in summary.statuses:
        notes.append(format_erratum_caveats(list_root_causes(summary)))
    if summary.other_models:
        notes.append(f"{OTHER_MODEL_SYMBOL} marks rows {OTHER_MODEL_MEANING}.")
    introduction = typeset_text(" ".join(notes))
    if works := format_works(summary):
        introduction = f"Source: {escape_text(works)}. {introduction}"
    tables = (_build_table(claim, run.study.delta) for claim in summary.claim_summaries)
    return format_document(introduction, tables, run.rows)


def format_document(introduction: str, tables: Iterable[Table], rows: Iterable[Record]) -> str:
    """Format the LaTeX `introduction` and `tables`, with labels that are unique to `rows`."""
    digest = hashlib.sha256(ascii([dict(row) for row in rows]).encode()).hexdigest()
    lines = [_PREAMBLE, AMS_FALLBACKS, _format_paragraph(introduction)]
    labels: set[str] = set()
    for table in tables:
        subject = table.subject if isinstance(table.subject, str) else table.subject.id
        name = re.sub("[^A-Za-z0-9.]+", "-", subject).strip("-")
        label = f"tab:{name}:{digest[:LABEL_DIGEST_LENGTH]}"
        if label in labels:
            label += f":{len(labels) + 1}"
        labels.add(label)
        lines += _iter_table_lines(table, label)
    return "\n".join([*lines, r"\par\bigskip\endgroup", r"\sbmcheckend", ""])


def format_working_constant(row: Row, statement: Statement) -> str:
    """Format the constant in the bound of `row`, as in "C=3", or return an empty string."""
    if not (row.constant and statement.constant):
        return ""
    return format_assignments({statement.constant: row.constant.assumed})


def format_secondary_id(statement: Statement) -> str:
    """Format the LaTeX that adds the id to a title, unless the title is the id."""
    return f" {{[}}{typeset_code(statement.id)}{{]}}" if statement.source else ""


def _format_paragraph(latex: str) -> str:
    return rf"\par\smallskip\noindent{{\small {latex}\par}}"


def _iter_table_lines(table: Table, label: str) -> Iterator[str]:
    """Yield `table` in unbreakable parts that each fit a page, and then its notes."""
    titles, columns = zip(*table.columns, strict=True)
    parts = batched(zip(*columns, strict=True), MAX_TABLE_ROWS, strict=False)
    for index, rows in enumerate(parts):
        yield r"\par\bigskip\noindent\begin{minipage}{\linewidth}\centering"
        if index:
            yield r"\tablename~\thetable, continued\par\smallskip"
        else:
            yield from _iter_heading_lines(table, label)
        yield rf"\sbmcheckfit{{\begin{{tabular}}{{@{{}}{'r' * len(titles)}@{{}}}}\toprule"
        yield " & ".join(map(_typeset_title, titles)) + r" \\ \midrule"
        yield from (" & ".join(map(typeset_text, row)) + r" \\" for row in rows)
        yield r"\bottomrule\end{tabular}}\end{minipage}\par\smallskip"
    yield from (_format_paragraph(typeset_text(note)) for note in table.notes)


def _iter_heading_lines(table: Table, label: str) -> Iterator[str]:
    statement, caption = table.subject, typeset_text(table.caption)
    if isinstance(statement, str):
        yield rf"\caption{{{caption}}}\label{{{label}}}\smallskip"
        return
    yield rf"\caption{{{caption}{format_secondary_id(statement)}}}\label{{{label}}}\smallskip"
    if statement.latex:
        yield rf"{{\small {typeset_formula(statement.latex)}\par}}\medskip"
    else:
        yield rf"{{\small {typeset_text(statement.statement)}\par}}\medskip"


def _typeset_title(title: str) -> str:
    typeset = typeset_text(title)
    if len(re.findall(r"(?<!\S)[a-z]{2,}(?!\S)", title)) > MAX_TITLE_WORDS:
        return rf"\parbox[b]{{8em}}{{\raggedleft {typeset}}}"
    return typeset


def _build_table(claim: ClaimSummary, delta: float) -> Table:
    statement, rows = claim.statement, claim.rows
    cells = list(map(get_coordinates, rows))
    axes = dict.fromkeys(name for cell in cells for name in cell)
    fixed = select_shared_items(cells)
    if any(row.n for row in rows):
        fixed.pop("n", None)
    columns = [
        (name, [format_axis_value(cell.get(name)) for cell in cells])
        for name in axes
        if name not in fixed
    ]
    columns += _iter_evidence_columns(rows, statement, delta)
    caption = f"{claim.title}, at {format_assignments(fixed)}" if fixed else claim.title
    return Table(statement, caption, [each for each in columns if any(each[1])], notes=[])


def _iter_evidence_columns(
    rows: list[Row], statement: Statement, delta: float
) -> Iterator[tuple[str, list[str]]]:
    # In the thesis's model, n and k give the vertex count.
    yield "vertices", [format_axis_value(row.vertices) if row.model else "" for row in rows]
    yield "verdict", [_STATUS_LABELS.get(each, each.label) for each in map(get_status, rows)]
    yield "violated", list(map(row_values.format_violation_count, rows))
    yield "probability", list(map(row_values.format_violation_probability, rows))
    if any(row_values.has_own_level(row, delta) for row in rows):
        yield "allowed", [format_number(row_values.get_decision_level(row)) for row in rows]
    sides = [_format_sides(row, statement) for row in rows]
    titles = sorted(dict.fromkeys(chain(*sides)), key=lambda title: title.startswith("bound"))
    yield from ((title, [each.get(title, "") for each in sides]) for title in titles)
    yield "trials", list(map(row_values.format_mean_trial_count, rows))
    yield "interval for the mean", list(map(row_values.format_mean_interval, rows))
    yield f"certified {statement.constant}", list(map(row_values.format_certified_constant, rows))
    limits = map(row_values.get_constant_limit, rows)
    yield f"{statement.constant} as n → ∞", list(map(row_values.format_constant_limit, limits))


def _format_sides(row: Row, statement: Statement) -> Mapping[str, str]:
    """Format those sides of the row's inequality that are known, by column title."""
    sides, name = row_values.get_inequality_sides(row), row_values.get_quantity_name(row, statement)
    if row.trials and name == statement.quantity_name:
        name = f"mean of {name}"
    bound_title = " at ".join(filter(None, ("bound", format_working_constant(row, statement))))
    items = zip((name, bound_title), sides, format_distinct_pair(*sides), strict=True)
    return {title: text for title, side, text in items if side is not None}
