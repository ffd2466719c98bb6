"""A program as one Python function over plain floats.

On one row, NumPy's overhead would cost more than a step of most environments. The source is traced
from the primitives' own meanings, and holds nothing of the program's text: only numbered
variables, operators and numbers.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np

from synth_engine.language.program import Program
from synth_engine.language.signature import Input
from synth_engine.language.units import Units

ActOnce = Callable[[list[float]], Any]

_TEMPLATE = """
def start({constants}finish, on_arrays):
    first = True
    {blank_cells}

    def act(row):
        nonlocal {cells}first
        {reads}
        try:
            {body}
            {outputs}{cells} = {results}
        except (ArithmeticError, ValueError):
            {outputs}{cells} = on_arrays({{{inputs}}}, [{cells}], first)
        first = False
        return finish([{actions}])

    return act
"""
_NAMESPACE = {
    **{name: getattr(math, name) for name in ("sin", "cos", "tanh", "exp", "log", "sqrt")},
    "arctan2": math.atan2,
    "rint": lambda value: round(value, 0),
    "inf": math.inf,
}


def starter(
    program: Program, inputs: Sequence[Input], units: Units, finish: Callable[[list[float]], Any]
) -> Callable[[], ActOnce]:
    """What starts an episode: it gives a function from each row to `finish(action's row)`."""
    columns = np.transpose([units.lowest, units.highest, units.offset, units.factor])
    # Programs that differ only in their constants share their code.
    shape = replace(program, constants=(0.0,) * len(program.constants), shared=())
    start = _compile(shape, tuple(inputs), tuple(map(tuple, columns.tolist())), units.whole)

    def on_arrays(values: dict[int, float], cells: list[float], first: bool) -> list[float]:
        # Floats raise where arrays give the infinity or NaN that a primitive expects.
        given = {index: np.float64(value) for index, value in values.items()}
        with np.errstate(all="ignore"):
            outputs, kept = program.results(program.values(np, given, np.array(cells), first))
        return [float(value) for value in (*outputs, *kept)]

    return lambda: start(*map(float, program.constants), finish, on_arrays)


@lru_cache(maxsize=512)
def _compile(
    shape: Program, inputs: tuple[Input, ...], units: tuple[tuple[float, ...], ...], whole: bool
) -> Callable[..., ActOnce]:
    source = _Source()
    constants: Any = source.variables("k", len(shape.constants))
    cells, results = source.variables("c", len(shape.cells)), source.variables("y", len(units))
    values = replace(shape, constants=constants).values(
        source, source.variables("x", len(inputs)), cells, _Value(source, "first"), source.constant
    )
    outputs, kept = shape.results(values)
    text = _TEMPLATE.format(
        constants=_listed(constants),
        cells=_listed(cells),
        blank_cells="; ".join(f"{cell} = 0.0" for cell in cells),
        reads="; ".join(f"x{index} = {_reading(inputs[index])}" for index in shape.inputs),
        inputs=_listed(f"{index}: x{index}" for index in shape.inputs),
        body="; ".join(source.lines),
        outputs=_listed(results),
        results=_listed([*outputs, *kept]),
        actions=_listed(_action(y, row, whole) for y, row in zip(results, units, strict=True)),
    )
    namespace: dict[str, Any] = dict(_NAMESPACE)
    exec(text, namespace)
    return namespace["start"]


def _reading(variable: Input) -> str:
    text = f"row[{int(variable.source)}]"
    if variable.digit and variable.digit[1]:
        text += f" // {int(variable.digit[0])} % {int(variable.digit[1])}"
    if variable.at is not None:
        text += f" == {int(variable.at)}"
    return f"float({text})"


def _action(y: _Value, unit: tuple[float, ...], whole: bool) -> str:
    low, high, offset, factor = unit
    for_nan = min(max(0.0, low), high)
    text = (
        f"({low} if {y} < {low} else {high} if {y} > {high} else {y} if {y} == {y} else {for_nan})"
    )
    text = text if (offset, factor) == (0, 1) else f"({offset} + {factor} * {text})"
    return f"round{text}" if whole else text


def _listed(items: Any) -> str:
    return "".join(f"{item}, " for item in items)


def _operator(pattern: str) -> Callable[..., Any]:
    return lambda self, *others: self.source.assign(pattern, self, *others)


class _Value:
    """A variable of the function. Arithmetic on it writes a line."""

    def __init__(self, source: _Source, text: str) -> None:
        self.source, self.text = source, text

    def __str__(self) -> str:
        return self.text

    __add__, __radd__ = _operator("{0} + {1}"), _operator("{1} + {0}")
    __sub__, __rsub__ = _operator("{0} - {1}"), _operator("{1} - {0}")
    __mul__, __rmul__ = _operator("{0} * {1}"), _operator("{1} * {0}")
    __truediv__, __rtruediv__ = _operator("{0} / {1}"), _operator("{1} / {0}")
    __lt__, __gt__ = _operator("{0} < {1}"), _operator("{0} > {1}")
    __neg__, __eq__ = _operator("-{0}"), _operator("{0} == {1}")


class _Source:
    """The array namespace that primitives take."""

    def __init__(self) -> None:
        self.lines: list[str] = []

    def __getattr__(self, name: str) -> Callable[..., _Value]:
        return lambda *values: self.assign(f"{name}({_listed(['{}'] * len(values))})", *values)

    def where(self, condition: Any, yes: Any, no: Any) -> _Value:
        return self.assign("{1} if {0} else {2}", condition, yes, no)

    def variables(self, letter: str, count: int) -> tuple[_Value, ...]:
        return tuple(_Value(self, f"{letter}{index}") for index in range(count))

    def constant(self, value: Any) -> _Value:
        return value if isinstance(value, _Value) else _Value(self, repr(float(value)))

    def assign(self, pattern: str, *values: Any) -> _Value:
        name = f"v{len(self.lines)}"
        self.lines.append(f"{name} = {pattern.format(*map(self.constant, values))}")
        return _Value(self, name)
