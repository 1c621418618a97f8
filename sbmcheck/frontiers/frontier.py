"""`frontier`: running the searches of all lines, in rounds."""

from collections.abc import Mapping
from itertools import groupby
from typing import Any, Unpack

from sbmcheck.authoring.cell import CELL_AXES
from sbmcheck.authoring.claim import Claim
from sbmcheck.checking.case import Case
from sbmcheck.checking.check import (
    add_default_axes,
    build_decision_rule,
    build_run_parameters,
    compute_rows,
    list_statements,
)
from sbmcheck.checking.evaluation import evaluate_cases, validate_memory
from sbmcheck.checking.planning import DEFAULT_GRID, CasePlanner, find_variables
from sbmcheck.checking.request import Request
from sbmcheck.checking.resume import merge_cases
from sbmcheck.checking.selection import ClaimSelector, find_claim
from sbmcheck.checking.stored_cases import migrate_cases, write_cases
from sbmcheck.engine.options import (
    ExecutionOptions,
    FrontierKeywords,
    Grid,
    Method,
    SamplingOptions,
    expand_options,
)
from sbmcheck.engine.provenance import describe_environment
from sbmcheck.engine.session import Session, execute_run
from sbmcheck.errors import InputError, make_unknown_name_error
from sbmcheck.frontiers.axes import expand_lines, parse_over
from sbmcheck.frontiers.bisection import LineSearch
from sbmcheck.frontiers.results import Frontier, Line
from sbmcheck.results.row import Row

DEFAULT_CELLS_PER_LINE = 40
# Both ends, and one cell between them.
MIN_CELLS_PER_LINE = 3
MAX_CELL_COUNT = 100_000
# A range of n above this cannot be sampled throughout. The search would then spend hours on the
# largest cells that fit in memory, so it leaves those above this many edges to the claim's law.
MAX_SAMPLED_N = 10**8
MAX_SAMPLED_EDGES = 500_000


@expand_options
def frontier(
    claim: ClaimSelector,
    *,
    over: str,
    max_cells: int | None = None,
    **options: Unpack[FrontierKeywords],
) -> Frontier:
    """Bracket each change of a claim's verdict along one axis, between two decided cells.

    The axis may be one of the model's, a numeric setting, or a free variable that other axes use.
    Those default to n = 1000, a = 30, b = 5 and k = 2. Each combination of their values is a line,
    which is searched separately.

    Args:
        claim: A claim id, `file.py:ID`, or a function under `@claim`.
        over: `AXIS=LOW:HIGH`, or `AXIS=LOW:HIGH:STEP` to try only those values.
        max_cells: The most cells to evaluate on all lines together, over which `alpha` is split
            (default: 40 for each line).
        **options

    Returns:
        The crossings, and one row for each cell that was evaluated.

    Raises:
        InputError: An argument is invalid, or `out` holds a search with other arguments.
        Interrupted: Ctrl-C or SIGTERM stopped the run. The exception has the partial results.

    Example:
        >>> import sbmcheck
        >>> @sbmcheck.claim("small-degree", exact=True)
        ... def small_degree(model):
        ...     return sbmcheck.at_most(model.a, 25)
        >>> (crossing,) = sbmcheck.frontier(small_degree, over="a=10:40:10").crossings
        >>> crossing.low, crossing.below, crossing.high, crossing.above
        (20, 'holds', 30, 'fails')
    """
    sampling = SamplingOptions.from_keywords(options)
    execution = ExecutionOptions.from_keywords(options)
    search = FrontierSearch(claim, over, Grid.from_keywords(options), sampling, max_cells)
    validate_memory(search.get_next_cases().values(), sampling, execution)
    return execute_run("frontier", sampling, execution, search.compute_results)


class FrontierSearch:
    """Advances the searches of all lines together, so that each round keeps the workers busy."""

    def __init__(
        self,
        claim: ClaimSelector,
        over: str,
        grid: Grid,
        options: SamplingOptions,
        max_cells: int | None,
    ) -> None:
        self.claim, self.options = claim, options
        declaration = find_claim(claim).get_object()
        self.axis, self.axis_range = parse_over(over, declaration)
        if declaration.cell:
            grid = grid.with_defaults(Grid.from_keywords({**DEFAULT_GRID, self.axis: None}))
        _validate_searched_axis(self.axis, declaration, grid)
        lines = expand_lines(self.axis, grid.explicit_axes)
        self.max_cells = _resolve_max_cells(max_cells, len(lines))
        self.rule = build_decision_rule(options).divide_alpha(self.max_cells)
        cells_per_line = self.max_cells // len(lines)
        self.searches = [LineSearch(self.axis_range, line, cells_per_line) for line in lines]
        algorithm = grid.get_single_algorithm("frontier")
        self.planner = CasePlanner(Grid.from_fields(set=grid.set, algorithm=algorithm))
        self.command = Request([claim], grid).format_command(
            "frontier", **options.get_explicit_fields(), over=over, max_cells=self.max_cells
        )
        self.cases: dict[tuple[int, float], Case] = {}
        """By line index and axis value."""
        self.rows_by_key: dict[str, Row] = {}

    def get_next_cases(self) -> dict[tuple[int, float], Case]:
        """Return the next round's cases, by line index and axis value."""
        return {
            (line_index, value): self._build_case(search.at | {self.axis: value})
            for line_index, search in enumerate(self.searches)
            for value in search.get_next_values()
        }

    def compute_results(self, session: Session) -> Frontier:
        # Every argument affects which cells are evaluated, so none may change on resuming.
        session.store.set_or_verify_metadata({"the request": self.command})
        while not session.is_interrupted and (next_cases := self.get_next_cases()):
            self.cases |= next_cases
            stored_cases = merge_cases(migrate_cases(session.store), [*self.cases.values()])
            write_cases(session.store, stored_cases)
            cases = {case.key: case for case in next_cases.values()}
            evaluations = [
                evaluation
                for method, group in groupby(cases.values(), self._select_method)
                for evaluation in evaluate_cases(list(group), self.rule, method, session)
            ]
            rows = compute_rows(evaluations, stored_cases, self.options, session)
            self.rows_by_key |= zip(cases, rows, strict=True)
            for (line_index, value), case in next_cases.items():
                search, row = self.searches[line_index], self.rows_by_key[case.key]
                search.verdicts[value] = row.verdict
                if row.method == "exact":
                    search.law_values.add(value)
        return self._build_results(session)

    def _select_method(self, case: Case) -> Method:
        """Return the run's method, except for a large cell in a range of n that needs the law."""
        needs_law = self.axis == "n" and self.axis_range.high > MAX_SAMPLED_N
        if not (needs_law and case.claim.law and case.is_in_thesis_model and case.cell):
            return self.options.method
        is_large = case.cell.model.expected_edges > MAX_SAMPLED_EDGES
        return "exact" if is_large and self.options.method == "auto" else self.options.method

    def _build_case(self, point: Mapping[str, Any]) -> Case:
        cell = {name: point.get(name) for name in CELL_AXES}
        axes = {name: term for name, term in point.items() if name not in cell}
        grid = Grid.from_fields(claims=[self.claim], axes=axes, **cell)
        (case,) = self.planner.build_cases([self.planner.overrides.with_defaults(grid)])
        return case

    def _build_results(self, session: Session) -> Frontier:
        cases = [self.cases[position] for position in sorted(self.cases)]
        keys = dict.fromkeys(case.key for case in cases)
        row_indices = {key: index for index, key in enumerate(keys)}
        lines = []
        for line_index, search in enumerate(self.searches):
            values = sorted(search.verdicts)
            rows = [row_indices[self.cases[line_index, value].key] for value in values]
            lines.append(Line(at=search.at, values=values, rows=rows))
        return Frontier(
            study=build_run_parameters(self.options, self.rule, [self.command], cases, session),
            environment=describe_environment(),
            partial=session.is_interrupted,
            claims=list_statements(cases),
            rows=add_default_axes([self.rows_by_key[key] for key in keys], cases),
            over=self.axis,
            low=self.axis_range.low,
            high=self.axis_range.high,
            max_cells=self.max_cells,
            crossings=[each for search in self.searches for each in search.find_crossings()],
            lines=lines,
        ).retain_trials(session.store)


def _validate_searched_axis(name: str, claim: Claim, grid: Grid) -> None:
    """Raise InputError unless the axis `name` can change the row of `claim`."""
    if name in grid.get_setting_names():
        raise InputError(f"{name} is given twice: --over sets it, so omit it from --set.")
    names = [*sorted(claim.model_axes), *claim.numeric_settings]
    if name in names or name in find_variables([grid]):
        return
    if not names:
        raise InputError(
            f"{claim.id} has cell=False and no numeric setting, so it has no axis to search along."
        )
    raise make_unknown_name_error(f"axis of {claim.id}:", name, names)


def _resolve_max_cells(max_cells: int | None, line_count: int) -> int:
    if max_cells is None:
        return DEFAULT_CELLS_PER_LINE * line_count
    min_count = MIN_CELLS_PER_LINE * line_count
    if not isinstance(max_cells, int) or not min_count <= max_cells <= MAX_CELL_COUNT:
        raise InputError(
            f"max_cells = {max_cells!r}: expected an integer from {min_count} "
            f"({MIN_CELLS_PER_LINE} for each line) to {MAX_CELL_COUNT:,}."
        )
    return max_cells
