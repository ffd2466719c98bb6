"""A table of recorded episodes, and how its columns line up with an environment's."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from synth_engine.arrays import Array
from synth_engine.errors import PolicyscopeError, SettingError
from synth_engine.language.signature import Output, label_key
from synth_engine.tables.choices import concerning
from synth_engine.tables.columns import Column, by_label
from synth_engine.tables.sheet import Sheet
from synth_engine.tables.variables import Variables, check_target, natural_kind

if TYPE_CHECKING:
    from synth_engine.envs.task import Task

# Logs are rounded, and sensors are noisy: this share of a range is allowed beyond its ends.
BOUNDS_SLACK = 0.05


@dataclass(frozen=True)
class Log:
    # The task's variables in the given rows.
    inputs: Callable[[Array], Array]
    # Actions in the environment's units, or the indices of choices.
    targets: Array
    left_out: list[tuple[str, str]]
    notes: list[str]


def number_episodes(column: Column) -> Array:
    """Each row's episode, counted from 0 in the order in which they begin."""
    _, first, index = np.unique(column.checked(), return_index=True, return_inverse=True)
    if len(first) == len(index):
        raise PolicyscopeError(
            f"{column.name} differs in every row. The episode column holds one value for all the "
            "rows of an episode."
        )
    if natural_kind(column) == "boolean" and np.count_nonzero(np.diff(index)) > 1:
        raise PolicyscopeError(
            f"{column.name} switches between true and false. The episode column holds one value "
            "for each episode, such as its number."
        )
    return np.asarray(first.argsort().argsort()[index], np.int32)


def check_unbroken(episodes: Array, has_target: Array, row_numbers: Array) -> None:
    """Memory passes from row to row, so only an episode's end may lack targets."""
    resumes = ~has_target[:-1] & has_target[1:] & (episodes[:-1] == episodes[1:])
    if resumes.any():
        raise SettingError(
            f"Row {row_numbers[resumes.argmax()]} has no target, though its episode goes on. Fill "
            "it in, or make the rest another episode.",
            "target",
        )


def read_log(
    task: Task, variables: Variables, actions: Sequence[Column], kind: str | None, sheet: Sheet
) -> Log:
    if kind:
        raise SettingError(
            "The environment decides how the target is read. Choose no kind.", "kind"
        )
    notes: list[str] = []
    with concerning("target"):
        targets = _actions(task, actions, sheet, notes)
    with concerning("inputs"):
        inputs, used = _observations(task, variables, sheet, notes)
    unused = dict.fromkeys(column.name for column in variables.columns if column.name not in used)
    return Log(
        inputs, targets, [(name, f"{task.env_id} has no such input") for name in unused], notes
    )


def _observations(
    task: Task, variables: Variables, sheet: Sheet, notes: list[str]
) -> tuple[Callable[[Array], Array], set[str]]:
    """By name if every variable has a column, and otherwise in the order of the observation."""
    wanted = [variable.name for variable in task.signature.inputs]
    given = [variable.name for variable in variables.inputs]
    if places := _places(wanted, given):
        used = {variables.columns[place].name for place in places}
        return lambda rows: variables.values(rows)[:, places], used
    low, high = task.observation_low, task.observation_high
    if len(given) != len(low):
        raise PolicyscopeError(
            f"{task.env_id} observes {', '.join(wanted)}, and {sheet.name} has the inputs "
            f"{', '.join(given)}. Name the columns as the environment does, or keep only the "
            f"{len(low)} of its observation, in order."
        )
    parts = wanted if len(wanted) == len(low) else [f"observation {n + 1}" for n in range(len(low))]
    keys = [_key(part) for part in parts]
    for at, (name, column) in enumerate(zip(given, variables.columns, strict=True)):
        if _key(name) in keys and _key(name) != keys[at]:
            raise PolicyscopeError(
                f"The column {name} stands where {task.env_id} has {parts[at]}. Name all the "
                f"columns {', '.join(parts)}, or put them in that order."
            )
        if column.labels is None and len(beyond := _beyond(column.values, low[at], high[at])):
            raise PolicyscopeError(
                f"{sheet.name}, row {sheet.row_numbers[beyond[0]]}: {name} is "
                f"{column.values[beyond[0]]:g}, but it stands for {parts[at]}, which is from "
                f"{low[at]:g} to {high[at]:g}. Are the columns in the order {', '.join(parts)}?"
            )
    notes.append(_pairing(given, parts))
    return lambda rows: task.inputs(variables.values(rows)), {c.name for c in variables.columns}


def _actions(task: Task, columns: Sequence[Column], sheet: Sheet, notes: list[str]) -> Array:
    output = task.signature.output
    if len(columns) != output.width:
        acts = "one choice" if output.is_choice else ", ".join(output.names)
        raise PolicyscopeError(
            f"An action of {task.env_id} is {acts}, so the log needs {output.width} "
            f"target{'s' * (output.width > 1)}, not {len(columns)}."
        )
    for column in columns:
        check_target(column)
    if output.is_choice:
        return _choices(output, columns[0], sheet)
    names = [column.name for column in columns]
    if places := _places(output.names, names):
        columns = [columns[place] for place in places]
    elif len(columns) > 1:
        notes.append(_pairing(names, output.names))
    for column, low, high in zip(columns, output.low, output.high, strict=True):
        if column.labels is not None:
            raise PolicyscopeError(f"The target {column.name} holds text, but it is an amount.")
        if count := len(_beyond(column.values, low, high)):
            notes.append(f"Clipped {column.name} to {low:g} … {high:g} in {count:,} of its rows.")
    actions = np.clip(np.column_stack([c.values for c in columns]), output.low, output.high)
    return actions if output.width > 1 else actions[:, 0]


def _choices(output: Output, column: Column, sheet: Sheet) -> Array:
    numbers = range(output.first, output.first + len(output.names))
    if column.labels is None:
        indices = np.where(np.isin(column.values, numbers), column.values - output.first, -1.0)
        indices[np.isnan(column.values)] = np.nan
    elif column.is_free_text:
        indices = np.full(len(column.values), -1.0)
    else:
        known = {_key(name): index for index, name in enumerate(output.names)}
        indices = by_label(column.values, [known.get(_key(text), -1) for text in column.labels])
    if (indices < 0).any():
        raise PolicyscopeError(
            f"{sheet.name}, row {sheet.row_numbers[(indices < 0).argmax()]}, column {column.name} "
            f"is no action. Give {', '.join(output.names)}, or {numbers[0]} to {numbers[-1]}."
        )
    return indices


def _key(name: str) -> str:
    return "".join(filter(str.isalnum, label_key(name)))


def _places(wanted: Sequence[str], given: Sequence[str]) -> list[int]:
    """Where each wanted name stands among those given, or nothing unless all of them do."""
    for key in (str, _key):
        keys = [key(name) for name in given]
        places = [keys.index(key(name)) for name in wanted if keys.count(key(name)) == 1]
        if len(set(places)) == len(wanted):
            return places
    return []


def _beyond(values: Array, low: float, high: float) -> Array:
    slack = BOUNDS_SLACK * (high - low) if np.isfinite(high - low) else 0.0
    return np.flatnonzero((values < low - slack) | (values > high + slack))


def _pairing(given: Sequence[str], parts: Sequence[str]) -> str:
    pairs = (f"{name} as {part}" for name, part in zip(given, parts, strict=True))
    return f"By their order, read {', '.join(pairs)}."
