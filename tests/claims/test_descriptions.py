"""The texts of the built-in claims that reports print."""

import re

import pytest

import sbmcheck

CLAIMS = sbmcheck.list_claims()
ERRATA = {claim.id: claim.erratum for claim in CLAIMS if claim.erratum}
# The ids without a hyphen, such as "recovery", are ordinary words too.
CLAIM_ID_PATTERN = re.compile("|".join(re.escape(claim.id) for claim in CLAIMS if "-" in claim.id))


def test_every_claim_names_its_quantity():
    assert [claim.id for claim in CLAIMS if not claim.quantity] == []


def test_a_correction_has_the_quantity_of_its_claim_unless_it_repairs_the_left_side():
    quantities = {claim.id: claim.quantity for claim in CLAIMS}
    changed_ids = {
        claim.corrects
        for claim in CLAIMS
        if claim.corrects and claim.quantity != quantities[claim.corrects]
    }
    assert changed_ids == {"eq-a.8", "eq-a.8-proof"}


@pytest.mark.parametrize("claim_id", ERRATA)
def test_every_erratum_has_a_repair_of_one_sentence(claim_id):
    assert re.fullmatch(r"[A-Z]((?!\. ).)*\.", ERRATA[claim_id].repair)


def test_texts_for_the_author_contain_no_claim_id():
    texts = [text for claim in CLAIMS for text in (claim.statement, claim.caveat or "")]
    for erratum in ERRATA.values():
        texts += filter(None, (erratum.fault, erratum.repair, erratum.consequence, erratum.caveat))
    assert [text for text in texts if CLAIM_ID_PATTERN.search(text)] == []
