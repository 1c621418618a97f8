"""The result of `falsify`."""

from typing import Any, Literal

from pydantic import JsonValue

from sbmcheck.results.base import Record
from sbmcheck.results.row import Counterexample, Relation
from sbmcheck.results.statement import Erratum, ProofFault, Setting

# More digits are shown only if the two sides of a violation would look equal.
SIGNIFICANT_DIGITS = 6


class ClosestExample(Record):
    """The evaluated example that came closest to a violation."""

    example: dict[str, JsonValue]
    statistic: float
    bound: float


class Falsification(Record):
    """The result of `falsify`. Printing it gives the terminal summary.

    Attributes:
        claim: The claim's id.
        statement: The claim's statement.
        erratum: The claim's known fault.
        settings: The values of the claim's settings in this search.
        seed: The search's seed, or None if a single given example was evaluated.
        examples: The number of examples evaluated, excluding those evaluated while shrinking.
        judged: The number of those examples that met the claim's conditions.
        unmet: For each condition, the number of examples that missed it.
        found: Whether a counterexample was found and confirmed.
        refutes: Whether that shows the statement to be false as its source asserts it.
        shows: "gap in a proof" or "unstated hypothesis", if it shows that instead.
        counterexample: The shrunk counterexample, with a Python snippet that reproduces it.
        closest: The example closest to a violation, if there is no counterexample.
        relation: The relation that the claim states between its statistic and its bound.
        tightness: The side stated to be smaller, divided by the other. A violation exceeds 1.

    Example:
        >>> from hypothesis import strategies as st
        >>> from sbmcheck import Search, at_most, claim, falsify
        >>> search = Search({"x": st.integers(0, 99)}, lambda x: at_most(x * x, 50))
        >>> result = falsify(claim("small-squares", search=search)(lambda t: None))
        >>> result.found, result.counterexample.example, result.sides
        (True, {'x': 8}, '64 ≤ 50 is false')
    """

    format: Literal[1] = 1
    claim: str
    statement: str
    erratum: Erratum | None = None
    settings: dict[str, Setting] = {}
    seed: int | None = None
    examples: int
    judged: int
    unmet: dict[str, int] = {}
    found: bool
    refutes: bool = False
    shows: ProofFault | None = None
    counterexample: Counterexample | None = None
    closest: ClosestExample | None = None
    relation: Relation = "≤"
    tightness: float | None = None

    @property
    def sides(self) -> str:
        """The inequality with its values at the counterexample, or at the closest example."""
        example = self.counterexample or self.closest
        if example is None:
            return "no example was evaluated"
        values = example.statistic, example.bound
        left, right = (f"{value:.{SIGNIFICANT_DIGITS}g}" for value in values)
        if self.found and left == right:
            left, right = map(repr, values)
        return f"{left} {self.relation} {right} is {'false' if self.found else 'true'}"

    def __str__(self) -> str:
        settings = ", ".join(f"{name} = {value}" for name, value in self.settings.items())
        title = f"{self.claim}{f' ({settings})' if settings else ''}: {self.statement}"
        return "\n\n".join([title, *self._format_paragraphs()])

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(str(self))

    def _format_paragraphs(self) -> list[str]:
        search_size = f"{self.examples:,} examples (seed {self.seed})"
        if self.counterexample:
            qualifier = "confirmed" if self.seed is None else f"in {search_size}"
            finding = f" ({self.shows})" if self.shows else ""
            scope = (
                "" if self.refutes else f"\nIt refutes nothing that the source asserts{finding}."
            )
            if self.erratum and self.erratum.caveat:
                scope += f"\nErratum: {self.erratum.kind}. {self.erratum.caveat}"
            return [
                f"Counterexample {qualifier}: {self.sides}.{scope}\nTo reproduce it:",
                self.counterexample.snippet.rstrip(),
            ]
        if self.seed is None or self.closest is None:
            return [f"No counterexample: {self.sides}."]
        entries = "\n".join(f"  {name} = {value}" for name, value in self.closest.example.items())
        return [
            f"No counterexample in {search_size}, of which {self.judged:,} met its conditions.",
            f"Closest: {self.sides}, at tightness {self.tightness:.4g} (above 1 violates)."
            f"\n{entries}",
        ]
