import csv
import io
import json
import subprocess
import sys
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt

import sbmcheck
from sbmcheck.cli.app import run_cli


def export_text(run, format):
    return sbmcheck.report(run, format).text


@pytest.fixture
def saved_directory(mixed_run, tmp_path):
    (tmp_path / "results.json").write_text(mixed_run.to_json(), encoding="utf-8")
    return str(tmp_path)


def test_csv_has_every_row_at_full_precision(mixed_run):
    lines = list(csv.DictReader(io.StringIO(export_text(mixed_run, "csv"))))
    assert [line["verdict"] for line in lines] == [row.verdict for row in mixed_run.rows]
    assert [float(line["constant_high"]) for line in lines[:5]] == [
        row.constant.high for row in mixed_run.rows[:5]
    ]
    assert (lines[5]["n"], lines[5]["refutes"]) == (str(10**15), "True")


def test_no_csv_cell_is_a_formula(unsafe_text_run):
    cells = [
        cell
        for line in csv.reader(io.StringIO(export_text(unsafe_text_run, "csv")))
        for cell in line
    ]
    assert any(cell.startswith("'=") for cell in cells)
    assert not any(cell.startswith(("=", "@")) for cell in cells)


def test_junit_counts_each_verdict(mixed_run):
    root = ElementTree.fromstring(export_text(mixed_run, "junit"))
    # The JUnit schema has no `skipped` on <testsuites>.
    assert root.attrib == {"name": "sbmcheck", "tests": "15", "failures": "4", "errors": "1"}
    assert sum(int(suite.get("skipped")) for suite in root) == 3
    assert "--trial 7" in root.find(".//error").text


def test_junit_reports_interrupted_run_as_error(make_row, make_run):
    root = ElementTree.fromstring(export_text(make_run([make_row()], partial=True), "junit"))
    assert root.get("errors") == "1"


def test_junit_escapes_user_text(unsafe_text_run):
    root = ElementTree.fromstring(export_text(unsafe_text_run, "junit"))
    assert "<img src=x" in root[-1].get("name")


def test_markdown_escapes_user_text(unsafe_text_run):
    html = MarkdownIt("js-default", {"html": True}).render(export_text(unsafe_text_run, "md"))
    assert "a|b `c` *d* [e](f)" in html
    assert not any(tag in html for tag in ("<img", "<a ", "<em>", "<h1>g"))


def test_every_figure_is_written_inside_output_directory(unsafe_text_run, tmp_path):
    files = sbmcheck.report(unsafe_text_run, "svg", tmp_path / "figures").files
    assert sorted(files) == sorted((tmp_path / "figures").iterdir())
    svg_texts = [" ".join(ElementTree.parse(file).getroot().itertext()) for file in files]
    for title in ("Certified", "Probability of a violation", "against its bound", "Verdicts at"):
        assert any(title in svg_text for svg_text in svg_texts)


@pytest.mark.parametrize("format", ["svg", "pdf"])
def test_figure_replaces_only_an_earlier_export(make_row, make_run, tmp_path, format):
    run = make_run([make_row()])
    file = sbmcheck.report(run, format, tmp_path).files[0]
    assert sbmcheck.report(run, out=file).files == [file]
    file.write_text("my own drawing")
    with pytest.raises(sbmcheck.InputError, match="not an earlier export"):
        sbmcheck.report(run, out=file)
    assert file.read_text() == "my own drawing"


def test_figures_can_be_pdf(make_row, make_run, tmp_path):
    files = sbmcheck.report(make_run([make_row()]), "pdf", tmp_path).files
    assert [file.read_bytes()[:4] for file in files] == [b"%PDF"] * 2


@pytest.mark.parametrize(
    ("name", "prefix"),
    [("a.HTML", "<!doc"), ("new/a.md", "# sbm"), ("a.xml", "<?xml"), ("a.csv", "claim")],
)
def test_format_is_inferred_from_extension(saved_directory, tmp_path, name, prefix):
    assert run_cli(["report", saved_directory, "--out", str(tmp_path / name)]) == 0
    assert (tmp_path / name).read_text(encoding="utf-8").startswith(prefix)


def test_file_name_selects_one_figure(saved_directory, tmp_path):
    (file,) = sbmcheck.report(saved_directory, out=tmp_path / "sine-constant.svg").files
    assert "sine: Certified C" in " ".join(ElementTree.parse(file).getroot().itertext())


@pytest.mark.parametrize("name", ["paper.tex", "README.md", "data.csv", "index.html", "pom.xml"])
def test_export_does_not_overwrite_unrelated_file(make_row, make_run, mixed_run, tmp_path, name):
    file, user_text = tmp_path / name, "A year's work, with help from sbmcheck."
    for claim in ("first", "second"):
        sbmcheck.report(make_run([make_row(claim)]), out=file)
        assert claim in file.read_text(encoding="utf-8")
    file.write_text(user_text)
    with pytest.raises(sbmcheck.InputError, match="not an earlier export"):
        sbmcheck.report(mixed_run, out=file)
    assert file.read_text() == user_text


def test_report_is_printed_without_out_option(saved_directory, capsys):
    def capture_output(*options):
        assert run_cli(["report", saved_directory, *options]) == 0
        return capsys.readouterr().out

    assert "Of 7 statements" in capture_output()
    assert capture_output("--format", "csv").startswith("claim,n,a,b,k")
    assert len(json.loads(capture_output("--json"))["rows"]) == 15
    assert json.loads(capture_output("--format", "md", "--json"))["text"].startswith("# sbmcheck")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--format", "htlm"], "Did you mean 'html'"),
        (["--out", "{}/table.docx"], "cannot infer a format"),
        (["--format", "svg"], "Pass a directory"),
        (["--out", "{}/figure.pdf"], "no figures are named 'figure'"),
        (["--out", "{}/constant.pdf"], "one of: norm-constant, sine-constant."),
        (["--format", "csv", "--out", "{}"], "cannot write"),
        (["--format", "csv", "--out", "{}/results.json"], "a run's own data"),
    ],
)
def test_invalid_options_raise_errors_and_preserve_results(
    saved_directory, capsys, options, message
):
    assert (
        run_cli(
            ["report", saved_directory, *(option.format(saved_directory) for option in options)]
        )
        == 2
    )
    assert message in capsys.readouterr().err
    assert len(sbmcheck.load(saved_directory)) == 15


@pytest.mark.parametrize("name", ["a.html", "a.md", "a.tex", "a.csv", "a.xml"])
def test_export_replaces_only_an_unedited_export(make_row, make_run, mixed_run, tmp_path, name):
    file = tmp_path / name
    sbmcheck.report(make_run([make_row()]), out=file)
    file.write_bytes(file.read_bytes().replace(b"\n", b"\r\n"))  # As git does on Windows.
    sbmcheck.report(mixed_run, out=file)
    original = file.read_bytes()
    first_line, _, rest = original.partition(b"\n")
    for edited in original + b"My notes\n", first_line + b"\nMy notes\n" + rest, first_line:
        file.write_bytes(edited)
        with pytest.raises(sbmcheck.InputError, match="has been edited"):
            sbmcheck.report(mixed_run, out=file)
        assert file.read_bytes() == edited


def test_format_table_imports_no_third_party_package():
    code = "import sys, sbmcheck.reporting.exports.formats; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"jinja2", "numpy", "pydantic", "rich", "vl_convert"} & set(modules)


def test_results_saved_under_the_home_directory_load_from_it(mixed_run, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(type(mixed_run), "render_html", lambda _: "")
    mixed_run.save("~/run")
    assert sbmcheck.load("~/run").rows == mixed_run.rows
