"""The work of a solve run: one step for each of its methods."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import asdict
from functools import partial
from typing import Any

import numpy as np

from synth_engine.envs.episodes import TEST_SEEDS, play
from synth_engine.mdp.layout import layout_of
from synth_engine.mdp.problems import Gridded
from synth_engine.mdp.settings import solve_settings
from synth_engine.mdp.solving import error_bound, solve
from synth_engine.mdp.trace import Trace
from synth_engine.oracles.stored import store
from synth_engine.oracles.tabular import GridOracle
from synth_engine.records import Estimate, StopCheck
from webapp.mdps import wire
from webapp.mdps.models import BestKnown
from webapp.mdps.report import verdict
from webapp.mdps.solves import SOLUTION_FILE, pack_solution, source_of
from webapp.runs.models import Run
from webapp.runs.registry import Step


def steps(run: Run, should_stop: StopCheck) -> Iterator[Step]:
    problem, methods = source_of(run).problem(), run.details["methods"]
    mdp, layout = problem.mdp, layout_of(problem)
    done = list(run.iterations.values_list("data", flat=True))
    for index in range(run.iteration_count, len(methods)):
        settings = solve_settings(**run.settings | {"method": methods[index]})
        beside = [frame["sweep"] for frame in done[0]["frames"]] if done else [0]
        trace = Trace(np.maximum(layout.cells.ravel(), 0), beside)
        solution = solve(mdp, settings, should_stop, trace)
        data: dict[str, Any] = wire.outcome(settings.method, solution, trace) | {
            "start_value": mdp.start_value(solution.values),
            "error_bound": error_bound(mdp, solution),
        }
        files, on_store = {}, None
        if index == 0:
            data["board"] = wire.board(problem, layout)
            files[SOLUTION_FILE] = pack_solution(solution.values, solution.policy)
            if isinstance(problem, Gridded) and problem.grid.is_observed and solution.converged:
                grid = problem.grid
                oracle = GridOracle(grid.task, solution.gamma, grid, solution.values)
                data["returns"] = _returns(oracle)
                on_store = partial(_keep_as_best_known, store(oracle), data["returns"])
        done.append(data)
        finished = verdict(done) if index == len(methods) - 1 else ""
        yield Step(data, summary=_summary(done), finished=finished, files=files, on_store=on_store)


def _returns(oracle: GridOracle) -> dict[str, Any]:
    """What the grid's policy earns in Gymnasium, from each kind of start state."""
    kinds = ("gymnasium", "paper") if oracle.task.env_id == "Pendulum-v1" else ("gymnasium",)
    return {
        starts: asdict(Estimate.of(play(oracle.task, oracle.act, TEST_SEEDS, starts).returns))
        for starts in kinds
    }


def _keep_as_best_known(oracle: bytes, returns: dict[str, Any], run: Run) -> None:
    # Only the run that `hooks` started for the purpose has a row.
    BestKnown.objects.filter(run=run).update(oracle=oracle, returns=returns)


def _summary(outcomes: list[dict[str, Any]]) -> dict[str, Any]:
    data = outcomes[0]
    parts = [f"{data['board']['states']:,} states"]
    if not data["converged"]:
        parts.append("did not converge")
    elif data["start_value"] is not None:
        parts.append(f"start value {data['start_value']:.6g}".replace("-", "−"))
    if data["converged"]:
        parts += [f"{o['label'].lower()} did not converge" for o in outcomes if not o["converged"]]
    earned = {"return": data["returns"]["gymnasium"]["mean"]} if "returns" in data else {}
    return {"headline": ", ".join(parts), **earned}
