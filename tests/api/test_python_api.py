import subprocess
import sys

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest

import synth_engine
from synth_engine import PolicyscopeError
from synth_engine.api.arguments import as_sheet
from synth_engine.envs.task import make_task
from synth_engine.oracles.program import ProgramOracle
from synth_engine.oracles.stored import oracle_file, store
from synth_engine.tables import make_table
from tests.envs.plants import Sensors, Shop, plain_return
from tests.services import ROOT, shared_file


def lean_into_the_fall(observation):
    return int(observation[2] + 0.5 * observation[3] > 0)


def play(env_id, policy, seed):
    env, total, ended = gym.make(env_id), 0.0, False
    observation, _ = env.reset(seed=seed)
    while not ended:
        observation, reward, terminated, truncated, _ = env.step(policy(observation))
        total, ended = total + reward, terminated or truncated
    return total


def test_any_function_is_an_oracle_and_the_program_and_its_export_drive_gymnasium():
    seen = []
    result = synth_engine.extract(
        "CartPole-v1", lean_into_the_fall, preset="quick", threads=1, on_iteration=seen.append
    )
    exported = {}
    exec(result.best.export("python"), exported)
    assert play("CartPole-v1", result.best, 1) == play("CartPole-v1", exported["policy"], 1) == 500
    assert [record.index for record in seen] == list(range(len(result.iterations)))
    assert result.best in result.front


def test_an_agents_file_is_an_oracle():
    agent = shared_file("agents/ppo_CartPole-v1.zip")
    best = synth_engine.extract("CartPole-v1", agent, preset="quick", threads=1).best
    assert synth_engine.evaluate("CartPole-v1", best, episodes=5).mean > 475


def test_a_model_in_memory_is_evaluated_through_the_statistics_that_it_is_given():
    from stable_baselines3 import PPO
    from stable_baselines3.common.vec_env import DummyVecEnv, VecNormalize

    env = VecNormalize(DummyVecEnv([lambda: gym.make("Pendulum-v1")]))
    env.obs_rms.mean[:], env.obs_rms.var[:] = 1, 0.01
    model = PPO("MlpPolicy", "Pendulum-v1", seed=0)

    def act(observation):
        return model.predict(env.normalize_obs(observation), deterministic=True)[0]

    earned = synth_engine.evaluate("Pendulum-v1", model, normalize=env, episodes=1)
    assert earned.mean == pytest.approx(play("Pendulum-v1", act, 10_000), rel=1e-4)


def test_a_torch_module_is_evaluated():
    import torch

    module = torch.nn.Linear(4, 2, bias=False)
    module.weight.data = torch.tensor([[0, 0, 0, 0], [0, 0, 1, 0.5]])
    earned = synth_engine.evaluate("CartPole-v1", module, episodes=1)
    assert earned.mean == play("CartPole-v1", lean_into_the_fall, 10_000)


def test_an_agents_file_is_evaluated_by_its_name():
    agent = str(shared_file("agents/ppo_CartPole-v1.zip"))
    for name in (agent, agent.removesuffix(".zip")):
        assert synth_engine.evaluate("CartPole-v1", name, episodes=2).mean == 500


class Integrator:
    def reset(self):
        self.total = 0.0

    def __call__(self, observation):
        self.total += float(observation[1])
        return np.float32([np.clip(0.1 * self.total, -2, 2)])


def test_a_program_with_memory_and_a_callable_with_reset_start_each_episode_afresh():
    program = synth_engine.read_policy("Pendulum-v1", "0.1 * total(sin_theta)")
    for policy in (Integrator(), program):
        by_hand = [policy.reset() or play("Pendulum-v1", policy, s) for s in (10_000, 10_001)]
        assert synth_engine.evaluate("Pendulum-v1", policy, episodes=2).returns.tolist() == by_hand
    assert by_hand[0] == synth_engine.evaluate("Pendulum-v1", Integrator(), episodes=1).mean


def test_a_program_takes_and_gives_what_the_environment_does():
    env = Sensors()
    program = synth_engine.read_policy(env, "(tuple mode goal_1)")
    action = program(env.reset(seed=0)[0])
    assert env.action_space.contains(action) and action.tolist() == [2, 1]
    with pytest.raises(PolicyscopeError, match="is no observation of Sensors"):
        program({"mode": 1})


def test_an_oracle_file_keeps_its_environments_arguments(tmp_path):
    moon = make_task("Pendulum-v1", {"g": 1.6})
    (path := tmp_path / "still.oracle").write_bytes(
        oracle_file(store(ProgramOracle(moon, "0")), moon.kwargs)
    )
    expected = synth_engine.evaluate(gym.make("Pendulum-v1", g=1.6), "0", episodes=1)
    assert synth_engine.evaluate("Pendulum-v1", path, episodes=1) == expected


def test_evaluate_gives_gymnasiums_own_returns():
    earned = synth_engine.evaluate("Pendulum-v1", "-0.1 * theta_dot", episodes=2)
    damp = lambda observation: np.array([-0.1 * float(observation[2])], np.float32)  # noqa: E731
    assert earned.returns == pytest.approx([play("Pendulum-v1", damp, s) for s in (10000, 10001)])


def test_fit_takes_a_data_frame_with_categories():
    x = np.linspace(-2, 2, 200)
    colour = np.where(np.arange(200) % 2, "Red", "blue")
    frame = pd.DataFrame({"x": x, "y": np.where(colour == "Red", x, -x), "colour": colour})
    best = synth_engine.fit(frame, "y", preset="quick", threads=1).best
    assert [best([1.5, "red"]), best([1.5, "blue"])] == pytest.approx([1.5, -1.5], abs=1e-3)


def test_fit_takes_several_targets():
    x = np.linspace(-2, 2, 100)
    table = {"x": x, "up": 3 * x, "down": -x}
    best = synth_engine.fit(table, ["up", "down"], iterations=2, effort=0.3, threads=1).best
    assert best([1.5]) == pytest.approx([4.5, -1.5], abs=0.01)


def test_a_log_and_its_environment_give_a_policy_with_returns():
    rows, env = [], gym.make("CartPole-v1", 100)
    for seed in range(10):
        observation, done = env.reset(seed=seed)[0], False
        while not done:
            rows.append([seed, *observation, action := lean_into_the_fall(observation)])
            observation, _, *ends, _ = env.step(action)
            done = any(ends)
    log = pd.DataFrame(rows, columns=["run", "x", "x_dot", "theta", "theta_dot", "push"])
    best = synth_engine.fit(log, "push", episode="run", env=env, iterations=2, threads=1).best
    assert best.scores.test.mean == synth_engine.evaluate(env, best).mean == 100


def test_the_goal_return_needs_no_oracle_and_takes_an_environment_of_ones_own():
    arguments = {"max_episode_steps": 4}
    result = synth_engine.extract(
        Shop, env_kwargs=arguments, goal="return", iterations=1, effort=0.2, threads=1
    )
    env = gym.wrappers.TimeLimit(Shop(), 4)
    earned = [
        result.best.reset() or plain_return(env, result.best, s) for s in range(10_000, 10_100)
    ]
    assert result.best.scores.test.mean == pytest.approx(np.mean(earned))
    assert (result.oracle, result.best.scores.fidelity, result.shortfall) == (None, None, "")


def test_fit_takes_a_file_and_predicts_a_category(tmp_path):
    rows = [f"{x};{'warm' if x > 20 else 'cold'}" for x in range(-20, 60)]
    (tmp_path / "days.csv").write_text("\n".join(["degrees;feels", *rows]))
    best = synth_engine.fit(tmp_path / "days.csv", "feels", preset="quick", threads=1).best
    assert [best([0]), best([40])] == ["cold", "warm"]


@pytest.mark.parametrize(
    "cells",
    [
        ["wet", "dry", float("nan"), "wet"],
        ["wet", "dry", " ", "wet"],
        pd.array(["wet", "dry", None, "wet"], dtype="string"),
        pd.array([True, False, None, True], dtype="boolean"),
    ],
)
def test_a_missing_value_never_becomes_a_category(cells):
    with pytest.raises(PolicyscopeError, match="row 3, column road: the cell is empty"):
        synth_engine.fit({"road": cells, "y": [1.5, 2, 3, 4]}, "y")


def test_a_data_frames_text_is_read_as_a_files_is():
    frame = pd.DataFrame({"id": [f"u{row // 2}" for row in range(200)], "x": ["1.5", "-2"] * 100})
    read = make_table(as_sheet(frame.assign(y=0.5)), "y")
    assert read.inputs.tolist() == [[1.5], [-2]] * 100
    assert dict(read.left_out).keys() == {"id"}


def test_fit_takes_the_decimal_mark_and_names_what_it_leaves_out(tmp_path):
    (tmp_path / "a.csv").write_text("id;x;y\na;1,250;1,250\nb;2,500;2,500\nc;7;7\n")
    with pytest.warns(UserWarning, match="Left out id: text that differs in every row"):
        fitted = synth_engine.fit(tmp_path / "a.csv", "y", decimal="comma", iterations=1, threads=1)
    assert fitted.best(["d", 3]) == pytest.approx(3)
    for row, cause in ((["d"], "no value for x"), ([3, "d"], "x must be a number, not 'd'")):
        with pytest.raises(PolicyscopeError, match=cause):
            fitted.best(row)


def test_solve_gives_the_published_value():
    solved = synth_engine.solve("FrozenLake-v1", 0.99)
    assert solved.converged
    assert solved.start_value == pytest.approx(0.542025932, abs=1e-8)


def test_solve_reads_a_file(tmp_path):
    rows = ["state;action;next_state;probability;reward", "a;stay;a;1;1,250", "a;idle;a;1;0"]
    (tmp_path / "loop.csv").write_text("\n".join(rows))
    solved = synth_engine.solve(str(tmp_path / "loop.csv"), 0.5, decimal="comma")
    assert solved.values == pytest.approx([2.5])
    assert solved.action_names[solved.policy[0]] == "stay"


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: synth_engine.extract("Pendulum-v1"), 'Without one, pass goal="return"'),
        (lambda: synth_engine.evaluate("Pendulum-v1", "x1", normalize="a"), "goes with an agent"),
        (lambda: synth_engine.extract("Pendulum-v1", 3), "not int"),
        (lambda: synth_engine.extract("Pendulum-v1", "absent.zip"), "no oracle 'absent.zip'"),
        (lambda: synth_engine.extract("Pendulum-v1", abs, iteration=3), "setting iteration"),
        (lambda: synth_engine.extract("Pendulum-v1", abs, dsl="absent"), "no DSL 'absent'"),
        (lambda: synth_engine.evaluate("Pendulum-v1", "x1", episodes=0), "number of episodes"),
        (lambda: synth_engine.read_policy("Pendulum-v1", "x1")([1, 2]), "3 values, not 2"),
        (lambda: synth_engine.read_policy("Pendulum-v1", "x1").export("rust"), "no export 'rust'"),
        (lambda: synth_engine.solve(ROOT / "a.csv", 0.5, resolution=9), "go with an environment"),
        (lambda: synth_engine.fit({"x": [1, 2], "y": [1]}, "y"), "the same number each"),
        (lambda: synth_engine.fit({"x": [1, None], "y": [1, 2.5]}, "y"), "Row 2 of the column x"),
    ],
)
def test_bad_input_names_its_cause(call, cause):
    with pytest.raises(PolicyscopeError, match=cause):
        call()


def test_it_loads_no_web_stack_and_no_torch():
    code = (
        "import sys, synth_engine\n"
        "synth_engine.evaluate('Pendulum-v1', 'x1', episodes=1)\n"
        "print(*sorted({'django', 'celery', 'torch'} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], cwd=ROOT, text=True) == "\n"
