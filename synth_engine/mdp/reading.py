"""An MDP from a file with one row per outcome of an action in a state."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from synth_engine import limits
from synth_engine.arrays import Array
from synth_engine.errors import PolicyscopeError, SettingError
from synth_engine.language.signature import label_key
from synth_engine.mdp.names import lookalikes, near_misses, numbered
from synth_engine.mdp.transitions import Transitions
from synth_engine.tables.columns import Column
from synth_engine.tables.numbers import decimal_mark, parse_number
from synth_engine.tables.rows import Rows
from synth_engine.tables.sheet import Sheet, distinct_names, read_rows

# What each column may be called. Letter case, spaces, hyphens and underscores do not matter.
HEADINGS = {
    "state": ("state", "s", "from", "from state", "current state"),
    "action": ("action", "a"),
    "next_state": ("next state", "next", "successor", "to", "to state", "s'", "s′", "s next"),
    "probability": ("probability", "prob", "p"),
    "reward": ("reward", "r"),
    "terminal": ("terminal", "terminated", "done", "is terminal", "is terminated", "is done"),
    "start": ("start", "start probability", "initial", "is start"),
}
REQUIRED = ("state", "action", "next_state", "reward")
REMARKS = ("note", "notes", "comment", "comments", "remark", "remarks", "description")
TRUTHS = {"true": 1.0, "yes": 1.0, "y": 1.0, "t": 1.0, "x": 1.0}
TRUTHS |= {"false": 0.0, "no": 0.0, "n": 0.0, "f": 0.0}
MOST_NAMED_STATES = 20
_ROLES = {
    heading.replace(" ", gap): role
    for role, headings in HEADINGS.items()
    for heading in headings
    for gap in (" ", "_", "-", "")
}


def read_transitions(
    data: bytes,
    name: str,
    decimal: str | None = None,
    ignore: Collection[str] = (),
    sheet: str | None = None,
) -> Transitions:
    """Every row is an outcome. Every column must have a known meaning, or be in `ignore`."""
    mark = decimal_mark(decimal)
    rows = Rows(data, name, sheet, mark, expected=_ROLES)
    titles = _titles(rows, ignore)
    numeric = {titles.get("probability"), titles["reward"]}
    verbatim = {title for title in distinct_names(rows.header) if title not in numeric}
    read = read_rows(rows, mark, verbatim=verbatim, most_labels=limits.MDP_STATES)
    unused = _unused(read, titles, ignore)
    columns = {role: read.column(title) for role, title in titles.items()}

    state_names, (state, successor) = numbered(columns["state"], columns["next_state"])
    action_names, (action,) = numbered(columns["action"])
    probability, ends = np.ones(len(state)), np.zeros(len(state), bool)
    if (chances := columns.get("probability")) and (chances.fault or chances.labels is not None):
        again = read_rows(rows, mark, (), verbatim | {chances.name}, limits.MDP_STATES)
        probability = _fractions(again, again.column(chances.name))
    elif chances:
        probability = chances.values
    if "terminal" in columns:
        ends = _marks(read, columns["terminal"]) > 0
    start = _start(read, columns["start"], state, state_names) if "start" in columns else None
    reward = _numbers(read, columns["reward"])
    transitions = Transitions(
        state, action, successor, probability, reward, ends, state_names, action_names, start
    )
    _check_states(read, transitions, has_ends="terminal" in columns)
    _check_actions(read, transitions)
    notes = [*read.notes, *columns["reward"].notes]
    if unused:
        notes.append(f"Left out the column{'s' * (len(unused) > 1)} {', '.join(unused)}.")
    if "terminal" not in columns:
        notes += _name_terminal_states(transitions)
    return replace(transitions, notes=tuple(notes))


def _titles(rows: Rows, ignore: Collection[str]) -> dict[str, str]:
    """The name of the column that has each role."""
    found: dict[str, str] = {}
    titles, ignored = distinct_names(rows.header), {name.strip().lower() for name in ignore}
    for given, title in zip(rows.header, titles, strict=True):
        role = None if title.lower() in ignored else _ROLES.get(given.lower())
        if role in found:
            raise PolicyscopeError(
                f"{rows.name} has two columns for the {role}: {found[role]} and {title}. Remove "
                "or ignore one."
            )
        if role:
            found[role] = title
    if missing := [role for role in REQUIRED if role not in found]:
        raise PolicyscopeError(
            f"{rows.name} has no column {' or '.join(missing)}. Its columns are "
            f"{', '.join(titles)}; an MDP needs state, action, next_state, probability and reward."
        )
    return found


def _unused(sheet: Sheet, titles: dict[str, str], ignore: Collection[str]) -> list[str]:
    """An unknown column may be the probability or the end of an episode under another name."""
    try:
        ignored = {sheet.column(name).name for name in ignore}
    except PolicyscopeError as error:
        raise SettingError(str(error), "ignore") from None
    others = [c for c in sheet.columns if c.name not in titles.values() and c.labels]
    for column in others:
        is_index = column is sheet.columns[0] and not column.is_named and _is_index(column)
        if not (is_index or column.name in ignored or column.name.lower() in REMARKS):
            roles = " or ".join(role for role in HEADINGS if role not in titles)
            rename = f"If it is {roles}, give it that name. " if roles else ""
            raise SettingError(
                f"{sheet.name} has a column '{column.name}', which means nothing in an MDP. "
                f"{rename}If it does not matter, name it as a column to ignore.",
                "ignore",
            )
    return [column.name for column in others]


def _is_index(column: Column) -> bool:
    labels = column.labels or ()
    return len(labels) == len(column.values) and all(map(str.isdecimal, labels))


def _check_states(sheet: Sheet, table: Transitions, has_ends: bool) -> None:
    """A slip in a name would make a new state, with no way in or with no way out."""
    names: list[str] = table.state_names.tolist()

    def among(states: Array) -> Array:
        return np.bincount(states, minlength=len(names)) > 0

    def first_row(state: int) -> str:
        at = ((table.state == state) | (table.successor == state)).argmax()
        return f"{sheet.name}, row {sheet.row_numbers[at]}"

    has_rows, goes_on = among(table.state), ~table.ends & (table.probability > 0)
    no_way_out = among(table.successor[goes_on]) & ~has_rows
    no_way_in = ~among(table.successor[table.successor != table.state])
    if table.start is not None:
        no_way_in &= table.start == 0
    is_suspect = no_way_out | no_way_in
    sound = set(np.flatnonzero(has_rows & ~no_way_in).tolist())
    pairs = [pair for a, b in lookalikes(names) for pair in ((b, a), (a, b)) if is_suspect[pair[0]]]
    pairs += near_misses(names, np.flatnonzero(no_way_out), set(np.flatnonzero(has_rows).tolist()))
    pairs += near_misses(names, np.flatnonzero(no_way_in), sound)
    if pairs:
        suspect, other = max(pairs, key=lambda pair: bool(no_way_out[pair[0]]))
        fault, otherwise = (
            ("has no rows of its own", "terminal, mark the rows that lead to it in a column")
            if no_way_out[suspect]
            else ("has no row that leads to it", "a start, mark it in a column")
        )
        raise PolicyscopeError(
            f"{first_row(suspect)}: the state '{names[suspect]}' {fault}. If it is "
            f"'{names[other]}', correct the name. If it is {otherwise} called "
            f"{'terminal' if no_way_out[suspect] else 'start'}."
        )
    if has_ends and (unlisted := goes_on & no_way_out[table.successor]).any():
        at = int(unlisted.argmax())
        raise PolicyscopeError(
            f"{sheet.name}, row {sheet.row_numbers[at]} leads to '{names[table.successor[at]]}', "
            "which has no rows of its own. Mark the row as terminal, or correct the name."
        )


def _check_actions(sheet: Sheet, table: Transitions) -> None:
    """Two actions that look alike are meant to be two only if some state offers both."""
    names: list[str] = table.action_names.tolist()
    for first, second in lookalikes(names[: limits.ACTIONS]):
        states = table.state[table.action == first], table.state[table.action == second]
        if not np.isin(*states).any():
            raise PolicyscopeError(
                f"{sheet.name}, row {sheet.row_numbers[(table.action == second).argmax()]}: is the "
                f"action '{names[second]}' the same as '{names[first]}'? Write them alike, or "
                "rename one."
            )


def _name_terminal_states(table: Transitions) -> list[str]:
    names = np.delete(table.state_names, table.state).tolist()
    more = len(names) - MOST_NAMED_STATES
    listed = ", ".join(f"'{name}'" for name in names[:MOST_NAMED_STATES])
    listed += f" and {more:,} more" if more > 0 else ""
    return [f"Terminal, for having no rows of their own: {listed}."] if names else []


def _fractions(sheet: Sheet, column: Column) -> Array:
    """Probabilities of which some are written as 1/3."""
    meanings = []
    for text in column.labels or ():
        above, slash, below = text.partition("/")
        meanings.append(_number(above) / ((_number(below) or np.nan) if slash else 1))
    return _looked_up(sheet, column, meanings, np.nan, "a probability such as 0.25 or 1/4")


def _numbers(sheet: Sheet, column: Column) -> Array:
    if column.doubt:
        raise PolicyscopeError(f"The column {column.name} holds dates, not numbers.")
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
