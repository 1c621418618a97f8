import io
import shutil
import subprocess
from xml.etree import ElementTree

import pandas as pd
import pytest

import sbmcheck
from sbmcheck.regression.results import AlgorithmInfo

MARKUP = r"=a|b_<img src=x>\input{x}%"


@pytest.fixture(scope="module")
def comparison():
    """Rows that are worse, inconclusive and the same, with a candidate whose name is markup."""
    result = sbmcheck.compare(
        "spectral", "spectral", "partition", n=20, a=[10, 19], b=3, trials=80, margin=0.04, jobs=1
    )
    assert {row.verdict for row in result} == {"worse", "inconclusive", "same"}
    study = result.study.model_copy(update={"base": AlgorithmInfo(name=MARKUP, source="spectral")})
    return result.model_copy(update={"study": study})


def test_csv_has_every_number_of_the_rows(comparison):
    text = sbmcheck.report(comparison, "csv").text
    frame = pd.read_csv(io.StringIO(text))
    for name in "candidate", "a", "verdict", "base_nmi", "candidate_ari", "difference":
        assert frame[name].tolist() == [getattr(row, name) for row in comparison]
    assert list(zip(frame.interval_low, frame.interval_high, strict=True)) == [
        row.interval for row in comparison
    ]
    assert frame.time_ratio.tolist() == comparison.time_ratios
    assert set(frame.base) == {f"'{MARKUP}"}


def test_junit_fails_exactly_the_rows_that_do_not_pass(comparison):
    root = ElementTree.fromstring(sbmcheck.report(comparison, "junit").text)
    assert root[0].get("name") == f"spectral against {MARKUP}"
    messages = [each.get("message") for each in root.iter("failure")]
    expected = [row.verdict for row in comparison if row.verdict != "same"]
    assert [message.partition(":")[0] for message in messages] == expected
    assert root.get("tests") == "4"


def test_markdown_opens_with_the_conclusion_and_escapes_names(comparison):
    text = sbmcheck.report(comparison, "md").text
    assert text.splitlines()[2].startswith("**Not passed.")
    assert r"a\|b\_\<img src=x\>" in text
    assert all(row.replay in text for row in comparison if row.verdict != "same")


def test_markdown_of_a_large_grid_fits_a_comment(comparison):
    fields = {name: getattr(comparison, name) * 500 for name in ("rows", "time_ratios", "timings")}
    text = sbmcheck.report(comparison.model_copy(update=fields), "md").text
    assert len(text) < 65_536
    assert "1,970 least severe rows" in text


def test_markdown_commands_are_relative_to_the_working_directory(cli, algorithm_file, no_workers):
    cli("compare spectral algorithms.py:label_randomly -n 20 -a 10 -b 3 --out run -j 1")
    assert (
        "sbmcheck compare spectral algorithms.py:label_randomly"
        in cli("report run --format md").out
    )


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")
def test_latex_compiles(comparison, tmp_path):
    (file,) = sbmcheck.report(comparison, out=tmp_path / "comparison.tex").files
    command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", file]
    process = subprocess.run(command, cwd=tmp_path, capture_output=True, errors="replace")
    assert process.returncode == 0, process.stdout[-1000:]
    assert "Overfull" not in process.stdout


def test_figures_are_exported(comparison, tmp_path):
    files = sbmcheck.report(comparison, "svg", tmp_path).files
    assert [file.name for file in files] == ["error-rate.svg", "difference.svg"]
    assert "oracle, exact" in files[0].read_text()
