"""The command-line contract, through real processes."""

import json
import os
import re
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing

import gymnasium as gym
import numpy as np
import pytest
import requests
from django.core.management import get_commands
from filelock import FileLock

from synth_engine.oracles.loading import EXPERT
from tests.processes import Installation, wait_for
from tests.services import ROOT

PENDULUM = ["--env", "Pendulum-v1"]
EXTRACT = ["extract", *PENDULUM, "--oracle", "pendulum-expert", "--preset", "quick"]
ANNOUNCING_LOCKS = """
import filelock
from webapp.cli import main

class Announced(filelock.FileLock):
    def __enter__(self):
        print("Waiting for a lock", flush=True)
        return super().__enter__()

filelock.FileLock = Announced
main()
"""


@pytest.fixture(scope="module")
def installation(tmp_path_factory):
    with Installation(tmp_path_factory.mktemp("home")) as installation:
        yield installation


@pytest.fixture(scope="module")
def extracted(installation):
    return installation.json(*EXTRACT, "--max-tokens", 12, "--name", "From the shell")


def plain_returns(policy, episodes, **kwargs):
    env, returns = gym.make("Pendulum-v1", **kwargs), []
    for seed in range(10_000, 10_000 + episodes):
        observation, total = env.reset(seed=seed)[0], 0.0
        for _ in range(200):
            observation, reward, *_ = env.step(policy(observation))
            total += reward
        returns.append(total)
    return returns


def test_extract_gives_a_front_by_rising_size_and_score(extracted):
    front = extracted["front"]
    sizes = [len(entry["program"].replace("(", " ").replace(")", " ").split()) for entry in front]
    assert [entry["tokens"] for entry in front] == sizes == sorted(set(sizes))
    assert sizes[-1] <= 12
    assert [entry["score"] for entry in front] == sorted(entry["score"] for entry in front)
    assert all("void policy(const double *observation" in entry["c"] for entry in front)
    assert all(entry["formula"] and entry["fidelity"] <= 1 for entry in front)


def test_the_reported_return_is_what_the_python_export_earns(extracted):
    entry, exported = extracted["front"][extracted["recommended"]], {}
    exec(entry["python"], exported)
    earned = np.mean(plain_returns(exported["policy"], entry["test"]["episodes"]))
    assert entry["test"]["mean"] == pytest.approx(earned, abs=0.01)


def test_a_command_line_run_is_on_the_dashboard_behind_the_one_printed_link(
    installation, extracted
):
    served, visitor = installation.serve("--no-worker"), requests.Session()
    assert "From the shell" not in visitor.get(served.url + extracted["path"]).text
    assert extracted["path"] in visitor.get(served.sign_in_url).text
    assert "From the shell" in visitor.get(served.url + extracted["path"]).text
    assert installation.output(served.process).count("://") == 1
    taken = installation.run("serve", "--port", served.url.rpartition(":")[2])
    assert (taken.returncode, "--port" in taken.stderr) == (1, True)


def test_ctrl_c_ends_extract_with_the_best_so_far(installation, extracted):
    process = installation.start(*EXTRACT, "--iterations", 1000, "--goal", "fidelity")
    with closing(sqlite3.connect(installation.home / "policyscope.sqlite3")) as database:
        begun = "SELECT 1 FROM runs_run WHERE status = 'running' AND iteration_count > 0"
        wait_for(lambda: database.execute(begun).fetchall())
    process.send_signal(signal.SIGINT)
    assert process.wait() == 0
    assert "Recommended" in installation.output(process)
    assert "stopped" in installation.output(process)


def test_evaluate_agrees_with_plain_gymnasium(installation):
    options = ["--program", "-0.25 * theta_dot", "--episodes", 5, "--env-kwargs", '{"g": 5}']
    result = installation.json("evaluate", *PENDULUM, *options)
    returns = plain_returns(lambda observation: [-0.25 * float(observation[2])], 5, g=5)
    assert result["mean_return"] == pytest.approx(np.mean(returns))
    assert result["max_return"] == pytest.approx(max(returns))


def test_output_is_utf8_whatever_the_pipes_encoding(installation, monkeypatch):
    monkeypatch.setitem(installation.environment, "PYTHONIOENCODING", "ascii")
    done = installation.run("export", *PENDULUM, "--program", "x1", "--format", "svg", text=False)
    assert "θ" in done.stdout.decode()


def test_the_expert_earns_the_papers_return(installation):
    options = [
        "--program",
        EXPERT,
        "--dsl",
        "paper-pendulum",
        "--starts",
        "paper",
        "--episodes",
        500,
    ]
    result = installation.json("evaluate", *PENDULUM, *options)
    assert result["mean_return"] == pytest.approx(-211, abs=3 * result["standard_error"] + 1)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([*EXTRACT, "--env", "LunarLander-v2"], "LunarLander-v3"),
        ([*EXTRACT, "--oracle", "absent.zip"], "absent.zip"),
        ([*EXTRACT, "--dsl", "absent"], "absent"),
        ([*EXTRACT, "--max-tokens", 0], "max_tokens"),
        ([*EXTRACT, "--start-program", "(add x1 x9)"], "x9"),
        ([*EXTRACT, "--env-kwargs", "g=3"], "not JSON"),
        (["evaluate", *PENDULUM, "--program", "(gt x1 0)"], "Bool"),
        (["evaluate", *PENDULUM, "--program", "x1", "--episodes", 0], "episodes"),
    ],
)
def test_bad_input_gets_one_message_that_names_the_cause(installation, arguments, cause):
    done = installation.run(*arguments, "--json")
    assert (done.returncode != 0, done.stdout) == (True, "")
    assert cause in done.stderr.splitlines()[-1]
    assert "Traceback" not in done.stderr


@pytest.mark.parametrize(
    ("library", "env_id", "advice"),
    [("Box2D", "LunarLander-v3", "needs Box2D"), ("mujoco", "Hopper-v5", '".[mujoco]"')],
)
def test_an_absent_library_is_named_with_what_to_do(installation, library, env_id, advice):
    script = f"import sys; sys.modules['{library}'] = None; from webapp.cli import main; main()"
    without = Installation(installation.home, (sys.executable, "-c", script), PYTHONPATH=str(ROOT))
    done = without.run("evaluate", "--env", env_id, "--program", "0")
    assert (done.returncode, "Traceback" in done.stderr) == (1, False)
    assert advice in done.stderr


def test_commands_that_start_together_prepare_one_database(tmp_path):
    with Installation(tmp_path) as new:
        processes = [new.start("worker", "--check") for _ in range(3)]
        assert [process.wait() for process in processes] == [1] * 3
        assert all("No worker is alive" in new.output(process) for process in processes)


def test_a_command_waits_for_the_one_that_is_creating_the_database(tmp_path):
    with (
        Installation(
            tmp_path, (sys.executable, "-c", ANNOUNCING_LOCKS), PYTHONPATH=str(ROOT)
        ) as new,
        closing(sqlite3.connect(tmp_path / "policyscope.sqlite3")) as creator,
    ):
        with FileLock(tmp_path / "migrate.lock"):
            creator.execute("BEGIN IMMEDIATE")
            process = new.start("worker", "--check")
            new.wait_for_output(process, "Waiting for a lock")
            creator.rollback()
        new.wait_for_output(process, "No worker is alive")


def test_help_lists_every_command(installation):
    own = {name for name, app in get_commands().items() if app.startswith("webapp.")}
    assert set(re.findall(r"^  (\w+) +\w", installation.run("--help").stdout, re.MULTILINE)) == own


def modules_loaded_by(installation, *arguments):
    script = (
        "import atexit, json, sys; from webapp.cli import main;"
        "atexit.register(lambda: print(json.dumps(list(sys.modules)))); main()"
    )
    command = [sys.executable, "-c", script, *arguments]
    printed = subprocess.check_output(command, env=installation.environment, cwd=ROOT)
    return set(json.loads(printed.splitlines()[-1]))


def test_commands_import_only_what_they_need(installation):
    unused = {"torch", "pandas", "plotly", "onnx", "celery", "ninja", "webapp.urls"}
    assert not modules_loaded_by(installation, "extract", "--help") & (unused | {"numba"})
    assert not modules_loaded_by(installation, *EXTRACT, "--iterations", "1") & unused


@pytest.mark.parametrize("arguments", [["--help"], ["evaluate", *PENDULUM, "--program", "0"]])
def test_a_command_ends_quietly_once_its_reader_has_left(installation, arguments):
    reading, writing = os.pipe()
    os.close(reading)
    with open(writing) as output:
        done = installation.run(
            *arguments, capture_output=False, stdout=output, stderr=subprocess.PIPE
        )
    assert (done.returncode, done.stderr) == (128 + signal.SIGPIPE, "")
