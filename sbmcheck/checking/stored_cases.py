"""Saving a run's cases in its store, and restoring them with their code."""

import json
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from sbmcheck.authoring.algorithm import Algorithm
from sbmcheck.authoring.cell import Cell
from sbmcheck.authoring.claim import Claim
from sbmcheck.authoring.settings import override_settings, serialize_settings
from sbmcheck.checking.case import Case, format_case_key
from sbmcheck.checking.selection import get_built_in_claims
from sbmcheck.engine.store import Store
from sbmcheck.errors import InputError
from sbmcheck.user_code import CodeReference, load_reference, match_fingerprints

type CodeOrigin = Mapping[str, Any]
"""The `spec` and `fingerprints` of a `CodeReference`, as a store holds them."""

# The metadata with each case's `origins` and `variables`, by its key.
ORIGINS_KEY, VARIABLES_KEY = "cases", "variables"


class StoredCase(NamedTuple):
    """The JSON values of a `Case`, which can be read without loading any user code."""

    claim_id: str
    cell: dict[str, Any] | None
    settings: dict[str, Any]
    example: dict[str, Any] | None
    variables: Mapping[str, float]
    origins: Mapping[str, CodeOrigin]
    """The origin of each item of `Case.user_code`."""

    @property
    def key(self) -> str:
        return format_case_key(self.claim_id, self.cell, self.settings, self.example)


def read_cases(store: Store) -> list[StoredCase]:
    variables, cases = store.get_metadata(VARIABLES_KEY, {}), []
    for key, origins in store.get_metadata(ORIGINS_KEY, {}).items():
        fields = json.loads(key)
        claim_id = fields.pop("claim")
        cases.append(
            StoredCase(claim_id, **fields, variables=variables.get(key, {}), origins=origins)
        )
    return cases


def migrate_cases(store: Store) -> list[StoredCase]:
    """Return the stored cases, after adding any setting that a built-in claim has gained.

    The trials move to the new key, where `verify_cases` recomputes them as after any upgrade.
    """
    claims, cases = get_built_in_claims(), read_cases(store)
    for index, case in enumerate(cases):
        if "" not in case.origins and (reference := claims.get(case.claim_id)):
            defaults = serialize_settings(reference.get_object().settings)
            if defaults.keys() - case.settings.keys():
                cases[index] = case._replace(settings=defaults | case.settings)
                store.rename_outcomes(case.key, cases[index].key)
    return cases


def write_cases(store: Store, cases: Sequence[Case]) -> None:
    """Replace the stored cases. Raise InputError if the code of one has changed."""
    store.set_or_verify_metadata(dict(item for case in cases for item in _list_fingerprints(case)))
    store.set_metadata(ORIGINS_KEY, {case.key: _get_origins(case) for case in cases})
    store.set_metadata(
        VARIABLES_KEY, {case.key: dict(case.variables) for case in cases if case.variables}
    )


def _get_origins(case: Case) -> dict[str, CodeOrigin]:
    return {
        name: {"spec": reference.spec, "fingerprints": reference.fingerprints}
        for name, reference in case.user_code.items()
    }


def _list_fingerprints(case: Case) -> list[tuple[str, object]]:
    references = {case.claim.id: case.reference}
    references |= {case.settings[name].name: code for name, code in case.user_code.items() if name}
    return [(f"the code of {name}", code.fingerprints) for name, code in references.items()]


class CaseRestorer:
    """Rebuilds stored cases, and loads user files only if they are unchanged.

    It prefers the given `claims` and `algorithms`, since code from a notebook has no file.
    """

    def __init__(
        self, claims: Iterable[CodeReference[Claim]], algorithms: Iterable[object]
    ) -> None:
        self._claims = get_built_in_claims() | {each.get_object().id: each for each in claims}
        self._algorithms = list(algorithms)
        self._references_by_spec: dict[str, CodeReference[Any]] = {}

    def restore_case(self, stored: StoredCase) -> Case:
        reference, settings = self.get_claim(stored), dict(stored.settings)
        defaults = reference.get_object().settings
        for name, origin in stored.origins.items():
            if name:
                settings[name] = self._get_algorithm(settings[name], origin, defaults.get(name))
        cell = Cell.from_json(stored.cell) if stored.cell else None
        overridden = override_settings(stored.claim_id, defaults, settings)
        return Case(reference, cell, overridden, stored.example, stored.variables)

    def get_claim(self, stored: StoredCase) -> CodeReference[Claim]:
        claim_id, origin = stored.claim_id, stored.origins.get("")
        reference = self._claims.get(claim_id)
        if origin and not (reference and _match_origin(origin, reference)):
            return self._load_code(claim_id, origin)
        if reference is None:
            raise InputError(f"the run has the claim {claim_id}, which is not built in.")
        return reference

    def _get_algorithm(self, name: str, origin: CodeOrigin, default: object) -> Algorithm:
        for candidate in (default, *self._algorithms):
            if (
                isinstance(candidate, Algorithm)
                and candidate.name == name
                and _match_origin(origin, candidate.reference)
            ):
                return candidate
        return Algorithm(self._load_code(name, origin), name)

    def _load_code(self, name: str, origin: CodeOrigin) -> CodeReference[Any]:
        if (spec := origin["spec"]) is None:
            raise InputError(f"{name} has no file: pass the same code again, from Python.")
        if spec not in self._references_by_spec:
            self._references_by_spec[spec] = load_reference(spec, expect=origin["fingerprints"])
        return self._references_by_spec[spec]


def _match_origin(origin: CodeOrigin, reference: CodeReference[Any]) -> bool:
    return match_fingerprints(origin["fingerprints"], reference.fingerprints)
