"""What people write in a `step` is read rightly: episodes in the model are Gymnasium's."""

import bisect
import copy
import enum
import functools
import math
from collections import Counter, defaultdict, deque
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import wrappers

from synth_engine.envs.episodes import play
from synth_engine.model.simulating import simulate
from synth_engine.model.starts import starts_of
from tests.model.making import Plant, compiled, swaying, task_for

PRICES = np.sin(np.arange(2000) / 7.0)
ROWS = [{"load": k % 7, "price": 0.1 * k} for k in range(300)]


def assert_plays_as_gymnasium(task, policy=swaying):
    model, seeds = compiled(task), range(6)
    real = play(task, policy, seeds, record=True)
    ours = simulate(task, model, policy, starts_of(task, model, seeds))
    assert ours.lengths.tolist() == real.lengths.tolist()
    # Policies in a closed loop magnify roundings, so later steps may part.
    early = np.concatenate([np.arange(length) < 12 for length in real.lengths])
    np.testing.assert_allclose(ours.rewards[early], real.rewards[early], rtol=2e-3, atol=2e-3)
    assert np.ptp(real.rewards) > 0
    return model


class EarlyReturns(Plant):
    def move(self, u):
        if self.x > 0.3:
            if u > 0:
                return 1.0
            u *= 2
        elif -0.2 < self.x <= 0.1 or not u < 0.9:
            return -u
        return 3 * u if u else 0


class Loops(Plant):
    substeps = 5

    def move(self, u):
        total = 0
        for k in range(self.substeps):
            if k * 0.2 > abs(u):
                break
            if k == 1:
                continue
            total += k + self.x
        else:
            total = -total
        left, halvings = abs(u) + 0.1, 0
        while left > 0.01:
            left /= 2
            halvings += 1
        for _ in range(int(3 * abs(u))):
            total += 0.5
        return total + halvings


class Wrapping(Plant):
    def move(self, u):
        angle = 40 * u + self.x
        while angle > math.pi:
            angle -= 2 * math.pi
        while angle <= -math.pi:
            angle = angle + 2 * math.pi
        return angle


class Functions(Plant):
    def move(self, u):
        x = self.x
        parts = [math.atan2(x, u), math.tan(x / 2), math.asin(u / 2), np.arccos(u / 2), np.sinh(x)]
        parts += [abs(x) ** 1.5, 2**x, x**-2 if abs(x) > 0.2 else 0, math.hypot(x, u), x // 0.3]
        parts += [round(5 * x), round(x, 1), int(-4 * x), math.fmod(x, 0.3), x % 0.4, np.sign(u)]
        parts += [
            math.log1p(x * x),
            math.copysign(2, x),
            np.cbrt(x),
            math.ceil(3 * u),
            min(x, u, 0.2),
        ]
        parts += [np.interp(x, [-0.5, 0, 0.4], [1, 3, 2]), bisect.bisect([-0.3, 0.1], x)]
        return sum(weight * part for weight, part in enumerate(parts, 1))


class Matrices(Plant):
    def __init__(self):
        self.A = np.array([[0.9, 0.1], [-0.2, 0.7]])

    def start(self):
        self.z = np.zeros(4)
        self.head = self.A

    def move(self, u):
        front = self.z[:2]
        front += np.array([u, self.x]) * 0.1
        self.z[2:] = self.A @ front + np.linalg.solve(self.A + np.diag([u, 2.0]) * 0.3, front)
        self.z[self.z > 0.4] = 0.4
        stacked = np.vstack([self.z, np.roll(self.z, 1)]).T
        spread = stacked.std() + np.median(self.z) + stacked.max(axis=0)[1] + np.argmax(self.z)
        return float(np.linalg.norm(self.z) + spread + np.where(self.z > 0, 1, self.z).sum())


@dataclass(frozen=True)
class Body:
    place: float = 0.0
    speed: float = 0.0

    @property
    def energy(self):
        return self.speed**2 / 2


@dataclass
class Store:
    level: float
    flows: list = field(default_factory=lambda: [0.0, 0.0])


class Pair(NamedTuple):
    low: float
    high: float


class Records(Plant):
    def start(self):
        self.body, self.store, self.pair = Body(), Store(self.x), Pair(0.0, 0.0)
        self.held = {"heat": 0.0, "inner": {"count": 0}}
        self.before = self.body

    def move(self, u):
        self.before = self.body
        self.body = replace(self.body, speed=0.5 * self.body.speed + u)
        if u > 0:
            self.body = Body(self.body.place + 1, self.body.speed)
            self.held["inner"]["count"] += 1
        old = copy.deepcopy(self.store)
        self.store.flows[u > 0] = u
        self.store.level += sum(old.flows)
        self.pair = self.pair._replace(low=min(self.pair.low, self.x))
        self.held.update(heat=self.held.get("heat", 0) * 0.5 + u)
        gained = self.body.energy - self.before.energy + self.body.place
        return (
            gained
            + self.store.level
            + self.pair.low
            + self.held["heat"]
            + self.held["inner"]["count"]
        )


class Mode(enum.Enum):
    OFF, ON = "off", "on"


class Modes(Plant):
    GAINS = {"idle": 0.0, "heat": 2.0, "cool": -1.0}

    def start(self):
        self.mode, self.switch, self.last = "idle", Mode.OFF, None

    def move(self, u):
        change = 0.0 if self.last is None else u - self.last
        self.last = u
        match self.mode:
            case "idle" if self.x > 0.2:
                self.mode = "cool"
            case "idle" | "cool" if self.x < -0.1:
                self.mode = "heat"
            case "heat":
                self.mode = "idle"
        if self.mode in ("heat", "cool"):
            self.switch = Mode.ON if self.switch is Mode.OFF else Mode.OFF
        return self.GAINS[self.mode] + change + (self.switch == Mode.ON)


class Histories(Plant):
    def start(self):
        self.recent, self.pipe, self.log, self.all = deque(maxlen=3), [0.0, 0.0], [], []

    def move(self, u):
        self.recent.append(u)
        self.pipe.append(u)
        self.all.append(self.x)
        if u > 0:
            self.log.append({"u": u, "text": f"pushed {u:.2f}"})
        trend = self.all[-1] - self.all[-2] if len(self.all) > 1 else 0.0
        return np.mean(self.recent) + self.pipe.pop(0) + trend + sum(self.all[-3:]) + len(self.log)


class Tables(Plant):
    def start(self):
        self.at, self.visits = int(self.np_random.integers(200)), np.zeros(4)
        self.demand = self.np_random.uniform(0, 1, 50)
        self.t = 0

    def move(self, u):
        self.at += 1
        self.t += 1
        self.visits[int(abs(u) * 3.9)] += 1
        ahead = PRICES[self.at : self.at + 3].mean()
        return (
            PRICES[self.at] + ahead + ROWS[self.at]["load"] + self.visits[1] + self.demand[self.t]
        )


class Filter:
    __slots__ = ("__value", "rate")

    def __init__(self, rate):
        self.rate, self.__value = rate, 0.0

    def __call__(self, x, *, scale=1.0):
        self.__value += self.rate * (x - self.__value)
        return scale * self.__value


@functools.lru_cache
def triangle(k):
    return k * (k + 1) / 2


class Helpers(Plant):
    def __init__(self):
        self.cost, self.shape = self.quadratic, functools.partial(np.clip, a_min=-0.3, a_max=0.5)

    def start(self):
        self.filters = [Filter(0.5), Filter(0.1)]

    @staticmethod
    def quadratic(*values, **weights):
        return sum(v * v for v in values) * weights["weight"]

    def move(self, u):
        count = 0

        def note(value):
            nonlocal count
            count += value > 0
            return value

        first, *others = [note(each(u, scale=2)) for each in self.filters]
        try:
            extra = self.absent
        except AttributeError:
            extra = triangle(3)
        best = max([(u, 1), (self.x, 2)], key=lambda pair: abs(pair[0]))[1]
        kept = [v for v in (u, self.x, first) if v > 0]
        return (
            self.cost(first, *others, weight=3) + self.shape(u) + count + extra + best + len(kept)
        )


class Inherited(EarlyReturns):
    def move(self, u):
        if not hasattr(self, "total"):
            self.total = 0.0
        self.total += super().move(u)
        return np.array([self.total])


class RarelyChanged(Plant):
    def start(self):
        self.wear = 0.0

    def move(self, u):
        if self.x > 1e6:
            self.wear += 1
        return u - self.wear


PLANTS = [EarlyReturns, Loops, Wrapping, Functions, Matrices, Records, Modes, Histories, Tables]


@pytest.mark.parametrize("plant", [*PLANTS, Helpers, Inherited])
def test_a_plant_plays_as_in_gymnasium(plant):
    assert assert_plays_as_gymnasium(task_for(plant)).reset


class Repeat(gym.Wrapper):
    def step(self, action):
        total = 0.0
        for _ in range(3):
            observation, reward, terminated, truncated, info = self.env.step(action)
            total += reward
            if terminated or truncated:
                break
        return observation, total, terminated, truncated, info


WRAPPERS = {
    "repeat": Repeat,
    "stack": lambda env: wrappers.FlattenObservation(wrappers.FrameStackObservation(env, 3)),
    "time": wrappers.TimeAwareObservation,
    "clip": lambda env: wrappers.ClipReward(wrappers.ClipAction(env), -3, 0),
    "lambda": lambda env: wrappers.TransformReward(env, lambda reward: 0.1 * reward + 1),
    "rescale": lambda env: wrappers.RescaleObservation(env, np.float32(0), np.float32(1)),
    "normalise": lambda env: wrappers.NormalizeReward(wrappers.NormalizeObservation(env)),
    "statistics": wrappers.RecordEpisodeStatistics,
    "delay": lambda env: wrappers.DelayObservation(env, 2),
}


@pytest.mark.parametrize("name", WRAPPERS)
def test_a_wrapped_pendulum_plays_as_in_gymnasium(name):
    task = task_for(lambda: WRAPPERS[name](gym.make("Pendulum-v1", max_episode_steps=50)))
    assert_plays_as_gymnasium(task, lambda seen: np.sin(seen[:, :1] + 1))


def test_repeating_actions_stops_where_the_pole_falls():
    task = task_for(lambda: Repeat(gym.make("CartPole-v1")))
    assert_plays_as_gymnasium(task, lambda seen: (seen[:, 2] > 0).astype(int))


def test_state_is_what_the_code_stores_to_even_if_no_episode_does():
    model = compiled(task_for(RarelyChanged))
    assert [model.variables[k].name for k in model.axes] == ["x", "wear"]
    assert model.advance(np.array([[2e6, 0, 0]]), np.zeros(1)).reward == -1


def test_a_log_that_nothing_reads_is_no_state():
    class Logging(Plant):
        def start(self):
            self.log, self.last, self.t, self.seen, self.by_time = [], None, 0, set(), {}
            self.trace, self.grown = np.zeros((5000, 2)), np.empty((0, 2))
            self.columns, self.counts = defaultdict(list), Counter()

        def move(self, u):
            self.t += 1
            self.log.append((self.x, u))
            self.last = {"spread": np.i0(u), "all": np.median([x for x, _ in self.log])}
            self.trace[self.t], self.by_time[self.t] = (self.x, u), u
            self.grown = np.vstack([self.grown, [self.x, u]])
            self.seen.add(round(u))
            self.columns["u"].append(u)
            self.counts["pushes"] += u > 0
            return u

    model = compiled(task_for(Logging, 100))
    assert [model.variables[k].name for k in model.axes] == ["x"]


def test_a_long_history_is_read_at_its_end_and_in_sum():
    class Trading(Plant):
        def start(self):
            self.worth = [0.0]

        def move(self, u):
            worth = self.worth
            if u > -0.5:
                worth.append(worth[-1] + u)
            recent = np.mean(worth[-min(5, len(worth)) :]) + sum(worth[max(0, len(worth) - 3) :])
            return recent + worth[len(worth) - 1] - max(worth) + np.min(worth) + np.mean(worth)

    assert assert_plays_as_gymnasium(task_for(Trading, 150)).reset


def test_an_iteration_with_a_high_cap_is_written_out_for_the_rounds_that_it_takes():
    class Newton(Plant):
        def move(self, u):
            root = 1.0
            for _ in range(1000):
                root -= (change := (root**2 - 2 - u) / (2 * root))
                if abs(change) < 1e-9:
                    break
            return root

    assert assert_plays_as_gymnasium(task_for(Newton)).operations < 500


def test_what_reset_seldom_draws_is_state():
    class Seldom(Plant):
        def start(self):
            self.gain = 5.0 if self.np_random.random() < 0.02 else 1.0

        def move(self, u):
            return self.gain * u

    class Unreadable(Seldom):
        def start(self):
            self.gain = 5.0 if self.np_random.permutation(50)[0] == 0 else 1.0

    for plant, has_reset in ((Seldom, True), (Unreadable, False)):
        model = compiled(task_for(plant))
        assert ("gain", "fixed") in [(each.name, each.role) for each in model.variables]
        assert (model.reset is not None) == has_reset


def test_the_model_is_undefined_where_the_real_step_raises():
    class Guarded(Plant):
        def move(self, u):
            if self.x > 50:
                raise ValueError("too far")
            assert self.x > -50
            return u

    states = np.array([[100.0, 0], [0, 0], [-100, 0]])
    undefined = compiled(task_for(Guarded)).advance(states, np.zeros(3)).undefined
    assert undefined.tolist() == [True, False, True]


def test_reading_leaves_what_environments_share_untouched():
    class Sharing(Plant):
        seen = []

        def move(self, u):
            self.seen.append(u)
            return u

    compiled(task_for(Sharing))
    assert {type(item) for item in Sharing.seen} == {float}
