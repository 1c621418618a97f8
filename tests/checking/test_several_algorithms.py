"""A list of algorithms gives each one the rows of its own run."""

import shlex

import numpy as np
import pytest

import sbmcheck
from sbmcheck.engine.options import split_algorithms
from sbmcheck.errors import InputError

pytestmark = pytest.mark.usefixtures("forked_workers", "no_workers")

OPTIONS = {"n": 20, "a": 12, "b": 3, "trials": 4, "delta": 0.8}
ARGUMENTS = "recovery -n 20 -a 12 -b 3 --trials 4 --delta 0.8"
GUESS = "def guess_labels(adjacency, k, *, rng): return rng.integers(k, size=adjacency.shape[0])"


def guess_labels(adjacency, k, *, rng):
    return rng.integers(k, size=adjacency.shape[0])


def list_algorithm_names(rows):
    return [row.settings["algorithm"] for row in rows]


def test_rows_equal_those_of_separate_runs():
    algorithms = ["spectral", "partition", guess_labels]
    results = sbmcheck.check("minimax-rate", algorithm=algorithms, alpha=0.75, **OPTIONS)
    assert list_algorithm_names(results) == ["spectral", "partition", "guess_labels"]
    for row, algorithm in zip(results, algorithms, strict=True):
        assert [row] == sbmcheck.check(
            "minimax-rate", algorithm=algorithm, alpha=0.25, **OPTIONS
        ).rows


def test_summary_names_the_default_algorithm_among_several():
    options = {"n": 20, "a": 15, "b": 2, "delta": 0.5}
    summary = str(sbmcheck.check("recovery", algorithm=["auto", "spectral"], **options))
    assert all(f"(algorithm={name})" in summary for name in ("auto", "spectral"))
    assert "algorithm=" not in str(sbmcheck.check("recovery", algorithm="auto", **options))


def test_claim_without_an_algorithm_has_one_row():
    results = sbmcheck.check(
        "corollary-3", "recovery", algorithm=["spectral", guess_labels], **OPTIONS
    )
    assert [row.claim for row in results] == ["corollary-3", "recovery", "recovery"]


@pytest.mark.parametrize(
    "expected",
    [
        ["spectral", "auto"],
        ["spectral", "a.py:f", "kit.b:g", "auto"],
        ["/x,y/a.py:f", "./b,c.py:Box.g"],
        ["git:HEAD:a,b.py:f", "git:v1,2:c.py:g", "auto"],
        ["x,y/a.py:f", "auto"],
    ],
)
def test_commas_in_paths_do_not_split(expected, write_file):
    write_file("x,y/a.py", "")
    assert split_algorithms(",".join(expected)) == expected
    assert split_algorithms(", ".join(expected)) == expected
    assert split_algorithms(expected) == expected


def test_command_line_forms_and_study_agree(cli, write_file):
    write_file("study/a,b.py", GUESS)
    write_file(
        "study/study.toml", 'claims = "recovery"\nalgorithm = ["spectral", "a,b.py:guess_labels"]'
    )
    results = cli(f"check {ARGUMENTS} --algorithm spectral,study/a,b.py:guess_labels --json").json
    names = [row["settings"]["algorithm"] for row in results["rows"]]
    assert names == ["spectral", "study/a,b.py:guess_labels"]
    for command in [
        f"check {ARGUMENTS} --algorithm spectral --algorithm study/a,b.py:guess_labels",
        f"check {ARGUMENTS.replace('recovery', 'study/study.toml')}",
        shlex.join(shlex.split(results["study"]["command"])[1:]),
    ]:
        assert cli(f"{command} --json").json["rows"] == results["rows"]


def test_resume_and_replay_distinguish_algorithms(tmp_path):
    sbmcheck.check("recovery", algorithm=["spectral", guess_labels], out=tmp_path, **OPTIONS)
    algorithms = ["spectral", guess_labels, "partition"]
    results = sbmcheck.check(algorithm=algorithms, trials=4, out=tmp_path, resume=True)
    assert list_algorithm_names(results) == ["spectral", "guess_labels", "partition"]
    replays = [sbmcheck.replay(results, "recovery", algorithm=each) for each in algorithms]
    assert list_algorithm_names(replays) == list_algorithm_names(results)
    assert all(replay.matches for replay in replays)


def test_different_functions_need_different_names():
    def create_algorithm(label_count):
        return lambda adjacency, k, *, rng: np.arange(adjacency.shape[0]) % label_count

    first, second = create_algorithm(1), create_algorithm(2)
    with pytest.raises(InputError, match="two different algorithms of recovery have the name"):
        sbmcheck.check("recovery", algorithm=[first, second], **OPTIONS)
    algorithms = [first, first, sbmcheck.Algorithm(second, name="second")]
    results = sbmcheck.check("recovery", algorithm=algorithms, **OPTIONS)
    assert list_algorithm_names(results) == ["<lambda>", "second"]


@pytest.mark.parametrize(
    ("algorithm", "message"),
    [
        ([], "list of algorithms is empty"),
        (["spectral", 3], "expected one algorithm"),
        ({"spectral", "auto"}, "expected one algorithm"),
        ("spectral,atuo", "Did you mean 'auto'"),
        ("spectral,", "unknown algorithm ''"),
    ],
)
def test_invalid_list_raises(algorithm, message):
    with pytest.raises(InputError, match=message):
        sbmcheck.check("recovery", algorithm=algorithm, **OPTIONS)


@pytest.mark.parametrize(
    "command", ["frontier recovery --over a=10:20", "replay run recovery", "partition graph.csv"]
)
def test_other_commands_take_one_algorithm(cli, command):
    result = cli(f"{command} --algorithm=spectral --algorithm auto")
    assert result.status == 2
    assert f"{command.split()[0]} takes one" in result.err
