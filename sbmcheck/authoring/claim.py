"""The `claim` decorator, and the `Claim` that it returns."""

import inspect
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property, wraps
from numbers import Real
from types import SimpleNamespace
from typing import Any, Literal, TypedDict, Unpack, get_args

import numpy as np

from sbmcheck.authoring.bounds import Bound, convert_to_bool, suppose
from sbmcheck.authoring.cell import CELL_AXES, MODEL_AXES
from sbmcheck.authoring.constant import Constant
from sbmcheck.authoring.exact import Exact
from sbmcheck.authoring.operands import convert_to_real
from sbmcheck.authoring.quantity import find_discarded_comparison, infer_quantity
from sbmcheck.authoring.search import Search
from sbmcheck.authoring.settings import (
    Settings,
    call_with_model,
    get_default_settings,
    is_numeric_setting,
    serialize_settings,
)
from sbmcheck.authoring.trial import Trial
from sbmcheck.authoring.trial_input import Sampler, takes_only_rng
from sbmcheck.errors import InputError, make_unknown_name_error
from sbmcheck.results.statement import Erratum, ProofFault, Role, Statement
from sbmcheck.user_code import get_parameter_defaults, get_signature
from sbmcheck.user_code.hashing import is_sbmcheck_module
from sbmcheck.user_code.importer import retain_in_module

type ClaimFunction = Callable[..., Bound | Exact]
type Conditions = Mapping[str, Callable[..., object]]
"""Predicates of the model, by their text."""
type Finding = Literal["refutation"] | ProofFault
CORRECTED_SUFFIX = "-corrected"
# For each keyword: a description of its valid values, and a predicate that accepts them.
KEYWORD_VALIDATORS: Mapping[str, tuple[str, Callable[[Any], object]]] = frozendict(
    {
        **dict.fromkeys(
            ["work", "source", "belongs_to", "latex", "quantity", "caveat"],
            ("a string", lambda x: isinstance(x, str)),
        ),
        **dict.fromkeys(
            ["deterministic", "expectation", "asymptotic", "exact", "cell", "main_result"],
            ("True or False", lambda x: isinstance(x, int | np.bool)),
        ),
        **dict.fromkeys(["law", "model", "constant_limit"], ("a function", callable)),
        **dict.fromkeys(
            ["premises", "requirements"],
            (
                "a dictionary from text to a function of the model",
                lambda x: isinstance(x, Mapping) and all(map(callable, x.values())),
            ),
        ),
        "role": ('"printed", "reading" or "repair"', lambda x: x in get_args(Role)),
        "failure_probability": (
            "a number in [0, 1), or a function of the model",
            lambda x: callable(x) or (isinstance(x, Real | Decimal) and 0 <= float(x) < 1),
        ),
        **dict.fromkeys(
            ["rests_on", "for_all"],
            ("a list of names", lambda x: isinstance(x, Collection) and not isinstance(x, str)),
        ),
        "search": ("a Search", lambda x: isinstance(x, Search)),
        "erratum": ("an Erratum", lambda x: isinstance(x, Erratum)),
    }
)


class Declaration(TypedDict, total=False):
    """The keywords of `claim`."""

    work: str
    source: str
    belongs_to: str
    role: Role
    main_result: bool
    latex: str
    quantity: str
    premises: Conditions
    requirements: Conditions
    failure_probability: float | Callable[..., float]
    deterministic: bool
    expectation: bool
    asymptotic: bool
    for_all: Sequence[str]
    law: ClaimFunction
    constant_limit: Callable[..., float | None]
    exact: bool
    cell: bool
    model: Sampler
    search: Search
    caveat: str
    rests_on: Sequence[str]
    erratum: Erratum


@dataclass(frozen=True, eq=False)
class Claim:
    """A statement that `check`, `frontier` and `falsify` can evaluate. Create one with `claim`.

    Calling a claim calls its function, on an isolated view of the trial.

    Attributes:
        id: The name of the claim in commands and results.
        function: The decorated function. The other fields are the keywords of `claim`.

    Example:
        >>> from sbmcheck import Cell, Trial, at_most, claim
        >>> @claim("max-degree")
        ... def max_degree(t, factor=2):
        ...     return at_most(t.adjacency.sum(axis=1).max(), factor * t.model.mean_degree)
        >>> max_degree.id, max_degree.settings
        ('max-degree', {'factor': 2})
        >>> max_degree(Trial(Cell(50, 20, 4)), factor=1).violated
        True
    """

    id: str
    function: ClaimFunction
    source: str | None = None
    latex: str | None = None
    premises: Conditions = frozendict()
    failure_probability: float | Callable[..., float] | None = None
    deterministic: bool = False
    law: ClaimFunction | None = None
    exact: bool = False
    cell: bool = True
    model: Sampler | None = None
    search: Search | None = None
    caveat: str | None = None
    rests_on: Sequence[str] = ()
    erratum: Erratum | None = None
    belongs_to: str | None = None
    role: Role | None = None
    main_result: bool = False
    requirements: Conditions = frozendict()
    constant_limit: Callable[..., float | None] | None = None
    work: str | None = None
    quantity: str | None = None
    expectation: bool = False
    asymptotic: bool = True
    for_all: Sequence[str] = ()

    def __post_init__(self) -> None:
        if not isinstance(self.id, str) or not self.id.strip():
            raise InputError(f'a claim needs an id, as in @claim("max-degree"), not {self.id!r}')
        if sum(isinstance(value, Constant) for value in self.settings.values()) > 1:
            raise InputError(f"{self.id} has several Constants; only one can be certified")
        for name, (expected, is_valid) in KEYWORD_VALIDATORS.items():
            if (value := getattr(self, name)) is not None and not is_valid(value):
                raise InputError(f"{self.id}: {name} is {value!r}, expected {expected}")
        self._validate_combination()
        self._validate_for_all()
        self._validate_conditions()
        if not self._is_built_in and (statement := find_discarded_comparison(self.function)):
            raise InputError(
                f"{self.id} discards the result of {statement}. Return it, or pass it to suppose()"
            )

    def _validate_conditions(self) -> None:
        """Raise InputError if a condition would get the model in a parameter named like an axis."""
        for text, is_met in {**self.premises, **self.requirements}.items():
            name = next(iter(get_signature(is_met).parameters), None)
            if self.cell and name in CELL_AXES:
                raise InputError(
                    f"{self.id}: {text!r} gets the model, and not {name}. Write lambda m: m.{name}"
                )

    def _validate_for_all(self) -> None:
        reserved_names = {self.constant_name, *(CELL_AXES if self.cell else ())}
        names = [name for name in self.numeric_settings if name not in reserved_names]
        if name := next((name for name in self.for_all if name not in names), None):
            raise make_unknown_name_error(f"numeric setting in {self.id}'s for_all:", name, names)

    def _validate_combination(self) -> None:
        """Raise InputError for a pair of keywords of which only one could take effect."""
        conflicts = {
            "deterministic=True allows no violation, so omit it or failure_probability": (
                self.deterministic and self.failure_probability
            ),
            "exact=True makes the function the law, so omit it or law": self.exact and self.law,
            "cell=False provides no cell for the sampler, so omit it or model, or define the "
            "sampler as (rng, *, parameter=default)": (
                not self.cell and self.model and not takes_only_rng(self.model)
            ),
            "expectation=True bounds a mean, and no probability, so omit it or deterministic and "
            "failure_probability. If it is asserted at every size, pass asymptotic=False": (
                self.expectation and (self.deterministic or self.failure_probability is not None)
            ),
            "asymptotic=False needs expectation=True. For any other claim, pass deterministic or "
            "failure_probability": not (self.asymptotic or self.expectation),
            "constant_limit bounds a Constant at a cell, so add one or omit it": (
                self.constant_limit and not (self.constant_name and self.cell)
            ),
        }
        if message := next((text for text, applies in conflicts.items() if applies), None):
            raise InputError(f"{self.id}: {message}")

    def __call__(self, *args: Any, **settings: Any) -> Bound | Exact:
        arguments = (
            argument.create_isolated_view() if isinstance(argument, Trial) else argument
            for argument in args
        )
        return self.function(*arguments, **settings)

    @property
    def default_axes(self) -> dict[str, float]:
        """The axes of the claim's model besides n, a, b and k, with their default values."""
        return get_parameter_defaults(self.model) if self.model else dict(MODEL_AXES)

    @cached_property
    def model_axes(self) -> set[str]:
        """The names of all axes of the claim's cell, or none if it has cell=False."""
        return {*CELL_AXES, *self.default_axes} if self.cell else set()

    @cached_property
    def settings(self) -> Settings:
        """The parameters with defaults of the function, and of a sampler that takes no cell."""
        inherited = get_default_settings(self.model) if self.model and not self.cell else {}
        return {**inherited, **get_default_settings(self.function)}

    @cached_property
    def numeric_settings(self) -> list[str]:
        """The names of the settings that can be axes."""
        return [name for name, value in self.settings.items() if is_numeric_setting(value)]

    @cached_property
    def parameters(self) -> list[str]:
        """The settings for which the statement allows any value: `for_all`, and its sampler's."""
        quantified = {*self.for_all, *(self.default_axes if self.model else ())}
        return [name for name in self.numeric_settings if name in quantified]

    @cached_property
    def constant_name(self) -> str | None:
        """The name of the setting that is a `Constant`, if there is one."""
        names = (name for name, value in self.settings.items() if isinstance(value, Constant))
        return next(names, None)

    @property
    def states_probability(self) -> bool:
        """Whether the statement limits its violations at every size, so that a few refute it."""
        return self.deterministic or self.failure_probability is not None

    def find_unmet_premise(self, model: object, settings: Settings) -> str | None:
        """Return the text of the first premise that `model` does not meet, or None."""
        return _find_unmet_condition(self.premises, model, settings)

    def find_unmet_requirement(self, model: object, settings: Settings) -> str | None:
        """Return the text of the first requirement that `model` does not meet, or None."""
        return _find_unmet_condition(self.requirements, model, settings)

    def interpret_failure(self, settings: Settings) -> Finding | None:
        """Return what a conclusive failure with `settings` shows about the source, if anything."""
        # A published statement asserts nothing about other settings, or about a working constant.
        values, defaults = serialize_settings(settings), serialize_settings(self.settings)
        is_altered = any(values[name] != defaults[name] for name in values.keys() - self.parameters)
        if self.constant_name or (is_altered and (self.source or self.belongs_to)):
            return None
        kind = self.erratum.kind if self.erratum else None
        if kind == "unstated hypothesis":
            return kind
        if self.role != "reading":
            return "refutation"
        return kind if kind == "gap in a proof" else None

    def interpret_counterexample(self, settings: Settings) -> Finding | None:
        """Return what a counterexample with `settings` shows about the source, if anything."""
        # An example has no cell, so it is not known to meet a requirement. One outcome contradicts
        # no mean or probability, but the search of a claim with a law may evaluate that law.
        allows_violations = (self.expectation or self.failure_probability) and not self.law
        return None if self.requirements or allows_violations else self.interpret_failure(settings)

    def restrict_search(self, settings: Settings) -> Search:
        """Return `search`, for examples that meet the premises that their own keys decide."""
        assert self.search
        check = self.search.check

        @wraps(check)
        def check_example(**example: Any) -> Bound:
            for text, is_met in self.premises.items():
                with suppress(AttributeError):  # The premise reads a value that the example lacks.
                    suppose(call_with_model(is_met, SimpleNamespace(**example), settings), text)
            return check(**example)

        is_unrestricted = self._is_built_in or not self.cell
        return self.search if is_unrestricted else Search(self.search.over, check_example)

    def get_stated_probability(self, model: object, settings: Settings) -> float | None:
        """Return the violation probability that the statement allows, or None if it states none."""
        stated = 0 if self.deterministic else self.failure_probability
        if stated is None:
            return None
        probability = convert_to_real(
            call_with_model(stated, model, settings) if callable(stated) else stated
        )
        if not probability >= 0:
            raise ValueError(f"failure_probability returned {probability}, expected 0 or more")
        return probability

    def build_statement(self, group: str | None = None) -> Statement:
        """Return the description of the claim that results and reports contain."""
        text, _, reading = (inspect.getdoc(self.function) or self.id).partition("\n\n")
        methods: dict[Literal["sample", "exact", "search"], object] = {
            "sample": not self.exact,
            "exact": self.exact or self.law,
            "search": self.search,
        }
        printed_id = self.id.removesuffix(CORRECTED_SUFFIX)
        return Statement(
            id=self.id,
            statement=" ".join(text.split()),
            reading=" ".join(reading.split()),
            work=self.work,
            source=self.source or self.belongs_to,
            belongs_to=self.belongs_to,
            role=self.role,  # type: ignore[arg-type]  # A validator replaces None.
            main_result=self.main_result,
            group=group,
            latex=self.latex,
            quantity=self.quantity or self._default_quantity,
            premises=list(self.premises),
            requirements=list(self.requirements),
            settings=serialize_settings(self.settings),
            parameters=self.parameters,
            constant=self.constant_name,
            expectation=self.expectation,
            caveat=self.caveat,
            kind=self._get_kind(),
            methods=[method for method, is_available in methods.items() if is_available],
            rests_on=list(self.rests_on),
            corrects=printed_id if printed_id != self.id else None,
            erratum=self.erratum,
        )

    @property
    def _is_built_in(self) -> bool:
        return is_sbmcheck_module(getattr(self.function, "__module__", None))

    @property
    def _default_quantity(self) -> str | None:
        # The code of a built-in claim means nothing to a reader of its report.
        return None if self._is_built_in else infer_quantity(self.function)

    def _get_kind(self) -> Literal["asymptotic", "non-asymptotic", "deterministic"]:
        if self.deterministic:
            return "deterministic"
        is_asymptotic = self.asymptotic and self.failure_probability is None
        return "asymptotic" if is_asymptotic else "non-asymptotic"


def _find_unmet_condition(conditions: Conditions, model: object, settings: Settings) -> str | None:
    for text, is_met in conditions.items():
        if not convert_to_bool(call_with_model(is_met, model, settings)):
            return text
    return None


def claim(id: str, **declaration: Unpack[Declaration]) -> Callable[[ClaimFunction], Claim]:
    """Return a decorator that declares a function as a claim.

    The function takes a `Trial`, and returns `at_most`, `at_least`, `equal_to` or `tends_to`.
    Its parameters with defaults are the claim's settings: numbers, strings, booleans,
    an `Algorithm` or at most one `Constant`. Each keyword that is a function receives the
    settings for which it has parameters. The first paragraph of the docstring is the statement,
    and the rest says how the source is interpreted.

    Args:
        id: The name of the claim. One that ends in `-corrected` is shown beside its printed form.
        work: The citation of the publication, with which reports open.
        source: Where the statement is published (default: `belongs_to`).
        belongs_to: The name of the source's statement, such as "Lemma 10". Reports count the claims
            that share it as one statement.
        role: "printed" for that statement as its authors assert it, "reading" for an interpretation
            or a stronger form, or "repair". A reading refutes nothing. The default is "repair" if
            `id` ends in `-corrected`, and otherwise "printed".
        main_result: Whether that statement is a main result of the source.
        latex: The statement as a formula.
        quantity: The name of the inequality's left side, such as "‖E‖" or "the largest degree"
            (default: its source text in the function's `return`, if that is short).
        premises: Predicates of the model, by their text. A cell that fails one is `not-applicable`.
        requirements: Predicates for conditions that the source gives only up to a constant, such as
            a strong signal. A cell that fails one is evaluated, but never counts against it.
        failure_probability: The violation probability that the statement allows, as a number or a
            function of the model. If omitted, the statement promises probability 1 − o(1) only.
        deterministic: Whether the statement allows no violation at all.
        expectation: Whether the inequality is about the mean of its left side, as in E[x] ≤ y. Pass
            the statistic's `floor` and `ceiling` to the comparison.
        asymptotic: False if a bound on a mean is asserted at every cell that meets its premises,
            and not only for a large n. A failure then refutes it.
        for_all: The numeric settings for which the statement allows any value, such as ε in "for
            every ε". They are axes of every row, and a failure at any value counts against it.
        law: A function `(model) -> Exact`, which may decide a row without sampling.
        constant_limit: A function of the model that returns a proven lower bound on the `Constant`
            as n grows with a, b and k fixed, or None.
        exact: Whether the function is itself the law. It then takes the model instead of a trial.
        cell: False if the statement is independent of n, a, b and k. Its law then takes no model.
        model: A custom sampler, `(cell, rng, *, axis=default) -> (adjacency, labels)`. With
            `cell=False` it takes no cell, and its axes are settings of the claim.
        search: The examples among which `falsify` searches for a counterexample.
        caveat: What a `holds` verdict does not cover, such as sets that were not searched.
        rests_on: The ids of the statements that the proof uses.
        erratum: The error in the statement as printed.

    Returns:
        A decorator that replaces the function with a `Claim`.

    Raises:
        InputError: `id` is missing, a keyword or setting is invalid, or two keywords conflict:
            any two of `deterministic`, `failure_probability` and `expectation`, `exact` with `law`,
            `cell=False` with a sampler that takes a cell, `asymptotic=False` without `expectation`,
            or `constant_limit` without a `Constant` and a cell.

    Example:
        >>> from sbmcheck import Cell, Constant, Trial, at_most, claim
        >>> @claim("max-degree", premises={"a > b": lambda model: model.a > model.b})
        ... def max_degree(t, C=Constant(2)):
        ...     '''No degree exceeds C times the mean degree.'''
        ...     return at_most(t.adjacency.sum(axis=1).max(), C * t.model.mean_degree)
        >>> max_degree(Trial(Cell(50, 20, 4))).violated
        False
    """
    if callable(id):
        raise InputError('a claim needs an id, as in @claim("max-degree")')
    if unknown_keywords := declaration.keys() - Declaration.__annotations__:
        raise make_unknown_name_error(
            f"keyword of the claim {id}:", min(unknown_keywords), Declaration.__annotations__
        )

    def declare_claim(function: ClaimFunction) -> Claim:
        # Stacked decorators declare several claims about one function.
        function = function.function if isinstance(function, Claim) else function
        return retain_in_module(Claim(id, function, **declaration), key=id)

    return declare_claim
