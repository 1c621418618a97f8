"""What a diff says, for each format to lay out."""

import math
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

from sbmcheck.formatting import (
    DEFAULT_DIGITS,
    FLOAT_DIGITS,
    MISSING,
    format_axis_value,
    format_count,
    format_interval,
    format_number,
    format_single_line,
    format_upper_bound,
    round_up,
)
from sbmcheck.reporting import labels, sentences
from sbmcheck.reporting.labels import DisplayStatus, get_status
from sbmcheck.results.row import Row
from sbmcheck.results.statement import Setting, Statement
from sbmcheck.saved_runs.row_matching import format_example
lazy from sbmcheck.saved_runs.diff_results import Change, Diff, Quantity

type Interval = tuple[float, float]

SECTION_TITLES = frozendict(
    {
        ("verdict", True): "No longer holds",
        ("removed", True): "Held, and may have been replaced by an added row that does not",
        ("verdict", False): "Other changed verdicts",
        ("interval", False): "Intervals that no longer overlap",
        ("setting", False): "Changed settings, with the same verdict",
        ("added", False): "Added",
        ("removed", False): "Removed",
    }
)
DIFFERENCES_TITLE = "How the runs differ"
MAX_EXAMPLE_LENGTH = 60
MAX_REASON_LENGTH = 300


class ChangeGroup(NamedTuple):
    """The changes of one claim that have the same settings and statuses."""

    label: str
    statement: Statement
    statuses: tuple[DisplayStatus, ...]
    """The old and the new status, or only one if they do not differ."""
    changes: list[Change]
    row_count: int
    """The number of changes before any truncation."""

    @property
    def transition(self) -> str:
        return " → ".join(status.label for status in self.statuses)

    @property
    def count_suffix(self) -> str:
        """The text that follows `transition` if the group is truncated."""
        count = len(self.changes)
        return f" ({count:,} of {self.row_count:,} rows listed)" if count < self.row_count else ""


class DiffSection(NamedTuple):
    """The changes of one kind."""

    title: str
    groups: list[ChangeGroup]
    omitted_count: int = 0
    """The number of changes in the groups that truncation removed."""

    @property
    def omission(self) -> str:
        """The line that replaces those groups, unless the title's count says the same."""
        has_omission = self.groups and self.omitted_count
        return f"… and {format_count(self.omitted_count, 'more row')}" if has_omission else ""


def format_headline(diff: Diff) -> str:
    """Format whether the diff passed, and why."""
    if count := sum(change.is_regression for change in diff.changes):
        rows = format_count(count, "row that held no longer does", "rows that held no longer do")
        return f"Failed: {rows}."
    if diff.partial_runs:
        return "Failed: an interrupted run cannot show that every row still holds."
    if not diff.matched_count:
        return "Failed: no row is in both runs, so nothing was compared."
    return "Passed: every compared row that held still holds."


def format_counts(diff: Diff) -> str:
    """Format the number of changes of each kind."""
    counts: Counter[str] = Counter(change.kind for change in diff.changes)
    matched = f"{format_count(diff.matched_count, 'row is', 'rows are')} in both runs"
    phrases = {
        "verdict": "with another verdict",
        "interval": "with the same verdict and disjoint intervals",
        "setting": "with only other settings",
    }
    clauses = [f"{counts[kind]:,} {text}" for kind, text in phrases.items() if counts[kind]]
    if diff.matched_count:
        matched += f": {', '.join(clauses) or 'no verdict changed, and their intervals overlap'}"
    others = [
        f"{format_count(counts[kind], 'row was', 'rows were')} {kind}."
        for kind in ("added", "removed")
        if counts[kind]
    ]
    return " ".join([f"{matched}.", *others])


def iter_warnings(diff: Diff) -> Iterator[str]:
    """Yield what the headline does not cover, or could be mistaken to imply."""
    for name in diff.partial_runs:
        yield f"The {name} run was interrupted, so some of its rows are unfinished."
    counts: Counter[tuple[str, bool, DisplayStatus]] = Counter(
        (change.kind, change.is_regression, get_status(change.row)) for change in diff.changes
    )
    if count := counts["removed", False, DisplayStatus.HOLDS]:
        rows = format_count(count, "row that held is", "rows that held are")
        yield f"{rows} no longer checked. A smaller run is not a regression."
    if count := sum(counts["added", False, each] for each in DisplayStatus if each.counts_against):
        yield f"{format_count(count, 'added row fails', 'added rows fail')}."
    error_keys = product(("verdict", "added"), (True, False), [DisplayStatus.ERROR])
    if count := sum(counts[key] for key in error_keys):
        yield f"{format_count(count, 'row has', 'rows have')} a new error, and no verdict."
    neutral = [
        status.label
        for status in DisplayStatus
        if counts["verdict", True, status] and not status.counts_against
    ]
    if neutral:
        yield f"A change from holds to {' or '.join(neutral)} is no evidence that a claim is false."


def iter_footnotes(sections: list[DiffSection], full_listing: str) -> Iterator[str]:
    """Yield the notes on `sections`. `full_listing` names the output that omits no change."""
    groups = [group for section in sections for group in section.groups]
    if groups:
        yield "Each probability is that of a violation."
    if any(change.is_outside_model for group in groups for change in group.changes):
        yield f"{labels.OTHER_MODEL_SYMBOL} marks rows {labels.OTHER_MODEL_MEANING}."
    if any(each.omitted_count for each in sections) or any(each.count_suffix for each in groups):
        yield f"{full_listing} lists every change."


def list_legend_fields(sections: list[DiffSection]) -> list[tuple[str, str]]:
    """List the meaning of each status in `sections`."""
    statuses = {*group.statuses for section in sections for group in section.groups}
    return [(status.label, status.meaning) for status in labels.sort_statuses(statuses)]


def list_sections(diff: Diff) -> list[DiffSection]:
    """Group the changes by kind, and then by claim, settings and statuses."""
    sections: dict[str, dict[tuple[str, tuple[DisplayStatus, ...]], list[Change]]] = {}
    for change in diff.changes:
        title = SECTION_TITLES[change.kind, change.is_regression]
        statuses = dict.fromkeys(get_status(row) for row in (change.old, change.new) if row)
        key = _format_label(change, diff.statements[change.claim]), tuple(statuses)
        sections.setdefault(title, defaultdict(list))[key].append(change)
    return [
        DiffSection(
            f"{title} ({format_count(sum(map(len, groups.values())), 'row')})",
            [
                ChangeGroup(
                    label, diff.statements[changes[0].claim], statuses, changes, len(changes)
                )
                for (label, statuses), changes in groups.items()
            ],
        )
        for title, groups in sections.items()
    ]


def iter_truncations(diff: Diff, max_row_count: int) -> Iterator[list[DiffSection]]:
    """Yield the sections with at most `max_row_count` changes, and then with ever fewer."""
    sections = list_sections(diff)
    # Each section's limit is twice that of the next, since they are in order of importance.
    limit = max_row_count << len(sections)
    while True:
        truncated = [_truncate_section(each, limit >> index) for index, each in enumerate(sections)]
        if sum(len(group.changes) for each in truncated for group in each.groups) <= max_row_count:
            yield truncated
        if not limit:
            return
        limit = limit * 3 // 4


def _truncate_section(section: DiffSection, limit: int) -> DiffSection:
    """Keep at most `limit` changes, from as many groups as possible."""
    groups = section.groups[:limit]

    def count_changes(group_limit: int) -> int:
        return sum(min(group.row_count, group_limit) for group in groups)

    group_limit = bisect_right(range(1, limit + 1), limit, key=count_changes)
    return DiffSection(
        section.title,
        [group._replace(changes=group.changes[:group_limit]) for group in groups],
        sum(group.row_count for group in section.groups[limit:]),
    )


def _format_label(change: Change, statement: Statement) -> str:
    """Format the claim's id and its notable settings, as in "corollary-3 (C: 3 → 1)"."""
    changed = change.changed_settings
    if not changed:
        return labels.format_claim_label(change, statement)
    unchanged = {name: value for name, value in change.settings.items() if name not in changed}
    texts = [
        labels.format_changed_settings(
            change.model_copy(update={"settings": unchanged}), statement
        ),
        *(f"{name}: {format_transition(*values)}" for name, values in changed.items()),
    ]
    return f"{change.claim} ({', '.join(filter(None, texts))})"


def format_transition(old: Setting | None, new: Setting | None) -> str:
    """Format the two values of a setting or an option, as in "3 → 2.05"."""
    values = ["not set" if value is None else value for value in (old, new)]
    texts = [format_axis_value(each) if isinstance(each, float) else str(each) for each in values]
    return " → ".join(map(str, values) if texts[0] == texts[1] else texts)


def format_location(change: Change) -> str:
    """Format the cell of `change`, or the start of its example."""
    if not (example := format_example(change.row)):
        return str(labels.get_cell_key(change))
    return f"example {_truncate_text(example, MAX_EXAMPLE_LENGTH)}"


def _truncate_text(text: str, max_length: int) -> str:
    return text[:max_length] + "…" * (len(text) > max_length)


def get_interval(row: Row, quantity: Quantity) -> Interval | None:
    """Return the row's interval for `quantity`, with infinite ends where it is unbounded."""
    if quantity == "probability":
        return row.interval
    if quantity == "mean" and row.mean_interval:
        low, high = row.mean_interval
        return -math.inf if low is None else low, math.inf if high is None else high
    if quantity == "constant" and row.constant:
        if labels.has_no_finite_constant(row):
            return math.inf, math.inf
        return row.constant.low or 0.0, math.inf if row.constant.high is None else row.constant.high
    return None


def format_intervals(change: Change, statement: Statement) -> dict[str, str]:
    """Format, by title, the disjoint intervals and the one that decides a new verdict."""
    deciding: Quantity = "mean" if statement.expectation else "probability"
    quantities = change.disjoint_intervals
    if change.kind != "interval":
        quantities = [deciding, *quantities]
    texts = {}
    for quantity in quantities:
        intervals = [get_interval(row, quantity) for row in (change.old, change.new) if row]
        if intervals[-1]:
            title = f"certified {statement.constant}" if quantity == "constant" else quantity
            digits = DEFAULT_DIGITS
            if quantity in change.disjoint_intervals:
                digits = _count_digits(*sorted(filter(None, intervals)))
            texts[title] = " → ".join(_format_interval(each, digits) for each in intervals)
    return texts


def _count_digits(lower: Interval, upper: Interval) -> int:
    """Return the precision at which two disjoint intervals stay so when rounded outwards."""
    for digits in range(DEFAULT_DIGITS, FLOAT_DIGITS):
        if round_up(lower[1], digits) < -round_up(-upper[0], digits):
            break
    return digits


def _format_interval(interval: Interval | None, digits: int) -> str:
    if interval is None:
        return MISSING
    low, high = interval
    if low == high:
        return "∞" if low == math.inf else format_number(low, digits)
    if low == -math.inf:
        return "(−∞, ∞)" if high == math.inf else f"(−∞, {format_upper_bound(high, digits)}]"
    return format_interval(low, None if high == math.inf else high, digits)


def describe_reason(change: Change, statement: Statement) -> str:
    """Return why a new row has neither held nor failed, or an empty string."""
    row = change.new
    if not row or row.verdict in ("holds", "fails") or change.kind not in ("verdict", "added"):
        return ""
    describe = sentences.describe_evidence if row.verdict == "error" else sentences.describe_remarks
    return _truncate_text(format_single_line(describe(row, statement)), MAX_REASON_LENGTH)


def describe_change(change: Change, statement: Statement) -> str:
    """Return the intervals and the reason of `change` as one text."""
    intervals = map(" ".join, format_intervals(change, statement).items())
    return ". ".join(filter(None, ("; ".join(intervals), describe_reason(change, statement))))
