"""Agents and environments made for the tests."""

import copy
import io
import json
import zipfile
from functools import partial

import gymnasium as gym
import numpy as np

from synth_engine.envs.episodes import play
from synth_engine.envs.task import task_of


class Ladder(gym.Env):
    """Rungs 3 to 7, and actions 5 (down) and 6 (up). Each step earns the rung reached."""

    observation_space = gym.spaces.Discrete(5, start=3)
    action_space = gym.spaces.Discrete(2, start=5)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.rung = 3
        return self.rung, {}

    def step(self, action):
        assert self.action_space.contains(action)
        self.rung = int(np.clip(self.rung + (1 if action == 6 else -1), 3, 7))
        return self.rung, float(self.rung), False, False, {}


def ladder_task():
    return task_of("Ladder-v0", Ladder, horizon=6)


def make_model(algorithm, env, policy="MlpPolicy", **options):
    """An untrained model whose weights are large enough to reach every clip and squash."""
    import sb3_contrib
    import stable_baselines3
    import torch

    kind = getattr(stable_baselines3, algorithm, None) or getattr(sb3_contrib, algorithm)
    if algorithm in ("DQN", "QRDQN", "SAC", "TQC", "TD3", "DDPG", "CrossQ"):
        options["buffer_size"] = 200
    if policy == "MlpPolicy":
        options["policy_kwargs"] = {"net_arch": [9, 7]} | options.get("policy_kwargs", {})
    model = kind(policy, env, seed=0, device="cpu", **options)
    with torch.no_grad():
        for parameter in model.policy.parameters():
            parameter.normal_(0, 0.7 if parameter.ndim > 1 else 0.1)
            if parameter.ndim > 1:
                parameter -= parameter.mean(dim=1, keepdim=True)
        for name, buffer in model.policy.named_buffers():
            if name.endswith(("ra_mean", "ra_var")):
                buffer.uniform_(0.02, 0.2)
    return model


class Kept(io.BytesIO):
    def close(self):
        pass


def saved(model):
    buffer = Kept()
    model.save(buffer)
    return buffer.getvalue()


def rezipped(data, change):
    """The archive after `change` has edited its members, a dictionary of bytes."""
    source = zipfile.ZipFile(io.BytesIO(data))
    members = {name: source.read(name) for name in source.namelist()}
    change(members)
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, contents in members.items():
            archive.writestr(name, contents)
    return buffer.getvalue()


def with_fields(data, **fields):
    def change(members):
        members["data"] = json.dumps(json.loads(members["data"]) | fields)

    return rezipped(data, change)


def observations_of(task, rows=200):
    rng = np.random.default_rng(0)
    if isinstance(task.observation_space, gym.spaces.Discrete):
        return rng.integers(task.observation_low[0], task.observation_high[0] + 1, (rows, 1))
    return rng.normal(size=(rows, len(task.observation_low))).astype(np.float32)


def constant_graph(values, last="Identity", inputs=3, batch="rows", outputs=("action",)):
    """An ONNX model that gives `values` through the operator `last`, whatever it sees."""
    from onnx import TensorProto, helper, numpy_helper

    weights = [
        numpy_helper.from_array(np.zeros((inputs, len(values)), np.float32), "weights"),
        numpy_helper.from_array(np.array(values, np.float32), "biases"),
    ]
    nodes = [
        helper.make_node("Gemm", ["observation", "weights", "biases"], ["linear"]),
        helper.make_node(last, ["linear"], [outputs[0]]),
        *(helper.make_node("Neg", ["linear"], [name]) for name in outputs[1:]),
    ]
    graph = helper.make_graph(
        nodes,
        "policy",
        [helper.make_tensor_value_info("observation", TensorProto.FLOAT, [batch, inputs])],
        [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in outputs],
        weights,
    )
    return helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)])


class Panel(gym.Env):
    """Shows random readings from one space, takes actions from another, and pays their sum."""

    def __init__(self, observations, actions):
        self.observation_space, self.action_space = copy.deepcopy((observations, actions))

    def reset(self, *, seed=None, options=None):
        self.observation_space.seed(seed)
        return self.observation_space.sample(), {}

    def step(self, action):
        return self.observation_space.sample(), float(np.sum(action)), False, False, {}


def panel_task(observations, actions):
    key = f"{observations} {actions}"
    return task_of("Panel-v0", partial(Panel, observations, actions), horizon=12, key=key)


def predicted_actions(model, env, seeds=(0, 1, 2)):
    """What Stable-Baselines3 does in a vector environment of one, episode after episode."""
    actions = []
    for seed in seeds:
        env.seed(seed)
        observations, state, done = env.reset(), None, False
        while not done:
            action, state = model.predict(observations, state, deterministic=True)
            actions.append(np.ravel(action))
            observations, _, (done,), _ = env.step(action)
    return np.array(actions)


def played_actions(task, oracle, seeds=(0, 1, 2)):
    actions = play(task, oracle, seeds, record=True).actions
    return actions.reshape(len(actions), -1)
