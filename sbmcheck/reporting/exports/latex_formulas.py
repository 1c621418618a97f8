"""Typeset a claim's `latex`, which is user text, only if it is a harmless, well-formed formula."""

import re
from collections import deque

from sbmcheck.reporting.exports.latex_text import GREEK_LETTERS, escape_text, typeset_code

# These limits are far above what a statement needs, and below TeX's capacity.
MAX_FORMULA_LENGTH = 2000
MAX_NESTING_DEPTH = 12
# TeX cannot break a line inside a group, so one with more tokens might not fit.
MAX_GROUP_TOKENS = 100

AMS_FALLBACKS = r"""\providecommand{\implies}{\;\Longrightarrow\;}%
\providecommand{\mathbb}{\mathbf}%
\providecommand{\binom}[2]{{#1\choose#2}}%
\providecommand{\lesssim}{\mathrel{\mathop{<}\limits_{\sim}}}%
\providecommand{\gtrsim}{\mathrel{\mathop{>}\limits_{\sim}}}%"""
"""Definitions of the AMS commands that a typeset formula can contain, if a document lacks them."""


def _make_commands(names: str) -> frozenset[str]:
    return frozenset(f"\\{name}" for name in names.split())


_DELIMITERS = frozenset("()[]|/.") | _make_commands(
    "{ } | langle rangle lfloor rfloor lceil rceil vert Vert"
)
_LARGE_OPERATORS = _make_commands("sum prod int bigcup bigcap max min sup inf lim limsup liminf Pr")
_SYMBOLS = (
    _DELIMITERS
    | _LARGE_OPERATORS
    | frozenset(GREEK_LETTERS.values())
    | frozenset("+-=<>,;:!?*~")
    | _make_commands(
        "epsilon phi vartheta varrho ell infty partial nabla emptyset angle top perp dagger prime "
        "forall exists neg land lor wedge vee le leq ge geq ne neq ll gg lesssim gtrsim approx sim "
        "simeq asymp equiv propto preceq succeq prec succ in notin subset subseteq supset supseteq "
        "to mapsto rightarrow leftarrow Rightarrow Leftarrow Leftrightarrow longrightarrow "
        "Longrightarrow implies iff mid pm mp times cdot circ ast star div cap cup setminus oplus "
        "otimes triangle bmod dots ldots cdots colon log ln exp sin cos tan arcsin arccos arctan "
        "sinh cosh tanh arg deg det dim ker gcd quad qquad , ; : ! # %"
    )
    | {"\\ "}
)
_SIZES = _make_commands("big Big bigg Bigg bigl bigr Bigl Bigr biggl biggr Biggl Biggr")
_UNARY_COMMANDS = _make_commands(
    "sqrt bar hat tilde vec dot overline underline widehat widetilde "
    "mathrm mathbf mathit mathsf mathcal mathbb"
)
_BINARY_COMMANDS = _make_commands("frac binom")
_SYNONYMS = frozendict(
    {
        **{r"\lvert": "|", r"\rvert": "|", r"\lVert": r"\|", r"\rVert": r"\|"},
        **{r"\dfrac": r"\frac", r"\tfrac": r"\frac", r"\leqslant": r"\le", r"\geqslant": r"\ge"},
        **{r"\boldsymbol": r"\mathbf", r"\varnothing": r"\emptyset"},
    }
)
_TEXT_TOKEN = re.compile(r"\\(?:text|textrm|mbox)\{([A-Za-z0-9 .,;:()'/+=-]*)\}")
_TOKEN = re.compile(rf"{_TEXT_TOKEN.pattern}|\\[A-Za-z]+|\\.|\S")


class _FormulaError(Exception):
    """A formula is malformed, too large, or has a command that is not allowed."""


def typeset_formula(formula: str) -> str:
    """Return `formula` in math mode if it is valid, and otherwise as escaped text."""
    try:
        return rf"$\displaystyle {_Parser(formula).parse_sequence()}$"
    except _FormulaError:
        return typeset_code(formula)


class _Parser:
    """Parses a formula and writes it again, so that TeX reads only what the grammar produces."""

    def __init__(self, formula: str) -> None:
        if len(formula) > MAX_FORMULA_LENGTH:
            raise _FormulaError
        tokens = (match[0] for match in _TOKEN.finditer(re.sub(r"\s", " ", formula)))
        self._tokens = deque(_SYNONYMS.get(token, token) for token in tokens)

    def parse_sequence(self, closing_token: str = "", depth: int = 0) -> str:
        """Parse up to and including `closing_token`, which is empty for the end of the formula."""
        items = []
        while not self._accept_token(closing_token):
            token_count = len(self._tokens)
            base = "{}" if self._peek_token() in ("^", "_", "'") else self._parse_atom(depth)
            scripts = self._parse_scripts(depth)
            if token_count - len(self._tokens) > MAX_GROUP_TOKENS:
                raise _FormulaError
            # Without the kern, TeX drops the braces of {\bar x_1}_2 and finds a double subscript.
            if scripts and base.startswith("{\\"):
                base = rf"{{\kern0pt{base[1:]}"
            items.append(base + scripts)
        # Numbers stay whole, so that the source can be searched for them.
        return re.sub(r"(?<=[\d.]) (?=[\d.])", "", " ".join(items))

    def _parse_atom(self, depth: int) -> str:
        if depth > MAX_NESTING_DEPTH:
            raise _FormulaError
        token = self._pop_token()
        if token == "{":
            return f"{{{self.parse_sequence('}', depth + 1)}}}"
        if token == r"\left":
            opening = self._pop_delimiter()
            body = self.parse_sequence(r"\right", depth + 1)
            return rf"\left{opening} {body} \right{self._pop_delimiter()}"
        if token in _SIZES:
            return token + self._pop_delimiter()
        if token == r"\sqrt" and self._accept_token("["):
            index = self.parse_sequence("]", depth + 1)
            return rf"{{}}^{{{index}}}\!\!\sqrt{self._parse_argument(depth)}"
        if token == r"\operatorname":
            return rf"\mathop{{\mathrm{self._parse_argument(depth)}}}\nolimits"
        if token in _UNARY_COMMANDS:
            return token + self._parse_argument(depth)
        if token in _BINARY_COMMANDS:
            return token + self._parse_argument(depth) + self._parse_argument(depth)
        if token in _LARGE_OPERATORS and self._accept_token(r"\limits"):
            return rf"{token}\limits"
        if token in _SYMBOLS or re.fullmatch("[A-Za-z0-9]", token):
            return token
        if match := _TEXT_TOKEN.fullmatch(token):
            return _typeset_words(match[1])
        raise _FormulaError

    def _parse_argument(self, depth: int) -> str:
        if self._accept_token("{"):
            return f"{{{self.parse_sequence('}', depth + 1)}}}"
        return f"{{{self._parse_atom(depth + 1)}}}"

    def _parse_scripts(self, depth: int) -> str:
        primes, scripts = "", {}
        while (token := self._peek_token()) in ("^", "_", "'"):
            if self._pop_token() in scripts or (token == "'" and "^" in scripts):
                raise _FormulaError
            if token == "'":
                primes += r"\prime "
            else:
                scripts[token] = self._parse_argument(depth)
        if primes:
            scripts["^"] = f"{{{primes}{scripts.get('^', '')}}}"
        return "".join(operator + argument for operator, argument in scripts.items())

    def _peek_token(self) -> str:
        return self._tokens[0] if self._tokens else ""

    def _pop_token(self) -> str:
        return self._tokens.popleft() if self._tokens else ""

    def _accept_token(self, token: str) -> bool:
        if is_next := self._peek_token() == token:
            self._pop_token()
        return is_next

    def _pop_delimiter(self) -> str:
        if (token := self._pop_token()) not in _DELIMITERS:
            raise _FormulaError
        return token


def _typeset_words(text: str) -> str:
    r"""Typeset the argument of \text without amsmath, with a possible line break at each space."""
    words = (
        rf"\mathrm{{{word}}}" if word.isalpha() else rf"\textrm{{{escape_text(word)}}}"
        for word in text.split(" ")
    )
    return r"\penalty900\ ".join(words)
