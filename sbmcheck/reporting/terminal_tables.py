"""The terminal's two tables: statuses by claim and cell, and the numbers of every row.

Both are padded here, because rich's tables take a millisecond per cell and a run can have 10,000
rows.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator
from itertools import zip_longest

from rich.cells import cell_len
from rich.console import ConsoleOptions

from sbmcheck.formatting import AXIS_DIGITS, format_axis_value, format_distinct_pair, format_number
from sbmcheck.reporting import row_values, sentences
from sbmcheck.reporting.console import PlainText, TextPart, make_text, transliterate_for_console
from sbmcheck.reporting.labels import (
    OTHER_MODEL_SYMBOL,
    CellKey,
    DisplayStatus,
    format_assignments,
    format_claim_label,
    format_id_suffix,
    get_cell_key,
    get_coordinates,
    get_status,
)
from sbmcheck.reporting.summaries import ClaimSummary
from sbmcheck.results.row import Row

COLUMN_GAP = 2
# A longer label is printed on its own line, which leaves the width for the cells.
MAX_LABEL_WIDTH = 30
# A longer title would widen its column far beyond the numbers in it.
MAX_MEAN_TITLE_WIDTH = 12
RATE_DIGITS = 4
LIMIT_TITLE = "as n → ∞"
# The indentation and the status symbol that start each line of a row table.
ROW_PREFIX_WIDTH = 3


class StatusGrid:
    """A line for each claim and a column for each cell, split into pages of the console's width.

    A block is a group of adjacent cells that differ only in a and b. It has one shared header.
    """

    def __init__(self, claims: list[ClaimSummary], options: ConsoleOptions) -> None:
        self.statuses: dict[str, dict[CellKey, DisplayStatus]] = defaultdict(dict)
        ids_by_title = defaultdict(set)
        for claim in claims:
            ids_by_title[claim.title].add(claim.statement.id)
        for claim in claims:
            title = claim.title.removesuffix(f" {OTHER_MODEL_SYMBOL}")
            is_usable = len(title) <= MAX_LABEL_WIDTH and len(ids_by_title[claim.title]) == 1
            label = title if is_usable else format_claim_label(claim.rows[0], claim.statement)
            by_cell = self.statuses[transliterate_for_console(label, options)]
            for row in claim.rows:
                cell, status = get_cell_key(row), get_status(row)
                if cell not in by_cell or status.rank < by_cell[cell].rank:
                    by_cell[cell] = status
        self.cells = sorted({cell for by_cell in self.statuses.values() for cell in by_cell})
        self.axes = list({name: None for cell in self.cells for name, _ in cell.axes})
        labels = [*self.statuses, *self.axes, "vertices"]
        self.label_width = min(max(map(cell_len, labels)), MAX_LABEL_WIDTH)
        self.page_width = options.max_width - self.label_width

    def render_lines(self) -> Iterator[PlainText]:
        """Yield the lines of every page, with an empty line between pages."""
        for index, page in enumerate(self._split_pages()):
            if index:
                yield make_text()
            widths = self._compute_widths(page)
            yield from self._render_header(page, widths)
            for label, by_cell in self.statuses.items():
                if any(statuses := [by_cell.get(cell) for cell in page]):
                    yield from self._render_claim(label, statuses, widths)

    def _split_pages(self) -> Iterator[list[CellKey]]:
        """Split the cells into pages, between blocks where possible so that the pages align."""
        page: list[CellKey] = []
        for block in _group_blocks(self.cells):
            # No page has more cells than characters, so the rest of a block needs no measuring.
            if page and self._exceeds_page_width(page + block[: self.page_width]):
                yield page
                page = []
            for cell in block:
                if page and self._exceeds_page_width([*page, cell]):
                    yield page
                    page = []
                page.append(cell)
        if page:
            yield page

    def _exceeds_page_width(self, cells: list[CellKey]) -> bool:
        return sum(self._compute_widths(cells)) > self.page_width

    def _render_header(self, page: list[CellKey], widths: list[int]) -> Iterator[PlainText]:
        headers = {block[0]: self._format_block_header(block[0]) for block in _group_blocks(page)}
        for name in headers[page[0]]:
            line, offset = name.rjust(self.label_width), self.label_width
            for cell, width in zip(page, widths, strict=True):
                if cell in headers:
                    line = line.ljust(offset + COLUMN_GAP) + headers[cell][name]
                offset += width
            if line.strip() != name:
                yield make_text(line, style="dim")
        for name in ("a", "b"):
            if any(rates := [_format_rates(cell)[name] for cell in page]):
                pairs = zip(rates, widths, strict=True)
                line = "".join((" " * COLUMN_GAP + rate).ljust(width) for rate, width in pairs)
                yield make_text(name.rjust(self.label_width), line.rstrip(), style="dim")

    def _render_claim(
        self, label: str, statuses: list[DisplayStatus | None], widths: list[int]
    ) -> Iterator[PlainText]:
        if cell_len(label) > self.label_width:
            yield make_text(label)
            label = ""
        parts: list[TextPart] = [label]
        padding = self.label_width - cell_len(label) + COLUMN_GAP
        for status, width in zip(statuses, widths, strict=True):
            if status:
                parts += " " * padding, (status.symbol, status.style)
                padding = width - 1
            else:
                padding += width
        yield make_text(*parts)

    def _compute_widths(self, cells: list[CellKey]) -> list[int]:
        """Return each column's width. The last column of a block widens to fit the header."""
        widths = []
        for block in _group_blocks(cells):
            block_widths = [
                COLUMN_GAP + max(1, *map(len, _format_rates(cell).values())) for cell in block
            ]
            header_width = COLUMN_GAP + max(map(len, self._format_block_header(block[0]).values()))
            block_widths[-1] += max(0, header_width - sum(block_widths))
            widths += block_widths
        return widths

    def _format_block_header(self, cell: CellKey) -> dict[str, str]:
        values = {name: format_axis_value(value) for name, value in cell.coordinates.items()}
        header = {name: values.get(name, "") for name in ("k", *self.axes, "n")}
        vertices = (
            format_axis_value(cell.vertices) if cell.vertices else "" if values else "no cell"
        )
        suffix = f" {OTHER_MODEL_SYMBOL}" if cell.is_outside_model else ""
        return header | {"vertices": vertices + suffix}


def _group_blocks(cells: list[CellKey]) -> list[list[CellKey]]:
    blocks = defaultdict(list)
    for cell in cells:
        blocks[cell.drop_rates()].append(cell)
    return list(blocks.values())


def _format_rates(cell: CellKey) -> dict[str, str]:
    return {
        name: format_number(getattr(cell, name), RATE_DIGITS) if cell.k else "" for name in "ab"
    }


def render_row_table(claim: ClaimSummary, max_width: int, delta: float) -> Iterator[PlainText]:
    """Yield the lines of a table with the numbers of each row. `delta` is the run's δ."""
    subtitle, columns = _build_columns(claim, delta)
    if _compute_table_width(columns, 1) > max_width:
        # The sentence on the constant gives its largest limit.
        columns = [column for column in columns if column[0] != LIMIT_TITLE]
    widths = [max(map(cell_len, column)) for column in columns]
    gap = " " * (COLUMN_GAP if _compute_table_width(columns, COLUMN_GAP) <= max_width else 1)
    header, *lines = [
        gap.join(text.rjust(width) for text, width in zip(texts, widths, strict=True)).rstrip()
        for texts in zip_longest(*columns)
    ] or [""] * (len(claim.rows) + 1)
    indent = " " * ROW_PREFIX_WIDTH + gap
    claim_id = format_id_suffix(claim.statement)
    yield make_text((claim.title, "bold"), (f"{claim_id}  {subtitle}".rstrip(), "dim"))
    if header:
        yield make_text(indent, header, style="dim")
    for row, line in zip(claim.rows, lines, strict=True):
        status = get_status(row)
        yield make_text("  ", (status.symbol, status.style), gap, line)
        if remarks := sentences.describe_remarks(row, claim.statement):
            yield make_text(indent, remarks, style="dim")


def _compute_table_width(columns: list[list[str]], gap: int) -> int:
    return ROW_PREFIX_WIDTH + sum(gap + max(map(cell_len, column)) for column in columns)


def get_cell_columns(rows: list[Row]) -> dict[str, list[float | None]]:
    """Return each axis and the vertex count as a column, with None where a row has no value."""
    cells = [
        get_coordinates(row) | ({"vertices": row.vertices} if row.vertices else {}) for row in rows
    ]
    names = dict.fromkeys(name for cell in cells for name in cell)
    return {name: [cell.get(name) for cell in cells] for name in names}


def _build_columns(claim: ClaimSummary, delta: float) -> tuple[str, list[list[str]]]:
    """Return a subtitle with the axes that all rows share, and each other column, title first."""
    fixed_axes, columns = {}, []
    for name, values in get_cell_columns(claim.rows).items():
        texts = ["" if value is None else format_axis_value(value) for value in values]
        if len(set(values)) == 1:
            fixed_axes[name] = texts[0]
        else:
            columns.append([name, *texts])
    mean_title = row_values.format_mean_title(claim.rows, claim.statement)
    legend = ""
    if len(mean_title) > MAX_MEAN_TITLE_WIDTH:
        mean_title, legend = "value", f"value: {mean_title}"
    formatters: dict[str, Callable[[Row], str]] = {
        "violated": row_values.format_violation_count,
        "probability": row_values.format_violation_probability,
        "δ": lambda row: format_number(row.delta) if row.delta != delta else "",
        mean_title: lambda row: _format_sides(row)[0],
        "bound": lambda row: _format_sides(row)[1],
        "trials": row_values.format_mean_trial_count,
        "interval for the mean": row_values.format_mean_interval,
        f"certified {claim.statement.constant}": row_values.format_certified_constant,
        LIMIT_TITLE: lambda row: row_values.format_constant_limit(
            row_values.get_constant_limit(row)
        ),
    }
    if constant := claim.statement.constant:
        del formatters["bound"]  # It depends on the working constant, so it is least informative.
        # The claim's label shows a changed working constant.
        value = claim.statement.settings.get(constant)
        if value is not None and all(row.settings.get(constant) == value for row in claim.rows):
            fixed_axes[constant] = format_number(float(value), AXIS_DIGITS)
    columns += [[title, *map(formatter, claim.rows)] for title, formatter in formatters.items()]
    columns = [column for column in columns if any(column[1:])]
    has_legend = any(column[0] == "value" for column in columns)
    subtitle = filter(None, (format_assignments(fixed_axes), legend if has_legend else ""))
    return "; ".join(subtitle), columns


def _format_sides(row: Row) -> tuple[str, str]:
    left, right = row_values.get_inequality_sides(row)
    left_text, right_text = format_distinct_pair(left, right)
    return "" if left is None else left_text, "" if right is None else right_text
