"""Small environments for the tests of the reader."""

import importlib.util
import itertools
import sys

import gymnasium as gym
import numpy as np

from synth_engine.envs.task import make_task, task_of
from synth_engine.model.compiling import model_of
from tests.services import ROOT, shared_file

_numbers = itertools.count()


class Plant(gym.Env):
    """A subclass gives `start`, and `move`, which returns the reward."""

    observation_space = gym.spaces.Box(-np.inf, np.inf, (1,))
    action_space = gym.spaces.Box(-1, 1, (1,))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.x = self.np_random.uniform(-1, 1)
        self.start()
        return np.array([self.x], np.float32), {}

    def start(self):
        pass

    def step(self, action):
        self.x = 0.8 * self.x + 0.5 * float(action[0])
        reward = self.move(float(action[0]))
        return np.array([self.x], np.float32), reward, False, False, {}


def task_for(make, steps=40):
    def factory(**keywords):
        return gym.wrappers.TimeLimit(make(**keywords), steps)

    return task_of("Test-v0", factory, key=f"test of models {next(_numbers)}")


def compiled(task):
    model = model_of(task)
    assert model, str(model)
    return model


def known_task(env_id, **kwargs):
    """Also of the example, the shared plants and other people's packages, where they are here."""
    packages = {"popgym": "popgym", "cardiosim": "cardiosim", "or_gym": "or_gym_inventory"}
    packages["CartPoleSwingUp"] = "gymnasium_cartpole_swingup"
    if env_id not in gym.registry:
        for prefix, package in packages.items():
            if env_id.startswith(prefix):
                importlib.import_module(package)
        if env_id == "WaterTank-v0":
            _run(ROOT / "examples/water-tank/water_tank.py")
        elif env_id.startswith(("House", "Motor")):
            _run(shared_file("bench/plants.py"))
    return make_task(env_id, kwargs)


def _run(path):
    spec = importlib.util.spec_from_file_location(path.stem, path)
    sys.modules[path.stem] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules[path.stem])


def swaying(observations):
    """A policy for `Plant` that visits both signs."""
    return np.sin(7 * observations[:, :1] + 1)
