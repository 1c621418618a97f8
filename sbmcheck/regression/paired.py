"""The comparison of one candidate at one cell: its stopping rule, its verdict and its row."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from sbmcheck.engine.batch import Outcomes, Records
from sbmcheck.engine.stopping import GroupSequentialRule
from sbmcheck.formatting import round_up
from sbmcheck.regression.baseline_file import round_scores
from sbmcheck.regression.measurement import PairedMeasurement, describe_failure, split_scores
from sbmcheck.regression.metrics import Metric, Scores, Values, compute_means
from sbmcheck.regression.recorded_base import RecordedBase
from sbmcheck.regression.results import ComparisonParameters, ComparisonRow, Loss, Timing, Verdict
from sbmcheck.regression.timing import SpeedRule
from sbmcheck.stats.paired import PairedRule

MAX_LISTED_LOSSES = 5
# A small plot cannot resolve more bins.
PLOT_BIN_COUNT = 40
INTERRUPTED_REASON = "interrupted"


class Decision(NamedTuple):
    """A cell's verdict, with the interval for the mean loss that supports it."""

    verdict: Verdict
    interval: tuple[float, float]
    reason: str | None
    trials_needed: int | None = None


@dataclass(frozen=True)
class PairedScores:
    """Both algorithms' scores on the same graphs."""

    base: Scores
    candidate: Scores
    metric: Metric

    @cached_property
    def losses(self) -> Values:
        return self.metric.compute_losses(self.base, self.candidate)

    def find_worst_losses(self) -> list[Loss]:
        """Return the trials with the largest positive losses, in descending order."""
        indices = np.argsort(-self.losses, kind="stable")[:MAX_LISTED_LOSSES].tolist()
        return [
            Loss(trial=index, **self.compute_means(slice(index, index + 1)))
            for index in indices
            if self.losses[index] > 0
        ]

    def compute_means(self, trials: slice = slice(None)) -> dict[str, Any]:
        """Return the fields of `MetricPairs`, as means over `trials`."""
        base, candidate = (
            Scores(*(values[trials] for values in scores)) for scores in (self.base, self.candidate)
        )
        return compute_means(base, "base_") | compute_means(candidate, "candidate_")

    def bin_pairs(self) -> list[tuple[float, float, int]]:
        """Return (base's value, candidate's value, graph count) for each non-empty bin."""
        pairs = np.column_stack(list(map(self.metric.get_values, (self.base, self.candidate))))
        bin_width = self._choose_bin_width(pairs)
        indices, counts = np.unique(np.round(pairs / bin_width), axis=0, return_counts=True)
        return list(zip(*(indices * bin_width).T.tolist(), counts.tolist(), strict=True))

    def bin_differences(self) -> list[tuple[float, float, int]]:
        """Return (lower edge, upper edge, graph count) for each non-empty bin of differences."""
        differences = self.metric.sign * self.losses
        bin_width = self._choose_bin_width(differences)
        # One bin is centered on zero.
        indices, counts = np.unique(np.round(differences / bin_width), return_counts=True)
        edges = np.add.outer(indices, [-0.5, 0.5]) * bin_width
        return list(zip(*edges.T.tolist(), counts.tolist(), strict=True))

    def _choose_bin_width(self, values: Values) -> float:
        """Return an odd multiple of 1/vertex_count, which puts no error rate on a bin's edge."""
        vertex_count = self.candidate.vertices.max()
        return float(np.ptp(values) * vertex_count // (2 * PLOT_BIN_COUNT) * 2 + 1) / vertex_count


class CellResult(NamedTuple):
    row: ComparisonRow
    scores: PairedScores | None = None
    timing: Timing | None = None


@dataclass(frozen=True)
class CellComparison:
    """The comparison of the base and one candidate at one cell."""

    measurement: PairedMeasurement
    recorded_base: RecordedBase | None
    sample_sizes: Sequence[int]
    """The trial counts at which `rule` is evaluated, in ascending order."""
    rule: PairedRule
    speed_rule: SpeedRule

    @property
    def timing_measurement(self) -> PairedMeasurement:
        """The speed gate's own trials, so that the row does not depend on any time."""
        return replace(self.measurement, is_timing=True)

    def create_stopping_rule(self) -> GroupSequentialRule[PairedMeasurement]:
        def should_stop(records: Records) -> bool:
            losses = self._pair_scores(records).losses
            return self.rule.should_stop(self.measurement.metric.create_sample(losses))

        return GroupSequentialRule(self.measurement, self.sample_sizes, should_stop)

    def create_timing_rule(self) -> GroupSequentialRule[PairedMeasurement]:
        return self.speed_rule.create_stopping_rule(self.timing_measurement)

    def build_result(
        self,
        read_outcomes: Callable[[str], Outcomes],
        parameters: ComparisonParameters,
        default_axes: Mapping[str, float],
    ) -> CellResult:
        """Return the result of the stored trials, which `read_outcomes` returns by key."""
        result = self._summarize_outcomes(read_outcomes)
        candidate = parameters.candidates[self.measurement.candidate_index]
        row = result.row.with_default_axes(default_axes)
        row = row.model_copy(update={"candidate": candidate.name})
        if row.worst_trial is not None:
            replay_command = parameters.get_replay_command(row, row.worst_trial)
            row = row.model_copy(update={"replay": replay_command})
        return result._replace(row=row)

    def _summarize_outcomes(self, read_outcomes: Callable[[str], Outcomes]) -> CellResult:
        rules = [self.create_stopping_rule()]
        if self.speed_rule.max_slowdown:
            rules.append(self.create_timing_rule())
        all_outcomes = [read_outcomes(rule.measurement.key) for rule in rules]
        graph_fields = self.measurement.describe_graphs(all_outcomes[0].metadata)
        create_row = partial(ComparisonRow, **graph_fields)
        records = []
        for rule, outcomes in zip(rules, all_outcomes, strict=True):
            rule.add_records(outcomes.records)
            records.append(outcomes.records[: rule.trial_count])
            if not rule.is_stopped and outcomes.failure is not None:
                index = rule.measurement.first_trial_index + outcomes.stop
                reason, count = describe_failure(outcomes, index), len(records[0])
                row = create_row(verdict="error", reason=reason, trials=count, worst_trial=index)
                return CellResult(row)
        if not len(records[0]):
            return CellResult(create_row(verdict="inconclusive", reason=INTERRUPTED_REASON))

        scores, sign = self._pair_scores(records[0]), self.measurement.metric.sign
        decision = self._decide_verdict(scores.losses, is_finished=rules[0].is_stopped)
        low, high = decision.interval
        worst_losses = scores.find_worst_losses()
        row = create_row(
            verdict=decision.verdict,
            reason=decision.reason,
            trials=len(scores.losses),
            trials_needed=decision.trials_needed,
            **scores.compute_means(),
            # Any labelling matches at least one vertex, so only giving up misplaces them all.
            base_gave_up=(scores.base.error == 1).sum(),
            candidate_gave_up=(scores.candidate.error == 1).sum(),
            # Adding 0 turns −0 into 0.
            difference=sign * scores.losses.mean() + 0,
            interval=(low, high) if sign > 0 else (-high, -low),
            wins=int((scores.losses < 0).sum()),
            losses=int((scores.losses > 0).sum()),
            worst_losses=worst_losses,
            worst_trial=worst_losses[0].trial if worst_losses else None,
            pairs=scores.bin_pairs(),
            differences=scores.bin_differences(),
        )
        timing = None if self.recorded_base else self.speed_rule.summarize_times(records[-1])
        return CellResult(row, scores, timing)

    def _pair_scores(self, records: Records) -> PairedScores:
        if self.recorded_base:
            base = self.recorded_base.get_scores(self.measurement.grid_cell, records)
            # Equal partitions tie only if both sides are rounded alike.
            (candidate,) = map(round_scores, split_scores(records))
        else:
            base, candidate = split_scores(records)
        return PairedScores(base, candidate, self.measurement.metric)

    def _decide_verdict(self, losses: Values, is_finished: bool) -> Decision:
        create_sample = self.measurement.metric.create_sample
        if not is_finished:
            interval = self.rule.compute_interval(create_sample(losses))
            return Decision("inconclusive", interval, INTERRUPTED_REASON)
        sizes = [size for size in self.sample_sizes if size <= len(losses)]
        samples = [create_sample(losses[:size]) for size in sizes]
        verdict, (low, high) = self.rule.find_final_verdict(samples)
        if verdict == "inconclusive":
            trials_needed = self.rule.estimate_trials_needed(samples[-1])
            reason = self._explain_inconclusive(len(losses), high, trials_needed)
            return Decision(verdict, (low, high), reason, trials_needed)
        if verdict == "same" and low < -self.rule.margin and samples[-1].mean < 0:
            return Decision(verdict, (low, high), "it is not worse, and may be better")
        return Decision(verdict, (low, high), reason=None)

    def _explain_inconclusive(
        self, trial_count: int, upper_bound: float, trials_needed: int | None
    ) -> str:
        reason = (
            f"it may be worse: {trial_count:,} trials can certify a margin of "
            f"{round_up(upper_bound):g}, but not {self.rule.margin:g}"
        )
        if trials_needed:
            reason += f"; about {trials_needed:,} trials would settle it"
        cell = self.measurement.grid_cell
        if self.recorded_base and trial_count == self.recorded_base.cells[cell].trials:
            reason += f", and the baseline holds only {trial_count:,}: record it with more --trials"
        return reason
