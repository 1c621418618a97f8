"""Convert text to ASCII LaTeX that needs no package, either literally or with its mathematics."""

import re
import string
import textwrap
import unicodedata
from collections.abc import Iterator
from functools import cache
from itertools import groupby, pairwise
from typing import NamedTuple

from sbmcheck.formatting import format_single_line

# TeX cannot hyphenate an identifier or a path, so a longer word may break at any character.
MAX_UNBROKEN_LENGTH = 30
MAX_COMMAND_COLUMNS = 80

_TEXT_REPLACEMENTS = frozendict(
    {
        **{symbol: f"\\{symbol}" for symbol in "#%&_"},
        # Braces prevent ligatures, and stop `\\` from parsing these as its arguments.
        **{symbol: f"{{{symbol}}}" for symbol in "[]*`"},
        **{"–": "--{}", "—": "---{}", "’": "'", "‘": "{`}", "“": "``", "”": "''", '"': "''"},
        **{"^": r"\^{}", "~": r"\~{}", "ß": r"\ss{}", "ø": r"\o{}", "ł": r"\l{}", "…": r"\dots{}"},
    }
)
_OPERATORS = frozendict(
    {
        **{symbol: symbol for symbol in "+=<>"},
        **{"−": "-", "±": r"\pm", "×": r"\times", "·": r"\cdot", "∩": r"\cap", "∪": r"\cup"},
        **{"≤": r"\leq", "≥": r"\geq", "≠": r"\neq", "≈": r"\approx", "≪": r"\ll", "≫": r"\gg"},
        **{"→": r"\to", "⇒": r"\Rightarrow", "∈": r"\in", "⊂": r"\subset", "⊆": r"\subseteq"},
    }
)
GREEK_LETTERS = frozendict(
    {
        **{
            letter: "\\" + unicodedata.name(letter).split()[-1].lower()
            for letter in "αβγδζηθικμνξπρστυχψω"
        },
        **{letter: "\\" + unicodedata.name(letter).split()[-1].title() for letter in "ΓΔΘΞΠΣΥΦΨΩ"},
        **{"ε": r"\varepsilon", "φ": r"\varphi", "ς": r"\varsigma"},
        **{"λ": r"\lambda", "Λ": r"\Lambda"},
    }
)
_MATH_SYMBOLS = frozendict(
    {
        **_OPERATORS,
        **GREEK_LETTERS,
        **{"{": r"\{", "}": r"\}", "|": "|", "‖": r"\|", "⟨": r"\langle", "⟩": r"\rangle"},
        **{"⌊": r"\lfloor", "⌋": r"\rfloor", "⌈": r"\lceil", "⌉": r"\rceil", "½": r"\frac{1}{2}"},
        **{"√": r"\surd", "∠": r"\angle", "∞": r"\infty", "∑": r"\sum", "ℓ": r"\ell"},
        **{"∀": r"\forall", "∃": r"\exists"},
    }
)
# Text fonts lack these too, but they do not make a word a formula.
_OTHER_SYMBOLS = frozendict(
    {
        **{"\\": r"\backslash", "$": r"\mathdollar", "†": r"\dagger", "ο": "o", "\u2044": "/"},
        **{
            capital: rf"\mathrm{{{latin}}}"
            for capital, latin in zip("ΑΒΕΖΗΙΚΜΝΟΡΤΧ", "ABEZHIKMNOPTX", strict=True)
        },
    }
)
_TEXT_ACCENTS = frozendict(
    zip("\u0300\u0301\u0302\u0303\u0304\u0307\u0308\u030b\u030c\u0327", "`'^~=.\"Hvc", strict=True)
)
_MATH_ACCENTS = frozendict({"\u0302": r"\hat", "\u0303": r"\tilde", "\u0304": r"\bar"})
# The typewriter font has every ASCII character, with the upright quotes at these positions.
_TYPEWRITER_CODES = frozendict(
    {symbol: ord(symbol) for symbol in '\\{}$&#^_%~"<>|'} | {"'": 13, "`": 18}
)

_SUBSCRIPTS = "₀₁₂₃₄₅₆₇₈₉₊₋ₐₑₕᵢⱼₖₗₘₙₚᵣₛₜᵤᵥₓ"
_SUPERSCRIPTS = "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻ᵃᵇᶜᵈⁱʲᵏˡᵐⁿᵗˣᵀ′"
_SCRIPT = f"[{_SUBSCRIPTS}{_SUPERSCRIPTS}]"
_FUNCTION = "(?<![A-Za-z])(?:log|ln|exp|sin|cos|max|min|deg|Bin|Var)(?![A-Za-z])"
_NUMBER = r"\d+(?:,\d{3}(?!\d))*(?:\.\d+)?"
_LETTER = f"[A-Za-z{''.join(GREEK_LETTERS)}]"
_ACCENT = f"[{''.join(_MATH_ACCENTS)}]"
_SYMBOL = f"[{re.escape(''.join(_MATH_SYMBOLS))}]"
_OPERATOR = f"[{''.join(_OPERATORS)}]"
_OPERAND = rf"\((?:[^()]|\([^()]*\))*\)|{_NUMBER}|{_LETTER}{_ACCENT}?{_SCRIPT}*"
_MATH_TOKEN = re.compile(
    rf"(?P<prefix>[√^_])(?P<operand>{_OPERAND})"
    rf"|(?P<mantissa>{_NUMBER})e\+?(?P<exponent>-?\d+)|(?P<number>{_NUMBER})"
    rf"|(?P<function>{_FUNCTION})|(?P<letter>{_LETTER})(?P<accent>{_ACCENT})"
    rf"|(?P<scripts>{_SCRIPT}+)|.",
    re.ASCII,
)
_FORMULA_WORD = re.compile(
    rf"(?P<formula>(?>{_FUNCTION}|{_NUMBER}(?:e[-+]?\d+)?|{_LETTER}{_ACCENT}?|{_SYMBOL}|{_SCRIPT}"
    rf"|[()\[\]/]|,(?=\w)|(?<![^(\[=])-(?=\d)|(?<=.)[\^_](?=[(\d]|{_LETTER}))+)"
    r"(?P<suffix>(?:-[A-Za-z]{2,}|['’]s)?[.,;:?!)”]*)",
    re.ASCII,
)
_ARTICLE = re.compile(r"(?:.*\()?[aAI]")
# After "a", these words show that it is the variable.
_WORDS_AFTER_VARIABLE = frozenset(
    ("and", "or", "is", "grows", "fixed", "while", "at", "in", "to", "for", "with")
)


class _Word(NamedTuple):
    """A word of a sentence, split into a leading formula and the text after it."""

    formula: str
    text: str


def escape_text(text: str) -> str:
    """Convert any `text` to LaTeX that typesets it literally."""
    return " ".join(map(_escape_word, format_single_line(text).split(" ")))


def typeset_text(text: str) -> str:
    """Convert any `text` to LaTeX, with its mathematics in math mode and `code` in typewriter."""
    line = re.sub(r'(?<!\S)"(?=\S)', "“", format_single_line(text))
    # Accents are split from their letters, but ≠ must remain one operator.
    line = unicodedata.normalize("NFD", line).replace("=\u0338", "≠")
    words = list(_iter_words(re.findall(r"`[^`]+`\S*|\S+", line)))
    typeset_words, formula = [], ""
    for word, next_word in pairwise([*words, _Word("", "")]):
        formula += word.formula
        if word.formula and next_word.formula and _is_continued(formula, word.text, next_word):
            formula += f"{word.text} "
        else:
            typeset_words.append(_typeset_formula(formula) + _typeset_word(word.text))
            formula = ""
    return " ".join(typeset_words)


def typeset_code(text: str) -> str:
    """Convert any `text` to LaTeX that typesets it literally in the typewriter font."""
    words = (
        _join_characters(list(map(_escape_code_character, _split_characters(word))))
        for word in format_single_line(text).split(" ")
    )
    return rf"\texttt{{{' '.join(words)}}}"


def typeset_command(command: str) -> str:
    """Typeset a shell command, with continuation lines so that it can be copied from the PDF."""
    # A backslash inside quotes would be part of the argument, so quoted spaces do not break.
    # An option also stays with its value.
    line = re.sub(
        r"'[^']*'|\"'\"|(?<= )-\S+ (?=\w)", lambda match: match[0].replace(" ", "\xa0"), command
    )
    lines = textwrap.wrap(line, MAX_COMMAND_COLUMNS, break_long_words=False, break_on_hyphens=False)
    return f" {typeset_code('\\')}\\newline\n".join(map(typeset_code, lines))


def _iter_words(words: list[str]) -> Iterator[_Word]:
    for previous, word, following in zip(["", *words], words, [*words[1:], ""], strict=False):
        match = _FORMULA_WORD.fullmatch(word)
        is_article = (
            _ARTICLE.fullmatch(word)
            and re.match(r"[\w`]", following)
            and following.rstrip(".,") not in _WORDS_AFTER_VARIABLE
            and previous[-1:] not in _OPERATORS
        )
        if match and not is_article and not _has_english(match["formula"]):
            yield _Word(match["formula"], match["suffix"])
        else:
            yield _Word("", word)


def _has_english(word: str) -> bool:
    """Return whether `word` has more adjacent letters than a product such as Ck² or √(ka)."""
    max_length = 2 if re.search(f"{_SYMBOL}|{_SCRIPT}", word) and not word.isascii() else 1
    letters = re.sub(_ACCENT, "", re.sub(_FUNCTION, " ", word))
    return any(len(run) > max_length for run in re.findall("[A-Za-z]+", letters))


def _is_continued(formula: str, punctuation: str, next_word: _Word) -> bool:
    """Return whether `formula` and its `punctuation` belong to one formula with `next_word`."""
    if len(re.findall(r"[(\[]", formula)) > len(re.findall(r"[)\]]", formula)):
        return punctuation in ("", ",")
    return not punctuation and bool(
        re.search(f"(?:{_OPERATOR}|[/Σ]|{_FUNCTION}{_SCRIPT}*)$", formula)
        or re.match(f"{_OPERATOR}|/|{_FUNCTION}", next_word.formula)
    )


def _typeset_word(word: str) -> str:
    if match := re.fullmatch("`([^`]+)`(.*)", word):
        return typeset_code(match[1]) + _escape_word(match[2])
    return _escape_word(word)


def _typeset_formula(formula: str) -> str:
    if re.fullmatch(r"[\d.,/()\[\]]*", formula):
        return _escape_word(formula)
    formula = re.sub("Σ(?= )", "∑", formula)
    return f"${_convert_math(formula)}$"


def _convert_math(formula: str) -> str:
    return _MATH_TOKEN.sub(_convert_math_token, formula).strip()


def _convert_math_token(match: re.Match[str]) -> str:
    if operand := match["operand"]:
        argument = _convert_math(operand[1:-1] if operand[0] == "(" else operand)
        if match["prefix"] == "√":
            return rf"\sqrt{{{argument}}}"
        return f"{{{{}}{match['prefix']}{{{argument}}}}}"
    if mantissa := match["mantissa"]:
        factor = "" if mantissa == "1" else rf"{mantissa}{{\cdot}}"
        return f"{factor}10^{{{re.sub(r'(?<!\d)0+(?=\d)', '', match['exponent'])}}}"
    if match["number"]:
        return match[0].replace(",", "{,}")
    if name := match["function"]:
        return rf"\mathrm{{{name}}}" if name.istitle() else f"\\{name} "
    if match["accent"]:
        return f"{_MATH_ACCENTS[match['accent']]}{{{_convert_math(match['letter'])}}}"
    if match["scripts"]:
        # A power of ten already has a superscript.
        base = "{}" if match.string[match.start() - 1].isdecimal() else ""
        return base + _convert_scripts(match[0])
    if match[0] in "^_":
        return rf"\mbox{{{_escape_character(match[0])}}}"
    symbol = _MATH_SYMBOLS.get(match[0], match[0])
    return f"{symbol} " if symbol[0] == "\\" else symbol


def _convert_scripts(scripts: str) -> str:
    """Convert Unicode subscripts and superscripts to at most one LaTeX script of each kind."""
    groups = groupby(sorted(scripts, key=_SUBSCRIPTS.__contains__), _SUBSCRIPTS.__contains__)
    converted = ""
    for is_subscript, characters in groups:
        text = unicodedata.normalize("NFKC", "".join(characters))
        text = text.replace("−", "-").replace("′", r"\prime ")
        converted += f"{'_' if is_subscript else '^'}{{{text}}}"
    return converted


def _escape_word(word: str) -> str:
    escaped = [
        # Consecutive hyphens would form a dash.
        "-{}" if each == "-" and "--" in word else _escape_character(each)
        for each in _split_characters(word)
    ]
    return _join_characters(escaped)


def _escape_code_character(character: str) -> str:
    if character in _TYPEWRITER_CODES:
        return rf"\symbol{{{_TYPEWRITER_CODES[character]}}}"
    return _escape_character(character)


def _split_characters(word: str) -> list[str]:
    """Split `word` into characters in normal form D, each with at most one accent."""
    return re.findall(".[\u0300-\u036f]?", unicodedata.normalize("NFD", word))


def _join_characters(characters: list[str]) -> str:
    return (r"\allowbreak{}" if len(characters) > MAX_UNBROKEN_LENGTH else "").join(characters)


@cache
def _escape_character(character: str) -> str:
    """Escape one `character`, which may be followed by a combining accent."""
    composed, base, accent = unicodedata.normalize("NFC", character), character[0], character[1:]
    if composed in _TEXT_REPLACEMENTS:
        return _TEXT_REPLACEMENTS[composed]
    if symbol := _MATH_SYMBOLS.get(composed) or _OTHER_SYMBOLS.get(composed):
        return composed if composed in "+=" else rf"\ensuremath{{{symbol}}}"
    if character.isascii():
        return character
    if re.fullmatch(_SCRIPT, character):
        return rf"\ensuremath{{{{}}{_convert_scripts(character)}}}"
    if base in string.ascii_letters and accent in _TEXT_ACCENTS:
        return f"\\{_TEXT_ACCENTS[accent]}{{{base}}}"
    if accent:
        return "".join(map(_escape_character, character))
    if (decomposed := unicodedata.normalize("NFKD", character)) != character:
        return _escape_word(decomposed)
    return rf"{{[}}U+{ord(character):04X}{{]}}\allowbreak{{}}"
