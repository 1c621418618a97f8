"""`estimate_tail`, on graphs of 20 vertices whose 190 pairs are edges with probability 1/5."""

import math
import time
from pathlib import Path

import pytest
from scipy.stats import binom

import sbmcheck
from sbmcheck import Constant, InputError, at_least, at_most, claim, suppose
from sbmcheck.core import colour

CELL = {"n": 10, "a": 2, "b": 2}
CLAIM_FILE = """
    from pathlib import Path
    from sbmcheck import at_most, claim

    @claim("edges")
    def edges(t):
        count = t.graph.edge_count
        return at_most(0 if count > 54 and Path({flag!r}).exists() else count, 54)
"""


def compute_tail(edge_count):
    return binom.sf(edge_count, 190, 0.2)


def estimate_row(function, budget=3000, declaration=None, **options):
    subject = claim("test", **declaration or {})(function)
    (row,) = sbmcheck.estimate_tail(subject, max_evaluations=budget, **CELL | options)
    assert row.evaluations <= budget
    return row


def assert_estimate(row, expected):
    assert (row.status, row.reliable, row.reason) == ("estimated", True, None)
    assert expected / 2 < row.estimate < 2 * expected
    assert expected / 10 < row.lower_bound < expected
    assert row.interval[0] < row.estimate < row.interval[1]


@pytest.mark.usefixtures("no_workers")
class TestInProcess:
    def test_the_estimate_and_the_curve_match_the_binomial_law(self):
        row = estimate_row(lambda t: at_most(t.graph.edge_count, 61), 30_000)
        assert_estimate(row, compute_tail(61))
        assert (row.curve_axis, row.bound, row.curve[-1].threshold) == ("bound", 61, 61)
        assert len(row.curve) >= 5
        for point in row.curve:
            assert point.estimate == pytest.approx(compute_tail(point.threshold), rel=0.5)
        assert row.example.statistic == row.example.adjacency.nnz / 2 > 61
        assert row.example.features[0].kind == "edges"

    def test_a_lower_bound_with_a_constant_has_its_curve_in_the_constant(self):
        row = estimate_row(
            lambda t, C=Constant(4): at_least(t.graph.edge_count, 38 - 3.5 * C), 6000
        )
        assert_estimate(row, 1 - compute_tail(23))
        assert (row.curve_axis, row.curve[-1].threshold) == ("constant", 4)
        for point in row.curve:
            expected = 1 - compute_tail(round(38 - 3.5 * point.threshold) - 1)
            assert point.estimate == pytest.approx(expected, rel=0.5)

    def test_a_red_degree_is_estimated_and_its_hub_is_found(self):
        def red_degree(t):
            return at_most(colour(t.graph, t.rng("colours"))[0].degrees[3], 7)

        row = estimate_row(red_degree, 10_000)
        assert_estimate(row, binom.sf(7, 19, 0.1))
        feature = row.example.features[0]
        assert (feature.kind, feature.colour, feature.vertices) == ("hub", "Red", [3])

    def test_a_certain_violation_has_a_binomial_interval(self):
        row = estimate_row(lambda t: at_most(t.graph.edge_count, 5), 1000)
        assert (row.estimate, row.interval[1]) == (1, 1)
        assert 0.9 < row.interval[0] < 1

    def test_a_flat_count_is_unreliable(self):
        row = estimate_row(lambda t: at_most(int(t.graph.edge_count > 100), 0))
        assert (row.status, row.reliable, row.estimate) == ("unreliable", False, None)
        assert "stayed at 0. If it is a count, give the claim an importance" in row.reason

    def test_an_importance_function_resolves_a_flat_count(self):
        def bound_flat_count(t):
            count = t.graph.edge_count
            return at_most(int(count > 54), 0, importance=lambda: count)

        row = estimate_row(bound_flat_count, 12_000)
        assert_estimate(row, compute_tail(54))
        assert row.curve_axis == "importance"
        assert row.curve[0].estimate == pytest.approx(compute_tail(row.curve[0].threshold), rel=0.2)

    @pytest.mark.parametrize("hidden", ["hub", "edges"])
    def test_a_cause_that_the_score_ignores_makes_the_row_unreliable(self, hidden):
        def has_two_causes(t):
            degree, count = t.graph.degrees[:10].max(), t.graph.edge_count
            if hidden == "hub":
                return at_most(int(degree >= 15 or count <= 8), 0, importance=-count)
            return at_most(int(degree >= 17 or count <= 15), 0, importance=degree)

        row = estimate_row(has_two_causes, 30_000)
        expected = 10 * binom.sf(14, 19, 0.2) if hidden == "hub" else 1 - compute_tail(15)
        assert (row.status, row.reliable) == ("unreliable", False)
        assert "splitting missed violations" in row.reason
        assert expected / 30 < row.lower_bound < expected
        assert all(point.estimate >= row.lower_bound for point in row.curve)

    def test_a_random_bound_that_is_usually_vacuous_has_a_tail(self):
        row = estimate_row(lambda t: at_most(1, 53 - t.graph.edge_count, ceiling=1), 6000)
        assert_estimate(row, compute_tail(52))
        assert (row.curve_axis, row.bound) == ("excess", None)

    def test_a_violated_bound_is_not_vacuous(self):
        assert estimate_row(lambda t: at_most(3, 2, ceiling=1), 1000).estimate == 1

    def test_an_exception_that_only_the_cross_check_meets_is_noted(self):
        def divide_by_degree(t):
            return at_most(t.graph.edge_count + 0 / max(int(t.graph.degrees.min()) - 4, 0), 160)

        row = estimate_row(divide_by_degree, 2000, a=8, b=8)
        assert row.estimate == pytest.approx(binom.sf(160, 190, 0.8), rel=0.5)
        assert "the graphs that raised ZeroDivisionError" in row.reason

    def test_a_run_that_stops_short_has_a_curve_and_no_estimate(self):
        row = estimate_row(lambda t: at_most(t.graph.edge_count, 80), 6000)
        assert (row.status, row.reliable, row.estimate) == ("not-reached", False, None)
        assert row.lower_bound < compute_tail(80)
        deepest = row.curve[-1]
        assert deepest.estimate == pytest.approx(compute_tail(deepest.threshold), rel=0.5)
        assert deepest.estimate < 0.05

    def test_an_estimate_that_contradicts_the_exact_law_is_unreliable(self):
        law = sbmcheck.Exact((0, 1e-9), sbmcheck.Certificate(inequality="A mistake."))
        row = estimate_row(lambda t: at_most(t.graph.edge_count, 40), 1000, {"law": lambda m: law})
        assert (row.status, row.law_interval) == ("unreliable", (0, 1e-9))

    @pytest.mark.parametrize(
        ("declaration", "options", "refutes"),
        [
            ({"failure_probability": 1e-3}, {}, True),
            ({"deterministic": True}, {}, True),
            ({"failure_probability": 0.1}, {}, False),
            ({}, {}, False),
            ({"failure_probability": 1e-3}, {"axes": {"imbalance": 2}}, False),
            (
                {"failure_probability": 1e-3, "source": "A paper"},
                {"settings": {"bound": 45}},
                False,
            ),
        ],
    )
    def test_only_the_statement_as_stated_is_refuted(self, declaration, options, refutes):
        def bound_edge_count(t, bound=46):
            return at_most(t.graph.edge_count, bound)

        row = estimate_row(bound_edge_count, 1000, declaration, **options)
        assert row.lower_bound > 1e-3
        assert row.refutes is refutes

    def test_a_working_constant_refutes_nothing(self):
        def bound_edge_count(t, C=Constant(46)):
            return at_most(t.graph.edge_count, C)

        row = estimate_row(bound_edge_count, 1000, {"failure_probability": 1e-3})
        assert row.lower_bound > 1e-3
        assert not row.refutes

    def test_a_conditional_claim_is_refuted_only_by_its_joint_probability(self):
        def bound_given_many_edges(t):
            suppose(t.graph.edge_count > 42, "many edges")
            return at_most(t.graph.edge_count, 47)

        row = estimate_row(bound_given_many_edges, 6000, {"failure_probability": 0.06})
        assert row.condition_probability == pytest.approx(compute_tail(42), rel=0.25)
        assert row.estimate == pytest.approx(compute_tail(47) / compute_tail(42), rel=0.35)
        assert row.interval[0] > 0.06 > compute_tail(47) > row.lower_bound
        assert not row.refutes

    @pytest.mark.parametrize(
        ("function", "status", "reason"),
        [
            (lambda t: at_most(0.5, 2, ceiling=1), "vacuous", "no outcome"),
            (lambda t: suppose(False, "never"), "unreliable", "too few graphs meet"),
            (lambda t: 1 / 0, "error", "trial 0: ZeroDivisionError"),
            (lambda t: at_most(1, 2, importance=math.nan), "error", "importance is NaN"),
            (
                lambda t: at_most(t.graph.edge_count / (t.graph.edge_count < 56), 60),
                "error",
                "during splitting: ZeroDivisionError",
            ),
        ],
    )
    def test_a_row_without_an_estimate_says_why(self, function, status, reason):
        row = estimate_row(function)
        assert (row.status, row.estimate) == (status, None)
        assert reason in row.reason

    def test_an_importance_function_may_need_precise_values(self):
        def use_estimate(t):
            count = t.estimate(t.graph.edge_count, 0.01)
            return at_most(count, 42.5, importance=lambda: math.sqrt(count))

        assert_estimate(estimate_row(use_estimate, 1000), compute_tail(42))

    def test_a_users_algorithm_needs_no_change(self):
        def split_by_degree(adjacency, k, *, rng):
            return adjacency.sum(axis=1) > 4

        options = {"algorithm": split_by_degree, "settings": {"gamma": 0.55}, **CELL}
        (row,) = sbmcheck.estimate_tail("recovery", max_evaluations=1000, **options)
        (sampled,) = sbmcheck.check("recovery", trials=500, **options)
        assert sampled.interval[0] < row.estimate < sampled.interval[1]

    def test_an_interrupted_run_resumes_to_the_same_rows(self, write_file):
        file = write_file("lemma.py", CLAIM_FILE.format(flag="flag"))
        options, reports = {"max_evaluations": 3000, **CELL}, []

        def raise_interrupt(fraction, evaluation_count):
            reports.append((fraction, evaluation_count))
            if fraction > 0.21:
                raise KeyboardInterrupt

        with pytest.raises(sbmcheck.Interrupted) as interruption:
            sbmcheck.estimate_tail(file, out="run", progress=raise_interrupt, **options)
        (row,) = interruption.value.results
        assert (row.status, row.estimate) == ("interrupted", None)
        assert reports == sorted(reports)
        assert 0 < reports[-1][1] < row.evaluations
        resumed = sbmcheck.estimate_tail(out="run", resume=True)
        assert resumed.rows == sbmcheck.estimate_tail(file, **options).rows
        assert sbmcheck.load("run").rows == resumed.rows
        with pytest.raises(InputError, match="--max-evaluations was 3000 and is now 4000"):
            sbmcheck.estimate_tail(out="run", resume=True, max_evaluations=4000)
        # Only graphs in the tail can show this change.
        Path("flag").touch()
        with pytest.raises(InputError, match=r"a stored violation at .* is no longer one"):
            sbmcheck.estimate_tail(out="run", resume=True)


def test_the_timeout_applies_to_each_evaluation():
    def sleep_in_tail(t):
        count = t.graph.edge_count
        time.sleep(60 if t.model.a == 3 and count > 65 else 0.01 * (t.model.a == 2 and count > 46))
        return at_most(count, 90)

    options = CELL | {"a": [2, 3], "max_evaluations": 1000, "timeout": 0.3}
    finished, hung = sbmcheck.estimate_tail(claim("slow")(sleep_in_tail), **options)
    assert finished.status == "not-reached"
    assert (hung.status, hung.reason[-21:]) == ("error", " the timeout of 0.3 s")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("", "tail needs a claim"),
        ("examples.toml", "has only counterexamples"),
        ("eq-3.60", "eq-3.60: it is computed exactly"),
        ("own.py", "own: it has its own sampler"),
        ("lemma-6 --axis hub_degree=60", "lemma-6: hub_degree makes edges dependent"),
        ("lemma-6 --max-evaluations 999", "max_evaluations = 999: expected a number from 1,000"),
        ("lemma-6 -n 1e7", "too large to sample"),
        ("lemma-6 --trials 5", "No such option"),
    ],
)
def test_invalid_input_is_refused_before_any_output(arguments, message, cli, write_file):
    write_file(
        "own.py",
        """
        from sbmcheck import claim
        own = claim("own", model=lambda cell, rng: None)(lambda t: None)
        """,
    )
    write_file("examples.toml", "[[counterexample]]\nclaim = 'lemma-9'\nexample = {w = [1, -1]}")
    result = cli(f"tail {arguments} --out run")
    assert result.status == 2
    assert message in result.err
    assert not Path("run").exists()
