"""Importing `sbmcheck.core` is cheap."""

import subprocess
import sys

import pytest


@pytest.mark.parametrize(
    ("expression", "expected_libraries"),
    [("core", []), ("core.Model(10, 3, 1).snr", ["numpy"])],
)
def test_libraries_are_imported_only_when_used(expression, expected_libraries):
    script = (
        f"import sys; from sbmcheck import core; {expression}\n"
        "print(*sorted({'igraph', 'numba', 'numpy', 'scipy'} & sys.modules.keys()))"
    )
    output = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert output.split() == expected_libraries
