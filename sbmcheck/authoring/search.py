"""The search space for counterexamples to a claim, and the evaluation of one example."""

import json
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pprint import pformat
from textwrap import indent
from typing import Any

lazy import hypothesis.strategies as st

from sbmcheck.authoring.bounds import Bound, ConditionNotMet, suppose, validate_constant_source
from sbmcheck.authoring.operands import InfiniteComparisonError
from sbmcheck.authoring.settings import Settings, bind_settings, serialize_settings
from sbmcheck.errors import InputError
from sbmcheck.results.row import Counterexample

type Example = dict[str, Any]

# Snippets fit a terminal of 80 columns.
SNIPPET_WIDTH = 64


@dataclass(frozen=True)
class Search:
    """The examples among which `falsify` searches for a counterexample to a claim.

    An example is a dictionary of finite numbers, strings and lists. Arrays and tuples are converted
    to lists. Both functions also receive the claim's settings for which they have parameters.

    Args:
        over: A dictionary of Hypothesis strategies, one strategy of dictionaries, or a function
            that returns either.
        check: The statement. It takes an example's entries as keyword arguments, may call
            `suppose`, and returns a `Bound`.

    Example:
        >>> from hypothesis import strategies as st
        >>> from sbmcheck import Search, at_most
        >>> search = Search(
        ...     over={"degrees": st.lists(st.integers(0, 50), min_size=1)},
        ...     check=lambda degrees: at_most(max(degrees), 2 * sum(degrees) / len(degrees)),
        ... )
        >>> search.evaluate_example({"degrees": [0, 0, 3]}, settings={}).violated
        True
    """

    over: Any
    check: Callable[..., Bound]

    def build_strategy(self, settings: Settings) -> st.SearchStrategy[Example]:
        """Return `over` as one Hypothesis strategy of examples."""
        over = bind_settings(self.over, settings)() if callable(self.over) else self.over
        if isinstance(over, Mapping):
            return st.fixed_dictionaries(dict(over))
        if not isinstance(over, st.SearchStrategy):
            raise InputError(f"Search.over is {over!r}, expected Hypothesis strategies")
        return over

    def evaluate_example(self, example: Mapping[str, Any], settings: Settings) -> Bound:
        """Return the outcome of `check` on `example`.

        Raises:
            ConditionNotMet: `example` does not meet a condition, or a side is not finite.
            InputError: `example` is not JSON data, or has the name of a setting as a key.
        """
        arguments = normalize_example(example)
        # Otherwise an example could change the statement and then refute it.
        if name := next((name for name in arguments if name in settings), None):
            raise InputError(f"an example has the key {name}, which is a setting of its claim.")
        try:
            outcome = bind_settings(self.check, settings)(**arguments)
        except InfiniteComparisonError:
            raise ConditionNotMet("finite sides") from None
        if not isinstance(outcome, Bound):
            raise TypeError(
                f"Search.check returned {outcome!r}, expected at_most(statistic, bound)"
            )
        validate_constant_source(outcome, settings)
        # An overflow on one side would be reported as a violation.
        suppose(math.isfinite(outcome.statistic) and math.isfinite(outcome.bound), "finite sides")
        return outcome

    def confirm_counterexample(
        self, name: str, example: Mapping[str, Any], settings: Settings
    ) -> Counterexample | None:
        """Return `example` as a counterexample, or None if it does not violate the statement.

        `name` identifies the claim in the snippet: a built-in id, or `file.py:ID`.
        """
        try:
            outcome = self.evaluate_example(example, settings)
        except ConditionNotMet:
            return None
        if not outcome.violated:
            return None
        normalized = normalize_example(example)
        return Counterexample(
            example=normalized,
            statistic=outcome.statistic,
            bound=outcome.bound,
            snippet=format_snippet(repr(name), normalized, settings),
        )


def normalize_example(example: object) -> Example:
    """Return `example` after a JSON round trip, so that the stored value is the evaluated one."""
    if not isinstance(example, Mapping):
        raise InputError(f"an example is {example!r}, expected a dictionary of arguments")
    text = json.dumps(dict(example), default=_convert_to_list)
    normalized: Example = json.loads(
        text, parse_constant=lambda _: suppose(False, "finite numbers")
    )
    return normalized


def _convert_to_list(value: Any) -> object:
    if not hasattr(value, "tolist"):
        raise InputError(f"an example contains {value!r}, expected numbers, strings and lists")
    return value.tolist()


def format_snippet(claim: str, example: Example, settings: Settings) -> str:
    """Return Python code that evaluates `example` for the claim with the expression `claim`."""
    entries = "".join(
        f"    {name!r}: {_format_value(value, len(name) + 8)},\n" for name, value in example.items()
    )
    settings_argument = f", settings={serialize_settings(settings)!r}" if settings else ""
    return (
        f"import sbmcheck\n\nexample = {{\n{entries}}}\n"
        f"result = sbmcheck.falsify({claim}, example=example{settings_argument})\n"
        "print(result.found, result.sides)\n"
    )


def _format_value(value: object, column: int) -> str:
    return indent(pformat(value, width=SNIPPET_WIDTH, compact=True), " " * column).lstrip()
