"""Read the docstrings under the fields of a class.

pydantic's `use_attribute_docstrings` does this too, but on Python 3.11 and 3.12 it finds none for a
class in a notebook's cell, and it adds about 0.3 s to the start of every command.
"""

import ast
import inspect
import linecache
from functools import lru_cache
from itertools import pairwise


def field_docstrings(defined: type) -> dict[str, str]:
    """Return the docstrings by field name, or none if there is no source.

    It works only while the `class` statement is running, since it finds that on the stack.
    """
    frame = inspect.currentframe()
    while frame and frame.f_globals.get("__name__") != defined.__module__:
        frame = frame.f_back
    if not frame:
        return {}
    linecache.checkcache(frame.f_code.co_filename)  # a plugin may have been edited
    source = "".join(linecache.getlines(frame.f_code.co_filename, frame.f_globals))
    return _classes(source).get((defined.__name__, frame.f_lineno), {})


@lru_cache(1)
def _classes(source: str) -> dict[tuple[str, int], dict[str, str]]:
    """Return the field docstrings of each class in the source, by its name and line."""
    try:
        waiting: list[ast.AST] = [ast.parse(source)]
    except SyntaxError:  # a notebook's cell need not be plain Python
        return {}
    found = {}
    while waiting:
        node = waiting.pop()
        for part in ("body", "orelse", "handlers", "finalbody"):
            waiting += getattr(node, part, ())
        if isinstance(node, ast.ClassDef):
            found[node.name, node.lineno] = dict(
                filter(None, map(_field_and_docstring, pairwise(node.body)))
            )
    return found


def _field_and_docstring(statements: tuple[ast.stmt, ast.stmt]) -> tuple[str, str] | None:
    match statements:
        case ast.AnnAssign(ast.Name(name)), ast.Expr(ast.Constant(str(text))):
            return name, inspect.cleandoc(text)
    return None
