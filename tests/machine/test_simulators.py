"""Every compiled simulator against Gymnasium."""

import gymnasium as gym
import numpy as np
import pytest

from synth_engine.envs.compiled import program_returns
from synth_engine.envs.episodes import play
from synth_engine.envs.policy import ProgramPolicy
from synth_engine.envs.simulators import SIMULATORS
from synth_engine.envs.task import make_task
from synth_engine.language.parsing import parse
from synth_engine.oracles.loading import EXPERT

PROGRAMS = {
    "Pendulum-v1": EXPERT,
    "CartPole-v1": "(if (gt x3 0) a1 a0)",
    "MountainCar-v0": "(if (gt x2 0) a2 a0)",
    "MountainCarContinuous-v0": "(mul 2 (tanh (mul 50 x2)))",
    "Acrobot-v1": "(if (gt x5 0) a0 a2)",
}
TASKS = [(env_id, {}) for env_id in SIMULATORS] + [
    ("Pendulum-v1", {"g": 6.0}),
    ("CartPole-v1", {"sutton_barto_reward": True}),
    ("MountainCar-v0", {"goal_velocity": 0.03}),
]


@pytest.mark.parametrize(("env_id", "kwargs"), TASKS)
def test_each_step_agrees(env_id, kwargs):
    simulator, env = SIMULATORS[env_id], gym.make(env_id, **kwargs).unwrapped
    parameters, rng = {**simulator.parameters, **kwargs}, np.random.default_rng(0)
    env.action_space.seed(0)
    ended = 0
    for _ in range(600):
        env.reset(seed=0)
        env.state = rng.uniform(simulator.state_low, simulator.state_high)
        if env_id == "Acrobot-v1":
            # At the top speeds one step is so unstable that rounding decides it.
            env.state[2:] /= 3
        action, before = env.action_space.sample(), tuple(env.state[:, None].copy())
        state, reward, terminated = simulator.step(np, before, np.ravel(action) * 1.0, parameters)
        observation, expected_reward, expected_end, _, _ = env.step(action)
        np.testing.assert_allclose(np.ravel(simulator.observe(np, state)), observation, atol=1e-5)
        assert reward[0] == pytest.approx(expected_reward, abs=1e-5)
        assert bool(terminated[0]) == expected_end
        ended += expected_end
    assert ended or env_id == "Pendulum-v1"


@pytest.mark.parametrize(("env_id", "kwargs"), TASKS)
def test_compiled_episodes_earn_gymnasiums_returns(env_id, kwargs):
    task, program = make_task(env_id, kwargs), parse(PROGRAMS[env_id])
    played = play(task, ProgramPolicy(task, program), range(70), record=True)
    firsts = played.observations[[played.rows(episode).start for episode in range(70)]]
    returns = program_returns(task, program, None, task.simulator.state_of(firsts))
    # A threshold met to within float32's rounding may send the odd episode another way.
    assert np.isclose(returns, played.returns, rtol=1e-2, atol=0.3).mean() > 0.9


@pytest.mark.parametrize("env_id", SIMULATORS)
def test_starts_cover_gymnasiums(env_id):
    simulator, env = SIMULATORS[env_id], gym.make(env_id)
    theirs = np.array(simulator.state_of(np.array([env.reset(seed=s)[0] for s in range(500)])))
    ours = np.array(simulator.sample_starts(np.random.default_rng(0), 500))
    for bound in (np.min, np.max):
        gaps = np.abs(bound(ours, axis=1) - bound(theirs, axis=1))
        assert (gaps <= 0.03 * np.ptp(theirs, axis=1)).all()


def test_expert_earns_the_papers_return():
    task = make_task("Pendulum-v1")
    starts = task.simulator.sample_starts(np.random.default_rng(0), 20_000, "paper")
    returns = program_returns(task, parse(EXPERT), None, starts)
    assert returns.mean() == pytest.approx(-211, abs=5)
    assert returns.max() == pytest.approx(-113, abs=5)
