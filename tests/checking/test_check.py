"""End-to-end tests of `check`."""

import json
from pathlib import Path

import pytest

import sbmcheck
from sbmcheck import Certificate, Exact, at_most, claim, per_trial
from sbmcheck.stats.intervals import compute_clopper_pearson

CELL = "-n 100 -a 30 -b 5"
LEMMAS = """
    from sbmcheck import Trial, at_most, claim, per_trial

    print("loading")

    @per_trial
    def max_degree(t: Trial) -> int:
        return t.adjacency.sum(axis=1).max()

    @claim("max-degree")
    def max_degree_is_small(t: Trial):
        '''No degree exceeds twice the mean.'''
        print("measuring")
        return at_most(max_degree(t), 2 * t.model.mean_degree)

    @claim("false-bound", deterministic=True)
    def false_bound(t: Trial):
        return at_most(max_degree(t), t.model.mean_degree)

    @claim("raises")
    def raises(t: Trial):
        return at_most(1 / (t.index - 7), 2)
"""


@pytest.mark.usefixtures("forked_workers")
def test_claims_file_produces_rows_output_files_and_clean_json(cli, write_file):
    result = cli(f"check {write_file('lemmas.py', LEMMAS)} {CELL} --json")
    holds, fails, error = result.json["rows"]
    assert result.status == 3
    assert (holds["verdict"], holds["vertices"], holds["bound"]) == ("holds", 200, 70)
    assert (fails["verdict"], fails["refutes"], fails["trials"]) == ("fails", True, 1)
    assert (error["verdict"], error["worst_trial"]) == ("error", 7)
    assert "ZeroDivisionError" in error["reason"]
    assert "lemmas.py, line 22" in error["reason"]
    (directory,) = Path("reports").iterdir()
    assert json.loads((directory / "results.json").read_text()) == result.json
    assert "No degree exceeds twice the mean." in (directory / "report.html").read_text()

    command = error["reason"].partition("sbmcheck ")[2].replace("DIR", str(directory))
    repeated = cli(f"{command} --json")
    assert (repeated.status, repeated.json["matches"]) == (3, True)
    assert "ZeroDivisionError" in repeated.json["traceback"]


def test_rows_are_independent_of_workers_and_other_claims():
    options = {"n": [60, 150], "a": 20, "b": 4, "trials": 110}
    claim_ids = "corollary-3", "lemma-6", "eq-3.65"
    in_process = sbmcheck.check(*claim_ids, jobs=1, **options)
    in_workers = sbmcheck.check(*claim_ids, jobs=2, timeout=600, **options)
    assert in_process.rows == in_workers.rows
    single_claim = sbmcheck.check("lemma-6", **options)
    assert [row.statistic for row in single_claim] == [
        row.statistic for row in in_process.rows[2:4]
    ]
    assert sbmcheck.check("lemma-6", seed=1, **options)[0].statistic != single_claim[0].statistic


def test_alpha_is_split_over_the_rows():
    results = sbmcheck.check("corollary-3", n=50, a=[10, 20], b=[1, 2], trials=120, alpha=0.02)
    assert [row.interval for row in results] == [compute_clopper_pearson(0, 120, 0.005)] * 4


@pytest.mark.usefixtures("no_workers")
def test_rows_that_are_not_sampled_get_no_share_of_alpha():
    exact = claim("exact", exact=True)(lambda model: at_most(model.a, 100))
    sampled = claim("sampled", premises={"a > 10": lambda m: m.a > 10})(lambda t: at_most(0, 1))
    options = {"n": 50, "a": [10, 20, 30], "b": 1, "jobs": 1}
    with pytest.warns(UserWarning, match="a row needs at least 86 to hold"):
        results = sbmcheck.check(exact, sampled, trials=5, **options)
    assert results.study.alpha_per_row == 0.025
    assert [row.interval for row in results if row.trials] == [
        compute_clopper_pearson(0, 5, 0.025)
    ] * 2
    assert sbmcheck.check(exact, **options).study.alpha_per_row == 0.05


@pytest.mark.usefixtures("no_workers")
def test_per_trial_quantity_is_computed_once_for_all_claims(write_file):
    log_file = Path(write_file("calls", "")).resolve()

    @per_trial
    def log_call(t):
        with log_file.open("a") as file:
            print(t.index, file=file)
        return 0

    first = claim("first")(lambda t: at_most(log_call(t), 1))
    second = claim("second")(lambda t: at_most(log_call(t), 2))
    sbmcheck.check(first, second, n=10, a=2, b=1, trials=100)
    # Each row's independence probe evaluates trials 0, 0 and 1 beforehand.
    assert sorted(map(int, log_file.read_text().split())) == sorted(
        [0, 0, 1] * 2 + list(range(100))
    )


def test_insufficient_trial_budget_warns(cli):
    result = cli(f"check corollary-3 {CELL} --trials 5")
    assert result.status == 0
    assert "5 trials cannot certify δ = 0.05: a row needs at least 72" in result.err


@pytest.mark.parametrize(
    ("arguments", "status"),
    [
        (f"corollary-3 lemma-11 {CELL}", 0),
        (f"lemma-11 {CELL}", 1),
        (f"corollary-3 {CELL} --set corollary-3.C=1", 1),
        (f"corollary-3 {CELL} --max-trials 5", 1),
        ("lemma-10 -n 100 -a 6 -b 4", 1),
    ],
)
def test_strict_exit_status_requires_all_applicable_rows_to_hold(cli, arguments, status):
    assert cli(f"check {arguments} --strict").status == status


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("lemma-6 -n 10 -a 30 -b 5", "a = 30: expected"),
        (f"lemma-6 {CELL} -k 1", "k = 1: expected"),
        ("lemma-6 -n 10.5 -a 3 -b 1", "n = 10.5: expected"),
        ("lemma-6 -n 100", "give -a and -b"),
        (f"corolary-3 {CELL}", "Did you mean 'corollary-3'?"),
        (f"lemma-6 {CELL} --set lemma-6.c0=1", "Expected one of: C, factor"),
        (f"lemma-6 {CELL} --set lemma6.C=1", "Did you mean 'lemma-6'?"),
        (f"lemma-6 {CELL} --set lemma-6.C=big", "expected a finite number"),
        (f"lemma-6 {CELL} --set lemma-6.C", "expected NAME=VALUE"),
        (f"lemma-6 {CELL} --axis imbalence=2", "Did you mean 'imbalance'?"),
        (f"lemma-6 {CELL} --axis n=2", "n is not a further axis"),
        (f"lemma-6 {CELL} --algorithm auto", "none of these claims takes an algorithm"),
        (f"theorem-5 {CELL} --algorithm spectrl", "Did you mean 'spectral'?"),
        (f"lemma-6 {CELL} --delta 5", "delta = 5.0: expected less than 1"),
        (f"lemma-6 {CELL} --trials 0", "trials = 0"),
        (f"lemma-6 {CELL} --trials 5 --precision 0.1", "omit --max-trials"),
        (f"lemma-6 {CELL} --method guess", "'auto', 'sample' or 'exact'"),
        (f"lemma-6 {CELL} --jobs 0", "jobs = 0"),
        (f"lemma-6 {CELL} --trails 5", "--trials"),
        (f"lemma-6 {CELL} --resume", "needs --out"),
        ("theorem-5 -n 1e12 -a 30 -b 5", "GB, and the limit here is"),
        ("lemma-10 -n 1e12 -a 30 -b 5 --method sample", "too large to sample"),
        ("corollary-3 -n 30 60 -a 8 -b 2", "-n 50,100"),
        ("recovery --algorithm mine.py", "mine.py:FUNCTION"),
        ("corollary-2 -n 1e12 -a 30 -b 5", "too large to sample"),
        (f"broken.py {CELL}", "line 1: ModuleNotFoundError"),
        (f"empty.py {CELL}", "has no claims"),
        ("missing.toml", "cannot read the study"),
    ],
)
def test_invalid_input_gives_one_line_error_and_no_output(cli, write_file, arguments, cause):
    write_file("broken.py", "import no_such_module")
    write_file("empty.py", "")
    result = cli(f"check {arguments}")
    assert (result.status, result.out, result.err.count("\n")) == (2, "", 1)
    assert cause in result.err
    assert not Path("reports").exists()


@pytest.mark.usefixtures("forked_workers")
def test_cells_undecided_by_law_are_sampled():
    def compute_law(m):
        interval = {1: (0, 0.01), 2: (0.9, 1), 3: (0, 1)}[m.a]
        return Exact(interval, Certificate(inequality="Test fixture."), expected=0.5, refutes=True)

    violated_claim = claim("always-violated", law=compute_law)(
        lambda t: at_most(t.adjacency.nnz, -1)
    )
    results = sbmcheck.check(violated_claim, n=[10, 1e15], a=[1, 2, 3], b=1)
    assert [(row.verdict, row.method, row.refutes) for row in results] == [
        *[("holds", "exact", False), ("fails", "exact", True), ("fails", "sample", True)],
        *[("holds", "exact", False), ("fails", "exact", True), ("inconclusive", "exact", False)],
    ]
    assert "too large to sample" in results[-1].reason
    assert {row.expected for row in results} == {0.5}


@pytest.mark.usefixtures("no_workers")
def test_refutation_requires_original_settings_and_model():
    published = claim("published", source="Lemma 0", deterministic=True)(
        lambda t, x=1: at_most(x, 0)
    )
    asymptotic = claim("asymptotic")(lambda t: at_most(1, 0))
    results = sbmcheck.check(published, asymptotic, n=1e15, a=2, b=1, axes={"imbalance": [1, 2]})
    altered = sbmcheck.check(published, n=10, a=2, b=1, settings={"published.x": 2})
    assert {row.verdict for row in [*results, *altered]} == {"fails"}
    assert [row.refutes for row in [*results, *altered]] == [True, False, False, False, False]
    assert results[1].model == "outside the thesis's model: imbalance = 2"


@pytest.mark.usefixtures("no_workers")
@pytest.mark.usefixtures("forked_workers")
def test_custom_model_is_sampled_described_and_replayed(cli, write_file):
    write_file(
        "rings.py",
        """
        import numpy as np
        from sbmcheck import at_most, claim

        def sample_ring(cell, rng, *, radius=1):
            '''A ring of 3n vertices.'''
            distances = (np.arange(3 * cell.n) - np.arange(3 * cell.n)[:, None]) % (3 * cell.n)
            is_adjacent = (distances > 0) & (distances <= radius)
            return is_adjacent | is_adjacent.T, ["left", "right", "right"] * cell.n

        @claim("low-degree", model=sample_ring)
        def low_degree(t):
            return at_most(t.adjacency.sum() / t.model.vertices, 3)
        """,
    )
    rows = cli("check rings.py -n 5 -a 90 -b 1 --axis radius=1,2 --out run --json").json["rows"]
    assert [(row["verdict"], row["mean_degree"]) for row in rows] == [("holds", 2), ("fails", 4)]
    assert (rows[1]["vertices"], rows[1]["snr"], rows[1]["axes"]) == (15, None, {"radius": 2})
    repeated = cli("replay run low-degree --axis radius=2 --json").json
    assert (repeated["model"], repeated["edges"], repeated["matches"]) == (
        "A ring of 3n vertices.",
        30,
        True,
    )


def test_results_convert_to_a_data_frame_and_display():
    results = sbmcheck.check("corollary-3", "lemma-11", n=50, a=[10, 20], b="a/5")
    frame = results.to_dataframe()
    assert list(frame["verdict"]) == ["holds", "holds", "not-applicable", "not-applicable"]
    assert frame["statistic.mean"][1] == results[1].statistic.mean
    assert "corollary-3" in str(results)
    assert "corollary-3" in results._repr_html_()


def test_recorded_command_reproduces_rows(cli):
    first = sbmcheck.check("lemma-6", n=50, a=[10, 20], b="a/5", settings={"lemma-6.C": 1}, seed=3)
    repeated = cli(first.study.command.removeprefix("sbmcheck") + " --json")
    assert repeated.json["rows"] == json.loads(first.to_json())["rows"]


@pytest.mark.parametrize(("stated", "verdict"), [(3.0, "vacuous"), (-1.0, "error"), (0.5, "fails")])
@pytest.mark.usefixtures("no_workers")
def test_stated_probability_range_determines_verdict(stated, verdict):
    violated_claim = claim("false", failure_probability=lambda m: stated)(lambda t: at_most(1, 0))
    assert sbmcheck.check(violated_claim, n=10, a=2, b=1)[0].verdict == verdict


@pytest.mark.usefixtures("no_workers")
def test_exact_claim_is_refuted_only_if_deterministic():
    def check_large_n(m):
        return at_most(1e4 / m.n, 1)

    claims = (
        claim("large", exact=True)(check_large_n),
        claim("all", exact=True, deterministic=True)(check_large_n),
    )
    rows = sbmcheck.check(claims, n=1000, a=2, b=1)
    assert [(row.verdict, row.refutes) for row in rows] == [("fails", False), ("fails", True)]


def test_duplicate_claim_ids_are_rejected(cli, write_file):
    files = write_file("old.py", LEMMAS), write_file("new.py", LEMMAS)
    assert "both have the id 'max-degree'" in cli(f"check {' '.join(files)} {CELL}").err


@pytest.mark.parametrize(("probability", "refutes"), [(0.015, False), (0.5, True)])
@pytest.mark.usefixtures("no_workers")
def test_conditional_claim_is_refuted_only_by_unconditional_violation_rate(probability, refutes):
    @claim("conditional", failure_probability=0.02)
    def check_conditional(t):
        sbmcheck.suppose(t.rng().random() < probability, "a rare event")
        return at_most(1, 0)

    (row,) = sbmcheck.check(check_conditional, n=10, a=2, b=1, trials=1000, jobs=1)
    assert (row.verdict, row.refutes) == ("fails", refutes)


@pytest.mark.usefixtures("no_workers")
def test_exact_claim_certifies_required_constant():
    @claim("degree", exact=True)
    def check_degree(m, C=sbmcheck.Constant(1)):
        return at_most(m.d, C * m.a)

    results = sbmcheck.check(check_degree, n=100, a=10, b=2)
    assert (results[0].constant.high, results[0].refutes) == (pytest.approx(1.2), False)
    assert "larger constant" in str(results)


def test_unknown_keyword_probability_suggests_failure_probability():
    with pytest.raises(sbmcheck.InputError, match="Did you mean 'failure_probability'"):
        claim("whp", probability=0.99)
