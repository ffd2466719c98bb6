"""An MDP from a CSV file with one row per outcome of an action in a state."""

from __future__ import annotations

import difflib
import re
from functools import partial

import numpy as np

from synth_engine import limits
from synth_engine.arrays import Array
from synth_engine.errors import LimitError, PolicyscopeError
from synth_engine.language.signature import label_key
from synth_engine.mdp.transitions import Transitions
from synth_engine.tables.numbers import parse_number
from synth_engine.tables.sheet import Column, Sheet, read_sheet

# What each column may be called. Letter case, spaces, hyphens and underscores do not matter.
HEADINGS = {
    "state": ("state", "s", "from", "from state", "current state"),
    "action": ("action", "a"),
    "next_state": ("next state", "next", "successor", "to", "to state", "s'", "s′", "s next"),
    "probability": ("probability", "prob", "p"),
    "reward": ("reward", "r"),
    "terminal": ("terminal", "terminated", "done", "is terminal"),
    "start": ("start", "start probability", "initial"),
}
REQUIRED = ("state", "action", "next_state", "reward")
TRUTHS = {"true": 1.0, "yes": 1.0, "y": 1.0, "t": 1.0, "x": 1.0}
TRUTHS |= {"false": 0.0, "no": 0.0, "n": 0.0, "f": 0.0}
# Files with more pairs of names than this were not typed.
MOST_COMPARISONS = 20_000
_ROLES = {
    heading.replace(" ", gap): role
    for role, headings in HEADINGS.items()
    for heading in headings
    for gap in (" ", "_", "-", "")
}
# Data frames write the state 3 as 3.0 in a column that once had a gap.
_WHOLE = re.compile(r"([-+]?[0-9]{1,15})(?:[.,]0+)?")
# A space counts only between digits, where it tells "1 12" from "11 2".
_IDLE_SPACE = re.compile(r"(?<![0-9]) | (?![0-9])")


def read_transitions(data: bytes, name: str, decimal: str | None = None) -> Transitions:
    as_text = {text for text, role in _ROLES.items() if role not in ("probability", "reward")}
    read = partial(read_sheet, data, name, decimal=decimal, most_labels=limits.MDP_STATES)
    sheet = read(text_columns=as_text)
    columns = _columns(sheet)
    state_names, (state, successor) = _numbered(columns["state"], columns["next_state"])
    action_names, (action,) = _numbered(columns["action"])
    probability, ends = np.ones(len(state)), np.zeros(len(state), bool)
    if (chances := columns.get("probability")) and (chances.fault or chances.labels):
        again = read(text_columns=as_text | {chances.name.lower()})
        probability = _fractions(again, again.column(chances.name))
    elif chances:
        probability = chances.values
    if "terminal" in columns:
        ends = _marks(sheet, columns["terminal"]) > 0
        unlisted = ~ends & (probability > 0) & ~np.isin(successor, state)
        if unlisted.any():
            at = int(unlisted.argmax())
            raise PolicyscopeError(
                f"{name}, row {sheet.row_numbers[at]} leads to '{state_names[successor[at]]}', "
                "which has no rows of its own. Mark the row as terminal, or correct the name."
            )
    else:
        _refuse_misspellings(name, state_names, state)
    start = _start(sheet, columns["start"], state, state_names) if "start" in columns else None
    reward = _numbers(sheet, columns["reward"])
    return Transitions(
        state, action, successor, probability, reward, ends, state_names, action_names, start
    )


def _columns(sheet: Sheet) -> dict[str, Column]:
    found: dict[str, Column] = {}
    for column in sheet.columns:
        role = _ROLES.get(column.name.lower())
        if role in found:
            raise PolicyscopeError(
                f"{sheet.name} has two columns for the {role}: {found[role].name} and "
                f"{column.name}. Remove one."
            )
        if role:
            found[role] = column
    if missing := [role for role in REQUIRED if role not in found]:
        raise PolicyscopeError(
            f"{sheet.name} has no column {' or '.join(missing)}. Its columns are "
            f"{', '.join(column.name for column in sheet.columns)}; an MDP needs state, action, "
            "next_state, probability and reward."
        )
    return found


def _numbered(*columns: Column) -> tuple[Array, list[Array]]:
    """The names in these columns, and each cell's index among them.

    Whole numbers are in their own order, other names in the order in which they appear.
    """
    names: dict[str | int, str] = {}
    keys: list[list[str | int]] = []
    for column in columns:
        if column.is_free_text:
            raise LimitError(f"The MDP has more than {limits.MDP_STATES:,} of '{column.name}'.")
        keys.append([])
        for label in column.labels or ():
            if len(label) > 100:
                raise LimitError(f"The name '{label[:30]}…' is longer than 100 characters.")
            plain = _IDLE_SPACE.sub("", label_key(label))
            whole = _WHOLE.fullmatch(plain)
            key = int(whole[1]) if whole else plain
            names.setdefault(key, label)
            keys[-1].append(key)
    if all(isinstance(key, int) for key in names):
        names = {key: str(key) for key in sorted(names)}
    index = {key: position for position, key in enumerate(names)}
    cells = [
        np.array([index[key] for key in its], np.int32)[column.checked().astype(np.int64)]
        for column, its in zip(columns, keys, strict=True)
    ]
    return np.array(list(names.values())), cells


def _refuse_misspellings(file: str, names: Array, state: Array) -> None:
    """A state without rows is terminal, so a slip in a successor's name would pass unnoticed."""
    listed = np.bincount(state, minlength=len(names)) > 0
    if listed.sum() * (~listed).sum() > MOST_COMPARISONS:
        return
    for name in names[~listed].tolist():
        for near in difflib.get_close_matches(name, names[listed].tolist(), cutoff=0.9):
            if re.findall("[0-9]+", name) == re.findall("[0-9]+", near):
                raise PolicyscopeError(
                    f"In {file}, the state '{name}' has no rows of its own. If it is '{near}', "
                    "correct the name. If it is terminal, mark the rows that lead to it in a "
                    "column called terminal."
                )


def _fractions(sheet: Sheet, column: Column) -> Array:
    """Probabilities of which some are written as 1/3."""
    meanings = []
    for text in column.labels or ():
        above, slash, below = text.partition("/")
        meanings.append(_number(above) / ((_number(below) or np.nan) if slash else 1))
    return _looked_up(sheet, column, meanings, np.nan, "a probability such as 0.25 or 1/4")


def _numbers(sheet: Sheet, column: Column) -> Array:
    if column.labels:
        return _looked_up(sheet, column, [np.nan] * len(column.labels), np.nan, "a number")
    return column.checked()


def _number(text: str) -> float:
    return parse_number(text, "," if "," in text else ".")


def _marks(sheet: Sheet, column: Column) -> Array:
    """A column of true and false, or of weights. An empty cell is 0."""
    meanings = [TRUTHS.get(label_key(text), _number(text)) for text in column.labels or ()]
    return _looked_up(sheet, column, meanings, 0.0, "true, false or a number from 0 up")


def _looked_up(
    sheet: Sheet, column: Column, meanings: list[float], empty: float, expected: str
) -> Array:
    """The meaning of each cell's label. One that is NaN or negative is a fault."""
    labels = np.nan_to_num(column.values, nan=-1).astype(np.int64)
    numbers: Array = np.array([*meanings, empty])[labels]
    if not (numbers >= 0).all():
        at = int(np.argmin(numbers >= 0))
        text = (*(column.labels or ()), "")[labels[at]]
        raise PolicyscopeError(
            f"{sheet.name}, row {sheet.row_numbers[at]}, column {column.name}: {text[:40]!r} is "
            f"not {expected}."
        )
    return numbers


def _start(sheet: Sheet, column: Column, state: Array, names: Array) -> Array | None:
    marks, weights = _marks(sheet, column), np.zeros(len(names))
    np.maximum.at(weights, state, marks)
    conflicting = (marks > 0) & (marks != weights[state])
    if conflicting.any():
        at = int(conflicting.argmax())
        raise PolicyscopeError(
            f"{sheet.name}, row {sheet.row_numbers[at]}: state '{names[state[at]]}' has two start "
            f"weights, {marks[at]:g} and {weights[state[at]]:g}. Give it one."
        )
    return weights / weights.sum() if weights.any() else None
