"""The changes between two runs: matching, the exit status and the exports."""

import csv
import io
import json
import shutil
import subprocess
from itertools import permutations
from pathlib import Path
from xml.etree import ElementTree

import pytest

import sbmcheck
from sbmcheck import Results, Row, Statement, diff_runs
from sbmcheck.reporting.console import render_to_string
from sbmcheck.results.run import RunParameters

FORMAT_1 = Path(__file__).parents[1] / "fixtures" / "format-1"
UNSAFE_TEXT = "<img src=x>[bold]x[/] \\input{/x} $^_#%&~ a|b \x1b[31m γ≤漢"
STUDY = RunParameters(
    **{"seed": 0, "alpha": 0.05, "delta": 0.05, "alpha_per_row": 0.05, "method": "auto"},
    **dict.fromkeys(["trials", "max_trials", "precision"]),
    intervals="confidence sequence",
    command="sbmcheck check synthetic",
)


def build_row(verdict="holds", n=100, claim="lemma", **fields):
    cell = {"n": n, "a": 10, "b": 2, "k": 2} if n else {}
    return Row(claim=claim, verdict=verdict, delta=0.05, **cell, **fields)


def build_run(*rows, study=STUDY, **fields):
    claims = [
        Statement(id=claim_id, statement="Small.", constant="C", group="synthetic")
        for claim_id in {row.claim for row in rows}
    ]
    return Results(study=study, environment={}, claims=claims, rows=rows, **fields)


def diff_rows(old_rows, new_rows):
    return diff_runs(build_run(*old_rows), build_run(*new_rows))


def build_sweep(values, verdict="holds", **settings):
    return [
        build_row(verdict, axes={"C": value}, own_axes=["C"], settings={"C": value, **settings})
        for value in values
    ]


def build_algorithm_rows(names, verdict="holds"):
    return [build_row(verdict, settings={"algorithm": name}) for name in names]


def get_summary(diff):
    return " ".join(str(diff).split())


def test_changed_constant_is_a_regression_of_its_row(cli):
    cell = {"n": 20, "a": 10, "b": 2, "jobs": 1}
    sbmcheck.check("corollary-3", **cell, out="old")
    sbmcheck.check("corollary-3", **cell, settings={"C": 0.5}, seed=1, out="new")
    result = cli("diff old new")
    assert result.status == 1
    assert "corollary-3 (C: 3 → 0.5)  ✓ holds → C constant too small" in result.out
    assert result.out.index("seed  0 → 1") < result.out.index("No longer holds")
    [change] = cli("diff old/results.json new --json").json["changes"]
    assert (change["claim"], change["n"]) == ("corollary-3", 20)
    assert change["changed_settings"] == {"C": [3, 0.5]}
    for name in ("old", "new"):
        assert [change[name]] == json.loads(Path(name, "results.json").read_bytes())["rows"]
    assert cli("diff old new --out diff.xml").status == 1
    assert cli("diff new old").status == 0
    assert cli("diff old old --json").json["changes"] == []


@pytest.mark.usefixtures("no_workers")
def test_edited_algorithm_is_named(write_file):
    for directory, labels in [("old", "[0] * 10 + [1] * 10"), ("new", "[0] * 20")]:
        write_file("mine.py", f"def cluster(adjacency, k, *, rng): return {labels}")
        options = {"n": 10, "a": 8, "b": 1, "trials": 5, "delta": 0.6, "jobs": 1}
        sbmcheck.check("recovery", algorithm="mine.py:cluster", **options, out=directory)
    assert diff_runs("old", "new").run_differences == {"your code": "changed for mine.py:cluster"}
    shutil.copytree("new", "copy")
    assert diff_runs("copy", "new").run_differences == {}
    Path("copy/trials.sqlite").unlink()
    shutil.copy("old/results.json", "new/old.json")
    for old in ("copy", "new/old.json"):
        assert "may differ" in diff_runs(old, Path("new").resolve()).run_differences["your code"]


@pytest.mark.parametrize("verdict", ["fails", "inconclusive", "vacuous", "not-applicable", "error"])
def test_only_leaving_holds_is_a_regression(verdict):
    diff = diff_rows([build_row()], [build_row(verdict)])
    assert (diff.passed, diff[0].kind, diff.has_errors) == (False, "verdict", verdict == "error")
    assert ("no evidence that a claim is false" in get_summary(diff)) == (verdict != "fails")
    assert diff_rows([build_row(verdict)], [build_row()]).passed


def test_changes_are_in_order_of_importance():
    old = [
        build_row(n=1),
        build_row(n=2, interval=(0, 0.01)),
        build_row("fails", 3),
        build_row(n=4),
    ]
    new = [build_row(n=5), build_row(n=2, interval=(0.02, 0.03)), build_row("error", 4)]
    diff = diff_rows(old, [*new, build_row("fails", 3, refutes=True)])
    expected = [(4, "verdict"), (3, "verdict"), (2, "interval"), (5, "added"), (1, "removed")]
    assert [(change.n, change.kind) for change in diff] == expected
    assert "✗ fails → R refuted" in str(diff)


@pytest.mark.parametrize(
    ("field", "old", "new", "expected"),
    [
        ("interval", (0, 0.1), (0.1, 0.2), None),
        ("interval", (0.1, 0.2), (0, 0.05), "probability [0.1, 0.2] → [0, 0.05]"),
        ("interval", (0.3, 0.3), (0.1 + 0.2, 0.1 + 0.2), None),
        ("interval", (1e-30, 1e-30), (1e-20, 1e-20), "probability 1e-30 → 1e-20"),
        ("interval", (0.3, 0.3), (0.30001, 0.30001), "probability 0.3 → 0.30001"),
        ("interval", (0, 0), None, None),
        ("mean_interval", (None, -2), (None, 5), None),
        ("mean_interval", (None, -2), (-1, None), "mean (−∞, -2] → [-1, ∞)"),
        ("constant", (4, None), (5, 6), None),
        ("constant", (4, 4.5), (5, None), "certified C [4, 4.5] → [5, ∞)"),
    ],
)
def test_interval_changes_only_if_disjoint(field, old, new, expected):
    if field == "constant":
        old, new = ({"assumed": 3, "low": low, "high": high} for low, high in (old, new))
    diff = diff_rows([build_row("fails", **{field: old})], [build_row("fails", **{field: new})])
    assert diff.passed
    assert [change.kind for change in diff] == (["interval"] if expected else [])
    assert (expected or "no verdict changed") in get_summary(diff)


@pytest.mark.parametrize(
    ("old", "new", "expected", "passed"),
    [
        (build_algorithm_rows("x"), build_algorithm_rows("y", "fails"), ["x → y"], False),
        (build_algorithm_rows("xy"), build_algorithm_rows("xz"), ["y → z"], True),
        (build_algorithm_rows("xy"), build_algorithm_rows("y"), ["x → None"], True),
        (
            build_algorithm_rows("x"),
            build_algorithm_rows("yz", "fails"),
            ["x → None", "None → y", "None → z"],
            False,
        ),
        (
            build_sweep([1, 2], algorithm="x"),
            build_sweep([1, 2], "fails", algorithm="y"),
            ["1 x → 1 y", "2 x → 2 y"],
            False,
        ),
        (
            build_sweep([2, 3]),
            build_sweep([1], "fails") + build_sweep([2]),
            ["None → 1", "3 → None"],
            True,
        ),
        (
            build_sweep([3, 4]),
            build_sweep([1, 2], "fails"),
            ["3 → None", "4 → None", "None → 1", "None → 2"],
            False,
        ),
        (build_sweep([3]), build_sweep([1], "fails"), ["3 → 1"], False),
        ([build_row(settings={"C": 3})], build_sweep([3, 4]), ["None → 4"], True),
    ],
)
def test_rows_of_one_cell_match_in_any_order(old, new, expected, passed):
    def format_settings(row):
        return row and " ".join(map(str, row.settings.values()))

    unchanged = build_row(claim="other")
    for old_rows in permutations(old):
        for new_rows in permutations(new):
            diff = diff_rows([*old_rows, unchanged], [unchanged, *new_rows])
            pairs = [f"{format_settings(each.old)} → {format_settings(each.new)}" for each in diff]
            assert (pairs, diff.passed) == (expected, passed)


def test_examples_and_rows_without_a_cell_are_distinct():
    counterexample = {"example": {"y": 2, "x": 1}, "statistic": 1, "bound": 0, "snippet": ""}
    shared = [build_row(n=None), build_row("inconclusive", None, example={"x": 5})]
    old = build_row("fails", None, refutes=True, counterexample=counterexample)
    new = build_row("inconclusive", None, example={"x": 1, "y": 2})
    diff = diff_rows([old, *shared], [*shared, new])
    assert [(change.old, change.new) for change in diff] == [(old, new)]
    assert 'example {"x": 1, "y": 2}' in str(diff)


def test_example_that_an_older_file_omits_matches_by_its_outcome():
    def build_example_row(value, example=None):
        statistic = {"mean": value, "se": 0, "max": value, "min": value}
        fields = {"method": "counterexample", "statistic": statistic, "bound": 1}
        return build_row("inconclusive", None, **fields, example=example)

    sampled = build_row("vacuous", None)
    old = [sampled, build_row("not-applicable", None), *map(build_example_row, [0, 0, 0.3, 0.7])]
    values = enumerate([0.5, 0.1 + 0.2, 1e-16, 0])
    new = [build_example_row(value, {"x": index}) for index, value in values]
    new += [build_row("not-applicable", None, example={"x": -1}), sampled]
    for diff in (diff_rows(old, new), diff_rows(new, old)):
        assert diff.matched_count == 5
        assert sorted(change.row.statistic.mean for change in diff) == [0.5, 0.7]
        assert [change.kind for change in diff] == ["added", "removed"]


def test_free_variable_does_not_affect_matching():
    assert not diff_rows([build_row(axes={"s": 4}, own_axes=["s"])], [build_row()]).changes


def test_smaller_grid_passes_with_a_warning():
    diff = diff_rows([build_row(n=1), build_row(n=2)], [build_row(n=1), build_row("fails", 3)])
    assert diff.passed
    assert "1 row that held is no longer checked" in get_summary(diff)
    assert "1 added row fails" in get_summary(diff)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (build_run(build_row(), partial=True), build_run(build_row()), "old run was interrupted"),
        (build_run(build_row()), build_run(build_row(), partial=True), "new run was interrupted"),
        (build_run(build_row()), build_run(build_row(n=5)), "nothing was compared"),
        (build_run(), build_run(), "nothing was compared"),
    ],
)
def test_incomplete_evidence_does_not_pass(old, new, message):
    diff = diff_runs(old, new)
    assert not diff.passed
    for format in ("html", "md", "tex", "junit"):
        assert message in sbmcheck.report(diff, format).text
    assert ElementTree.fromstring(sbmcheck.report(diff, "junit").text).get("failures") == "1"


def test_run_differences_name_options_and_statements():
    old = build_run(build_row())
    options = {"seed": 7, "alpha": 0.01, "delta": 0.1, "max_trials": 50}
    new = build_run(build_row(), study=STUDY.model_copy(update=options))
    new.claims[0] = new.claims[0].model_copy(update={"statement": "Smaller."})
    assert diff_runs(old, new).run_differences == {
        "seed": "0 → 7",
        "α": "0.05 → 0.01",
        "δ": "0.05 → 0.1",
        "max trials": "not set → 50",
        "statements": "changed for lemma",
    }


def test_format_1_runs_match_current_ones():
    frontier = diff_runs(FORMAT_1 / "frontier", sbmcheck.check("lemma-10", n=1000, a=20, b=4))
    assert (frontier.matched_count, {change.kind for change in frontier}) == (1, {"removed"})
    stored = sbmcheck.load(FORMAT_1 / "run")[-1].counterexample.example
    example = diff_runs(FORMAT_1 / "run", sbmcheck.check("lemma-9-proof", example=stored))
    assert (example.matched_count, {change.kind for change in example}) == (1, {"removed"})
    cell = {"n": 240, "a": 200, "b": 10, "k": 3}
    current = sbmcheck.check("algorithm-8-corrected", **cell, method="exact")
    diff = diff_runs(FORMAT_1 / "earlier-settings", current)
    assert "delete_at_20a" in current[0].settings
    assert (diff.matched_count, diff.changes) == (1, [])
    assert "built-in code" in diff.run_differences


def test_other_results_are_rejected(cli):
    diff_rows([build_row()], [build_row()]).save("saved")
    for path, message in [
        (FORMAT_1 / "comparison", "is a Comparison; expected a run of `check`"),
        (FORMAT_1 / "baseline.json", "is a baseline"),
        ("saved", "is a diff, not a run"),
        ("missing", "cannot read results"),
    ]:
        result = cli(f"diff {FORMAT_1 / 'run'} {path}")
        assert (result.status, message in " ".join(result.err.split())) == (2, True)
    tail = sbmcheck.estimate_tail("lemma-11", n=20, a=10, b=2, max_evaluations=1000, jobs=1)
    with pytest.raises(sbmcheck.InputError, match="old is a TailResults"):
        diff_runs(tail, build_run())
    with pytest.raises(sbmcheck.InputError, match="a diff renders as html, md, tex, csv, junit"):
        sbmcheck.report(diff_rows([], []), "errata")


@pytest.fixture
def unsafe_diff():
    old = [build_row(claim=UNSAFE_TEXT, settings={"x": "a"}), build_row(n=None, interval=(0, 0.01))]
    new = [
        build_row("error", claim=UNSAFE_TEXT, settings={"x": UNSAFE_TEXT}, reason=UNSAFE_TEXT),
        build_row("fails", 10**17 + 1, claim="=added", interval=(0.5, 1)),
    ]
    return diff_rows(old, new)


def test_exports_keep_user_text_as_text(unsafe_diff):
    texts = [sbmcheck.report(unsafe_diff, format).text for format in ("html", "junit")]
    for text in [*texts, unsafe_diff._repr_html_()]:
        assert ("&lt;img src=x&gt;" in text, "<img" in text, "\x1b" in text) == (True, False, False)
    assert r"\<img src=x\>" in sbmcheck.report(unsafe_diff, "md").text
    assert "[bold]x[/]" in str(unsafe_diff)
    assert "\x1b" not in str(unsafe_diff)
    counts = ElementTree.fromstring(texts[1]).attrib
    assert (counts["tests"], counts["failures"], counts["errors"]) == ("4", "1", "1")


def test_csv_and_dataframe_have_each_change(unsafe_diff):
    records = list(csv.DictReader(io.StringIO(sbmcheck.report(unsafe_diff, "csv").text)))
    verdicts = [(record["old_verdict"], record["new_verdict"]) for record in records]
    assert verdicts == [("holds", "error"), ("", "fails"), ("holds", "")]
    assert records[1]["claim"] == "'=added"
    frame = unsafe_diff.to_dataframe()
    assert [*frame, "checksum"] == list(records[0])
    assert list(diff_rows([], []).to_dataframe()) == list(frame)
    assert (frame["n"][1], frame["new_interval_low"][1]) == (10**17 + 1, 0.5)
    assert list(frame[frame["is_regression"]]["kind"]) == ["verdict"]


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_latex_compiles(unsafe_diff, tmp_path):
    sbmcheck.report(unsafe_diff, out=tmp_path / "diff.tex")
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "diff.tex"]
    assert subprocess.run(command, cwd=tmp_path, capture_output=True).returncode == 0


def test_large_diff_is_truncated_only_in_summaries():
    sizes = range(1, 301)
    old = [build_row("inconclusive", n) for n in sizes]
    new = [build_row("error", n, reason="<" * 1000) for n in sizes]
    diff = diff_rows([*old, build_row(claim="z")], [*new, build_row("fails", claim="z")])
    assert len(str(diff).splitlines()) <= 50
    assert "z  ✓ holds → ✗ fails" in str(diff)
    assert "--details lists every change" in get_summary(diff)
    text = sbmcheck.report(diff, "md").text
    assert 30_000 < len(text) <= 65_536
    assert "of 300 rows listed" in text
    assert render_to_string(diff.render_summary(details=True)).count("k=2") == 301
