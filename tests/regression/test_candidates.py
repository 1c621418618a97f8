import numpy as np
import pytest

import sbmcheck
from sbmcheck import Algorithm, Cell, Trial
from sbmcheck.regression.results import AlgorithmInfo, ComparisonParameters
from sbmcheck.regression.summary import shorten_name
from sbmcheck.regression.sweeps import iter_sweep_figures
from sbmcheck.stats.oracle import oracle_error

pytestmark = pytest.mark.usefixtures("no_workers")

OPTIONS = {"n": 20, "a": [8, 12], "b": 2, "trials": 30, "jobs": 1}
GUESS = "sbmcheck.regression.zoo:vertex_order"


def test_rows_are_those_of_separate_runs_with_alpha_split_for_worse():
    joint = sbmcheck.compare("spectral", ["partition", GUESS], **OPTIONS)
    assert [row.candidate for row in joint] == ["partition", GUESS] * 2
    for name in "partition", GUESS:
        rows = [row for row in joint if row.candidate == name]
        alone = sbmcheck.compare("spectral", name, **OPTIONS)
        stricter = sbmcheck.compare("spectral", name, alpha=0.025, **OPTIONS)
        for row, expected, strict in zip(rows, alone, stricter, strict=True):
            assert (row.difference, row.replay) == (expected.difference, expected.replay)
            assert row.interval == (strict.interval[0], expected.interval[1])


def test_base_runs_once_for_each_graph(monkeypatch):
    names, call_algorithm = [], Algorithm.__call__

    def record_call(algorithm, *args, **kwargs):
        names.append(algorithm.name)
        return call_algorithm(algorithm, *args, **kwargs)

    monkeypatch.setattr(Algorithm, "__call__", record_call)
    sbmcheck.compare("spectral", "partition", "spectral-partition", **OPTIONS)
    assert names.count("spectral") == names.count("partition") == 60


@pytest.mark.parametrize("metric", ["error-rate", "ari"])
def test_ranking_shares_ranks_between_equals(metric):
    reseeded = "sbmcheck.regression.zoo:other_random_choices"
    ranking = sbmcheck.compare(
        "partition", GUESS, reseeded, "spectral", metric=metric, **OPTIONS
    ).ranking
    assert [each.rank for each in ranking] == [1, 2, 2, 4]
    assert (ranking[0].name, ranking[-1].name) == ("spectral", GUESS)
    trials = [Trial(Cell(20, a, 2), index) for a in (8, 12) for index in range(30)]
    errors = [trial.run(Algorithm("partition")).score.error_rate for trial in trials]
    assert [each.error for each in ranking if each.is_base] == [pytest.approx(np.mean(errors))]


def test_failing_candidate_affects_only_its_rows(cli, algorithm_file):
    command = "compare partition algorithms.py:raise_sometimes spectral -n 20,21 -a 10 -b 3 -j 1"
    result = cli(f"{command} --margin 0.2 --json")
    verdicts = [row["verdict"] for row in result.json["rows"]]
    assert (result.status, verdicts) == (3, ["error", "same", "same", "same"])
    assert [each["rank"] for each in result.json["ranking"]] == [1, 2, None]


def test_candidates_with_one_name_are_numbered():
    candidates = [lambda adjacency, k, *, rng, d=d: np.arange(40) // d for d in (1, 40)]
    comparison = sbmcheck.compare("spectral", candidates, **OPTIONS)
    errors = {each.name: each.error for each in comparison.ranking if not each.is_base}
    assert errors == pytest.approx({"<lambda> #1": 0.95, "<lambda> #2": 0.5})


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (["git:origin/main:src/a.py:f", "/src/lib/a.py:f"], ["git:origin/main:a.py:f", "a.py:f"]),
        (["old/a.py:f", "new/a.py:f"], ["old/a.py:f", "new/a.py:f"]),
    ],
)
def test_labels_omit_directories_that_distinguish_nothing(names, expected):
    base, candidate = (AlgorithmInfo(name=name, source=name) for name in names)
    study = ComparisonParameters(base=base, candidate=candidate, seed=0, alpha=0.05, margin=0)
    assert [shorten_name(name, study) for name in names] == expected


def test_resume_needs_the_same_candidates(cli):
    command = "compare spectral partition {} -n 20 -a 10 -b 3 --json -j 1"
    cli(command.format("auto --trials 3 --out run"))
    for candidates in "", "leiden":
        assert "cannot resume" in cli(command.format(f"{candidates} --out run --resume")).err
    resumed = cli(command.format("auto --trials 6 --out run --resume")).json
    assert resumed["rows"] == cli(command.format("auto --trials 6")).json["rows"]


def test_figure_shows_each_algorithm_and_the_oracle_for_each_n():
    comparison = sbmcheck.compare("spectral", "partition", GUESS, **OPTIONS | {"n": [20, 30]})
    first, second = iter_sweep_figures(comparison)
    assert "n=20" in first.title
    assert "n=30" in second.title
    signals = {a: (a - 2) ** 2 / (a + 2) for a in (8, 12)}
    rows = [row for row in comparison if row.n == 20]
    expected = {(row.candidate, signals[row.a], row.candidate_error) for row in rows}
    expected |= {("spectral (base)", signals[row.a], row.base_error) for row in rows}
    assert {tuple(point.values()) for point in first.spec["data"]["values"]} == expected
    oracle = [point["y"] for point in first.spec["layer"][-1]["data"]["values"]]
    assert oracle == [oracle_error(20, a / 20, 0.1) for a in (8, 12)]


def test_figure_follows_another_axis_if_the_rates_are_fixed():
    options = OPTIONS | {"a": 10, "trials": 2}
    comparison = sbmcheck.compare("spectral", "spectral", axes={"imbalance": [1, 2]}, **options)
    (figure,) = iter_sweep_figures(comparison)
    assert {point["x"] for point in figure.spec["data"]["values"]} == {1, 2}
    assert not list(iter_sweep_figures(sbmcheck.compare("spectral", "spectral", **options)))
