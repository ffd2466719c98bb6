"""Calls: by a rule where there is one, and otherwise by running the function's source."""

from __future__ import annotations

import ast
import dataclasses
import enum
import logging
from collections.abc import Sequence
from functools import partial
from types import FunctionType, SimpleNamespace
from typing import Any

import numpy as np

from synth_engine.model.model import Refusal
from synth_engine.model.reading import rules, stand_ins
from synth_engine.model.reading.attributes import store
from synth_engine.model.reading.conversions import Varies, are_tables, natively, type_of, unusable
from synth_engine.model.reading.expressions import evaluate
from synth_engine.model.reading.flow import (
    call,
    each,
    each_content,
    is_unknown,
    or_unknown,
    unknown,
)
from synth_engine.model.reading.frames import Frame
from synth_engine.model.reading.sources import Definition, definition_of, yields
from synth_engine.model.reading.statements import run_function
from synth_engine.model.reading.values import (
    FLOW,
    Bound,
    Closure,
    Either,
    Instance,
    Method,
    Raised,
    Rule,
    new_dict,
    new_list,
)

# Their functions have no effects, so they may be run for real, or left unknown if nothing needs
# the result. Their methods, and their functions that store or draw, are not among those.
_NUMERICAL = ("numpy", "scipy", "math", "cmath", "statistics")
_WITH_EFFECTS = {"put", "copyto", "place", "putmask", "fill_diagonal", "put_along_axis", "seterr"}
_WITH_EFFECTS |= {"save", "savez", "savetxt", "load", "loadtxt", "genfromtxt", "fromfile"}
_UNREADABLE = (*_NUMERICAL, "pandas", "torch", "jax", "Box2D", "mujoco", "pygame", "os", "pathlib")


def call_value(function: Any, arguments: Sequence[Any], keywords: dict[str, Any]) -> Any:
    match function:
        case Either():
            return each(lambda case: call_value(case, arguments, keywords), function)
        case Bound():
            given = [*function.arguments, *arguments]
            return call_value(function.function, given, function.keywords | keywords)
        case Closure(node, outer, defaults, keyword_defaults):
            frame = Frame(outer.function, outer, outer.first_argument)
            return _run(node, frame, arguments, keywords, defaults, keyword_defaults)
        case Method(owner, name):
            return _by_rule(rules.for_method(owner, name), [owner, *arguments], keywords)
        case Rule():
            return _by_rule(function.function, arguments, keywords)
        case Instance():
            return call_value(function.cls.__call__, [function, *arguments], keywords)
    if is_unknown(function):
        return function
    if not callable(function):
        raise unusable(function, "called")
    if are_tables([*arguments, *keywords.values()]) and _is_pure(function, keywords):
        return natively(function, *arguments, **keywords)
    if rule := rules.for_function(function):
        try:
            has_effects = "out" in keywords or not rules.is_pure(function)
            return _by_rule(rule, arguments, keywords, has_effects)
        except TypeError:
            # The rule does not take these arguments.
            if not _is_pure(function, keywords):
                raise
    elif stand_in := stand_ins.for_function(function):
        try:
            return _call_real(stand_in, arguments, keywords)
        except Raised as raised:
            if raised.kind not in (TypeError, NotImplementedError):
                raise
    return _call_real(function, arguments, keywords)


def _by_rule(
    rule: Any, arguments: Sequence[Any], keywords: dict[str, Any], has_effects: bool = True
) -> Any:
    if getattr(rule, "takes_cases", False):
        return rule(*arguments, **keywords)
    count = len(arguments)

    def apply(*values: Any) -> Any:
        return rule(*values[:count], **dict(zip(keywords, values[count:], strict=True)))

    applied = apply if has_effects else partial(or_unknown, apply)
    return each_content(applied, *arguments, *keywords.values())


def _library(function: Any) -> str:
    module = "numpy" if isinstance(function, np.ufunc) else getattr(function, "__module__", None)
    return (module or "").partition(".")[0]


def _is_pure(function: Any, keywords: dict[str, Any]) -> bool:
    if isinstance(getattr(function, "__self__", None), str | bytes | frozenset | range):
        return True
    name, module = getattr(function, "__qualname__", ""), getattr(function, "__module__", "") or ""
    return (
        _library(function) in _NUMERICAL
        and not isinstance(function, type)
        and not ("." in name or name in _WITH_EFFECTS or "random" in module or "out" in keywords)
    )


def _call_real(function: Any, arguments: Sequence[Any], keywords: dict[str, Any]) -> Any:
    # Native code's qualified names are those of its bindings' inner classes.
    kind = "__qualname__" if isinstance(function, FunctionType) else "__name__"
    name = getattr(function, kind, None) or "code"
    if _is_pure(function, keywords):
        try:
            return natively(function, *arguments, **keywords)
        except Varies:
            cause = f"there is no rule for {_library(function) or 'Python'}'s {name} as used here"
            if any(isinstance(given, Bound | Closure | FunctionType) for given in arguments):
                raise Refusal(cause) from None
            return unknown(cause)
    if _library(function) == logging.__name__:
        return unknown("a logger is used")
    if _library(function) in _UNREADABLE:
        raise Refusal(f"this calls {_library(function)}'s {name}, which cannot be read")
    if isinstance(function, type):
        return _construct(function, arguments, keywords)
    if hasattr(function, "dispatch") and hasattr(function, "registry"):
        chosen = each(lambda first: function.dispatch(type_of(first)), arguments[0])
        return call_value(chosen, arguments, keywords)
    if not isinstance(function, FunctionType):
        if hasattr(function, "__wrapped__"):
            return call_value(function.__wrapped__, arguments, keywords)
        called = f"{_library(function)}'s {name}" if _library(function) else "native code"
        raise Refusal(f"this calls {called}, which has no Python source")
    constant = FLOW.get().mirror.constant
    return _run(
        definition_of(function),
        Frame(function, first_argument=arguments[0] if arguments else None),
        arguments,
        keywords,
        tuple(map(constant, function.__defaults__ or ())),
        {own: constant(value) for own, value in (function.__kwdefaults__ or {}).items()},
    )


def _run(
    node: Definition,
    frame: Frame,
    arguments: Sequence[Any],
    keywords: dict[str, Any],
    defaults: tuple[Any, ...],
    keyword_defaults: dict[str, Any],
) -> Any:
    taken = node.args
    names = [argument.arg for argument in (*taken.posonlyargs, *taken.args)]
    named = {*names, *(argument.arg for argument in taken.kwonlyargs)}
    values = dict(zip(reversed(names), reversed(defaults), strict=False)) | keyword_defaults
    values |= dict(zip(names, arguments, strict=False))
    values |= {name: value for name, value in keywords.items() if name in named}
    extra = {name: value for name, value in keywords.items() if name not in named}
    too_many = (extra and not taken.kwarg) or (len(arguments) > len(names) and not taken.vararg)
    if too_many or len(values) < len(named):
        raise Raised(TypeError)
    if taken.vararg:
        values[taken.vararg.arg] = tuple(arguments[len(names) :])
    if taken.kwarg:
        values[taken.kwarg.arg] = new_dict(extra)
    for name, value in values.items():
        frame.cell(name).set(value)
    graph = FLOW.get().graph
    caller = graph.location
    is_lambda, frame.yielded = isinstance(node, ast.Lambda), new_list(()) if yields(node) else None
    result = evaluate(node.body, frame) if is_lambda else run_function(node.body, frame)  # type: ignore[arg-type]
    graph.location = caller
    return frame.yielded or result


def _construct(cls: Any, arguments: Sequence[Any], keywords: dict[str, Any]) -> Any:
    if issubclass(cls, enum.Enum):
        members = new_dict({member.value: FLOW.get().mirror.constant(member) for member in cls})
        return call(Method(members, "__getitem__"), *arguments)
    if cls is SimpleNamespace:
        made = Instance(cls, FLOW.get().clock)
        for name, value in keywords.items():
            store(made, name, value)
        return made
    if issubclass(cls, tuple) and hasattr(cls, "_fields"):
        return cls(*arguments, **keywords)
    if cls.__new__ is not object.__new__ and not hasattr(cls.__new__, "__code__"):
        raise Refusal(f"this makes a {cls.__name__}, which has no Python source")
    instance = Instance(cls, FLOW.get().clock)
    if dataclasses.is_dataclass(cls) and cls.__init__.__code__.co_filename == "<string>":  # type: ignore[misc]
        _fill_fields(instance, arguments, keywords)
    elif cls.__init__ is not object.__init__:
        call(cls.__init__, instance, *arguments, **keywords)
    return instance


def _fill_fields(instance: Instance, arguments: Sequence[Any], keywords: dict[str, Any]) -> None:
    """What a dataclass's `__init__` does. It has no source."""
    fields, constant = dataclasses.fields(instance.cls), FLOW.get().mirror.constant
    in_order = [field.name for field in fields if field.init and not field.kw_only]
    given = dict(zip(in_order, arguments, strict=False)) | keywords
    for field in fields:
        if field.name in given:
            store(instance, field.name, given[field.name])
        elif field.default_factory is not dataclasses.MISSING:
            store(instance, field.name, call(field.default_factory))
        elif field.default is not dataclasses.MISSING:
            store(instance, field.name, constant(field.default))
    if finish := getattr(instance.cls, "__post_init__", None):
        call(finish, instance)
