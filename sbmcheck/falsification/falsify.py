"""The public function `falsify`."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from numbers import Integral
from typing import Any

from sbmcheck.authoring.claim import Claim
from sbmcheck.authoring.search import format_snippet
from sbmcheck.authoring.settings import override_settings, serialize_settings
from sbmcheck.checking.selection import ClaimSelector, find_claim, is_built_in
from sbmcheck.engine.compilation_notice import announce_compilation
from sbmcheck.errors import InputError
from sbmcheck.falsification.results import ClosestExample, Falsification
from sbmcheck.falsification.search import CounterexampleSearch, get_search

# Several times what any of the errata needs. A search that finds nothing takes a few seconds.
DEFAULT_EXAMPLE_COUNT = 2000


def falsify(
    claim: ClaimSelector,
    *,
    examples: int = DEFAULT_EXAMPLE_COUNT,
    seed: int = 0,
    settings: Mapping[str, Any] | None = None,
    example: Mapping[str, Any] | None = None,
) -> Falsification:
    """Search for a counterexample to a claim, then shrink it and confirm it.

    Args:
        claim: A claim id, `file.py`, `file.py:ID`, or a function decorated with `@claim`. The
            claim must declare a `search` or be deterministic.
        examples: The approximate maximum number of examples to evaluate.
        seed: Determines the whole search.
        settings: New values for the claim's settings, named NAME or ID.NAME.
        example: If given, evaluate only this example, and do not search.

    Returns:
        The counterexample, or the example closest to a violation if there is none.

    Raises:
        InputError: An argument is invalid, no example meets the claim's conditions, or the
            claim's search raises an exception or is nondeterministic.

    Example:
        >>> import sbmcheck
        >>> result = sbmcheck.falsify("eq-3.8")
        >>> result.found, result.refutes
        (True, False)
        >>> sbmcheck.falsify("eq-3.8", example=result.counterexample.example).found
        True
    """
    if not isinstance(examples, Integral) or examples < 1:
        raise InputError(f"examples = {examples!r}: expected an integer of at least 1.")
    if not isinstance(seed, Integral):
        raise InputError(f"seed = {seed!r}: expected an integer.")
    with announce_compilation(), _enter_claim_scope(claim) as (resolved_claim, claim_expression):
        search = _create_search(resolved_claim, settings or {})
        if example is None:
            search.run(seed, examples)
        else:
            search.evaluate_example(example)
        search_seed = seed if example is None else None
        return _build_falsification(search, resolved_claim, claim_expression, search_seed)


@contextmanager
def _enter_claim_scope(selector: ClaimSelector) -> Iterator[tuple[Claim, str]]:
    """Yield the claim and a Python expression for it, within the import scope of its file."""
    if isinstance(selector, Claim) and not is_built_in(selector):
        # The caller has imported it already. It may have no file, so snippets use its variable.
        yield selector, selector.function.__name__
        return
    reference = find_claim(selector)
    claim = reference.get_object()
    file_prefix = "" if reference.is_built_in else f"{str(reference.spec).rpartition(':')[0]}:"
    with reference.enter_scope():
        yield claim, repr(file_prefix + claim.id)


def _create_search(claim: Claim, overrides: Mapping[str, Any]) -> CounterexampleSearch:
    unqualified = {name.removeprefix(f"{claim.id}."): value for name, value in overrides.items()}
    settings = override_settings(claim.id, claim.settings, unqualified)
    definition = get_search(claim, settings)
    if not claim.cell and (premise := claim.find_unmet_premise(None, settings)):
        raise InputError(f"{claim.id} needs {premise}, which its settings do not meet.")
    return CounterexampleSearch(definition, settings)


def _build_falsification(
    search: CounterexampleSearch, claim: Claim, claim_expression: str, seed: int | None
) -> Falsification:
    """Build the result of a finished search, whose snippet names the claim `claim_expression`."""
    unmet_counts = dict(search.unmet_counts.most_common())
    if search.best is None:
        raise InputError(f"no example met the conditions of {claim.id}: {'; '.join(unmet_counts)}.")
    example, outcome = search.best
    counterexample = closest = finding = None
    if search.has_violation:
        # Evaluate the serialized example again, exactly as the snippet will.
        confirmed = search.definition.confirm_counterexample(claim.id, example, search.settings)
        if confirmed is None:
            raise InputError(
                f"Search.check is nondeterministic: example = {example!r} violated the bound "
                "during the search but not on re-evaluation. Seed any random generator it uses."
            )
        finding = claim.interpret_counterexample(search.settings)
        snippet = format_snippet(claim_expression, example, search.settings)
        counterexample = confirmed.model_copy(update={"snippet": snippet})
    else:
        closest = ClosestExample(example=example, statistic=outcome.statistic, bound=outcome.bound)
    return Falsification(
        claim=claim.id,
        statement=claim.build_statement().statement,
        erratum=claim.erratum,
        settings=serialize_settings(search.settings),
        seed=seed,
        examples=search.example_count,
        judged=search.example_count - search.unmet_counts.total(),
        unmet=unmet_counts,
        found=search.has_violation,
        refutes=finding == "refutation",
        shows=None if finding == "refutation" else finding,
        counterexample=counterexample,
        closest=closest,
        relation=outcome.relation,
        tightness=outcome.tightness,
    )
