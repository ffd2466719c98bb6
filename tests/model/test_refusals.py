"""What cannot be read, or is read wrongly, is never used, and its file and line are named."""

import inspect
import time

import numpy as np
import pytest
from scipy.integrate import quad

from synth_engine.envs.task import make_task
from synth_engine.model.compiling import SETTING, model_of, recheck
from tests.model.making import Plant, compiled, task_for

COUNTS = {"steps": 0}


class Solver(Plant):
    def move(self, u):
        return quad(lambda y: -y, 0, u)[0]  # here


class NoRule(Plant):
    def move(self, u):
        spread = np.i0(u)  # here
        return 2 * spread


class Global(Plant):
    def move(self, u):
        COUNTS["steps"] += 1  # here
        return u


class Clock(Plant):
    def move(self, u):
        now = time.time()  # here
        return now % 1


class WholeHistory(Plant):
    def start(self):
        self.all = []

    def move(self, u):
        self.all.append(u)
        return np.median(self.all)  # here


class Trajectory(Plant):
    def start(self):
        self.path, self.at = np.zeros(1000), 0

    def move(self, u):
        self.path[self.at + 1] = self.path[self.at] + u  # here
        self.at += 1
        return self.path[self.at]


class Visited(Plant):
    def start(self):
        self.seen = set()

    def move(self, u):
        is_new = 1 not in self.seen
        self.seen.add(round(u))  # here
        return float(is_new)


class Epoch(Plant):
    def start(self):
        self.now = 1.7e9

    def move(self, u):
        self.now += 10  # here
        return u * (self.now % 600 < 300)


class Unseeded(Plant):
    def move(self, u):
        return np.random.default_rng().random()  # here


class Overflowing(Plant):
    """The reader takes whole numbers to have no bound."""

    def move(self, u):
        levels = np.array([100 + 100 * abs(u)]).astype(np.uint8)
        return float((levels + levels)[0])  # here


class SlightlyOff(Plant):
    """So does it take every float to be exact."""

    def move(self, u):
        return float(np.float16(u * 0.7))  # here


def marked_line(plant):
    lines, first = inspect.getsourcelines(plant)
    return first + next(k for k, line in enumerate(lines) if "# here" in line)


@pytest.mark.parametrize(
    ("plant", "cause"),
    [
        (Solver, "no rule for scipy's quad"),
        (NoRule, "no rule for numpy's i0"),
        (Global, "lives outside the environment"),
        (Clock, "time of day"),
        (WholeHistory, "more than its last 64 items"),
        (Trajectory, "path changes, and holds over 600 values"),
        (Visited, "seen is a set that changes"),
        (Epoch, "now needs more digits than single precision"),
        (Unseeded, "not from the episode's seed"),
        (Overflowing, "the reward is"),
        (SlightlyOff, "the reward is"),
    ],
)
def test_a_refusal_names_its_file_line_and_cause(plant, cause):
    refusal = model_of(task_for(plant, 100))
    assert not refusal
    assert str(refusal).startswith(f"test_refusals.py, line {marked_line(plant)}: ")
    assert cause in refusal.cause


def test_code_that_the_parameters_switch_off_need_not_be_readable():
    class Optional(Plant):
        smoothing = 0.0

        def move(self, u):
            return quad(lambda y: -y, 0, u)[0] if self.smoothing > 0 else u

    assert compiled(task_for(Optional)).parameters == ()


def test_a_flaw_that_only_a_winning_program_finds_takes_the_model_away():
    class Exploitable(Plant):
        def move(self, u):
            return float(np.float16(1000.3 + u)) if abs(u - 0.123) < 1e-6 else 0.0

    task = task_for(Exploitable)
    compiled(task)
    assert recheck(task, [lambda seen: np.full((1, 1), 0.5)], [0]) is None
    refusal = recheck(task, [lambda seen: np.full((1, 1), 0.123)], [0])
    assert "the reward is 1000.5, but 1000.423" in str(refusal)
    assert model_of(task) is refusal


def test_compiling_can_be_turned_off(monkeypatch):
    monkeypatch.setenv(SETTING, "0")
    assert not model_of(make_task("Pendulum-v1"))
