"""Whole environments, each written in another style."""

import collections
import enum
import logging
import math
import random
import statistics
import types
from collections import defaultdict, deque, namedtuple
from dataclasses import dataclass

import gymnasium as gym
import numpy as np
import pandas as pd
import scipy.constants
import scipy.linalg
import scipy.signal
import scipy.special
import scipy.stats
from gymnasium import spaces
from scipy.interpolate import CubicSpline, RegularGridInterpolator, interp1d

log = logging.getLogger(__name__)
STYLES = []


def style(cls):
    STYLES.append(cls)
    return cls


def box(n, lo=-np.inf, hi=np.inf):
    return spaces.Box(lo, hi, (n,), np.float32)


@dataclass
class BatteryConfig:
    capacity: float = 13.5
    eta: float = 0.95
    dt: float = 0.25
    soc_grid: tuple = (0, 0.1, 0.5, 0.9, 1)
    ocv: tuple = (3.0, 3.4, 3.7, 4.0, 4.2)


@style
class Battery(gym.Env):
    def __init__(self, config=None):
        self.cfg = config or BatteryConfig()
        self.observation_space = spaces.Dict(
            {"soc": box(1, 0, 1), "price": box(4), "hour": spaces.Discrete(24)}
        )
        self.action_space = box(1, -1, 1)
        t = np.arange(2000)
        self.prices = 0.2 + 0.1 * np.sin(t / 15)

    def _obs(self):
        return {
            "soc": np.array([self.soc], dtype=np.float32),
            "price": self.prices[self.t : self.t + 4].astype(np.float32),
            "hour": int(self.t * self.cfg.dt) % 24,
        }

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        options = options or {}
        self.soc = options.get("soc", self.np_random.uniform(0.2, 0.8))
        self.t = self.np_random.integers(0, len(self.prices) - 200)
        self.history = defaultdict(list)
        return self._obs(), {}

    def step(self, action):
        p = np.clip(action, -1, 1).item() * 5
        e = p * self.cfg.dt * (self.cfg.eta if p > 0 else 1 / self.cfg.eta)
        new = float(np.clip(self.soc + e / self.cfg.capacity, 0, 1))
        v = np.interp(new, self.cfg.soc_grid, self.cfg.ocv)
        cost = (new - self.soc) * self.cfg.capacity * self.prices[self.t]
        self.soc = new
        self.t += 1
        self.history["soc"].append(new)
        self.history["cost"].append(cost)
        log.debug("soc %.2f", new)
        return (
            self._obs(),
            -cost - 0.01 * abs(v - 3.7),
            False,
            False,
            {"history": self.history, "v": v},
        )


@style
class PandasGrid(gym.Env):
    def __init__(self):
        t = np.arange(500)
        self.df = pd.DataFrame(
            {
                "load": 1 + np.sin(t / 5),
                "pv": np.maximum(0, np.cos(t / 7)),
                "price": 0.1 + t % 24 / 100,
            }
        )
        self.observation_space, self.action_space = box(4), spaces.Discrete(3)

    def _obs(self):
        row = self.df.iloc[self.i]
        return np.array(
            [self.e, row["load"], row.pv, self.df.loc[self.i, "price"]], dtype=np.float32
        )

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self.i, self.e = int(self.np_random.integers(300)), 0.5
        return self._obs(), {}

    def step(self, a):
        flow = {0: -0.1, 1: 0.0, 2: 0.1}[int(a)]
        self.e = min(max(self.e + flow, 0), 1)
        r = (
            -(self.df["load"].iloc[self.i] - self.df.pv[self.i] + flow)
            * self.df["price"].values[self.i]
            + self.df.iloc[self.i : self.i + 3]["pv"].values.mean()
            + self.df.at[self.i, "pv"]
        )
        self.i += 1
        return self._obs(), r, self.i >= len(self.df) - 5, False, {}


def rk4(f, x, u, dt):
    k1 = f(x, u)
    k2 = f(x + dt / 2 * k1, u)
    k3 = f(x + dt / 2 * k2, u)
    k4 = f(x + dt * k3, u)
    return x + dt / 6 * (k1 + 2 * k2 + 2 * k3 + k4)


@style
class CSTR(gym.Env):
    def __init__(self):
        self.p = types.SimpleNamespace(q=100, V=100, k0=7.2e10, E=8750, dH=5e4, UA=5e4)
        self.observation_space, self.action_space = box(3), box(1, 290, 305)

    def rhs(self, x, u):
        Ca, T = x
        p = self.p
        r = p.k0 * np.exp(-p.E / T) * Ca
        d = np.zeros(2)
        d[0] = p.q / p.V * (1 - Ca) - r
        d[1] = p.q / p.V * (350 - T) + p.dH / 239 * r + p.UA / p.V / 239 * (u - T)
        return d

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self.x = np.array([0.87, 324.0]) * (1 + 0.005 * self.np_random.standard_normal(2))
        self.sp = self.np_random.choice([0.85, 0.88, 0.9])
        return np.r_[self.x, self.sp].astype(np.float32), {}

    def advance(self, u):
        for _ in range(5):
            self.x = rk4(self.rhs, self.x, u, 0.01)

    def step(self, a):
        self.advance(a[0])
        if not np.all(np.isfinite(self.x)) or self.x[1] > 400:
            return np.zeros(3, np.float32), -100.0, True, False, {"why": "runaway"}
        return (
            np.r_[self.x, self.sp].astype(np.float32),
            -((self.x[0] - self.sp) ** 2),
            False,
            False,
            {},
        )


@style
class LQR(gym.Env):
    def __init__(self):
        A = np.array([[0, 1, 0], [0, 0, 1], [-1, -2, -3.0]])
        B = np.array([[0, 0], [1, 0], [0, 1.0]])
        self.sys = scipy.signal.StateSpace(A, B, np.eye(3), np.zeros((3, 2))).to_discrete(0.1)
        self.A = A
        self.W = 0.01 * np.eye(3)
        self.observation_space, self.action_space = box(3), box(2, -1, 1)

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self.x = self.np_random.normal(size=(3, 1))
        return self.x.flatten().astype("float32"), {}

    def step(self, u):
        u = np.asarray(u).reshape(-1, 1)
        self.x = (
            scipy.linalg.expm(self.A * 0.1) @ self.x
            + self.sys.B.dot(u)
            + self.np_random.multivariate_normal(np.zeros(3), self.W)[:, None]
        )
        cost = np.einsum("ij,ij->", self.x, self.x) + (u.T @ u).item()
        return self.x.ravel().astype("float32"), -cost, False, False, {}


@style
class Inventory(gym.Env):
    def __init__(self):
        self.observation_space, self.action_space = box(5), spaces.MultiDiscrete([6, 3])

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self.stock, self.pipe, self.sales = 20, deque([0] * 3, maxlen=3), deque(maxlen=7)
        return np.array([self.stock, *self.pipe, 0], np.float32), {}

    def step(self, a):
        q, tier = a
        self.stock += self.pipe.popleft()
        self.pipe.append(int(q) * 2)
        d = (
            scipy.stats.poisson.rvs([6, 5, 3][tier], random_state=self.np_random)
            + self.np_random.negative_binomial(2, 0.7)
            + self.np_random.geometric(0.6)
        )
        spoiled = self.np_random.binomial(self.stock, 0.05)
        self.stock -= spoiled
        sold = min(self.stock, d)
        self.stock -= sold
        self.sales.append(sold)
        return (
            np.array([self.stock, *self.pipe, statistics.mean(map(float, self.sales))], np.float32),
            sold * (2 + tier) - 0.1 * self.stock,
            False,
            False,
            {},
        )


@style
class Drone(gym.Env):
    def __init__(self):
        self.I = np.diag([0.01, 0.01, 0.02])
        self.mix = np.array([[1, 1, 1, 1], [1, -1, -1, 1], [1, 1, -1, -1], [0.1, -0.1, 0.1, -0.1]])
        self.observation_space, self.action_space = box(13), box(4, 0, 1)

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self.s = {
            "p": self.np_random.uniform(-1, 1, 3),
            "v": np.zeros(3),
            "q": np.array([0, 0, 0, 1.0]),
            "w": np.zeros(3),
        }
        return np.concatenate(list(self.s.values()), dtype=np.float32), {}

    def rot(self, q):
        x, y, z, w = q
        K = np.array([[0, -z, y], [z, 0, -x], [-y, x, 0]])
        return np.identity(3) + 2 * w * K + 2 * np.linalg.matrix_power(K, 2)

    def step(self, a):
        f, *tau = self.mix @ a
        s = self.s
        s["v"] += 0.02 * (self.rot(s["q"]) @ [0, 0, 5 * f] - [0, 0, scipy.constants.g])
        s["p"] += 0.02 * s["v"]
        s["w"] += (
            0.02
            * np.linalg.inv(self.I)
            @ (0.05 * np.array(tau) - np.cross(s["w"], self.I @ s["w"]))
        )
        wx, wy, wz = s["w"]
        Om = np.block(
            [
                [-np.array([[0, -wz, wy], [wz, 0, -wx], [-wy, wx, 0]]), s["w"][:, np.newaxis]],
                [-s["w"][None, :], np.zeros((1, 1))],
            ]
        )
        s["q"] = s["q"] + 0.01 * Om @ s["q"]
        s["q"] /= np.linalg.norm(s["q"])
        return (
            np.concatenate(list(s.values()), dtype=np.float32),
            -scipy.linalg.norm(s["p"]),
            bool((np.abs(s["p"]) > 5).any()),
            False,
            {},
        )


@style
class Engine(gym.Env):
    def __init__(self):
        rpm = np.linspace(800, 6000, 9)
        self.torque = interp1d(
            rpm, 200 - (rpm - 3500) ** 2 / 5e4, bounds_error=False, fill_value="extrapolate"
        )
        self.loss = CubicSpline(rpm, np.sqrt(rpm))
        self.drag = np.poly1d([0.4, 2, 100])
        self.fuel = RegularGridInterpolator(
            (rpm, np.linspace(0, 1, 4)), np.outer(rpm, [1, 2, 4, 7]) / 1e4
        )
        self.observation_space, self.action_space = box(2), box(1, 0, 1)

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self.v = self.np_random.uniform(5, 20)
        self.gear = 1
        return np.float32([self.v, self.gear]), {}

    def step(self, a):
        rpm = np.clip(self.v * (300, 200, 120, 90)[self.gear], 800, 6000)
        if rpm > 4000 and self.gear < 3:
            self.gear += 1
        elif rpm < 1500 and self.gear > 0:
            self.gear -= 1
        self.v = max(
            0.0,
            self.v
            + (10 * a[0] * float(self.torque(rpm)) - self.loss(rpm) - self.drag(self.v)) / 1500,
        )
        return (
            np.float32([self.v, self.gear]),
            -scipy.special.expit(abs(self.v - 25))
            - self.fuel([rpm, a[0]])[0]
            + math.erf(self.v / 30),
            False,
            False,
            {},
        )


class Act(enum.IntEnum):
    UP = 0
    DOWN = 1
    LEFT = 2
    RIGHT = 3


@style
class GridWorld(gym.Env):
    def __init__(self, size=5):
        self.size = size
        self.walls = {(1, 1), (2, 3)}
        self.observation_space = spaces.Dict(
            {
                "agent": spaces.Box(0, size - 1, (2,), int),
                "target": spaces.Box(0, size - 1, (2,), int),
            }
        )
        self.action_space = spaces.Discrete(4)
        self._dirs = {
            Act.UP: np.array([1, 0]),
            Act.DOWN: np.array([-1, 0]),
            Act.LEFT: np.array([0, 1]),
            Act.RIGHT: np.array([0, -1]),
        }

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self._agent = self.np_random.integers(0, self.size, size=2, dtype=int)
        self._target = self._agent
        while np.array_equal(self._target, self._agent):
            self._target = self.np_random.integers(0, self.size, size=2, dtype=int)
        return {"agent": self._agent, "target": self._target}, {}

    def step(self, action):
        if self.np_random.random() < 0.1:
            action = self.np_random.choice(list(Act))
        new = np.clip(self._agent + self._dirs[Act(action)], 0, self.size - 1)
        if tuple(new) not in self.walls:
            self._agent = new
        done = np.array_equal(self._agent, self._target)
        return (
            {"agent": self._agent, "target": self._target},
            1 if done else 0,
            done,
            False,
            {"distance": np.linalg.norm(self._agent - self._target, ord=1)},
        )


@style
class Maze(gym.Env):
    MAP = ["S..#", ".#..", "...G"]
    observation_space, action_space = box(2), spaces.Discrete(4)

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self.pos = (0, 0)
        self.visited = np.zeros((3, 4), bool)
        return np.array(self.pos, np.float32), {}

    def step(self, a):
        dr, dc = [(0, 1), (1, 0), (0, -1), (-1, 0)][a]
        r, c = self.pos[0] + dr, self.pos[1] + dc
        if 0 <= r < 3 and 0 <= c < 4 and self.MAP[r][c] != "#":
            self.pos = (r, c)
        bonus = not self.visited[self.pos]
        self.visited[self.pos] = True
        return (
            np.array(self.pos, np.float32),
            0.1 * bonus,
            self.MAP[self.pos[0]][self.pos[1]] == "G",
            False,
            {},
        )


@style
class Robot(gym.Env):
    observation_space, action_space = box(5), box(2, -1, 1)

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self.pose = [0.0, 0.0, random.uniform(-math.pi, math.pi)]
        self.obstacles = [(*self.np_random.uniform(-3, 3, 2), 0.3) for _ in range(4)]
        self.goals = self.np_random.uniform(-3, 3, (3, 2))
        self.k = 0
        return self.obs(), {}

    def obs(self):
        d = np.array([math.dist(self.pose[:2], o[:2]) - o[2] for o in self.obstacles])
        near = np.argsort(d)[:2]
        self.d = d
        return np.hstack(
            [
                self.goals[self.k % 3] - self.pose[:2],
                d[near],
                math.remainder(self.pose[2], math.tau),
            ]
        ).astype(np.float32)

    def step(self, a):
        self.pose[0] += 0.2 * a[0] * np.cos(self.pose[2])
        self.pose[1] += 0.2 * a[0] * np.sin(self.pose[2])
        self.pose[2] += 0.3 * a[1]
        o = self.obs()
        if np.hypot(*o[:2]) < 0.5:
            self.k += 1
        close = self.d[self.d < 1]
        nearest = sorted(self.obstacles, key=lambda ob: abs(ob[0] - self.pose[0]))[0]
        return (
            o,
            -np.sum(1 - close) - len(close) + nearest[1],
            any(x < 0 for x in self.d),
            False,
            {},
        )


@style
class Rooms(gym.Env):
    observation_space, action_space = box(4), spaces.MultiBinary(4)

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self.T = self.np_random.normal(20, 2, 4)
        self.prev = np.zeros(4, int)
        self.ou = 0
        return self.T.astype(np.float32), {}

    def step(self, a):
        self.ou += -0.1 * self.ou + self.np_random.normal(scale=0.2)
        self.T[a == 1] += 0.5
        self.T[self.T > 22] -= 0.1 * (self.T[self.T > 22] - 22)
        self.T += (
            0.05 * (10 + self.ou - self.T)
            + 0.1 * np.gradient(self.T)
            + np.maximum.accumulate(self.T) * 1e-3
        )
        sw = np.sum(a ^ self.prev)
        self.prev = a.copy()
        return (
            self.T.astype(np.float32),
            -np.percentile(np.abs(self.T - 21), 75) - 0.1 * sw - np.trapezoid(self.T) * 1e-3,
            False,
            False,
            {},
        )


class PID:
    def __init__(self):
        self.i = 0
        self.last = None

    def update(self, e):
        self.i += e
        d = 0 if self.last is None else e - self.last
        self.last = e
        return e + 0.1 * self.i + d


@style
class Glucose(gym.Env):
    observation_space, action_space = box(3), box(1, 0, 5)

    def __init__(self):
        self.rng = np.random.RandomState()
        self.b, self.a = scipy.signal.butter(2, 0.2)

    def reset(self, seed=None, options=None):
        if seed is not None:
            self.rng = np.random.RandomState(seed)
        self.g, self.t, self.doses, self.pid, self.zi = 120.0, 0, [], PID(), np.zeros(2)
        self.meals = {int(t): self.rng.uniform(20, 60) for t in (10, 40, 70)}
        return np.float32([self.g, 0, 0]), {}

    def schedule(self):
        for t, carbs in self.meals.items():
            if t <= self.t:
                yield carbs * math.exp((t - self.t) / 5)

    def step(self, a):
        self.t += 1
        self.doses.append(float(a[0]))
        iob = sum(d * 0.8**i for i, d in enumerate(reversed(self.doses[-6:])))
        self.g += (
            0.1 * sum(self.schedule())
            + self.meals.get(self.t, 0) * 0.1
            - 0.3 * iob
            + 0.02 * (120 - self.g)
        )
        y, self.zi = scipy.signal.lfilter(self.b, self.a, [self.g], zi=self.zi)
        zone = next((k for k, hi in enumerate((70, 180)) if self.g < hi), 2)
        return (
            np.float32([y[0], iob, self.pid.update(self.g - 120)]),
            (-2, 1, -1)[zone],
            self.g < 40,
            False,
            {},
        )


@style
class Queue(gym.Env):
    observation_space, action_space = spaces.MultiDiscrete([21, 21]), spaces.Discrete(2)

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self.q = [0, 0]
        self.mode = 0
        return np.array(self.q), {}

    def step(self, a):
        P = np.array([[0.9, 0.1], [0.2, 0.8]])
        self.mode = self.np_random.choice(2, p=P[self.mode])
        for i in self.np_random.permutation(2):
            for _ in range(self.np_random.poisson(0.3 + 0.4 * self.mode)):
                if self.q[i] < 20:
                    self.q[i] += 1
        self.q[a] = max(0, self.q[a] - self.np_random.multinomial(2, [0.6, 0.4])[0])
        return np.array(self.q), -sum(self.q), False, False, {}


@style
class Sampler(gym.Env):
    def __init__(self):
        self.observation_space, self.action_space = box(2, -1, 1), box(1, -1, 1)
        self.noise = scipy.stats.norm(0, 0.1)

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self.observation_space.seed(seed)
        self.s = self.observation_space.sample()
        return self.s, {}

    def step(self, a):
        a = np.clip(a, self.action_space.low, self.action_space.high)
        self.s = np.tanh(self.s + a * 0.1 + self.noise.rvs(random_state=self.np_random)).astype(
            np.float32
        )
        return (
            self.s,
            scipy.stats.norm.pdf(self.s[0], 0, 0.5) + scipy.stats.norm.cdf(self.s[1]),
            not self.observation_space.contains(self.s),
            False,
            {},
        )


@style
class Bicycle(gym.Env):
    observation_space, action_space = box(3), box(2, -1, 1)
    State = namedtuple("State", "x y yaw v")

    def __init__(self):
        s = np.linspace(0, 2 * np.pi, 60)
        self.track = np.c_[20 * np.cos(s), 10 * np.sin(s)]

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self.state = self.State(20.0, 0.0, np.pi / 2, 2.0)
        self.delay = collections.deque([np.zeros(2)] * 2)
        return np.zeros(3, np.float32), {}

    def step(self, a):
        self.delay.append(np.array(a))
        acc, steer = self.delay.popleft()
        x, y, yaw, v = self.state
        self.state = self.State(
            x + 0.1 * v * math.cos(yaw),
            y + 0.1 * v * math.sin(yaw),
            np.unwrap([0, yaw + 0.1 * v * math.tan(0.4 * steer) / 2.5])[1],
            v + 0.1 * acc,
        )
        d = np.linalg.norm(self.track - np.array(self.state[:2]), axis=1)
        i = int(d.argmin())
        t = self.track[(i + 1) % len(self.track)] - self.track[i]
        return (
            np.array([d[i], np.arctan2(t[1], t[0]) - yaw, v], dtype=np.float32),
            v - d[i],
            d[i] > 4,
            False,
            {},
        )


@style
class Epidemic(gym.Env):
    observation_space, action_space = box(3), spaces.Discrete(3)

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self.S, self.I, self.R = 9900, 100, 0
        return np.float32([self.S, self.I, self.R]), {}

    def step(self, a):
        n = self.np_random.binomial(self.S, 1 - np.exp(-0.3 / (1 + a) * self.I / 1e4))
        r = self.np_random.binomial(self.I, 0.1)
        self.S -= n
        self.I += n - r
        self.R += r
        return np.float32([self.S, self.I, self.R]), -self.I / 100 - a, self.I == 0, False, {}
