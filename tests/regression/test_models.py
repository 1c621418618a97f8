import re
from pathlib import Path

import networkx as nx
import numpy as np
import pytest

import sbmcheck
from sbmcheck import Algorithm, Cell, Trial
from sbmcheck.testing import assert_no_regression

pytestmark = pytest.mark.usefixtures("forked_workers", "no_workers", "sampler_file")

SAMPLER_SOURCE = """
    import numpy as np
    from sbmcheck import Model
    from sbmcheck.core import sample

    def with_cell(cell, rng, *, scale=1):
        import helper
        model = Model(cell.n, cell.a * scale * helper.FACTOR, cell.b)
        return sample(model, rng).to_csr(), model.labels

    def vary_size(rng, *, n=20, noise=2, limit=np.inf):
        model = Model(n + int(rng.integers(n)), 10, noise)
        return sample(model, rng).to_csr(), model.labels

    def three_cliques(rng):
        labels = np.arange(12) // 4
        return np.equal.outer(labels, labels) * (1 - np.eye(12)), labels

    def raise_sometimes(rng):
        if rng.random() < 0.3:
            raise KeyError("missing")
        return vary_size(rng)

    def fix_seed(rng):
        return vary_size(np.random.default_rng(7))

    def shadow_k(cell, rng, *, k=3):
        pass

    def take_nothing():
        pass
"""


@pytest.fixture
def sampler_file(write_file):
    write_file("helper.py", "FACTOR = 1")
    return write_file("graphs.py", SAMPLER_SOURCE)


def test_sampler_with_a_cell_gets_its_axes():
    options = {"n": 20, "b": 2, "trials": 30, "jobs": 1}
    model = {"model": "graphs.py:with_cell", "axes": {"scale": [1, 2]}}
    weak, strong = sbmcheck.compare("spectral", "partition", a=5, **model, **options)
    # At the default scale, the sampler draws the block model's graphs from the same stream.
    (expected,) = sbmcheck.compare("spectral", "partition", a=5, **options)
    assert (weak.base_error, weak.candidate_nmi) == (expected.base_error, expected.candidate_nmi)
    assert (weak.coordinates["scale"], strong.coordinates["scale"]) == (1, 2)
    assert strong.base_error < weak.base_error / 5


def test_error_rate_uses_each_graphs_own_size():
    def sample_graph(cell, rng):
        model = sbmcheck.Model(cell.n + int(rng.integers(100)), cell.a, cell.b)
        return sbmcheck.core.sample(model, rng).to_csr(), model.labels

    options = {"model": sample_graph, "n": 20, "a": 8, "b": 3, "trials": 20, "jobs": 1}
    (row,) = sbmcheck.compare("spectral", "partition", **options)
    trials = [Trial(Cell(20, 8, 3), index, sampler=sample_graph) for index in range(20)]
    errors = [trial.run(Algorithm("partition")).score.error_rate for trial in trials]
    assert row.candidate_error == pytest.approx(np.mean(errors))
    assert row.vertices == trials[0].model.vertices
    replay = eval(row.replay, {"sbmcheck": sbmcheck, "sample_graph": sample_graph})
    assert replay.candidate.error_rate == row.worst_losses[0].candidate_error


def test_sampler_without_a_cell_is_replayable_and_resumable(cli):
    command = "compare spectral partition --model graphs.py:vary_size --json -j 1"
    rows = cli(f"{command} -n 15 --axis noise=1,2 --trials 20 --out run").json["rows"]
    assert [(row["a"], row["axes"]) for row in rows] == [
        (None, {"n": 15, "noise": 1}),
        (None, {"n": 15}),
    ]
    replayed = cli(rows[1]["replay"].removeprefix("sbmcheck") + " --json --out graph.mtx").json
    assert replayed["candidate"]["nmi"] == rows[1]["worst_losses"][0]["candidate_nmi"]
    assert sbmcheck.read_graph("graph.mtx").edges == replayed["edges"]
    assert cli(f"{command} --out run --resume").json["rows"] == rows
    assert "the model was" in cli("compare spectral partition --out run --resume").err


def test_algorithm_gets_the_edge_densities_of_a_graph_without_a_cell():
    graph = nx.karate_club_graph()
    labels = [graph.nodes[vertex]["club"] for vertex in graph]
    edges_within = sum(labels[u] == labels[v] for u, v in graph.edges)

    def validate_rates(adjacency, k, *, rng, p, q):
        assert (k, p, q) == (2, edges_within / (17 * 16), (78 - edges_within) / 17**2)
        return np.zeros(34)

    def get_karate(rng):
        return nx.to_scipy_sparse_array(graph, weight=None), labels

    (row,) = sbmcheck.compare("partition", validate_rates, model=get_karate, trials=2, jobs=1)
    assert (row.candidate_error, row.vertices) == (0.5, 34)


def test_baseline_needs_its_sampler_and_detects_a_change(cli, write_file):
    options = "--model graphs.py:with_cell -j 1"
    grid = "-n 20 -a 5 -b 2 --axis scale=1,2"
    assert cli(f"baseline partition {options} {grid} --trials 20 --out base.json").status == 0
    rows = cli(f"compare base.json partition {options} --margin 0.2 --json").json["rows"]
    assert [(row["verdict"], row["losses"]) for row in rows] == [("same", 0)] * 2
    for command in "compare base.json partition", "baseline partition --out base.json":
        assert "Add --model graphs.py:with_cell" in cli(command).err
    write_file("helper.py", "FACTOR = 1.5")
    assert "graphs have changed" in cli(f"compare base.json partition {options}").err


def test_baseline_of_varying_sizes_gives_the_rows_of_its_algorithm():
    options = {"model": "graphs.py:vary_size", "trials": 20, "jobs": 1}
    sbmcheck.baseline("partition", out="base.json", **options)
    recorded = assert_no_regression("base.json", "spectral", margin=0.2, **options)[0]
    live = sbmcheck.compare("partition", "spectral", margin=0.2, **options)[0]
    assert (recorded.base_error, recorded.interval) == (live.base_error, live.interval)


def test_baseline_of_a_fixed_network_detects_changed_labels(cli):
    options = "--model graphs.py:three_cliques --trials 5 -j 1"
    assert cli(f"baseline leiden {options} --out base.json").status == 0
    file = Path("graphs.py")
    file.write_text(file.read_text().replace("np.eye(12)), labels", "np.eye(12)), labels > 0"))
    assert "graphs have changed" in cli(f"compare base.json leiden {options}").err


@pytest.mark.parametrize(
    ("sampler", "reason"),
    [
        ("raise_sometimes", r"failed in graphs.py:raise_sometimes: KeyError"),
        ("three_cliques", r"failed in spectral: ValueError: expected k = 2"),
        ("fix_seed", r"fixed seed 7"),
    ],
)
def test_faulty_sampler_gives_an_error_row(cli, sampler, reason):
    result = cli(f"compare spectral spectral --model graphs.py:{sampler} --json -j 1")
    assert result.status == 3
    assert re.search(reason, result.json["rows"][0]["reason"])


def test_replay_shows_the_traceback_of_a_sampler(cli):
    command = "compare spectral spectral --model graphs.py:raise_sometimes --json -j 1"
    replayed = cli(cli(command).json["rows"][0]["replay"].removeprefix("sbmcheck"))
    assert (replayed.status, replayed.out.count('raise KeyError("missing")')) == (3, 1)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("graphs.py:vary_size --axis nose=1", "Did you mean 'noise'"),
        ("graphs.py:vary_size -a 5", "unknown axis 'a'"),
        ("graphs.py:three_cliques -n 5", "has no parameter with a default"),
        ("graphs.py:with_cell --axis imbalance=2", "unknown axis 'imbalance'"),
        ("graphs.py:take_nothing", "cannot be called as (rng"),
        ("graphs.py:shadow_k", "Read cell.k instead"),
        ("graphs.py:np", "cannot be called as (rng"),
        ("graphs.py", "expected file.py:name"),
    ],
)
def test_invalid_model_is_rejected(cli, options, message):
    result = cli(f"compare spectral spectral --model {options}")
    assert (result.status, message in result.err) == (2, True), result.err
