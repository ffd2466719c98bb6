import gymnasium as gym
import pytest

from synth_engine.envs.episodes import play
from synth_engine.envs.policy import ProgramPolicy
from synth_engine.envs.task import make_task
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
