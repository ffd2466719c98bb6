"""Where each state goes in a picture of an MDP. A large one is shown by a sample of its states."""

from __future__ import annotations

import math
from dataclasses import dataclass
from itertools import product

import numpy as np

from synth_engine.arrays import Array
from synth_engine.mdp.problems import Gridded, Problem, Tabular

MOST_CELLS = 5_200
MOST_PANELS, GRID_PANELS = 32, 7
LONGEST_ROW = 12
EMPTY = -1


@dataclass(frozen=True)
class Axis:
    name: str
    ticks: list[float]


@dataclass(frozen=True, eq=False)
class Layout:
    # (panels, rows, columns): the state in each cell, or EMPTY.
    cells: Array
    rows: Axis
    columns: Axis
    # What tells the panels apart: the values of any variables after the first two.
    panels: tuple[str, ...] = ("",)
    # Rows count downwards, as on a board, except on a grid.
    is_grid: bool = False


def layout_of(problem: Problem) -> Layout:
    if isinstance(problem, Gridded):
        return _grid(problem)
    return _board(problem) or _wrapped(problem)


def _grid(problem: Gridded) -> Layout:
    """One variable is a single row. A third is shown at a few of its values."""
    grid, missing = problem.grid, 3 - len(problem.grid.shape)
    names, axes = grid.names + [""] * missing, grid.axes + [np.zeros(1)] * missing
    deep = _sample(len(axes[2]), GRID_PANELS)
    side = MOST_CELLS if missing == 2 else math.isqrt(MOST_CELLS // len(deep))
    across, upward = (_sample(len(axis), side) for axis in axes[:2])
    return Layout(
        cells=(across * len(axes[1]) + upward[:, None]) * len(axes[2]) + deep[:, None, None],
        rows=Axis(names[1], axes[1][upward].round(6).tolist()),
        columns=Axis(names[0], axes[0][across].round(6).tolist()),
        panels=("",) if missing else tuple(f"{names[2]} {at:.3g}" for at in axes[2][deep]),
        is_grid=True,
    )


def _board(problem: Tabular) -> Layout | None:
    digits = [variable.digit for variable in problem.inputs if variable.digit]
    if len(digits) < 2:
        return None
    coordinates = [problem.codes // divisor % base for divisor, base in digits]
    ticks = [np.unique(values) for values in coordinates]
    panels = math.prod(map(len, ticks[2:]))
    if panels > MOST_PANELS:
        return None
    for axis in (0, 1):
        ticks[axis] = ticks[axis][_sample(len(ticks[axis]), math.isqrt(MOST_CELLS // panels))]
    shown = np.isin(coordinates[0], ticks[0]) & np.isin(coordinates[1], ticks[1])
    cells = np.full([len(values) for values in ticks], EMPTY)
    places = (its.searchsorted(at[shown]) for its, at in zip(ticks, coordinates, strict=True))
    cells[tuple(places)] = np.flatnonzero(shown)
    names = [variable.name for variable in problem.inputs]
    others = [[f"{name} {v}" for v in its] for name, its in zip(names[2:], ticks[2:], strict=True)]
    return Layout(
        cells=np.moveaxis(cells.reshape(*cells.shape[:2], panels), 2, 0),
        rows=Axis(names[0], ticks[0].tolist()),
        columns=Axis(names[1], ticks[1].tolist()),
        panels=tuple(", ".join(words) for words in product(*others)),
    )


def _wrapped(problem: Tabular) -> Layout:
    """States in order, in lines like a text's."""
    states = _sample(len(problem.codes), MOST_CELLS)
    width = min(len(states), max(LONGEST_ROW, math.isqrt(2 * len(states))))
    cells = np.pad(states, (0, -len(states) % width), constant_values=EMPTY).reshape(1, -1, width)
    return Layout(cells, Axis("", list(range(cells.shape[1]))), Axis("", list(range(width))))


def _sample(count: int, most: int) -> Array:
    return np.arange(0, count, -(-count // most))
