"""Write claims.md from the claims' own declarations."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import groupby
from pathlib import Path

import sbmcheck
from sbmcheck.results.statement import Statement

OUTPUT_PATH = Path(__file__).with_name("claims.md")
INTRODUCTION = """\
# The claims and the errata

<!-- Made by `make docs` from sbmcheck/claims/. Edit the claims, not this page. -->

The statements are from V. Todesco, *Stochastic Block Model with k communities: a spectral algorithm
with optimal recovery*, Università degli Studi di Padova, 2021, which follows Chin, Rao and Vu, COLT
2015 (arXiv:1501.05021). Each claim belongs to one of them, as printed, as we read it or as we
repair it; [only the first can refute it](verdicts.md#what-a-failure-shows). `sbmcheck claims ID`
adds the formula, the premises and the reading taken.

Here d = a + (k − 1)b, s = (a − b)²/(a + b), and logarithms are natural. The errata are
model-written notes on a text extraction of the thesis, so a typo may lie only there. The evidence
is what `sbmcheck check ID` computes.
"""


def render_page() -> str:
    """Return the Markdown of the errata table, followed by one table for each group of claims."""
    claims = sbmcheck.list_claims()
    rows_by_cause = defaultdict(list)
    for claim in claims:
        if erratum := claim.erratum:
            rows = rows_by_cause[erratum.cause]
            cause = "" if rows else f"**{erratum.cause}**"
            texts = erratum.fault, erratum.repair or "", erratum.consequence
            rows.append((cause, f"`{claim.id}`", erratum.kind, *texts))
    errata = [row for rows in rows_by_cause.values() for row in rows]
    errata_header = ("Root cause", "Claim", "Kind", "Fault", "Repair", "Consequence")
    sections = [INTRODUCTION, _render_table("Errata", errata_header, errata)]
    for group, members in groupby(claims, lambda claim: claim.group):
        header = ("Claim", "Source", "Role", "Statement", "Settings", "Methods")
        rows = [_format_row(claim) for claim in members]
        sections.append(_render_table(f"`{group}`", header, rows))
    return "\n".join(sections)


def _format_row(claim: Statement) -> tuple[str, ...]:
    settings = ", ".join(f"`{name}={value}`" for name, value in claim.settings.items())
    source = f"{claim.source}, a main result" if claim.main_result else claim.source or ""
    return f"`{claim.id}`", source, claim.role, claim.statement, settings, ", ".join(claim.methods)


def _render_table(title: str, header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    separator = ["---"] * len(header)
    lines = (
        " | ".join(cell.replace("|", r"\|") for cell in row) for row in [header, separator, *rows]
    )
    return f"## {title}\n\n" + "".join(f"| {line} |\n" for line in lines)


if __name__ == "__main__":
    OUTPUT_PATH.write_text(render_page(), encoding="utf-8")
