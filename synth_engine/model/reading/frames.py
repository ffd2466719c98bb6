"""The variables of one call, and where control is going in it."""

from __future__ import annotations

import builtins
from dataclasses import dataclass, field, replace
from types import FunctionType
from typing import Any

from synth_engine.model.model import Refusal
from synth_engine.model.reading import stand_ins
from synth_engine.model.reading.flow import read
from synth_engine.model.reading.values import FLOW, UNBOUND, Cell, Raised


@dataclass(eq=False)
class Frame:
    # The real function whose text this is, or is inside.
    function: FunctionType
    outer: Frame | None = None
    first_argument: Any = None
    born: int = field(default_factory=lambda: FLOW.get().clock)
    cells: dict[str, Cell] = field(default_factory=dict)
    # A jump may be taken only sometimes, so these hold truths. `skipping` is for any jump that has
    # not landed, and `loops` has one for each loop that may have been left.
    skipping: Cell = field(default_factory=lambda: Cell(False))
    returned: Cell = field(default_factory=lambda: Cell(False))
    result: Cell = field(default_factory=lambda: Cell(UNBOUND))
    loops: list[Cell] = field(default_factory=list)
    # A generator is run to its end at once, and this list gets what it yields.
    yielded: Any = None

    def inner(self) -> Frame:
        """The scope of a comprehension."""
        return replace(self, outer=self, cells={}, born=FLOW.get().clock)

    def at(self, line: int) -> None:
        # What goes wrong in a stand-in is told of the line that called it.
        if not stand_ins.is_own(self.function):
            FLOW.get().graph.location = self.function.__code__.co_filename, line

    def cell(self, name: str) -> Cell:
        if name not in self.cells:
            self.cells[name] = Cell(UNBOUND, self.born)
        return self.cells[name]

    def share(self, name: str) -> None:
        """As `nonlocal` does."""
        frame = self.outer
        while frame and name not in frame.cells:
            frame = frame.outer
        if frame is None:
            raise Refusal(f"{name} is changed, and lives outside the environment")
        self.cells[name] = frame.cells[name]

    def look_up(self, name: str) -> Any:
        if name in self.cells and (value := read(self.cells[name])) is not UNBOUND:
            return value
        if self.outer:
            return self.outer.look_up(name)
        function, mirror = self.function, FLOW.get().mirror
        if name in function.__code__.co_freevars and function.__closure__:
            at = function.__code__.co_freevars.index(name)
            return mirror.constant(function.__closure__[at].cell_contents)
        for scope in (function.__globals__, vars(builtins)):
            if name in scope and name not in function.__code__.co_varnames:
                return mirror.constant(scope[name])
        raise Raised(NameError)

    def mangled(self, name: str) -> str:
        """The name under which a class keeps an attribute such as `__gain`."""
        owners = self.function.__qualname__.split(".")[-2:-1]
        if name.startswith("__") and not name.endswith("__") and owners:
            return f"_{owners[0].lstrip('_')}{name}"
        return name
