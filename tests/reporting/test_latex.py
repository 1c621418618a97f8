import math
import re
import shutil
import subprocess
from pathlib import Path

import pytest

import sbmcheck
from sbmcheck.cli.app import run_cli
from sbmcheck.reporting.exports.latex_formulas import typeset_formula
from sbmcheck.reporting.exports.latex_plots import Scale
from sbmcheck.reporting.exports.latex_text import typeset_command, typeset_text
from sbmcheck.results.row import Counterexample, Statistic
from sbmcheck.results.statement import Erratum, Statement

requires_latex = pytest.mark.skipif(
    not shutil.which("pdflatex"), reason="pdflatex is not installed"
)
FORMAT_1 = Path(__file__).parents[1] / "fixtures" / "format-1"
HOST_PREAMBLE = r"\documentclass{article}\usepackage{booktabs}\begin{document}"
ALL_CHARACTERS = "".join(map(chr, [*range(32, 400), *range(0x370, 0x400), *range(0x2070, 0x2090)]))
INVALID_FORMULAS = [
    *(r"\input{other}", r"\def\x{1}", r"\csname x\endcsname", r"\text{\input{other}}", "^^5c"),
    *("x % y", "$x$", "#1", "a & b", r"a \\ b", "{x", "x}", "x^1^2", "x_1_2", "x^2'", "x^", "x\\"),
    *(r"\left( x", r"x \right)", r"\left x \right)", r"{\left( x} \right)", r"\frac{1}", "γ ≤ 1"),
    *(r"x\limits_1", r"\big x", "{" * 300 + "}" * 300, "{" + "x" * 200 + "}"),
]
# Pasted into TeX as they are, most of these need a package or do not compile.
UNUSUAL_FORMULAS = [
    *(r"{\bar x_1}_2", "x'_1'", "x' '^2", r"x^\log", r"\sqrt[3]{x}", r"\operatorname{tr} A^\top"),
    *(r"\lVert A \rVert \lesssim \dfrac12", r"\sum\limits_i \bigl( x \bigr)", " + ".join("x" * 99)),
]


def export_text(run, format):
    return sbmcheck.report(run, format).text


def compile_latex(directory, source):
    """Compile `source`, and return its log, which must show no overfull box or missing glyph."""
    (directory / "main.tex").write_text(source, encoding="ascii")
    arguments = ["pdflatex", "-draftmode", "-interaction=nonstopmode", "-halt-on-error", "main.tex"]
    process = subprocess.run(arguments, cwd=directory, capture_output=True)
    log = (directory / "main.log").read_text(errors="replace")
    assert process.returncode == 0, log
    assert not re.findall("(?:Overfull|Missing character).*", log)
    return log


def list_marks(document, marker):
    """List the coordinates at which the figures of `document` have `marker`."""
    pattern = r"\\put\(([-\d.]+),([-\d.]+)\)\{" + re.escape(marker)
    return [(float(x), float(y)) for x, y in re.findall(pattern, document)]


@pytest.fixture
def built_in_run(make_row, make_run):
    """Every built-in statement, with rows that refute those that have an erratum."""
    claims = sbmcheck.list_claims()
    rows = [
        make_row(claim.id, "fails", a=a, refutes=True, bound=300 / a)
        if claim.erratum
        else make_row(claim.id, a=a)
        for index, claim in enumerate(claims)
        for a in (30, 60, 90)[: 1 + index % 3]
    ]
    return make_run(rows, claims)


@pytest.fixture(scope="module")
def lemma_10_run():
    return sbmcheck.check("lemma-10*", n=1e15, a=[100, 200, 400], b=4, jobs=1)


@requires_latex
def test_errata_of_built_in_statements_compile(built_in_run, tmp_path):
    document = export_text(built_in_run, "errata")
    compile_latex(tmp_path, document)
    erratum_count = sum(claim.erratum is not None for claim in built_in_run.claims)
    assert document.count(r"\subsection") == document.count(r"\captionof") == erratum_count
    assert "Todesco" in document.partition(r"\section")[0]


@requires_latex
def test_tables_of_built_in_statements_compile_inside_document(built_in_run, tmp_path):
    (tmp_path / "table.tex").write_text(export_text(built_in_run, "tex"), encoding="ascii")
    compile_latex(tmp_path, HOST_PREAMBLE + r"\input{table}\end{document}")
    labels = re.findall(r"\\newlabel\{(.*?)\}\{\{(\d+)\}", (tmp_path / "main.aux").read_text())
    assert [int(number) for _, number in labels] == list(range(1, len(built_in_run.claims) + 1))
    assert len(dict(labels)) == len(labels)


@requires_latex
def test_long_table_compiles_standalone_without_overfull_boxes(
    make_run, make_large_run, mixed_run, tmp_path
):
    run = make_run([*mixed_run.rows, *make_large_run(claim_count=2, axis_length=12).rows])
    document = export_text(run, "tex")
    compile_latex(tmp_path, document)
    assert len(re.findall(r"(?m)^1000 & \d+ & \d+ & (?:holds|fails) &", document)) >= 2 * 12**2


@requires_latex
@pytest.mark.parametrize("format", ["tex", "errata"])
def test_arbitrary_text_compiles(make_row, make_run, unsafe_text_run, tmp_path, format):
    texts = [ALL_CHARACTERS, " ".join(ALL_CHARACTERS), "[x] *y √(√( 1e5² x²₁³ e^x² a_ ≠"]
    formulas = [*INVALID_FORMULAS, *UNUSUAL_FORMULAS]
    claims = [
        *(Statement(id=text[:200], statement=text, quantity=text[-30:]) for text in texts),
        *(Statement(id=f"f{i}", statement="F.", latex=each) for i, each in enumerate(formulas)),
    ]
    rows = [make_row(claim.id, "fails", refutes=True) for claim in claims]
    run = make_run([*unsafe_text_run.rows, *rows], [*unsafe_text_run.claims, *claims])
    source = export_text(run, format)
    assert r"\input{" not in source
    if format == "tex":
        (tmp_path / "table.tex").write_text(source, encoding="ascii")
        source = HOST_PREAMBLE + r"\input{table}\end{document}"
    compile_latex(tmp_path, source)


def test_every_built_in_text_is_typeset():
    for claim in sbmcheck.list_claims():
        assert typeset_formula(claim.latex).startswith("$"), claim.id
        texts = [claim.statement, claim.reading, claim.source, claim.quantity, claim.caveat]
        if claim.erratum:
            texts += claim.erratum.model_dump(exclude={"repaired_by"}).values()
        assert not re.search(r"U\+|\\surd", typeset_text(" ".join(filter(None, texts)))), claim.id


@pytest.mark.parametrize("formula", INVALID_FORMULAS, ids=lambda formula: formula[:20])
def test_invalid_formula_is_printed_as_text(formula):
    assert typeset_formula(formula).startswith(r"\texttt{")


@pytest.mark.parametrize("formula", UNUSUAL_FORMULAS, ids=lambda formula: formula[:20])
def test_unusual_formula_is_typeset(formula):
    assert typeset_formula(formula).startswith("$")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("‖E‖ ≤ C√d.", r"$\|E\|\leq C\sqrt{d}$."),
        ("2√(⌊20d⌋ − 1)", r"$2\sqrt{\lfloor 20d\rfloor-1}$"),
        ("√(log n / d)", r"$\sqrt{\log n/d}$"),
        ("ρ₂, W̄ and d̃", r"$\rho_{2}$, $\bar{W}$ and $\tilde{d}$"),
        ("V′₁ has e^(l − 1)", r"$V^{\prime}_{1}$ has $e{{}^{l-1}}$"),
        ("in [1e-12, 2.5e-07]", r"in $[10^{-12},2.5{\cdot}10^{-7}]$"),
        ("a sine grows as a grows", "a sine grows as $a$ grows"),
        ("A γ-correct set, if a > b", r"A $\gamma$-correct set, if $a>b$"),
        ("see (A.8), lemma-10 and 1,200 rows", "see (A.8), lemma-10 and 1,200 rows"),
        ("Erdős's `a_b`", r"Erd\H{o}s's \texttt{a\symbol{95}b}"),
    ],
)
def test_mathematics_in_sentences_is_typeset(text, expected):
    assert typeset_text(text).replace(" ", "") == expected.replace(" ", "")


def test_long_command_continues_outside_quotes():
    command = "sbmcheck check " + "claim " * 10 + "'my own claims.py' -n 100"
    first, second = typeset_command(command).splitlines()
    assert first.endswith(r"\texttt{\symbol{92}}\newline")
    assert "my own claims.py" in second


def test_errata_give_printed_and_repaired_exponents(lemma_10_run, tmp_path):
    (tmp_path / "results.json").write_text(lemma_10_run.to_json(), encoding="utf-8")
    file = tmp_path / "errata.tex"
    assert run_cli(["report", str(tmp_path), "--format", "errata", "--out", str(file)]) == 0
    _, refuted, reading = file.read_text().split(r"\subsection")
    fields = dict(re.findall(r"(?s)\\item\[(.*?)\] (.*?)(?=\\item|\\end)", refuted))
    assert "0.072" in fields["As printed"].partition(r"\formula")[2]
    assert "0.053" in fields["Repair"].partition(r"\formula")[2]
    assert "holds at all 3 cells" in fields["Repair"]
    assert "sbmcheck check lemma-10 -n 1e15 -a 400 -b 4" in fields["To repeat"]
    assert "This is not the printed text" in reading
    assert "As printed" not in reading


def test_figure_draws_failing_value_between_bounds(lemma_10_run):
    figure = export_text(lemma_10_run, "errata").split(r"\subsection")[1]
    (x, y), _legend = list_marks(figure, r"\circle{8}")
    bounds = list_marks(figure, r"\centred{\rule")
    printed, repaired = (bound_y for bound_x, bound_y in bounds if bound_x == x)
    (row,) = (row for row in lemma_10_run if row.claim == "lemma-10" and row.a == 400)
    signal = 396**2 / 404
    expected = (math.log(row.expected / 2) + 0.072 * signal) / ((0.072 - 0.053) * signal)
    assert 0 < expected < 1
    assert (y - printed) / (repaired - printed) == pytest.approx(expected, abs=0.01)


def test_figure_shows_probability_if_mean_satisfies_bound(make_row, make_run):
    document = export_text(make_run([make_row("own", "fails", refutes=True)]), "errata")
    assert "probability of a violation" in document.partition(r"\begin{picture}")[2]


def test_errata_print_counterexample(make_row, make_run):
    example = Counterexample(example={"w": [7, 11]}, statistic=1, bound=0.51, snippet="f()")
    row = make_row("own", "fails", None, refutes=True, counterexample=example)
    document = export_text(make_run([row]), "errata")
    assert "$w = [7, 11]$" in document
    assert "bound 0.51" in document


@pytest.mark.parametrize("fields", [{}, {"verdict": "fails", "settings": {"factor": 3}}])
def test_erratum_without_evidence_is_marked_as_unsupported(make_row, make_run, fields):
    erratum = Erratum(kind="typo", fault="A 2 is lost.", consequence="None.")
    run = make_run(
        [make_row("own", **fields)], [Statement(id="own", statement="S.", erratum=erratum)]
    )
    document = export_text(run, "errata")
    assert "not shown by this run" in document
    assert "refuted" not in document.lower()


def test_failure_at_a_cell_is_not_an_erratum(make_row, make_run):
    document = export_text(make_run([make_row("own", "fails")]), "errata")
    assert "There are no errata" in document
    assert r"own} fails at the one cell" in document.partition("did not pass")[2]


@pytest.mark.parametrize("directory", ["run", "frontier", "file-claim", "notebook-claim"])
def test_format_1_results_have_errata_document(directory):
    document = export_text(FORMAT_1 / directory, "errata")
    assert f"[\\boldmath Seed] {sbmcheck.load(FORMAT_1 / directory).study.seed}" in document
    assert "U+" not in document


def test_tail_and_comparison_have_no_errata_document():
    tail = sbmcheck.estimate_tail("lemma-11", n=20, a=10, b=2, max_evaluations=1000, jobs=1)
    with pytest.raises(sbmcheck.InputError, match="needs the verdicts of `check`"):
        export_text(tail, "errata")
    with pytest.raises(sbmcheck.InputError, match="a comparison renders as html"):
        export_text(FORMAT_1 / "comparison", "errata")
    assert re.search(r"\\caption\{Lemma 11.*\\label\{tab:lemma-11:", export_text(tail, "tex"))


def test_table_names_source_formula_and_quantity(make_row, make_run):
    claim = Statement(id="own", statement="S.", source="Lemma 2", latex=r"x \le 1", quantity="‖E‖")
    statistic = Statistic(mean=3.5e-9, se=0, max=1, min=0)
    table = export_text(make_run([make_row("own", statistic=statistic)], [claim]), "tex")
    for expected in r"\caption{Lemma 2", r"x \le 1$", r"mean of $\| E\|$", r"3.5{\cdot}10^{-9}":
        assert expected in table


def test_labels_differ_between_runs_and_variations(make_row, make_run):
    runs = [
        make_run([make_row(n=n), make_row(n=n, model="unequal blocks")]) for n in (100, 200, 100)
    ]
    first, second, repeated = (re.findall(r"\\label\{.*?\}", export_text(r, "tex")) for r in runs)
    assert len({*first, *second}) == 4
    assert repeated == first


@pytest.mark.parametrize(
    "values", [[0], [-2], [3, 6], [0, 1e-9, 1], [5e-324, 1e308], [-1e308, 1e308], [1, 1 + 1e-15]]
)
def test_scale_keeps_values_and_ticks_on_axis(values):
    scale = Scale(values, 100)
    positions = list(map(scale.get_position, values))
    assert positions == sorted(set(positions))
    assert len({text for _, text in scale.ticks}) == len(scale.ticks) >= 2
    assert all(0 <= each <= 100 for each in [*positions, *dict(scale.ticks)])


def test_legend_names_reversed_bound_of_repair(make_row, make_run):
    rows = [
        *(make_row("own", "fails", a=a, refutes=True, bound=5) for a in (30, 60)),
        *(make_row("reversed", a=a, relation="≥", bound=5) for a in (30, 60)),
    ]
    run = make_run(rows, [Statement(id="reversed", statement="S.", corrects="own")])
    assert "lower bound, repaired" in export_text(run, "errata")
