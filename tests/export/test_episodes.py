from copy import deepcopy
from functools import partial

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.spaces import Box, Dict, Discrete, MultiBinary, MultiDiscrete, Tuple

from synth_engine.envs.episodes import play
from synth_engine.envs.policy import ProgramPolicy
from synth_engine.envs.task import make_task, task_of
from synth_engine.export.arithmetic import Arithmetic, ExportedPolicy
from synth_engine.export.options import Options
from synth_engine.export.python import python_source
from synth_engine.language.parsing import parse
from tests.export.programs import load_python

PROGRAMS = {
    "Pendulum-v1": "(if (gt x1 0.6) (sub (mul -6 x2) x3) (mul 0.3 x3))",
    "CartPole-v1": "(if (gt (add x3 x4) 0) a1 a0)",
    "MountainCarContinuous-v0": "(mul 30 x2)",
    "LunarLanderContinuous-v3": "(tuple (mul -3 x4) (add x5 x6))",
    "Taxi-v4": "(if (gt x1 x2) a1 (if (gt x3 x4) a4 a0))",
}


@pytest.mark.parametrize("env_id", PROGRAMS)
def test_exported_python_earns_in_gymnasium_what_the_engine_reports(env_id):
    task, term, seeds = make_task(env_id), parse(PROGRAMS[env_id]), range(4)
    policy = load_python(python_source(term, task.signature), "policy")
    env, returns = gym.make(env_id), []
    for seed in seeds:
        (observation, _), done = env.reset(seed=seed), False
        returns.append(0.0)
        while not done:
            observation, reward, terminated, truncated, _ = env.step(policy(observation))
            returns[-1] += reward
            done = terminated or truncated
    assert returns == pytest.approx(play(task, ProgramPolicy(task, term), seeds).returns, abs=1e-9)


class Plant(gym.Env):
    """Shows samples of any space, and rewards the sum of the action."""

    def __init__(self, observation_space, action_space):
        self.observation_space, self.action_space = deepcopy(observation_space), action_space

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self.observation_space.seed(seed)
        return self.observation_space.sample(), {}

    def step(self, action):
        assert self.action_space.contains(action), repr(action)
        return self.observation_space.sample(), float(np.sum(action)), False, False, {}


NESTED = Dict(
    {
        'the "room"': Box(-3, 3, (2,)),
        "mode": Discrete(3, start=1),
        "more": Tuple((Box(0, 1, ()), MultiBinary(2))),
    }
)


@pytest.mark.parametrize(
    ("observations", "actions", "text"),
    [
        (NESTED, Box(-0.4, 0.4, (2,)), "(tuple (sub x1 (add x2 x3)) (add (mul x4 x5) x6))"),
        (Box(-3, 3, (2, 3)), MultiDiscrete([3, 30], start=[1, 0]), "(tuple x2 (mul 9 x6))"),
        (Box(-3, 3, (2,)), MultiBinary(2), "(tuple (delta x1) (total x2))"),
        (Box(-3, 3, (2,)), Box(0, 5, (2, 2), np.int32), "(tuple x1 x2 2.5 (mul 4 x1))"),
        (Box(-3, 3, (2,)), Box(-1, 1, ()), "x2"),
        (MultiDiscrete([4, 5]), Discrete(31, start=2), "(mul x1 (smooth (mul 3 x2) 0.5))"),
    ],
)
def test_exports_take_and_give_what_the_environment_does(observations, actions, text):
    factory, term = partial(Plant, observations, actions), parse(text)
    task = task_of("Plant", factory, horizon=20, key=text)
    policy, env, returns = load_python(python_source(term, task.signature), "policy"), factory(), []
    for seed in range(2):
        (observation, _), rewards = env.reset(seed=seed), []
        getattr(policy, "reset", list)()
        for _ in range(20):
            observation, reward, *_ = env.step(policy(observation))
            rewards.append(reward)
        returns.append(sum(rewards))
    single = ExportedPolicy(Arithmetic(term, task.signature, None, Options("float")), task.inputs)
    for engine in (ProgramPolicy(task, term), single):
        assert returns == pytest.approx(play(task, engine, range(2)).returns, abs=1e-5)
