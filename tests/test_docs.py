"""The manual's examples run, and its generated page is current."""

import os
import re
import runpy
import subprocess
import sys
from pathlib import Path

import pytest

from sbmcheck.cli.app import run_cli
from sbmcheck.user_code.git import REPOSITORY_VARIABLES

pytestmark = pytest.mark.usefixtures("forked_workers")

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r'^```(\w+)(?: title="(.+?)")?\n(.*?)^```$', re.MULTILINE | re.DOTALL)
# A command in which a shell would find nothing to expand or quote.
PLAIN_COMMAND = re.compile(r"sbmcheck ([\w .,:=/-]+?)(?: \|\| test \$\? = (\d))?(?: +#.*)?")


def run_shell_line(line):
    if plain_command := PLAIN_COMMAND.fullmatch(line):  # This avoids starting a process.
        return run_cli(plain_command[1].split()) - int(plain_command[2] or 0)
    return subprocess.run(["bash", "-c", line]).returncode


def find_runnable_blocks(page):
    blocks = BLOCK.findall(page.read_text(encoding="utf-8"))
    return [block for block in blocks if block[1] or block[0] in ("python", "sh")]


@pytest.mark.parametrize(
    "page", [page for page in PAGES if find_runnable_blocks(page)], ids=lambda p: p.name
)
def test_the_examples_run(page, tmp_path, monkeypatch):
    """A block with a title is a file; other `python` and `sh` blocks are run, in order.

    Each line of an `sh` block is a command of its own.
    """
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    for name in "AUTHOR_NAME", "AUTHOR_EMAIL", "COMMITTER_NAME", "COMMITTER_EMAIL":
        monkeypatch.setenv(f"GIT_{name}", "test")
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    for name in REPOSITORY_VARIABLES:  # In a git hook, they would select this repository.
        monkeypatch.delenv(name, raising=False)
    namespace = {"__name__": "__main__"}
    for language, file, code in find_runnable_blocks(page):
        if file:
            Path(file).parent.mkdir(parents=True, exist_ok=True)
            Path(file).write_text(code, encoding="utf-8")
        elif language == "python":
            exec(code, namespace)
        else:
            for line in code.splitlines():
                assert run_shell_line(line) == 0, line


def find_anchors(page):
    headings = re.findall(r"^#+ (.+)", page.read_text(encoding="utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_have_existing_targets(page):
    text = BLOCK.sub("", page.read_text(encoding="utf-8"))
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
        target = page.parent / name if name else page
        assert target.exists()
        assert not anchor or anchor in find_anchors(target)


def test_the_page_of_claims_is_current():
    generator = runpy.run_path(str(ROOT / "docs" / "generate_claims.py"))
    assert generator["OUTPUT_PATH"].read_text(encoding="utf-8") == generator["render_page"](), (
        "run `make docs`"
    )
