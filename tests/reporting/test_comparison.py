import sbmcheck


def test_comparison_page_draws_its_charts_and_escapes_names(open_page, unsafe_text):
    # Given as module:function, so that k = 3 gives an error row instead of an InputError.
    base = "sbmcheck.core:spectral"
    result = sbmcheck.compare(base, "k-partition", n=20, a=10, b=3, k=[2, 3], jobs=1)
    candidate = result.study.candidate.model_copy(
        update={"name": unsafe_text, "source": unsafe_text}
    )
    study = result.study.model_copy(update={"candidate": candidate})
    result = result.model_copy(update={"study": study})
    page = open_page(result.render_html())
    assert page.locator(".chart").count() == 3
    for chart in page.locator(".chart").all():
        chart.scroll_into_view_if_needed()
        chart.locator("svg").wait_for()
    text = page.inner_text("main")
    assert f"--replay {result[0].worst_trial}" in text
    assert "trial 0 failed in sbmcheck.core:spectral" in text.lower()
    assert page.evaluate("window.injected") is None
