import pytest

import sbmcheck
from sbmcheck.regression.zoo import BASES

# Correction reduces the error only if b is small. Elsewhere, some of its bugs improve the result.
CELL = {"n": 100, "a": 8, "b": 0.1}


pytestmark = pytest.mark.usefixtures("no_workers")


def compare_variant(name, **options):
    variant = f"sbmcheck.regression.zoo:{name}"
    return sbmcheck.compare(BASES[name], variant, jobs=1, **options)[0]


@pytest.mark.parametrize("name", [name for name in BASES if name != "other_random_choices"])
def test_each_faulty_variant_is_worse(name):
    # At CELL, halving the threshold adds an error of 0.0025, too near the margin to decide.
    cell = CELL | {"b": 1} if name == "threshold_halved" else CELL
    assert compare_variant(name, **cell).verdict == "worse"


def test_different_random_choices_are_not_a_regression():
    row = compare_variant("other_random_choices", n=100, a=20, b=2)
    assert (row.verdict, row.losses > 0) == ("same", True)


def test_vertex_order_has_the_error_rate_of_random_labels():
    # Under the better of the two block matchings, random labels have a mean error rate of
    # 1/2 - 1/√(2π·200).
    assert compare_variant("vertex_order", **CELL).candidate_error == pytest.approx(
        0.472, abs=0.015
    )
