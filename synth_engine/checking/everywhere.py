"""`everywhere C`: a claim about the program alone, over the declared range of observations."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from synth_engine.arrays import Array
from synth_engine.checking.boxes import Domain, Side
from synth_engine.checking.budget import Budget
from synth_engine.checking.circuits import Circuit, NoProof, Value
from synth_engine.checking.controllers import Controller
from synth_engine.checking.judging import as_values, on_observations
from synth_engine.checking.optimising import lowest_points
from synth_engine.checking.proving import Claim, Prover, enclosure
from synth_engine.checking.regions import Shown, region_of
from synth_engine.checking.requirements import Requirement
from synth_engine.checking.verdicts import Counterexample, Region, Tally, Verdict
from synth_engine.checking.wording import OUT_OF_WORK, ROUNDING, UNDECIDABLE, ranges
from synth_engine.envs import spaces
from synth_engine.envs.episodes import AnyPolicy
from synth_engine.envs.policy import label
from synth_engine.envs.task import Task
from synth_engine.model.model import Model

_SAMPLES, _ORACLE_SAMPLES = 100_000, 10_000
_PROOF_WORK, _SHARE_WORK = 100_000_000, 4_000_000
_COUNTEREXAMPLES = 64
# Memory that stays within this from step to step is known to be a number.
_LARGEST_CELL, _HEADROOM = 1e60, 1e-9
_WHAT = "sampled observations"


def observation_domain(task: Task) -> Domain:
    names = {each.source: each.name for each in task.signature.inputs if not each.digit}
    columns = zip(*spaces.bounds(task.observation_space), strict=True)
    whole = spaces.whole_columns(task.observation_space)
    return Domain(
        [
            Side(names.get(k, "observation"), low, high, "whole" if whole[k] else "even")
            for k, (low, high) in enumerate(columns)
        ]
    )


def as_observed(task: Task, points: Array) -> Array:
    """The nearest rows that the environment could give."""
    rows = np.where(spaces.whole_columns(task.observation_space), np.rint(points), points)
    for leaf in spaces.leaves(task.observation_space):
        if leaf.space.dtype.kind == "f":
            rows[:, leaf.columns] = rows[:, leaf.columns].astype(leaf.space.dtype)
    return rows


def first_actions(policy: AnyPolicy, observations: Array) -> Array:
    """What the policy answers if each row starts an episode."""
    with np.errstate(all="ignore"):
        actions = label(policy, observations, np.ones(len(observations), np.int64))
    return np.reshape(actions, (len(observations), -1))


def check_everywhere(
    controller: Controller,
    requirement: Requirement,
    budget: Budget,
    rng: np.random.Generator,
    oracle: AnyPolicy | None = None,
    in_full: bool = True,
) -> Verdict:
    task = controller.task
    domain = observation_domain(task)
    margins_at = partial(_margins, task, controller.policy, requirement)
    try:
        (claim, used), why = _claim(controller, requirement, domain), ""
    except NoProof as reason:
        (claim, used), why = (_hopeless(), []), str(reason)
    prover = Prover(claim, lambda some: margins_at(domain.filled(some, used)), budget)
    samples = domain.sample(rng, budget.scaled(_SAMPLES / max(1, task.columns / 16), 1024))
    margins = margins_at(samples)
    suspects = samples[margins <= 0]
    if not len(suspects):
        while prover.advance(budget.scaled(_PROOF_WORK)) and not len(prover.suspects):
            pass
        suspects = domain.filled(prover.suspects, used)
    if not (len(suspects) or prover.is_complete):
        points, lowest = lowest_points(domain, margins_at, samples, margins, rng)
        suspects = points[lowest <= 0]
    found = Verdict(requirement.text, "tested", _assumptions(claim.domain, controller))
    if oracle is not None:
        tried = _margins(task, oracle, requirement, samples[-_ORACLE_SAMPLES:])
        found = replace(found, oracle=Tally(len(tried), int(np.sum(tried <= 0)), _WHAT))
    if prover.is_complete and not len(suspects):
        return replace(found, verdict="proved")
    tests, region = (Tally(len(samples), int(np.sum(margins <= 0)), _WHAT),), None
    if in_full:
        region = _over_states(controller, requirement, _region(prover), budget)
    if len(suspects):
        examples = _counterexamples(controller, requirement, suspects, margins_at(suspects))
        return replace(
            found, verdict="refuted", counterexamples=examples, tests=tests, region=region
        )
    if controller.program.has_memory:
        why = why or "It could not be shown for all that the memory may hold. Use always."
    why = why or (UNDECIDABLE if len(prover.lost) else OUT_OF_WORK)
    return replace(found, tests=tests, why_no_proof=why, region=region)


def _margins(task: Task, policy: AnyPolicy, requirement: Requirement, points: Array) -> Array:
    rows = as_observed(task, points)
    return on_observations(task, requirement, rows, first_actions(policy, rows))


def _claim(
    controller: Controller, requirement: Requirement, domain: Domain, model: Model | None = None
) -> tuple[Claim, list[int]]:
    """The claim over the sides that matter, and which those are. A model's sides are its state."""
    xp = Circuit()
    observation = sides = [xp.input() for _ in domain.sides]
    if model and model.view:
        with xp.any_precision():
            shown = model.view.run(xp, sides, (), [*map(xp.constant, model.defaults)])
        observation = list(map(xp.single, shown.observation))
    cells = [xp.input() for _ in controller.program.cells]
    actions, next_cells = controller.act(xp, observation, cells)
    arguments = requirement.arguments(xp, controller.inputs(xp, observation), actions)
    condition = requirement.condition
    [holds], _ = condition.results(condition.values(xp, arguments, constant=xp.constant))
    held = _memory_bounds(xp, controller, domain, observation, cells, next_cells)
    read = xp.reads([holds])
    used = [k for k, value in enumerate(sides) if value.at in read]
    late, outputs = xp.input(), [~(holds > 0.5), xp.constant(1)]
    tape = xp.tape([*(sides[k] for k in used), late], outputs, held)
    return Claim(Domain([domain.sides[k] for k in used]), tape, _hopeless().step), used


def _hopeless() -> Claim:
    """A claim that fails at every moment."""
    xp = Circuit()
    tape = xp.tape([xp.input()], [xp.constant(1)] * 2)
    return Claim(Domain([]), tape, tape)


def _memory_bounds(
    xp: Circuit,
    controller: Controller,
    domain: Domain,
    observation: Sequence[Value],
    cells: Sequence[Value],
    next_cells: Sequence[Value],
) -> dict[int, tuple[float, float]]:
    """Bounds on each cell after any history of observations; NaN where there are none."""
    if not cells:
        return {}
    starts = enclosure(xp.tape(observation, controller.first_cells(xp, observation)), domain.box)

    def held(bounds: Array) -> dict[int, tuple[float, float]]:
        return {cell.at: tuple(pair) for cell, pair in zip(cells, bounds.T, strict=True)}

    def reached(bounds: Array) -> Array:
        # As inputs, cells get symbols, and so cancel in `cell + share * (new - cell)`.
        known = np.flatnonzero(np.isfinite(bounds).all(axis=0))
        tape = xp.tape(
            [*(cells[k] for k in known.tolist()), *observation], next_cells, held(bounds)
        )
        after = enclosure(tape, np.c_[bounds[:, known], domain.box])
        return np.array([np.minimum(starts[0], after[0]), np.maximum(starts[1], after[1])])

    # Suppose that each keeps to its first range; if it may leave that, to a vast one; then to none.
    signs, bounds = np.array([[-1.0], [1.0]]), starts.copy()
    bounds += signs * _HEADROOM * np.abs(starts).max(axis=0)
    bounds[:, ~np.all(np.abs(bounds) < _LARGEST_CELL, axis=0)] = np.nan
    while (leaves := ~np.all(signs * reached(bounds) <= signs * bounds, axis=0)).any():
        if np.isnan(bounds[:, leaves]).all():
            break
        was_narrow = np.abs(bounds).max(axis=0) < _LARGEST_CELL
        bounds[:, leaves] = np.where(was_narrow, signs * _LARGEST_CELL, np.nan)[:, leaves]
    for _ in cells:
        bounds = reached(bounds)
    return held(bounds)


def _assumptions(domain: Domain, controller: Controller) -> tuple[str, ...]:
    box = f"with {ranges(domain.sides)}" if domain.sides else "at all"
    memory = ", after any such history" if controller.program.has_memory else ""
    return f"Every observation {box}{memory}. It needs no model.", ROUNDING


def _region(prover: Prover) -> Region | None:
    while prover.advance(prover.budget.scaled(_SHARE_WORK)):
        pass
    return region_of([prover], [Shown(side.name, k) for k, side in enumerate(prover.domain.sides)])


def _over_states(
    controller: Controller, requirement: Requirement, region: Region | None, budget: Budget
) -> Region | None:
    """The region, with boxes over θ in place of cos θ and sin θ, as heatmaps are drawn."""
    from synth_engine.model.compiling import model_of

    if region is None or controller.program.has_memory:
        return region
    task = controller.task
    if not ((model := model_of(task)) and model.view and model.inverse) or model.view.draws:
        return region
    if set(region.names) <= {variable.name for variable in model.variables}:
        return region
    domain = Domain([Side(each.name, each.low, each.high) for each in model.variables])
    claim, used = _claim(controller, requirement, domain, model)

    def probe(some: Array) -> Array:
        seen = model.observe(domain.filled(some, used))
        return _margins(task, controller.policy, requirement, seen)

    drawn = _region(Prover(claim, probe, budget))
    return replace(drawn, share=region.share) if drawn else region


def _counterexamples(
    controller: Controller, requirement: Requirement, points: Array, margins: Array
) -> tuple[Counterexample, ...]:
    """The worst failure at a moderate observation, and others from all over."""
    task = controller.task
    worst = np.lexsort([margins, np.abs(points).max(axis=1) > 1e6])[0]
    rows = as_observed(task, np.r_[points[[worst]], np.delete(points, worst, 0)][:_COUNTEREXAMPLES])
    inputs, actions = task.inputs(rows), first_actions(controller.policy, rows)
    arguments = requirement.arguments(np, inputs.T, actions.T)
    names = {k: task.signature.inputs[k].name for k in controller.program.inputs}
    return tuple(
        Counterexample(
            tuple(row.tolist()),
            {name: float(inputs[at, k]) for k, name in names.items()}
            | as_values(requirement, arguments, at),
        )
        for at, row in enumerate(rows)
    )
