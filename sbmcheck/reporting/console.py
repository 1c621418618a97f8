"""Rich renderables that never interpret markup, and that any output encoding can represent."""

import io
import unicodedata
from collections.abc import Iterable, Sequence

from rich.console import Console, ConsoleOptions, RenderableType, RenderResult
from rich.measure import Measurement
from rich.padding import Padding
from rich.segment import Segment
from rich.table import Table
from rich.text import Text

from sbmcheck.formatting import escape_control_characters

type TextPart = str | tuple[str, str]
"""Text, or a (text, style) pair."""

_ASCII_REPLACEMENTS = frozendict(
    {
        **{"✓": "+", "✗": "x", "○": "o", "†": "*", "–": "-", "—": "-", "−": "-", "…": "..."},
        **{"≤": "<=", "≥": ">=", "≠": "!=", "≈": "~", "±": "+-", "×": "x", "·": "*", "∞": "inf"},
        **{
            "√": "sqrt ",
            "‖": "||",
            "∠": " angle",
            "²": "^2",
            "³": "^3",
            "′": "'",
            "’": "'",
            "“": '"',
            "”": '"',
        },
        **{"→": "->", "∈": " in ", "\u2044": "/", "λ": "lambda", "\u0304": "bar"},
    }
)


class PlainText:
    """Styled text, which is transliterated if the console supports only ASCII."""

    def __init__(self, parts: Iterable[TextPart], style: str) -> None:
        self.parts = [(part, "") if isinstance(part, str) else part for part in parts]
        self.style = style

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        yield self.assemble_text(options)

    def __rich_measure__(self, console: Console, options: ConsoleOptions) -> Measurement:
        return Measurement.get(console, options, self.assemble_text(options))

    def assemble_text(self, options: ConsoleOptions) -> Text:
        """Return the parts as one rich `Text` that the console can encode."""
        parts = ((transliterate_for_console(text, options), style) for text, style in self.parts)
        return Text.assemble(*parts, style=self.style, overflow="fold")


class UnwrappedLine:
    """A line that is never wrapped, so that it can be pasted. Print it with `crop=False`."""

    def __init__(self, text: str, indent: int = 2) -> None:
        self.line = " " * indent + text

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        yield Segment(transliterate_for_console(self.line, options) + "\n")


class FlowLayout:
    """A sequence of items that wraps only between items."""

    def __init__(self, items: Iterable[Sequence[TextPart]], separator: str) -> None:
        self.items = [PlainText(item, "") for item in items]
        self.separator = separator

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        line = Text()
        for item in (item.assemble_text(options) for item in self.items):
            if line and line.cell_len + item.cell_len + 2 * len(self.separator) > options.max_width:
                yield line.append(self.separator.rstrip())
                line = Text()
            line.append(self.separator if line else "").append(item)
        yield line


def make_text(*parts: TextPart, style: str = "") -> PlainText:
    """Join `parts` into one renderable, with `style` as the base style."""
    return PlainText(parts, style)


def indent_block(renderable: RenderableType, width: int = 2) -> Padding:
    """Indent every line of `renderable` by `width` columns."""
    return Padding(renderable, (0, 0, 0, width), expand=False)


def make_label_table(
    pairs: Iterable[tuple[RenderableType, RenderableType]], gap: int = 2, label_width: int = 30
) -> Table:
    """Build a table with labels on the left, and wrapping text on the right."""
    table = Table.grid(padding=(0, gap))
    table.add_column(overflow="fold", max_width=label_width)
    table.add_column(overflow="fold")
    for pair in pairs:
        table.add_row(*pair)
    return table


def make_field_table(
    fields: Iterable[tuple[str, str]], label_style: str = "dim", label_width: int = 30
) -> Table:
    """Build a label table of those `fields` that have text."""
    pairs = (
        (make_text(label, style=label_style), make_text(text)) for label, text in fields if text
    )
    return make_label_table(pairs, label_width=label_width)


def render_to_string(renderable: RenderableType) -> str:
    """Render to plain text that is 80 columns wide, for a `repr`."""
    buffer = io.StringIO()
    # Notebooks request color through the environment, which would add escape codes.
    console = Console(file=buffer, width=80, force_jupyter=False, color_system=None)
    console.print(renderable, crop=False)
    return "\n".join(line.rstrip() for line in buffer.getvalue().splitlines())


def transliterate_for_console(text: str, options: ConsoleOptions) -> str:
    """Escape control characters, and convert `text` to ASCII if the console requires it."""
    text = escape_control_characters(text)
    return (
        "".join(map(_transliterate_character, text))
        if options.ascii_only and not text.isascii()
        else text
    )


def _transliterate_character(character: str) -> str:
    if character.isascii() or character in _ASCII_REPLACEMENTS:
        return _ASCII_REPLACEMENTS.get(character, character)
    if (decomposed := unicodedata.normalize("NFKD", character)) != character:
        return "".join(map(_transliterate_character, decomposed))
    name = unicodedata.name(character, "")
    if name.startswith("GREEK"):
        letter = name.split()[-1]
        return letter.title() if character.isupper() else letter.lower()
    return "" if unicodedata.combining(character) else ascii(character)[1:-1]
