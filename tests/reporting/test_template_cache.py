"""Compiled templates are cached on disk, which changes no page."""

import pytest
from jinja2 import Environment

from sbmcheck.reporting import page
from sbmcheck.reporting.html import render_notebook_summary


@pytest.fixture
def render_with_cache(monkeypatch, mixed_run):
    def render_with_cache(directory):
        monkeypatch.setattr(page, "_get_cache_directory", lambda: directory)
        page._get_environment.cache_clear()
        return render_notebook_summary(mixed_run)

    yield render_with_cache
    page._get_environment.cache_clear()


def test_page_is_equal_with_cold_warm_and_unwritable_cache(
    render_with_cache, tmp_path, monkeypatch
):
    expected = render_with_cache(tmp_path / "cache")
    (tmp_path / "file").touch()
    assert render_with_cache(tmp_path / "file" / "cache") == expected
    monkeypatch.setattr(Environment, "compile", lambda *_: pytest.fail("the cache was not used"))
    assert render_with_cache(tmp_path / "cache") == expected
