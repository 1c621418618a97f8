"""The result of an exact law."""

import math
from dataclasses import dataclass
from typing import get_args

from sbmcheck.authoring.bounds import Bound
from sbmcheck.results.row import Certificate, Relation


@dataclass(frozen=True)
class Exact:
    """The result of an exact law: bounds on the violation probability, found without sampling.

    Return one from the function given as `@claim(law=...)`, or from a claim with `exact=True`. To
    build it, compute rigorous bounds on the probability that a trial violates the inequality, and
    explain them in a `Certificate`, of which only `inequality` is required. If nothing is random,
    return `at_most(...)` instead. A `law` that does not apply to a cell may return None.

    Args:
        interval: Lower and upper bounds on the violation probability. Use equal bounds for a known
            probability, and (0, 1) if the law gives no information.
        certificate: The derivation of `interval`, which reports show.
        bound: The right side of the inequality.
        statistic: The left side or its mean, if the law gives it.
        relation: `"≤"`, `"≥"` or `"="`.
        expected: The exact mean error rate, if the law gives it.
        vacuous: Whether every possible statistic satisfies the bound.
        refutes: Whether a failure at this cell refutes the statement, as when the limiting
            distribution also violates the bound.
        required_constant: The smallest `Constant` for which the inequality holds, if it is known.
        never_exercised: Whether the statistic is almost surely zero, which tests nothing.
        is_fallback: Whether the method "auto" uses the law only where trials do not fit in memory,
            as for a law that is too coarse to certify a constant.

    Raises:
        ValueError: `interval` does not satisfy 0 ≤ low ≤ high ≤ 1, or `relation` is unknown.
        TypeError: `certificate` is not a `Certificate`.

    Example:
        >>> from sbmcheck import Certificate, Exact, Model, at_least, claim
        >>> def compute_law(model):
        ...     probability = (1 - model.p) ** (model.n - 1) * (1 - model.q) ** model.n
        ...     certificate = Certificate(
        ...         distributions={"degree": "Bin(n − 1, p) + Bin(n, q)"},
        ...         inequality="The degree is 0 only if each of its independent edges is absent.",
        ...     )
        ...     return Exact((probability, probability), certificate, bound=1, relation="≥")
        >>> @claim("not-isolated", premises={"k = 2": lambda m: m.k == 2}, law=compute_law)
        ... def not_isolated(t):
        ...     return at_least(t.adjacency[[0]].sum(), 1)
        >>> round(not_isolated.law(Model(100, 3, 1)).interval[1], 4)
        0.0179
    """

    interval: tuple[float, float]
    certificate: Certificate
    bound: float | None = None
    statistic: float | None = None
    relation: Relation = "≤"
    expected: float | None = None
    vacuous: bool = False
    refutes: bool = False
    required_constant: float = math.nan
    never_exercised: bool = False
    is_fallback: bool = False

    def __post_init__(self) -> None:
        if not 0 <= self.interval[0] <= self.interval[1] <= 1:
            raise ValueError(f"interval must satisfy 0 ≤ low ≤ high ≤ 1, got {self.interval}")
        if self.relation not in get_args(Relation):
            raise ValueError(f"relation must be one of {get_args(Relation)}, got {self.relation!r}")
        if not isinstance(self.certificate, Certificate):
            raise TypeError(f"certificate must be a Certificate, got {self.certificate!r}")

    @classmethod
    def from_bound(cls, outcome: Bound, certificate: Certificate | None = None) -> Exact:
        """Return the law of a non-random `outcome`, whose violation probability is 0 or 1."""
        probability = float(outcome.violated)
        return cls(
            interval=(probability, probability),
            certificate=certificate or Certificate(inequality="Both sides are computed directly."),
            bound=outcome.bound,
            statistic=outcome.statistic,
            relation=outcome.relation,
            vacuous=outcome.vacuous,
            required_constant=outcome.required_constant_range[1],
        )
