import os
import pickle
import subprocess
import sys
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest

from synth_engine.envs.catalogue import available_tasks
from synth_engine.envs.episodes import play
from synth_engine.envs.policy import ProgramPolicy
from synth_engine.envs.task import make_task, task_of
from synth_engine.errors import PolicyscopeError
from synth_engine.language.parsing import parse
from tests.oracles.agents import Ladder

EXAMPLE = Path(__file__).parents[2] / "examples" / "water-tank"


def names_of(task):
    return [variable.name for variable in task.signature.inputs]


def test_every_offered_environment_has_real_distinct_names():
    own = ("gymnasium.", "synth_engine.")
    tasks = [task for task in available_tasks() if task.env_id[0].isupper()]
    tasks = [task for task in tasks if str(gym.spec(task.env_id).entry_point).startswith(own)]
    # A few of the robots' observations are no quantity of MuJoCo's own.
    tasks = [task for task in tasks if "mujoco" not in str(gym.spec(task.env_id).entry_point)]
    assert {"Pendulum-v1", "BipedalWalker-v3", "Taxi-v4"} <= {task.env_id for task in tasks}
    for task in tasks:
        names = [*names_of(task), *task.signature.output.names]
        assert all(name.isidentifier() for name in names)
        assert len(set(names)) == len(names)
        assert not {"x1", "a0", "u1", "state"} & set(names), task.env_id
        assert pickle.loads(pickle.dumps(task)) == task


def test_a_taxis_state_is_split_as_gymnasium_decodes_it():
    task, env = make_task("Taxi-v4"), gym.make("Taxi-v4").unwrapped
    assert names_of(task) == ["row", "column", "passenger", "destination"]
    states = np.arange(500)
    assert task.inputs(states[:, None]).tolist() == [list(env.decode(s)) for s in states]


def test_a_lakes_rows_and_columns_follow_its_map():
    task = make_task("FrozenLake-v1", {"desc": ["SFF", "FFG"]})
    assert task.inputs(np.array([[2], [4]])).tolist() == [[0, 2], [1, 1]]


def test_outputs_are_clipped_and_scaled_and_nan_is_zero():
    task = make_task("Pendulum-v1")
    actions = task.actions(np.array([[0.25], [-7.0], [np.inf], [np.nan]]))
    assert actions.tolist() == [[0.5], [-2.0], [2.0], [0.0]]
    assert task.outputs(actions).tolist() == [[0.25], [-1.0], [1.0], [0.0]]


def test_an_action_without_bounds_is_not_scaled():
    def factory():
        env = gym.make("LunarLanderContinuous-v3").unwrapped
        env.action_space = gym.spaces.Box(np.float32([0, 2]), np.float32([np.inf, 6]))
        return env

    actions = task_of("Open", factory).actions(np.array([[50, 0.5], [-3, -3]]))
    assert actions.tolist() == [[50, 5], [0, 2]]


def test_arguments_reach_the_environment():
    moon = make_task("Pendulum-v1", {"g": 1.6, "max_episode_steps": 50})
    assert (moon.make_env().unwrapped.g, moon.horizon) == (1.6, 50)
    assert moon != make_task("Pendulum-v1")


def test_an_id_is_found_whatever_its_case():
    assert make_task(" cartpole-V1 ").env_id == "CartPole-v1"


@pytest.mark.parametrize(
    ("env_id", "kwargs", "cause"),
    [
        ("LunarLander-v2", None, "Use LunarLander-v3"),
        ("Hopper-v3", None, "Use Hopper-v5"),
        ("Pendulum", None, "Use Pendulum-v1"),
        ("Pendulm-v1", None, "Did you mean Pendulum-v1"),
        ("CarRacing-v3", None, "is an image of 96×96×3"),
        ("Pendulum-v1", {"gravity": 3}, "unexpected keyword argument 'gravity'"),
        ("Pendulum-v1", {"g": "low"}, 'does not run with {"g": "low"}'),
        ("Pendulum-v1", {"g": float("nan")}, "plain JSON"),
        ("Pendulum-v1", [1], "JSON object"),
        ("Pendulum-v1", {"render_mode": "human"}, "render_mode cannot be set"),
        ("Pendulum-v1", {"max_episode_steps": 10**9}, "from 1 to 10,000"),
        ("LunarLander-v3", {"gravity": 5}, "must be between -12 and 0"),
        ("FrozenLake-v1", {"map_name": None}, "different each time"),
    ],
)
def test_a_task_that_cannot_be_used_says_why(env_id, kwargs, cause):
    with pytest.raises(PolicyscopeError, match=cause):
        make_task(env_id, kwargs)


def test_an_id_never_imports_a_module(monkeypatch, tmp_path):
    (tmp_path / "boiler.py").touch()
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(PolicyscopeError, match="POLICYSCOPE_ENV_MODULES"):
        make_task("boiler:Boiler-v0")
    assert "boiler" not in sys.modules


def test_a_module_that_the_setting_cannot_import_is_named(monkeypatch):
    monkeypatch.setenv("POLICYSCOPE_ENV_MODULES", "no_such_tank")
    with pytest.raises(PolicyscopeError, match="names no_such_tank"):
        make_task("Pendulum-v1")


def test_the_example_environment_plays_in_worker_processes_by_its_names():
    code = """
from gymnasium.utils.env_checker import check_env
from synth_engine.envs.episodes import play
from synth_engine.envs.policy import ProgramPolicy
from synth_engine.envs.task import make_task
from synth_engine.oracles.program import ProgramOracle
task = make_task("WaterTank-v0", {"leak": 0.3})
check_env(task.factory(), skip_render_check=True)
for text in ("10 * (target - level)", "0"):
    print(play(task, ProgramOracle(task, text).act, range(60), threads=2).returns.mean())
"""
    path = os.pathsep.join([str(EXAMPLE), str(EXAMPLE.parents[1])])
    env = os.environ | {"PYTHONPATH": path, "POLICYSCOPE_ENV_MODULES": "water_tank"}
    controlled, drained = subprocess.check_output([sys.executable, "-c", code], env=env).split()
    assert float(drained) < -60 and float(controlled) > -10


def test_an_environment_registered_only_in_this_process_plays_in_workers(monkeypatch):
    spec = gym.envs.registration.EnvSpec("Rungs-v0", lambda: Ladder(), max_episode_steps=2)
    monkeypatch.setitem(gym.registry, spec.id, spec)
    task = make_task(spec.id)
    played = play(task, ProgramPolicy(task, parse("a1")), range(60), threads=2)
    assert played.returns.tolist() == [4 + 5] * 60
