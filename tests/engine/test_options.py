"""One declaration of an option reaches the signature, the docstring and the command line."""

import inspect
import subprocess
import sys

import pytest

import sbmcheck
from sbmcheck.engine.options import ExecutionOptions, SamplingOptions

GRID = {"n", "a", "b", "k", "axes"}
SAMPLING = GRID | {"trials", "seed", "jobs", "timeout", "scheduler", "progress", "out"}
RUN = SAMPLING | {"max_trials", "alpha", "resume"}
CHECK = RUN | {"settings", "algorithm", "precision", "delta", "method"}
RELEASED_KEYWORDS = {
    "check": CHECK,
    "frontier": CHECK | {"over", "max_cells"},
    "compare": RUN | {"margin"},
    "baseline": SAMPLING,
}


@pytest.mark.parametrize("command", RELEASED_KEYWORDS)
def test_each_released_keyword_is_in_the_signature_docstring_and_help(cli, command):
    function = getattr(sbmcheck, command)
    help_text = cli(f"{command} --help").out
    for name in RELEASED_KEYWORDS[command]:
        assert name in inspect.signature(function).parameters
        assert f"\n    {name}: " in function.__doc__
        flag = {"axes": "axis", "settings": "set"}.get(name, name).replace("_", "-")
        assert (f"-{flag} " in help_text) == (name != "progress")


def test_options_import_no_numerics():
    script = "import sys, sbmcheck.engine.options; print('numpy' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "False"


def test_every_sampling_and_execution_field_is_a_keyword_of_check():
    fields = SamplingOptions.model_fields | ExecutionOptions.model_fields
    assert fields.keys() <= inspect.signature(sbmcheck.check).parameters.keys()


@pytest.mark.parametrize("keyword", ["margin", "max_trial", "set", "claims"])
def test_an_unknown_keyword_is_a_type_error(keyword):
    with pytest.raises(TypeError, match=f"unexpected keyword argument '{keyword}'"):
        sbmcheck.check("lemma-10", **{keyword: 1})


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"jobs": 0}, "jobs = 0: expected greater than or equal to 1"),
        ({"timeout": float("nan")}, "timeout = nan: expected greater than 0"),
        ({"resume": True}, "--resume needs --out"),
        ({"trials": 5, "precision": 0.1}, "--trials 5 fixes the count"),
    ],
)
def test_an_invalid_option_error_names_the_value(options, message):
    with pytest.raises(sbmcheck.InputError, match=message):
        sbmcheck.check("lemma-10", **options)


@pytest.mark.parametrize("command", ["check lemma-10", "compare spectral auto", "baseline auto"])
def test_a_further_axis_cannot_override_n(cli, command):
    cli_result = cli(f"{command} -n 20 -a 8 -b 2 --axis n=22 --out run")
    assert (cli_result.status, "give it as -n" in cli_result.err) == (2, True)
