from pathlib import Path

import pytest

from sbmcheck import InputError
from sbmcheck.checking.planning import plan_cases
from sbmcheck.engine.options import Grid, SamplingOptions

STUDY = """\
seed = 4
max_trials = 500
n = [100]
b = "a/5"

[[grid]]
claims = ["corollary-3"]
a = [10, 20]
set = { "corollary-3.C" = 2.5 }

[[grid]]
claims = ["eq-3.65"]
a = "30"
axes = { imbalance = [1, 2] }
set = { "eq-3.65.C" = 9 }
"""


def plan_study(text, overrides=None, **options):
    Path("study.toml").write_bytes(text.encode())
    cases, options = plan_cases(
        ["study.toml"], Grid.from_fields(**overrides or {}), SamplingOptions.from_fields(**options)
    )
    return [case.key for case in cases], options, cases


@pytest.fixture(autouse=True)
def _use_temporary_directory(write_file):
    pass


def test_grids_inherit_from_the_top_of_the_file():
    _, options, cases = plan_study(STUDY)
    assert (options.seed, options.max_trials) == (4, 500)
    assert [(case.claim.id, str(case.cell), case.settings["C"].value) for case in cases] == [
        ("corollary-3", "n=100, a=10, b=2, k=2", 2.5),
        ("corollary-3", "n=100, a=20, b=4, k=2", 2.5),
        ("eq-3.65", "n=100, a=30, b=6, k=2", 9),
        ("eq-3.65", "n=100, a=30, b=6, k=2, imbalance=2", 9),
    ]


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + STUDY,
        STUDY.replace("\n", "\r\n"),
        STUDY.replace("[100]", "1e2").replace('["corollary-3"]', '"Corollary-3"'),
        STUDY.replace("max_trials", "Max-Trials"),
        STUDY.replace('set = { "eq-3.65.C" = 9 }', "set.eq-3.65.C = 9.0"),
    ],
)
def test_encoding_and_spelling_variants_give_the_same_study(text):
    assert plan_study(text)[:2] == plan_study(STUDY)[:2]


def test_options_override_the_file():
    _, options, cases = plan_study(STUDY, {"n": 70}, trials=9)
    assert (options.trials, options.max_trials, options.seed) == (9, None, 4)
    assert {case.cell.n for case in cases} == {70}


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("seed", "sead", "unknown key 'sead'. Did you mean 'seed'?"),
        ('claims = ["eq', 'claim = ["eq', "Did you mean 'claims'?"),
        ("500", '"many"', "max_trials = 'many': expected a valid integer"),
        ('"a/5"', "a/5", "line 4"),
        ("a = [10, 20]", "", "give -a"),
        ('"corollary-3.C"', '"corolary-3.C"', "Did you mean 'corollary-3'?"),
    ],
)
def test_invalid_study_error_names_the_cause(old, new, cause):
    with pytest.raises(InputError) as error:
        plan_study(STUDY.replace(old, new))
    assert cause in str(error.value)


def test_paths_are_relative_to_the_study_file(write_file):
    write_file(
        "project/mine.py",
        "from sbmcheck import at_most, claim\nmine = claim('mine')(lambda t: at_most(0, 1))",
    )
    write_file("project/study.toml", 'claims = "mine.py"\nn = 10\na = 2\nb = 1')
    (case,), _ = plan_cases(
        ["project/study.toml"], Grid.from_fields(), SamplingOptions.from_fields()
    )
    assert case.claim.id == "mine"
