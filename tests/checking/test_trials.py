import pickle
import shutil
from pathlib import Path

import numpy as np
import pytest

import sbmcheck
from sbmcheck import Cell, Constant, InputError, Trial, at_most, claim, suppose

FIXTURES = Path(__file__).parents[1] / "fixtures" / "format-1"
OPTIONS = {"n": 10, "a": [3, 6.5], "b": 1, "seed": 4, "delta": 0.3}


@pytest.fixture(autouse=True)
def skip_reports(monkeypatch, no_workers):
    monkeypatch.setattr(sbmcheck.Results, "render_html", lambda _: "")


@pytest.fixture
def edges():
    @claim("edges")
    def edges(t, C=Constant(4)):
        suppose(t.index % 3 > 0, "the index is not a multiple of 3")
        return at_most(t.adjacency.sum() / 2, C * t.model.n)

    return edges


def test_trials_equal_an_independent_computation(edges):
    results = sbmcheck.check(edges, **OPTIONS, axes={"imbalance": [1, 1.5]})
    frame = results.get_trials(edges)
    assert list(frame.trial) == [index for row in results for index in range(row.trials)]
    assert set(frame["settings.C"]) == {4}
    assert 0 < frame.violated.sum() < frame.judged.sum()
    for trial in frame.to_dict("records"):
        axes = (("imbalance", 1.5),) * (trial["axes.imbalance"] != 1)
        count = Trial(Cell(10, trial["a"], 1, axes=axes), trial["trial"], 4).adjacency.nnz / 2
        is_judged = trial["trial"] % 3 > 0
        assert (trial["judged"], trial["violated"]) == (is_judged, is_judged and count > 40)
        expected = [count, 40, count / 10] if is_judged else [np.nan] * 3
        actual = [trial[name] for name in ("statistic", "bound", "required_constant")]
        np.testing.assert_allclose(actual, expected)


def test_trials_survive_selection_pickling_and_loading(edges, tmp_path):
    # The store then has more trials than the extended run uses.
    sbmcheck.check(edges, **OPTIONS, trials=60, out=tmp_path)
    results = sbmcheck.check(edges, **OPTIONS, max_trials=50, out=tmp_path, resume=True)
    frame, loaded = results.get_trials("edges"), sbmcheck.load(tmp_path)
    assert len(frame) == sum(row.trials for row in results) <= 100
    assert loaded == results
    assert loaded.get_trials("edges").equals(frame)
    (tmp_path / "trials.sqlite").unlink()
    selection = pickle.loads(pickle.dumps(results.select_rows(a=3)))
    assert selection.get_trials("edges").equals(frame[frame.a == 3])
    with pytest.raises(InputError, match=r"trials\.sqlite does not exist"):
        loaded.get_trials("edges")


def test_frontier_has_its_trials(edges):
    frontier = sbmcheck.frontier(edges, over="a=2:8:3", n=10, b=1, delta=0.3)
    failure_counts = frontier.get_trials(edges).groupby("a").violated.sum().to_dict()
    assert failure_counts == {row.a: row.failures for row in frontier}


def test_trials_beyond_the_memory_limit_need_a_directory(edges, tmp_path, monkeypatch):
    monkeypatch.setattr("sbmcheck.checking.trials.MAX_RETAINED_TRIALS", 30)
    assert len(sbmcheck.check(edges, **OPTIONS, trials=20, out=tmp_path).get_trials(edges)) == 40
    with pytest.raises(InputError, match=r"at most 30\. Run it again with out="):
        sbmcheck.check(edges, **OPTIONS, trials=20).get_trials(edges)


def test_store_of_another_run_is_rejected(edges, tmp_path):
    for seed in 0, 1:
        sbmcheck.check(edges, n=10, a=1, b=1, delta=0.3, seed=seed, out=tmp_path / str(seed))
    shutil.copy(tmp_path / "1" / "trials.sqlite", tmp_path / "0")
    with pytest.raises(InputError, match="another run"):
        sbmcheck.load(tmp_path / "0").get_trials(edges)


def test_exact_rows_have_no_trials():
    with pytest.raises(InputError, match=r'no row of lemma-10 was sampled.*method="sample"'):
        sbmcheck.check("lemma-10", n=1e15, a=400, b=4).get_trials("lemma-10")


@pytest.mark.parametrize("directory", ["run", "file-claim", "notebook-claim", "earlier-settings"])
def test_format_1_stores(directory, tmp_path):
    results = sbmcheck.load(shutil.copytree(FIXTURES / directory, tmp_path / "run"))
    [row] = [row for row in results if row.trials]
    frame = results.get_trials(row.claim)
    assert (len(frame), frame.statistic.max()) == (row.trials, row.statistic.max)
