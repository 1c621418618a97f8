"""Withdrawing the refutations that release 0.1.0 recorded of what the thesis does not assert."""

lazy from sbmcheck.checking.results import Results
lazy from sbmcheck.results.statement import Statement

# What a conclusive failure of each of these built-in claims shows instead.
WITHDRAWN_REFUTATIONS = frozendict(
    {
        "eq-3.8": None,
        "eq-3.44": "gap in a proof",
        "eq-4.14": "gap in a proof",
        "lemma-10-unbalanced": "unstated hypothesis",
        "lemma-16-unbalanced": "unstated hypothesis",
        "lemma-17-unbalanced": "unstated hypothesis",
    }
)


def withdraw_refutations[R: Results](run: R) -> R:
    """Return `run` with the withdrawn claims as readings. Verdicts and evidence are unchanged."""
    ids = {
        claim.id
        for claim in run.claims
        if claim.group and not claim.belongs_to and claim.id in WITHDRAWN_REFUTATIONS
    }
    claims = [_convert_to_reading(claim) if claim.id in ids else claim for claim in run.claims]
    rows = [
        row.model_copy(update={"refutes": False, "shows": WITHDRAWN_REFUTATIONS[row.claim]})
        if row.refutes and row.claim in ids
        else row
        for row in run.rows
    ]
    return run.model_copy(update={"claims": claims, "rows": rows})


def _convert_to_reading(claim: Statement) -> Statement:
    erratum, kind = claim.erratum, WITHDRAWN_REFUTATIONS[claim.id]
    erratum = erratum.model_copy(update={"kind": kind}) if erratum and kind else None
    return claim.model_copy(update={"role": "reading", "erratum": erratum})
