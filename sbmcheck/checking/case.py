"""Cases: one claim, with its settings, at one cell. All calls into a claim's code are here."""

import json
import math
import reprlib
from collections.abc import Callable, Hashable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from functools import cached_property, wraps
from numbers import Real
from typing import Any, Concatenate

import numpy as np
from numpy.typing import NDArray
lazy from scipy.sparse import csr_array

from sbmcheck.authoring.algorithm import Algorithm
from sbmcheck.authoring.bounds import (
    Bound,
    ConditionNotMet,
    normalize_mean_term,
    validate_constant_source,
)
from sbmcheck.authoring.cell import Cell, normalize_number
from sbmcheck.authoring.claim import Claim, Finding
from sbmcheck.authoring.constant import Constant
from sbmcheck.authoring.exact import Exact
from sbmcheck.authoring.precision import InsufficientPrecision
from sbmcheck.authoring.randomness import seed_generators
from sbmcheck.authoring.settings import (
    Settings,
    call_with_model,
    select_settings,
    serialize_settings,
)
from sbmcheck.authoring.trial import Trial, create_fast_trial
from sbmcheck.authoring.trial_input import BoundSampler, Sampler
from sbmcheck.checking.records import (
    BOUND,
    CEILING,
    FLAGS,
    FLOOR,
    GAVE_UP,
    MET,
    STATISTIC,
    TIGHTNESS,
    UNMET_RECORD,
    VACUOUS,
    VIOLATED,
)
from sbmcheck.core.hub_rarity import compute_hub_rarity
from sbmcheck.core.model import Model
from sbmcheck.engine.batch import Metadata, Records
from sbmcheck.reporting.labels import OTHER_MODEL_MEANING
from sbmcheck.results.hubs import HubEvent
from sbmcheck.results.row import Counterexample, RowIdentity
from sbmcheck.user_code import CodeReference

# Approximate eigenvalues may differ by their stated accuracy between versions of the solver.
RELATIVE_TOLERANCE = 2e-3


def format_case_key(claim_id: str, cell: object, settings: object, example: object = None) -> str:
    """Return the store's key for the JSON values of a case."""
    fields = {"claim": claim_id, "cell": cell, "settings": settings, "example": example}
    return json.dumps(fields, sort_keys=True)


def format_row_key(row: RowIdentity) -> str:
    """Return the store's key for the trials of `row`."""
    cell = {"n": row.n, "a": row.a, "b": row.b, "k": row.k, "axes": row.cell_axes}
    return format_case_key(row.claim, cell if row.n else None, row.settings)


def _run_in_scope[**P, R](
    method: Callable[Concatenate[Case, P], R],
) -> Callable[Concatenate[Case, P], R]:
    """Decorate a method that calls the claim's code, so that its imports resolve in its project."""

    @wraps(method)
    def call_method(case: Case, /, *args: P.args, **kwargs: P.kwargs) -> R:
        with case.enter_scope():
            return method(case, *args, **kwargs)

    return call_method


@dataclass(frozen=True, eq=False)
class Case:
    """The input of one row. It implements the engine's `Measurement` protocol."""

    reference: CodeReference[Claim]
    cell: Cell | None
    settings: Settings
    example: dict[str, Any] | None = None
    """A candidate counterexample, which is evaluated instead of any trials."""
    variables: Mapping[str, float] = frozendict()
    """The settings and free variables that the grid gives as axes. They are not part of `key`."""

    @property
    def claim(self) -> Claim:
        return self.reference.get_object()

    @property
    def identity(self) -> dict[str, Any]:
        """The values of the fields of `RowIdentity`."""
        cell = self.cell.to_json() if self.cell else {"axes": {}}
        cell["axes"] |= self.own_axes
        settings = serialize_settings(self.settings)
        return {"claim": self.claim.id, **cell, "own_axes": [*self.own_axes], "settings": settings}

    @cached_property
    def own_axes(self) -> dict[str, float]:
        """`variables`, and then the claim's other parameters, except for the model's axes."""
        claim = self.claim
        parameters = (
            {} if self.example else {name: self.settings[name] for name in claim.parameters}
        )
        return {
            name: normalize_number(value)
            for name, value in {**self.variables, **parameters}.items()
            if name not in claim.model_axes
        }

    @property
    def working_constant(self) -> float:
        """The value of the claim's `Constant`, which it must have."""
        assert self.claim.constant_name
        return float(self.settings[self.claim.constant_name].value)

    def with_constant(self, value: float) -> Case:
        """Return a copy whose `working_constant` is `value`."""
        assert self.claim.constant_name
        return replace(self, settings={**self.settings, self.claim.constant_name: Constant(value)})

    @property
    def group_key(self) -> Hashable:
        return self.cell or frozendict(self.own_axes)

    @cached_property
    def key(self) -> str:
        """The case's key in a store."""
        cell = self.cell.to_json() if self.cell else None
        return format_case_key(self.claim.id, cell, serialize_settings(self.settings), self.example)

    @property
    def user_code(self) -> dict[str, CodeReference[Any]]:
        """The user code that the case runs: the claim under "", and algorithms by setting name."""
        algorithms = {
            name: value.reference
            for name, value in self.settings.items()
            if isinstance(value, Algorithm) and not value.is_built_in
        }
        return algorithms if self.reference.is_built_in else {"": self.reference} | algorithms

    @property
    def is_built_in(self) -> bool:
        return not self.user_code

    @property
    def is_in_thesis_model(self) -> bool:
        return self.claim.model is None and not (self.cell and self.cell.axes)

    @property
    def is_in_own_model(self) -> bool:
        """Whether the graphs are those of the statement: its custom sampler's, or the thesis's."""
        return bool(self.claim.model) or self.is_in_thesis_model

    def interpret_failure(self, unmet_requirement: str | None) -> Finding | None:
        """Return what a conclusive failure of this case shows about the source, if anything."""
        if self.example is not None:
            return self.claim.interpret_counterexample(self.settings)
        is_asserted = self.is_in_own_model and unmet_requirement is None
        return self.claim.interpret_failure(self.settings) if is_asserted else None

    @property
    def sampler(self) -> Sampler | None:
        """The claim's custom sampler, if any. Reading it also loads all of the user code."""
        for reference in self.user_code.values():
            reference.get_object()
        if (model := self.claim.model) and not self.claim.cell:
            return BoundSampler(model, frozendict(select_settings(model, self.settings, 1)))
        return model

    @property
    def name(self) -> str:
        algorithm_names = [self.settings[setting].name for setting in self.user_code if setting]
        return " with ".join([self.claim.id, *algorithm_names])

    def describe_model(self) -> str | None:
        """Return a one-line description of the case's graphs, or None for the thesis's model."""
        if sampler := self.claim.model:
            description = sampler.__doc__ or getattr(sampler, "__name__", "own model")
            return str(description).strip().splitlines()[0]
        if self.cell and self.cell.axes:
            assignments = ", ".join(f"{name} = {value:g}" for name, value in self.cell.axes)
            return f"{OTHER_MODEL_MEANING}: {assignments}"
        return None

    def describe_graphs(self, metadata: Metadata) -> dict[str, Any]:
        """Return the fields that `CellRow` adds, given the `metadata` of the case's trials."""
        if self.claim.model and self.example is None:
            vertices, mean_degree = metadata.get("model", (None, None))
            sizes = {"vertices": vertices, "mean_degree": mean_degree}
        elif self.cell is None:
            return {}
        else:
            model = self.cell.model
            sizes = {"vertices": model.vertices, "mean_degree": model.mean_degree, "snr": model.snr}
        return sizes | {"model": self.describe_model()}

    def compute_hub_event(self) -> HubEvent | None:
        """Return the rarity of the case's graphs, if `hub_degree` conditions them."""
        if self.claim.model or not (self.cell and self.cell.model.hub_degree):
            return None
        return HubEvent(**compute_hub_rarity(self.cell.model)._asdict())

    def enter_scope(self) -> AbstractContextManager[None]:
        return self.reference.enter_scope()

    def create_trial(self, index: int, seed: int, solver_tolerance: float | None = None) -> Trial:
        return create_fast_trial(self.cell, index, seed, self.sampler, solver_tolerance)

    @_run_in_scope
    def validate_premises(self, model: Model | None) -> None:
        """Raise ConditionNotMet unless the claim and its algorithms apply to `model`."""
        claim = self.claim
        # An example has no cell, so its check states any premise on the cell with `suppose`.
        has_premises = self.example is None or not claim.cell
        if has_premises and (premise := claim.find_unmet_premise(model, self.settings)):
            raise ConditionNotMet(premise)
        # With a custom sampler, k depends on each trial's labels, and `Trial.run` checks it.
        if self.cell and self.cell.k != 2 and not claim.model:
            for value in self.settings.values():
                if isinstance(value, Algorithm) and value.requires_two_blocks:
                    raise ConditionNotMet(f"k = 2, as {value.name} finds two blocks")

    @_run_in_scope
    def find_unmet_requirement(self, model: Model | None) -> str | None:
        """Return the text of a requirement that the case is not known to meet, or None."""
        if self.example is not None:  # It has no cell at which to evaluate them.
            return next(iter(self.claim.requirements), None)
        return self.claim.find_unmet_requirement(model, self.settings)

    @_run_in_scope
    def compute_constant_limit(self, model: Model | None) -> float | None:
        """Return the claim's lower bound on its constant as n grows, if it has one for `model`."""
        if self.claim.constant_limit is None or not self.is_in_own_model:
            return None
        limit = call_with_model(self.claim.constant_limit, model, self.settings)
        if limit is None:
            return None
        if not (isinstance(limit, Real) and math.isfinite(limit)):
            raise ValueError(f"constant_limit returned {limit!r}, expected a finite number or None")
        return max(0.0, float(limit)) or None  # Every constant is positive.

    @_run_in_scope
    def get_stated_probability(self, model: Model | None) -> float | None:
        """Return the violation probability that the statement allows, if it states one."""
        return self.claim.get_stated_probability(model, self.settings)

    @_run_in_scope
    def evaluate_law(self, model: Model | None) -> Exact | None:
        """Return the result of the claim's exact law, or None if it has none for `model`."""
        claim = self.claim
        law = claim.function if claim.exact else claim.law
        if law is None or not self.is_in_own_model:
            if claim.exact:
                raise ConditionNotMet("the thesis's own model")
            return None
        result = call_with_model(law, model, self.settings)
        if isinstance(result, Bound):
            validate_constant_source(result, self.settings)
            # One random draw would otherwise refute the statement.
            if result.violated and call_with_model(law, model, self.settings)[:2] != result[:2]:  # type: ignore[index]
                raise ValueError("an exact claim or law gave two different results at one cell")
            return Exact.from_bound(result)
        if isinstance(result, Exact) and claim.expectation and {*result.interval} - {0, 1}:
            raise ValueError(
                f"a bound on a mean is true or false, but the law gave {result.interval}"
            )
        if isinstance(result, Exact) or (result is None and not claim.exact):
            return result
        raise TypeError(f"the law returned {result!r}, expected an Exact or at_most(...)")

    @_run_in_scope
    def evaluate_example(self) -> tuple[Bound, Counterexample | None]:
        """Return both sides of the inequality at `example`, and the counterexample if it is one."""
        claim, example = self.claim, self.example
        assert example is not None
        file = self.reference.name.rpartition(":")[0]
        selector = f"{file}:{claim.id}" if file.endswith(".py") else claim.id
        search = claim.restrict_search(self.settings)
        outcome = search.evaluate_example(example, self.settings)
        return outcome, search.confirm_counterexample(selector, example, self.settings)

    @_run_in_scope
    def sample_graph(self, trial: Trial) -> tuple[csr_array, NDArray[np.integer]]:
        """Return the adjacency matrix and the true labels of `trial`."""
        return trial.adjacency, trial.labels

    @_run_in_scope
    def _measure_graph_size(self, trial: Trial) -> list[float]:
        return [trial.model.vertices, trial.model.mean_degree]

    @_run_in_scope
    def evaluate_trial(self, trial: Trial) -> Bound:
        """Evaluate the claim on `trial`, more precisely if numerical error could decide it."""
        if self.claim.expectation:  # Every trial's numerical error would bias a mean.
            trial = trial.precise_trial
        outcome = self._call_until_decided(trial)
        if not isinstance(outcome, Bound):
            value = reprlib.repr(outcome)
            raise TypeError(f"the claim returned {value}, expected at_most(statistic, bound)")
        validate_constant_source(outcome, self.settings)
        if self.claim.constant_name and math.isnan(outcome.required_constant_range[1]):
            raise TypeError(f"the bound must be built from {self.claim.constant_name}")
        return normalize_mean_term(outcome) if self.claim.expectation else outcome

    @cached_property
    def _arguments(self) -> Settings:
        return select_settings(self.claim.function, self.settings, 1)

    def _call_until_decided(self, trial: Trial) -> Bound | Exact:
        try:
            outcome = self._call_claim(trial)
        except (InsufficientPrecision, Exception) as error:
            # Code that requires a built-in float, such as numba's, raises on an Estimate.
            is_imprecise = isinstance(error, InsufficientPrecision) or trial.input.has_estimates
            if trial.precise or not is_imprecise:
                raise
        else:
            is_suspect = (
                isinstance(outcome, Bound) and outcome.violated and self._must_confirm(trial)
            )
            return self._call_claim(trial.precise_trial) if is_suspect else outcome
        return self._call_until_decided(trial.get_refined_trial())

    def _call_claim(self, trial: Trial) -> Bound | Exact:
        if self.reference.is_built_in:
            return self.claim.function(trial, **self._arguments)
        seed_generators(trial.input.streams.derive_seed("claim"))
        return self.claim.function(trial.create_isolated_view(), **self._arguments)

    def _must_confirm(self, trial: Trial) -> bool:
        """Return whether a violation on `trial` must be confirmed in float64.

        The approximate solver can miss an eigenvalue, and one violation can refute a statement
        that has a stated probability.
        """
        return self.claim.states_probability and not trial.precise

    def measure_trial(self, trial: Trial, metadata: Metadata) -> Sequence[float]:
        """Evaluate the claim on `trial`, and return the trial's record."""
        if trial.sampler and trial.index == 0:
            metadata["model"] = self._measure_graph_size(trial)
        try:
            outcome = self.evaluate_trial(trial)
        except ConditionNotMet as condition:
            metadata.setdefault("condition", str(condition))
            return UNMET_RECORD + (math.nan, math.nan) * self.claim.expectation
        metadata.setdefault("relation", outcome.relation)
        flags = MET + VIOLATED * outcome.violated + VACUOUS * outcome.vacuous
        flags += GAVE_UP * outcome.gave_up
        constant_range = outcome.required_constant_range
        record = flags, outcome.statistic, outcome.bound, outcome.tightness, *constant_range
        return (*record, outcome.floor, outcome.ceiling) if self.claim.expectation else record

    def match_records(self, first: Records, second: Records) -> NDArray[np.bool]:
        columns = [STATISTIC, BOUND, *(FLOOR, CEILING) * self.claim.expectation]
        left, right = (records[:, columns] for records in (first, second))
        is_close = np.isclose(left, right, rtol=RELATIVE_TOLERANCE, atol=0, equal_nan=True)
        matches: NDArray[np.bool] = is_close.all(axis=1) & (first[:, FLAGS] == second[:, FLAGS])
        return matches

    def get_severity(self, records: Records) -> Records:
        return np.nan_to_num(records[:, TIGHTNESS], nan=-math.inf)
