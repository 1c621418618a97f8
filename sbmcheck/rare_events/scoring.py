"""Scoring a state by how near it is to violating a claim."""

import math
import sys
from dataclasses import dataclass
from typing import NamedTuple, cast

from sbmcheck.authoring.bounds import Bound, ConditionNotMet
from sbmcheck.authoring.precision import InsufficientPrecision, get_value
from sbmcheck.authoring.trial import Trial
from sbmcheck.checking.case import Case
from sbmcheck.core.model import Model
from sbmcheck.engine.processes import restart_timeout
from sbmcheck.rare_events.states import MarkedGraph, Snapshot, State

VIOLATION = math.inf
"""The rank of a violation. It passes every level, so no score can bias an estimate."""


class Particle(NamedTuple):
    """A state and its evaluation."""

    snapshot: Snapshot
    score: float
    """The claim's importance, or else its excess. It is −∞ if the claim's condition is unmet."""
    outcome: Bound | None

    @property
    def rank(self) -> float:
        """The value that is compared with a level."""
        return VIOLATION if self.outcome is not None and self.outcome.violated else self.score


@dataclass
class Scorer:
    """Evaluates one case on states, and counts the evaluations."""

    case: Case
    seed: int
    solver_tolerance: float | None = None
    evaluation_count: int = 0

    @property
    def model(self) -> Model:
        assert self.case.cell
        return self.case.cell.model

    def score_state(self, state: State) -> Particle:
        restart_timeout()
        self.evaluation_count += 1
        trial = state.create_trial(self.case, self.seed, self.solver_tolerance)
        outcome: Bound | None
        try:
            outcome, score = self._score_trial(trial)
        except ConditionNotMet:
            outcome, score = None, -math.inf
        return Particle(Snapshot(state, cast(MarkedGraph, trial.graph).is_red), score, outcome)

    def _score_trial(self, trial: Trial) -> tuple[Bound, float]:
        outcome = self.case.evaluate_trial(trial)
        importance = outcome.importance
        if callable(importance):
            try:
                with self.case.enter_scope():
                    importance = importance()
            except InsufficientPrecision:
                return self._score_trial(trial.precise_trial)
        score = compute_excess(outcome) if importance is None else get_value(importance)
        if math.isnan(score):
            raise ValueError("importance is NaN, expected a real number")
        return outcome._replace(importance=importance), min(score, sys.float_info.max)


def compute_excess(outcome: Bound) -> float:
    """Return by how much the statistic is on the wrong side of the bound. Negative if it is not."""
    difference = outcome.statistic - outcome.bound
    return {"≤": difference, "≥": -difference, "=": abs(difference)}[outcome.relation]
