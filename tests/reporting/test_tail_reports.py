"""The terminal summary, the page and the exports of `estimate_tail`."""

import csv
import io
import shutil
import subprocess
from xml.etree import ElementTree

import numpy as np
import pytest

import sbmcheck
from sbmcheck import Model, Statement, TailResults, TailRow
from sbmcheck.rare_events.features import select_typical_violation
from sbmcheck.rare_events.results import TailParameters
from sbmcheck.rare_events.states import Snapshot, State, draw_state, replace_neighbours
from sbmcheck.results.row import CurvePoint

MODEL = Model(50, 10, 2)
CLIQUE = list(range(0, 50, 5))


def plant_hub(state, rng):
    return replace_neighbours(state, 3, np.arange(4, 40), rng)


def plant_clique(state, rng):
    pairs = np.array([(u, v) for u in CLIQUE for v in CLIQUE if u < v], np.uint32)
    edges = np.union1d(state.edges, pairs.view(np.uint64))
    return State(edges, edges, 0)


def build_example(plant):
    rng = np.random.default_rng(0)
    snapshots = [Snapshot(plant(draw_state(MODEL, rng), rng), None).to_text() for _ in range(5)]
    violations = [{"snapshot": each, "statistic": 7.9, "bound": 7.8} for each in snapshots]
    return select_typical_violation(violations, np.ones(5), MODEL.blocks, rng)


def build_row(n, estimate, claim="norm", **fields):
    interval = estimate / 1.5, estimate * 1.5
    curve = [
        CurvePoint(threshold=2, estimate=0.1, interval=(0.09, 0.11)),
        CurvePoint(threshold=2.25, estimate=estimate, interval=interval),
    ]
    defaults = {
        **{"a": 10, "b": 2, "k": 2, "vertices": 2 * n, "settings": {"C": 2.25}},
        **{"status": "estimated", "reliable": True, "estimate": estimate, "interval": interval},
        **{"lower_bound": estimate / 2, "curve": curve, "curve_axis": "constant"},
    }
    return TailRow(claim=claim, n=n, **defaults | fields)


def build_results(rows, statement="‖E‖ ≤ C√d.", **fields):
    study = TailParameters(
        seed=0, alpha=0.05, alpha_per_row=0.01, max_evaluations=1000, command="sbmcheck tail"
    )
    claims = [
        Statement(id=claim_id, statement=statement, constant="C", settings={"C": 2.25})
        for claim_id in dict.fromkeys(row.claim for row in rows)
    ]
    return TailResults(study=study, environment={}, claims=claims, rows=rows, **fields)


def format_summary(*rows):
    return " ".join(str(build_results(rows)).split())


@pytest.fixture
def results(unsafe_text):
    rows = [
        build_row(50, 1.05e-9, stated_probability=4.9e-4, example=build_example(plant_hub)),
        build_row(100, 3.8e-12, stated_probability=4.9e-4, law_interval=(0, 1e-3)),
        build_row(50, 1e-3, "=" + unsafe_text, stated_probability=1e-6, refutes=True),
        build_row(50, 1e-3, "broken", status="error", reliable=False, reason=unsafe_text, curve=[]),
    ]
    return build_results(rows, unsafe_text)


@pytest.mark.parametrize(
    ("plant", "unusual"),
    [
        (plant_hub, ("hub", [3])),
        (plant_clique, ("dense-set", CLIQUE)),
        (lambda state, rng: state, None),
    ],
)
def test_a_planted_structure_is_what_sets_a_graph_apart(plant, unusual):
    features = (each for each in build_example(plant).features if each.is_unusual)
    assert next(((each.kind, each.vertices) for each in features), None) == unusual


@pytest.mark.parametrize(
    ("estimates", "trend", "has_caveat"),
    [
        ([1e-3, 1e-5, 1e-9], "falls as n grows", False),
        ([1e-9, 1e-5, 1e-3], "rises as n grows", True),
        ([1e-9, 1e-5, 1e-9], "rises and then falls", False),
        ([1e-5, 2e-5, 4e-5], "rises as n grows", True),
        ([1e-5, 1.2e-5, 0.9e-5], "has no clear trend", True),
    ],
)
def test_a_trend_needs_disjoint_intervals_and_refutes_nothing(estimates, trend, has_caveat):
    text = format_summary(*map(build_row, [50, 100, 200], estimates, strict=True))
    assert f"The probability {trend}" in text
    assert ("does not refute 1 − o(1)" in text) == has_caveat


def test_an_unreliable_estimate_is_not_printed():
    fields = {"status": "unreliable", "reliable": False, "reason": "the cause", "curve": []}
    text = format_summary(build_row(50, 4e-17, **fields))
    assert "Unreliable: the cause." in text
    assert "e-17" not in text


def test_a_working_constant_above_its_stated_probability_is_not_called_refuted():
    text = format_summary(build_row(50, 1e-3, stated_probability=1e-6))
    assert "That refutes nothing, as the statement says only that some C exists" in text
    assert "Refuted" not in text


def test_the_page_draws_every_figure_and_keeps_text_as_text(results, open_page):
    page = open_page(results.render_html())
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    page.wait_for_function("!document.querySelector('.chart:not(.drawn)')")
    captions = [text.splitlines()[0] for text in page.locator("figcaption").all_inner_texts()]
    assert captions[:3] == ["The tail against C", "The probability against n", "A violating graph"]
    assert "stated" in page.locator(".chart").first.text_content()
    assert "a hub of degree" in page.inner_text("summary")
    assert page.locator("img").count() == 0
    assert "<img" not in results._repr_html_()
    page.set_viewport_size({"width": 360, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_text_exports_have_every_row(results):
    records = list(csv.DictReader(io.StringIO(sbmcheck.report(results, "csv").text)))
    assert [float(record["estimate"]) for record in records] == [row.estimate for row in results]
    assert records[1]["law_interval_high"] == "0.001"
    assert records[2]["claim"].startswith("'=")
    tests = ElementTree.fromstring(sbmcheck.report(results, "junit").text).iter("testcase")
    assert [test[0].tag for test in tests] == ["skipped", "skipped", "failure", "error"]
    markdown = sbmcheck.report(results, "md").text
    assert "| 100 | 200 | 3.8e-12 |" in markdown
    assert "<img" not in markdown.replace(r"\<img", "")
    assert results.to_dataframe()["interval.low"][0] == results[0].interval[0]


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")
def test_the_latex_export_compiles(results, tmp_path):
    sbmcheck.report(results, out=tmp_path / "tail.tex")
    assert r"$3.8{\cdot}10^{-12}$" in (tmp_path / "tail.tex").read_text()
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "tail.tex"]
    assert subprocess.run(command, cwd=tmp_path, capture_output=True).returncode == 0


def test_figures_are_exported(results, tmp_path):
    names = {file.name for file in sbmcheck.report(results, "svg", tmp_path).files}
    assert {"norm-curve.svg", "norm-probability.svg", "norm-n-50-graph.svg"} <= names


@pytest.mark.usefixtures("no_workers")
def test_the_printed_command_replays_and_saves_a_violating_graph(cli, tmp_path):
    run = cli("tail lemma-10 -n 20 -a 16 -b 2 --set exponent=0.28 --max-evaluations 2000 --out run")
    (command,) = (line for line in run.out.splitlines() if "sbmcheck replay" in line)
    replayed = cli(command.split("sbmcheck")[1] + " --json").json
    (row,) = sbmcheck.load("run")
    assert (replayed["violated"], replayed["statistic"]) == (True, row.example.statistic)
    assert row.example.save("copy.mtx")[0].read_text() == (tmp_path / "graph.mtx").read_text()
    assert cli("report run").out == run.out
