"""Requirements: what they may name, how they are read, and whether one holds at a moment.

A *moment* is an observation with the action that the policy answers. An episode of n steps has
moments 0 to n. `terminated` and `info` are those of the step that led to the moment.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from difflib import get_close_matches
from functools import cached_property
from typing import Any, Literal, NamedTuple, cast

import numpy as np

from synth_engine import limits
from synth_engine.arrays import Array
from synth_engine.checking.circuits import Circuit, Tape
from synth_engine.envs.task import Task
from synth_engine.errors import LimitError, PolicyscopeError, ProgramError
from synth_engine.language.evaluation import line_values
from synth_engine.language.inference import LIBRARY, infer
from synth_engine.language.lowering import lower
from synth_engine.language.parsing import Spans, check_length, shorten
from synth_engine.language.program import Program
from synth_engine.language.terms import (
    Let,
    Name,
    Number,
    Term,
    bound_name,
    call,
    children,
    head_name,
    input_name,
    locations,
    with_children,
)
from synth_engine.language.types import BOOL, FLOAT, Scheme, show_type

Form = Literal["always", "within", "after", "everywhere"]
FORMS = "always C, within N steps C, after N steps C or everywhere C"
MOST_REQUIREMENTS = 32

_FORM = re.compile(r"\s*(\w*)")
_STEPS = re.compile(r"\s+([0-9]{1,3}(?:,[0-9]{3}){1,2}|[0-9]{1,9})\s*steps?\b", re.IGNORECASE)


class Column(NamedTuple):
    """Something that a condition may name. All but observations and actions can stand as truths."""

    name: str
    kind: Literal["observation", "action", "choice", "terminated", "info"]
    key: Any = None


@dataclass(frozen=True)
class Requirement:
    """Build one with `read_requirement`."""

    text: str
    form: Form
    steps: int
    # Its inputs are the columns.
    condition: Program = field(repr=False)
    columns: tuple[Column, ...] = field(repr=False)

    def reads(self, *kinds: str) -> bool:
        return any(self.columns[index].kind in kinds for index in self.condition.inputs)

    @property
    def reads_actions(self) -> bool:
        return self.reads("action", "choice")

    @property
    def info_keys(self) -> list[str]:
        read = (self.columns[index] for index in self.condition.inputs)
        return [column.key for column in read if column.kind == "info"]

    @property
    def first_moment(self) -> int:
        """There is no `info` before the first step."""
        return int(self.reads("info"))

    def arguments(
        self,
        xp: Any,
        inputs: Sequence[Any] | Array,
        actions: Sequence[Any] | Array,
        terminated: Any = 0.0,
        info: Mapping[str, Any] = {},
    ) -> dict[int, Any]:
        """The columns that the condition reads, in any array namespace."""

        def value(column: Column) -> Any:
            match column.kind:
                case "observation":
                    return inputs[column.key]
                case "action":
                    return actions[column.key]
                case "choice":
                    return xp.where(actions[0] == column.key, 1.0, 0.0)
            return terminated if column.kind == "terminated" else info[column.key]

        return {index: value(self.columns[index]) for index in self.condition.inputs}

    def at_moments(
        self, arguments: Mapping[int, Any], rows: int, first: Array | None = None
    ) -> tuple[Array, Array]:
        """Whether the condition holds on each row, and by what margin.

        With memory, the rows are whole episodes in order, and `first` is true where one starts.
        """
        table = np.zeros((len(self.columns), rows))
        for index, values in arguments.items():
            table[index] = values
        lines = [*self.condition.outputs, *(cell.line for cell in self.condition.cells)]
        found = line_values(self.condition, lines, table.T, first)
        margins = self._margin.at_points(np.hstack([table.T, found[:, 1:]]))[:, 0]
        return found[:, 0] > 0.5, np.nan_to_num(margins)

    @cached_property
    def _margin(self) -> Tape:
        xp = Circuit(sound=False)
        columns, cells = [xp.input() for _ in self.columns], self.condition.cells
        held = [xp.input() for _ in cells]
        values = self.condition.values(xp, columns, held, xp.constant(0), xp.constant)
        return xp.tape([*columns, *held], [xp.margin(values[self.condition.outputs[0]])])


def columns_of(task: Task) -> tuple[Column, ...]:
    """A name that is already taken gets its kind in front, as in `info_price`."""
    output = task.signature.output
    listed = [Column(each.name, "observation", k) for k, each in enumerate(task.signature.inputs)]
    if output.is_choice:
        listed += [Column(name, "choice", output.first + k) for k, name in enumerate(output.names)]
        listed.append(Column("action", "action", 0))
    else:
        listed += [Column(name, "action", k) for k, name in enumerate(output.names)]
    listed.append(Column("terminated", "terminated"))
    listed += [Column(name, "info", name) for name in task.info_names]
    named: dict[str, Column] = {}
    for column in listed:
        name = f"{column.kind}_{column.name}" if column.name in named else column.name
        named.setdefault(name, column._replace(name=name))
    return tuple(named.values())


def read_requirements(texts: Iterable[str], task: Task) -> tuple[Requirement, ...]:
    """An error names the requirement and marks the characters at fault, on lines of their own."""
    listed = [texts] if isinstance(texts, str) else list(dict.fromkeys(texts))
    if len(listed) > MOST_REQUIREMENTS:
        raise LimitError(f"There are {len(listed)} requirements; the limit is {MOST_REQUIREMENTS}.")
    found = []
    for text in listed:
        try:
            found.append(read_requirement(text, task))
        except ProgramError as error:
            raise ProgramError(f"{error}\n{_marked(text, error.span)}", error.span) from None
    return tuple(found)


def read_requirement(text: str, task: Task) -> Requirement:
    """An error's span points into `text`."""
    from synth_engine.language.formula_parsing import parse_formula

    if not isinstance(text, str):
        raise PolicyscopeError(f"A requirement is a text: {FORMS}.")
    check_length(text)
    form, steps, start = _read_form(text, task)
    if not text[start:].strip():
        raise ProgramError(f"{text.strip()} needs a condition, such as x > 0.", (0, start))
    columns, spans = columns_of(task), Spans()
    inner = {column.name: input_name(index) for index, column in enumerate(columns)}
    # Blanks take the place of the form, so that spans point into the whole text.
    term = parse_formula(" " * start + text[start:], spans, inner)
    _check_names(term, text, form, dict(zip(inner.values(), columns, strict=True)), spans)
    flags = {inner[c.name] for c in columns if c.kind not in ("observation", "action")}
    term = _with_truths(term, flags, spans, wanted=True)
    given = infer(term, {**LIBRARY, **dict.fromkeys(inner.values(), Scheme(FLOAT))}, spans)
    if given != BOOL:
        raise ProgramError(
            f"A condition is true or false, but this gives {show_type(given)}. "
            "Compare it with > or <.",
            spans.of(term),
        )
    condition = lower(term)
    if form == "everywhere" and condition.has_memory:
        raise ProgramError("everywhere has no earlier steps to remember. Use always.", (0, start))
    return Requirement(" ".join(text.split()), form, steps, condition, columns)


def _read_form(text: str, task: Task) -> tuple[Form, int, int]:
    """The form, its number of steps, and where the condition starts."""
    word = cast(re.Match[str], _FORM.match(text))
    form = word[1].lower()
    if form in ("always", "everywhere"):
        return cast(Form, form), 0, word.end()
    if form not in ("within", "after"):
        span = word.start(1), max(word.end(), min(word.start(1) + 1, len(text)))
        raise ProgramError(f"A requirement starts with its form: {FORMS}.", span)
    if not (count := _STEPS.match(text, word.end())):
        following = cast(re.Match[str], re.compile(r"(\s*\S+){0,2}").match(text, word.end()))
        raise ProgramError(
            f"Give a whole number of steps, as in {form} 100 steps.",
            (word.start(1), following.end()),
        )
    steps = int(count[1].replace(",", ""))
    if steps > (task.horizon if form == "after" else limits.EPISODE_STEPS):
        raise ProgramError(
            f"An episode of {task.env_id} has at most {task.horizon:,} steps.", count.span(1)
        )
    return cast(Form, form), steps, count.end()


def _check_names(
    term: Term, text: str, form: Form, columns: Mapping[str, Column], spans: Spans
) -> None:
    parts = [part for _, part in locations(term)]
    bound, names = set(map(bound_name, parts)), [column.name for column in columns.values()]
    for part in parts:
        if not isinstance(part, Name) or part.name in bound or part.name in LIBRARY:
            continue
        span, column = spans.of(part), columns.get(part.name)
        # `x9` is an input's place in a program. Here it would reach past the observations.
        typed = text[slice(*span)].strip("() \t\n") if span else ""
        if column is None or (column.kind != "observation" and typed == part.name != column.name):
            close = get_close_matches(shorten(part.name), names, n=1, cutoff=0.7)
            advice = f"Did you mean {close[0]}?" if close else f"There are: {_listed(names)}."
            raise ProgramError(f"There is nothing named {shorten(part.name)}. {advice}", span)
        if form == "everywhere" and column.kind in ("terminated", "info"):
            raise ProgramError(
                f"everywhere speaks of observations and actions, but {column.name} comes from a "
                "step. Use always.",
                span,
            )


def _with_truths(term: Term, flags: set[str], spans: Spans, wanted: bool) -> Term:
    """Where a truth is wanted, a flag such as `terminated` is true unless it is 0."""
    parts = children(term)
    if isinstance(term, Name) and wanted and term.name in flags:
        new = call("gt", call("abs", term), Number(0.0))
    elif not parts:
        return term
    else:
        if head_name(term) == "if":
            wants = [True, *[wanted] * (len(parts) - 1)]
        elif isinstance(term, Let):
            wants = [False, wanted]
        else:
            wants = [head_name(term) in ("and", "or", "xor", "not")] * len(parts)
        inner = (_with_truths(p, flags, spans, w) for p, w in zip(parts, wants, strict=True))
        new = with_children(term, tuple(inner))
    return spans.mark(new, span) if (span := spans.of(term)) else new


def _listed(names: Sequence[str], most: int = 16) -> str:
    return ", ".join([*map(shorten, names[:most]), *["…"] * (len(names) > most)])


def _marked(text: str, span: tuple[int, int] | None, most: int = 100) -> str:
    start, end = span or (0, 0)
    skipped = max(0, start - most // 2)
    shown = re.sub(r"\s", " ", text[skipped : skipped + most])
    marks = (" " * (start - skipped) + "^" * min(end - start, most))[:most]
    return f"    {shown}\n    {marks}".rstrip()
