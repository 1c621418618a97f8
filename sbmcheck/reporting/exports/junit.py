"""Export a run as JUnit XML, with a test suite for each claim and a test case for each row."""

from collections.abc import Iterable
from typing import NamedTuple
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from sbmcheck.formatting import escape_control_characters
from sbmcheck.reporting.labels import (
    DisplayStatus,
    describe_graphs,
    format_claim_label,
    format_location_suffix,
    get_status,
)
from sbmcheck.reporting.results import Run
from sbmcheck.reporting.sentences import describe_evidence
from sbmcheck.reporting.summaries import PARTIAL_RUN_WARNING, RunSummary
from sbmcheck.results.row import Row

_TAG_BY_VERDICT = frozendict(holds="system-out", fails="failure", error="error")
_TAG_BY_COUNT_ATTRIBUTE = frozendict(
    tests="testcase", failures="failure", errors="error", skipped="skipped"
)


class Test(NamedTuple):
    """One test case."""

    suite: str
    name: str
    tag: str
    """The element that holds its outcome: system-out if it passed, failure, error or skipped."""
    message: str
    details: tuple[str | None, ...] = ()


def render_junit(run: Run) -> str:
    """Render `run` as JUnit XML. Undecided rows, and those below a requirement, are skipped."""
    claims = (claim for group in RunSummary(run).by_claim.values() for claim in group)
    tests = (_build_test(row, run) for claim in claims for row in claim.rows)
    return format_tests(tests, run.partial)


def _build_test(row: Row, run: Run) -> Test:
    statement = run.statements[row.claim]
    is_below_requirement = get_status(row) is DisplayStatus.BELOW_REQUIREMENT
    return Test(
        suite=row.claim,
        name=format_claim_label(row, statement) + format_location_suffix(row),
        tag="skipped" if is_below_requirement else _TAG_BY_VERDICT.get(row.verdict, "skipped"),
        message=f"{get_status(row).label}: {describe_evidence(row, statement)}",
        details=(describe_graphs(row), run.get_replay_command(row)),
    )


def format_tests(tests: Iterable[Test], is_partial: bool) -> str:
    """Format `tests` as a JUnit document."""
    if is_partial:  # Otherwise an interrupted run could pass.
        tests = [*tests, Test("sbmcheck", "the run finished", "error", PARTIAL_RUN_WARNING)]
    root = Element("testsuites", name="sbmcheck")
    suites: dict[str, Element] = {}
    for test in tests:
        suite_name, name = map(escape_control_characters, (test.suite, test.name))
        if suite_name not in suites:
            suites[suite_name] = SubElement(root, "testsuite", name=suite_name)
        test_case = SubElement(suites[suite_name], "testcase", classname=suite_name, name=name)
        outcome = SubElement(test_case, test.tag)
        if test.tag != "system-out":
            outcome.set("message", escape_control_characters(test.message))
        lines = filter(None, (test.message, *test.details))
        outcome.text = escape_control_characters("\n".join(lines))
    for element in (root, *root):
        for attribute, tag in _TAG_BY_COUNT_ATTRIBUTE.items():
            element.set(attribute, str(len(list(element.iter(tag)))))
    del root.attrib["skipped"]  # The JUnit schema allows it on <testsuite> only.
    indent(root)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{tostring(root, encoding="unicode")}\n'
