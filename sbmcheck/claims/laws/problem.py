"""The interface of exact laws: a problem at one cell, its certificate, and its limit as n grows."""

import math
import re
from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache, wraps
from typing import Any, NamedTuple, Protocol

from sbmcheck import Bound, Certificate, Exact, Model, Search, at_least, at_most, suppose
from sbmcheck.claims.common import K_BLOCKS, TWO_BLOCKS, Premises
from sbmcheck.claims.examples import strategies
from sbmcheck.claims.examples.evaluation import DEFAULT_N, build_valid_model
from sbmcheck.stats.binomial import BinomialSum
from sbmcheck.stats.bounds import UNDERFLOW_THRESHOLD, ProbabilityBounds, format_exp, safe_log
from sbmcheck.stats.snippets import build_script

# At this block size, a binomial's masses are within a relative 1e-20 of their Poisson limit at any
# count up to 1e20. So the code for finite n also computes the limit.
LIMIT_BLOCK_SIZE = 10**60
# exp overflows just above this exponent. A bound that large on a fraction is vacuous.
MAX_EXPONENT = 700


class LimitModel(Model):
    """A model that skips validation, so that n may exceed the maximum of `Model`."""

    def __post_init__(self) -> None:
        pass


class Exponential(NamedTuple):
    """The number factor·exp(power), in a form that cannot underflow."""

    factor: float
    power: float

    @property
    def value(self) -> float:
        return self.factor * math.exp(min(self.power, MAX_EXPONENT))

    @property
    def log(self) -> float:
        return safe_log(self.factor) + self.power


class Limit(NamedTuple):
    """Both sides of a statement in the limit of large n, where the statistic concentrates."""

    name: str
    statistic: ProbabilityBounds
    log_bound: float
    is_lower_bound: bool = False
    """Whether the statement says that the statistic is at least the bound."""
    is_fraction: bool = True
    """Whether the statistic is at most 1, which makes a bound of 1 or more vacuous."""

    def compute_outcome(self) -> Bound:
        """Compare the bound with the statistic's endpoint that favours the statement.

        Logarithms are compared if the bound is outside the range of a float.
        """
        favourable = self.statistic.log_high if self.is_lower_bound else self.statistic.log_low
        sides = favourable, self.log_bound
        if safe_log(UNDERFLOW_THRESHOLD) < self.log_bound < MAX_EXPONENT:
            sides = math.exp(favourable), math.exp(self.log_bound)
        return at_least(*sides) if self.is_lower_bound else at_most(*sides)

    def __str__(self) -> str:
        comparison = (
            f"As n grows with a and b fixed, the limit of {self.name} is {self.statistic}, "
            f"against a bound of {format_exp(self.log_bound)}."
        )
        if not self.compute_outcome().violated:
            return comparison
        return f"{comparison} So a large enough n violates the bound, even if a smaller n meets it."


class Problem(Protocol):
    """A statement at one cell."""

    def compute_law(self) -> Exact:
        """Return bounds on the violation probability at this cell, with a certificate."""

    def compute_limit(self) -> Limit:
        """Return both sides in the limit. The problem's model must be a `LimitModel`."""


type ProblemFactory = Callable[..., Problem]
"""Takes a model, and the claim's settings that its signature names."""


def evaluate_law(make_problem: ProblemFactory, model: Model, **settings: Any) -> Exact:
    """Solve the problem at `model`. The result refutes only if the limit violates the bound."""
    exact = make_problem(model, **settings).compute_law()
    limit = compute_limit(make_problem, model, **settings)
    certificate = exact.certificate.model_copy(update={"limit": str(limit)})
    return replace(exact, certificate=certificate, refutes=limit.compute_outcome().violated)


def compute_limit(make_problem: ProblemFactory, model: Model, **settings: Any) -> Limit:
    """Return the problem's limit as n grows, at the a, b and k of `model`."""
    return _compute_cached_limit(make_problem, make_limit_model(model), **settings)


@lru_cache(maxsize=4096, typed=True)
def _compute_cached_limit(make_problem: ProblemFactory, model: Model, **settings: Any) -> Limit:
    """Rows that differ only in n share the limit, which costs as much as the law."""
    return make_problem(model, **settings).compute_limit()


def make_limit_model(model: Model) -> LimitModel:
    return LimitModel(LIMIT_BLOCK_SIZE * model.k, model.a, model.b, model.k)


def make_exact_law(make_problem: ProblemFactory) -> Callable[..., Exact]:
    """Return a claim's `law`, with the signature of `make_problem` so that settings bind to it."""
    return wraps(make_problem)(
        lambda model, **settings: evaluate_law(make_problem, model, **settings)
    )


def make_two_block_search(make_problem: ProblemFactory, premises: Premises = TWO_BLOCKS) -> Search:
    """Return a search over a and b for a violation in the limit, with k = 2."""
    return _make_limit_search(make_problem, strategies.two_block_rates, premises)


def make_k_block_search(make_problem: ProblemFactory) -> Search:
    """Return a search over a, b and k ≥ 3 for a violation in the limit."""
    return _make_limit_search(make_problem, strategies.k_block_rates, K_BLOCKS)


def _make_limit_search(
    make_problem: ProblemFactory, strategy: object, premises: Premises
) -> Search:
    """Return a search of the limit: a single graph cannot refute a probabilistic statement."""

    @wraps(make_problem)
    def check(a: float, b: float, k: int = 2, **settings: Any) -> Bound:
        model = build_valid_model(premises, DEFAULT_N, a, b, k, **settings)
        limit = compute_limit(make_problem, model, **settings)
        suppose(limit.log_bound < 0 or not limit.is_fraction, "a bound below 1")
        return limit.compute_outcome()

    return Search(strategy, check)


class CertificateBuilder:
    """Records each step of a computation, so that the certificate always matches the result."""

    def __init__(self) -> None:
        self.distributions: dict[str, str] = {}
        self.tails: dict[str, float | None] = {}
        self.lines: list[str] = []
        self.print_lines: list[str] = []
        self.variables_by_formula: dict[str, ProbabilityBounds] = {}

    def add_distribution(self, description: str, distribution: BinomialSum) -> BinomialSum:
        """List `distribution` in the certificate, and return it."""
        self.distributions[description] = str(distribution)
        return distribution

    def add_result(
        self, name: str, description: str, bounds: ProbabilityBounds
    ) -> ProbabilityBounds:
        """Call `add_variable`, and also list the value in the certificate and print it."""
        variable = self.add_variable(name, description, bounds)
        if variable.formula == name:
            self._add_outputs(name, description, bounds)
        return variable

    def add_variable(
        self, name: str, description: str, bounds: ProbabilityBounds
    ) -> ProbabilityBounds:
        """Assign the formula of `bounds` to `name` in the snippet, unless it has a variable.

        Returns the same bounds, with the variable's name as their formula.
        """
        if bounds.formula.isidentifier():
            return bounds
        if bounds.formula not in self.variables_by_formula:
            self.lines += [f"# {description}", f"{name} = {bounds.formula}"]
            self.variables_by_formula[bounds.formula] = bounds._replace(formula=name)
        return self.variables_by_formula[bounds.formula]

    def _add_outputs(self, name: str, description: str, bounds: ProbabilityBounds) -> None:
        """Output the variable `name` as one value if `bounds` determine it, or else as a pair."""
        if bounds.value is not None:
            is_pair = any(re.search("chernoff|berry_esseen|np.array", line) for line in self.lines)
            outputs = {description: (bounds.value, f"np.max({name})" if is_pair else name)}
        elif bounds.high <= UNDERFLOW_THRESHOLD and bounds.formula.startswith("np.exp(chernoff("):
            # The value underflows, so the snippet prints its logarithm.
            log_formula = bounds.formula.removeprefix("np.exp(").removesuffix(")")
            self.lines[-1:] = [f"log_{name} = {log_formula}", f"{name} = np.exp(log_{name})"]
            outputs = {
                f"log of {description}, at least": (bounds.log_low, f"log_{name}[0]"),
                f"log of {description}, at most": (bounds.log_high, f"log_{name}[1]"),
            }
        else:
            outputs = {
                f"{description}, at least": (bounds.low, f"np.min({name})"),
                f"{description}, at most": (min(bounds.high, 1), f"min(1, np.max({name}))"),
            }
        for label, (value, formula) in outputs.items():
            self.add_output(label, value, formula)

    def add_output(self, label: str, value: float, formula: str) -> None:
        """List `value` in the certificate, and print the `formula` that reproduces it."""
        self.tails[label] = value if math.isfinite(value) else None
        self.print_lines.append(f'print("{label}:", {formula})')

    def add_interval(
        self, satisfied: ProbabilityBounds, violated: ProbabilityBounds
    ) -> tuple[float, float]:
        """Return the violation probability's interval, from upper bounds on both outcomes."""
        satisfied = self.add_variable("kept", "P(no violation) is at most", satisfied)
        violated = self.add_variable("violated", "P(violation) is at most", violated)
        endpoints = f"max(0, 1 - np.max({satisfied.formula})), min(1, np.max({violated.formula}))"
        self.lines.append(f"low, high = {endpoints}")
        self.print_lines.append('print("violation probability:", low, high)')
        low = math.nextafter(1 - satisfied.high, 0) if satisfied.high else 1.0
        return max(0.0, low), min(1.0, violated.high)

    def build(self, inequality: str, threshold: float | None = None) -> Certificate:
        """Return the certificate, with `inequality` as the text of its argument."""
        return Certificate(
            distributions=self.distributions,
            threshold=threshold,
            tails=self.tails,
            inequality=inequality,
            snippet=build_script([*self.lines, "", *self.print_lines]),
        )
