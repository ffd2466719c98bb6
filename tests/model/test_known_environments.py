"""Gymnasium's, the example's and other people's environments, against Gymnasium."""

import pickle

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from synth_engine.envs.episodes import play
from synth_engine.envs.scenarios import Scenario
from synth_engine.envs.stepping import open_episode
from synth_engine.envs.task import as_task, make_task
from synth_engine.model.access import read_parameters, scenario_from
from synth_engine.model.comparing import wandering
from synth_engine.model.compiling import recheck
from synth_engine.model.simulating import simulate
from synth_engine.model.starts import starts_of
from synth_engine.rollout.describing import describe
from tests.model.making import compiled, known_task
from tests.model.playing import rollout_of

CLASSIC = ["Pendulum-v1", "CartPole-v1", "MountainCar-v0", "MountainCarContinuous-v0", "Acrobot-v1"]
OTHERS = [
    "WaterTank-v0",
    *(
        pytest.param(env_id, marks=pytest.mark.published)
        for env_id in ("House-v0", "HouseScaled-v0", "HouseDict-v0", "Motor-v0")
    ),
    *("CartPoleSwingUp-v0", "cardiosim/AntiarrhythmicDosing-v0", "or_gym_inventory/Newsvendor-v0"),
    *(
        f"popgym-{kind}CartPoleEasy-v0"
        for kind in ("PositionOnly", "NoisyPositionOnly", "VelocityOnly")
    ),
    *(f"popgym-{kind}PendulumEasy-v0" for kind in ("PositionOnly", "NoisyPositionOnly")),
]
ARGUMENTS = [("Pendulum-v1", {"g": 1.6}), ("CartPole-v1", {"sutton_barto_reward": True})]


@pytest.mark.parametrize(("env_id", "kwargs"), [(each, {}) for each in CLASSIC] + ARGUMENTS)
@settings(max_examples=60)
@given(seed=st.integers(0, 2**32 - 1))
def test_a_step_from_any_state_is_gymnasiums(env_id, kwargs, seed):
    task, rng = make_task(env_id, kwargs), np.random.default_rng(seed)
    model, env = compiled(task), gym.make(env_id, **kwargs).unwrapped
    env.reset(seed=0)
    env.action_space.seed(seed)
    env.state = np.array(
        [rng.uniform(model.variables[k].low, model.variables[k].high) for k in model.axes]
    )
    action = env.action_space.sample()
    ours = model.advance(np.array([[*env.state, 0]]), np.ravel(action))
    observation, reward, terminated, _, _ = env.step(action)
    assert ours.observation[0] == pytest.approx(observation, abs=1e-5)
    assert (ours.reward[0], ours.terminated[0]) == (pytest.approx(reward, abs=1e-5), terminated)


@pytest.mark.parametrize("env_id", OTHERS)
@settings(max_examples=5)
@given(seed=st.integers(0, 999_999), patience=st.integers(1, 30), extreme=st.booleans())
def test_every_step_of_an_episode_is_gymnasiums(env_id, seed, patience, extreme):
    task = known_task(env_id)
    assert compiled(task).reset
    refusal = recheck(task, [wandering(task, seed, patience, extreme)], [seed])
    assert refusal is None, str(refusal)


@pytest.mark.parametrize("env_id", CLASSIC + OTHERS)
def test_native_episodes_earn_what_gymnasiums_do(env_id):
    task = known_task(env_id, max_episode_steps=30)
    action = wandering(task, 3, 1, False)(None)

    def policy(observations):
        return task.typed(np.repeat(action, len(observations), axis=0))

    real, ours = play(task, policy, range(40)), rollout_of(task).record(policy, np.arange(8))
    for measure in ("returns", "lengths"):
        theirs, own = getattr(real, measure), getattr(ours, measure)
        assert own.mean() == pytest.approx(theirs.mean(), rel=1e-5, abs=4 * own.std() / 6)


def test_an_id_that_is_registered_again_is_played_with_its_own_arguments():
    task = as_task(lambda: gym.make("MountainCar-v0", goal_velocity=0.06), None)
    model, seeds = compiled(task), range(20)

    def pump(seen):
        return np.where(seen[:, 1] > 0, 2, 0)

    ours = simulate(task, model, pump, starts_of(task, model, seeds)).returns
    assert ours.tolist() == play(task, pump, seeds).returns.tolist()
    assert ours.mean() < play(make_task("MountainCar-v0"), pump, seeds).returns.mean() - 10


def test_the_pendulum_is_described_in_its_own_terms():
    task = make_task("Pendulum-v1")
    told, model = describe(task), pickle.loads(pickle.dumps(compiled(task)))
    angle, speed, _ = told["variables"]
    assert (angle["symbol"], angle["periodic"], speed["low"], speed["high"]) == ("θ", True, -8, 8)
    assert {"name": "g", "value": 10.0} in told["parameters"]
    assert model.drawing == "pendulum"
    assert model.state_of(np.array([[0.0, -1.0, 3.0]]))[0, :2] == pytest.approx([-np.pi / 2, 3])


def test_a_parameter_is_varied_without_compiling_again():
    task = make_task("Pendulum-v1")
    model, moon = compiled(task), gym.make("Pendulum-v1", g=1.6).unwrapped
    moon.state = np.array([1.0, 0.5])
    values = model.parameter_rows({"g": 1.6}, 1)
    ours = model.advance(np.array([[1.0, 0.5, 0]]), np.ones(1), values)
    assert ours.observation[0] == pytest.approx(moon.step(np.ones(1))[0])
    with open_episode(task, Scenario(0, parameters={"g": 1.6})) as episode:
        assert read_parameters(model, episode.env).tolist() == values[0].tolist()


def test_gymnasium_starts_from_a_chosen_state():
    task = known_task("WaterTank-v0")
    scenario = scenario_from(compiled(task), np.array([1.0, 0.7, 0]), Scenario(3))
    episode = play(task, lambda seen: np.zeros((1, 1)), [scenario], record=True)
    assert episode.observations[:2] == pytest.approx(np.array([[1.0, 0.7], [0.9, 0.7]]))
