"""Every exported callable is documented, and every example in a docstring runs."""

import doctest
import inspect
import pkgutil
import re
import runpy
from annotationlib import Format
from importlib import import_module
from pathlib import Path

import pytest

import sbmcheck
from sbmcheck.authoring.claim import Declaration

REFERENCE = runpy.run_path(str(Path(__file__).parents[1] / "docs" / "generate_reference.py"))
EXPORTS = REFERENCE["list_exports"]()
MODULE_NAMES = [module.name for module in pkgutil.walk_packages(sbmcheck.__path__, "sbmcheck.")]
DOCTESTS = [
    test
    for name in MODULE_NAMES
    if name != "sbmcheck.__main__"
    for test in doctest.DocTestFinder().find(import_module(name))
    if test.examples
]


@pytest.mark.parametrize("name", EXPORTS)
def test_export_documents_its_parameters_result_and_an_example(name):
    value = EXPORTS[name]
    docstring = inspect.getdoc(value)
    assert doctest.DocTestParser().get_examples(docstring)
    assert "+SKIP" not in docstring
    if not inspect.isclass(value):
        assert "\nReturns:\n" in docstring or name == "sbmcheck.suppose"
        parameters = dict(inspect.signature(value, annotation_format=Format.STRING).parameters)
        if parameters.pop("declaration", None):
            parameters |= Declaration.__annotations__
        for parameter in parameters:
            assert re.search(rf"^    [*\w, ]*\b{parameter}\b[\w, ]*:", docstring, re.MULTILINE)


@pytest.mark.usefixtures("no_workers")
@pytest.mark.parametrize("test", DOCTESTS, ids=lambda test: test.name)
def test_docstring_example_gives_its_output(test, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    # As in an interactive session, the examples see only what they import.
    test.globs = {"__name__": "__main__"}
    assert not doctest.DocTestRunner(verbose=False).run(test).failed


def test_reference_page_is_current():
    page = REFERENCE["PAGE"].read_text(encoding="utf-8")
    assert page == REFERENCE["render_page"](), "run `make docs`"


@pytest.mark.usefixtures("no_workers")
def test_every_path_expands_the_home_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    cell = {"n": 10, "a": 8, "b": 1}
    sbmcheck.check("corollary-3", **cell, trials=80, out="~/run")
    sbmcheck.replay("~/run", "corollary-3", out="~/trial.mtx")
    sbmcheck.sample(**cell, out="~/graph.csv")
    sbmcheck.partition("~/graph.csv", k=2, truth="~/graph.labels.csv", out="~/found.csv")
    sbmcheck.baseline("spectral", **cell, trials=3, out="~/base.json")
    sbmcheck.compare("~/base.json", "spectral")
    assert [path.name for path in tmp_path.iterdir()] == ["home"]
