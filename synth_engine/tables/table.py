"""Examples to fit: a sheet's target columns, and the others as a program's inputs."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from synth_engine import limits
from synth_engine.arrays import Array
from synth_engine.errors import LimitError, PolicyscopeError
from synth_engine.files import read_file
from synth_engine.language.signature import Signature
from synth_engine.tables import logs
from synth_engine.tables.choices import concerning
from synth_engine.tables.columns import Column
from synth_engine.tables.rows import name_rows
from synth_engine.tables.sheet import Sheet, read_sheet
from synth_engine.tables.variables import Variables, read_targets, reason_to_leave_out

if TYPE_CHECKING:
    from synth_engine.envs.task import Task

IGNORED = "ignored"


@dataclass(frozen=True)
class Examples:
    """Rows as the search reads them. An episode's rows are together, and in order."""

    inputs: Array
    # A number, 0 or 1, or the index of a category; (rows, targets) where there are several.
    # NaN in a row that is to be predicted.
    targets: Array
    # Where each row stands in its file.
    row_numbers: Array
    # Counted from 0.
    episodes: Array | None = None

    @property
    def has_target(self) -> Array:
        return _has_target(self.targets)

    def __getitem__(self, rows: Array | slice) -> Examples:
        episodes = None if self.episodes is None else self.episodes[rows]
        return Examples(self.inputs[rows], self.targets[rows], self.row_numbers[rows], episodes)


@dataclass(frozen=True, eq=False)
class Table:
    target_names: tuple[str, ...]
    signature: Signature
    # Each column that is no input, with the reason.
    left_out: tuple[tuple[str, str], ...]
    # Sentences that tell the user what else was skipped, and what was read in what way.
    notes: tuple[str, ...]
    # The sheet's rows in the order of their episodes, and those among them that have a target.
    order: Array = field(repr=False)
    fitted: Array = field(repr=False)
    # By the sheet's rows.
    episode_of: Array | None = field(repr=False)
    # The environment that the table is a log of.
    task: Task | None
    # Gives some rows at a time, since a second copy of a large table may not fit in memory.
    examples: Callable[[Array], Examples] = field(repr=False)

    @property
    def target(self) -> str:
        return ", ".join(self.target_names)

    @property
    def episode_count(self) -> int:
        return 0 if self.episode_of is None else len(np.unique(self.episode_of[self.fitted]))

    @property
    def inputs(self) -> Array:
        return self._complete.inputs

    @property
    def targets(self) -> Array:
        return self._complete.targets

    @property
    def episodes(self) -> Array | None:
        return self._complete.episodes

    @cached_property
    def _complete(self) -> Examples:
        return self.examples(self.fitted)


def read_table(
    path: str | Path,
    target: str | Sequence[str],
    *,
    kind: str | None = None,
    ignore: Collection[str] = (),
    decimal: str | None = None,
    sheet: str | None = None,
    episode: str | None = None,
    task: Task | None = None,
) -> Table:
    read = read_sheet(read_file(path), Path(path).name, decimal=decimal, sheet=sheet)
    return make_table(read, target, kind=kind, ignore=ignore, episode=episode, task=task)


def make_table(
    sheet: Sheet,
    target: str | Sequence[str],
    *,
    kind: str | None = None,
    ignore: Collection[str] = (),
    episode: str | None = None,
    task: Task | None = None,
) -> Table:
    """`kind` is one of `TARGET_KINDS`; by default the target's cells decide.

    With a `task`, the inputs are its observations and the targets its actions.
    """
    if len(sheet.columns) < 2:
        raise PolicyscopeError(
            f"{sheet.name} has one column. Separate columns with commas, semicolons or tabs."
        )
    with concerning("target"):
        chosen = _targets(sheet, [target] if isinstance(target, str) else target)
    with concerning("episode"):
        grouping = sheet.column(episode) if episode else None
        if grouping and any(column is grouping for column in chosen):
            raise PolicyscopeError(f"{grouping.name} cannot be both a target and the episode.")
        episodes = logs.number_episodes(grouping) if grouping else None
    with concerning("inputs"):
        used, left_out = _inputs(sheet, chosen, grouping, ignore)
        variables = _variables(sheet, used)
    if task:
        log = logs.read_log(task, variables, chosen, kind, sheet)
        signature, read_inputs, targets, notes = task.signature, log.inputs, log.targets, log.notes
        left_out += log.left_out
    else:
        with concerning("target"):
            output, targets = read_targets(chosen, kind, list(used.values()))
        signature, read_inputs, notes = Signature(variables.inputs, output), variables.values, []
    for column in (*chosen, *used.values()):
        _check_size(sheet, column)

    order = np.arange(len(targets)) if episodes is None else episodes.argsort(kind="stable")
    has_target = _has_target(targets)
    if has_target.sum() < 2:
        some = "one row" if len(targets) == 1 else "fewer than two rows with a target"
        raise PolicyscopeError(f"{sheet.name} has {some}. Fitting needs at least two.")
    if episodes is not None:
        logs.check_unbroken(episodes[order], has_target[order], sheet.row_numbers[order])
    if not has_target.all():
        rows = name_rows(sheet.row_numbers[~has_target])
        notes.append(f"Not fitted, but there to be predicted: {rows}, with no target.")
    told = [note for column in (*chosen, *used.values()) for note in column.notes]

    def examples(rows: Array) -> Examples:
        ids = None if episodes is None else episodes[rows]
        return Examples(read_inputs(rows), targets[rows], sheet.row_numbers[rows], ids)

    names, said = tuple(column.name for column in chosen), (*sheet.notes, *told, *notes)
    fitted = order[has_target[order]]
    return Table(names, signature, tuple(left_out), said, order, fitted, episodes, task, examples)


def _has_target(targets: Array) -> Array:
    return np.asarray(~np.isnan(targets.reshape(len(targets), -1)).any(axis=1))


def _targets(sheet: Sheet, names: Sequence[str]) -> list[Column]:
    chosen = {column.name: column for column in map(sheet.column, names)}
    if not 1 <= len(chosen) <= limits.TARGETS:
        raise PolicyscopeError(f"Choose from 1 to {limits.TARGETS} targets.")
    return list(chosen.values())


def _inputs(
    sheet: Sheet, targets: list[Column], episode: Column | None, ignore: Collection[str]
) -> tuple[dict[int, Column], list[tuple[str, str]]]:
    """The inputs by their place among the columns that are no target, and what is left out."""
    reasons = {sheet.column(name).name: IGNORED for name in ignore}
    predicted = {column.name for column in targets}
    used, left_out = {}, []
    for source, column in enumerate(c for c in sheet.columns if c.name not in predicted):
        if column is episode:
            continue
        if reason := reasons.get(column.name) or reason_to_leave_out(column):
            left_out.append((column.name, reason))
        else:
            used[source] = column
    if not used:
        listed = "; ".join(f"{name}: {reason}" for name, reason in left_out)
        raise PolicyscopeError(
            f"{sheet.name} has no column to use as an input{f' ({listed})' if listed else ''}."
        )
    return used, left_out


def _variables(sheet: Sheet, columns: dict[int, Column]) -> Variables:
    variables, rows = Variables.of(columns), len(sheet.row_numbers)
    most = min(limits.OBSERVATIONS, limits.TABLE_CELLS // rows)
    if len(variables.inputs) > most:
        raise LimitError(
            f"With one for each category, {sheet.name} has {len(variables.inputs)} inputs. Its "
            f"{rows:,} rows allow {most}."
        )
    return variables


def _check_size(sheet: Sheet, column: Column) -> None:
    if len(large := np.flatnonzero(np.abs(column.values) > limits.LARGEST_VALUE)):
        raise LimitError(
            f"{sheet.name}, row {sheet.row_numbers[large[0]]}, column {column.name}: "
            f"{column.values[large[0]]:g} is beyond ±{limits.LARGEST_VALUE:g}. Use larger units, "
            "or ignore the column."
        )
