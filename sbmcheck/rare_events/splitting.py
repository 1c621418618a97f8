"""Multilevel splitting: a small probability as a product of conditional probabilities.

Stage 0 samples from the model. Each later stage runs Markov chains from the survivors of the
previous one, conditioned on a rank above its level, and keeps every state of each chain. The
product of the survivor fractions is unbiased however slowly the chains mix, provided that the
levels and moves are fixed in advance. A pilot run therefore chooses them, and is then discarded.
"""

import math
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, override

import numpy as np

from sbmcheck.rare_events.budget import Budget
from sbmcheck.rare_events.results import CurveAxis
from sbmcheck.rare_events.scoring import VIOLATION, Particle, Scorer
from sbmcheck.rare_events.states import draw_state, redraw_streams, resample_pairs
from sbmcheck.results.base import Record

# For a given number of evaluations, the variance is least at survivor fractions from 0.1 to 0.2,
# and at acceptance rates from 0.3 to 0.4.
TARGET_SURVIVOR_FRACTION = 0.15
TARGET_ACCEPTANCE_RATE = 0.35
# Only a violation has a higher rank.
FINAL_LEVEL = sys.float_info.max

ADAPTATION_RATE = 0.03
# If the bound is out of reach, fewer and larger stages give a longer reliable curve.
KEPT_STAGE_FRACTION = 0.6
# The pilot tries each kind of move at least this often, to measure its effect.
MIN_PILOT_MOVE_PROBABILITY = 0.1


class Kernel(NamedTuple):
    """The proposal distribution of one stage's chains."""

    pair_fraction: float
    """The fraction of the vertex pairs that a graph move resamples."""
    stream_probability: float
    """The probability that a move redraws the other streams instead."""


INITIAL_KERNEL = Kernel(pair_fraction=0.2, stream_probability=MIN_PILOT_MOVE_PROBABILITY)


class Stage(NamedTuple):
    """One factor of the estimate."""

    kernel: Kernel | None
    """None for stage 0, whose states are independent."""
    level: float
    """A state survives the stage if its rank exceeds this."""
    survivor_fraction: float
    """In the pilot."""
    threshold: float | None
    """The level on the curve's axis, or None if it has no value there."""


class Plan(Record):
    """The result of a pilot run. The survivors of its last stage are the violations."""

    stages: list[Stage]
    axis: CurveAxis
    ending: Literal["reached", "stalled", "unmet", "budget"]
    evaluation_count: int
    stalled_value: float | None = None
    """The statistic or score that all of the last stage's states have, if the pilot stalled."""


class Replicate(NamedTuple):
    """The result of one independent run of a plan."""

    estimates: list[float]
    """For each stage, an unbiased estimate of the probability of a rank above its level."""
    condition_fraction: float
    """The fraction of stage 0 that met the claim's condition."""
    violation: Particle | None
    """A random survivor of the last stage."""
    error: str | None = None
    """The first exception that was counted as no violation, which only the cross-check does."""


@dataclass
class ChainRunner:
    """Generates the states of a stage."""

    scorer: Scorer
    rng: np.random.Generator
    kernel: Kernel = INITIAL_KERNEL

    def iter_independent(self, count: int) -> Iterator[Particle]:
        for _ in range(count):
            yield self.scorer.score_state(draw_state(self.scorer.model, self.rng))

    def iter_chains(
        self, survivors: Sequence[Particle], level: float, move_count: int
    ) -> Iterator[Particle]:
        """Yield every state of chains that start at a systematic sample of `survivors`."""
        chain_count = max(1, math.isqrt(move_count))
        offsets = (np.arange(chain_count) + self.rng.random()) / chain_count
        for index in (offsets * len(survivors)).astype(int):
            yield (particle := survivors[index])
            for _ in range(move_count // chain_count):
                is_stream_move = self.rng.random() < self.kernel.stream_probability
                move = self.move_streams if is_stream_move else self.move_graph
                yield (particle := move(particle, level))

    def move_streams(self, particle: Particle, level: float) -> Particle:
        proposal = self.scorer.score_state(redraw_streams(particle.snapshot.state, self.rng))
        return proposal if proposal.rank > level else particle

    def move_graph(self, particle: Particle, level: float) -> Particle:
        model, pair_fraction = self.scorer.model, self.kernel.pair_fraction
        state = resample_pairs(particle.snapshot.state, model, pair_fraction, self.rng)
        proposal = self.scorer.score_state(state)
        return proposal if proposal.rank > level else particle


@dataclass
class AdaptiveChainRunner(ChainRunner):
    """A runner that tunes its kernel as it moves, which biases its survivor fractions."""

    stream_jumps: list[float] = field(default_factory=list)
    graph_jumps: list[float] = field(default_factory=list)

    def run_stage(
        self, survivors: Sequence[Particle], level: float, move_count: int
    ) -> tuple[list[Particle], Kernel]:
        """Return the states, and a kernel that makes each move in proportion to its effect."""
        self.stream_jumps, self.graph_jumps = [], []
        particles = list(self.iter_chains(survivors, level, move_count))
        stream_effect, graph_effect = map(_average_finite, (self.stream_jumps, self.graph_jumps))
        total = stream_effect + graph_effect
        probability = stream_effect / total if total else MIN_PILOT_MOVE_PROBABILITY
        limit = MIN_PILOT_MOVE_PROBABILITY
        self.kernel = Kernel(self.kernel.pair_fraction, min(max(limit, probability), 1 - limit))
        return particles, Kernel(self.kernel.pair_fraction, probability)

    @override
    def move_streams(self, particle: Particle, level: float) -> Particle:
        moved = super().move_streams(particle, level)
        self.stream_jumps.append(abs(moved.score - particle.score))
        return moved

    @override
    def move_graph(self, particle: Particle, level: float) -> Particle:
        moved = super().move_graph(particle, level)
        self.graph_jumps.append(abs(moved.score - particle.score))
        step = ADAPTATION_RATE * ((moved is not particle) - TARGET_ACCEPTANCE_RATE)
        pair_fraction = min(1, self.kernel.pair_fraction * math.exp(step))
        self.kernel = self.kernel._replace(pair_fraction=pair_fraction)
        return moved


def _average_finite(values: Sequence[float]) -> float:
    finite = [value for value in values if value < FINAL_LEVEL]
    return sum(value / len(finite) for value in finite)


def run_pilot(scorer: Scorer, budget: Budget, rng: np.random.Generator) -> Plan:
    """Add stages until one has enough violations, the scores stall, or the budget is spent."""
    runner = AdaptiveChainRunner(scorer, rng)
    particles = list(runner.iter_independent(budget.pilot_size))
    axis = _choose_axis(particles, has_constant=bool(scorer.case.claim.constant_name))
    final_threshold = _get_final_threshold(scorer, particles, axis)
    stages: list[Stage] = []
    kernel: Kernel | None = None

    def create_plan(**fields: Any) -> Plan:
        return Plan(axis=axis, evaluation_count=scorer.evaluation_count, **fields)

    while True:
        level, fraction = _choose_level(np.array([particle.rank for particle in particles]))
        if level == FINAL_LEVEL:
            stages.append(Stage(kernel, level, fraction or 1 / len(particles), final_threshold))
            if fraction:
                return create_plan(stages=stages, ending="reached")
            if particles[0].outcome is None:
                return create_plan(stages=stages, ending="unmet")
            value = _get_threshold(particles[0], "bound" if axis == "constant" else axis)
            return create_plan(stages=stages, ending="stalled", stalled_value=value)
        threshold = _get_threshold(next(each for each in particles if each.rank == level), axis)
        stages.append(Stage(kernel, level, fraction, threshold))
        if len(stages) == budget.max_stage_count:
            *stages, last = stages[: int(KEPT_STAGE_FRACTION * len(stages)) + 1]
            stages.append(Stage(last.kernel, FINAL_LEVEL, 1.0, final_threshold))
            return create_plan(stages=stages, ending="budget")
        survivors = [particle for particle in particles if particle.rank > level]
        particles, kernel = runner.run_stage(survivors, level, budget.pilot_size)


def _choose_level(ranks: np.ndarray) -> tuple[float, float]:
    """Return the level whose survivor fraction is nearest the target, and that fraction."""
    violated_fraction = float(np.mean(ranks == VIOLATION))
    levels, counts = np.unique(ranks, return_counts=True)
    fractions = (len(ranks) - counts.cumsum()[:-1]) / len(ranks)
    if not len(fractions) or violated_fraction >= TARGET_SURVIVOR_FRACTION / 2:
        return FINAL_LEVEL, violated_fraction
    index = np.abs(np.log(fractions / TARGET_SURVIVOR_FRACTION)).argmin()
    if fractions[index] == violated_fraction:
        return FINAL_LEVEL, violated_fraction
    return float(levels[index]), float(fractions[index])


def _choose_axis(particles: Sequence[Particle], has_constant: bool) -> CurveAxis:
    """Return the most familiar quantity of which the score is a monotone function."""
    outcomes = [particle.outcome for particle in particles if particle.outcome is not None]
    if any(outcome.importance is not None for outcome in outcomes):
        return "importance"
    bounds = {(outcome.relation, outcome.bound) for outcome in outcomes}
    if len(bounds) != 1 or outcomes[0].relation == "=":
        return "excess"
    return "constant" if has_constant else "bound"


def _get_threshold(particle: Particle, axis: CurveAxis) -> float | None:
    """Return the position of `particle` on `axis`, or None if it has no finite one."""
    value = particle.score
    if particle.outcome is not None and axis == "bound":
        value = particle.outcome.statistic
    elif particle.outcome is not None and axis == "constant":
        # Required constants are clamped to 0, so 0 does not identify a level.
        value = sum(particle.outcome.required_constant_range) / 2 or math.nan
    return value if abs(value) < FINAL_LEVEL else None


def _get_final_threshold(
    scorer: Scorer, particles: Sequence[Particle], axis: CurveAxis
) -> float | None:
    """Return the position on `axis` at which the claim is violated."""
    if axis == "constant":
        return scorer.case.working_constant
    if axis == "bound":
        return next(
            particle.outcome.bound for particle in particles if particle.outcome is not None
        )
    return 0.0 if axis == "excess" else None


def run_replicate(
    scorer: Scorer, stages: Sequence[Stage], sizes: Sequence[int], rng: np.random.Generator
) -> Replicate:
    """Run `stages`, with at most `sizes[i]` evaluations in stage i."""
    estimates = [0.0] * len(stages)
    estimate, condition_fraction, level = 1.0, 0.0, -math.inf
    survivors: list[Particle] = []
    for index, (stage, size) in enumerate(zip(stages, sizes, strict=True)):
        if stage.kernel is None:
            particles = ChainRunner(scorer, rng).iter_independent(size)
        else:
            particles = ChainRunner(scorer, rng, stage.kernel).iter_chains(survivors, level, size)
        survivors, level, count, met_count = [], stage.level, 0, 0
        for particle in particles:
            count += 1
            met_count += particle.outcome is not None
            if particle.rank > level:
                survivors.append(particle)
        if stage.kernel is None:
            condition_fraction = met_count / count
        if not survivors:
            return Replicate(estimates, condition_fraction, None)
        estimates[index] = estimate = estimate * len(survivors) / count
    return Replicate(estimates, condition_fraction, survivors[rng.integers(len(survivors))])
