import io

import pytest
from rich.console import Console

import sbmcheck
from sbmcheck.reporting.terminal import render_run_summary
from sbmcheck.reporting.terminal_claims import render_statement, render_statement_list


def render_text(renderable, encoding="utf-8"):
    stream = io.TextIOWrapper(io.BytesIO(), encoding=encoding, newline="")
    Console(file=stream, width=80).print(renderable, crop=False)
    stream.seek(0)
    return stream.read()


@pytest.fixture
def make_grid_run(make_row, make_run):
    def build_grid_run(claim_count, n_values, a_values):
        rows = [
            make_row(f"lemma-{index}", "fails" if a == 20 else "holds", n, a, a / 7)
            for index in range(claim_count)
            for n in n_values
            for a in a_values
        ]
        return make_run(rows)

    return build_grid_run


def test_grid_symbols_align_with_cell_columns(make_grid_run):
    lines = render_text(
        render_run_summary(make_grid_run(4, [1000, 4000], [10, 20, 30]))
    ).splitlines()
    lines_by_label = {line.split()[0]: line for line in lines if line.strip()}
    assert lines_by_label["vertices"].split() == ["vertices", "2000", "8000"]
    failing_columns = [
        column for column, character in enumerate(lines_by_label["lemma-2"]) if character == "✗"
    ]
    assert [lines_by_label["a"][column : column + 2] for column in failing_columns] == ["20", "20"]


@pytest.mark.parametrize(
    "shape",
    [
        (1, [1000], [10]),
        (30, [1000, 4000], range(10, 70, 10)),
        (2, [10**6, 10**18 - 1], range(10, 200, 10)),
        (90, [500, 2000], range(10, 100, 10)),
        (2, range(100, 3000, 100), range(1, 30)),
    ],
)
def test_any_grid_takes_one_screen_and_two_lines_for_each_statement(make_grid_run, shape):
    lines = render_text(render_run_summary(make_grid_run(*shape))).splitlines()
    assert max(map(len, lines)) <= 80
    assert len(lines) <= 55 + 2 * shape[0]


def test_grid_pages_include_every_cell(make_grid_run):
    text = render_text(render_run_summary(make_grid_run(2, [1000, 2000], range(10, 200, 10))))
    symbols = "".join(line for line in text.splitlines() if line.startswith("lemma-1"))
    assert (symbols.count("✓"), symbols.count("✗")) == (36, 2)


def test_summary_gives_the_answer_then_the_errors_then_the_rest(paper_run):
    text = " ".join(render_text(render_run_summary(paper_run)).split())
    expected = [
        "A. Author, “A paper” Theorem 1 stands as printed;",
        "Main results",
        "Theorem 2: refuted as printed; stands with repairs [theorem-2]",
        "1. A 2 is lost (false statement)",
        "Repair Halve the exponent. Effect Theorem 1 survives.",
        "2. A sign is wrong (typo)",
        "Lemma 6: stands in our reading at both cells [lemma-6]",
    ]
    positions = list(map(text.index, expected))
    assert positions == sorted(positions)


def test_list_of_claims_names_the_work_and_marks_errata():
    text = str(sbmcheck.list_claims("lemma-10", "lemma-9"))
    assert "Todesco" in text
    assert "! Lemma 10 [lemma-10] erratum: false statement" in text
    assert "  Lemma 9 [lemma-9]\n" in text
    assert "sbmcheck check lemma-9" in text


def test_row_table_omits_the_limit_rather_than_wrap():
    results = sbmcheck.check("corollary-3", n=[60, 120], a=[12, 25], b="a/4")
    lines = render_text(render_run_summary(results)).splitlines()
    header_index = next(index for index, line in enumerate(lines) if "mean of ‖E‖" in line)
    assert lines[header_index].endswith("certified C")
    assert [line[:3] for line in lines[header_index + 1 :][:4]] == ["  ✓"] * 4


def test_details_include_every_row(make_grid_run):
    assert (
        render_text(render_run_summary(make_grid_run(5, [1000], range(30, 90)), True)).count(
            "0/200"
        )
        == 300
    )


def test_only_a_refuting_row_is_called_refuted(make_run, mixed_run):
    assert "tail: refuted" in render_text(render_run_summary(mixed_run))
    unrefuted_run = make_run([row for row in mixed_run.rows if not row.refutes], mixed_run.claims)
    assert "refut" not in render_text(render_run_summary(unrefuted_run)) + render_text(
        render_run_summary(unrefuted_run, True)
    )


@pytest.mark.parametrize("other_row_count", [0, 3000])
def test_error_shows_its_reason_and_a_command_on_one_line(make_row, make_run, other_row_count):
    claim_id = "a-claim-with-a-long-name" * 2
    command = f"sbmcheck replay DIR {claim_id} -n 1000 -a 30 -b 5 -k 2 --trial 7"
    reason = f"trial 7: KeyError: 3. Replay it: {command}"
    error = make_row(claim_id, "error", reason=reason, worst_trial=7)
    run = make_run([error, *(make_row(a=a) for a in range(other_row_count))])
    text = render_text(render_run_summary(run))
    assert "KeyError: 3" in text
    assert f"  {run.get_replay_command(error)}\n" in text
    assert "DIR" not in text


def test_partial_runs_and_other_models_are_marked(mixed_run):
    text = render_text(render_run_summary(mixed_run.model_copy(update={"partial": True})))
    assert text.startswith("Partial run")
    assert "2000 †" in text
    assert "† outside the thesis's model: unequal blocks" in text


@pytest.mark.parametrize("encoding", ["utf-8", "ascii", "cp1252"])
def test_user_text_is_escaped_in_every_encoding(unsafe_text_run, encoding):
    for renderable in (
        render_run_summary(unsafe_text_run),
        render_statement(unsafe_text_run.claims[0]),
        render_statement_list(unsafe_text_run.claims),
    ):
        text = render_text(renderable, encoding)
        assert "red]x[/]" in text
        assert "\x1b" not in text


def test_symbols_are_transliterated_for_ascii_stream(mixed_run):
    assert "||E|| <= Csqrt d." in render_text(render_statement(mixed_run.claims[0]), "ascii")
    assert "delta = 0.05" in render_text(render_run_summary(mixed_run), "ascii")
