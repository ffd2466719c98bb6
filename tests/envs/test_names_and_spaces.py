import gymnasium as gym
import numpy as np
import pytest
from gymnasium import wrappers
from gymnasium.envs.classic_control import PendulumEnv
from gymnasium.spaces import Box, Dict, Discrete, MultiBinary, MultiDiscrete, Text, Tuple

from synth_engine.envs import spaces
from synth_engine.envs.episodes import play
from synth_engine.envs.task import as_task, make_task
from synth_engine.errors import PolicyscopeError
from tests.envs.plants import Sensors, Shop, names_of, plain_return, policy_of, shop


def seen_as(change, size):
    return lambda env: wrappers.TransformObservation(env, change, Box(-9999, 9999, (size,)))


@pytest.mark.parametrize(
    ("wrapper", "names"),
    [
        (seen_as(lambda seen: seen[[1, 2, 0]], 3), "hour stock price"),
        (seen_as(lambda seen: seen[[2, 0]], 2), "stock price"),
        (seen_as(lambda seen: np.append(seen, seen[0] * seen[1]), 4), "price hour stock x4"),
        (lambda env: wrappers.RescaleObservation(env, 0, 1), "price hour stock"),
        (wrappers.NormalizeObservation, "price hour stock"),
        (lambda env: wrappers.DelayObservation(env, 1), "price_lag1 hour_lag1 stock_lag1"),
        (
            lambda env: wrappers.FrameStackObservation(env, 2),
            "price_lag1 hour_lag1 stock_lag1 price hour stock",
        ),
    ],
)
@pytest.mark.filterwarnings("ignore")
def test_names_follow_their_values_through_wrappers(wrapper, names):
    assert names_of(as_task(lambda: wrapper(Shop()))) == names.split()


def test_a_wrapper_may_drop_what_programs_cannot_read():
    class Labelled(Sensors):
        observation_space = Dict({**Sensors.observation_space, "label": Text(5)})

        def observe(self):
            return super().observe() | {"label": "shop"}

    env = wrappers.FlattenObservation(wrappers.FilterObservation(Labelled(), ["goal"]))
    assert names_of(as_task(env)) == ["goal_0", "goal_1"]


def test_a_wrappers_own_names_come_first():
    env = seen_as(lambda seen: seen[:2] * seen[1:], 2)(Shop())
    env.observation_names = ["cost", "load"]
    assert names_of(as_task(env)) == ["cost", "load"]


def test_action_names_follow_a_wrapper_that_reorders_them():
    swapped = wrappers.TransformAction(Shop(), lambda action: action[::-1], None)
    mirrored = wrappers.TransformAction(gym.make("CartPole-v1"), lambda action: 1 - action, None)
    assert as_task(swapped).signature.output.names == ("sell", "buy")
    assert as_task(mirrored).signature.output.names == ("right", "left")


def test_a_subclass_keeps_its_parents_names_unless_it_observes_something_else():
    class Shaped(PendulumEnv):
        def step(self, action):
            return super().step(action / 2)

    class Backwards(PendulumEnv):
        def __init__(self):
            super().__init__()
            self.observation_space = Box(np.float32([-8, -1, -1]), np.float32([8, 1, 1]))

        def _get_obs(self):
            return super()._get_obs()[::-1]

    tasks = [as_task(kind, {"max_episode_steps": 5}) for kind in (Shaped, Backwards)]
    assert [names_of(task)[0] for task in tasks] == ["cos_theta", "x1"]


def test_a_lake_whose_states_are_renumbered_has_no_rows_and_columns():
    lake = gym.make("FrozenLake-v1")
    assert names_of(as_task(wrappers.ClipReward(lake, 0, 1))) == ["row", "column"]
    assert names_of(as_task(wrappers.TransformObservation(lake, lambda s: 15 - s, None))) == [
        "state"
    ]


def test_a_dicts_keys_name_the_variables():
    task = as_task(Sensors)
    assert names_of(task) == ["goal_0", "goal_1", "mode", "room_temp"]
    assert [each.path for each in task.signature.inputs][1:3] == [("goal", 1), ("mode",)]
    policy = policy_of(task, "(tuple (sub goal_0 mode) (sub room_temp 1))")

    def act(seen):
        return np.clip(np.rint([seen["goal"][0] - 2, seen["room temp"][0] - 1]), 0, [3, 1]).astype(
            int
        )

    for way in (policy, policy.__call__):
        assert play(task, way, [1]).returns == [plain_return(Sensors(), act, 1)]


def test_a_row_is_in_gymnasiums_order_and_can_be_read_back():
    boxes = Dict(b=Tuple([Box(0, 1, (2, 2)), MultiBinary(2)]), a=Box(0, 9, (), np.int32), seed=0)
    value = boxes.sample()
    assert spaces.flatten(boxes, value).tolist() == gym.spaces.flatten(boxes, value).tolist()
    space = Tuple([boxes, Discrete(3, start=-5), MultiDiscrete([3, 4])], seed=0)
    row = spaces.flatten(space, space.sample())
    assert space.contains(spaces.unflatten(space, row))
    assert spaces.flatten(space, spaces.unflatten(space, row)).tolist() == row.tolist()


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        (
            {"observation_space": Dict(camera=Box(0, 255, (7, 7, 3), np.uint8))},
            r"observation\['camera'\] of Shop is an image of 7×7×3",
        ),
        ({"observation_space": Box(0, 1, (64, 64))}, "is an image of 64×64"),
        ({"observation_space": Box(0, 1, (600,))}, "600 observations; the limit is 512"),
        ({"observation_space": Tuple([Text(5)])}, r"observation\[0\] of Shop is a Text"),
        ({"action_space": Dict(a=Discrete(2))}, "actions of Shop are a Dict"),
    ],
)
def test_a_space_that_programs_cannot_use_is_named(changes, cause):
    with pytest.raises(PolicyscopeError, match=cause):
        as_task(shop(**changes))


def first_rows(wrapper):
    task = make_task("Pendulum-v1", {"wrappers": [wrapper]})
    return task, play(task, policy_of(task, "1"), [0], record=True, horizon=3).observations


def test_frames_stack_on_the_first_observation_or_on_zeros():
    (task, repeated), (_, padded) = map(first_rows, ["frame_stack:2", "frame_stack_zeros:2"])
    first = gym.make("Pendulum-v1").reset(seed=0)[0].tolist()
    assert (repeated[0].tolist(), padded[0].tolist()) == (first + first, [0, 0, 0, *first])
    assert repeated[1:].tolist() == padded[1:].tolist()
    assert names_of(task)[2::3] == ["theta_dot_lag1", "theta_dot"]


def test_rescaled_actions_keep_their_names():
    task = make_task("Pendulum-v1", {"wrappers": ["rescale_action"]})
    assert (task.signature.output.names, task.signature.output.high) == (("torque",), (1,))
    full = plain_return(gym.make("Pendulum-v1"), lambda _: np.float32([2]), 0)
    assert play(task, policy_of(task, "1"), [0]).returns == [full]


def test_flattening_keeps_the_names_that_it_can():
    task = as_task(Sensors, {"wrappers": ["flatten"]})
    assert names_of(task) == ["goal_0", "goal_1", "x3", "x4", "x5", "room_temp"]


@pytest.mark.parametrize(
    ("chosen", "cause"),
    [
        (["os.system"], "There is no wrapper 'os.system'. Choose from frame_stack"),
        (["frame_stack:many"], "written like frame_stack:4"),
        (["frame_stack:2.5"], "from 1 to 64 frames"),
        ("flatten", "must list"),
        (["rescale_observation"], "finite bounds"),
        (["rescale_action"], "needs actions that are a Box"),
    ],
)
def test_a_wrapper_that_cannot_be_used_says_why(chosen, cause):
    with pytest.raises(PolicyscopeError, match=cause):
        make_task("CartPole-v1", {"wrappers": chosen})
