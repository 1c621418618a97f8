import pytest

import sbmcheck
from sbmcheck import InputError, at_most, claim

pytestmark = pytest.mark.usefixtures("forked_workers")

BERNOULLI_CLAIM_SOURCE = '''
from sbmcheck import at_most, claim

@claim("bernoulli")
def bernoulli(t):
    """Violated with probability b/100, which reaches 0.2 at b = 20."""
    assert t.model.a < 500, "too dense"
    return at_most(t.model.b / 100, t.rng("bernoulli").random())
'''


@claim("signal", exact=True)
def bound_signal(model):
    return at_most(20, (model.a - model.b) ** 2 / (model.a + model.b))


@claim("size", exact=True)
def bound_size(model):
    return at_most(model.n, model.a**6)


@pytest.fixture
def bernoulli_file(tmp_path):
    path = tmp_path / "bernoulli.py"
    path.write_text(BERNOULLI_CLAIM_SOURCE)
    return path


@pytest.mark.usefixtures("no_workers")
def test_other_axes_may_depend_on_the_searched_axis():
    crossings = sbmcheck.frontier(bound_signal, over="a=10:400", n=1000, b="a/5, a/2").crossings
    # (a − b)²/(a + b) is 8a/15 on the first line and a/6 on the second.
    assert [crossing.at["b"] for crossing in crossings] == ["a/5", "a/2"]
    assert all(
        crossing.low < threshold <= crossing.high
        for crossing, threshold in zip(crossings, (37.5, 120), strict=True)
    )


@pytest.mark.usefixtures("no_workers")
def test_search_over_n_gives_integer_crossings_in_every_output(tmp_path):
    results = sbmcheck.frontier(bound_size, over="n=1e3:1e18", a="100:300:100", b=1, out=tmp_path)
    for crossing in results.crossings:
        assert isinstance(crossing.low, int)
        assert crossing.low <= crossing.at["a"] ** 6 < crossing.high <= 1.011 * crossing.low
    assert len(results.crossings) == 3
    assert results.study.alpha_per_row == 0.05 / 120
    assert "holds at n=1e12" in str(results)
    assert "holds at n=1e12" in (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "holds at n=1e12" in sbmcheck.report(tmp_path, "md").text
    figure = sbmcheck.report(tmp_path, "svg", tmp_path / "figures").files[0]
    assert "mark-area" in figure.read_text(encoding="utf-8")


def test_sampled_bracket_contains_the_true_crossing_and_resumes_and_replays(bernoulli_file, cli):
    command = (
        f"frontier {bernoulli_file.name} --over b=1:90 -n 100 -a 95 --delta 0.2 "
        "--max-trials 400 --max-cells 16 -j 1 --out run --json"
    )
    result = cli(command)
    assert result.status == 0
    results = result.json
    [crossing] = results["crossings"]
    assert (crossing["below"], crossing["above"]) == ("holds", "fails")
    assert 8 < crossing["low"] < 20 < crossing["high"] < 40
    assert len(results["rows"]) <= 16

    resumed = cli(f"{command} --resume")
    assert (resumed.status, resumed.json) == (0, results)
    assert cli(f"{command} --resume --max-cells 20").status == 2
    assert sbmcheck.replay("run", "bernoulli", b=crossing["high"]).matches


@pytest.mark.usefixtures("no_workers")
def test_trial_error_sets_the_exit_status(bernoulli_file, cli):
    result = cli(f"frontier {bernoulli_file.name} --over a=400:600 -b 99 --max-cells 3 -j 1")
    assert result.status == 3
    assert "too dense" in result.out


def test_interrupted_search_returns_partial_results(bernoulli_file):
    def raise_interrupt(fraction, outcome_count):
        raise KeyboardInterrupt

    with pytest.raises(sbmcheck.Interrupted) as interruption:
        sbmcheck.frontier(
            bernoulli_file, over="b=1:90", n=100, a=95, jobs=1, progress=raise_interrupt
        )
    assert str(interruption.value.results).startswith("Partial run")


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"over": "a"}, "AXIS=LOW:HIGH"),
        ({"over": "a=400:10"}, "LOW < HIGH"),
        ({"over": "a=10:400:0"}, "0 < STEP"),
        ({"over": "a=10:4000"}, "1000"),
        ({"over": "k=2.5:6", "a": 30}, "expected integers"),
        ({"over": "imbalanse=1:3", "a": 30}, "Did you mean 'imbalance'"),
        ({"a": 30}, "a is given twice"),
        ({"b": "1:a:1"}, "cannot depend on other axes"),
        ({"n": "1,000"}, "commas separate values"),
        ({"max_cells": 2}, "from 3"),
    ],
)
def test_invalid_input_is_rejected_before_writing_output(tmp_path, overrides, message):
    options = {"over": "a=10:400", "n": 1000, "b": 5, "out": tmp_path / "run"} | overrides
    with pytest.raises(InputError, match=message):
        sbmcheck.frontier(bound_signal, **options)
    assert not (tmp_path / "run").exists()


def test_omitted_axes_take_default_values(cli):
    rows = cli("frontier lemma-10 --over a=10:400 --method exact --json").json["rows"]
    assert {(row["n"], row["b"], row["k"]) for row in rows} == {(1000, 5, 2)}
