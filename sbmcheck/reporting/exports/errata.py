"""Export a run's errata as a LaTeX document that can be sent to the author."""

import textwrap
from collections import Counter
from collections.abc import Iterator

from sbmcheck.formatting import format_series
from sbmcheck.reporting import answer
from sbmcheck.reporting.exports.errata_figures import build_figure
from sbmcheck.reporting.exports.latex import format_secondary_id
from sbmcheck.reporting.exports.latex_formulas import typeset_formula
from sbmcheck.reporting.exports.latex_plots import PLOT_DEFINITIONS
from sbmcheck.reporting.exports.latex_text import (
    escape_text,
    typeset_command,
    typeset_text,
)
from sbmcheck.reporting.fields import list_evidence_fields, list_method_fields
from sbmcheck.reporting.findings import (
    RootCause,
    describe_erratum_evidence,
    format_erratum_caveats,
    list_root_causes,
    supports_erratum,
)
from sbmcheck.reporting.labels import OTHER_MODEL_SYMBOL, DisplayStatus, get_status
from sbmcheck.reporting.results import Run
from sbmcheck.reporting.summaries import PARTIAL_RUN_WARNING, ClaimSummary, RunSummary
from sbmcheck.results.statement import Statement

# A longer value of a counterexample is abbreviated. Its command reproduces all of it.
MAX_EXAMPLE_LENGTH = 200

_PREAMBLE = r"""% Compile this file twice with pdflatex.
\documentclass{article}
\usepackage[a4paper, hmargin=27mm, vmargin=25mm]{geometry}
\usepackage{amsmath, amssymb, array, booktabs, graphicx, longtable, xcolor}
\usepackage[font=small, labelfont=bf, margin=1em, skip=5pt, hypcap=false]{caption}
\usepackage[hidelinks, bookmarks=false]{hyperref}
\setlength{\parindent}{0pt}
\setlength{\parskip}{5pt}
\setlength{\emergencystretch}{0.3\textwidth}
\clubpenalty=10000 \widowpenalty=10000 \binoppenalty=9999 \raggedbottom
\newcolumntype{P}[1]{>{\raggedright\arraybackslash}p{#1\linewidth}}
\newenvironment{fields}{\begin{list}{}{%
  \setlength{\leftmargin}{7.6em}\setlength{\labelwidth}{7.1em}\setlength{\labelsep}{0.5em}%
  \setlength{\topsep}{0pt}\setlength{\itemsep}{2pt}\setlength{\parsep}{2pt}%
  \renewcommand{\makelabel}[1]{\textbf{##1}\hfil}}}{\end{list}}
\newcommand{\formula}[1]{\par\nopagebreak\smallskip
  {\centering\setlength{\lineskip}{4pt}#1\par}\smallskip}
\newcommand{\command}[1]{{\footnotesize\raggedright #1\par}}"""
_SHARED_FIELDS = ("Fault", "Repair", "Effect")
_STATEMENT_LABELS = frozendict(printed="As printed", reading="Our reading", repair="Our repair")


def render_errata(run: Run) -> str:
    """Render the errata of `run` as a self-contained document for pdflatex."""
    summary = RunSummary(run)
    causes = list_root_causes(summary)
    blocks = [
        f"{_PREAMBLE}\n{PLOT_DEFINITIONS}",
        r"\begin{document}",
        _format_title(summary),
        *_iter_answer(summary),
        *_iter_overview(causes),
    ]
    for index, cause in enumerate(causes):
        blocks += _iter_cause(cause, f"cause:{index + 1}", summary)
    blocks += [*_iter_other_failures(summary, causes), *_iter_method(summary, causes)]
    return "\n\n".join([*blocks, "\\end{document}\n"])


def _format_title(summary: RunSummary) -> str:
    works = answer.format_works(summary)
    names = [statement.name for statement in summary.statements]
    if not works and 0 < len(names) <= answer.MAX_NAMED_STATEMENTS:
        works = format_series(names)
    subtitle = rf"\medskip{{\large for {escape_text(works)}\par}}" if works else ""
    return rf"\begin{{center}}{{\LARGE Errata\par}}{subtitle}\end{{center}}"


def _iter_answer(summary: RunSummary) -> Iterator[str]:
    yield r"\section*{Summary}"
    if summary.run.partial:
        yield typeset_text(PARTIAL_RUN_WARNING)
    yield " ".join(
        [
            _typeset_bold(summary.format_headline()),
            *map(typeset_text, answer.list_answer_sentences(summary)),
            "These conclusions rest on numerical checks: that a statement stands or holds means "
            "that it does so where we checked it, and is not a proof.",
        ]
    )
    for entry in summary.section.entries if summary.section else ():
        yield f"{_typeset_bold(f'{entry.title}:')} {typeset_text(' '.join(entry.conclusions))}"
    is_small = len(summary.statements) <= answer.MAX_OPEN_STATEMENTS
    for statement in summary.statements:
        if statement.is_main_result or is_small:
            heading = _typeset_bold(f"{statement.title}: {statement.format_status()}.")
            yield f"{heading} {typeset_text(answer.describe_main_result(statement, summary))}"
    if answer.format_works(summary) and not any(each.is_main_result for each in summary.statements):
        yield "This run checks no statement that is marked as a main result."
    definitions = " ".join([*answer.list_definitions(summary), summary.format_scope()])
    yield rf"\textbf{{Terms and scope.}} {typeset_text(definitions)}"


def _iter_overview(causes: list[RootCause]) -> Iterator[str]:
    if not causes:
        yield (
            r"\textbf{There are no errata to report:} these rows refute no statement, and none of "
            "their statements has a known erratum."
        )
        return
    yield r"\section*{The errors}"
    yield (
        "They are grouped by root cause, with the most severe first. The words of each statement "
        "are our paraphrase, and a statement that is our own reading of the text is marked as "
        "such. We would be grateful to learn of any place where we have misread it."
    )
    lines = [
        r"{\small\renewcommand{\arraystretch}{1.25}",
        r"\begin{longtable}{@{}P{0.03}P{0.38}P{0.2}P{0.3}@{}}",
        r"\toprule & Cause & Kind & Where \\ \midrule\endhead \bottomrule\endfoot",
    ]
    for index, cause in enumerate(causes):
        has_evidence = any(map(supports_erratum, cause.claims))
        kind = cause.kind if has_evidence else f"{cause.kind} (not shown by this run)"
        names = "; ".join(statement.name for statement in cause.statements)
        columns = [rf"\ref{{cause:{index + 1}}}", *map(typeset_text, (cause.name, kind, names))]
        lines.append(" & ".join(columns) + r" \\")
    yield "\n".join([*lines, r"\end{longtable}}"])


def _iter_cause(cause: RootCause, label: str, summary: RunSummary) -> Iterator[str]:
    yield rf"\section{{\boldmath {typeset_text(cause.name)}}}\label{{{label}}}"
    labels_by_text: dict[str, str] = {}
    for index, claim in enumerate(cause.claims):
        claim_label = f"{label}.{index + 1}"
        repairs = summary.get_statement_summary(claim).find_repairs(claim)
        claim_id = rf"\textmd{{\small{{}}{format_secondary_id(claim.statement)}}}"
        lines = [
            rf"\subsection{{\boldmath {typeset_text(claim.title)}{claim_id}}}",
            rf"\label{{{claim_label}}}",
            r"\begin{fields}",
        ]
        for name, latex in _iter_fields(claim, repairs, summary):
            # The statements of one cause often share a text, which is printed once.
            first_label = labels_by_text.setdefault(latex, claim_label)
            is_repeated = first_label != claim_label and name in _SHARED_FIELDS
            text = rf"As in Section~\ref{{{first_label}}}." if is_repeated else latex
            lines.append(rf"\item[{name}] {text}")
        yield "\n".join([*lines, r"\end{fields}"])
        yield from _iter_figure(claim, repairs)


def _iter_fields(
    claim: ClaimSummary, repairs: list[ClaimSummary], summary: RunSummary
) -> Iterator[tuple[str, str]]:
    """Yield the name and the LaTeX of each part of the erratum of `claim`."""
    statement, erratum = claim.statement, claim.statement.erratum
    label = _STATEMENT_LABELS[statement.role] if statement.source else "Statement"
    disclaimer = "" if statement.role == "printed" else r"\emph{This is not the printed text.} "
    yield label, (disclaimer if statement.source else "") + _typeset_statement(statement)
    if statement.reading:
        yield "Our notes", typeset_text(statement.reading)
    if erratum:
        yield "Fault", rf"\emph{{{erratum.kind.capitalize()}.}} {typeset_text(erratum.fault)}"
    row = claim.worst_row
    yield "Evidence", typeset_text(_describe_evidence(claim))
    if claim.status.counts_against and row.certificate and not row.counterexample:
        yield "Argument", typeset_text(row.certificate.inequality)
    yield "To repeat", rf"\command{{{typeset_command(summary.run.get_check_command(row))}}}"
    texts = [typeset_text(erratum.repair)] if erratum and erratum.repair else []
    texts += map(_typeset_repair, repairs)
    yield "Repair", "\n\\par ".join(texts) or "This run checks no repair."
    if erratum:
        yield "Effect", typeset_text(erratum.consequence)
    parent = summary.get_statement_summary(claim)
    yield "Status", typeset_text(f"{parent.title}: {parent.format_status()}.")


def _typeset_statement(statement: Statement) -> str:
    formula = rf"\formula{{{typeset_formula(statement.latex)}}}" if statement.latex else ""
    return typeset_text(statement.statement) + formula


def _describe_evidence(claim: ClaimSummary) -> str:
    row, sentences = claim.worst_row, [describe_erratum_evidence(claim)]
    if claim.changed_settings:
        sentences.insert(0, f"This check changes the statement, to {claim.changed_settings}.")
    if not claim.status.counts_against:
        sentences.append(f"As checked, it {_describe_outcome(claim)}.")
    elif row.counterexample:
        values = (
            f"{name} = {textwrap.shorten(value, MAX_EXAMPLE_LENGTH, placeholder=' …')}"
            for name, value in list_evidence_fields(row)
        )
        sentences.append(f"The counterexample is {'; '.join(values)}.")
    return " ".join(sentences)


def _typeset_repair(repair: ClaimSummary) -> str:
    outcome = f"The corrected form{repair.variation_suffix} {_describe_outcome(repair)}:"
    return rf"\emph{{{typeset_text(outcome)}}} {_typeset_statement(repair.statement)}"


def _describe_outcome(claim: ClaimSummary) -> str:
    """Describe the status of `claim`, and account for its cells that have another."""
    verdict = claim.worst_row.verdict
    others = Counter(get_status(row).label for row in claim.rows if row.verdict != verdict)
    counts = ", ".join(f"{count:,} {label}" for label, count in others.items())
    outcome = claim.describe_cells() + (
        "" if claim.format_cell_count() else " in the cases checked"
    )
    return f"{outcome} (other cells: {counts})" if counts else outcome


def _iter_figure(claim: ClaimSummary, repairs: list[ClaimSummary]) -> Iterator[str]:
    if figure := build_figure(claim, next(iter(repairs), None)):
        remark = "" if claim.status.counts_against else " The bound is not violated here."
        # A float could drift away from its erratum.
        yield "\n".join(
            [
                r"\medskip\begin{minipage}{\linewidth}\centering",
                figure.picture,
                rf"\captionof{{figure}}{{{typeset_text(figure.caption + remark)}}}",
                r"\end{minipage}",
            ]
        )


def _iter_other_failures(summary: RunSummary, causes: list[RootCause]) -> Iterator[str]:
    listed = {claim for cause in causes for claim in cause.claims}
    failures = [
        claim
        for claim in summary.primary.values()
        if claim not in listed and claim.status.rank < DisplayStatus.HOLDS.rank
    ]
    if not failures:
        return
    yield r"\section*{Other checks that did not pass}"
    yield (
        "We do not count these as errata. A failure at a cell does not make a statement false, "
        "since it may need a larger $n$ or a larger constant."
    )
    for claim in failures:
        name = _typeset_bold(claim.title) + format_secondary_id(claim.statement)
        yield f"{name} {typeset_text(_describe_outcome(claim))}."


def _iter_method(summary: RunSummary, causes: list[RootCause]) -> Iterator[str]:
    run = summary.run
    yield r"\section*{Method}"
    yield (
        "Each statement was written as an inequality and checked with sbmcheck, by sampling, by an "
        "exact law or by a counterexample. "
        "Each piece of evidence comes with the command that repeats it."
    )
    fields = {
        **{typeset_text(name): typeset_text(text) for name, text in list_method_fields(run)},
        "Command": rf"\command{{{typeset_command(run.study.command)}}}",
    }
    lines = (rf"\item[\boldmath {name}] {latex}" for name, latex in fields.items())
    yield "\n".join([r"\begin{fields}", *lines, r"\end{fields}"])
    yield r"\section*{Caveats}"
    yield from map(typeset_text, _iter_caveats(summary, causes))


def _iter_caveats(summary: RunSummary, causes: list[RootCause]) -> Iterator[str]:
    yield "This document covers only the statements and the cells that it names."
    if causes:
        yield (
            "The faults, repairs and effects are our arguments. The evidence, the statuses and the "
            "figures are computed."
        )
    if caveats := format_erratum_caveats(causes):
        yield caveats
    if summary.section:
        yield summary.section.note
    if any(claim.is_other_model for claim in summary.primary.values()):
        yield f"{OTHER_MODEL_SYMBOL} marks another model: {'; '.join(summary.other_models)}."
    for claim in dict.fromkeys(each for cause in causes for each in cause.corrections):
        if claim.holds_with_caveat:
            yield f"{claim.title}: {(claim.statement.caveat or '').rstrip('.')}."
    statuses = {claim.status for cause in causes for claim in cause.claims}
    for status in summary.statuses:
        if status in statuses and status.counts_against:
            yield f"“{status.label.capitalize()}”: {status.meaning}"


def _typeset_bold(text: str) -> str:
    return rf"\textbf{{\boldmath {typeset_text(text)}}}"
