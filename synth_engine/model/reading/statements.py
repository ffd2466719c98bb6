"""Runs statements. After a jump that is only sometimes taken, the rest runs where it was not."""

from __future__ import annotations

import ast
import sys
from collections.abc import Callable, Sequence
from functools import partial
from itertools import count
from typing import Any

from synth_engine.model.model import Refusal
from synth_engine.model.reading import scalars as s
from synth_engine.model.reading.attributes import get_attribute, set_attribute
from synth_engine.model.reading.conversions import items_of, to_real, truth_of
from synth_engine.model.reading.expressions import assign, closure, condition, evaluate
from synth_engine.model.reading.flow import branch, each_content, fault, pin, read
from synth_engine.model.reading.frames import Frame
from synth_engine.model.reading.items import delete_item, get_item, set_item
from synth_engine.model.reading.layout import FEWEST_ROUNDS, MOST_ROUNDS
from synth_engine.model.reading.operators import NAMES, is_identical, operate, operate_in_place
from synth_engine.model.reading.values import FLOW, UNBOUND, Again, Cell, Raised, Span

LOOP_OVERRUN = "this loop runs for more rounds than were written out"
# In rounds, and in nodes.
_ITERATION_CAP, _LONG_LOOP = 30, 600
_HARMLESS_CONTEXTS = ("errstate", "catch_warnings")


def _nothing() -> None:
    pass


def run_function(body: Sequence[ast.stmt], frame: Frame) -> Any:
    run_block(body, frame)
    return branch(read(frame.returned), lambda: read(frame.result), _nothing)


def run_block(statements: Sequence[ast.stmt], frame: Frame) -> None:
    for at, statement in enumerate(statements):
        if (skipping := read(frame.skipping)) is not False:
            branch(skipping, _nothing, partial(_go_on, statements[at:], frame))
            return
        frame.at(statement.lineno)
        FLOW.get().mirror.layout.spend()
        _run(statement, frame)


def _go_on(statements: Sequence[ast.stmt], frame: Frame) -> None:
    frame.skipping.set(False)
    run_block(statements, frame)


def _run(statement: ast.stmt, frame: Frame) -> None:
    match statement:
        case ast.Assign(targets, expression):
            value = evaluate(expression, frame)
            for target in targets:
                assign(target, value, frame)
        case ast.AugAssign():
            _update(statement, frame)
        case ast.AnnAssign(target, _, given):
            if given:
                assign(target, evaluate(given, frame), frame)
        case ast.Expr(expression):
            evaluate(expression, frame)
        case ast.If(test, yes, no):
            sides = partial(run_block, yes, frame), partial(run_block, no, frame)
            branch(condition(test, frame), *sides)
        case ast.Return(given):
            frame.result.set(given and evaluate(given, frame))
            frame.returned.set(True)
            frame.skipping.set(True)
        case ast.For():
            each_content(partial(_for, statement, frame), evaluate(statement.iter, frame))
        case ast.While():
            if not _wraps_around(statement, frame):
                _while(statement, frame, lambda _: condition(statement.test, frame))
        case ast.Break() | ast.Continue():
            frame.loops[-1].set(isinstance(statement, ast.Break) or read(frame.loops[-1]))
            frame.skipping.set(True)
        case ast.Assert(test):
            _assert(test, frame)
        case ast.Raise(given):
            raised = given and evaluate(given.func if isinstance(given, ast.Call) else given, frame)
            raise Raised(raised if isinstance(raised, type) else Exception)
        case ast.Try():
            _try(statement, frame)
        case ast.Match(subject, cases):
            _match(evaluate(subject, frame), cases, frame)
        case ast.FunctionDef(name) if not statement.decorator_list:
            frame.cell(name).set(closure(statement, frame))
        case ast.Nonlocal(names):
            for name in names:
                frame.share(name)
        case ast.Delete(targets):
            for target in targets:
                _delete(target, frame)
        case ast.With(contexts, body) if all(map(_is_harmless, contexts)):
            run_block(body, frame)
        case ast.Import() | ast.ImportFrom():
            _import(statement, frame)
        case ast.Pass():
            pass
        case _:
            first_line = ast.unparse(statement).splitlines()[0][:40]
            raise Refusal(f"`{first_line}` is a kind of statement that cannot be read")


def _update(statement: ast.AugAssign, frame: Frame) -> None:
    def updated(old: Any) -> Any:
        return operate_in_place(NAMES[type(statement.op)], old, evaluate(statement.value, frame))

    match statement.target:
        case ast.Attribute(inner, name):
            holder, name = evaluate(inner, frame), frame.mangled(name)
            set_attribute(holder, name, updated(get_attribute(holder, name)))
        case ast.Subscript(inner, index):
            holder, key = evaluate(inner, frame), evaluate(index, frame)
            set_item(holder, key, updated(get_item(holder, key)))
        case target:
            assign(target, updated(evaluate(target, frame)), frame)


class _Rounds:
    """Counts the rounds of a loop that may or may not be taken."""

    def __init__(self) -> None:
        self.graph, self.limits = FLOW.get().graph, FLOW.get().mirror.layout.rounds
        self.location, self.size = self.graph.location, len(self.graph.nodes)
        self.taken, self.are_over = 0, False

    def allow(self, goes_on: s.Scalar, may_end: bool = False) -> bool:
        """Whether to write out another. If not, the model is undefined where the loop goes on."""
        self.taken += 1
        if self.location in self.limits:
            self.are_over = self.taken > self.limits[self.location]
        elif (self.taken > MOST_ROUNDS and not may_end) or (
            self.taken > FEWEST_ROUNDS and len(self.graph.nodes) - self.size > _LONG_LOOP
        ):
            self.limits[self.location] = FEWEST_ROUNDS
            raise Again
        if self.are_over:
            fault(goes_on, LOOP_OVERRUN, self.location)
        return not self.are_over


def _for(loop: ast.For, frame: Frame, over: Any) -> None:
    if isinstance(over, Span):

        def goes_on(done: int) -> s.Scalar:
            at = over.start + done * over.step
            test = s.less(at, over.stop) if over.step > 0 else s.less(over.stop, at)
            branch(test, lambda: assign(loop.target, at, frame), _nothing)
            return test

        _while(loop, frame, goes_on)
        return

    def turn(item: Any) -> None:
        assign(loop.target, item, frame)
        _go_on(loop.body, frame)

    items, rounds = items_of(over), _Rounds()
    frame.loops.append(broke := Cell(False))
    try:
        for item in items:
            if (left := s.logical_or(read(frame.returned), read(broke))) is True:
                break
            # So many rounds with a way out are most often only a cap on an iteration.
            is_capped = left is not False and len(items) >= _ITERATION_CAP
            if is_capped and not rounds.allow(s.logical_not(left), may_end=True):
                break
            branch(left, _nothing, partial(turn, item))
    finally:
        frame.loops.pop()
    _after_loop(loop, frame, broke)


def _while(loop: ast.While | ast.For, frame: Frame, test: Callable[[int], s.Scalar]) -> None:
    ended, rounds = Cell(False), _Rounds()

    def turn(done: int) -> None:
        goes_on = pin(test(done))
        is_endless = isinstance(loop, ast.While) and isinstance(loop.test, ast.Constant)
        is_undecided = isinstance(goes_on, s.Symbol) or (is_endless and left is not False)
        if not is_undecided or rounds.allow(goes_on):
            branch(goes_on, partial(_go_on, loop.body, frame), partial(ended.set, True))

    frame.loops.append(broke := Cell(False))
    try:
        for done in count():
            left = s.any_of(map(read, (frame.returned, broke, ended)))
            if left is True or rounds.are_over:
                break
            FLOW.get().mirror.layout.spend()
            branch(left, _nothing, partial(turn, done))
    finally:
        frame.loops.pop()
    _after_loop(loop, frame, broke)


def _after_loop(loop: ast.While | ast.For, frame: Frame, broke: Cell) -> None:
    frame.skipping.set(read(frame.returned))
    if loop.orelse:
        branch(read(broke), _nothing, partial(run_block, loop.orelse, frame))


def _wraps_around(loop: ast.While, frame: Frame) -> bool:
    """`while x > limit: x -= turn`, as angles are wrapped, has a closed form."""
    match loop.test, loop.body, loop.orelse:
        case (
            ast.Compare(variable, [ast.Gt() | ast.GtE() | ast.Lt() | ast.LtE() as test], [limit]),
            [
                ast.AugAssign(target, ast.Add() | ast.Sub() as sign, amount)
                | ast.Assign([target], ast.BinOp(_, ast.Add() | ast.Sub() as sign, amount)) as body
            ],
            [],
        ):
            name = ast.unparse(variable)
            changed = target if isinstance(body, ast.AugAssign) else body.value.left  # type: ignore[attr-defined]
        case _:
            return False
    parts = [part for node in (variable, limit, amount) for part in ast.walk(node)]
    if (
        {ast.unparse(target), ast.unparse(changed)} != {name}
        or sum(isinstance(part, ast.expr) and ast.unparse(part) == name for part in parts) > 1
        or any(isinstance(part, ast.Call) for part in parts)
    ):
        return False
    value, bound, step = (evaluate(node, frame) for node in (variable, limit, amount))
    if not (isinstance(value, s.Symbol) and s.is_scalar(bound) and s.is_scalar(step)):
        return False
    falls = isinstance(test, ast.Gt | ast.GtE)
    excess = value - bound if falls else bound - value
    stride = step if isinstance(sign, ast.Sub) == falls else -step
    fault(s.less_equal(stride, 0), "this loop never ends")
    share = s.divide(excess, stride)
    turns = s.ceil(share) if isinstance(test, ast.Gt | ast.Lt) else s.floor(share) + 1
    moved = s.maximum(turns, 0) * stride
    assign(target, value - moved if falls else value + moved, frame)
    return True


def _assert(test: ast.expr, frame: Frame) -> None:
    # Actions are in their space by construction.
    if "action_space" not in ast.unparse(test):
        holds = condition(test, frame)
        if holds is False:
            raise Raised(AssertionError)
        fault(s.logical_not(holds), "this assertion fails")


def _try(statement: ast.Try, frame: Frame) -> None:
    caught = FLOW.get().caught
    kinds = [
        to_real(evaluate(handler.type, frame)) if handler.type else BaseException
        for handler in statement.handlers
    ]
    caught.append(tuple(kinds))
    try:
        try:
            run_block(statement.body, frame)
        finally:
            caught.pop()
    except Raised as raised:
        for handler, kind in zip(statement.handlers, kinds, strict=True):
            if issubclass(raised.kind, kind):
                frame.cell(handler.name or "").set(raised.kind)
                run_block(handler.body, frame)
                break
        else:
            raise
    else:
        run_block(statement.orelse, frame)
    skipping = read(frame.skipping)
    _go_on(statement.finalbody, frame)
    frame.skipping.set(s.logical_or(skipping, read(frame.skipping)))


def _match(subject: Any, cases: Sequence[ast.match_case], frame: Frame) -> None:
    if cases:
        test, guard = _fits(subject, cases[0].pattern, frame), cases[0].guard
        if guard:
            test = branch(test, partial(condition, guard, frame), lambda: False)
        sides = partial(run_block, cases[0].body, frame), partial(_match, subject, cases[1:], frame)
        branch(test, *sides)


def _fits(subject: Any, pattern: ast.pattern, frame: Frame) -> s.Scalar:
    match pattern:
        case ast.MatchValue(value):
            return truth_of(operate("eq", subject, evaluate(value, frame)))
        case ast.MatchSingleton(value):
            return is_identical(subject, value)
        case ast.MatchOr(patterns):
            return s.any_of(_fits(subject, each, frame) for each in patterns)
        case ast.MatchAs(None, name):
            frame.cell(name or "").set(subject)
            return True
    raise Refusal(f"the pattern `{ast.unparse(pattern)[:40]}` cannot be read")


def _delete(target: ast.expr, frame: Frame) -> None:
    if isinstance(target, ast.Subscript):
        delete_item(evaluate(target.value, frame), evaluate(target.slice, frame))
    elif isinstance(target, ast.Name):
        frame.cell(target.id).set(UNBOUND)
    else:
        raise Refusal("an attribute is deleted")


def _is_harmless(context: ast.withitem) -> bool:
    made = context.context_expr
    return isinstance(made, ast.Call) and ast.unparse(made.func).endswith(_HARMLESS_CONTEXTS)


def _import(statement: ast.Import | ast.ImportFrom, frame: Frame) -> None:
    """Only of what is loaded already: reading must not run a module."""
    for alias in statement.names:
        is_from = isinstance(statement, ast.ImportFrom)
        name = getattr(statement, "module", None) or alias.name
        if name not in sys.modules or (isinstance(statement, ast.ImportFrom) and statement.level):
            raise Refusal(f"{name} is imported here")
        own = alias.asname or alias.name.partition(".")[0]
        module = sys.modules[name if is_from or alias.asname else own]
        frame.cell(own).set(get_attribute(module, alias.name) if is_from else module)
