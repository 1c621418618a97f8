"""The sentences that open every report: which work it checks, and whether its results stand."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence

from sbmcheck.formatting import format_count, format_series
from sbmcheck.reporting.labels import DisplayStatus, describe_graphs, sort_statuses
from sbmcheck.reporting.regions import SIGNAL_DEFINITION, describe_region
from sbmcheck.reporting.statements import StatementSummary, get_status_predicate
lazy from sbmcheck.reporting.summaries import ClaimSummary, RunSummary

# With more statements, a sentence counts them instead of naming them.
MAX_NAMED_STATEMENTS = 5
# Up to this many statements are shown in full, and need no overview.
MAX_OPEN_STATEMENTS = 3
_NUMBERED_NAME = re.compile(r"(Theorem|Lemma|Proposition|Equation|Algorithm) (\S+)")


def format_works(summary: RunSummary) -> str:
    """Format the citations of the works that the run is about, or return an empty string."""
    return "; ".join(_list_works(summary.statements))


def format_headline(statements: Sequence[StatementSummary]) -> str:
    """Say in one sentence whether the main results stand, or else all of `statements`."""
    if not statements:
        return "No statement was checked."
    if len(statements) == 1:
        return _describe_only_statement(statements[0])
    selected = _select_headline_statements(statements)
    return _describe_statements(
        selected, "statements" if selected is statements else "main results"
    )


def list_answer_sentences(summary: RunSummary) -> list[str]:
    """List the sentences after the headline, on what it omits."""
    statements, sentences = summary.statements, []
    if selection := summary.run.study.selection:
        sentences.append(
            f"They were selected by {selection}. Every conclusion here is about them alone."
        )
    if summary.section or not statements:
        return sentences
    selected = _select_headline_statements(statements)
    repaired = [statement for statement in selected if statement.is_repaired]
    if repaired and len(statements) > 1 and len(selected) <= MAX_NAMED_STATEMENTS:
        faults = _name_statements(repaired, StatementSummary.describe_fault)
        sentences.append(f"Without the repairs, {faults}")
    works = _list_works(statements)
    omitted = [statement for statement in statements if statement not in selected]
    others = [statement for statement in omitted if not works or statement.work in works]
    if others:
        sentences.append(_describe_statements(others, "other statements"))
    counted = next((each for each in (others, selected) if len(each) > MAX_NAMED_STATEMENTS), [])
    if repaired_count := sum(statement.is_repaired for statement in counted):
        faulty_count = sum(statement.status.counts_against for statement in counted)
        sentences.append(
            f"We checked a repair that holds for {repaired_count} of the {faulty_count} with a "
            "fault."
        )
    if outside := [statement for statement in omitted if statement not in others]:
        counts = _count_statements(outside, "statements from elsewhere")
        sentences.append(counts if len(outside) > 1 else _name_statements(outside))
    if summary.variations and len(statements) <= MAX_NAMED_STATEMENTS:
        sentences.append(_describe_variations(summary.variations))
    return sentences


def describe_main_result(statement: StatementSummary, summary: RunSummary) -> str:
    """Say what `statement` asserts and where that holds, and name the faults that it involves."""
    deciding = statement.deciding_claim
    if variation := deciding.describe_variation():
        return (
            f"The run checks only a variation, with {variation}. That {deciding.describe_cells()}, "
            "which counts neither for nor against the source."
        )
    sentences = []
    for claim in statement.repairs if statement.is_repaired else [deciding, *statement.repairs]:
        sentences.append(claim.statement.statement)
        if region := describe_region(claim):
            sentences.append(f"{'This' if claim is deciding else 'This repaired form'} {region}.")
    errata = filter(None, (claim.statement.erratum for claim in statement.claims))
    if causes := dict.fromkeys(erratum.cause_name for erratum in errata):
        sentences.append(f"{'Errata' if len(causes) > 1 else 'Erratum'}: {'. '.join(causes)}.")
    premises = filter(None, map(summary.primary.get, deciding.statement.rests_on))
    if names := [
        premise.title
        for premise in dict.fromkeys(map(summary.get_statement_summary, premises))
        if premise.status.counts_against and premise is not statement
    ]:
        verb = "has a fault" if len(names) == 1 else "have faults"
        sentences.append(f"Its proof uses {_join_names(names)}, which {verb}.")
    return " ".join(sentences)


def list_main_results(summary: RunSummary) -> list[StatementSummary]:
    """List the main results, unless the headline already covers the whole of a small run."""
    if summary.section or len(summary.statements) <= MAX_OPEN_STATEMENTS:
        return []
    return [statement for statement in summary.statements if statement.is_main_result]


def describe_statement(statement: StatementSummary) -> str:
    """Say where `statement` holds, or its repair if it has one, and with which reservations."""
    claim = next(iter(statement.repairs), statement.deciding_claim)
    region = "" if claim.status.is_finding else describe_region(claim)
    clauses = [f"the repair {region}" if region and statement.repairs else region]
    if claim.is_never_exercised:
        clauses.append(f"never exercised, as {claim.statement.quantity_name} was always zero")
    if claim.holds_with_caveat:
        clauses.append("with a caveat")
    for repair in statement.claims:
        is_described = repair is statement.deciding_claim or repair in statement.repairs
        if repair.statement.role == "repair" and repair.status.counts_against and not is_described:
            clauses.append(f"{repair.title} {repair.describe_cells()}")
    return "; ".join(filter(None, clauses))


def list_definitions(summary: RunSummary) -> list[str]:
    """Define those terms of a report that the run uses."""
    rows, claims = summary.run.rows, summary.run.claims
    definitions: list[str] = []
    if any(row.n for row in rows):
        definitions.append(
            "A cell is one choice of (n, a, b, k): k blocks, with edge probability a/n within a "
            "block and b/n between blocks. Two blocks have n vertices each; more blocks share n. "
            f"Its signal is {SIGNAL_DEFINITION}."
        )
    own_axes = {row.claim: row.own_axes for row in rows if row.own_axes and not row.n}
    texts = (f"({', '.join(names)})" if names[1:] else names[0] for names in own_axes.values())
    if tuples := dict.fromkeys(texts):
        subject = "A cell of a claim without that model" if definitions else "A cell"
        definitions.append(f"{subject} is one choice of {' or '.join(tuples)}.")
    samplers = (describe_graphs(row) for row in rows if not row.is_outside_model)
    definitions += filter(None, dict.fromkeys(samplers))
    if summary.has_probabilities:
        definitions.append(
            "A bound holds at a cell if it is violated with probability at most δ, and stands if "
            "no checked cell counts against it."
        )
    if any(claim.expectation for claim in claims):
        definitions.append("A bound on a mean holds if the whole interval for the mean meets it.")
    if DisplayStatus.VACUOUS in summary.statuses:
        definitions.append("A bound is vacuous if no outcome could violate it.")
    # In a user's statement, γ may mean something else.
    if any(claim.quantity == "γ" or (claim.group and "γ" in claim.statement) for claim in claims):
        definitions.append("γ is the largest fraction of a block that is misplaced.")
    return definitions


def _describe_variations(variations: Sequence[ClaimSummary]) -> str:
    """Give each result in a small comparison of algorithms, and otherwise refer to the list."""
    is_comparison = all(claim.has_several_algorithms for claim in variations)
    if is_comparison and len(variations) <= MAX_NAMED_STATEMENTS:
        return " ".join(f"{claim.label} {claim.describe_cells()}." for claim in variations)
    return "Variations, with changed settings or another model, are listed apart."


def _select_headline_statements(
    statements: Sequence[StatementSummary],
) -> Sequence[StatementSummary]:
    main_results = [statement for statement in statements if statement.is_main_result]
    return main_results if main_results and len(statements) > MAX_NAMED_STATEMENTS else statements


def _list_works(statements: Sequence[StatementSummary]) -> list[str]:
    """List the works of the main results, or else those of all `statements`."""
    main_results = [statement for statement in statements if statement.is_main_result]
    return list(dict.fromkeys(filter(None, (each.work for each in main_results or statements))))


def _describe_only_statement(statement: StatementSummary) -> str:
    """Format the status of `statement`, with the number of cells if it has a single claim."""
    predicate, claim = statement.get_predicate(), statement.deciding_claim
    if statement.is_repaired:
        predicate = f"{statement.describe_fault()}, and {predicate}"
    elif len(statement.claims) == 1 and not claim.status.is_finding:
        verb, reservation = [*re.split(" at (?:some|these) cells", predicate), ""][:2]
        predicate = f"{verb} {claim.format_cell_count()}".rstrip() + reservation
    return f"{statement.title} {predicate}."


def _describe_statements(statements: Sequence[StatementSummary], plural_noun: str) -> str:
    is_named = len(statements) <= MAX_NAMED_STATEMENTS
    return _name_statements(statements) if is_named else _count_statements(statements, plural_noun)


def _name_statements(
    statements: Sequence[StatementSummary],
    get_predicate: Callable[[StatementSummary, int], str] = StatementSummary.get_predicate,
) -> str:
    """Format a sentence such as "Lemma 1 stands as printed; Lemmas 2 and 3 are refuted."."""
    groups = defaultdict(list)
    for statement in statements:
        groups[get_predicate(statement, 1)].append(statement)
    clauses = (
        f"{_join_names([each.title for each in group])} {get_predicate(group[0], len(group))}"
        for group in groups.values()
    )
    return "; ".join(clauses) + "."


def _join_names(names: list[str]) -> str:
    """Join `names`, with a shared noun written once, as in "Theorems 5, 7 and 8"."""
    matches = [match for name in names if (match := _NUMBERED_NAME.fullmatch(name))]
    if len(matches) == len(names) > 1 and len({match[1] for match in matches}) == 1:
        return f"{matches[0][1]}s {format_series([match[2] for match in matches])}"
    return format_series(names)


def _count_statements(statements: Sequence[StatementSummary], plural_noun: str) -> str:
    """Format a sentence that counts the statements with each status."""
    counts = Counter(statement.status for statement in statements)
    total = format_count(len(statements), "", plural_noun)
    if len(counts) == 1:
        return f"All {total} {get_status_predicate(statements[0].status, len(statements))}."
    statuses = sorted(sort_statuses(counts), key=lambda status: status is not DisplayStatus.HOLDS)
    clauses = [f"{counts[each]} {get_status_predicate(each, counts[each])}" for each in statuses]
    return f"Of {total}, {format_series(clauses)}."
