"""Write reference.md from the docstrings of the exported names."""

import inspect
import re
import textwrap
from annotationlib import Format
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path
from typing import Any

PAGE = Path(__file__).with_name("reference.md")
MODULES = ("sbmcheck", "sbmcheck.testing", "sbmcheck.graphs", "sbmcheck.core")
INTRODUCTION = """\
# API reference

<!-- Made by `make docs` from the docstrings. Edit those, not this page. -->

The tests run every example. [Python and notebooks](python.md) is the introduction.
"""
# The methods and properties that users may rely on. Other members are internal.
PUBLIC_MEMBERS = frozendict(
    {
        "sbmcheck.ClaimFigure": ("save",),
        "sbmcheck.ClaimFigures": ("save",),
        "sbmcheck.Comparison": ("passed", "to_dataframe"),
        "sbmcheck.Constant": ("map",),
        "sbmcheck.Diff": ("to_dataframe",),
        "sbmcheck.Falsification": ("sides",),
        "sbmcheck.Partition": ("to_dataframe",),
        "sbmcheck.Results": (
            *("passed", "to_dataframe", "select_rows", "get_trials", "plot_claim"),
            *("get_check_command", "save"),
        ),
        "sbmcheck.Trial": ("model", "adjacency", "graph", "labels", "rng", "run", "estimate"),
        "sbmcheck.core.Graph": ("permuted", "to_csr"),
    }
)
SECTION = re.compile(r"^(Args|Attributes|Returns|Yields|Raises|Examples?):\n", re.MULTILINE)
LIST_SECTIONS = ("Args", "Attributes", "Raises")


def list_exports() -> dict[str, Any]:
    """Return each exported object once, by its shortest qualified name."""
    exports: dict[str, Any] = {}
    for module in map(import_module, MODULES):
        for name in sorted(module.__all__, key=str.lower):
            if (value := getattr(module, name)) not in exports.values() and callable(value):
                exports[f"{module.__name__}.{name}"] = value
    return exports


def render_page() -> str:
    exports, blocks = list_exports(), [INTRODUCTION.rstrip()]
    for module in MODULES:
        names = [name for name in exports if name.rpartition(".")[0] == module]
        headings = [_format_heading(name, exports[name]) for name in names]
        blocks += [f"## Module {module}", ",\n".join(map(_format_link, headings))]
        for name, heading in zip(names, headings, strict=True):
            blocks += [f"### {heading}", *_render_object(name, exports[name])]
    return "\n\n".join(blocks) + "\n"


def _format_heading(name: str, value: Any) -> str:
    """Prefix a class's name, since anchors ignore the case that separates Claim from claim."""
    return f"{'class ' * inspect.isclass(value)}`{name.removeprefix('sbmcheck.')}`"


def _format_link(heading: str) -> str:
    anchor = re.sub(r"[`.]", "", heading).replace(" ", "-").lower()
    return f"[{heading.removeprefix('class ')}](#{anchor})"


def _render_object(name: str, value: Any) -> Iterator[str]:
    docstring = inspect.getdoc(value) or ""
    if inspect.isfunction(value) or "Args:" in docstring:
        call = textwrap.fill(name + _format_signature(value), 100, subsequent_indent=" " * 4)
        yield f"```text\n{call}\n```"
    summary, *sections = SECTION.split(docstring)
    yield summary.strip()
    for title, body in zip(sections[::2], sections[1::2], strict=True):
        body = re.sub(r"\n\w+: Internal.*", "", textwrap.dedent(body).strip())
        if title.startswith("Example"):
            yield f"```pycon\n{body}\n```"
        elif title in LIST_SECTIONS:
            entries = re.sub(r"^(\S.*?):", r"- `\1`:", body, flags=re.MULTILINE)
            yield f"**{title}**\n\n{entries}"
        else:
            yield f"**{title}:** {body}"
    for member_name in PUBLIC_MEMBERS.get(name, ()):
        yield f"#### `{value.__name__}.{member_name}`"
        yield from _render_object(member_name, inspect.getattr_static(value, member_name))


def _format_signature(function: Any) -> str:
    """Format the parameters with their defaults, but without annotations."""
    if hasattr(function, "model_rebuild"):
        function.model_rebuild()  # pydantic defers the signature.
    signature = inspect.signature(function, annotation_format=Format.FORWARDREF)
    parameters = [
        parameter.replace(annotation=parameter.empty)
        for parameter in signature.parameters.values()
        if parameter.name != "self" and not _is_internal(parameter.name, function)
    ]
    return str(inspect.Signature(parameters))


def _is_internal(parameter_name: str, function: Any) -> bool:
    return f"{parameter_name}: Internal" in (function.__doc__ or "")


if __name__ == "__main__":
    PAGE.write_text(render_page(), encoding="utf-8")
