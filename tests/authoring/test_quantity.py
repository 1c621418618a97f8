import pytest

import sbmcheck
from sbmcheck import at_least, at_most, claim, suppose


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("return at_most(max_degree(t), 3)", "max_degree(t)"),
        ("return sbmcheck.equal_to(γ * 1e-3, 3)", "γ * 1e-3"),
        ("suppose(at_most(x, 1)); return at_least(y, 3)", "y"),
        ("if t: return at_most(x, 1)\n    return at_most(x, 2)", "x"),
        ("def f(): return at_most(x, 1)\n    return at_most(y, 2)", "y"),
        ("if t: return at_most(x, 1)\n    return at_most(y, 2)", None),
        ("if t: return other(t)\n    return at_most(y, 2)", None),
        ("y = at_most(x, 1); return other(t)", None),
        ("return at_most(*sides)", None),
        ("return at_most(0.5, x)", None),
        ("return at_most(f(x,\n y), 1)", None),
        (f"return at_most({'x' * 41}, 1)", None),
    ],
)
def test_default_quantity_is_the_only_left_side(write_file, body, expected):
    source = f"from sbmcheck import claim\n@claim('c')\ndef c(t):\n    {body}\n"
    [statement] = sbmcheck.list_claims(write_file("claims.py", source))
    assert statement.quantity == expected


def test_quantity_of_claims_in_memory():
    def nested(t):
        suppose(at_most(t.index, 5))
        return at_least(t.model.n, 1)

    namespace = {}
    exec("def without_source(t): return at_most(t.index, 1)", namespace)
    claims = [
        claim("nested")(nested),
        claim("named", quantity="the size")(nested),
        claim("lambda")(lambda t: at_most(t.index, 1)),
        claim("without-source")(namespace["without_source"]),
    ]
    quantities = [each.build_statement().quantity for each in claims]
    assert quantities == ["t.model.n", "the size", None, None]
