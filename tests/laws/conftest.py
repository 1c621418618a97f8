import pytest

from sbmcheck import Model
from sbmcheck.authoring.settings import bind_settings, override_settings
from sbmcheck.checking.selection import find_claim


@pytest.fixture(scope="session")
def law():
    """A function that evaluates a built-in claim's exact law at a cell."""

    def evaluate_law(claim_id, n, a, b, k=2, **overrides):
        claim = find_claim(claim_id).get_object()
        bound_law = bind_settings(
            claim.law or claim.function, override_settings(claim_id, claim.settings, overrides)
        )
        return bound_law(Model(n, a, b, k))

    return evaluate_law
