"""Settings and free variables as axes."""

import math
import re
import shlex

import numpy as np
import pytest

import sbmcheck
from sbmcheck import Algorithm, Constant, at_most, claim
from sbmcheck.reporting.constants import summarize_constant
from sbmcheck.reporting.figures import build_figures
from sbmcheck.reporting.summaries import RunSummary

pytestmark = pytest.mark.usefixtures("forked_workers", "no_workers")

RATIO_FILE = """
from sbmcheck import at_most, claim

@claim("ratio", cell=False, deterministic=True, premises={"m > 0": lambda m: m > 0})
def ratio(t, m=100, d=10, n=1):
    assert type(m) is type(d) is int
    return at_most(n * d / m, 0.15)
"""


def get_axes(rows):
    return [row["axes"] for row in rows]


def test_settings_are_axes_without_a_cell(cli, write_file):
    write_file("ratio.py", RATIO_FILE)
    rows = cli("check ratio.py --axis m=50,200 --axis d=m/5,10 --out run --json").json["rows"]
    assert get_axes(rows) == [{"m": 50, "d": 10}, {"m": 200, "d": 40}, {"m": 200, "d": 10}]
    assert [(row["n"], row["verdict"]) for row in rows] == [
        (None, "fails"),
        (None, "fails"),
        (None, "holds"),
    ]
    results = sbmcheck.load("run")
    assert [row.settings["d"] for row in results.select_rows(m=200)] == [40, 10]
    assert list(results.to_dataframe()["axes.d"]) == [10, 40, 10]
    assert re.search(r"^m & d & verdict", results.render_export("tex").replace("$", ""), re.M)
    for text in (str(results), results.render_export("md"), results.render_export("tex")):
        assert not re.search("vertices|Vertices|SNR|no cell|thesis|block", text)
    (again,) = cli(
        shlex.join(shlex.split(results.get_check_command(results[1]))[1:]) + " --json"
    ).json["rows"]
    assert again == rows[1]
    assert cli("replay run ratio --axis m=200 --axis d=m/5 --json").json["statistic"] == 0.2


def test_expressions_use_fixed_settings_and_a_setting_may_be_named_n(cli, write_file):
    write_file("ratio.py", RATIO_FILE)
    rows = cli("check ratio.py --set m=40 --axis d=m/10 -n 1,2 --json").json["rows"]
    assert get_axes(rows) == [{"n": 1, "d": 4}, {"n": 2, "d": 4}]
    assert [row["statistic"]["max"] for row in rows] == [0.1, 0.2]


def test_a_resume_adds_values_of_a_setting(cli, write_file):
    write_file("ratio.py", RATIO_FILE)
    cli("check ratio.py --out run")
    cli("check --out run --resume --axis m=50")
    rows = cli("check --out run --resume --axis m=400 --json").json["rows"]
    assert get_axes(rows) == [{"m": 100}, {"m": 50}, {"m": 400}]
    assert cli("check --out run --resume --json").json["rows"] == rows


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("check ratio.py --axis mm=5", "unknown axis 'mm'. Did you mean 'm'?"),
        ("check ratio.py --axis m=5 --set m=6", "m is given twice"),
        ("check ratio.py --axis m=d --axis d=m", "in terms of themselves"),
        ("check lemma-10 -n 100 -a 30 -b 5 --axis alpha=5", "unknown axis 'alpha'"),
        ("check corollary-3 -n 100 -a 30 -b 5 --axis C=0,1", "expected a positive number"),
        ("frontier ratio.py --over a=1:5", "unknown axis of ratio: 'a'"),
        ("frontier ratio.py --over m=1:5 --set m=3", "m is given twice"),
        ("frontier markov --over a=1:5", "no axis to search along"),
    ],
)
def test_an_axis_without_effect_is_refused(cli, write_file, arguments, cause):
    write_file("ratio.py", RATIO_FILE)
    result = cli(arguments)
    assert (result.status, cause in result.err) == (2, True)


def test_a_free_variable_labels_its_rows_and_changes_no_graph():
    options = {"n": 30, "b": 2, "trials": 90}
    results = sbmcheck.check("corollary-3", a="alpha*log(2*n)/2", axes={"alpha": [5, 9]}, **options)
    assert [row.axes for row in results] == [{"alpha": 5}, {"alpha": 9}]
    assert results[1].a == pytest.approx(4.5 * math.log(60))
    (plain,) = sbmcheck.check("corollary-3", a=results[1].a, **options)
    assert (results[1].statistic, results[1].model) == (plain.statistic, None)
    assert len(results.get_trials("corollary-3")) == 180


def test_an_axis_applies_only_to_the_claims_that_have_it():
    results = sbmcheck.check(
        "eq-3.60", "lemma-5*", n=1e9, a=400, b=4, method="exact", axes={"exponent": [0.05, 0.06]}
    )
    assert [row.claim for row in results if row.axes] == ["eq-3.60"] * 2
    assert len(results) == len(results.claims) + 1 > 2


def test_another_value_of_a_printed_number_does_not_count_against_the_source():
    results = sbmcheck.check(
        "lemma-10", n=1e15, a=100, b=4, axes={"exponent": [0.05, 0.072, 0.3, 0.4]}
    )
    assert [row.verdict for row in results] == ["holds", "holds", "fails", "fails"]
    assert not any(row.refutes for row in results)
    summary = RunSummary(results)
    assert summary.statements[0].status.label == "holds"
    assert [each.title for each in summary.variations] == ["Lemma 10 (exponent varied)"]


@pytest.mark.parametrize(("for_all", "refutes"), [(["x"], True), ([], False)])
def test_only_a_quantified_setting_refutes_at_any_value(for_all, refutes):
    @claim("small", source="Lemma 1", cell=False, deterministic=True, for_all=for_all)
    def small(t, x=1):
        return at_most(x, 2)

    (row,) = sbmcheck.check(small, settings={"x": 3})
    assert (row.verdict, row.refutes, row.axes) == ("fails", refutes, {"x": 3} if refutes else {})


@pytest.mark.parametrize("name", ["y", "C", "n", "label"])
def test_for_all_names_a_numeric_setting(name):
    with pytest.raises(sbmcheck.InputError, match="for_all"):
        claim("c", for_all=[name])(lambda t, x=1, n=2, label="", C=Constant(1): at_most(x, C))


def test_a_frontier_finds_the_best_exponent_of_lemma_10():
    frontier = sbmcheck.frontier("lemma-10", over="exponent=0.04:0.08", n=1e18, a=400, b=4)
    (crossing,) = frontier.crossings
    assert (crossing.below, crossing.above) == ("holds", "fails")
    # At this n, γ is its mean, so the bound 2·exp(−exponent·s) meets it at the crossing.
    best = math.log(2 / frontier[0].expected) * 404 / 396**2
    assert crossing.low < best < crossing.high < 1.011 * crossing.low
    assert "The verdict on Lemma 10 changes once as exponent goes" in str(frontier)


def test_a_frontier_over_an_integer_setting_or_a_free_variable(cli, write_file):
    write_file("ratio.py", RATIO_FILE)
    (crossing,) = cli("frontier ratio.py --over m=10:100 --json").json["crossings"]
    assert (crossing["low"], crossing["high"], crossing["at"]) == (66, 67, {})
    line = "frontier lemma-10 --over x=1:20 -a 10*x -b 2*x --json"
    (crossing,) = cli(line).json["crossings"]
    # The bound falls below 1 where 0.072·(16/3)·x = log 2.
    assert crossing["low"] < math.log(2) / 0.384 < crossing["high"]


def sample_path(rng, *, size=10):
    """A path."""
    return np.eye(size, k=1) + np.eye(size, k=-1), np.arange(size) < rng.integers(1, size)


def test_a_sampler_without_a_cell_has_its_parameters_as_axes():
    def split_evenly(adjacency, k, *, rng):
        return np.arange(adjacency.shape[0]) % k

    @claim("path", source="Lemma 1", cell=False, model=sample_path, deterministic=True)
    def path(t, size, algorithm=Algorithm(split_evenly)):
        assert t.adjacency.shape == (size, size)
        return at_most(len(t.run(algorithm).labels), 8)

    results = sbmcheck.check(path, axes={"size": [6, 12]})
    assert [(row.n, row.vertices, row.refutes) for row in results] == [
        (None, 6, False),
        (None, 12, True),
    ]
    assert "Graphs: A path." in str(results)
    assert "†" not in str(results)
    # Partition needs p and q, which are measured on the graph.
    (row,) = sbmcheck.check(path, algorithm="partition")
    assert (row.verdict, row.statistic.mean) == ("fails", 10)


def test_a_setting_named_like_the_samplers_axis_follows_it():
    @claim("path", model=lambda cell, rng, size=10: sample_path(rng, size=int(size)))
    def path(t, size=10):
        return sbmcheck.equal_to(t.model.vertices, size)

    (row,) = sbmcheck.check(path, axes={"size": 6})
    assert (row.verdict, row.axes, row.own_axes) == ("holds", {"size": 6}, [])


def test_maps_and_trends_use_the_independent_axes():
    @claim("product")
    def product(t, C=Constant(6)):
        return at_most(t.model.a * (1 + t.rng().random() / 100), C * t.model.b)

    axes = {"x": [1, 2, 3], "y": [1, 2, 4]}
    summary = RunSummary(sbmcheck.check(product, n=100, a="x*y*b", b="y", axes=axes))
    (claim_summary,) = summary.claim_summaries
    figures = {figure.name: figure for figure in build_figures(claim_summary, summary)}
    assert {"map n=100, k=2", "mean by x", "mean by y"} <= figures.keys()
    assert [figures["map n=100, k=2"].spec["encoding"][each]["title"] for each in "xy"] == [
        "x",
        "y",
    ]
    trends = {(each.axis, each.series): each for each in summarize_constant(claim_summary).trends}
    assert len(trends) == 6
    assert 2.9 < trends["x", "n=100, k=2, y=4"].low <= 3 <= trends["x", "n=100, k=2, y=4"].high


def test_a_trend_never_joins_rows_that_differ_in_a_second_axis():
    @claim("diagonal", cell=False, premises={"x = y": lambda x, y: x == y})
    def diagonal(t, x=1, y=1, C=Constant(6)):
        return at_most(x + t.rng().random(), C)

    (summary,) = RunSummary(
        sbmcheck.check(diagonal, axes={"x": [1, 2], "y": [1, 2]})
    ).claim_summaries
    assert summarize_constant(summary).trends == []


def test_rows_that_differ_in_the_constant_certify_the_smallest_value():
    @claim("uniform", cell=False, expectation=True)
    def uniform(t, C=Constant(1)):
        return at_most(t.rng().random(), C / 10, floor=0, ceiling=1)

    results = sbmcheck.check(uniform, axes={"C": [1, 6, 9]})
    (summary,) = RunSummary(results).claim_summaries
    assert summarize_constant(summary).high == results[1].constant.high < results[2].constant.high


def test_the_default_k_of_a_cell_is_no_setting():
    @claim("dimension", cell=False, for_all=["k"])
    def dimension(t, k=50):
        return at_most(k, 100)

    results = sbmcheck.check(dimension, "eq-3.60", n=1e9, a=400, b=4)
    assert results[0].settings == {"k": 50}
