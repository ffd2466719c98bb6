"""A solve as the JSON that is stored and that its page draws."""

from __future__ import annotations

from dataclasses import asdict
from typing import Any

import numpy as np

from synth_engine.mdp.layout import EMPTY, Layout
from synth_engine.mdp.playable import idle_states
from synth_engine.mdp.problems import Problem, Tabular
from synth_engine.mdp.settings import METHODS, Method
from synth_engine.mdp.solving import Solution
from synth_engine.mdp.trace import Frame, Trace

Json = dict[str, Any]


def board(problem: Problem, layout: Layout) -> Json:
    """Lists by cell run through the panels, their rows and their columns."""
    mdp, cells = problem.mdp, layout.cells.ravel()
    idle = idle_states(problem) if isinstance(problem, Tabular) else mdp.terminal
    shown = cells != EMPTY
    return {
        "states": mdp.states,
        "shown": int(shown.sum()),
        "actions": list(problem.action_names),
        "continuous": not isinstance(problem, Tabular) and not problem.grid.task.discrete,
        "grid": layout.is_grid,
        "rows": asdict(layout.rows),
        "columns": asdict(layout.columns),
        "panels": layout.panels,
        "names": [problem.label(max(cell, 0)) for cell in cells]
        if isinstance(problem, Tabular)
        else None,
        "empty": np.flatnonzero(~shown).tolist(),
        "terminal": np.flatnonzero(shown & idle[cells]).tolist(),
    }


def outcome(method: Method, solution: Solution, trace: Trace) -> Json:
    sweeps, errors, improvements = trace.errors()
    return {
        "method": method,
        "label": METHODS[method],
        "converged": solution.converged,
        "stop_reason": solution.stop_reason,
        "sweeps": solution.sweeps,
        "improvements": solution.improvements,
        "frames": [_frame(frame) for frame in trace.frames],
        "curve": {
            "sweeps": sweeps,
            "errors": [float(f"{error:.3g}") for error in errors],
            "improvements": improvements,
        },
    }


def _frame(frame: Frame) -> Json:
    return {
        "sweep": frame.sweep,
        "round": frame.round,
        "sweep_of_round": frame.sweep_of_round,
        **(asdict(frame.step) if frame.step else {"phase": "start"}),
        "values": [float(f"{value:.6g}") for value in frame.values.tolist()],
        "policy": frame.policy.tolist(),
    }
