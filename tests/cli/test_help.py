import subprocess
import sys

import pytest


@pytest.mark.parametrize("command", ["", "check", "claims"])
def test_help_is_ascii_and_shows_a_command(cli, command):
    text = cli(f"{command} --help").out
    assert text.isascii()
    assert f"\n    sbmcheck {command}" in text


def test_help_names_the_thesis_without_importing_pydantic():
    command = [sys.executable, "-X", "importtime", "-m", "sbmcheck", "--help"]
    process = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "Todesco" in process.stdout
    assert "typer" in process.stderr
    assert "pydantic" not in process.stderr
