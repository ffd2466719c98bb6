"""An agent acts as in Stable-Baselines3, or is refused: from its file and in memory alike."""

import pickle

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.spaces import Box, Dict, Discrete, MultiBinary, MultiDiscrete
from stable_baselines3.common.vec_env import DummyVecEnv, VecFrameStack, VecNormalize

from synth_engine.envs.task import make_task
from synth_engine.errors import PolicyscopeError
from synth_engine.oracles.importing import import_oracle
from synth_engine.oracles.loading import as_oracle
from synth_engine.oracles.stored import restore, store
from tests.oracles.agents import (
    make_model,
    panel_task,
    played_actions,
    predicted_actions,
    saved,
    with_fields,
)

PENDULUM = make_task("Pendulum-v1", {"max_episode_steps": 12})
READINGS = Box(np.float32([-1, -2, -3]), np.float32([1, 2, 3]))
SENSORS = Dict(room=READINGS, mode=Discrete(3), doors=MultiBinary(2), fans=MultiDiscrete([2, 3]))
FORCE = Box(-5, 5, (2,))
LSTM = {"policy_kwargs": {"lstm_hidden_size": 6, "n_lstm_layers": 2, "net_arch": [5]}}


@pytest.fixture(params=["file", "memory"])
def bring(request, tmp_path):
    """Makes an oracle of a model, with the statistics that are given for it."""

    def bring(model, task, statistics=None, **options):
        if statistics is not None:
            options["normalize"] = tmp_path / "statistics.pkl"
            options["normalize"].write_bytes(pickle.dumps(statistics))
        # As after `load`.
        model.env = model._vec_normalize_env = None
        if request.param == "memory":
            return as_oracle(model, task, **options)
        model.save(tmp_path / "agent.zip")
        return restore(store(as_oracle(tmp_path / "agent.zip", task, **options)), task)

    return bring


def vector(task):
    return DummyVecEnv([task.make_env])


def normalized(env, **options):
    env = VecNormalize(env, training=False, clip_obs=1.5, **options)
    for moments in env.obs_rms.values() if isinstance(env.obs_rms, dict) else [env.obs_rms]:
        moments.mean += np.linspace(-0.5, 0.7, len(moments.mean))
        moments.var *= 0.6
    return env


def assert_same(oracle, task, model, env):
    expected = predicted_actions(model, env)
    assert len(np.unique(expected)) > 1
    np.testing.assert_allclose(played_actions(task, oracle), expected, atol=2e-3)


@pytest.mark.parametrize(
    ("algorithm", "policy", "observations", "actions", "options"),
    [
        ("PPO", "MultiInputPolicy", SENSORS, MultiDiscrete([4, 2, 3]), {}),
        ("SAC", "MultiInputPolicy", SENSORS, FORCE, {"policy_kwargs": {"net_arch": [4]}}),
        ("DQN", "MultiInputPolicy", SENSORS, Discrete(4), {}),
        ("A2C", "MlpPolicy", READINGS, MultiBinary(3), {}),
        ("PPO", "MlpPolicy", MultiDiscrete([3, 4]), FORCE, {}),
        ("PPO", "MlpPolicy", Box(-1, 1, (2, 3)), Box(-5, 5, (2, 2)), {}),
        ("PPO", "MlpPolicy", READINGS, Discrete(3, start=-1), {}),
        ("PPO", "MlpPolicy", READINGS, MultiDiscrete([3, 3], start=[1, 5]), {}),
        ("RecurrentPPO", "MlpLstmPolicy", READINGS, FORCE, LSTM),
        ("RecurrentPPO", "MlpLstmPolicy", Discrete(5), FORCE, LSTM),
        ("RecurrentPPO", "MultiInputLstmPolicy", Dict(a=READINGS, b=FORCE), FORCE, LSTM),
    ],
)
def test_spaces_and_memory(bring, algorithm, policy, observations, actions, options):
    task = panel_task(observations, actions)
    model = make_model(algorithm, vector(task), policy, **options)
    assert_same(bring(model, task), task, model, vector(task))


def test_statistics_are_by_key(bring):
    task = panel_task(Dict(a=READINGS, b=Discrete(3), c=READINGS, d=FORCE), FORCE)
    env = normalized(vector(task), norm_obs_keys=["d", "a"])
    model = make_model("PPO", env, "MultiInputPolicy")
    model._setup_learn(1)
    with pytest.raises(PolicyscopeError, match="trained with VecNormalize"):
        bring(model, task)
    assert_same(bring(model, task, env), task, model, env)


def test_a_model_in_memory_keeps_its_statistics_or_takes_them_as_an_object():
    env = normalized(vector(PENDULUM))
    model = make_model("PPO", env)
    assert_same(as_oracle(model, PENDULUM), PENDULUM, model, env)
    model.env = None
    assert_same(as_oracle(model, PENDULUM, normalize=env), PENDULUM, model, env)


def test_an_agent_of_flattened_observations_fits_the_structured_ones(bring):
    task = panel_task(SENSORS, FORCE)
    env = DummyVecEnv([lambda: gym.wrappers.FlattenObservation(task.make_env())])
    model = make_model("PPO", env)
    assert_same(bring(model, task), task, model, env)


@pytest.mark.parametrize("order", ["stack", "normalise, stack", "stack, normalise"])
def test_vec_frame_stack_becomes_the_oracles_memory(bring, order):
    env, statistics = vector(task := panel_task(READINGS, FORCE)), None
    for step in order.split(", "):
        env = VecFrameStack(env, 3) if step == "stack" else (statistics := normalized(env))
    model = make_model("PPO", env)
    oracle = bring(model, task, statistics)
    assert oracle.has_memory
    assert_same(oracle, task, model, env)


@pytest.mark.parametrize(
    ("wrap", "suggested"),
    [
        (lambda env: gym.wrappers.FrameStackObservation(env, 4), "frame_stack:4"),
        (lambda env: gym.wrappers.RescaleAction(env, -1, 1), "rescale_action"),
        (lambda env: gym.wrappers.RescaleObservation(env, 0, 1), "rescale_observation:0:1"),
    ],
)
def test_the_wrapper_that_is_named_makes_it_fit(bring, wrap, suggested):
    env = DummyVecEnv([lambda: wrap(PENDULUM.make_env())])
    model = make_model("PPO", env)
    with pytest.raises(PolicyscopeError, match=f"It fits Pendulum-v1 .*{suggested}") as refusal:
        bring(model, PENDULUM)
    task = refusal.value.fitting[0]
    assert task.kwargs == {"max_episode_steps": 12, "wrappers": [suggested]}
    assert_same(bring(model, task), task, model, env)


def test_gymnasiums_normalisation_is_asked_about(bring):
    wrapper = gym.wrappers.NormalizeObservation(PENDULUM.make_env())
    wrapper.obs_rms.var[:], wrapper.update_running_mean = 9.0, False
    model = make_model("PPO", env := DummyVecEnv([lambda: wrapper]))
    with pytest.raises(PolicyscopeError, match="trained under Gymnasium's NormalizeObservation"):
        bring(model, PENDULUM)
    assert_same(bring(model, PENDULUM, wrapper.obs_rms), PENDULUM, model, env)
    assert bring(model, PENDULUM, raw_observations=True).normalizer is None


def test_bounds_that_changed_with_a_version_are_not_asked_about(bring):
    model = make_model("PPO", vector(panel_task(READINGS, FORCE)))
    wider = panel_task(Box(np.float32([-1, -2, -9]), np.float32([1, 2, 9])), FORCE)
    assert_same(bring(model, wider), wider, model, vector(wider))


def test_maskable_ppo_is_refused_by_name(bring):
    with pytest.raises(PolicyscopeError, match="is a MaskablePPO agent"):
        bring(make_model("MaskablePPO", "Acrobot-v1"), make_task("Acrobot-v1"))


def test_sbx_is_refused_by_name():
    policy = {"__module__": "sbx.sac.policies"}
    data = with_fields(saved(make_model("PPO", "Pendulum-v1")), policy_class=policy)
    with pytest.raises(PolicyscopeError, match="is from SBX"):
        import_oracle({"agent.zip": data}, PENDULUM)
