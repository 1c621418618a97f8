"""Reading a claim's inequalities from its source text."""

import ast
import inspect
from collections.abc import Callable, Iterator

COMPARISON_NAMES = frozenset({"at_most", "at_least", "equal_to"})
# A longer expression would not read as a name in a sentence or on an axis.
MAX_QUANTITY_LENGTH = 40


def infer_quantity(function: Callable[..., object]) -> str | None:
    """Return the first argument of the comparison that `function` returns, as it is written.

    Return None unless every `return` is a comparison, all with the same short first argument.
    """
    definition, source = _parse_function(function)
    texts = {_get_left_side(node.value, source) for node in _iter_nodes(definition, ast.Return)}
    text = texts.pop() if len(texts) == 1 else None
    return text if text and len(text) <= MAX_QUANTITY_LENGTH and "\n" not in text else None


def find_discarded_comparison(function: Callable[..., object]) -> str | None:
    """Return the text of a statement of `function` that is only a comparison, if it has one."""
    definition, source = _parse_function(function)
    statements = _iter_nodes(definition, ast.Expr)
    return next(
        (ast.unparse(node) for node in statements if _get_left_side(node.value, source)), None
    )


def _parse_function(function: Callable[..., object]) -> tuple[ast.AST, str]:
    """Return the definition of `function` and its source, which are empty if it has none."""
    try:
        # The code object, since a decorator's wrapper may change what the function returns.
        source = inspect.getsource(function.__code__)
        source = f"if True:\n{source}" if source[0].isspace() else source
        definition = ast.parse(source).body[0]
    except AttributeError, OSError, SyntaxError:
        return ast.Pass(), ""
    definition = definition.body[0] if isinstance(definition, ast.If) else definition
    if not isinstance(definition, ast.FunctionDef) or definition.name != function.__code__.co_name:
        return ast.Pass(), ""
    return definition, source


def _iter_nodes[N: ast.AST](parent: ast.AST, node_type: type[N]) -> Iterator[N]:
    """Yield the nodes of `node_type` under `parent`, except those of nested functions."""
    for node in ast.iter_child_nodes(parent):
        if isinstance(node, node_type):
            yield node
        elif not isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            yield from _iter_nodes(node, node_type)


def _get_left_side(value: ast.expr | None, source: str) -> str | None:
    match value:
        case ast.Call(ast.Name(name) | ast.Attribute(attr=name), [left, *_]) if (
            name in COMPARISON_NAMES and not isinstance(left, ast.Constant | ast.Starred)
        ):
            return ast.get_source_segment(source, left)
        case ast.Call(ast.Name("tends_to") | ast.Attribute(attr="tends_to"), [left, *_]):
            return f"|{ast.get_source_segment(source, left)} − limit|"
    return None
