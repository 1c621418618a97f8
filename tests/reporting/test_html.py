import re
import shutil
import subprocess

import pytest

from sbmcheck.reporting.html import render_html_report, render_notebook_summary
from sbmcheck.reporting.labels import DisplayStatus
from sbmcheck.reporting.mathml import render_mathml
from sbmcheck.reporting.summaries import RunSummary

ALL_CHARTS_DRAWN = (
    "[...document.querySelectorAll('.chart')].every(chart => chart.querySelector('svg'))"
)
OPEN_ALL_DETAILS = "document.querySelectorAll('details').forEach(details => details.open = true)"
# A canvas converts any CSS color to sRGB. Returns the lowest WCAG contrast ratio of any text.
MIN_CONTRAST = """() => {
  const canvas = new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });
  const getLuminance = (...colors) => {
    colors.forEach((color) => ((canvas.fillStyle = color), canvas.fillRect(0, 0, 1, 1)));
    const [r, g, b] = [...canvas.getImageData(0, 0, 1, 1).data].map((value) => value / 255)
      .map((value) => (value <= 0.04045 ? value / 12.92 : ((value + 0.055) / 1.055) ** 2.4));
    return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
  };
  const listBackgrounds = (element) =>
    element ? [...listBackgrounds(element.parentElement), getComputedStyle(element).backgroundColor] : [];
  const ratios = [...document.querySelectorAll("body :not(script, svg *)")]
    .filter((element) => [...element.childNodes].some((node) => node.data?.trim()))
    .map((element) => getLuminance(getComputedStyle(element).color) / getLuminance(...listBackgrounds(element)));
  return Math.min(...ratios.map((ratio) => Math.max(ratio, 1 / ratio)));
}"""  # noqa: E501

requires_pdftotext = pytest.mark.skipif(
    not shutil.which("pdftotext"), reason="pdftotext is not installed"
)


def get_matrix_symbols(page):
    return page.locator("#matrix button.symbol").all_inner_texts()


def print_to_text(page, directory):
    page.pdf(path=directory / "printed.pdf")
    text = subprocess.check_output(["pdftotext", directory / "printed.pdf", "-"], text=True)
    return " ".join(text.split())


def test_first_screen_names_the_work_and_answers(paper_run, open_page):
    page = open_page(render_html_report(paper_run))
    assert page.inner_text(".work") == "A. Author, “A paper”"
    assert page.inner_text("h1") == RunSummary(paper_run).format_headline()
    assert page.locator(".cause").first.bounding_box()["y"] < 900
    assert all(term in page.inner_text("header") for term in ("A cell is", "at most δ", "γ is"))


def test_statement_has_one_status_in_every_section(paper_run, open_page):
    page = open_page(render_html_report(paper_run))
    headings = page.locator(":is(.statement-heading, summary):has(:text-is('Theorem 2'))")
    statuses = [each.locator(".status").first.inner_text() for each in headings.all()]
    statuses.append(page.text_content(".proof [href='#statement-theorem-2'] title"))
    status = "refuted as printed; stands with repairs"
    assert statuses == [status, status, status, f"Theorem 2: {status}"]


def test_numbers_are_typeset_but_commands_are_not(paper_run, open_page):
    page = open_page(render_html_report(paper_run), "#statement-theorem-1")
    page.click("#statement-theorem-1 button[aria-label*='n = 10¹²']")
    assert "n = 10¹²" in page.inner_text("dialog .note")
    assert page.inner_text("dialog .command code") == paper_run.get_check_command(paper_run[1])


def test_every_row_has_a_command_that_needs_no_directory(mixed_run, open_page):
    run = mixed_run.model_copy(update={"study": mixed_run.study.model_copy(update={"folder": "X"})})
    page = open_page(render_html_report(run))
    commands = page.evaluate(
        """() => [...document.querySelectorAll("#matrix button.symbol")].map((button) => {
          button.click();
          return [...document.querySelectorAll("dialog .command code")].map((x) => x.innerText);
        })"""
    )
    assert sorted(each[0] for each in commands) == sorted(map(run.get_check_command, run))
    assert not any("replay X" in command for each in commands for command in each)


def test_copy_button_copies_its_command(make_row, make_run, open_page):
    run = make_run([make_row()])
    page = open_page(render_html_report(run))
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page.click(".claim .copy")
    page.wait_for_selector(".copy:text-is('Copied')")
    assert page.evaluate("navigator.clipboard.readText()") == run.get_check_command(run[0])


def test_filters_survive_leaving_the_page(mixed_run, open_page):
    page = open_page(render_html_report(mixed_run))
    page.select_option("[name=verdict]", "refuted")
    assert page.url.endswith("#cells?verdict=refuted")
    page.goto("about:blank")
    page.go_back()
    page.wait_for_selector("body.is-ready")
    assert page.input_value("[name=verdict]") == "refuted"
    assert get_matrix_symbols(page) == ["R", "R"]


def test_url_opens_statement_and_row_and_back_closes_dialog(mixed_run, open_page):
    html = render_html_report(mixed_run)
    page = open_page(html)
    page.click("#statement-tail > summary")
    statement_url = page.url
    page.click("#statement-tail table .refuted")
    row_url = page.url
    page.go_back()
    page.wait_for_selector("dialog", state="hidden")
    assert page.url == statement_url
    page.go_forward()
    page.click("dialog .close")
    page.wait_for_url(statement_url)

    page = open_page(html, "#" + row_url.partition("#")[2])
    assert "Bin(10, 0.5)" in page.inner_text("dialog[open]")
    page.keyboard.press("Escape")
    page.wait_for_url(statement_url)
    assert page.locator(".statement[open] .permalink a").first.get_attribute("href") == (
        "#statement-tail"
    )


def test_invalid_url_state_is_ignored(mixed_run, open_page):
    page = open_page(render_html_report(mixed_run), "#absent?n=7&row=absent")
    assert len(get_matrix_symbols(page)) == len(mixed_run.rows)
    assert not page.is_visible("dialog")


def test_matrix_filters_rows_and_symbol_opens_dialog(mixed_run, open_page):
    page = open_page(render_html_report(mixed_run))
    assert len(get_matrix_symbols(page)) == len(mixed_run.rows)
    for name, value, expected in [
        ("n", "4000", ["✓", "✓"]),
        ("k", "3", ["–", "✓"]),
        ("chapter", "Chapter 3", ["✓"] * 4),
        ("verdict", "refuted", ["R", "R"]),
    ]:
        page.select_option(f"[name={name}]", value)
        assert get_matrix_symbols(page) == expected
        page.select_option(f"[name={name}]", "")
    page.click("#matrix [aria-label^='tail at']")
    assert all(text in page.inner_text("dialog") for text in ("Bin(10, 0.5)", "print(1)"))


@pytest.mark.parametrize("claim_count", [1, 3])
def test_small_report_opens_with_charts_and_tables(make_row, make_run, open_page, claim_count):
    run = make_run([make_row(f"lemma-{index}") for index in range(claim_count)])
    page = open_page(render_html_report(run))
    assert page.locator(".claim table:visible").count() == claim_count
    page.wait_for_selector("#claim-lemma-0 .chart svg")


def test_link_opens_statement_with_chart_tooltips(mixed_run, open_page):
    page = open_page(render_html_report(mixed_run))
    assert page.locator(".chart svg").count() == 0
    page.click("#matrix a:text-is('norm')")
    figure = page.locator("#claim-norm figure", has_text="Certified C")
    figure.scroll_into_view_if_needed()
    figure.locator(".role-mark.mark-symbol path").last.dispatch_event("pointermove")
    assert "‖E‖ averages 11.8" in page.inner_text("#vg-tooltip-element.visible")


@requires_pdftotext
def test_large_report_prints_a_short_form_or_its_filtered_matrix(
    make_large_run, open_page, tmp_path
):
    page = open_page(render_html_report(make_large_run(claim_count=4, axis_length=8)))
    text = print_to_text(page, tmp_path)
    assert "Contents" in text
    assert "mean degree" not in text
    page.select_option("[name=verdict]", "fails")
    text = print_to_text(page, tmp_path)
    assert re.search(r"Selected cells: fails \(\d+ of 256 rows\)", text)
    assert "Every cell" not in text


@requires_pdftotext
def test_printing_in_full_draws_charts_that_were_never_on_screen(
    make_row, make_run, open_page, tmp_path
):
    page = open_page(render_html_report(make_run([make_row(f"claim-{i}") for i in range(4)])))
    page.evaluate("window.print = () => (window.isPrinting = true); null")
    page.click("#print-all")
    page.wait_for_function("window.isPrinting")
    assert page.evaluate(ALL_CHARTS_DRAWN)
    assert print_to_text(page, tmp_path).count("On claim-") == 4
    assert page.locator(".statement[open]").count() == 0


def test_user_text_is_escaped(unsafe_text_run, open_page):
    page = open_page(render_html_report(unsafe_text_run))
    page.evaluate("charts.drawAllCharts()")
    page.wait_for_function(ALL_CHARTS_DRAWN)
    page.click("#matrix .refuted")
    assert "<img src=x" in page.inner_text("dialog")
    page.reload()
    page.wait_for_selector("dialog[open]")
    assert page.locator("img, [href^=javascript]").count() == 0
    assert page.evaluate("window.injected") is None
    assert "<img" not in render_notebook_summary(unsafe_text_run)


def test_formulas_and_tables_reflow_on_a_phone(mixed_run, make_run, open_page):
    latex = r" \le ".join([r"\exp\left(-\frac{(a-b)^2}{a+b}\right)"] * 5)
    claims = [claim.model_copy(update={"latex": latex}) for claim in mixed_run.claims]
    page = open_page(render_html_report(make_run(mixed_run.rows, claims)))
    page.set_viewport_size({"width": 360, "height": 700})
    page.evaluate(OPEN_ALL_DETAILS)
    page.wait_for_selector("#claim-broken table")
    overflows = page.locator("html, .formula, .claim .scroll").evaluate_all(
        "elements => elements.map(each => each.scrollWidth - each.clientWidth)"
    )
    assert set(overflows) == {0}


@pytest.mark.parametrize("width", [360, 1280])
def test_navigation_and_matrix_header_stay_in_view(make_row, make_run, open_page, width):
    rows = [make_row(f"claim-{index}", a=a) for index in range(80) for a in range(30, 40)]
    page = open_page(render_html_report(make_run(rows)))
    page.set_viewport_size({"width": width, "height": 700})
    page.wait_for_selector(f".matrix-page > div{'.scroll' if width < 700 else ':not(.scroll)'}")
    page.locator("#matrix a:text-is('claim-60')").evaluate("link => link.scrollIntoView(false)")
    assert page.locator("nav").bounding_box()["y"] == 0
    assert 40 <= page.locator(".matrix thead").bounding_box()["y"] < 500


@pytest.mark.parametrize(("scheme", "is_dark"), [("light", False), ("dark", True)])
def test_text_has_a_contrast_of_at_least_4_5(
    mixed_run, make_row, make_run, open_page, scheme, is_dark
):
    rows = [
        *mixed_run.rows,
        make_row("gap", "fails", shows="gap in a proof"),
        make_row("hypothesis", "fails", shows="unstated hypothesis"),
        make_row("weak", "fails", unmet_requirement="s ≥ 4"),
    ]
    page = open_page(render_html_report(make_run(rows, mixed_run.claims)))
    page.emulate_media(color_scheme=scheme)
    assert page.locator(".legend .verdict").count() == len(DisplayStatus)
    background = page.evaluate("getComputedStyle(document.body).backgroundColor")
    assert (background != "rgb(255, 255, 255)") == is_dark
    assert page.evaluate(MIN_CONTRAST) >= 4.5


def test_page_without_refutations_does_not_mention_them(make_run, mixed_run, open_page):
    page = open_page(
        render_html_report(
            make_run([row for row in mixed_run.rows if not row.refutes], mixed_run.claims)
        )
    )
    assert "refut" not in page.text_content("main").lower()


def test_large_matrix_is_rendered_in_batches(make_large_run, open_page):
    page = open_page(render_html_report(make_large_run(claim_count=4, axis_length=25)))
    initial_count = len(get_matrix_symbols(page))
    page.click("#matrix > .action")
    assert 0 < initial_count < len(get_matrix_symbols(page)) <= 2500


def test_empty_run_has_a_report(make_run, open_page):
    assert (
        open_page(render_html_report(make_run([]))).inner_text("h1") == "No statement was checked."
    )


def test_mathml_typesets_valid_latex_and_escapes_invalid_latex():
    assert "<msqrt>" in render_mathml(r"\sqrt{d}")
    assert "<mo>&lt;</mo>" in render_mathml("a < b")
    assert render_mathml(r"\left( <b>") == r"<code>\left( &lt;b&gt;</code>"


def test_notebook_summary_stays_small(make_large_run):
    fragment = render_notebook_summary(make_large_run(claim_count=3, axis_length=20))
    assert len(fragment) < 3000
    assert not re.search("<script|<style", fragment)
