"""Check bounds on spectral community detection in stochastic block models."""

lazy from sbmcheck.authoring.algorithm import Algorithm
lazy from sbmcheck.authoring.bounds import Bound, at_least, at_most, equal_to, suppose, tends_to
lazy from sbmcheck.authoring.cell import Cell
lazy from sbmcheck.authoring.claim import Claim, claim
lazy from sbmcheck.authoring.constant import Constant
lazy from sbmcheck.authoring.exact import Exact
lazy from sbmcheck.authoring.search import Search
lazy from sbmcheck.authoring.trial import Trial, per_trial
lazy from sbmcheck.checking.check import check
lazy from sbmcheck.checking.results import Results
lazy from sbmcheck.checking.selection import list_claims
lazy from sbmcheck.core.model import Model
lazy from sbmcheck.errors import InputError, Interrupted
lazy from sbmcheck.falsification.falsify import falsify
lazy from sbmcheck.falsification.results import Falsification
lazy from sbmcheck.frontiers.frontier import frontier
lazy from sbmcheck.frontiers.results import Frontier
lazy from sbmcheck.graphs import read_graph, write_graph
lazy from sbmcheck.partitioning.clustering import partition
lazy from sbmcheck.partitioning.results import Partition, Sample
lazy from sbmcheck.partitioning.sampling import sample
lazy from sbmcheck.rare_events.estimation import estimate_tail
lazy from sbmcheck.rare_events.results import TailResults, TailRow
lazy from sbmcheck.regression.baseline import TrialFailed, baseline
lazy from sbmcheck.regression.baseline_file import Baseline
lazy from sbmcheck.regression.compare import compare
lazy from sbmcheck.regression.replay import replay_comparison
lazy from sbmcheck.regression.results import Comparison, ComparisonReplay, ComparisonRow
lazy from sbmcheck.reporting.exports.claim_figures import ClaimFigure, ClaimFigures
lazy from sbmcheck.results.row import Certificate, Row
lazy from sbmcheck.results.statement import Erratum, Statement
lazy from sbmcheck.saved_runs.diff import diff_runs
lazy from sbmcheck.saved_runs.diff_results import Change, Diff
lazy from sbmcheck.saved_runs.load import load
lazy from sbmcheck.saved_runs.replay import replay
lazy from sbmcheck.saved_runs.replay_results import Replay
lazy from sbmcheck.saved_runs.report import Report, report

__all__ = [
    "Algorithm",
    "Baseline",
    "Bound",
    "Cell",
    "Certificate",
    "Change",
    "Claim",
    "ClaimFigure",
    "ClaimFigures",
    "Comparison",
    "ComparisonReplay",
    "ComparisonRow",
    "Constant",
    "Diff",
    "Erratum",
    "Exact",
    "Falsification",
    "Frontier",
    "InputError",
    "Interrupted",
    "Model",
    "Partition",
    "Replay",
    "Report",
    "Results",
    "Row",
    "Sample",
    "Search",
    "Statement",
    "TailResults",
    "TailRow",
    "Trial",
    "TrialFailed",
    "at_least",
    "at_most",
    "baseline",
    "check",
    "claim",
    "compare",
    "diff_runs",
    "equal_to",
    "estimate_tail",
    "falsify",
    "frontier",
    "list_claims",
    "load",
    "partition",
    "per_trial",
    "read_graph",
    "replay",
    "replay_comparison",
    "report",
    "sample",
    "suppose",
    "tends_to",
    "write_graph",
]
