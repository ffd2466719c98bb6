import gymnasium as gym
import numpy as np
import pytest

from synth_engine.envs.episodes import play
from synth_engine.envs.task import as_task, make_task
from tests.envs.plants import names_of, plain_return, policy_of
from tests.services import missing

ARM = """<mujoco><worldbody><body name="upper">
  <joint name="shoulder" axis="0 1 0"/><geom size="0.1" pos="0.3 0 0"/>
  <body name="rod"><joint name="reach" type="slide" axis="1 0 0"/><geom size="0.1"/></body>
</body></worldbody><actuator>
  <motor name="piston" joint="reach"/><motor joint="shoulder"/>
</actuator></mujoco>"""


@pytest.fixture(autouse=True)
def mujoco():
    try:
        import mujoco
    except ImportError:
        missing("MuJoCo is not installed")
    return mujoco


def test_the_hoppers_names_are_those_of_gymnasiums_table():
    task = make_task("Hopper-v5")
    assert names_of(task) == [
        "rootz_position",
        *(f"{joint}_angle" for joint in ("rooty", "thigh", "leg", "foot")),
        *(f"{joint}_speed" for joint in ("rootx", "rootz", "rooty", "thigh", "leg", "foot")),
    ]
    assert task.signature.output.names == ("thigh", "leg", "foot")


def test_names_follow_the_arguments_and_the_wrappers():
    kwargs = {"exclude_current_positions_from_observation": False, "wrappers": ["time_feature"]}
    names = names_of(make_task("Hopper-v5", kwargs))
    assert (names[0], names[-2:]) == ("rootx_position", ["foot_speed", "time_left"])


def test_the_ants_contact_forces_are_named_though_mostly_zero():
    task = make_task("Ant-v5")
    assert names_of(task)[:2] == ["root_z", "root_qw"]
    assert names_of(task)[27:33:5] == ["torso_contact_torque_x", "torso_contact_force_z"]
    assert task.signature.output.names[:3] == ("hip_4", "ankle_4", "hip_1")


def test_a_users_own_model_is_named_in_whatever_order_it_is_observed(mujoco):
    class Arm(gym.Env):
        observation_space = gym.spaces.Box(-np.inf, np.inf, (4,))
        action_space = gym.spaces.Box(-1, 1, (2,))

        def __init__(self):
            self.model = mujoco.MjModel.from_xml_string(ARM)
            self.data = mujoco.MjData(self.model)

        def reset(self, *, seed=None, options=None):
            super().reset(seed=seed)
            self.data.qpos[:] = self.np_random.uniform(-1, 1, 2)
            return np.zeros(4, np.float32), {}

        def step(self, action):
            self.data.ctrl[:] = 5 * action[::-1]
            mujoco.mj_step(self.model, self.data)
            angle, reach = self.data.qpos
            seen = np.float32([self.data.qvel[1], np.cos(angle), angle * reach, reach])
            return seen, 0.0, False, False, {}

    task = as_task(Arm, {"max_episode_steps": 10})
    assert names_of(task) == ["reach_speed", "cos_shoulder_angle", "x3", "reach_position"]
    assert task.signature.output.names == ("shoulder", "piston")


def test_a_robot_that_was_changed_after_it_was_made_stays_changed():
    env = gym.make("Hopper-v5", 20)
    env.unwrapped.model.opt.gravity[2] = -2
    task = as_task(env)
    expected = plain_return(env, lambda _: np.float32([1, 0, 0]), 0)
    assert play(task, policy_of(task, "(tuple 1 0 0)"), [0]).returns == [expected]


def test_mujocos_warnings_leave_no_file_and_no_output(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    make_task("HalfCheetah-v5", {"max_episode_steps": 3})
    assert (list(tmp_path.iterdir()), capfd.readouterr().out) == ([], "")
