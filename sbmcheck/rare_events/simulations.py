"""The tasks that workers run for a row: its pilot, its replicates and its cross-check."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from sbmcheck.authoring.cell import Cell
from sbmcheck.authoring.trial import Trial
from sbmcheck.authoring.trial_input import Sampler
from sbmcheck.checking.case import Case
from sbmcheck.core.sampling import estimate_trial_bytes
from sbmcheck.engine.batch import MeasurementWrapper, Metadata, Outcomes, Simulation
from sbmcheck.engine.session import Session
from sbmcheck.engine.verification import create_stale_error
from sbmcheck.rare_events.budget import CROSS_CHECK_BATCH_COUNT, Budget
from sbmcheck.rare_events.scoring import VIOLATION, Scorer
from sbmcheck.rare_events.splitting import Plan, Replicate, run_pilot, run_replicate
from sbmcheck.rare_events.states import BYTES_PER_EDGE, Snapshot
from sbmcheck.rare_events.tilting import estimate_by_tilting

# The columns of a record. The last ones hold the estimate at each level, and finally that of a
# violation. The metadata hold the plan, or a violation under each trial's index and any error.
EVALUATIONS, CONDITION_FRACTION, FIRST_ESTIMATE = range(3)
# Enough to choose a typical one from.
MAX_STORED_VIOLATIONS = 40


@dataclass(frozen=True, eq=False)
class TailSimulation(Simulation):
    """Base class of the tasks. Each trial is one independent run."""

    name: ClassVar[str]
    case: Case
    budget: Budget

    @property
    def key(self) -> str:
        return json.dumps([self.name, self.case.key])

    @property
    def cell(self) -> Cell:
        assert self.case.cell
        return self.case.cell

    @property
    def sampler(self) -> Sampler | None:
        return self.case.sampler

    @property
    def peak_bytes(self) -> float:
        state_bytes = BYTES_PER_EDGE * self.cell.model.expected_edges
        retained_bytes = self.budget.max_retained_state_count * state_bytes
        return estimate_trial_bytes(self.cell.model) + retained_bytes

    @property
    def trial_count(self) -> int:
        raise NotImplementedError

    def measure_trial(self, trial: Trial, metadata: Metadata) -> Sequence[float]:
        scorer = Scorer(self.case, trial.seed, trial.solver_tolerance)
        result = self.run_once(scorer, trial.rng(f"sbmcheck/tail/{self.name}"))
        if isinstance(result, Plan):
            metadata["plan"] = result.model_dump()
            return [scorer.evaluation_count]
        if result.error:
            metadata.setdefault("error", result.error)
        violation = result.violation
        if violation and violation.outcome is not None and trial.index < MAX_STORED_VIOLATIONS:
            metadata[str(trial.index)] = {
                "snapshot": violation.snapshot.to_text(),
                "statistic": violation.outcome.statistic,
                "bound": violation.outcome.bound,
            }
        return [scorer.evaluation_count, result.condition_fraction, *result.estimates]

    def run_once(self, scorer: Scorer, rng: np.random.Generator) -> Plan | Replicate:
        raise NotImplementedError


class Pilot(TailSimulation):
    name = "pilot"
    trial_count = 1

    def run_once(self, scorer: Scorer, rng: np.random.Generator) -> Plan:
        return run_pilot(scorer, self.budget, rng)


class CrossCheck(TailSimulation):
    name = "cross-check"
    trial_count = CROSS_CHECK_BATCH_COUNT

    def run_once(self, scorer: Scorer, rng: np.random.Generator) -> Replicate:
        return estimate_by_tilting(scorer, self.budget.cross_check_batch_size, rng)


@dataclass(frozen=True, eq=False)
class Replicates(TailSimulation):
    name = "replicates"
    plan: Plan | None = None
    """Only running them needs it."""

    @property
    def trial_count(self) -> int:
        return self.budget.replicate_count

    def run_once(self, scorer: Scorer, rng: np.random.Generator) -> Replicate:
        assert self.plan
        fractions = [stage.survivor_fraction for stage in self.plan.stages]
        sizes = self.budget.allocate_stages(fractions, self.plan.evaluation_count)
        return run_replicate(scorer, self.plan.stages, sizes, rng)


SIMULATION_TYPES = Pilot, Replicates, CrossCheck


def read_plan(pilot: Outcomes) -> Plan | None:
    """Return the stored plan, or None if the pilot has not finished."""
    return Plan.model_validate(pilot.metadata["plan"]) if pilot.stop else None


def read_violations(outcomes: Outcomes) -> dict[int, Metadata]:
    """Return the stored violations, in the order of their trial indices."""
    names = map(str, range(outcomes.stop))
    return {int(name): outcomes.metadata[name] for name in names if name in outcomes.metadata}


@dataclass(frozen=True, eq=False)
class _ViolationCheck(MeasurementWrapper):
    """Its trial i records whether `snapshots[i]` violates the claim."""

    measurement: Case
    snapshots: Sequence[str]

    def measure_trial(self, trial: Trial, metadata: Metadata) -> Sequence[float]:
        state = Snapshot.from_text(self.snapshots[trial.index]).state
        return [Scorer(self.measurement, trial.seed).score_state(state).rank == VIOLATION]


def verify_simulations(cases: Sequence[Case], budget: Budget, session: Session) -> None:
    """Extend the verification of the cases' ordinary trials to their stored simulations.

    Raises:
        InputError: A stored violation is no longer one. Ordinary trials cannot show such a change.
    """
    checks = []
    for case in cases:
        simulations = [create(case, budget) for create in SIMULATION_TYPES]
        # Verification has discarded the ordinary trials of any code that is not reproducible.
        if not session.read_outcomes(case.key).stop:
            for simulation in simulations:
                session.store.discard_outcomes(simulation.key)
        elif session.is_upgraded or not case.is_built_in:
            violations = (
                violation
                for simulation in simulations
                for violation in read_violations(session.read_outcomes(simulation.key)).values()
            )
            checks.append(_ViolationCheck(case, [each["snapshot"] for each in violations]))
    requests = [(check, len(check.snapshots)) for check in checks if check.snapshots]
    for (check, _), outcomes in zip(requests, session.compute_outcomes(requests), strict=True):
        if outcomes.failure is not None or not outcomes.records.all():
            raise create_stale_error(check.measurement, "a stored violation", "is no longer one")
