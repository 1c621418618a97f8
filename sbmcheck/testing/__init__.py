"""Assertions for pytest: `assert_holds` and `assert_no_regression`."""

lazy from sbmcheck.testing.assertions import assert_holds, assert_no_regression

__all__ = ["assert_holds", "assert_no_regression"]
