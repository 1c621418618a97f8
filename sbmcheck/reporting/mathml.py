"""Typeset a LaTeX formula as sanitized MathML that can wrap on a narrow screen."""

import html
from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise
from xml.etree.ElementTree import Element

from markupsafe import Markup
lazy from latex2mathml.converter import convert_to_element

# latex2mathml copies the arguments of \href, \style and \class into these attributes.
_UNSAFE_MATHML_ATTRIBUTES = frozenset({"href", "style", "class", "id"})
_BREAK_OPERATORS = frozenset("=≤≥<>⟹⟺→")


@lru_cache(maxsize=256)
def render_mathml(latex: str) -> Markup:
    """Convert `latex` to MathML. Return its escaped source if it is invalid."""
    try:
        [row] = convert_to_element(latex)
    except Exception:  # latex2mathml's errors share no base class.
        return Markup("<code>{}</code>").format(latex)
    # Browsers do not break a line within <math>, so each segment has its own.
    segments = ("".join(map(_serialize_mathml, segment)) for segment in _split_row(row))
    return Markup("".join(f'<math displaystyle="true">{segment}</math>' for segment in segments))


def _split_row(row: Element) -> Iterator[list[Element]]:
    """Split the children of `row` before each relation, and after each \\quad."""
    segment: list[Element] = []
    for child in row:
        if segment and html.unescape(child.text or "") in _BREAK_OPERATORS:
            yield segment
            segment = []
        segment.append(child)
        if child.tag == "mspace" and child.get("width") == "1em":
            yield segment
            segment = []
    yield segment


def _serialize_mathml(element: Element) -> str:
    # latex2mathml's own serializer leaves `<` unescaped.
    text = html.unescape(element.text or "")
    _apply_tex_spacing(element, text)
    attributes = "".join(
        f' {name}="{html.escape(value)}"'
        for name, value in element.attrib.items()
        if name not in _UNSAFE_MATHML_ATTRIBUTES
    )
    for previous, child in pairwise(element):
        if [html.unescape(each.text or "") for each in (previous, child)] == ["(", "−"]:
            child.set("form", "prefix")
    content = html.escape(text) + "".join(map(_serialize_mathml, element))
    return f"<{element.tag}{attributes}>{content}</{element.tag}>"


def _apply_tex_spacing(element: Element, text: str) -> None:
    """Adjust `element` if latex2mathml spaces the symbol `text` differently from TeX."""
    if text in ("|", "‖"):
        element.attrib |= {"lspace": "0", "rspace": "0"}
    elif text in ("⟹", "⟺"):
        element.tag = "mo"
    elif text in ("exp", "log", "sin", "min", "max", "deg"):
        element.tag = "mo"
        element.attrib |= {"lspace": "0.17em", "rspace": "0.1em"}
