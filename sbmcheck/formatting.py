"""Format numbers, counts, command lines and users' text."""

import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from decimal import ROUND_CEILING, ROUND_FLOOR, Context, Decimal
from functools import lru_cache

DEFAULT_DIGITS = 3
AXIS_DIGITS = 6
# Enough significant digits to distinguish any two floats.
FLOAT_DIGITS = 17
# Outside this range, scientific notation is easier to read than a run of zeros.
MIN_POSITIONAL, MAX_POSITIONAL = 1e-4, 1e6
MISSING = "–"
MAX_LISTED_ITEMS = 5

# Control codes drive terminals and are illegal in XML; the others reorder text or have no UTF-8.
_CONTROL_CHARACTER = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)
# A leading apostrophe is escaped too, so that removing one apostrophe reverses the escaping.
_FORMULA_START = re.compile(r"['\t\r]|\s*(?:[=+@]|-(?!\d+$))")
# Each lookbehind follows the first character, for which the regex engine can then scan quickly.
_SCIENTIFIC_NOTATION = re.compile(r"(\d(?<![\w.]\d)(?:\.\d+)?)e([-+]?\d{1,4})\b")
_ASSIGNMENT = re.compile(r"=(?<=\w=)(?=\d)")
_SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


@lru_cache(maxsize=4096)
def format_number(value: float | None, digits: int = DEFAULT_DIGITS) -> str:
    """Format `value` to `digits` significant digits, as in 0.0123, 4800 or 4.9e-12."""
    if value is None:
        return MISSING
    if 10 ** (digits - 1) <= abs(value) < MAX_POSITIONAL:
        return f"{value:.0f}"
    return _format_significant_digits(value, digits)


@lru_cache(maxsize=4096)
def format_axis_value(value: float | None) -> str:
    """Format one coordinate of a cell. An integer keeps all of its digits."""
    if value is None or value != int(value):
        return format_number(value, AXIS_DIGITS)
    positional = str(int(value))
    if abs(value) < MAX_POSITIONAL:
        return positional
    return min(positional, f"{Decimal(positional).normalize():e}".replace("+", ""), key=len)


def format_distinct_pair(left: float | None, right: float | None) -> tuple[str, str]:
    """Format two numbers with enough digits to distinguish them, if they differ."""
    for digits in range(DEFAULT_DIGITS, FLOAT_DIGITS + 1):
        pair = format_number(left, digits), format_number(right, digits)
        if left == right or pair[0] != pair[1]:
            break
    return pair


def round_up(value: float, digits: int = DEFAULT_DIGITS) -> float:
    """Round `value` up to `digits` significant digits, so that an upper bound remains one."""
    return _round_directed(value, digits, ROUND_CEILING)


def format_lower_bound(value: float, digits: int = DEFAULT_DIGITS) -> str:
    """Format `value`, rounded down to `digits` significant digits."""
    return _format_significant_digits(_round_directed(value, digits, ROUND_FLOOR), digits)


def format_upper_bound(value: float, digits: int = DEFAULT_DIGITS) -> str:
    """Format `value`, rounded up to `digits` significant digits."""
    return _format_significant_digits(round_up(value, digits), digits)


@lru_cache(maxsize=4096)
def format_interval(low: float | None, high: float | None, digits: int = DEFAULT_DIGITS) -> str:
    """Format an interval, rounded outwards. None means 0 for `low`, and infinity for `high`."""
    start = "0" if low is None else format_lower_bound(low, digits)
    return f"[{start}, ∞)" if high is None else f"[{start}, {format_upper_bound(high, digits)}]"


def format_count(count: int, noun: str, plural: str | None = None) -> str:
    """Format a count and its noun, as in "1 cell" or "1,200 cells".

    An irregular noun needs `plural`.
    """
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def format_series(items: Sequence[str], separator: str = ", ") -> str:
    """Join `items` as in "a, b and c"."""
    *leading, last = items
    return f"{separator.join(leading)} and {last}" if leading else last


def format_truncated_series(items: Sequence[object], separator: str = ", ") -> str:
    """Join the first of `items`, and count the others, as in "1, 2, 3, 4, 5 and 7 more"."""
    if len(items) <= MAX_LISTED_ITEMS + 1:
        return format_series(list(map(str, items)), separator)
    remainder = f"{len(items) - MAX_LISTED_ITEMS:,} more"
    return format_series([*map(str, items[:MAX_LISTED_ITEMS]), remainder], separator)


def format_command(command: str, /, *arguments: object, **options: object) -> str:
    """Format a shell-quoted sbmcheck command line, with `options` in the order given.

    None and False are omitted, True is a flag, and a mapping repeats `--name KEY=VALUE`.

    Example:
        >>> from sbmcheck.formatting import format_command
        >>> format_command("check", "my claims.py", n=100, set={"C": 2}, seed=None, resume=True)
        "sbmcheck check 'my claims.py' -n 100 --set C=2 --resume"
    """
    tokens = (token for option in options.items() for token in _iter_option_tokens(*option))
    return shlex.join(["sbmcheck", command, *map(str, arguments), *tokens])


def typeset_numbers(text: str) -> str:
    """Write the scientific notation in `text` as powers of ten, and space its assignments.

    Example:
        >>> from sbmcheck.formatting import typeset_numbers
        >>> typeset_numbers("4.9e-12 at n=1e15")
        '4.9×10⁻¹² at n = 10¹⁵'
    """

    def format_power(match: re.Match[str]) -> str:
        factor = "" if match[1] == "1" else f"{match[1]}×"
        return f"{factor}10{str(int(match[2])).translate(_SUPERSCRIPTS)}"

    return _ASSIGNMENT.sub(" = ", _SCIENTIFIC_NOTATION.sub(format_power, text))


def escape_control_characters(text: str) -> str:
    """Replace each control character in `text` by its Python escape sequence."""
    return _CONTROL_CHARACTER.sub(lambda match: ascii(match[0])[1:-1], text)


def format_single_line(text: str) -> str:
    """Collapse the whitespace in `text`, and escape its control characters."""
    return escape_control_characters(" ".join(text.split()))


def escape_spreadsheet_formula(text: str) -> str:
    """Prefix `text` with an apostrophe if a spreadsheet would evaluate it as a formula."""
    return f"'{text}" if _FORMULA_START.match(text) else text


def _round_directed(value: float, digits: int, rounding: str) -> float:
    # The binary value of 0.1 exceeds 0.1 and would round up to 0.101, so round its decimal form.
    return float(Context(digits, rounding).create_decimal(str(value)))


def _format_significant_digits(value: float, digits: int) -> str:
    text = f"{value:z.{digits}g}"
    if "e" not in text:
        return text
    if MIN_POSITIONAL <= abs(float(text)) < MAX_POSITIONAL:
        return f"{Decimal(text):f}"
    mantissa, exponent = text.split("e")
    return f"{mantissa}e{int(exponent)}"


def _iter_option_tokens(name: str, value: object) -> Iterator[str]:
    flag = f"-{name}" if len(name) == 1 else f"--{name.replace('_', '-')}"
    if isinstance(value, Mapping):
        for key, item in value.items():
            yield from (flag, f"{key}={item}")
    elif value is True:
        yield flag
    elif value is not None and value is not False:
        yield from (flag, str(value))
