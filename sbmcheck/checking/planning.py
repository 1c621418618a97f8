"""Expanding claims, grids and study files into cases, and validating them before any trial."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import Any, TypeGuard

from sbmcheck.authoring.algorithm import Algorithm, ensure_algorithm
from sbmcheck.authoring.cell import CELL_AXES
from sbmcheck.authoring.claim import Claim
from sbmcheck.authoring.settings import Settings, override_settings
from sbmcheck.checking.axes import CaseFactory, ClaimAxes
from sbmcheck.checking.case import Case
from sbmcheck.checking.selection import (
    ClaimSelector,
    find_claim,
    find_claims,
    get_built_in_claims,
)
from sbmcheck.checking.study import THESIS_STUDY, Example, Study
from sbmcheck.engine.grid import (
    complete_cell_axes,
    expand_points,
    find_identifiers,
    validate_row_count,
)
from sbmcheck.engine.options import Grid, SamplingOptions
from sbmcheck.errors import InputError, make_unknown_name_error
from sbmcheck.files import expand_path
from sbmcheck.user_code import CodeReference
from sbmcheck.user_code.importer import RETAINED_PREFIX

type ClaimReferences = Sequence[CodeReference[Claim]]

# The cell of a claim that is not in the built-in study, if no axis is given.
DEFAULT_GRID = frozendict(n=1000, a=30, b=5)


def plan_cases(
    selectors: Sequence[ClaimSelector], overrides: Grid, options: SamplingOptions
) -> tuple[list[Case], SamplingOptions]:
    """Return a run's cases and options. `overrides` and `options` override any study files."""
    studies = [
        Study.from_file(expand_path(selector)) for selector in selectors if is_study_file(selector)
    ]
    claims = [selector for selector in selectors if not is_study_file(selector)]
    grids = [grid for study in studies for grid in study.iter_grids()]
    examples = [example for study in studies for example in study.counterexample]
    if claims or not studies:
        grids.append(Grid.from_fields(claims=claims))
    grids = [overrides.with_defaults(grid) for grid in grids]
    cases = CasePlanner(overrides).build_cases(grids, examples)
    return cases, _merge_study_options(studies, options)


def is_study_file(selector: ClaimSelector) -> TypeGuard[str | os.PathLike[str]]:
    if not isinstance(selector, str | os.PathLike) or ".py:" in os.fspath(selector):
        return False
    return Path(selector).suffix.lower() == ".toml"


def _merge_study_options(studies: Sequence[Study], options: SamplingOptions) -> SamplingOptions:
    explicit_fields = options.get_explicit_fields()
    merged: dict[str, Any] = {}
    for study in studies:
        for name, value in study.get_options().items():
            if merged.setdefault(name, value) != value and name not in explicit_fields:
                raise InputError(f"the study files disagree on {name}: {merged[name]} and {value}.")
    return SamplingOptions.from_fields(**merged).override_with(options)


def find_variables(grids: Iterable[Grid]) -> set[str]:
    """Return the names that the expressions of the axes of `grids` use."""
    return {*find_identifiers(axis) for grid in grids for axis in grid.explicit_axes.values()}


class CasePlanner:
    """Builds the cases of one run, and loads each claim and algorithm only once."""

    def __init__(self, overrides: Grid) -> None:
        self.overrides = overrides
        """The grid fields that were given as arguments, and not in a study file."""
        self._find_claims = cache(find_claims)
        self._algorithms: dict[str | int, Algorithm] = {}
        self._references_by_id: dict[str, CodeReference[Claim]] = {}
        self._factory = CaseFactory()
        self._row_count = 0

    def build_cases(self, grids: Sequence[Grid], examples: Sequence[Example] = ()) -> list[Case]:
        """Return the distinct cases of `grids` and `examples`, in the order of their claims."""
        resolved_grids = [(grid, self._resolve_claims(grid)) for grid in grids]
        for grid, references in resolved_grids:
            # An overriding algorithm must apply to some claim of the run, not of each grid.
            study_grid = grid.model_copy(update={"algorithm": None})
            self._validate_options_used(
                study_grid if self.overrides.algorithm else grid, references
            )
        self._validate_options_used(self.overrides, list(self._references_by_id.values()))
        self._validate_axes_used(grids)
        cases: list[Case] = []
        for grid, references in resolved_grids:
            if grid.example is not None:
                for reference in references:
                    cases += self._iter_example_cases(reference, grid.example, grid)
            elif any(axis is not None for axis in (grid.n, grid.a, grid.b, grid.k)):
                cases += self._iter_grid_cases(grid, references, is_explicit=True)
            else:
                cases += self._iter_default_cases(grid, references)
        for example in examples:
            reference = find_claim(example.claim)
            cases += self._iter_example_cases(reference, example.example, self.overrides)
        _validate_algorithm_names(cases)
        ranks = {claim_id: rank for rank, claim_id in enumerate(self._references_by_id)}
        cases_by_key = {case.key: case for case in cases}
        return sorted(cases_by_key.values(), key=lambda case: ranks.get(case.claim.id, len(ranks)))

    def _resolve_claims(self, grid: Grid) -> ClaimReferences:
        """Return the grid's distinct claims. Raise InputError if two claims have the same id."""
        references_by_id = {}
        for selector in grid.claims or ["*"]:
            for reference in self._find_claims(selector):
                claim_id = reference.get_object().id
                first = self._references_by_id.setdefault(claim_id, reference)
                has_same_spec = first.spec and first.spec == reference.spec
                if first.get_object() is not reference.get_object() and not has_same_spec:
                    sources = f"{_describe_source(first)} and {_describe_source(reference)}"
                    raise InputError(f"{sources} both have the id {claim_id!r}.")
                references_by_id[claim_id] = first
        return list(references_by_id.values())

    def _validate_options_used(self, grid: Grid, references: ClaimReferences) -> None:
        """Raise InputError for a setting or algorithm in `grid` that no claim uses."""
        all_references = self._references_by_id
        claim_ids = [reference.get_object().id for reference in references]
        for name in grid.set:
            claim_id, _, setting = name.rpartition(".")
            if not claim_id and len(all_references) == 1:
                continue
            if not claim_id or not setting:
                raise InputError(f"the setting {name!r}: expected ID.NAME, as in corollary-3.C.")
            if claim_id not in all_references:
                raise make_unknown_name_error(
                    "claim in a setting of this run:", claim_id, claim_ids
                )
        if self._load_algorithms(grid) and not _list_ids_with_algorithm(references):
            built_in_ids = ", ".join(_list_ids_with_algorithm(get_built_in_claims().values()))
            raise InputError(f"none of these claims takes an algorithm; {built_in_ids} do.")

    def _validate_axes_used(self, grids: Sequence[Grid]) -> None:
        """Raise InputError for a further axis that would have no effect."""
        claims = [reference.get_object() for reference in self._references_by_id.values()]
        model_names = {*claim.model_axes for claim in claims} - {*CELL_AXES}
        variables = find_variables(grids)
        for name in {name: None for grid in grids for name in grid.axes}:
            owners = [claim for claim in claims if name in claim.numeric_settings]
            if name in model_names or (name in variables and not owners):
                continue
            if not owners:
                setting_names = {*claim.numeric_settings for claim in claims}
                raise make_unknown_name_error("axis", name, sorted(model_names | setting_names))
            is_fixed = (name in self._select_settings(claim, self.overrides) for claim in owners)
            if name in self.overrides.axes and all(is_fixed):
                raise InputError(f"{name} is given twice: omit either --axis {name} or its --set.")

    def _iter_grid_cases(
        self, grid: Grid, references: ClaimReferences, *, is_explicit: bool
    ) -> Iterator[Case]:
        """Yield a case for each claim and algorithm, and each point of the axes that affect it.

        If the user gave the grid's n, a, b or k, they can be settings of a claim with cell=False.
        """
        claims = [reference.get_object() for reference in references]
        has_cells, given = any(claim.cell for claim in claims), grid.explicit_axes
        axes = complete_cell_axes(given) if has_cells else given
        claim_axes: list[ClaimAxes] = []
        for reference, claim in zip(references, claims, strict=True):
            bindable_names = (claim.parameters if has_cells else CELL_AXES) if is_explicit else ()
            claim_axes += (
                ClaimAxes.from_grid(
                    reference, axes if claim.cell else given, overrides, bindable_names
                )
                for overrides in self._list_overrides(claim, grid)
            )
        points = {}
        for selection, claim_count in Counter(each.selection for each in claim_axes).items():
            selected_axes = {name: axes[name] for name in selection.names}
            points[selection] = expand_points(selected_axes, selection.constants, claim_count)
            self._row_count += len(points[selection]) * claim_count
            validate_row_count(self._row_count)
        for each in claim_axes:
            yield from self._factory.iter_cases(each, points[each.selection])

    def _iter_default_cases(self, grid: Grid, references: ClaimReferences) -> Iterator[Case]:
        """Yield each claim's cases in the built-in study, or else its case at DEFAULT_GRID."""
        remaining = {reference.get_object().id: reference for reference in references}
        built_in = {
            claim_id: reference
            for claim_id, reference in remaining.items()
            if reference.is_built_in
        }
        study = Study.from_file(THESIS_STUDY) if built_in else Study.from_fields()
        for study_grid in study.grid:
            selected = [
                built_in[claim_id]
                for selector in study_grid.claims
                for reference in self._find_claims(selector)
                if (claim_id := reference.get_object().id) in built_in
            ]
            yield from self._iter_grid_cases(
                grid.with_defaults(study_grid), selected, is_explicit=False
            )
            for reference in selected:
                remaining.pop(reference.get_object().id, None)
        default_grid = grid.with_defaults(Grid.from_fields(**DEFAULT_GRID))
        yield from self._iter_grid_cases(default_grid, list(remaining.values()), is_explicit=False)
        for example in study.counterexample:
            if example.claim in built_in:
                yield from self._iter_example_cases(built_in[example.claim], example.example, grid)

    def _iter_example_cases(
        self, reference: CodeReference[Claim], example: dict[str, Any], grid: Grid
    ) -> Iterator[Case]:
        claim = reference.get_object()
        if claim.search is None:
            raise InputError(f"{claim.id} has no search, so it cannot evaluate an example.")
        for overrides in self._list_overrides(claim, grid):
            settings = override_settings(claim.id, claim.settings, overrides)
            yield Case(reference, None, settings, example)

    def _list_overrides(self, claim: Claim, grid: Grid) -> list[Settings]:
        """Return the grid's settings that apply to `claim`, once with each of its algorithms."""
        settings = self._select_settings(claim, grid)
        is_replaced = "algorithm" in claim.settings and "algorithm" not in settings
        algorithms = self._load_algorithms(grid) if is_replaced else []
        return [{**settings, "algorithm": algorithm} for algorithm in algorithms] or [settings]

    def _load_algorithms(self, grid: Grid) -> list[Algorithm]:
        algorithms = []
        for source in grid.list_algorithms():
            key = source if isinstance(source, str) else id(source)  # It may be unhashable.
            if key not in self._algorithms:
                self._algorithms[key] = ensure_algorithm(source)
            algorithms.append(self._algorithms[key])
        return algorithms

    def _select_settings(self, claim: Claim, grid: Grid) -> Settings:
        """Return the grid's settings that apply to `claim`."""
        is_only_claim = list(self._references_by_id) == [claim.id]
        changes = {}
        for name, value in grid.set.items():
            claim_id, _, setting = name.rpartition(".")
            if claim_id == claim.id or (is_only_claim and not claim_id):
                changes[setting] = value
        return changes


def _validate_algorithm_names(cases: Iterable[Case]) -> None:
    """Raise InputError if different algorithms of a claim share a name, which identifies rows."""
    first_algorithms: dict[tuple[str, str, str], Algorithm] = {}
    for case in cases:
        for setting, value in case.settings.items():
            if isinstance(value, Algorithm):
                first = first_algorithms.setdefault((case.claim.id, setting, value.name), value)
                if first is not value and first.__fingerprint__() != value.__fingerprint__():
                    raise InputError(
                        f"two different algorithms of {case.claim.id} have the name "
                        f'{value.name!r}. Rename one, or pass Algorithm(function, name="other").'
                    )


def _describe_source(reference: CodeReference[Claim]) -> str:
    """Return the reference's name, without an attribute name that sbmcheck generated."""
    return reference.name.partition(f":{RETAINED_PREFIX}")[0]


def _list_ids_with_algorithm(references: Iterable[CodeReference[Claim]]) -> list[str]:
    claims = (reference.get_object() for reference in references)
    return [claim.id for claim in claims if "algorithm" in claim.settings]
