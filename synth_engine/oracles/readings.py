"""The ways in which a network's output can be read as an action."""

from __future__ import annotations

import numpy as np

from synth_engine.arrays import Array
from synth_engine.envs import spaces
from synth_engine.envs.task import Task
from synth_engine.errors import PolicyscopeError
from synth_engine.language.dsl import Dsl
from synth_engine.language.signature import Output
from synth_engine.language.units import units
from synth_engine.oracles import features

CONTINUOUS_READINGS = {
    "scale": "An action in [−1, 1], scaled to the bounds (SAC, TD3)",
    "clip": "An action in the environment's units, clipped to the bounds (PPO, CleanRL)",
    "tanh": "A mean that is squashed by tanh, then scaled to the bounds",
}
DISCRETE_READINGS = {
    "argmax": "A score per action; the highest is taken",
    "index": "The position of the action, counted from 0",
}
READINGS = CONTINUOUS_READINGS | DISCRETE_READINGS
# Under it, an output of −1 is the least action and 1 the greatest.
SCALED = Dsl("", (), scaled_actions=True)


class ReadingError(PolicyscopeError):
    """The reading that was chosen does not suit the network or the task."""


class OutputError(ReadingError):
    """Which of a graph's outputs is the action has to be chosen, or was chosen wrongly."""


def readings_of(task: Task) -> dict[str, str]:
    return DISCRETE_READINGS if features.is_chosen(task.action_space) else CONTINUOUS_READINGS


class Head:
    """From a network's outputs to a task's actions."""

    def __init__(self, task: Task, reading: str, ignores_first_action: bool = False) -> None:
        if reading not in readings_of(task):
            raise ReadingError(
                f"The output cannot be read as {reading!r} on {task.env_id}. "
                f"Choose from {', '.join(readings_of(task))}."
            )
        self.task, self.reading = task, reading
        self.low, self.high = spaces.bounds(task.action_space)
        self.counts = features.option_counts(task.action_space)
        self.first = 0 * self.low if ignores_first_action else self.low
        self.whole = spaces.whole_columns(task.action_space)
        # A network's actions are scaled first, and rounded after.
        real = Output("continuous", ("",) * len(self.low), tuple(self.low), tuple(self.high))
        self.units = units(real, None if reading == "clip" else SCALED)

    def __call__(self, outputs: Array) -> Array:
        if self.reading in CONTINUOUS_READINGS:
            # Any outputs after the means are their log standard deviations.
            means = outputs[:, : len(self.low)]
            actions = self.units.actions(np.tanh(means) if self.reading == "tanh" else means)
            return self.task.typed(np.where(self.whole, np.rint(actions), actions))
        if self.reading == "index":
            positions = np.rint(outputs).clip(0, self.high - self.low)
        elif self.task.discrete:
            positions = outputs.argmax(axis=1)[:, None]
        else:
            positions = features.best_options(outputs, self.counts)
        return self.task.typed(positions + self.first)


def stated_reading(task: Task, chosen: str | None, gives_integers: bool) -> str | None:
    """All that is certain before the sizes are compared: whether the output is an `index`."""
    return (
        "index" if gives_integers or (chosen == "index" and chosen in readings_of(task)) else None
    )


def choose_reading(
    task: Task, chosen: str | None, stated: str | None, outputs: int, ending: str, name: str
) -> str:
    """The reading of a network whose size fits the task. `ending` names its last operation."""
    counts = features.option_counts(task.action_space)
    if not features.is_chosen(task.action_space):
        # SAC and TD3 end in tanh and leave the scaling to their library. RLlib, which gives means
        # and deviations together, learns in [−1, 1] too.
        return chosen or ("scale" if ending == "Tanh" or outputs > len(counts) else "clip")
    # A switch's probability is rounded, where its logit is compared with 0.
    likeliest = stated or ("index" if ending == "Sigmoid" and not counts.any() else "argmax")
    if chosen and chosen != likeliest and counts.any():
        raise ReadingError(f"The output of {name} can only be read as {likeliest!r}.")
    return chosen or likeliest
