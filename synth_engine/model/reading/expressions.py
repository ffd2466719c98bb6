"""Evaluates expressions, and assigns to targets."""

from __future__ import annotations

import ast
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from synth_engine.model.model import Refusal
from synth_engine.model.reading.attributes import get_attribute, set_attribute
from synth_engine.model.reading.conversions import Varies, items_of, to_real, truth_of
from synth_engine.model.reading.flow import (
    branch,
    call,
    each,
    each_content,
    is_unknown,
    or_unknown,
    read,
    resolve,
    unknown,
)
from synth_engine.model.reading.frames import Frame
from synth_engine.model.reading.items import get_item, set_item
from synth_engine.model.reading.operators import NAMES, compare, operate
from synth_engine.model.reading.scalars import Symbol, logical_not
from synth_engine.model.reading.slices import each_length
from synth_engine.model.reading.values import (
    FLOW,
    Closure,
    Container,
    Either,
    Method,
    Raised,
    Span,
    Super,
    new_dict,
    new_list,
)


def evaluate(node: ast.expr, frame: Frame) -> Any:
    match node:
        case ast.Name(name):
            return frame.look_up(name)
        case ast.Constant(value):
            return value
        case ast.Attribute(holder, name):
            return get_attribute(evaluate(holder, frame), frame.mangled(name))
        case ast.BinOp(left, operator, right):
            sides = evaluate(left, frame), evaluate(right, frame)
            return or_unknown(partial(operate, NAMES[type(operator)]), *sides)
        case ast.Call():
            return _call(node, frame)
        case ast.Subscript(holder, key):
            return or_unknown(get_item, evaluate(holder, frame), evaluate(key, frame))
        case ast.Slice(lower, upper, step):
            return slice(*(part and evaluate(part, frame) for part in (lower, upper, step)))
        case ast.Compare(left, tests, others):
            return _chain(evaluate(left, frame), list(zip(tests, others, strict=True)), frame)
        case ast.UnaryOp(ast.Not(), operand):
            return logical_not(condition(operand, frame))
        case ast.UnaryOp(operator, operand):
            return operate(NAMES[type(operator)], evaluate(operand, frame))
        case ast.BoolOp(operator, operands):
            return _short_circuit(isinstance(operator, ast.And), operands, frame, evaluate)
        case ast.IfExp(test, yes, no):
            ways = partial(evaluate, yes, frame), partial(evaluate, no, frame)
            return branch(condition(test, frame), *ways)
        case ast.Tuple(parts):
            return _unpacked(parts, frame, tuple)
        case ast.List(parts):
            return _unpacked(parts, frame, new_list)
        case ast.Set(parts):
            return _unpacked(parts, frame, lambda items: call(frozenset, tuple(items)))
        case ast.Dict(keys, values):
            return _dictionary(keys, values, frame)
        case ast.ListComp() | ast.GeneratorExp() | ast.SetComp() | ast.DictComp():
            return _comprehension(node, frame.inner())
        case ast.Lambda():
            return closure(node, frame)
        case ast.NamedExpr(target, expression):
            assign(target, value := evaluate(expression, frame), frame)
            return value
        case ast.JoinedStr(parts):
            return _text(parts, frame)
        case ast.Yield(given):
            return call(Method(frame.yielded, "append"), given and evaluate(given, frame))
        case ast.YieldFrom(given):
            return call(Method(frame.yielded, "extend"), evaluate(given, frame))
    raise Refusal(f"`{ast.unparse(node)[:40]}` is a kind of expression that cannot be read")


def condition(node: ast.expr, frame: Frame) -> Any:
    """The truth of an expression."""
    if isinstance(node, ast.BoolOp):
        return _short_circuit(isinstance(node.op, ast.And), node.values, frame, condition)
    return truth_of(evaluate(node, frame))


def assign(target: ast.expr, value: Any, frame: Frame) -> None:
    match target:
        case ast.Name(name):
            frame.cell(name).set(value)
        case ast.Attribute(holder, name):
            set_attribute(evaluate(holder, frame), frame.mangled(name), value)
        case ast.Subscript(holder, key):
            set_item(evaluate(holder, frame), evaluate(key, frame), value)
        case ast.Tuple(targets) | ast.List(targets):
            each_content(lambda case: _unpack(targets, case, frame), value)
        case ast.Starred(inner):
            assign(inner, value, frame)


def closure(node: ast.FunctionDef | ast.Lambda, frame: Frame) -> Closure:
    named = zip(node.args.kwonlyargs, node.args.kw_defaults, strict=True)
    return Closure(
        node,
        frame,
        tuple(evaluate(default, frame) for default in node.args.defaults),
        {argument.arg: evaluate(default, frame) for argument, default in named if default},
    )


def _unpack(targets: Sequence[ast.expr], value: Any, frame: Frame) -> None:
    items = [value] * len(targets) if is_unknown(value) else list(items_of(value))
    for at, target in enumerate(targets):
        if isinstance(target, ast.Starred):
            gathered = slice(at, len(items) - (len(targets) - at - 1))
            items[gathered] = [new_list(items[gathered])]
    if len(items) != len(targets):
        raise Raised(ValueError)
    for target, item in zip(targets, items, strict=True):
        assign(target, item, frame)


def _unpacked(parts: Sequence[ast.expr], frame: Frame, then: Callable[[list[Any]], Any]) -> Any:
    """Evaluate a list of expressions, some of them starred, and go on with the items."""
    starred = [isinstance(part, ast.Starred) for part in parts]
    values = [
        evaluate(part.value if isinstance(part, ast.Starred) else part, frame) for part in parts
    ]
    if not any(starred):
        return then(values)

    def spread(*sequences: Any) -> Any:
        ahead = iter(sequences)
        groups = (
            items_of(next(ahead)) if star else [value]
            for value, star in zip(values, starred, strict=True)
        )
        return then([item for group in groups for item in group])

    return each_content(
        spread, *(value for value, star in zip(values, starred, strict=True) if star)
    )


def _call(node: ast.Call, frame: Frame) -> Any:
    function = evaluate(node.func, frame)
    if function is super:
        given = [evaluate(argument, frame) for argument in node.args]
        return Super(*(given or (frame.look_up("__class__"), frame.first_argument)))

    def with_arguments(arguments: list[Any]) -> Any:
        keywords: dict[str, Any] = {}
        for keyword in node.keywords:
            value = evaluate(keyword.value, frame)
            keywords |= {keyword.arg: value} if keyword.arg else _entries(value)
        frame.at(node.lineno)
        result = FLOW.get().caller(function, arguments, keywords)
        frame.at(node.lineno)
        return result

    return _unpacked(node.args, frame, with_arguments)


def _entries(mapping: Any) -> dict[str, Any]:
    if not isinstance(mapping, Container) or isinstance(content := read(mapping.cell), Either):
        raise Refusal("the keys after ** vary")
    return dict(content)


def _chain(left: Any, links: list[tuple[ast.cmpop, ast.expr]], frame: Frame) -> Any:
    (test, other), *rest = links
    right = evaluate(other, frame)
    result = compare(test, left, right)
    if not rest:
        return result
    return branch(truth_of(result), lambda: _chain(right, rest, frame), lambda: False)


def _short_circuit(
    is_and: bool, operands: Sequence[ast.expr], frame: Frame, value_of: Callable[..., Any]
) -> Any:
    first = value_of(operands[0], frame)
    if len(operands) == 1:
        return first
    sides = partial(_short_circuit, is_and, operands[1:], frame, value_of), partial(resolve, first)
    return branch(truth_of(first), *(sides if is_and else sides[::-1]))


def _dictionary(keys: Sequence[ast.expr | None], values: Sequence[ast.expr], frame: Frame) -> Any:
    made = new_dict({})
    for key, value in zip(keys, values, strict=True):
        if key is None:
            call(Method(made, "update"), evaluate(value, frame))
        else:
            _put(made, evaluate(key, frame), evaluate(value, frame))
    return made


def _put(made: Container, key: Any, value: Any) -> None:
    each(lambda case: set_item(made, to_real(case), value), key)


def _comprehension(
    node: ast.ListComp | ast.GeneratorExp | ast.SetComp | ast.DictComp, frame: Frame
) -> Any:
    """A generator expression is run to its end at once, as a list."""
    made = new_dict({}) if isinstance(node, ast.DictComp) else new_list(())
    unread: list[Any] = []

    def run(clauses: Sequence[ast.comprehension | ast.expr]) -> None:
        if not clauses:
            if isinstance(node, ast.DictComp):
                _put(made, evaluate(node.key, frame), evaluate(node.value, frame))
            else:
                call(Method(made, "append"), evaluate(node.elt, frame))
        elif isinstance(clause := clauses[0], ast.comprehension):
            each_content(partial(loop, clause.target, clauses[1:]), evaluate(clause.iter, frame))
        else:
            branch(condition(clause, frame), partial(run, clauses[1:]), lambda: None)

    def loop(target: ast.expr, inner: Sequence[ast.comprehension | ast.expr], over: Any) -> None:
        if isinstance(over, Span):
            each_content(partial(loop, target, inner), or_unknown(each_length, over))
            return
        items = or_unknown(items_of, over)
        if is_unknown(items):
            unread.append(items)
            return
        for item in items:
            FLOW.get().mirror.layout.spend()
            assign(target, item, frame)
            run(inner)

    clauses: list[Any] = [part for clause in node.generators for part in (clause, *clause.ifs)]
    run(clauses)
    if unread:
        return unread[0]
    return call(frozenset, made) if isinstance(node, ast.SetComp) else made


def _text(parts: Sequence[ast.expr], frame: Frame) -> Any:
    """Text is mostly for messages, so it pins no parameter and is unknown if it varies."""
    pieces = []
    for part in parts:
        value = evaluate(part.value if isinstance(part, ast.FormattedValue) else part, frame)
        if isinstance(value, Symbol):
            return unknown("text that varies is used")
        try:
            if isinstance(part, ast.FormattedValue):
                spec = evaluate(part.format_spec, frame) if part.format_spec else ""
                convert = {ord("r"): repr, ord("s"): str}.get(part.conversion, lambda own: own)
                value = format(convert(to_real(value)), to_real(spec))
        except Varies:
            return unknown("text that varies is used")
        pieces.append(value)
    return "".join(pieces)
