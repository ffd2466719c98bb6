import gymnasium as gym
import numpy as np
import pytest

from synth_engine.analysis.space import space_of
from synth_engine.analysis.starting import start_axes
from synth_engine.analysis.traces import abilities
from synth_engine.envs.task import make_task


class Drift(gym.Env):
    """Its `s` is not the state's number that toy-text environments keep there."""

    observation_space = action_space = gym.spaces.Box(-1, 1, (2,))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.s = np.zeros(2, np.float32)
        return self.s, {}

    def step(self, action):
        return self.s, 0.0, True, False, {}


@pytest.mark.parametrize("env_id", ["Pendulum-v1", "FrozenLake-v1", "CliffWalking-v1", "Taxi-v4"])
def test_classic_and_tabular_tasks_start_anywhere(env_id):
    assert start_axes(space_of(make_task(env_id), np.empty(0)))


def test_an_attribute_called_s_is_not_enough(monkeypatch):
    monkeypatch.setitem(gym.registry, "Drift-v0", gym.envs.registration.EnvSpec("Drift-v0", Drift))
    assert not abilities(make_task("Drift-v0")).is_toy_text
