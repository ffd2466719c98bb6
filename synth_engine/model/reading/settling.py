"""After the source has run: what it left at each place that a step reads."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from typing import Any

import numpy as np

from synth_engine.model.forms import Form, form_of
from synth_engine.model.model import Refusal
from synth_engine.model.paths import MISSING, Path, spelled
from synth_engine.model.reading import stand_ins
from synth_engine.model.reading.attributes import stored
from synth_engine.model.reading.conversions import is_long
from synth_engine.model.reading.flow import assuming, resolve
from synth_engine.model.reading.histories import summary
from synth_engine.model.reading.mirror import Mirror
from synth_engine.model.reading.scalars import (
    Scalar,
    Symbol,
    is_scalar,
    kind_of,
    logical_and,
    same,
    where,
)
from synth_engine.model.reading.values import (
    Bound,
    Closure,
    Container,
    Either,
    Generator,
    Instance,
    Method,
    Rule,
    Tensor,
)

# A variable of the state: its path and its aspect.
Key = tuple[Path, str]
_DEEPEST, _MOST_OBSERVED = 24, 64


class Settlement:
    """Finds the next value of each variable, and adds to the layout what turns out to change.

    `step` is the mirror that a step read. `going_on` holds where the episode does: what changes
    only as an episode ends is no state. It is None after `reset`, which ran on another mirror.
    `observed` are the nodes that the observation is made from. What holds one of them may be state
    though no step reads it, as the last action is.
    """

    def __init__(
        self, step: Mirror, going_on: Scalar | None, observed: Collection[int] = ()
    ) -> None:
        self.step, self.layout, self.going_on = step, step.layout, going_on
        self.observed = observed
        self.values: dict[Key, Scalar] = {}

    def settle(self, root: Instance) -> dict[Key, Scalar]:
        read = -1
        # An object that has moved to another place may have more of its attributes read there.
        while read < len(self.step.initial):
            read, self.values = len(self.step.initial), {}
            self._visit((), root, True)
        return self.values

    def _visit(self, path: Path, value: Any, test: Scalar) -> None:
        if path in self.layout.opaque:
            return
        if len(path) > _DEEPEST:
            raise Refusal(f"{spelled(path[:4])} nests without end")
        if path not in self.layout.forms and path in self.step.initial:
            if self._stays(path, value, test):
                return
            self.layout.add(path, self.step.first_forms[path])
        for condition, form, content in _cases(value):
            holds = logical_and(test, condition)
            place = self.layout.add(path, form)
            self._give((path, "form"), holds, place)
            if form.sort == "number":
                self._give((path, "value"), holds, content)
            else:
                self._descend(path, form, content, holds)

    def _stays(self, path: Path, value: Any, test: Scalar) -> bool:
        """Whether the place holds what it did. If so, its parts have been visited."""
        initial, after_reset = self.step.initial[path], self.going_on is None
        with assuming(True if after_reset else self.going_on):
            value = resolve(value)
            condition, form, content = next(_cases(value))
        if path in self.step.aliases:
            return after_reset or value is initial or _is_generator(value, initial)
        if is_scalar(value) and self.step.first_forms[path].sort == "number":
            is_usual = after_reset and not isinstance(value, Symbol)
            return same(value, self.step.steady.get(path, initial) if is_usual else initial) or (
                after_reset and self._is_parameter(path, value)
            )
        before = self.step.first_forms[path]
        if before.sort in ("generator", "function", "other"):
            return after_reset or value is initial or _is_generator(value, initial)
        if condition is not True or not form.resembles(before):
            return False
        if not (after_reset or value is initial or form.sort in ("tuple", "atom")):
            return False
        if path in self.step.tables:
            return _is_same_table(self.step.tables[path], value, after_reset)
        self._descend(path, form, content, test)
        return True

    def _is_parameter(self, path: Path, value: Scalar) -> bool:
        """Whether `reset` left alone a number that the step has pinned."""
        node = value.graph.nodes[value.node] if isinstance(value, Symbol) else None
        return bool(node and node.operation == "parameter" and node.value[0] == path)

    def _descend(self, path: Path, form: Form, content: Any, test: Scalar) -> None:
        if form.sort == "object":
            self._read_observed(content)
            names = dict(self.step.attributes.get(path, {}))
            if content.load is None and len(self.layout.forms.get(path, ())) > 1:
                names |= dict.fromkeys(content.cells)
            for name in names:
                self._visit((*path, name), stored(content, name), test)
            return
        window = self.layout.windows.get(path) if form.sort == "list" else None
        if window is not None:
            for how in sorted(self.layout.summaries.get(path, ())):
                self._give((path, how), test, summary(how, content))
            forgotten = content[0].count if form.longer else 0
            content = content[form.longer :]
            self._give((path, "length"), test, forgotten + len(content))
            if form.longer and len(content) < window:
                self.layout.look_further_back(path, window + 1)
            content, form = content[max(len(content) - window, 0) :], form.within(window)
        keys = form.keys(from_end=path in self.layout.windows)
        self.layout.spend(len(keys) // 4)
        for key, item in zip(keys, content if keys else (), strict=True):
            self._visit((*path, key), item, test)

    def _read_observed(self, instance: Instance) -> None:
        real = getattr(instance.real, "__dict__", {})
        for name, cell in instance.cells.items():
            if instance.load and form_of(real.get(name)).sort in ("number", "array"):
                held = cell.content
                items = held.cell.content[:_MOST_OBSERVED] if isinstance(held, Tensor) else [held]
                if any(isinstance(item, Symbol) and item.node in self.observed for item in items):
                    instance.load(name)

    def _give(self, key: Key, test: Scalar, value: Scalar) -> None:
        # What is not there counts as 0.
        self.values[key] = where(test, value, self.values.get(key, False))


def _is_generator(value: Any, initial: Any) -> bool:
    return isinstance(value, Generator) and value == initial


def _is_same_table(before: Any, value: Any, by_content: bool) -> bool:
    content = value if isinstance(value, tuple) else value.cell.content
    if content is before or not by_content:
        return content is before
    items = content.values() if isinstance(content, dict) else content
    if isinstance(content, np.ndarray) and content.dtype != object:
        return True
    # The real resets left equal tables, so only a symbol can tell more.
    return not any(isinstance(item, Symbol) for item in items)


def _cases(value: Any) -> Iterator[tuple[Scalar, Form, Any]]:
    """Each form that a value may have: when, which, and its parts or itself."""
    if isinstance(value, Either):
        for test, case in value.cases:
            for inner, form, content in _cases(case):
                yield logical_and(test, inner), form, content
    elif isinstance(value, Container):
        held = resolve(value.cell.content)
        for test, content in held.cases if isinstance(held, Either) else [(True, held)]:
            if value.is_dict:
                yield (
                    test,
                    Form("dict", value.cls, tuple(content), value.most),
                    tuple(content.values()),
                )
            else:
                longer = is_long(content)
                form = Form("list", value.cls, len(content) - longer, value.most, longer)
                yield test, form, content
    elif isinstance(value, Tensor):
        yield True, Form("array", value.kind, value.places.shape), _Items(value)
    elif is_scalar(value):
        yield True, Form("number", kind_of(value)), value
    elif isinstance(value, Instance):
        if value.real is None and stand_ins.is_own(value.cls):
            raise Refusal("an object of a library is made here and kept")
        yield True, Form("object", value.real_class), value
    elif isinstance(value, Generator):
        yield True, Form("generator", value.source.library), value
    elif isinstance(value, Bound | Closure | Method | Rule) or form_of(value).sort == "function":
        yield True, Form("function"), value
    else:
        yield True, form_of(value if type(value) is not object else MISSING), value


class _Items:
    """An array's scalars, fetched only if they are wanted: a table's never are."""

    def __init__(self, tensor: Tensor) -> None:
        self.tensor = tensor

    def __iter__(self) -> Iterator[Scalar]:
        return iter(self.tensor.data.flat)
