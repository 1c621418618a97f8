import pytest

import sbmcheck
from sbmcheck.reporting.answer import (
    describe_main_result,
    describe_statement,
    format_works,
    list_answer_sentences,
)
from sbmcheck.reporting.constants import summarize_constants
from sbmcheck.reporting.fields import list_evidence_fields
from sbmcheck.reporting.findings import describe_erratum_support, list_root_causes
from sbmcheck.reporting.sentences import describe_evidence
from sbmcheck.reporting.summaries import RunSummary
from sbmcheck.results.row import Certificate, CertifiedConstant
from sbmcheck.results.statement import Statement
from sbmcheck.results.thesis import THESIS

REFUTED = {"verdict": "fails", "refutes": True}
FAILS = {"verdict": "fails"}
INCONCLUSIVE = {"verdict": "inconclusive"}
HOLDS = {}


def test_headline_says_whether_each_main_result_stands(paper_run):
    summary = RunSummary(paper_run)
    assert summary.format_headline() == (
        "Theorem 1 stands as printed; Theorem 2 stands with repairs; Theorem 3 fails at some cells."
    )
    assert list_answer_sentences(summary) == [
        "Without the repairs, Theorem 2 is refuted as printed.",
        "Lemma 4 holds at these cells, despite an erratum; Lemma 5 fails at some cells; "
        "Lemma 6 stands in our reading.",
    ]
    assert describe_main_result(summary.statements[3], summary).endswith(
        "Its proof uses Theorem 2, which has a fault."
    )


def test_answer_gives_the_result_of_every_algorithm():
    results = sbmcheck.check("recovery", n=30, a=16, b=4, algorithm="spectral,partition", delta=0.1)
    summary = RunSummary(results)
    assert "(algorithm=partition)" in summary.format_headline()
    assert list_answer_sentences(summary) == [
        "recovery (algorithm=spectral) holds at the one cell."
    ]


def test_headline_of_one_statement_gives_its_fault_and_its_repair(paper_run):
    assert RunSummary(paper_run.select_rows("Theorem 2")).format_headline() == (
        "In the selected rows: Theorem 2 is refuted as printed, and stands with repairs."
    )


@pytest.mark.parametrize(
    ("verdicts", "expected"),
    [
        ({"lemma-10": REFUTED}, "refuted"),
        ({"lemma-10": HOLDS}, "holds at these cells, despite an erratum"),
        (
            {"lemma-10": REFUTED, "lemma-10-corrected": HOLDS},
            "refuted as printed; stands with repairs",
        ),
        (
            {"lemma-10": REFUTED, "lemma-10-corrected": FAILS},
            "refuted as printed, and our repair fails too",
        ),
        (
            {"lemma-10": REFUTED, "lemma-10-corrected": INCONCLUSIVE},
            "refuted as printed, and our repair is not decided at every cell",
        ),
        # Neither a stronger reading nor the repair of another part repairs a statement.
        ({"lemma-10": REFUTED, "lemma-10-unbalanced": HOLDS}, "refuted"),
        ({"lemma-15.2": REFUTED, "lemma-15.1-corrected": HOLDS}, "refuted"),
        (
            {"theorem-5-printed": REFUTED, "theorem-5": HOLDS},
            "refuted as printed; stands with repairs",
        ),
        (
            {"theorem-7": FAILS, "theorem-7-corrected": HOLDS},
            "fails in our reading; stands with repairs",
        ),
        # Each faulty part needs its own repair.
        ({"lemma-15.1": REFUTED, "lemma-15.2": REFUTED, "lemma-15.1-corrected": HOLDS}, "refuted"),
        ({"theorem-7": FAILS}, "fails in our reading"),
        ({"lemma-10": {"settings": {"exponent": 0.05}}}, "holds"),
        ({"theorem-5": HOLDS}, "stands in our reading"),
        ({"theorem-7-corrected": HOLDS}, "holds"),
        ({"corollary-3": HOLDS}, "stands as printed"),
        ({"corollary-3": {"model": "unequal blocks"}}, "holds"),
        (
            {"lemma-10": REFUTED, "lemma-10-corrected": {"model": "unequal blocks"}},
            "refuted",
        ),
        ({"lemma-14-purity": INCONCLUSIVE, "lemma-14-purity-proof": HOLDS}, "holds where decided"),
    ],
)
def test_status_of_a_statement(make_row, make_run, verdicts, expected):
    rows = [make_row(claim_id, **fields) for claim_id, fields in verdicts.items()]
    [statement] = RunSummary(make_run(rows, sbmcheck.list_claims(*verdicts))).statements
    assert statement.format_status() == expected


@pytest.mark.parametrize(
    ("claim_id", "expected"),
    [
        ("theorem-1", "holds where decided"),
        ("theorem-2-corrected", "refuted as printed, and our repair is not decided at every cell"),
    ],
)
def test_inconclusive_cell_keeps_a_statement_from_standing(
    paper_run, make_row, make_run, claim_id, expected
):
    run = make_run([*paper_run, make_row(claim_id, "inconclusive", n=50)], paper_run.claims)
    summary = RunSummary(run)
    assert summary.get_statement_summary(summary.primary[claim_id]).format_status() == expected


def test_failing_repair_of_a_statement_that_holds_is_mentioned(paper_run, make_row, make_run):
    rows = [make_row("theorem-2"), make_row("theorem-2-corrected", "fails")]
    [statement] = RunSummary(make_run(rows, paper_run.claims)).statements
    assert describe_statement(statement).endswith("Theorem 2 (our repair) fails at the one cell")


def test_variation_is_not_attributed_to_the_source(paper_run, make_row, make_run):
    row = make_row("theorem-1", "fails", settings={"algorithm": "guess"})
    summary = RunSummary(make_run([row], paper_run.claims))
    assert describe_main_result(summary.statements[0], summary) == (
        "The run checks only a variation, with algorithm=guess. That fails at the one cell, which "
        "counts neither for nor against the source."
    )


def test_each_declared_repair_belongs_to_its_statement():
    claims = {claim.id: claim for claim in sbmcheck.list_claims()}
    foreign_ids = [
        claim.id
        for claim in claims.values()
        if claim.erratum and claim.erratum.repaired_by
        if claims[claim.erratum.repaired_by].belongs_to != claim.belongs_to
    ]
    assert foreign_ids == []


def test_repairs_are_not_counted_as_statements(make_row, make_run):
    claims = sbmcheck.list_claims()
    summary = RunSummary(make_run([make_row(claim.id) for claim in claims], claims))
    names = {claim.belongs_to for claim in claims}
    assert len(summary.statements) == len(names) < len(claims)
    assert format_works(summary) == THESIS
    assert list_answer_sentences(summary)[-1] == "All 4 statements from elsewhere hold."


def test_every_erratum_and_refutation_reaches_the_list_of_errors(make_row, make_run):
    claims = sbmcheck.list_claims()
    rows = [*(make_row(claim.id) for claim in claims), make_row("mine", **REFUTED)]
    causes = list_root_causes(RunSummary(make_run(rows, claims)))
    listed_ids = [claim.statement.id for cause in causes for claim in cause.claims]
    assert sorted(listed_ids) == sorted(["mine", *(claim.id for claim in claims if claim.erratum)])


def test_errors_are_ordered_by_severity_and_claim_no_more_than_their_rows(paper_run):
    first, second = list_root_causes(RunSummary(paper_run))
    assert (first.name, first.repair, first.effect) == (
        "A 2 is lost",
        "Halve the exponent.",
        "Theorem 1 survives.",
    )
    assert list(map(describe_erratum_support, first.claims + second.claims)) == [
        "It fails at both cells, which agrees with the erratum but is no proof of it.",
        "Shown by sampling.",
        "The erratum rests on its argument: the cells of this run do not show it.",
    ]


def test_count_of_failing_cells_equals_that_of_the_verdicts(make_row, make_constant_row, make_run):
    rows = [
        make_constant_row(100, None, None, verdict="fails"),
        make_constant_row(200, 4, 5, verdict="fails"),
        make_constant_row(300, 1, 2),
    ]
    assert RunSummary(make_run(rows)).format_headline() == "norm fails at 2 of 3 cells."


def test_evidence_names_the_quantity(make_row):
    statement = Statement(id="lemma", statement="", quantity="‖E‖")
    assert "‖E‖ averages 11.8; the bound is 17.7." in describe_evidence(make_row(), statement)


def test_limit_in_the_certificate_of_a_holding_row_is_not_about_its_cell(make_row):
    certificate = Certificate(inequality="By Markov.", limit="The bound is violated.")
    assert list_evidence_fields(make_row(certificate=certificate))[-1] == (
        "not at this cell, but as n grows",
        "The bound is violated.",
    )


@pytest.mark.parametrize(
    ("last_low", "limit", "expected"),
    [
        (2.5, 8.9, "A large n needs more than the sampled cells do"),
        (2.5, 1.0, "It grows with n, and these cells cannot show"),
        (2.5, None, "It grows with n, and these cells cannot show"),
        (2.0, None, ""),
    ],
)
def test_growth_of_a_constant_is_judged_by_its_limit(make_row, make_run, last_low, limit, expected):
    rows = [
        make_row(n=n, constant=CertifiedConstant(assumed=3, low=low, high=low + 0.1, limit=limit))
        for n, low in ((100, 2.0), (400, last_low))
    ]
    [constant] = summarize_constants(RunSummary(make_run(rows)).claim_summaries)
    assert constant.describe_growth()[: len(expected) or None] == expected
