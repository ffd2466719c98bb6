"""Finds the syntax tree of a real function."""

from __future__ import annotations

import ast
import linecache
from functools import lru_cache
from types import CodeType, FunctionType

from synth_engine.model.model import Refusal

Definition = ast.FunctionDef | ast.Lambda


def definition_of(function: FunctionType) -> Definition:
    code = function.__code__
    text = "".join(linecache.getlines(code.co_filename, function.__globals__))
    found = _definitions(text).get((code.co_name, code.co_firstlineno), [])
    if len(found) > 1:
        found = [node for node in found if _holds(node, code)][-1:]
    if not found:
        raise Refusal(f"the source of {function.__qualname__} cannot be found")
    return found[0]


@lru_cache(maxsize=1024)
def yields(node: ast.AST) -> bool:
    return any(
        isinstance(part, ast.Yield | ast.YieldFrom)
        or (not isinstance(part, Definition) and yields.__wrapped__(part))
        for part in ast.iter_child_nodes(node)
    )


@lru_cache(maxsize=128)
def _definitions(text: str) -> dict[tuple[str, int], list[Definition]]:
    """By name and first line, the outer before the inner."""
    found: dict[tuple[str, int], list[Definition]] = {}
    try:
        tree = ast.parse(text)
    except SyntaxError:
        return found
    for node in ast.walk(tree):
        if isinstance(node, ast.FunctionDef):
            first = min([node.lineno, *(each.lineno for each in node.decorator_list)])
            found.setdefault((node.name, first), []).append(node)
        elif isinstance(node, ast.Lambda):
            found.setdefault(("<lambda>", node.lineno), []).append(node)
    return found


def _holds(node: Definition, code: CodeType) -> bool:
    """Tells apart lambdas that start on one line, by where their instructions come from."""
    body = node.body if isinstance(node, ast.Lambda) else node
    first, last = (body.lineno, body.col_offset), (body.end_lineno or 0, body.end_col_offset or 0)
    return all(
        first <= (line or 0, column or 0) and (end_line or 0, end_column) <= last
        for line, end_line, column, end_column in code.co_positions()
        if end_column
    )
