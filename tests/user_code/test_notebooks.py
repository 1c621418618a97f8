"""Lazy imports, deferred annotations and fingerprints in claims from notebooks and files."""

import json
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

import sbmcheck
from sbmcheck import Constant, InputError, at_most
from sbmcheck.user_code import create_reference, match_fingerprints
from sbmcheck.user_code.hashing import IN_MEMORY_KEY

FIXTURES = Path(__file__).parents[1] / "fixtures" / "format-1"
CELL = {"n": 50, "a": 20, "b": 4}
HELPERS = {
    "helper.py": "lazy from deep import OFFSET\nlazy import absent\ndef get(): return OFFSET",
    "deep.py": "OFFSET = 1",
    "kit/__init__.py": "",
    "kit/limits.py": "LIMIT = 7",
    "noise.py": "import numpy as np\nrng = np.random.default_rng(0)",
}
LAZY_CLAIM = """
import dataclasses, typing
lazy import absent
lazy import helper
lazy import kit.limits
lazy import xml.dom.minidom
lazy from fractions import Fraction
lazy from noise import rng
lazy from sbmcheck import Algorithm, at_most, claim, per_trial
if typing.TYPE_CHECKING:
    from sbmcheck import Cell, Model, Trial

@dataclasses.dataclass
class Box:
    trial: Trial

def cluster(adjacency: absent.Matrix, k, *, rng):
    return [0, 1]

def sample_edge(cell: Cell, rng, *, weight: absent.Weight = 1):
    return [[0, weight], [weight, 0]], [0, 1]

def is_assortative(model: Model):
    return model.a > model.b

@per_trial
def get_offset(t: Trial):
    return helper.get() + Box(t).trial.run(ALGORITHM).score.misplaced

ALGORITHM = Algorithm(cluster)

@claim("lazy", model=sample_edge, premises={"a > b": is_assortative})
def check_lazy(t: Trial):
    try:
        absent.use()
    except ImportError:
        child_count = len(xml.dom.minidom.parseString("<a/>").childNodes)
    return at_most(get_offset(t) + Fraction(child_count) + rng.random(), kit.limits.LIMIT)
"""


@pytest.fixture
def project(write_file):
    for name, text in HELPERS.items():
        write_file(name, text)


def run_script(code):
    """Run `code` as `__main__` in the working directory, and return its output as JSON."""
    process = subprocess.run([sys.executable, "-B", "-c", code], capture_output=True, text=True)
    assert process.returncode == 0, process.stderr
    return json.loads(process.stdout)


def run_notebook(code):
    namespace = {"__name__": "__main__"}
    exec(textwrap.dedent(code), namespace)
    return namespace


def assert_lazy_claim_holds(row):
    assert (row["verdict"], row["bound"]) == ("holds", 7), row["reason"]
    assert 2 < row["statistic"]["mean"] < row["statistic"]["max"] < 3


def test_file_claim_with_lazy_imports_runs_in_a_worker(project, write_file, cli):
    write_file("claims.py", LAZY_CLAIM)
    (row,) = cli("check claims.py -n 50 -a 20 -b 4 --jobs 1 --out run --json").json["rows"]
    assert_lazy_claim_holds(row)
    assert cli("replay run lazy --trial 0 --json").json["matches"]
    write_file("deep.py", "OFFSET = 2")
    assert "deep.py changed" in cli("check --out run --resume").err


def test_notebook_claim_with_lazy_imports_runs_in_a_worker(project):
    code = f"""
import os, sbmcheck
from sbmcheck.user_code import create_reference
create_reference(check_lazy)
os.chdir("kit")  # A worker then cannot import the helpers.
print(sbmcheck.check(check_lazy, **{CELL}, jobs=1).to_json())
"""
    (row,) = run_script(LAZY_CLAIM + code)["rows"]
    assert_lazy_claim_holds(row)


def test_notebook_fingerprint_is_equal_before_and_after_lazy_imports_resolve(project, write_file):
    resolve = "unrelated = helper.get(), kit.limits, xml.dom.minidom, Fraction, rng\n"
    print_fingerprints = """
import json
from sbmcheck.user_code import create_reference
print(json.dumps(create_reference(check_lazy).fingerprints))
"""
    unresolved = run_script(LAZY_CLAIM + print_fingerprints)
    assert run_script(LAZY_CLAIM + resolve + print_fingerprints) == unresolved
    write_file("deep.py", "OFFSET = 2")
    assert run_script(LAZY_CLAIM + print_fingerprints) != unresolved


NOTEBOOK = """
    from sbmcheck import Algorithm, Constant, Erratum, at_most, claim, per_trial

    @per_trial
    def get_size(t):
        return t.model.n

    def cluster(adjacency, k, *, rng):
        return [0]

    erratum = Erratum(kind="typo", fault="A sign.", consequence="None.")

    @claim("size", premises={"a > b": lambda model: model.a > model.b}, erratum=erratum)
    def check_size(t, C=Constant(1), first=Algorithm("auto"), second=Algorithm(cluster)):
        return at_most(get_size(t), C)
"""


def hash_notebook(code):
    return create_reference(run_notebook(code)["check_size"]).fingerprints


def test_fingerprint_ignores_sbmchecks_modules_and_cached_attributes(monkeypatch):
    expected = hash_notebook(NOTEBOOK)
    for definition in at_most, Constant, sbmcheck.Claim, sbmcheck.Algorithm:
        monkeypatch.setattr(definition, "__module__", "sbmcheck.errors")
        monkeypatch.setattr(sbmcheck.errors, definition.__name__, definition, raising=False)
    claim = run_notebook(NOTEBOOK)["check_size"]
    assert (claim.constant_name, claim.settings["first"].reference.is_built_in) == ("C", True)
    assert create_reference(claim).fingerprints == expected


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("model.n", "model.k"),
        ("at_most", "at_least"),
        ("Constant(1)", "Constant(2)"),
        ('"auto"', '"spectral"'),
        ("[0]", "[1]"),
        ("model.a > model.b", "model.a >= model.b"),
        ("erratum=erratum", "erratum=erratum, deterministic=True"),
        ("A sign.", "An index."),
        ("@per_trial", ""),
    ],
)
def test_fingerprint_changes_with_public_content(old, new):
    assert hash_notebook(NOTEBOOK.replace(old, new)) != hash_notebook(NOTEBOOK)


@pytest.mark.parametrize(
    ("stored", "expected"),
    [
        ({"a.py": "1", IN_MEMORY_KEY: "2"}, True),
        ({"a.py": "1", IN_MEMORY_KEY: "3"}, False),
        ({"a.py": "1", "<code in memory>": "3"}, True),
        ({"a.py": "1", "<code in memory, v2, cpython-299>": "3"}, True),
        ({"a.py": "3", "<code in memory>": "2"}, False),
        ({"<code in memory>": "2"}, False),
        ({"a.py": "1"}, False),
    ],
)
def test_only_an_incomparable_in_memory_hash_is_ignored(stored, expected):
    assert match_fingerprints(stored, {"a.py": "1", IN_MEMORY_KEY: "2"}) == expected


@pytest.mark.usefixtures("no_workers")
@pytest.mark.parametrize(
    ("directory", "name", "old", "new"),
    [
        ("notebook-claim", "norm", "axis=1)", "axis=1) + 1"),
        ("notebook-comparison", "cluster", "spectral(adjacency, k, rng=rng)", "[0] * 100"),
    ],
)
def test_format_1_fingerprint_is_replaced_only_after_verification(
    tmp_path, directory, name, old, new
):
    output_directory = shutil.copytree(FIXTURES / directory, tmp_path / directory)
    source = (FIXTURES / "notebook.py").read_text(encoding="utf-8")

    def resume_run(code):
        value, options = run_notebook(code)[name], {"out": output_directory, "resume": True}
        if name == "norm":
            return sbmcheck.check(value, **CELL, **options)
        return sbmcheck.compare("spectral", value, **options)

    with pytest.raises(InputError, match="stored trial"):
        resume_run(source.replace(old, new))
    resume_run(source)
    with pytest.raises(InputError, match=r"has changed \(<code in memory"):
        resume_run(source.replace(old, new))


def test_algorithms_with_one_name_have_distinct_fingerprints(write_file):
    write_file("algorithms.py", "f = lambda adjacency, k, *, rng: 0\ng = lambda *_, rng: 1")
    sources = "spectral", "auto", "algorithms.py:f", "algorithms.py:g"
    algorithms = [sbmcheck.Algorithm(source, name="mine") for source in sources]
    values = [*algorithms, sbmcheck.sample, sbmcheck.core.sample]
    fingerprints = {str(create_reference([value]).fingerprints) for value in values}
    assert len(fingerprints) == len(values)
