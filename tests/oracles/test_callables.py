"""Functions, objects with memory, written programs and torch modules as oracles."""

import numpy as np
import pytest
import torch
from gymnasium.spaces import Box, Dict, Discrete, MultiDiscrete

from synth_engine.envs.policy import label
from synth_engine.envs.task import make_task
from synth_engine.errors import PolicyscopeError
from synth_engine.oracles.loading import as_oracle
from synth_engine.oracles.program import ProgramOracle
from synth_engine.oracles.stored import restore, store
from tests.oracles.agents import observations_of, panel_task, rezipped

PENDULUM = make_task("Pendulum-v1", {"max_episode_steps": 20})
SEEN = observations_of(PENDULUM, 7)
# Two episodes, of three steps and of two.
SPEEDS = np.array([[1, 0, speed] for speed in (0.1, 0.2, 0.3, 0.5, 0.25)])
LENGTHS, TOTALS = np.array([3, 2]), [0.1, 0.3, 0.6, 0.5, 0.75]


class Integrator:
    total = 0.0

    def __call__(self, observation):
        self.total += observation[2]
        return [self.total]


class Resettable(Integrator):
    def reset(self):
        self.total = 0.0

    def act(self, observation):
        return self(observation)


class Hysteresis:
    torque = 1.0

    def __call__(self, observation):
        if abs(observation[2]) > 1:
            self.torque = -np.sign(observation[2])
        return self.torque


def function_with_reset():
    memory = Resettable()

    def policy(observation):
        return memory(observation)

    policy.reset = memory.reset
    return policy


@pytest.mark.parametrize("make", [Resettable, lambda: Resettable().act, function_with_reset])
def test_reset_starts_each_episode(make):
    oracle = as_oracle(make(), PENDULUM)
    assert label(oracle, SPEEDS, LENGTHS).ravel() == pytest.approx(TOTALS)


def test_a_written_program_keeps_its_memory_when_stored():
    oracle = restore(store(ProgramOracle(PENDULUM, "total(theta_dot)")), PENDULUM)
    assert label(oracle, SPEEDS, LENGTHS).ravel() == pytest.approx(TOTALS)


def test_a_written_program_is_in_real_units_unless_version_1_stored_it():
    data = store(ProgramOracle(PENDULUM, "0.75"))
    header = '{"env_id": "Pendulum-v1", "kind": "program", "program": "0.75", "version": 1}'
    old = rezipped(data, lambda members: members.update({"oracle.json": header}))
    assert restore(data, PENDULUM).act(SEEN) == pytest.approx(0.75)
    assert restore(store(restore(old, PENDULUM)), PENDULUM).act(SEEN) == pytest.approx(1.5)


@pytest.mark.parametrize(
    "source", [Integrator(), Hysteresis(), lambda _: np.random.default_rng().random(1)]
)
def test_hidden_state_without_reset_is_refused(source):
    with pytest.raises(PolicyscopeError, match="hidden state or draws random numbers"):
        as_oracle(source, PENDULUM)


@pytest.mark.parametrize(
    "other", [("CartPole-v1", None), ("Pendulum-v1", {"wrappers": ["frame_stack:2"]})]
)
def test_a_written_program_is_refused_where_its_variables_would_be_others(other):
    for oracle in (ProgramOracle(PENDULUM, "x3"), as_oracle("pendulum-expert", PENDULUM)):
        with pytest.raises(PolicyscopeError, match="written for 3 variables and 1 continuous"):
            restore(store(oracle), make_task(*other))


def test_a_reset_that_forgets_too_little_is_refused():
    leaky = Integrator()
    leaky.reset = lambda: None
    with pytest.raises(PolicyscopeError, match="must clear all that it remembers"):
        as_oracle(leaky, PENDULUM)


@pytest.mark.parametrize("batched", [False, True])
def test_a_function_gets_and_gives_structured_values(batched):
    task = panel_task(Dict(mode=Discrete(3), room=Box(0, 1, (2,))), MultiDiscrete([3, 2]))

    def policy(observation):
        return np.stack([observation["mode"], observation["room"][..., 1] > 0.5], axis=-1)

    rows = np.array([[2, 0.9, 0.1], [1, 0.1, 0.9]])
    assert as_oracle(policy, task, batched=batched).act(rows).tolist() == [[2, 0], [1, 1]]


def constant_module(values, *after):
    layer = torch.nn.Linear(3, len(values))
    with torch.no_grad():
        layer.weight.zero_()
        layer.bias[:] = torch.tensor(values)
    return torch.nn.Sequential(layer, torch.nn.Dropout(), *after)


@pytest.mark.parametrize(
    ("module", "reading", "torque"),
    [
        (constant_module([0.5]), None, 0.5),
        (constant_module([3.0]), None, 2.0),
        (constant_module([0.5], torch.nn.Tanh()), None, 0.924234),
        (constant_module([0.5], torch.nn.Tanh()).double(), "clip", 0.462117),
    ],
)
def test_a_module_is_read_as_its_onnx_export_would_be(module, reading, torque):
    oracle = as_oracle(module, PENDULUM, output_reading=reading)
    assert oracle.act(SEEN) == pytest.approx(torque, abs=1e-6)
    assert module.training


def test_a_modules_scores_choose_the_action():
    oracle = as_oracle(constant_module([0.0, 2.0, 1.0]), panel_task(Box(0, 1, (3,)), Discrete(3)))
    assert oracle.act(SEEN).tolist() == [1] * len(SEEN)


def test_a_module_for_another_task_is_refused_in_words():
    with pytest.raises(PolicyscopeError, match=r"does not map a batch of shape \(1, 4\)"):
        as_oracle(constant_module([0.5]), make_task("CartPole-v1"))
