"""Starting an episode from a chosen state: that of a model, or a toy-text environment's number."""

from __future__ import annotations

import numpy as np

from synth_engine.analysis.space import Axis, Space, axes_of, check_state, shown_places
from synth_engine.analysis.traces import abilities
from synth_engine.arrays import Array
from synth_engine.envs.scenarios import Scenario
from synth_engine.envs.stepping import open_episode
from synth_engine.errors import PolicyscopeError
from synth_engine.model.access import read_state, scenario_from
from synth_engine.model.compiling import model_of
from synth_engine.model.model import Model


def start_axes(space: Space) -> tuple[Axis, ...]:
    """The variables that a start sets. Where some are hidden, they are not the space's."""
    if space.model or abilities(space.task).is_toy_text:
        return space.axes
    model = _settable_model(space)
    return axes_of(model) if model else ()


def starting_at(space: Space, state: tuple[float, ...], seed: int) -> Scenario:
    task, model = space.task, _settable_model(space)
    if not start_axes(space):
        raise PolicyscopeError(f"{task.env_id} cannot start from a chosen state.")
    if not model:
        observation = space.observations(np.array([space.nearest(state)]))
        if not space.exist(observation)[0]:
            raise PolicyscopeError("No episode can start in that state.")
        return Scenario(seed, (("s", int(observation[0, 0])),), tuple(observation[0]))
    check_state(start_axes(space), state)
    with open_episode(task, seed) as episode:
        row = read_state(model, episode.env)
    row[shown_places(model)] = state
    return scenario_from(model, row, Scenario(seed))


def first_state(space: Space, scenario: Scenario, starts: str) -> Array:
    """Where the scenario starts, along `start_axes`."""
    with open_episode(space.task, scenario, starts) as episode:
        if not space.model and (model := _settable_model(space)):
            return np.asarray(read_state(model, episode.env)[shown_places(model)])
        return np.asarray(space.states(episode.true_observation[None])[0])


def _settable_model(space: Space) -> Model | None:
    """Gymnasium cannot be asked what a state looks like, so the model must know."""
    model = None if abilities(space.task).is_toy_text else model_of(space.task)
    return model if model and model.view else None
