"""Graphs with several inputs and outputs, as other libraries export them."""

import io
import warnings

import numpy as np
import onnx
import pytest
import torch
from gymnasium.spaces import Box, Dict, MultiBinary, MultiDiscrete

from synth_engine.envs.policy import label
from synth_engine.envs.task import make_task
from synth_engine.errors import PolicyscopeError
from synth_engine.oracles.importing import import_oracle, suggest_tasks
from synth_engine.oracles.stored import restore, store
from tests.oracles.agents import constant_graph, observations_of, panel_task, rezipped

PENDULUM = make_task("Pendulum-v1")
SEEN = observations_of(PENDULUM, 7)


def load(model, task=PENDULUM, **options):
    data = model if isinstance(model, bytes) else model.SerializeToString()
    return restore(store(import_oracle({"agent.onnx": data}, task, **options)), task)


def graph(outputs, body, inputs=""):
    """In `body`, `half` is 0.5 for each observation."""
    declared = ", ".join(f"float[?, ?] {output}" for output in outputs.split())
    return onnx.parser.parse_model(f"""
        <ir_version: 8, opset_import: ["" : 13]>
        policy (float[batch, 3] obs_0 {inputs}) => ({declared})
        <float[3, 1] w = {{0, 0, 0}}, float[1] b = {{0.5}}, float one = {{1}}, float less = {{-1}},
         float two = {{2}}>
        {{ half = Gemm(obs_0, w, b) {body} }}
    """)


ML_AGENTS = graph(
    "continuous_actions continuous_action_output_shape deterministic_continuous_actions",
    """noise = RandomNormalLike(half) continuous_actions = Add(half, noise)
    continuous_action_output_shape = Constant <value = float[1, 1] {1}> ()
    deterministic_continuous_actions = Mul(half, action_masks)""",
    ", float[batch, 1] action_masks, float[batch, 1, 4] recurrent_in",
)
DEVIATION_FIRST = graph("action_std action_mean", "action_std = Exp(half) action_mean = Relu(half)")
RLLIB = graph(
    "output state_outs",
    "s = Neg(half) output = Concat <axis = 1> (half, s) state_outs = Identity(state_ins)",
    ", float[batch, 1] state_ins",
)
SAMPLED_BESIDE_MEAN = graph(
    "action mean",
    "n = RandomNormalLike(half) sum = Add(half, n) action = Tanh(sum) mean = Identity(half)",
)


@pytest.mark.parametrize(
    ("model", "torque"),
    [
        (ML_AGENTS, 0.5),
        (DEVIATION_FIRST, 0.5),
        (RLLIB, 1.0),
        (SAMPLED_BESIDE_MEAN, 0.924234),
        (graph("action", "t = Tanh(half) action = Clip(t, less, one)"), 0.924234),
        (graph("action", "t = Tanh(half) action = Clip(t, less, two)"), 0.462117),
    ],
    ids=["ML-Agents", "deviation first", "RLlib", "mean", "tanh, clip", "tanh, wider clip"],
)
def test_the_deterministic_action_is_found(model, torque):
    oracle = load(model)
    assert oracle.act(SEEN) == pytest.approx(torque, abs=1e-6)
    assert not oracle.has_memory


@pytest.mark.parametrize(
    "names", [("log_softmax", "linear_3"), ("action_values",), ("action_mean", "log_prob")]
)
def test_a_name_that_only_resembles_a_side_result_is_still_the_action(names):
    assert load(constant_graph([1.5], outputs=names)).act(SEEN) == pytest.approx(1.5)


def test_sizes_alone_suggest_no_wrapper_for_an_environment_that_nobody_named():
    data = constant_graph([1.5], inputs=21).SerializeToString()
    assert suggest_tasks({"agent.onnx": data}) == []
    assert suggest_tasks({"pendulum.onnx": data})[0].kwargs == {"wrappers": ["frame_stack:7"]}


def test_the_output_can_be_chosen():
    assert load(DEVIATION_FIRST, onnx_output="action_std").act(SEEN) == pytest.approx(np.e**0.5)
    with pytest.raises(PolicyscopeError, match="outputs are action_std, action_mean"):
        load(DEVIATION_FIRST, onnx_output="mean")


def test_an_oracle_stored_in_version_1_keeps_the_output_that_it_had():
    header = '{"env_id": "Pendulum-v1", "kind": "onnx", "reading": "clip", "version": 1}'
    old = rezipped(store(load(DEVIATION_FIRST)), lambda m: m.update({"oracle.json": header}))
    assert restore(old, PENDULUM).act(SEEN) == pytest.approx(np.e**0.5)


@pytest.mark.parametrize(
    ("actions", "values", "last", "expected"),
    [
        (MultiDiscrete([3, 2]), [0, 0, 1, 5, 4], "Identity", [2, 0]),
        (MultiBinary(2), [0.2, -0.2], "Identity", [1, 0]),
        (MultiBinary(2), [0.2, -0.2], "Sigmoid", [1, 0]),
        (Box(0, 30, (1,), np.int64), [2.75], "Identity", [3]),
    ],
)
def test_several_choices_switches_and_whole_numbers(actions, values, last, expected):
    oracle = load(constant_graph(values, last), panel_task(Box(-9, 9, (3,)), actions))
    assert oracle.act(SEEN).tolist() == [expected] * len(SEEN)


def exported(module, examples, **options):
    buffer = io.BytesIO()
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(module, examples, buffer, dynamo=False, **options)
    return buffer.getvalue()


def test_inputs_are_matched_to_keys_by_name():
    class Difference(torch.nn.Module):
        def forward(self, wanted, actual):
            return wanted - actual

    task = panel_task(Dict(actual=Box(0, 9, (1,)), wanted=Box(0, 9, (1,))), Box(-9, 9, (1,)))
    examples = torch.zeros(1, 1), torch.zeros(1, 1)
    oracle = load(exported(Difference(), examples, input_names=["wanted", "actual"]), task)
    assert oracle.act(np.array([[1.0, 5.0]])).tolist() == [[4.0]]


class Recurrent(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.lstm, self.head = torch.nn.LSTM(3, 4, num_layers=2), torch.nn.Linear(4, 1)

    def forward(self, observations, hidden, cell):
        features, (hidden, cell) = self.lstm(observations[None], (hidden, cell))
        return self.head(features[0]), hidden, cell


@pytest.mark.parametrize(
    "options",
    [
        {},
        {
            "input_names": ["obs", "h_in", "c_in"],
            "output_names": ["action", "h_out", "c_out"],
            "dynamic_axes": {"obs": {0: "rows"}, "h_in": {1: "rows"}, "c_in": {1: "rows"}},
        },
    ],
    ids=["unnamed, one row", "named, any rows"],
)
def test_a_recurrent_graph_carries_its_state(options):
    torch.manual_seed(0)
    module, examples = Recurrent(), (torch.zeros(1, 3), torch.zeros(2, 1, 4), torch.zeros(2, 1, 4))
    with torch.no_grad():
        episodes = torch.tensor(SEEN).split([4, 3])
        expected = torch.cat([module.head(module.lstm(rows)[0]) for rows in episodes])
    oracle = load(exported(module, examples, **options))
    np.testing.assert_allclose(label(oracle, SEEN, np.array([4, 3])), expected, atol=1e-5)
