"""The description of a claim, without its code."""

from collections.abc import Mapping
from typing import Any, Literal

from pydantic import model_validator

from sbmcheck.results.base import Record
from sbmcheck.results.thesis import THESIS

Setting = bool | int | float | str
Role = Literal["printed", "reading", "repair"]
ProofFault = Literal["gap in a proof", "unstated hypothesis"]
"""The kinds of erratum that a failure can show without refuting the statement."""


class Erratum(Record):
    """A known fault in a statement as printed. It is an explanation; verdicts are the evidence.

    Args:
        kind: "typo", "gap in a proof", "unstated hypothesis" or "false statement".
        fault: What is wrong.
        consequence: The effect on the main theorems.
        cause: A short name for the root cause. Errata with the same one are reported together.
        caveat: A limitation of the finding, which reports show with it.
        repair: The change that corrects the text, such as "Replace 0.072 by 0.053."
        repaired_by: The id of the same statement's claim that has that change, if it is not this
            claim's id followed by `-corrected`.

    Raises:
        pydantic.ValidationError: A field is missing, or `kind` has another value.

    Example:
        >>> import sbmcheck
        >>> erratum = sbmcheck.Erratum(
        ...     kind="typo", fault="A factor of 2 is missing.", consequence="The theorem holds."
        ... )
        >>> erratum.kind
        'typo'
    """

    kind: Literal["typo", ProofFault, "false statement"]
    fault: str
    consequence: str
    cause: str | None = None
    caveat: str | None = None
    repair: str | None = None
    repaired_by: str | None = None

    @property
    def cause_name(self) -> str:
        """The text by which errata are grouped, without a full stop."""
        return (self.cause or self.fault).rstrip(".")


class Statement(Record):
    """The description of a claim, as `sbmcheck.list_claims` and `Results.claims` give it.

    Attributes:
        id: The claim's id.
        statement: The claim in words.
        reading: How the source is interpreted where it is silent or ambiguous.
        work: The citation of its publication.
        source: The claim's location in that publication.
        belongs_to: The name of the source's statement, such as "Lemma 10", if it is declared.
        role: Whether it is that statement as "printed", a "reading" of it, or a "repair".
        main_result: Whether that statement is a main result of the source.
        group: The chapter or other group under which it is listed.
        latex: Its formula.
        quantity: The name of the left side of its inequality, such as "‖E‖".
        premises: The conditions under which it applies.
        requirements: The conditions below which a failure does not count against it.
        settings: The default value of each setting.
        parameters: The settings for which the statement allows any value.
        constant: The name of the setting that the statement only says exists.
        expectation: Whether it bounds the mean of its left side.
        caveat: A limitation of a `holds` verdict or of a certified constant.
        kind: "asymptotic", "non-asymptotic" (it states a probability, or a mean at every size) or
            "deterministic".
        methods: The methods that can evaluate it.
        rests_on: The ids of the claims that its proof uses.
        corrects: The id of the claim of which it is the corrected form.
        erratum: Its known fault.

    Example:
        >>> import sbmcheck
        >>> [statement] = sbmcheck.list_claims("corollary-3")
        >>> statement.id, statement.constant
        ('corollary-3', 'C')
    """

    id: str
    statement: str
    reading: str = ""
    work: str | None = None
    source: str | None = None
    belongs_to: str | None = None
    role: Role = "printed"
    main_result: bool = False
    group: str | None = None
    latex: str | None = None
    quantity: str | None = None
    premises: list[str] = []
    requirements: list[str] = []
    settings: dict[str, Setting] = {}
    parameters: list[str] = []
    constant: str | None = None
    expectation: bool = False
    caveat: str | None = None
    kind: Literal["asymptotic", "non-asymptotic", "deterministic"] = "asymptotic"
    methods: list[Literal["sample", "exact", "search"]] = []
    rests_on: list[str] = []
    corrects: str | None = None
    erratum: Erratum | None = None

    @model_validator(mode="before")
    @classmethod
    def _infer_defaults(cls, fields: Any) -> Any:
        """Infer a missing role and work, which results files may also lack."""
        if not isinstance(fields, dict):
            return fields
        role = fields.get("role") or ("repair" if fields.get("corrects") else "printed")
        # Only built-in claims have a group, and those of "general" are our own questions.
        is_in_thesis = fields.get("group") not in (None, "general")
        work = fields.get("work") or (THESIS if is_in_thesis else None)
        return fields | {"role": role, "work": work}

    @property
    def quantity_name(self) -> str:
        """The name by which reports refer to the left side of the inequality."""
        return self.quantity or "the left side"

    @property
    def parent_name(self) -> str:
        """The name by which claims are grouped into statements: `belongs_to`, or else an id."""
        return self.belongs_to or self.corrects or self.id

    def select_changed_settings(self, settings: Mapping[str, Setting]) -> dict[str, Setting]:
        """Return the items of `settings` that differ from this statement's defaults."""
        return {name: value for name, value in settings.items() if value != self.settings.get(name)}
