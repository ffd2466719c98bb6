"""Compares a model with the real environment, step by step and with the very same draws."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np

from synth_engine.arrays import Array
from synth_engine.envs import making, spaces, watch
from synth_engine.envs.attributes import numbers_in
from synth_engine.envs.policy import Policy, PolicyWithMemory, start
from synth_engine.envs.scenarios import Scenario
from synth_engine.envs.stepping import isolated, open_episode
from synth_engine.envs.task import Task
from synth_engine.model.access import read_parameters, read_state
from synth_engine.model.code import Code
from synth_engine.model.model import Model, Refusal
from synth_engine.model.operations import NUMPY
from synth_engine.model.paths import spelled
from synth_engine.model.replaying import Snapshot, replayed, snapshot

# Environments compute partly in float32. A result may be off by this share of its usual size,
# beyond what nudging the inputs by a few such roundings does to it.
TOLERANCE, _NUDGE, _NUDGES = 2e-6, 4e-7, 24
# Of a step's usual change, unless that is no more than rounding in double precision.
_LOST_SHARE, _NOTHING = 0.1, 1e-11
_SINGLE = SimpleNamespace(**vars(NUMPY) | {"constant": np.float32})
AnyPolicy = Policy | PolicyWithMemory


class Steps(NamedTuple):
    """Real steps, one to a row."""

    states: Array
    actions: Array
    parameters: Array
    snapshots: list[Snapshot]
    # The columns of `_table`. NaN where there is nothing to compare.
    results: Array
    # The seed of each row's episode, and its step in that.
    moments: list[tuple[int, int]]


def real_steps(
    task: Task,
    model: Model,
    episodes: Iterable[tuple[AnyPolicy, Scenario, int]],
    starts: str = "gymnasium",
) -> Steps:
    """Play each policy on its scenario, less any noise or delay, for at most so many steps."""
    states, actions, snapshots, results, moments = [], [], [], [], []
    parameters: list[Array] = []
    names, first = list(model.step.outputs.info), np.zeros(1, int)
    for policy, scenario, most in episodes:
        actor = start(policy, 1)
        with open_episode(task, replace(scenario, noise=(), delay=0), starts) as episode:
            state = read_state(model, episode.env)
            values = read_parameters(model, episode.env) if scenario.parameters else model.defaults
            while not episode.done and episode.steps < most:
                actions.append(
                    task.typed(np.asarray(actor(episode.observation[None], first))).ravel()
                )
                states.append(state)
                snapshots.append(snapshot(model.step, episode.env))
                parameters.append(values)
                moments.append((scenario.seed, episode.steps + 1))
                episode.step(actions[-1])
                state, info = (
                    read_state(model, episode.env),
                    numbers_in(episode.info) if names else {},
                )
                is_open = episode.terminated or episode.steps >= task.step_limit
                ends = episode.reward, episode.terminated, np.nan if is_open else episode.done
                # No step reads what the last one leaves. A form that is not known must not agree.
                after = state * np.nan if episode.terminated else np.nan_to_num(state, nan=-1.0)
                numbers = [info.get(name, np.nan) for name in names]
                results.append(np.concatenate([after, episode.observation, ends, numbers]))
    return Steps(
        np.array(states),
        np.array(actions, np.float64),
        np.array(parameters),
        snapshots,
        np.array(results),
        moments,
    )


def compare_steps(model: Model, steps: Steps) -> Refusal | None:
    code, inputs = model.step, [steps.states, steps.actions, steps.parameters]
    named = dict(zip(("state", "action", "parameter"), (part.T for part in inputs), strict=True))
    draws = replayed(code, named, steps.snapshots)
    given = code.on_rows(len(draws), *inputs, draws)
    if given.undefined.any():
        row = int(given.undefined.argmax())
        order = range(len(code.nodes))
        with np.errstate(all="ignore"):
            values = code.evaluate(NUMPY, named | {"draw": draws.T}, order)
        for node, cause, location in code.faults:
            if np.full(len(draws), values[node])[row]:
                return Refusal(cause, *location)
    if (wrong := _first_wrong(code, [*inputs, draws], steps.results)) is None:
        return None
    row, column, ours = wrong
    labels = [spelled(variable.path) for variable in model.variables]
    labels += [f"observation {k}" for k in range(len(code.outputs.observation))]
    labels += [
        "the reward",
        "terminated",
        "truncated",
        *(f"info[{name!r}]" for name in code.outputs.info),
    ]
    node = _nodes(code)[column]
    seed, step = steps.moments[row]
    return Refusal(
        f"at step {step} of the episode of seed {seed}, {labels[column]} is "
        f"{steps.results[row, column]:.7g}, but {ours:.7g} as the source was read",
        *(code.origins[node] if code.nodes[node].operands else model.location),
    )


def lost_in_single_precision(model: Model, steps: Steps) -> Refusal | None:
    """Searches play in float32, where a clock at 1.7e9 seconds would stand still."""
    code, rows = model.step, len(steps.states)
    draws = code.sample_draws(np.random.default_rng(0), rows)
    inputs = steps.states, steps.actions, steps.parameters, draws
    exact: Any = code.on_rows(rows, *inputs)
    with np.errstate(all="ignore"):
        rough = code.run(_SINGLE, *[list(part.T.astype(np.float32)) for part in inputs])
    outputs = code.outputs
    changes = [("the reward", outputs.reward, exact.reward, rough.reward)]
    for k in model.axes:
        before, label = steps.states[:, k], spelled(model.variables[k].path)
        moves = exact.state[:, k] - before, rough.state[k] - before.astype(np.float32)
        changes.append((label, outputs.state[k], *moves))
    for label, node, true, rounded in reversed(changes):
        if np.median(np.abs(rounded - true)) > _LOST_SHARE * np.abs(true).mean() > _NOTHING:
            where = code.origins[node] if code.nodes[node].operands else model.location
            return Refusal(f"{label} needs more digits than single precision has", *where)
    return None


def resets_agree(task: Task, model: Model, seeds: Sequence[int]) -> bool:
    code, snapshots, results = model.reset, [], []
    assert code is not None
    with isolated(task), watch.inside(f"{task.env_id} failed to start an episode"):
        for seed in seeds:
            with new_environment(task, seed) as env:
                snapshots.append(snapshot(code, env, seed))
                seen = spaces.flatten(task.observation_space, env.reset(seed=seed)[0])
                state = np.nan_to_num(read_state(model, env), nan=-1.0)
                results.append(np.concatenate([state, seen, [np.nan] * 3]))
    nothing, draws = (
        np.empty((len(seeds), 0)),
        replayed(code, {"parameter": model.defaults}, snapshots),
    )
    inputs = [nothing, nothing, model.defaults, draws]
    return _first_wrong(code, inputs, np.array(results)) is None


def new_environment(task: Task, seed: int) -> Any:
    """As an episode makes it. Hold `isolated(task)` meanwhile."""
    if not task.reusable:
        making.seed_global_generators(seed)
    return task.factory()


def _nodes(code: Code) -> list[int]:
    outputs = code.outputs
    return [*outputs.state, *outputs.observation, *outputs[2:5], *outputs.info.values()]


def _table(code: Code, rows: int, inputs: Sequence[Array]) -> Array:
    given = code.on_rows(rows, *inputs)
    return np.column_stack([*given[:5], *given.info.values()])


def _first_wrong(code: Code, inputs: Sequence[Array], real: Array) -> tuple[int, int, float] | None:
    """The row and the column of the first result that disagrees, and the model's value there."""
    ours = _table(code, len(real), inputs)
    sizes = np.where(np.isfinite(real), np.abs(real), 0.0).max(axis=0)
    slack = TOLERANCE * sizes + 1e-12

    def outside(low: Array, high: Array, wanted: Array) -> Array:
        return ~(((low - slack <= wanted) & (wanted <= high + slack)) | np.isnan(wanted))

    rows = np.flatnonzero(outside(ours, ours, real).any(axis=1))
    if not len(rows):
        return None
    # Rounding may tip a comparison, or be magnified. Then the truth is among nearby results.
    rng = np.random.default_rng(0)
    nudged = []
    for part in inputs:
        values = np.repeat(
            part[rows] if part.ndim > 1 else np.tile(part, (len(rows), 1)), _NUDGES, 0
        )
        is_kept = values == np.rint(values)
        nudged.append(
            values * np.where(is_kept, 1.0, 1 + _NUDGE * rng.uniform(-1, 1, values.shape))
        )
    near = _table(code, len(rows) * _NUDGES, nudged).reshape(len(rows), _NUDGES, -1)
    near = np.concatenate([near, ours[rows, None]], axis=1)
    wrong = np.argwhere(outside(np.fmin.reduce(near, 1), np.fmax.reduce(near, 1), real[rows]))
    if not len(wrong):
        return None
    row, column = int(rows[wrong[0, 0]]), int(wrong[0, 1])
    return row, column, float(ours[row, column])


def wandering(task: Task, seed: int, patience: int, extreme: bool) -> Callable[[Array], Array]:
    """A random policy that keeps each action for about `patience` steps."""
    rng, (low, high) = np.random.default_rng(seed), spaces.bounds(task.action_space)
    whole = spaces.whole_columns(task.action_space)
    low = np.where(np.isfinite(low), low, np.minimum(high, 1.0) - 2)
    high = np.where(np.isfinite(high), high, low + 2)
    held = [low]

    def act(observations: Array) -> Array:
        if held[0] is low or rng.random() * patience < 1:
            shares = rng.random(len(low))
            shares = np.rint(shares) if extreme else shares
            action = low + shares * (high - low + whole)
            held[0] = np.minimum(np.where(whole, np.floor(action), action), high)
        return held[0][None]

    return act
