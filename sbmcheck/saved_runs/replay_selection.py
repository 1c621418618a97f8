"""Finding the one stored case that the arguments of `replay` select."""

from collections.abc import Mapping, Sequence
from typing import Any

from sbmcheck.authoring.algorithm import ensure_algorithm
from sbmcheck.authoring.claim import Claim
from sbmcheck.authoring.settings import serialize_settings
from sbmcheck.checking.case import Case
from sbmcheck.checking.selection import find_claim
from sbmcheck.checking.stored_cases import CaseRestorer, StoredCase
from sbmcheck.engine.grid import expand_points
from sbmcheck.engine.options import Grid
from sbmcheck.errors import InputError, make_unknown_name_error

MAX_LISTED_ROWS = 3


def select_case(
    stored: Sequence[StoredCase], claim: str | Claim, grid: Grid, algorithm: object
) -> tuple[str, Case]:
    """Return the stored key and the restored case that the other arguments select.

    The key differs from the case's own if the claim has gained a setting since the run.
    """
    settings = dict(zip(grid.get_setting_names(), grid.set.values(), strict=True))
    if algorithm:
        settings["algorithm"] = algorithm
    algorithms = {
        name: ensure_algorithm(value) for name, value in settings.items() if callable(value)
    }
    settings |= serialize_settings(algorithms)
    claim_id = claim.id if isinstance(claim, Claim) else claim
    references = [find_claim(claim)] if isinstance(claim, Claim) else []
    cases = [case for case in stored if case.claim_id == claim_id and not case.example]
    if not cases:
        stored_ids = sorted({case.claim_id for case in stored})
        raise make_unknown_name_error("claim in this run:", claim_id, stored_ids)
    restorer = CaseRestorer(references, algorithms.values())
    declaration = restorer.get_claim(cases[0]).get_object()
    selected = _find_matching_case(cases, declaration, grid, settings)
    return selected.key, restorer.restore_case(selected)


def _find_matching_case(
    cases: Sequence[StoredCase], claim: Claim, grid: Grid, settings: Mapping[str, Any]
) -> StoredCase:
    point, *other_points = expand_points(grid.explicit_axes)
    if other_points:
        raise InputError("replay takes one row: give each axis a single value.")
    default_axes, default_settings = claim.default_axes, serialize_settings(claim.settings)
    matching = [
        case
        for case in cases
        if point.items()
        <= {**case.settings, **default_axes, **case.variables, **_get_coordinates(case)}.items()
        and _has_settings(case, settings)
    ]
    # If several cases match, prefer the default values of the omitted axes and then settings.
    at_default_axes = [
        case for case in matching if not case.cell or case.cell["axes"].keys() <= grid.axes.keys()
    ]
    omitted_defaults = {k: value for k, value in default_settings.items() if k not in point}
    at_defaults = [
        case for case in at_default_axes if _has_settings(case, {**omitted_defaults, **settings})
    ]
    for candidates in (matching, at_default_axes, at_defaults):
        if len(candidates) == 1:
            return candidates[0]
    labels = "; ".join(map(_format_label, (matching or cases)[:MAX_LISTED_ROWS]))
    cause = (
        f"{len(matching)} rows of {claim.id} match" if matching else f"no row of {claim.id} matches"
    )
    raise InputError(
        f"{cause}. Select one with -n -a -b -k, --axis, --algorithm and --set, such as: {labels}."
    )


def _get_coordinates(case: StoredCase) -> dict[str, float]:
    coordinates = dict(case.cell or {})
    coordinates |= coordinates.pop("axes", {})
    return coordinates


def _format_label(case: StoredCase) -> str:
    values = {**_get_coordinates(case), **case.variables, **case.settings}
    return " ".join(f"{name}={value}" for name, value in values.items())


def _has_settings(case: StoredCase, settings: Mapping[str, Any]) -> bool:
    return all(_match_setting(case.settings.get(name), settings[name]) for name in settings)


def _match_setting(stored: Any, requested: Any) -> bool:
    """Compare two values of a setting, where `requested` may be text from the command line."""
    try:
        return str(stored).lower() == str(requested).lower() or float(stored) == float(requested)
    except TypeError, ValueError:
        return False
