"""Alternative spellings of arguments, and common mistakes."""

import os
import subprocess
import sys

import pytest

import sbmcheck

EXACT = "-n 1000 -a 30 -b 4 --method exact"


@pytest.mark.parametrize(
    "arguments",
    [
        f"'Lemma 10' {EXACT} --set lemma-10.exponent=0.05",
        f"lemma_10 {EXACT} --set exponent=0.05",
        "lemma-10 -n=1000 -a=30 -b=4 --method EXACT --set exponent=0.05",
    ],
)
def test_other_spellings_give_the_same_row(cli, arguments):
    (row,) = cli(f"check {arguments} --json").json["rows"]
    assert (row["claim"], row["n"], row["settings"]) == ("lemma-10", 1000, {"exponent": 0.05})


def test_a_count_may_be_written_as_on_an_axis(cli):
    assert cli(f"check lemma-10 {EXACT} --max-trials 1e4 --json").json["study"]["max_trials"] == 1e4


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("lemma-10 n=1000", "as -n 1000"),
        ("Lemma 10", "one word, such as lemma-"),
        ("lemma-10 -n 100 -a 10 -a 20 -b 2", "-a is given twice"),
        ("lemma-10 --trials 1.5", "not an integer"),
        ("lemma-10 --trials inf", "not an integer"),
        (f"lemma-10 lemma-6 {EXACT} --set exponent=0.05", "expected ID.NAME"),
        (f"lemma-10 {EXACT} --set exponnent=0.05", "Did you mean 'exponent'?"),
    ],
)
def test_invalid_argument_error_names_the_cause(cli, arguments, message):
    cli_result = cli(f"check {arguments}")
    assert cli_result.status == 2
    assert message in cli_result.err


@pytest.mark.parametrize(
    ("cell", "headline"),
    [("-a 5,6 -b 4", "is vacuous at both cells."), ("-a 3 -b 4", "does not apply at the one cell")],
)
def test_the_headline_says_why_nothing_was_decided(cli, cell, headline):
    assert f"\nLemma 10 {headline}" in cli(f"check lemma-10 -n 100 {cell}").out


def test_an_empty_study_does_not_run_the_whole_thesis(cli, write_file):
    cli_result = cli("check " + write_file("study.toml", "# To do\n"))
    assert (cli_result.status, "it is empty" in cli_result.err) == (2, True)


def test_a_frontier_takes_a_precision(cli):
    line = "frontier corollary-3 --over a=8:12 -n 20 -b 2 --max-cells 3 --precision 0.03 -j 1"
    widths = [
        high - low for low, high in (r["interval"] for r in cli(f"{line} --json").json["rows"])
    ]
    assert 0 < max(widths) <= 0.03


def test_commas_separate_claims(cli, write_file):
    write_file("study.toml", 'claims = "lemma-1, lemma-10"')
    rows = cli(f"check study.toml {EXACT} --json").json["rows"]
    assert [row["claim"] for row in rows] == ["lemma-1", "lemma-10"]


def test_an_empty_list_does_not_run_the_whole_thesis():
    with pytest.raises(sbmcheck.InputError, match="list of claims is empty"):
        sbmcheck.check([], n=50, a=20, b=4)


def test_a_two_block_algorithm_is_not_run_on_three(cli):
    cells = "-n 30 -a 20 -b 2 -k 2,3"
    rows = cli(f"check recovery {cells} --algorithm spectral --json").json["rows"]
    assert [row["verdict"] for row in rows] == ["holds", "not-applicable"]
    for line in "compare spectral auto", "baseline spectral --out base.json":
        assert "k = 3: expected 2" in cli(f"{line} {cells}").err


def test_closed_pipe_keeps_the_exit_status_and_a_full_disk_changes_it(tmp_path):
    command = [sys.executable, "-m", "sbmcheck", *f"check lemma-10 {EXACT} --strict".split()]
    reader, writer = os.pipe()
    os.close(reader)
    for target, status in (writer, 0), (os.open("/dev/full", os.O_WRONLY), 2):
        cli_result = subprocess.run(command, cwd=tmp_path, stdout=target, stderr=subprocess.PIPE)
        os.close(target)
        assert (cli_result.returncode, b"Traceback" in cli_result.stderr) == (status, False)
