"""Getting an environment in: as an object, a function, a file or a module."""

import sys
import threading

import gymnasium as gym
import numpy as np
import pytest

from synth_engine.envs.episodes import play
from synth_engine.envs.modules import MODULES_SETTING, add_modules
from synth_engine.envs.task import as_task, make_task
from synth_engine.errors import PolicyscopeError
from tests.envs.plants import Diary, Shop, plain_return, policy_of

KETTLE = """
import gymnasium as gym, numpy as np
from kettle_constants import POWER

class Kettle(gym.Env):
    observation_space = action_space = gym.spaces.Box(0, 1, (1,))

    def reset(self, *, seed=None, options=None):
        return np.float32([0]), {}

    def step(self, action):
        return action, POWER * action[0], True, False, {}
"""


def buy(_):
    return np.float32([1, 2])


def returns(task, seeds=(1, 1), threads=1):
    return play(task, policy_of(task, "(tuple 1 2)"), seeds, threads=threads).returns.tolist()


@pytest.mark.parametrize("given", [lambda env: env, lambda env: lambda: env])
def test_each_episode_plays_a_copy_of_the_environment_as_it_was_given(given):
    env = Diary()
    env.rent = 3
    assert returns(as_task(given(env))) == [plain_return(env, buy, 1)] * 2
    assert env.day == 1


def test_a_wrappers_function_reads_the_copy_and_not_the_original():
    inner = Shop()
    env = gym.wrappers.TransformReward(inner, lambda reward: reward * inner.price)
    assert returns(as_task(env), threads=2) == [plain_return(env, buy, 1)] * 2


def test_a_lander_keeps_what_was_set_on_it():
    env = gym.make("LunarLanderContinuous-v3")
    env.reset(seed=0)
    env.unwrapped.gravity = -3.0
    assert returns(as_task(env), [1]) == [plain_return(env, lambda _: np.float32([1, 1]), 1)]


def test_a_function_takes_the_arguments():
    task = as_task(Shop, {"margin": 2, "max_episode_steps": 10})
    assert returns(task, [1]) == [plain_return(gym.wrappers.TimeLimit(Shop(2), 10), buy, 1)]


def test_what_no_other_process_can_make_is_played_in_this_one():
    lock = threading.Lock()
    task = as_task(lambda: lock and Shop())
    assert returns(task, threads=2) == [plain_return(Shop(), buy, 1)] * 2


def holding_a_lock():
    env = Shop()
    env.lock = threading.Lock()
    return env


@pytest.mark.parametrize(
    ("env", "kwargs", "cause"),
    [
        (3, None, "not int"),
        (lambda: "Pendulum-v1", None, "must give one Gymnasium environment, but it gave str"),
        (Shop, {"price": 1}, "unexpected keyword argument 'price'"),
        (Shop(), {"margin": 2}, "made already, so it cannot take margin"),
        (holding_a_lock(), None, "cannot be copied.*Pass a function"),
    ],
)
def test_what_is_no_environment_says_why(env, kwargs, cause):
    with pytest.raises(PolicyscopeError, match=cause):
        as_task(env, kwargs)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    (folder := tmp_path / "my plants").mkdir()
    monkeypatch.chdir(folder)
    monkeypatch.setenv(MODULES_SETTING, "")
    monkeypatch.setattr(sys, "path", list(sys.path))
    yield folder
    gym.registry.pop("Kettle", None)


def test_a_local_file_that_registers_nothing_offers_its_classes(folder, monkeypatch):
    (folder / "kettle.py").write_text(KETTLE)
    (folder / "kettle_constants.py").write_text("POWER = 8")
    add_modules(["kettle"])
    assert "kettle" not in sys.modules
    monkeypatch.chdir(folder.parent)
    task = make_task("Kettle")
    assert play(task, policy_of(task, "0.5"), [0, 1], threads=2).returns.tolist() == [4, 4]


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("absent.py", None, "There is no file absent.py"),
        ("random.py", "", "another module of that name"),
        ("broken.py", "\nunknown", r"NameError: .* \(broken.py, line 2\)"),
        ("leaving.py", "raise SystemExit", r"it called sys.exit\(\)"),
    ],
)
def test_a_file_that_cannot_be_used_says_why(folder, name, text, cause):
    if text is not None:
        (folder / name).write_text(text)
    with pytest.raises(PolicyscopeError, match=cause):
        add_modules([name])
        make_task("Pendulum-v1")
