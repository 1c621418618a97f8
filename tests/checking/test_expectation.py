"""Claims about a mean, against distributions whose mean is known."""

import math
from pathlib import Path

import numpy as np
import pytest
from scipy.stats import binom

import sbmcheck
from sbmcheck import Constant, at_least, at_most, claim, equal_to, suppose
from sbmcheck.checking.expectation import MeanTest

pytestmark = pytest.mark.usefixtures("forked_workers", "no_workers")
UNIT_RANGE = {"floor": 0, "ceiling": 1}


def check_mean(function, keywords=None, **options):
    declared = claim("mean", cell=False, expectation=True, **keywords or {})(function)
    (row,) = sbmcheck.check(declared, **options)
    return row


def build_test(values, bound, floor, ceiling, alpha=0.05):
    records = np.zeros((len(values), 8))
    records[:, 1], records[:, [2, 6, 7]] = values, (bound, floor, ceiling)
    return MeanTest(records, alpha)


@pytest.mark.parametrize(
    ("compare", "bound", "limits", "verdict", "reason"),
    [
        (at_most, 0.6, UNIT_RANGE, "holds", None),
        (at_most, 0.4, UNIT_RANGE, "fails", None),
        (at_least, 0.4, UNIT_RANGE, "holds", None),
        (at_least, 0.6, UNIT_RANGE, "fails", None),
        (equal_to, 0.6, UNIT_RANGE, "fails", None),
        (equal_to, 0.5, UNIT_RANGE, "inconclusive", "not that it equals it"),
        (at_most, 0.6, {"ceiling": 1}, "holds", None),
        (at_most, 0.4, {"floor": 0}, "fails", None),
        (at_most, 0.6, {"floor": 0}, "inconclusive", "without ceiling="),
        (at_most, 0.4, {"ceiling": 1}, "inconclusive", "without floor="),
        (at_least, 0.4, {"ceiling": 1}, "inconclusive", "without floor="),
        (at_most, 0.9, {}, "inconclusive", "without ceiling="),
        (at_most, 1, UNIT_RANGE, "vacuous", "no outcome"),
        (at_most, 0, UNIT_RANGE, "fails", None),
    ],
)
def test_verdicts_on_a_uniform_variable(compare, bound, limits, verdict, reason):
    row = check_mean(lambda t: compare(t.rng().random(), bound, **limits), max_trials=300)
    assert (row.verdict, row.interval, row.curve, row.refutes) == (verdict, None, None, False)
    assert reason in row.reason if reason else row.reason is None
    low, high = row.mean_interval
    assert (low is None, high is None) == ("floor" not in limits, "ceiling" not in limits)
    assert (low or 0) < 0.5 < (high or 1)


def test_a_rare_large_value_is_never_certified():
    """The variable is 1,000 with probability 0.001, so its mean is 1."""

    def bound_mean(t):
        return at_most(1000 * (t.rng().random() < 0.001), 0.5, floor=0, ceiling=1000)

    assert check_mean(bound_mean).verdict == "inconclusive"
    # The exact chance of `holds`, summed over many more trial counts than a run looks at.
    chance = 0
    for size in np.geomspace(29, 200_000, 80).astype(int):
        for count in range(20):
            values = np.repeat([0, 1000], [size - count, count])
            if build_test(values, 0.5, 0, 1000).decide_verdict("≤") != "holds":
                break
            chance += binom.pmf(count, size, 0.001)
    assert 0 < chance < 1e-3


def test_a_rare_large_value_refutes_its_bound_with_enough_trials():
    values = np.repeat([0, 1000], [99_900, 100])
    assert build_test(values, 0.5, 0, 1000).decide_verdict("≤") == "fails"


@pytest.mark.parametrize("probability", [0.02, 0.5])
def test_the_exact_chance_of_a_wrong_verdict_at_any_trial_is_below_alpha(probability):
    """The bound equals a Bernoulli variable's mean, so each decision is on the boundary."""
    masses, chance = np.array([1.0]), 0
    for size in range(1, 161):
        masses = np.convolve(masses, [1 - probability, probability])
        for count in np.flatnonzero(masses > 1e-9):
            test = build_test(np.repeat([0, 1], [size - count, count]), probability, 0, 1, 0.2)
            if test.is_decided:
                chance, masses[count] = chance + masses[count], 0
    assert 0.02 < chance <= 0.2


@pytest.mark.parametrize(("factor", "verdict"), [(1.5, "holds"), (0.1, "fails")])
def test_the_mean_count_of_isolated_vertices(factor, verdict):
    @claim("isolated", expectation=True, asymptotic=False)
    def isolated(t):
        count, size = (t.graph.degrees == 0).sum(), t.model.vertices
        return at_most(count, factor * size * math.exp(-t.model.d), floor=0, ceiling=size)

    (row,) = sbmcheck.check(isolated, n=20, a=1.5, b=0.5)
    assert (row.verdict, row.refutes) == (verdict, verdict == "fails")
    assert (
        row.mean_interval[0]
        < 40 * (1 - 1.5 / 20) ** 19 * (1 - 0.5 / 20) ** 20
        < row.mean_interval[1]
    )


@pytest.mark.parametrize(
    ("compare", "make_bound", "invert"),
    [
        (at_most, lambda C: C * 0.1 + 0.2, lambda mean: (mean - 0.2) / 0.1),
        (at_most, lambda C: C.map(lambda C: math.exp(-1 / C)), lambda mean: -1 / math.log(mean)),
        (at_least, lambda C: 1 / C, lambda mean: 1 / mean),
    ],
)
def test_the_certified_constant_is_the_image_of_the_interval(compare, make_bound, invert):
    def bound_mean(t, C=Constant(1)):
        return compare(t.rng().random(), make_bound(C), **UNIT_RANGE)

    row = check_mean(bound_mean, trials=200)
    assert row.verdict == "fails"
    assert [row.constant.low, row.constant.high] == pytest.approx(
        sorted(map(invert, row.mean_interval))
    )


def test_a_condition_gives_the_conditional_mean():
    def bound_mean(t):
        suppose((x := t.rng().random()) > 0.5, "x > 1/2")
        return at_most(x, 0.65, **UNIT_RANGE)

    row = check_mean(bound_mean, precision=0.1)
    assert (row.verdict, row.judged < row.trials) == ("fails", True)
    assert 0.65 < row.mean_interval[0] < 0.75 < row.mean_interval[1] <= row.mean_interval[0] + 0.1


def test_rounding_is_no_evidence():
    row = check_mean(lambda t: at_most(0.1 + 0.2, 0.3, floor=0.3, ceiling=1), trials=30)
    assert row.verdict == "inconclusive"


@pytest.mark.parametrize(
    ("bound_mean", "cause"),
    [
        (lambda t: at_most(2 * t.rng().random(), 0.9, **UNIT_RANGE), "above ceiling=1"),
        (lambda t: at_most(t.rng().normal(), 0.9, floor=0), "below floor=0"),
        (lambda t: at_most(math.inf, 0.9, floor=0), "has no mean"),
        (lambda t: at_most(0.5, t.rng().random(), **UNIT_RANGE), "the bound of a mean must be"),
        (lambda t: at_most(x := t.rng().random(), 0.1, floor=0, ceiling=x), "the ceiling of a"),
        (
            lambda t: [at_most, at_least][t.index % 2](t.rng().random(), 0.9, **UNIT_RANGE),
            "the relation of a mean must be",
        ),
    ],
)
def test_a_false_range_or_a_random_bound_is_an_error(bound_mean, cause):
    row = check_mean(bound_mean)
    assert (row.verdict, cause in row.reason) == ("error", True)


@pytest.mark.parametrize(
    "keywords",
    [
        {"expectation": True, "deterministic": True},
        {"expectation": True, "failure_probability": 0},
        {"asymptotic": False},
    ],
)
def test_contradictory_keywords_are_refused(keywords):
    with pytest.raises(sbmcheck.InputError, match="expectation=True"):
        claim("mean", **keywords)(lambda t: at_most(0, 1))


@pytest.mark.parametrize(("exponent", "verdict"), [(0.072, "holds"), (0.4, "fails")])
def test_equation_3_61_is_sampled_in_agreement_with_its_law(exponent, verdict):
    options = {"n": 1005, "a": 30, "b": 4, "settings": {"exponent": exponent}}
    (exact,) = sbmcheck.check("eq-3.61", **options)
    (sampled,) = sbmcheck.check("eq-3.61", method="sample", trials=400, **options)
    assert (exact.method, sampled.method) == ("exact", "sample")
    assert exact.verdict == sampled.verdict == verdict
    assert sampled.bound == pytest.approx(exact.bound)
    assert sampled.mean_interval[0] < exact.statistic.mean < sampled.mean_interval[1]
    assert abs(sampled.statistic.mean - exact.statistic.mean) < 4 * sampled.statistic.se


MEAN_FILE = """
from sbmcheck import Constant, at_most, claim

@claim("mean", cell=False, expectation=True, for_all=["p"])
def mean(t, p=0.5, C=Constant(1)):
    return at_most(float(t.rng().random() < p), C * 0.3, floor=0, ceiling=1)
"""


def test_a_mean_is_resumed_replayed_and_exported(cli, write_file):
    write_file("mean.py", MEAN_FILE)
    command = "check mean.py --axis p=0.2,0.45 --json"
    assert cli(f"{command} --max-trials 30 --out run").json["rows"][0]["verdict"] == "inconclusive"
    rows = cli("check --out run --resume --max-trials 2000 --json").json["rows"]
    assert rows == cli(command).json["rows"]
    assert [row["verdict"] for row in rows] == ["holds", "fails"]
    assert "its mean is ≤ 0.3" in cli("replay run mean --axis p=0.2").out
    low, high = rows[0]["mean_interval"]
    interval = sbmcheck.formatting.format_interval(low, high)
    assert interval in cli("report run").out
    for extension, text in {"md": interval[1:-1], "xml": interval, "csv": str(high)}.items():
        cli(f"report run --out rows.{extension}")
        assert text in Path(f"rows.{extension}").read_text(encoding="utf-8")
    results = sbmcheck.load("run")
    assert interval[1:-1].replace(" ", "") in results.render_export("tex").replace(" ", "")
    assert results.to_dataframe()["mean_interval.high"][0] == high
    assert len(results.get_trials("mean")) == sum(row["trials"] for row in rows)
    assert "bounds a mean" in cli("tail mean.py").err


def test_a_frontier_brackets_the_true_mean(cli, write_file):
    write_file("mean.py", MEAN_FILE)
    line = "frontier mean.py --over p=0.1:0.6 --max-cells 8 --max-trials 400 --json"
    (crossing,) = cli(line).json["crossings"]
    assert (crossing["below"], crossing["above"]) == ("holds", "fails")
    assert crossing["low"] < 0.3 < crossing["high"]


def test_a_bound_that_seldom_varies_refutes_nothing():
    def compare_means(t):
        x, y = t.rng().random(2)
        return at_most(x, 30 * (y < 0.02), **UNIT_RANGE)

    rows = [check_mean(compare_means, {"asymptotic": False}, seed=seed) for seed in range(4)]
    assert {row.verdict for row in rows} == {"error"}


def test_an_interrupted_mean_resumes_to_the_same_rows(write_file):
    def raise_interrupt(fraction, outcome_count):
        if outcome_count >= 50:
            raise KeyboardInterrupt

    file, options = write_file("mean.py", MEAN_FILE), {"axes": {"p": 0.2}}
    with pytest.raises(sbmcheck.Interrupted) as interruption:
        sbmcheck.check(file, out="run", progress=raise_interrupt, **options)
    (row,) = interruption.value.results
    assert (row.verdict, row.mean_interval[0] < 0.2 < row.mean_interval[1]) == (
        "inconclusive",
        True,
    )
    assert sbmcheck.check(out="run", resume=True).rows == sbmcheck.check(file, **options).rows
