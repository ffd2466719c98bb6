import io
import pickle
import zipfile
from functools import cache

import gymnasium as gym
import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from stable_baselines3.common.vec_env import DummyVecEnv, VecNormalize

from synth_engine import limits
from synth_engine.envs.episodes import play
from synth_engine.envs.task import make_task
from synth_engine.errors import LimitError, PolicyscopeError
from synth_engine.oracles.importing import import_oracle, suggest_tasks
from synth_engine.oracles.mlp import ACTIVATIONS
from synth_engine.oracles.normalizer import read_vecnormalize
from synth_engine.oracles.stored import restore, store
from synth_engine.oracles.tensors import read_state_dict
from tests.oracles.agents import (
    ladder_task,
    make_model,
    observations_of,
    rezipped,
    saved,
    with_fields,
)

PENDULUM, ACROBOT, LAKE = "Pendulum-v1", "Acrobot-v1", "FrozenLake-v1"
SQUASHED_PPO = {"use_sde": True, "policy_kwargs": {"squash_output": True}}


@cache
def pendulum_agent():
    return saved(make_model("PPO", PENDULUM))


def load(data, env_id=PENDULUM, **others):
    files = {"agent.zip": data} | {f"{name}.pkl": blob for name, blob in others.items()}
    return import_oracle(files, make_task(env_id))


def assert_acts_as(model, env_id):
    task = make_task(env_id)
    seen = observations_of(task)
    oracle = restore(store(load(saved(model), env_id)), task)
    expected = model.predict(seen[:, 0] if env_id == LAKE else seen, deterministic=True)[0]
    assert len(np.unique(expected)) > 1
    np.testing.assert_allclose(oracle.act(seen), expected, atol=1e-4)
    return oracle


def statistics(protocol=pickle.DEFAULT_PROTOCOL, env_id=PENDULUM, **options):
    env = VecNormalize(DummyVecEnv([lambda: gym.make(env_id)]), **options)
    if env.norm_obs:
        env.obs_rms.mean[:], env.obs_rms.var[:] = 1.0, 4.0
    return env, pickle.dumps(env, protocol)


@pytest.mark.parametrize(
    ("algorithm", "env_id", "options"),
    [
        *((name, PENDULUM, {}) for name in ("PPO", "A2C", "TRPO", "SAC", "TQC", "TD3", "DDPG")),
        *((name, ACROBOT, {}) for name in ("PPO", "A2C", "TRPO", "DQN", "QRDQN", "ARS")),
        *((name, PENDULUM, {"use_sde": True}) for name in ("PPO", "SAC", "TQC")),
        ("SAC", PENDULUM, {"use_sde": True, "policy_kwargs": {"clip_mean": 0.5}}),
        ("SAC", "LunarLanderContinuous-v3", {}),
        ("PPO", PENDULUM, SQUASHED_PPO),
        ("PPO", PENDULUM, {"policy_kwargs": {"net_arch": []}}),
        ("PPO", PENDULUM, {"policy_kwargs": {"net_arch": {"pi": [5] * 7, "vf": [3]}}}),
        ("ARS", PENDULUM, {}),
        ("ARS", PENDULUM, {"policy": "LinearPolicy"}),
        ("ARS", PENDULUM, {"policy_kwargs": {"net_arch": [], "with_bias": False}}),
        ("CrossQ", PENDULUM, {}),
        ("CrossQ", PENDULUM, {"use_sde": True, "policy_kwargs": {"batch_norm_eps": 0.5}}),
        ("PPO", LAKE, {}),
        ("DQN", LAKE, {}),
    ],
)
def test_acts_as_stable_baselines_predicts(algorithm, env_id, options):
    oracle = assert_acts_as(make_model(algorithm, env_id, **options), env_id)
    assert oracle.algorithm.replace("-", "") == algorithm


@pytest.mark.parametrize("name", ACTIVATIONS)
def test_every_activation_is_torchs(name):
    options = {"activation_fn": getattr(torch.nn, name)}
    assert_acts_as(make_model("TD3", PENDULUM, policy_kwargs=options), PENDULUM)


def test_preferences_are_the_q_values():
    model, task = make_model("DQN", ACROBOT), make_task(ACROBOT)
    seen = observations_of(task, 5000)
    expected = model.q_net(torch.tensor(seen)).detach()
    np.testing.assert_allclose(load(saved(model), ACROBOT).preferences(seen), expected, atol=1e-4)


def test_an_agent_that_counted_from_zero_is_joined_to_spaces_that_do_not():
    task = ladder_task()
    env = gym.wrappers.TransformObservation(
        task.make_env(), lambda s: s - 3, gym.spaces.Discrete(5)
    )
    env = gym.wrappers.TransformAction(env, lambda a: a + 5, gym.spaces.Discrete(2))
    model = make_model("PPO", env, policy_kwargs={"net_arch": []})
    with torch.no_grad():
        model.policy.action_net.bias.zero_()
        model.policy.action_net.weight[:] = torch.tensor([[0, 0, 0, 1, 1], [1, 1, 1, 0, 0]])
    oracle = import_oracle({"ladder.zip": saved(model)}, task)
    assert oracle.act(np.arange(3, 8)[:, None]).tolist() == [6, 6, 6, 5, 5]
    assert play(task, oracle.act, [0]).returns == [4 + 5 + 6 + 5 + 6 + 5]


@pytest.mark.parametrize("zipped", [True, False])
def test_tensors_are_read_as_torch_wrote_them(zipped):
    whole = torch.arange(24.0).reshape(4, 6)
    tensors = {"whole": whole, "view": whole.T[1:], "half": whole.half(), "one": torch.tensor(3)}
    buffer = io.BytesIO()
    torch.save(tensors, buffer, _use_new_zipfile_serialization=zipped)
    read = read_state_dict(buffer.getvalue(), "weights")
    assert {name: array.tolist() for name, array in read.items()} == {
        name: tensor.tolist() for name, tensor in tensors.items()
    }


@pytest.mark.parametrize("protocol", [2, 3, 4, 5])
def test_statistics_shift_scale_and_clip(protocol):
    normalizer = read_vecnormalize(statistics(protocol)[1], "statistics.pkl")
    np.testing.assert_allclose(normalizer(np.array([[5.0, 101.0, -101.0]])), [[2, 10, -10]])


def test_the_oracle_takes_raw_observations():
    env, pickled = statistics()
    model, seen = make_model("PPO", env), 9 * observations_of(make_task(PENDULUM))
    oracle = restore(store(load(saved(model), statistics=pickled)), make_task(PENDULUM))
    expected = model.predict(env.normalize_obs(seen), deterministic=True)[0]
    np.testing.assert_allclose(oracle.act(seen), expected, atol=1e-4)


@pytest.mark.parametrize("algorithm", ["PPO", "SAC"])
def test_missing_statistics_are_asked_for(algorithm):
    env, pickled = statistics()
    env.training, env.obs_rms.var[:] = False, 0.01
    model = make_model(algorithm, env)
    model._setup_learn(1)
    with pytest.raises(PolicyscopeError, match="trained with VecNormalize"):
        load(saved(model))
    assert load(saved(model), statistics=pickled).normalizer


def test_an_off_policy_agent_without_statistics_is_not_asked_for_them():
    assert load(saved(make_model("SAC", PENDULUM).learn(20))).normalizer is None


def test_statistics_of_rewards_alone_change_nothing():
    env, pickled = statistics(norm_obs=False)
    model = make_model("PPO", env)
    model._setup_learn(1)
    assert load(saved(model), statistics=pickled).normalizer is None
    files = {"agent.zip": saved(model)}
    assert import_oracle(files, make_task(PENDULUM), raw_observations=True).normalizer is None


def test_statistics_of_another_environment_are_refused():
    with pytest.raises(PolicyscopeError, match="for 6 observations, but Pendulum-v1 has 3"):
        load(pendulum_agent(), statistics=statistics(env_id=ACROBOT)[1])


def test_a_corrupt_schedule_does_not_matter():
    corrupt = with_fields(pendulum_agent(), lr_schedule={":serialized:": "not a pickle"})
    assert store(load(corrupt)) == store(load(pendulum_agent()))


def test_an_archive_zipped_again_inside_a_folder_is_read():
    def move(members):
        members.update({f"agent/{name}": members.pop(name) for name in list(members)})

    assert store(load(rezipped(pendulum_agent(), move))) == store(load(pendulum_agent()))


@pytest.mark.parametrize(
    "key",
    [
        pickle.EMPTY_TUPLE + pickle.TUPLE1 * 150_000,
        pickle.EMPTY_TUPLE + (pickle.DUP + pickle.TUPLE2) * 60,
        pickle.EMPTY_TUPLE + b"q\x00h\x00\x86" * 60,
    ],
    ids=["nested", "doubled", "doubled through the memo"],
)
def test_a_key_that_cannot_be_hashed_in_time_is_refused(key):
    pickled = b"\x80\x02" + pickle.EMPTY_DICT + key + pickle.NONE + pickle.SETITEM + pickle.STOP
    with pytest.raises(PolicyscopeError, match="too large a tuple"):
        load(pendulum_agent(), statistics=pickled)


def test_no_pickle_is_run(tmp_path):
    class Touches:
        def __reduce__(self):
            return open, (str(tmp_path / "ran"), "w")

    with pytest.raises(PolicyscopeError, match="holds no VecNormalize statistics"):
        load(pendulum_agent(), statistics=pickle.dumps(Touches()))
    buffer = io.BytesIO()
    torch.save({"action_net.weight": Touches()}, buffer)
    archive = rezipped(pendulum_agent(), lambda m: m.update({"policy.pth": buffer.getvalue()}))
    with pytest.raises(PolicyscopeError, match="a call of open in place of a tensor"):
        load(archive)
    assert not (tmp_path / "ran").exists()


class Doubling(BaseFeaturesExtractor):
    def __init__(self, space):
        super().__init__(space, 3)

    def forward(self, observations):
        return 2 * observations


class DoubledFlattenExtractor(Doubling):
    pass


def seen_as(space):
    return gym.wrappers.TransformObservation(gym.make(PENDULUM), lambda _: space.sample(), space)


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: make_model("MaskablePPO", ACROBOT), "MaskablePPO"),
        (
            lambda: make_model(
                "PPO", PENDULUM, policy_kwargs={"features_extractor_class": DoubledFlattenExtractor}
            ),
            "custom features extractor",
        ),
        (
            lambda: make_model(
                "A2C", seen_as(gym.spaces.Box(0, 255, (1, 36, 36), np.uint8)), "CnnPolicy"
            ),
            "image policy",
        ),
        (
            lambda: make_model(
                "A2C", seen_as(gym.spaces.Dict(a=gym.spaces.Box(0, 1, (3,)))), "MultiInputPolicy"
            ),
            r"takes the keys a \(3 observations\), but Pendulum-v1 has 3 observations",
        ),
        (
            lambda: make_model(
                "PPO", PENDULUM, policy_kwargs={"features_extractor_class": Doubling}
            ),
            "custom features extractor",
        ),
        (
            lambda: make_model("PPO", PENDULUM, policy_kwargs={"activation_fn": torch.nn.PReLU}),
            "PReLU",
        ),
        (
            lambda: make_model("PPO", gym.wrappers.RescaleAction(gym.make(PENDULUM), -1, 1)),
            r"actions from \[-1.0\] to \[1.0\]",
        ),
        (
            lambda: make_model("PPO", "LunarLander-v3"),
            "agent.zip takes 8 observations, but Pendulum-v1 has 3. It fits LunarLander-v3.",
        ),
    ],
)
def test_what_cannot_be_read_rightly_is_refused_by_name(make, cause):
    with pytest.raises(PolicyscopeError, match=cause):
        load(saved(make()))


def test_the_wrong_kind_of_action_is_refused():
    with pytest.raises(PolicyscopeError, match=r"gives 3 discrete actions.*fits MountainCar-v0"):
        load(saved(make_model("DQN", "MountainCar-v0")), "MountainCarContinuous-v0")


def test_the_files_name_decides_among_environments_that_fit():
    data = saved(make_model("PPO", "BipedalWalker-v3"))
    for name, likeliest in (("a.zip", "BipedalWalker-v3"), ("bipedal_walker_hardcore.zip", "Hard")):
        assert likeliest in suggest_tasks({name: data})[0].env_id


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"a.zip": b""}, "a.zip is empty"),
        ({"a.zip": b"PK\x03\x04 and no more"}, "a.zip is truncated"),
        ({"a.txt": b"hello"}, "not a Stable-Baselines3 .zip or an .onnx file"),
        ({"actor.pt": b"PK"}, "Export the actor to ONNX"),
        ({"a.pkl": b"."}, "The model itself is missing"),
        ({"a.zip": b"1", "b.onnx": b"2"}, "one model, not both"),
    ],
)
def test_wrong_files_are_named(files, cause):
    with pytest.raises(PolicyscopeError, match=cause):
        import_oracle(files, make_task(PENDULUM))


def test_an_archive_that_unpacks_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr(limits, "UNPACKED_BYTES", limits.MEGABYTE)
    padded = rezipped(pendulum_agent(), lambda m: m.update(padding=bytes(2 * limits.MEGABYTE)))
    with pytest.raises(LimitError, match="unpacks to more than 1 MB"):
        load(padded)


@settings(max_examples=150)
@given(member=st.sampled_from(["data", "policy.pth", "statistics"]), data=st.data())
def test_damage_anywhere_is_a_refusal_or_harmless(member, data):
    def damaged(original):
        at = data.draw(st.integers(0, len(original) - 1))
        tail = original[at + 4 :] if data.draw(st.booleans()) else b""
        return original[:at] + data.draw(st.binary(min_size=4, max_size=4)) + tail

    archive, pickled = pendulum_agent(), statistics()[1]
    if member == "statistics":
        pickled = damaged(pickled)
    else:
        broken = damaged(zipfile.ZipFile(io.BytesIO(archive)).read(member))
        archive = rezipped(archive, lambda members: members.update({member: broken}))
    try:
        oracle = load(archive, statistics=pickled)
    except PolicyscopeError:
        return
    assert (np.abs(oracle.act(observations_of(oracle.task, 3))) <= 2).all()
