import io
import pickle
import warnings

import numpy as np
import onnx
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from synth_engine.envs.task import make_task
from synth_engine.errors import PolicyscopeError
from synth_engine.oracles.importing import import_oracle, suggest_tasks
from synth_engine.oracles.loading import load_oracle
from synth_engine.oracles.stored import restore, store
from tests.oracles.agents import constant_graph, make_model, observations_of

PENDULUM = make_task("Pendulum-v1")
SEEN = observations_of(PENDULUM, 7)


def load(model, task=PENDULUM, reading=None, **companions):
    data = model if isinstance(model, bytes) else model.SerializeToString()
    oracle = import_oracle({"agent.onnx": data} | companions, task, reading)
    return restore(store(oracle), task)


class Calls(torch.nn.Module):
    def __init__(self, module, **options):
        super().__init__()
        self.module, self.options = module, options

    def forward(self, observations):
        return self.module(observations, **self.options)


def exported(module, example, **options):
    """As Stable-Baselines3's guide exports: a batch of 1, and outputs with numeric names."""
    buffer = io.BytesIO()
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(Calls(module, **options), torch.tensor(example[:1]), buffer, dynamo=False)
    return buffer.getvalue()


def test_a_squashed_output_is_scaled_to_the_bounds():
    oracle = load(constant_graph([0.5], "Tanh"))
    assert oracle.act(SEEN) == pytest.approx(0.924234, abs=1e-6)
    assert "scaled to the bounds" in oracle.describe()["Output"]


def test_an_unsquashed_output_is_clipped():
    oracle = load(constant_graph([3.0]))
    assert oracle.act(SEEN) == pytest.approx(2.0)
    assert "clipped" in oracle.describe()["Output"]


@pytest.mark.parametrize(("reading", "torque"), [("clip", 0.5), ("scale", 1), ("tanh", 0.924234)])
def test_the_reading_can_be_chosen(reading, torque):
    assert load(constant_graph([0.5]), reading=reading).act(SEEN) == pytest.approx(torque, abs=1e-6)


def test_a_reading_for_other_actions_is_refused():
    with pytest.raises(PolicyscopeError, match="Choose from scale, clip, tanh"):
        load(constant_graph([0.5]), reading="argmax")


@pytest.mark.parametrize("batch", [1, 4])
def test_a_fixed_batch_and_numbered_outputs_work(batch):
    oracle = load(constant_graph([1.5], batch=batch, outputs=("21", "22")))
    assert oracle.act(SEEN).tolist() == [[1.5]] * len(SEEN)


def test_the_output_named_for_the_action_is_taken():
    assert load(constant_graph([1.5], outputs=("value", "action"))).act(SEEN) == pytest.approx(-1.5)


@pytest.mark.parametrize(
    ("algorithm", "env_id", "part", "options"),
    [
        ("PPO", "Pendulum-v1", "policy", {"deterministic": True}),
        ("PPO", "Acrobot-v1", "policy", {"deterministic": True}),
        ("PPO", "FrozenLake-v1", "policy", {"deterministic": True}),
        ("SAC", "Pendulum-v1", "actor", {"deterministic": True}),
        ("TD3", "LunarLanderContinuous-v3", "actor", {}),
        ("DQN", "Acrobot-v1", "q_net", {}),
    ],
)
def test_exports_of_stable_baselines_act_as_it_predicts(algorithm, env_id, part, options):
    task, model = make_task(env_id), make_model(algorithm, env_id)
    seen = observations_of(task, 50)
    given = seen[:, 0] if env_id == "FrozenLake-v1" else seen
    data = exported(getattr(model, part), given, **options)
    expected = model.predict(given, deterministic=True)[0]
    np.testing.assert_allclose(load(data, task).act(seen), expected, atol=1e-4)
    assert task in suggest_tasks({"agent.onnx": data})


@pytest.mark.parametrize("env_id", ["Pendulum-v1", "Acrobot-v1"])
def test_a_graph_that_samples_is_refused(env_id):
    task = make_task(env_id)
    data = exported(make_model("PPO", env_id).policy, observations_of(task), deterministic=False)
    with pytest.raises(PolicyscopeError, match="not deterministic"):
        load(data, task)


def test_dropout_that_was_left_on_is_ignored():
    torch.manual_seed(0)
    layers = torch.nn.Linear(3, 64), torch.nn.Dropout(), torch.nn.Linear(64, 1)
    buffer, mode = io.BytesIO(), torch.onnx.TrainingMode.TRAINING
    with warnings.catch_warnings(action="ignore"):
        module = torch.nn.Sequential(*layers)
        torch.onnx.export(module, torch.zeros(1, 3), buffer, dynamo=False, training=mode)
    expected = module.eval()(torch.tensor(SEEN)).detach().clip(-2, 2)
    np.testing.assert_allclose(load(buffer.getvalue()).act(SEEN), expected, atol=1e-5)


def test_it_can_be_sent_to_a_worker_process():
    assert pickle.loads(pickle.dumps(load(constant_graph([1.5])))).act(SEEN) == pytest.approx(1.5)


def test_a_graph_that_needs_too_much_memory_is_refused():
    model = onnx.parser.parse_model("""
        <ir_version: 8, opset_import: ["" : 13]>
        greedy (float[1, 3] observation) => (float[1, 1] action) {
            shape = Constant <value = int64[2] {300000000, 3}> ()
            copies = Expand(observation, shape)
            action = ReduceMax(copies)
        }
    """)
    with pytest.raises(PolicyscopeError, match="memory"):
        import_oracle({"greedy.onnx": model.SerializeToString()}, PENDULUM)


def test_a_recurrent_graph_is_refused():
    with pytest.raises(PolicyscopeError, match="recurrent"):
        load(exported(torch.nn.GRU(3, 1), SEEN[:, None]))


def test_a_mismatch_names_the_environment_that_fits():
    with pytest.raises(PolicyscopeError, match=r"takes 6 observations.*It fits Acrobot-v1"):
        load(constant_graph([0, 1, 0], inputs=6))


@pytest.fixture
def split(tmp_path):
    """A model whose weights are in `agent.onnx.data`."""
    options = {"save_as_external_data": True, "size_threshold": 0, "location": "agent.onnx.data"}
    onnx.save(constant_graph([1.25]), tmp_path / "agent.onnx", **options)
    return tmp_path / "agent.onnx"


def test_weights_in_a_second_file_are_read(split):
    assert load_oracle(split, PENDULUM).act(SEEN) == pytest.approx(1.25)


def test_missing_weights_are_named_and_not_looked_for(split, monkeypatch):
    monkeypatch.chdir(split.parent)
    with pytest.raises(PolicyscopeError, match=r"agent\.onnx\.data, which is missing"):
        load(split.read_bytes())


def test_a_path_inside_the_graph_is_never_opened(split):
    model = onnx.load(split, load_external_data=False)
    for tensor in model.graph.initializer:
        tensor.external_data[0].value = f"{split}.data"
    with pytest.raises(PolicyscopeError, match="which is missing"):
        load(model)


def test_truncated_weights_are_refused(split):
    with pytest.raises(PolicyscopeError, match=r"agent\.onnx\.data is truncated"):
        load(split.read_bytes(), **{"agent.onnx.data": b"123"})


@settings(max_examples=100)
@given(data=st.data())
def test_a_damaged_graph_is_refused_or_harmless(data):
    original = constant_graph([0.5], "Tanh").SerializeToString()
    at = data.draw(st.integers(0, len(original) - 1))
    broken = original[:at] + data.draw(st.binary(max_size=1)) + original[at + 1 :]
    try:
        actions = load(broken).act(SEEN)
    except PolicyscopeError:
        return
    assert (np.abs(actions) <= 2).all()


def test_the_documented_recipe_for_a_cleanrl_actor(tmp_path):
    class Actor(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.hidden, self.mean = torch.nn.Linear(3, 16), torch.nn.Linear(16, 1)
            self.register_buffer("action_scale", torch.tensor([2.0]))

        def forward(self, x):
            return torch.tanh(self.mean(self.hidden(x).relu())) * self.action_scale

    torch.manual_seed(0)
    actor = Actor().eval()
    torch.onnx.export(
        actor,
        (torch.zeros(2, 3),),
        tmp_path / "actor.onnx",
        output_names=["action"],
        dynamo=True,
        dynamic_shapes=({0: "rows"},),
    )
    expected = actor(torch.tensor(SEEN)).detach()
    oracle = load_oracle(tmp_path / "actor.onnx", PENDULUM)
    np.testing.assert_allclose(oracle.act(SEEN), expected, atol=1e-5)
