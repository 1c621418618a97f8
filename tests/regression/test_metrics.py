import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import adjusted_rand_score, normalized_mutual_info_score

import sbmcheck
from sbmcheck import Algorithm, Cell, Trial
from sbmcheck.core.metrics import compute_agreement
from sbmcheck.regression.metrics import METRICS

OPTIONS = {"n": 20, "a": 10, "b": 3, "jobs": 1}
FIXTURES = Path(__file__).parents[1] / "fixtures" / "format-1"
LABELS = st.integers(-1, 3) | st.integers(-1, 40)


def score_with_sklearn(truth, labels):
    return normalized_mutual_info_score(truth, labels), adjusted_rand_score(truth, labels)


@pytest.mark.filterwarnings("ignore:The number of unique classes")
@settings(deadline=None)
@given(st.lists(st.tuples(LABELS, LABELS), min_size=1, max_size=30))
def test_agreement_matches_scikit_learn(pairs):
    truth, labels = np.array(pairs).T
    nmi, ari = compute_agreement(truth, labels)
    assert (nmi, ari) == pytest.approx(score_with_sklearn(truth, labels), abs=1e-12)
    assert 0 <= nmi <= 1
    assert 1 - METRICS["ari"].span <= ari <= 1


def test_agreement_of_large_partitions_ignores_their_numbering():
    rng = np.random.default_rng(0)
    truth = rng.integers(7, size=300_000)
    labels = np.where(rng.random(len(truth)) < 0.3, rng.integers(9, size=len(truth)), truth)
    agreement = compute_agreement(truth, labels)
    assert agreement == pytest.approx(score_with_sklearn(truth, labels))
    assert compute_agreement(truth, rng.permutation(9)[labels]) == agreement


@pytest.mark.parametrize(("metric", "column"), [("nmi", 0), ("ari", 1)])
def test_row_of_an_agreement_matches_scikit_learn(metric, column):
    (row,) = sbmcheck.compare("spectral", "partition", metric=metric, trials=60, **OPTIONS)
    trials = [Trial(Cell(20, 10, 3), index) for index in range(60)]
    base, candidate = (
        np.array([score_with_sklearn(t.labels, t.run(Algorithm(name)).labels) for t in trials])
        for name in ("spectral", "partition")
    )
    assert (row.base_nmi, row.base_ari) == pytest.approx(base.mean(axis=0))
    assert (row.candidate_nmi, row.candidate_ari) == pytest.approx(candidate.mean(axis=0))
    differences = (candidate - base)[:, column]
    assert row.difference == pytest.approx(differences.mean())
    assert row.interval[0] < row.difference < row.interval[1] < 0
    assert differences[row.worst_trial] == pytest.approx(differences.min())
    assert (row.verdict, row.losses) == ("worse", (differences < -1e-9).sum())


@pytest.mark.parametrize("metric", METRICS)
def test_each_metric_is_oriented(metric):
    assert sbmcheck.compare("spectral", "partition", metric=metric, **OPTIONS)[0].verdict == "worse"
    assert (
        sbmcheck.compare("partition", "spectral", metric=metric, **OPTIONS)[0].verdict == "better"
    )


@pytest.mark.usefixtures("no_workers")
@pytest.mark.parametrize(("metric", "verdict"), [("error-rate", "same"), ("NMI", "worse")])
def test_verdict_follows_the_named_metric(metric, verdict):
    def merge_blocks(adjacency, k, *, rng):
        return np.zeros(adjacency.shape[0])

    # One label for all misplaces only the small block, and carries no information.
    options = {"n": 40, "a": 30, "b": 1, "axes": {"imbalance": 7}, "margin": 0.3, "jobs": 1}
    (row,) = sbmcheck.compare("auto", merge_blocks, metric=metric, **options)
    assert (row.verdict, row.candidate_error, row.candidate_nmi) == (verdict, 0.125, 0)


@pytest.mark.parametrize("metric", METRICS)
def test_algorithm_ties_with_its_baseline_in_every_metric(tmp_path, metric):
    options = OPTIONS | {"axes": {"imbalance": 1.3}, "trials": 30}
    sbmcheck.baseline("partition", out=tmp_path / "base.json", **options)
    (row,) = sbmcheck.compare(tmp_path / "base.json", "partition", metric=metric, **options)
    (live,) = sbmcheck.compare("partition", "partition", metric=metric, **options)
    assert (row.wins, row.losses, row.interval) == (0, 0, live.interval)
    for each in METRICS.values():
        assert row.get_pair(each) == pytest.approx(live.get_pair(each), abs=5e-5)


@pytest.mark.parametrize("metric", ["nmi", "ari"])
def test_released_baseline_says_that_it_lacks_a_metric(cli, metric):
    result = cli(f"compare {FIXTURES / 'baseline.json'} spectral --metric {metric}")
    assert (result.status, f"has no {metric.upper()}" in result.err) == (2, True)


def test_released_baseline_of_unequal_blocks_lacks_gamma(cli):
    content = json.loads((FIXTURES / "baseline.json").read_text())
    content["cells"][0]["axes"] = {"imbalance": 1.1}
    Path("base.json").write_text(json.dumps(content))
    assert "has no γ" in cli("compare base.json spectral --metric gamma").err


def test_released_baseline_supports_gamma(cli):
    result = cli(f"compare {FIXTURES / 'baseline.json'} spectral --metric gamma --json -j 1")
    (row,) = result.json["rows"]
    assert (result.status, row["base_nmi"], row["difference"]) == (0, None, 0)
    assert 0 < row["candidate_nmi"] <= 1


def test_released_store_keeps_its_trials_and_says_that_it_lacks_a_metric(cli):
    shutil.copytree(FIXTURES / "comparison", "run")
    (stored,) = json.loads(Path("run/results.json").read_text())["rows"]
    command = "compare spectral partition --out run --resume --json"
    (row,) = cli(f"{command} --metric gamma").json["rows"]
    assert row["difference"] == pytest.approx(stored["candidate_gamma"] - stored["base_gamma"])
    assert row["candidate_nmi"] is None
    assert "stored trials have no NMI" in cli(f"{command} --metric nmi").err


def test_resume_with_another_metric_takes_its_default_margin(tmp_path):
    algorithms, options = ("spectral", "partition"), OPTIONS | {"trials": 20}
    sbmcheck.compare(*algorithms, out=tmp_path, **options)
    resumed = sbmcheck.compare(*algorithms, out=tmp_path, resume=True, metric="nmi")
    assert resumed.study.margin == 0.01
    assert resumed.rows == sbmcheck.compare(*algorithms, metric="nmi", **options).rows
