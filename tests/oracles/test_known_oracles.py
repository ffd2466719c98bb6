import subprocess
import sys
from importlib.util import find_spec

import numpy as np
import pytest
from gymnasium.spaces import Box, Dict, Discrete, MultiDiscrete

from synth_engine.envs.episodes import TEST_SEEDS, play
from synth_engine.envs.policy import label
from synth_engine.envs.random_actions import random_policy
from synth_engine.envs.task import make_task
from synth_engine.errors import PolicyscopeError
from synth_engine.language.dsl import parse_dsl
from synth_engine.oracles.function import CallableOracle
from synth_engine.oracles.importing import import_oracle, suggest_tasks, task_for
from synth_engine.oracles.loading import load_oracle, read_files
from synth_engine.oracles.program import ProgramOracle
from synth_engine.oracles.stored import restore, store
from tests.oracles.agents import ladder_task, panel_task, rezipped
from tests.services import missing, shared_file

PENDULUM = make_task("Pendulum-v1")
# The returns of public agents in Stable-Baselines3, on episode seeds 10000 to 10099.
PUBLIC_AGENTS = {
    "sac_Pendulum-v1": -143.0,
    "ppo_Pendulum-v1": -157.8,
    "ppo_CartPole-v1": 500.0,
    "qrdqn_CartPole-v1": 500.0,
    "dqn_MountainCar-v0": -103.9,
    "ars_MountainCar-v0": -130.2,
    "sac_MountainCarContinuous-v0": 94.4,
    "tqc_MountainCarContinuous-v0": 66.3,
    "ppo_MountainCarContinuous-v0": 88.3,
    "dqn_Acrobot-v1": -76.1,
    "a2c_Acrobot-v1": -82.6,
    "ppo_LunarLander-v2": 244.7,
    "ppo_LunarLanderContinuous-v2": 272.9,
    "trpo_BipedalWalker-v3": 191.8,
}


@pytest.mark.parametrize(("name", "listed"), PUBLIC_AGENTS.items())
@pytest.mark.published
def test_public_agents_earn_their_listed_returns(name, listed):
    path = shared_file(f"agents/{name}.zip")
    statistics = path.with_suffix(".vecnormalize.pkl")
    files = read_files(path, statistics if statistics.exists() else None)
    task = suggest_tasks({"unnamed.zip": path.read_bytes()})[0]
    assert task.env_id == name.partition("_")[2].replace("-v2", "-v3")
    oracle = import_oracle(files, task)
    if "Bipedal" in name:
        # Its falls are chaotic, so the last bit of a weight changes them; and it is slow.
        returns = play(task, oracle.act, TEST_SEEDS[:15]).returns
        assert returns.mean() == pytest.approx(listed, abs=3 * returns.std() / 15**0.5)
        assert returns.mean() > 100
    else:
        assert play(task, oracle.act, TEST_SEEDS).returns.mean() == pytest.approx(listed, abs=0.5)
    if statistics.exists():
        with pytest.raises(PolicyscopeError, match="trained with VecNormalize"):
            load_oracle(path, task)


def public_oracle(name):
    """On the task that its files suggest."""
    path = shared_file(f"agents/{name}.zip")
    files = read_files(path, path.with_suffix(".vecnormalize.pkl"))
    return import_oracle(files, task_for(files, None, None))


@pytest.mark.parametrize(
    ("name", "env_id", "kwargs"),
    [
        ("trpo_Ant-v3", "Ant-v4", {"use_contact_forces": True}),
        ("ppo_Walker2d-v3", "Walker2d-v5", {"wrappers": ["time_feature"]}),
    ],
)
@pytest.mark.published
def test_robots_of_older_versions_find_their_task_and_run(name, env_id, kwargs):
    if not find_spec("mujoco"):
        missing("MuJoCo is not installed")
    oracle = public_oracle(name)
    assert (oracle.task.env_id, oracle.task.kwargs) == (env_id, kwargs)
    # Standing still earns 1,000.
    assert play(oracle.task, oracle, TEST_SEEDS[:3]).returns.mean() > 2000


@pytest.mark.parametrize(
    ("name", "observations", "actions"),
    [
        (
            "ppo_HouseDict-v0",
            Dict({key: Box(0, 1) for key in ("T_room", "T_out", "price", "hour", "solar")}),
            MultiDiscrete([4, 2]),
        ),
        ("ppo_lstm_popgym-PositionOnlyCartPoleEasy-v0", Box(-5, 5, (2,)), Discrete(2)),
    ],
)
@pytest.mark.published
def test_structured_and_recurrent_agents_take_their_recorded_actions(name, observations, actions):
    path, task = shared_file(f"agents/{name}.zip"), panel_task(observations, actions)
    oracle = load_oracle(path, task, path.with_suffix(".vecnormalize.pkl"))
    recorded = np.load(shared_file(f"bench/actions/{name}.npz"))
    lengths = np.diff([*np.flatnonzero(recorded["first"]), len(recorded["first"])])
    taken = label(oracle, recorded["observations"], lengths)
    assert np.array_equal(taken.reshape(len(taken), -1), recorded["actions"])


def test_the_expert_earns_the_papers_return():
    expert = load_oracle("pendulum-expert", PENDULUM)
    # Three standard errors of 300 episodes in Gymnasium itself.
    returns = play(PENDULUM, expert.act, range(300), starts="paper").returns
    assert returns.mean() == pytest.approx(-211, abs=15)
    assert returns.max() == pytest.approx(-113, abs=3)


def test_the_shipped_td3_network_is_the_papers_size_and_swings_up():
    oracle = load_oracle("pendulum-td3", PENDULUM)
    assert oracle.describe()["Layers"] == "3 → 24 → 24 → 1, ReLU"
    assert play(PENDULUM, oracle.act, TEST_SEEDS).returns.mean() >= -150


def test_loading_an_agent_imports_no_heavy_library():
    code = (
        "import sys; from synth_engine.envs.task import make_task;"
        "from synth_engine.oracles.loading import load_oracle;"
        "load_oracle(sys.argv[1], make_task('Pendulum-v1'));"
        "print({'torch', 'scipy', 'onnx', 'numba'} & set(sys.modules))"
    )
    path = shared_file("agents/sac_Pendulum-v1.zip")
    assert subprocess.check_output([sys.executable, "-c", code, path], text=True) == "set()\n"


def test_a_wrong_name_lists_the_built_in_oracles():
    with pytest.raises(PolicyscopeError, match="neither a file nor one of pendulum-expert"):
        load_oracle("expert", PENDULUM)
    with pytest.raises(PolicyscopeError, match="for Pendulum-v1, not CartPole-v1"):
        load_oracle("pendulum-td3", make_task("CartPole-v1"))


def test_a_stored_oracle_is_checked_against_the_task_and_the_version():
    data = store(load_oracle("pendulum-td3", PENDULUM))
    with pytest.raises(PolicyscopeError, match="takes 3 observations, but CartPole-v1 has 4"):
        restore(data, make_task("CartPole-v1"))
    newer = rezipped(data, lambda members: members.update({"oracle.json": '{"version": 99}'}))
    with pytest.raises(PolicyscopeError, match="newer Policyscope"):
        restore(newer, PENDULUM)


def test_a_program_is_an_oracle_in_real_names():
    task = make_task("MountainCar-v0")
    oracle = restore(store(ProgramOracle(task, "if velocity > 0 then right else left")), task)
    assert oracle.act(np.array([[0, 0.01], [0, -0.01]])).tolist() == [2, 0]


def test_a_program_too_long_to_be_read_back_is_no_oracle():
    dsl = parse_dsl("double = (lambda y (add y y))")
    with pytest.raises(PolicyscopeError, match="has 1,023 tokens"):
        ProgramOracle(PENDULUM, "(double " * 9 + "x1" + ")" * 9, dsl)


def test_a_callable_gets_observations_as_the_environment_gives_them():
    task = ladder_task()
    oracle = CallableOracle(task, {3: 6, 4: 6, 5: 5}.get)
    assert play(task, oracle.act, [0]).returns == [4 + 5 + 4 + 5 + 4 + 5]
    batched = CallableOracle(PENDULUM, lambda rows: rows[:, 2], batched=True)
    assert batched.act(np.array([[1, 0, 0.5], [1, 0, 8]])).tolist() == [[0.5], [2.0]]


@pytest.mark.parametrize(
    ("env_id", "action", "cause"),
    [
        ("Pendulum-v1", (np.zeros(1), None), "must give 1 number"),
        ("Pendulum-v1", float("nan"), "NaN"),
        ("CartPole-v1", 2, "those of CartPole-v1 are 0 to 1"),
    ],
)
def test_a_callable_that_gives_no_action_is_refused(env_id, action, cause):
    task = make_task(env_id)
    with pytest.raises(PolicyscopeError, match=cause):
        play(task, CallableOracle(task, lambda _: action).act, [0])


def test_the_random_policy_takes_every_whole_action_equally_often():
    task = panel_task(Box(0, 1), MultiDiscrete([4, 2], start=[1, 0]))
    stages = random_policy(task, np.random.default_rng(0))(np.zeros((4000, 1)))[:, 0]
    assert np.bincount(stages) / 4000 == pytest.approx([0, 0.25, 0.25, 0.25, 0.25], abs=0.03)
