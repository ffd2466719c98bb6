"""A solve's result in full, for the command line and for downloads."""

from __future__ import annotations

from typing import Any

import numpy as np

from synth_engine.mdp.problems import Gridded
from synth_engine.mdp.settings import METHODS
from webapp.mdps.solves import solution_of, source_of
from webapp.runs.intervals import as_interval
from webapp.runs.models import Run

FIGURES = ("method", "converged", "stop_reason", "sweeps", "improvements", "error_bound")
PRINTED_STATES = 50


def verdict(outcomes: list[dict[str, Any]]) -> str:
    """How each method ended, in a sentence."""

    def ending(outcome: dict[str, Any]) -> str:
        word = "converged" if outcome["converged"] else "did not converge"
        return f"{word}: {outcome['stop_reason']}."

    if len(outcomes) == 1:
        return ending(outcomes[0]).capitalize()
    return " ".join(f"{METHODS[outcome['method']]} {ending(outcome)}" for outcome in outcomes)


def describe(run: Run) -> dict[str, Any]:
    """`policy` holds indices into `actions`. On a grid, the last of `axes` changes fastest."""
    problem = source_of(run).problem()
    values, policy = solution_of(run, problem)
    data, *others = run.iterations.values_list("data", flat=True)
    result = {
        "id": run.pk,
        "path": run.get_absolute_url(),
        "gamma": run.settings["gamma"],
        **{name: data[name] for name in FIGURES},
        **{name: data[name] for name in ("start_value", "returns") if data.get(name) is not None},
        **({"beside": {name: others[0][name] for name in FIGURES}} if others else {}),
        "notes": run.details.get("notes", []),
        "actions": list(problem.action_names),
        "values": values.tolist(),
        "policy": policy.tolist(),
    }
    if isinstance(problem, Gridded):
        axes = zip(problem.grid.names, problem.grid.axes, strict=True)
        return result | {"axes": {name: axis.tolist() for name, axis in axes}}
    return result | {
        "states": problem.transitions.state_names.tolist(),
        "terminal": np.flatnonzero(problem.mdp.terminal).tolist(),
    }


def as_text(result: dict[str, Any]) -> str:
    lines, count = [], len(result["values"])
    if "states" in result and count <= PRINTED_STATES:
        width = max(len("state"), *map(len, result["states"]))
        lines.append(f"{'state':{width}} {'value':>14}  action")
        for state, name in enumerate(result["states"]):
            action = result["actions"][result["policy"][state]]
            action = "(terminal)" if state in result["terminal"] else action
            lines.append(f"{name:{width}} {result['values'][state]:14.7g}  {action}")
        lines.append("")
    lines += result["notes"]
    outcomes = [result, result["beside"]] if "beside" in result else [result]
    lines.append(
        f"{verdict(outcomes)} {count:,} states at γ = {result['gamma']:g} took "
        f"{result['sweeps']:,} sweeps, {result['improvements']:,} of them improvements"
        + (f", by {METHODS[result['method']].lower()}." if "beside" in result else ".")
    )
    if "start_value" in result:
        lines.append(f"Value at the start: {result['start_value']:.9g}")
    for starts, earned in result.get("returns", {}).items():
        lines.append(
            f"Return of this grid approximation in Gymnasium, {starts} starts: "
            f"{as_interval(earned)} (95% interval)"
        )
    if count > PRINTED_STATES:
        lines.append("--json gives every state's value and action.")
    lines.append(f"With `policyscope serve` running, the run is at {result['path']}")
    return "\n".join(lines)
