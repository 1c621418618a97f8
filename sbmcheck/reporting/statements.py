"""The status of a source's statement, from the claims that belong to it."""

from dataclasses import dataclass
from functools import cached_property
from itertools import chain

from sbmcheck.reporting.labels import DisplayStatus
lazy from sbmcheck.reporting.summaries import ClaimSummary

# The singular and plural predicates for statements with each status.
_STATUS_PREDICATES = frozendict(
    {
        DisplayStatus.REFUTED: ("is refuted", "are refuted"),
        DisplayStatus.ERROR: ("has code that failed", "have code that failed"),
        DisplayStatus.GAP: ("has a gap in its proof", "have a gap in their proof"),
        DisplayStatus.UNSTATED_HYPOTHESIS: (
            "needs an unstated hypothesis",
            "need an unstated hypothesis",
        ),
        DisplayStatus.FAILS: ("fails at some cells", "fail at some cells"),
        DisplayStatus.CONSTANT_TOO_SMALL: ("needs a larger constant", "need a larger constant"),
        DisplayStatus.HOLDS: ("holds", "hold"),
        DisplayStatus.INCONCLUSIVE: ("is inconclusive", "are inconclusive"),
        DisplayStatus.BELOW_REQUIREMENT: (
            "was checked only below its requirement",
            "were checked only below their requirements",
        ),
        DisplayStatus.VACUOUS: ("is vacuous", "are vacuous"),
        DisplayStatus.NOT_APPLICABLE: ("does not apply", "do not apply"),
    }
)


@dataclass(frozen=True, eq=False)
class StatementSummary:
    """The primary summaries of the claims that belong to one statement of a source."""

    claims: list[ClaimSummary]
    """The printed forms, then the readings, and then the repairs."""

    @property
    def id(self) -> str:
        """The shortest id among the claims, which identifies the statement in its run."""
        return min((claim.statement.id for claim in self.claims), key=len)

    @property
    def work(self) -> str | None:
        return self.claims[0].statement.work

    @property
    def group(self) -> str | None:
        return self.claims[0].statement.group

    @property
    def name(self) -> str:
        """The source's name for the statement, or else the id of its first claim."""
        statement = self.claims[0].statement
        return statement.belongs_to or statement.source or statement.id

    @property
    def title(self) -> str:
        """`name`, marked if the run has only the statement's repair or a variation of it."""
        claim = self.deciding_claim
        is_repair = claim.statement.role == "repair" and claim.statement.source
        return claim.title if is_repair else self.name + claim.variation_suffix

    @property
    def is_main_result(self) -> bool:
        return any(claim.statement.main_result for claim in self.claims)

    @cached_property
    def deciding_claim(self) -> ClaimSummary:
        """The claim whose status is the statement's. A repair decides only if there is no other."""
        return min(
            self.claims,
            key=lambda claim: (
                claim.statement.role == "repair",
                bool(claim.variation_suffix),
                claim.status.rank,
            ),
        )

    @property
    def status(self) -> DisplayStatus:
        return self.deciding_claim.status

    def find_repairs(self, claim: ClaimSummary) -> list[ClaimSummary]:
        """Return the corrected forms of `claim` that the run checks without a variation."""
        claim_id, erratum = claim.statement.id, claim.statement.erratum
        others = [each for each in self.claims if each is not claim and not each.variation_suffix]
        if declared := [
            each
            for each in others
            if each.statement.corrects == claim_id
            or (erratum and erratum.repaired_by == each.statement.id)
        ]:
            return declared
        # A repair that names no claim is unambiguous only if one claim is faulty.
        is_unambiguous = self._faulty_claims == [claim]
        return [
            each
            for each in others
            if is_unambiguous and each.statement.role == "repair" and not each.statement.corrects
        ]

    @cached_property
    def repairs(self) -> list[ClaimSummary]:
        """The corrected forms of the faulty claims, or an empty list unless each has one."""
        groups = list(map(self.find_repairs, self._faulty_claims))
        return list(dict.fromkeys(chain(*groups))) if all(groups) else []

    @property
    def is_repaired(self) -> bool:
        """Whether the statement is faulty, and stands with its `repairs`."""
        return bool(self.repairs) and all(repair.is_settled for repair in self.repairs)

    @cached_property
    def _faulty_claims(self) -> list[ClaimSummary]:
        return [claim for claim in self._originals if claim.status.counts_against]

    @cached_property
    def _originals(self) -> list[ClaimSummary]:
        """The printed forms and readings that the run checks without a variation."""
        claims = (claim for claim in self.claims if not claim.variation_suffix)
        return [claim for claim in claims if claim.statement.role != "repair"]

    def get_predicate(self, count: int = 1) -> str:
        """Return the conclusion on `count` such statements, as in "stands as printed"."""
        if self.is_repaired:
            return _conjugate_verb("stand with repairs", count)
        if self.status is DisplayStatus.HOLDS:
            return _conjugate_verb(self._get_holding_predicate(), count)
        if not self.repairs:
            return self.describe_fault(count)
        worst = min((repair.status for repair in self.repairs), key=lambda status: status.rank)
        outcome = "fails too" if worst.counts_against else "is not decided at every cell"
        return f"{self.describe_fault(count)}, and our repair {outcome}"

    def describe_fault(self, count: int = 1) -> str:
        """Return the predicate of `status`, with the form of the statement that it concerns."""
        predicate = get_status_predicate(self.status, count)
        statement = self.deciding_claim.statement
        if self.status is DisplayStatus.FAILS and statement.role == "reading":
            return _conjugate_verb("fail in our reading", count)
        if self.repairs and self.status in (DisplayStatus.REFUTED, DisplayStatus.FAILS):
            return f"{predicate.removesuffix(' at some cells')} as printed"
        return predicate

    def format_status(self) -> str:
        """Format the statement's one status, which every section of every report shows."""
        fault = f"{self.describe_fault()}; " if self.is_repaired else ""
        return (fault + self.get_predicate()).removeprefix("is ")

    def _get_holding_predicate(self) -> str:
        if any(claim.statement.erratum for claim in self._originals):
            return "hold at these cells, despite an erratum"
        if not all(claim.is_settled for claim in self._originals or [self.deciding_claim]):
            return "hold where decided"
        statement = self.deciding_claim.statement
        if not (self._originals and statement.source):
            return "hold"
        if statement.role == "printed":
            return "stand as printed"
        return "stand in our reading" if statement.work else "hold"


def get_status_predicate(status: DisplayStatus, claim_count: int) -> str:
    """Return the predicate for `claim_count` statements with `status`, such as "are refuted"."""
    singular, plural = _STATUS_PREDICATES[status]
    return singular if claim_count == 1 else plural


def _conjugate_verb(plural_predicate: str, count: int) -> str:
    verb, separator, rest = plural_predicate.partition(" ")
    return f"{verb}s{separator}{rest}" if count == 1 else plural_predicate
