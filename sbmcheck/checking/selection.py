"""Selecting claims by id, glob, group or file, and `list_claims`."""

import os
import re
from collections.abc import Mapping
from fnmatch import fnmatchcase
from pathlib import Path

lazy from rich.console import RenderableType

from sbmcheck.authoring.claim import Claim
from sbmcheck.claims.catalogue import GROUPS, load_catalogue
from sbmcheck.errors import InputError, make_unknown_name_error
from sbmcheck.files import expand_path
from sbmcheck.results.statement import Statement
from sbmcheck.user_code import CodeReference, create_reference, load_instances
lazy from sbmcheck.reporting.console import render_to_string
lazy from sbmcheck.reporting.terminal_claims import render_statement, render_statement_list

type ClaimSelector = str | os.PathLike[str] | Claim

MAX_LISTED_IDS = 6


class StatementList(list[Statement]):
    """A list of statements that displays like the output of `sbmcheck claims`."""

    def to_json(self) -> str:
        return f"[{','.join(statement.to_json() for statement in self)}]"

    def render_summary(self) -> RenderableType:
        """Render a single statement in full, and several as a table."""
        return render_statement(self[0]) if len(self) == 1 else render_statement_list(self)

    def __repr__(self) -> str:
        return render_to_string(self.render_summary())


def list_claims(*claims: ClaimSelector) -> StatementList:
    """Describe claims without evaluating them.

    Args:
        *claims: Claim ids, globs, groups, `file.py`, `file.py:ID` or functions under `@claim`
            (default: all built-in claims). Naming a file imports it.

    Returns:
        A list with each claim's statement, source, premises, settings and erratum. Printing it
        gives the output of `sbmcheck claims`.

    Raises:
        InputError: An argument matches no claim, or its file cannot be imported.

    Example:
        >>> import sbmcheck
        >>> (statement,) = sbmcheck.list_claims("corollary-3")
        >>> statement.id, statement.group, statement.constant
        ('corollary-3', 'chapter-3', 'C')
    """
    references = [reference for selector in claims or ["*"] for reference in find_claims(selector)]
    return StatementList(map(get_statement, references))


def get_statement(reference: CodeReference[Claim]) -> Statement:
    """Return the claim's statement, with its catalogue group if it is built in."""
    claim = reference.get_object()
    entry = load_catalogue().get(claim.id) if reference.is_built_in else None
    return claim.build_statement(entry.group if entry else None)


def get_built_in_claims() -> dict[str, CodeReference[Claim]]:
    """Return the built-in claims by id."""
    return {claim_id: entry.reference for claim_id, entry in load_catalogue().items()}


def is_built_in(claim: Claim) -> bool:
    entry = load_catalogue().get(claim.id)
    return entry is not None and entry.reference.get_object() is claim


def find_claims(selector: ClaimSelector) -> list[CodeReference[Claim]]:
    """Return the claims that an id, a glob, a group, `file.py` or `file.py:ID` selects."""
    if isinstance(selector, Claim):
        if is_built_in(selector):
            return [load_catalogue()[selector.id].reference]
        return [create_reference(selector)]
    if not isinstance(selector, str | os.PathLike):
        raise InputError(
            f"{selector!r} is not a claim: expected a name, or a function under @claim."
        )
    text = os.fspath(selector)
    stem, separator, pattern = text.partition(".py:")
    if separator or text.endswith(".py"):
        file = expand_path(f"{stem}.py" if separator else text)
        return _match_claims(pattern or "*", _load_file_claims(file))
    if re.fullmatch(r"[nabk]=.+", text):
        raise InputError(f"{text} is not a claim. Give an axis as -{text.replace('=', ' ', 1)}.")
    if re.fullmatch(r"[\d.]+(e\d+)?", text):
        raise InputError(f"{text} is not a claim. Separate an axis's values by commas: -n 50,100.")
    name = normalize_name(text)
    if name in GROUPS:
        return [entry.reference for entry in load_catalogue().values() if entry.group == name]
    return _match_claims(name, get_built_in_claims(), *GROUPS)


def normalize_name(name: str) -> str:
    """Convert a name as a source spells it, such as "Lemma 10", to the form of an id."""
    return re.sub(r"[\s_]+", "-", name.strip().lower())


def find_claim(selector: ClaimSelector) -> CodeReference[Claim]:
    """Return the claim that `selector` selects, and raise InputError if it selects several."""
    references = find_claims(selector)
    if len(references) > 1:
        ids = ", ".join(reference.get_object().id for reference in references[:MAX_LISTED_IDS])
        raise InputError(f"{selector} names {len(references)} claims ({ids}); expected one.")
    return references[0]


def _match_claims(
    pattern: str, claims_by_id: Mapping[str, CodeReference[Claim]], *group_names: str
) -> list[CodeReference[Claim]]:
    """Return the claims whose ids match `pattern`. An error may suggest one of `group_names`."""
    if pattern in claims_by_id:
        return [claims_by_id[pattern]]
    if matching_ids := [claim_id for claim_id in claims_by_id if fnmatchcase(claim_id, pattern)]:
        return [claims_by_id[claim_id] for claim_id in matching_ids]
    for claim_id in claims_by_id:
        if claim_id.startswith(f"{pattern}-"):
            raise InputError(f"unknown claim {pattern!r}. An id is one word, such as {claim_id}.")
    raise make_unknown_name_error("claim", pattern, [*claims_by_id, *group_names])


def _load_file_claims(file: Path) -> dict[str, CodeReference[Claim]]:
    claims_by_id = {}
    for reference in load_instances(file, Claim):
        if (claim_id := reference.get_object().id) in claims_by_id:
            raise InputError(f"{file} has two claims with the id {claim_id!r}.")
        claims_by_id[claim_id] = reference
    if not claims_by_id:
        raise InputError(f'{file} has no claims: expected a function under @claim("some-id").')
    return claims_by_id
