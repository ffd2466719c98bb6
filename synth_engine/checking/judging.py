"""Where a requirement fails on given observations, or in episodes that Gymnasium has played.

A *margin* is above zero where the requirement holds, and the larger, the more safely it does.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from synth_engine.arrays import Array
from synth_engine.checking.circuits import CERTAIN
from synth_engine.checking.requirements import Requirement
from synth_engine.checking.verdicts import Counterexample
from synth_engine.envs.episodes import AnyPolicy, Episodes
from synth_engine.envs.policy import has_memory, label
from synth_engine.envs.scenarios import Scenario, as_scenarios
from synth_engine.envs.task import Task

_SLIGHT = 1e-300


def signed(holds: Array, margins: Array) -> Array:
    """Margins whose sign agrees with `holds` even on a boundary, and where a value is NaN."""
    return np.where(holds, np.fmax(margins, _SLIGHT), np.fmin(margins, 0.0))


def with_time_to_spare(met: Array, margins: Array, spare_steps: Array) -> Array:
    """For `within`: an episode that just meets the condition is safe if it did so early."""
    return signed(met, np.where(met, spare_steps + 0.5 + np.arctan(margins) / np.pi, margins))


def on_observations(
    task: Task, requirement: Requirement, observations: Array, actions: Array
) -> Array:
    """The margin of an `everywhere` requirement on each row, with actions as `step` takes them."""
    taken = np.reshape(actions, (len(observations), -1)).astype(task.action_type)
    arguments = requirement.arguments(np, task.inputs(observations).T, taken.T)
    return signed(*requirement.at_moments(arguments, len(observations)))


def as_values(requirement: Requirement, arguments: Mapping[int, Any], row: int) -> dict[str, float]:
    return {
        requirement.columns[index].name: float(np.nan_to_num(values[row]))
        for index, values in arguments.items()
    }


@dataclass(frozen=True)
class Judgement:
    """One margin for each episode and, where that is not above zero, how it failed."""

    margins: Array
    counterexamples: dict[int, Counterexample]

    @property
    def failed(self) -> Array:
        return self.margins <= 0


def on_episodes(
    task: Task,
    requirement: Requirement,
    policy: AnyPolicy,
    scenarios: Sequence[int | Scenario],
    episodes: Episodes,
) -> Judgement:
    """Judge what `play(task, policy, scenarios, detail=True)` gave.

    `everywhere` is judged like `always`. An episode that ends early stays as it ended, so falling
    over does not excuse it from `after`.
    """
    listed, lengths, skipped = as_scenarios(scenarios), episodes.lengths, requirement.first_moment
    moments = np.concatenate([np.arange(length + 1) for length in lengths])
    judged, last = moments >= skipped, moments == np.repeat(lengths, lengths + 1)
    observations = np.concatenate([detail.observations for detail in episodes.details])[judged]
    actions = np.empty((len(moments), task.signature.output.width))
    if requirement.reads_actions:
        actions[~last] = episodes.actions.reshape(-1, actions.shape[1])
        actions[last] = _last_answers(task, policy, listed, episodes)
    terminated = 1.0 * (last & np.repeat(episodes.terminated, lengths + 1))
    info = {key: _info(episodes, key) for key in requirement.info_keys}
    inputs, moments, last = task.inputs(observations), moments[judged], last[judged]
    arguments = requirement.arguments(np, inputs.T, actions[judged].T, terminated[judged], info)
    margins = signed(*requirement.at_moments(arguments, len(moments), moments == skipped))
    firsts, found, examples = np.flatnonzero(moments == skipped), np.empty(len(lengths)), {}
    for episode, own in enumerate(np.split(margins, firsts[1:])):
        found[episode], row = _judge(requirement, own, skipped)
        if found[episode] <= 0:
            row += firsts[episode]
            seen = tuple(np.nan_to_num(observations[row].astype(np.float64)).tolist())
            values = as_values(requirement, arguments, row)
            rows = slice(firsts[episode], firsts[episode] + len(own))
            history = {requirement.columns[k].name: each[rows] for k, each in arguments.items()}
            step, steps = int(moments[row]), int(lengths[episode])
            examples[episode] = Counterexample(
                seen, values, listed[episode], step, {}, history, steps
            )
    return Judgement(found, examples)


def _judge(requirement: Requirement, margins: Array, skipped: int) -> tuple[float, int]:
    """An episode's margin from those of its moments, and the row at which a failure is plain."""
    deadline = requirement.steps - skipped
    if requirement.form != "within":
        start = min(max(deadline, 0), len(margins) - 1)
        return margins[start:].min(), start + int(np.argmax(margins[start:] <= 0))
    in_time = margins[: deadline + 1]
    if not np.any(in_time > 0):
        return in_time.max(initial=-CERTAIN), max(len(in_time) - 1, 0)
    row = int(np.argmax(in_time > 0))
    return float(with_time_to_spare(np.array(True), in_time[row], np.array(deadline - row))), row


def _info(episodes: Episodes, name: str) -> Array:
    """A number that a step leaves out counts as 0."""
    pairs = zip(episodes.details, episodes.lengths, strict=True)
    values = np.concatenate([each.info.get(name, np.zeros(length)) for each, length in pairs])
    return np.where(np.isnan(values), 0.0, values)


def _last_answers(
    task: Task, policy: AnyPolicy, scenarios: Sequence[Scenario], episodes: Episodes
) -> Array:
    """What the policy would do at each episode's last observation."""
    rows = np.array([detail.observations[-1] for detail in episodes.details], np.float64)
    for row, scenario, length in zip(rows, scenarios, episodes.lengths, strict=True):
        if any(scenario.noise):
            row += scenario.sensor_errors(length + 1)[-1]
    lengths = np.ones(len(rows), np.int64)
    if has_memory(policy):
        history = episodes.observations.astype(np.float64)
        rows, lengths = np.insert(history, episodes.lengths.cumsum(), rows, 0), episodes.lengths + 1
    answers = np.reshape(label(policy, rows, lengths), (len(rows), -1))
    return answers[lengths.cumsum() - 1].astype(task.action_type)
