"""The commands that take an environment, run in this process."""

import json
import sys
from io import StringIO

import gymnasium as gym
import numpy as np
import pytest
from django.core.management import CommandError, call_command, load_command_class

from synth_engine.envs.modules import MODULES_SETTING
from tests.envs.plants import plain_return
from webapp.terminal.summaries import as_table

pytestmark = pytest.mark.django_db(transaction=True)

CHATTY = """
import gymnasium as gym
from tests.envs.plants import Shop

print("loading")

class Chatty(Shop):
    def earn(self, action):
        print("selling")
        return 1.0

gym.register("Chatty-v0", Chatty)
"""


def command(*words):
    call_command(*map(str, words), stdout=(printed := StringIO()), stderr=StringIO())
    return printed.getvalue()


def test_a_program_may_begin_with_a_minus(capsys):
    words = ["--env", "Pendulum-v1", "--program", "-6*sin_theta", "--episodes", "1", "--json"]
    load_command_class("webapp.terminal", "evaluate").run_from_argv(
        ["manage.py", "evaluate", *words]
    )

    def act(observation):
        return np.float32([np.clip(-6 * float(observation[1]), -2, 2)])

    expected = plain_return(gym.make("Pendulum-v1"), act, 10_000)
    assert json.loads(capsys.readouterr().out)["mean_return"] == expected


def test_arguments_and_wrappers_add_up_and_are_shown():
    printed = command(
        *("evaluate", "--env", "Pendulum-v1", "--wrapper", "time_feature", "--episodes", 2),
        *("--env-kwargs", '{"g": 3}', "--wrapper", "frame_stack:2", "--program", "time_left_lag1"),
    )
    assert "of Pendulum-v1 (g=3, time_feature, frame_stack:2)" in printed


def test_what_an_environment_prints_stays_out_of_the_json(tmp_path, monkeypatch, capsys):
    monkeypatch.setenv(MODULES_SETTING, "")
    monkeypatch.setattr(sys, "path", list(sys.path))
    (file := tmp_path / "chatty.py").write_text(CHATTY)
    words = ["--env", "Chatty-v0", "--program", "(1, 1)", "--episodes", "1", "--json"]
    try:
        call_command("evaluate", "--env-module", str(file), *words)
    finally:
        gym.registry.pop("Chatty-v0", None)
    assert json.loads(capsys.readouterr().out)["mean_return"] == 96


def test_evaluate_plays_an_agent_or_a_program_in_single_precision():
    def earned(*words):
        words = ("evaluate", "--env", "Pendulum-v1", "--episodes", 2, "--json", *words)
        return json.loads(command(*words))["mean_return"]

    assert earned("--oracle", "pendulum-expert") > -400
    # A float has no room for the 1.
    program = "--program=(1e8 + 1 + 0 * x1) - 1e8"
    assert earned(program, "--precision=float") == earned("--program=0") != earned(program)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["evaluate", "--env", "Pendulum-v1"], "either --program or --oracle"),
        (["extract", "--env", "Pendulum-v1"], "The goal match needs an oracle"),
        (["extract", "--goal", "return"], "at least --env"),
        (["extract", "--env", "Pendulum-v1", "--normalize", "a"], "--normalize goes with --oracle"),
        (["extract", "--env-module", "absent.py"], "no file absent.py"),
    ],
)
def test_options_that_do_not_go_together_say_why(words, cause):
    with pytest.raises(CommandError, match=cause):
        command(*words)


def result_with(goal="match", oracle=None, shortfall="", **entry):
    earned = {"mean": -150.0, "error": 0.0, "episodes": 9}
    entry = {"program": "a0", "formula": "left", "tokens": 1, "fidelity": None} | entry
    return {
        "id": 1,
        "path": "/runs/1/",
        "status": "finished",
        "message": "",
        "env": "CartPole-v1",
        "env_kwargs": {"max_episode_steps": 9},
        "settings": {"goal": goal},
        "played_in": "",
        "requirements": [],
        "unchecked": [],
        "shortfall": shortfall,
        "oracle": oracle and {"name": oracle, "validation": earned, "test": None},
        "recommended": 0,
        "formula_lines": entry["formula"],
        "front": [{"validation": earned, "test": None, "branches": [], "agreement": []} | entry],
    }


def test_the_terminal_gives_shares_and_the_shortfall():
    printed = as_table(
        result_with(
            oracle="pole",
            shortfall="It falls short.",
            fidelity=0.5,
            branches=[{"condition": "x > 0", "then": 0.998, "otherwise": 0.002}],
            agreement=[{"action": "left", "share": 0.25, "agreement": 1.0}],
        )
    )
    assert printed.startswith("CartPole-v1 (max_episode_steps=9), oracle pole\n")
    assert "if x > 0: then in >99% of states, else in <1%" in printed
    assert "left: agrees on 100% of the 25% of states" in printed
    assert "\n\nIt falls short.\n\n" in printed


def test_a_run_with_no_oracle_is_called_a_controller_of_its_own():
    printed = as_table(result_with(goal="return"))
    assert "no oracle\nGoal return: a controller of its own" in printed
    assert "None" not in printed
