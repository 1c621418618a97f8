"""Render self-contained HTML pages. Page templates extend templates/base.html."""

import subprocess
import sys
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from pathlib import Path

import platformdirs
from jinja2 import Environment, FileSystemBytecodeCache, FileSystemLoader, StrictUndefined
from jinja2.bccache import Bucket
from markupsafe import Markup

from sbmcheck.errors import InputError
from sbmcheck.files import write_atomically
from sbmcheck.formatting import format_count, format_number, typeset_numbers
from sbmcheck.reporting.charts import THEME
from sbmcheck.reporting.labels import DisplayStatus
from sbmcheck.reporting.mathml import render_mathml

TEMPLATE_DIRECTORY = Path(__file__).parent / "templates"


def render_page(template_name: str, **context: object) -> str:
    """Render a template from the `templates` directory of any subpackage."""
    return _get_environment().get_template(template_name).render(context)


@cache
def _get_environment() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(sorted(TEMPLATE_DIRECTORY.parents[1].glob("*/templates"))),
        bytecode_cache=_TemplateCache(str(_get_cache_directory())),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "ensure_ascii": False}
    environment.filters.update(
        format_number=format_number,
        format_count=format_count,
        render_mathml=render_mathml,
        typeset_numbers=typeset_numbers,
    )
    environment.globals.update(
        read_asset=_read_asset,
        get_vega_bundle=get_vega_bundle,
        THEME=THEME,
        DisplayStatus=DisplayStatus,
    )
    return environment


def _get_cache_directory() -> Path:
    return platformdirs.user_cache_path("sbmcheck")


class _TemplateCache(FileSystemBytecodeCache):
    """Keeps compiled templates between processes, if its directory is writable."""

    def get_source_checksum(self, source: str) -> str:
        # The compiled code also depends on the options that this file sets, such as `autoescape`.
        return super().get_source_checksum(source + Path(__file__).read_text(encoding="utf-8"))

    def load_bytecode(self, bucket: Bucket) -> None:
        with suppress(OSError):
            super().load_bytecode(bucket)

    def dump_bytecode(self, bucket: Bucket) -> None:
        with suppress(OSError):
            Path(self.directory).mkdir(parents=True, exist_ok=True)
            super().dump_bytecode(bucket)


def _read_asset(name: str) -> Markup:
    return Markup((TEMPLATE_DIRECTORY / name).read_text(encoding="utf-8"))


@cache
def get_vega_bundle() -> str | None:
    """Return Vega's JavaScript, or None if it cannot be built.

    Building it takes 3 seconds, so it is cached on disk.
    """
    file = _get_cache_directory() / f"vega-{version('vl-convert-python')}.js"
    with suppress(OSError):
        return file.read_text(encoding="utf-8")
    bundle = _call_in_child_process("javascript_bundle()")
    if bundle:
        with suppress(InputError):
            write_atomically(file, [bundle])
    return bundle


@cache
def validate_javascript_engine() -> None:
    """Raise InputError if drawing a figure would abort this process."""
    if _call_in_child_process("vega_to_svg({})") is None:
        raise InputError(
            "cannot draw figures: vl-convert's JavaScript engine does not start here. "
            "It needs an unlimited address space (ulimit -v unlimited)."
        )


def _call_in_child_process(call: str) -> str | None:
    """Return the result of `vl_convert.<call>`, or None if the child process fails.

    vl-convert's JavaScript engine reserves tens of gigabytes of address space. It aborts its
    process if the address space is limited, as by `ulimit -v` on a cluster.
    """
    code = f"import sys, vl_convert; sys.stdout.buffer.write(vl_convert.{call}.encode())"
    child = subprocess.run([sys.executable, "-P", "-c", code], capture_output=True)
    return None if child.returncode else child.stdout.decode()
