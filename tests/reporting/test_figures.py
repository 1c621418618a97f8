"""A claim's phase diagrams, error-rate figures and legends, and `plot_claim`."""

import math
import random
import re
from itertools import combinations
from xml.etree import ElementTree

import pytest

import sbmcheck
from sbmcheck.core.model import Model
from sbmcheck.reporting.figures import build_figures
from sbmcheck.reporting.shading import build_shading
from sbmcheck.reporting.summaries import RunSummary
from sbmcheck.reporting.tiling import EXTENT, build_axis, compute_tiles, iter_boundaries
from sbmcheck.results.row import Statistic
from sbmcheck.results.statement import Statement
from tests.reporting.conftest import UNSAFE_TEXT, build_constant_row, build_row, build_run


def get_figures(rows, claims=()):
    summary = RunSummary(build_run(rows, claims))
    return {each.name: each for each in build_figures(summary.claim_summaries[0], summary)}


def list_svg_texts(figure):
    return list(ElementTree.fromstring(figure.svg).itertext())


def build_grid(a_values, b_values, n_values=(1000,)):
    return [
        build_row(verdict="holds" if a > 4 * b else "fails", n=n, a=a, b=b)
        for n in n_values
        for a in a_values
        for b in b_values
    ]


def test_tiles_contain_their_cells_and_boundaries_separate_exactly_the_labels():
    generator = random.Random(0)
    for _ in range(100):
        x_values, y_values = (generator.sample([0, 1, 2, 3, 5, 9, 40, 900], 5) for _ in "xy")
        points = generator.sample([(x, y) for x in x_values for y in y_values], 15)
        labels = generator.choices("ab", k=len(points))
        x_axis, y_axis = (build_axis([values]) for values in zip(*points, strict=True))
        tiles = compute_tiles(points, x_axis, y_axis)
        for (x, y), tile in zip(points, tiles, strict=True):
            assert 0 <= tile.x <= x_axis.get_position(x) <= tile.x2 <= EXTENT
            assert 0 <= tile.y <= y_axis.get_position(y) <= tile.y2 <= EXTENT
        expected_length = 0
        for (first, label), (second, other) in combinations(zip(tiles, labels, strict=True), 2):
            width = min(first.x2, second.x2) - max(first.x, second.x)
            height = min(first.y2, second.y2) - max(first.y, second.y)
            assert min(width, height) <= 0
            if label != other and min(width, height) == 0:
                expected_length += width + height
        segments = iter_boundaries(tiles, labels)
        assert sum(each.x2 - each.x + each.y2 - each.y for each in segments) == expected_length


def test_tiles_do_not_reach_far_from_their_cells():
    values = [1, 2, 4, 1000, 2000]
    axis = build_axis([values])
    for value, span in axis.compute_spans(values).items():
        assert all(1 / 3 < axis.get_value(position) / value < 3 for position in span)


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        (build_grid([10, 20, 30], [4]), []),
        (build_grid([10], [4], [10, 20, 30, 40]), []),
        (build_grid([10, 20], [1, 4]), ["map n=1000, k=2"]),
        (build_grid([10, 20], [1, 4], [50, 10**12]), ["map k=2"]),
        (
            build_grid([10, 20, 30], [1, 2, 4], range(100, 1200, 100)),
            ["map n=100, k=2", "map n=600, k=2", "map n=1100, k=2"],
        ),
    ],
)
def test_maps_use_the_plane_that_the_cells_fill(rows, expected):
    assert [name for name in get_figures(rows) if name.startswith("map")] == expected


def test_map_has_its_legends_its_region_and_typeset_numbers():
    run = build_run(build_grid([5, 30, 60], [4], [50, 10**12]))
    texts = list_svg_texts(run.plot_claim("lemma")["map-k-2"])
    expected = {"Kesten-Stigum threshold", "holds", "fails", "10¹²", "0.05"}
    assert expected | {"probability of a violation (allowed: 0.05)"} <= set(texts)
    assert "It holds from s = 19 up; fails up to s = 0.12." in " ".join(texts)


@pytest.mark.parametrize("k", [2, 5])
def test_kesten_stigum_line_on_the_signal_axis_is_where_the_snr_is_one(k):
    a_values = [1, 4, 16, 64, 256]
    rows = [build_row(n=n, a=a, b=a / 4, k=k) for n in (1000, 2000) for a in a_values]
    spec = get_figures(rows)[f"map k={k}"].spec
    ((line,),) = (layer["data"]["values"] for layer in spec["layer"] if "Kesten" in str(layer))
    # At fixed b/a, the SNR is proportional to a, and the axis is linear in log a.
    first, *_, last = spec["params"][0]["value"]["symbol_x"]
    a = 256 ** ((line["x"][0] - first) / (last - first))
    assert Model(1000, a, a / 4, k).snr == pytest.approx(1, rel=0.01)


def test_kesten_stigum_line_is_omitted_outside_the_map():
    assert "Kesten" not in str(get_figures(build_grid([300, 400], [1, 4]))["map n=1000, k=2"].spec)


def test_map_shows_the_failure_where_cells_have_the_same_signal():
    rows = [*build_grid([4, 30, 60], [0], [50, 100]), build_row(verdict="fails", n=50, a=12, b=4)]
    figure = get_figures(rows)["map k=2"]
    assert rows[-1] in figure.rows
    assert rows[0] not in figure.rows


def test_shading_separates_constants_at_the_working_value():
    rows = [
        build_constant_row(1000, 1, 1.2),
        build_constant_row(1000, 2.9, 3),
        build_constant_row(1000, 3.1, 3.2, verdict="fails"),
        build_constant_row(1000, None, None, verdict="fails"),
        build_constant_row(1000, 2.9, 3.1, verdict="inconclusive"),
    ]
    shading = build_shading(rows, "C")
    *bins, inconclusive_bin = map(shading.get_bin, rows)
    colors = [bytes.fromhex(shading.colors[index][1:]) for index in bins]
    assert [green > red for red, green, _ in colors] == [True, True, False, False]
    assert inconclusive_bin is None


def test_many_series_are_reduced_to_labeled_ones_that_include_the_highest():
    rows = [
        build_constant_row(n, 1, 2.9 if a == 13 else 2, a=a)
        for a in range(10, 30)
        for n in (50, 99)
    ]
    figure = get_figures(rows)["constant"]
    assert len(set(figure.series)) == 6
    assert "a = 13" in figure.series
    assert "6 of 20 series" in figure.note


def build_error_rate_run(means, quantity="γ"):
    """Build rows with b = 0, so that the signal is a. A mean of None is a sample without errors."""
    exponents = {"lemma": 0.072, "repaired": 0.053}
    rows = [
        build_row(
            claim,
            a=a,
            b=0,
            bound=2 * math.exp(-exponent * a),
            settings={"exponent": exponent},
            expected=mean,
            statistic=Statistic(mean=0, se=0, max=0, min=0),
        )
        for claim, exponent in exponents.items()
        for a, mean in means.items()
    ]
    claims = [
        Statement(
            id=claim,
            statement=".",
            source="Lemma 10",
            quantity=quantity,
            settings={"exponent": exponent},
            corrects="lemma" if claim == "repaired" else None,
        )
        for claim, exponent in exponents.items()
    ]
    return build_run(rows, claims)


@pytest.mark.parametrize("claim_id", ["lemma", "repaired"])
def test_error_rate_is_plotted_with_both_bounds(claim_id):
    run = build_error_rate_run({100: 1e-4, 200: 1e-7, 400: 5e-12, 600: 1e-16})
    figure = run.plot_claim(claim_id)["error-rate-k-2"]
    pattern = r'\(a \+ b\): (\d+); error rate: −([\d.]+); series: ([^"]+)"'
    points = {(int(s), series): float(y) for s, y, series in re.findall(pattern, figure.svg)}
    assert points[600, "exact mean"] == 16
    for kind, exponent in (("printed", 0.072), ("repaired", 0.053)):
        expected = -math.log10(2 * math.exp(-exponent * 100))
        label = f"{kind} bound (exponent = {exponent})"
        assert points[100, label] == pytest.approx(expected, abs=1e-3)
    assert figure.title.startswith("Lemma 10")


def test_zero_and_underflowing_error_rates_are_drawn_apart_and_explained():
    run = build_error_rate_run({100: 1e-4, 200: None, 9000: 5e-324, 20000: 0.0})
    figure = run.plot_claim("lemma")["error-rate-k-2"]
    assert all(text in figure.note for text in ("no trial had", "drawn at 0", "is not drawn"))
    assert list_svg_texts(figure).count("0") == 2
    assert figure.svg.count("series: exact mean") + figure.svg.count("series: sample mean") == 4


def test_other_quantities_get_no_error_rate_figure_and_are_named_as_text():
    run = build_error_rate_run(dict.fromkeys([100, 200, 300, 400], 0.1), UNSAFE_TEXT + '\\"\\u')
    figures = run.plot_claim("lemma")
    assert not any(name.startswith("error") for name in figures)
    for name in ("distribution", "tightness"):
        assert sum(text.startswith("</script><img") for text in list_svg_texts(figures[name])) >= 1


@pytest.fixture(scope="module")
def figures():
    return build_run([build_row()]).plot_claim("lemma")


def test_figures_display_and_print(figures):
    assert list(figures) == ["probability", "distribution"]
    assert figures._repr_html_().count("<img") == 2
    assert figures["distribution"]._repr_svg_().startswith("<svg")
    assert "distribution  lemma: Distribution of the left side" in str(figures)
    assert "absent" not in figures


@pytest.mark.parametrize(
    ("name", "prefix"), [("a.svg", b"<svg"), ("a.PDF", b"%PDF"), ("new/a.png", b"\x89PNG")]
)
def test_figure_replaces_only_an_unedited_export(figures, tmp_path, name, prefix):
    file = figures["probability"].save(tmp_path / name)
    assert figures["distribution"].save(file).read_bytes().startswith(prefix)
    file.write_text("my own drawing")
    with pytest.raises(sbmcheck.InputError, match="not an earlier export"):
        figures["probability"].save(file)
    assert file.read_text() == "my own drawing"


def test_directory_gets_the_files_that_report_writes(figures, tmp_path):
    files = figures.save(tmp_path)
    assert files == sbmcheck.report(build_run([build_row()]), "svg", tmp_path).files


def test_invalid_requests_name_their_cause(figures, tmp_path):
    run = build_run([build_row(verdict="vacuous")])
    for request, message in [
        (lambda: run.plot_claim("lema"), "Did you mean 'lemma'"),
        (lambda: run.plot_claim("lemma"), "has no figure"),
        (lambda: figures["probabilty"], "^unknown figure .* Did you mean 'probability'"),
        (lambda: figures["probability"].save(tmp_path / "a.jpg"), r"\.svg, \.pdf, \.png"),
        (lambda: figures.save(tmp_path / "a.pdf"), "there are 2 figures"),
        (lambda: figures.save(tmp_path, "jpg"), "unknown format"),
    ]:
        with pytest.raises(sbmcheck.InputError, match=message):
            request()
    assert not list(tmp_path.iterdir())


def test_frontier_chart_has_tooltips_and_labels_its_brackets():
    frontier = sbmcheck.frontier("lemma-10", over="a=10:30:10", n=1000, b="a/5")
    svg = dict(frontier.iter_svg_renderers())["frontier"]()
    assert ">the verdict changes in this bracket<" in svg
    assert "row_tooltip: n=1000, a=10, b=2, k=2: vacuous" in svg


def test_plot_claim_takes_the_name_of_one_statement(paper_run):
    assert repr(paper_run.plot_claim("Theorem 2")) == repr(paper_run.plot_claim("theorem-2"))
    with pytest.raises(sbmcheck.InputError, match="selects 3 statements"):
        paper_run.plot_claim("theorem-*")


@pytest.mark.parametrize(
    ("bounds", "expected"),
    [
        ([20, 20], "The dashed line is the bound."),
        ([20, 30], "Dashed lines are bounds."),
        ([None, None], ""),
    ],
)
def test_sweep_note_describes_the_bounds_that_are_drawn(bounds, expected):
    rows = [build_row(axes={"imbalance": x}, bound=bound) for x, bound in enumerate(bounds, 2)]
    assert get_figures(rows)["mean by imbalance"].note == expected
