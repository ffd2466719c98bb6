"""The states that DAgger has visited, the oracle's actions in them, and how much each counts."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from synth_engine.arrays import Array
from synth_engine.envs.episodes import Episodes
from synth_engine.envs.policy import Policy, label
from synth_engine.envs.task import Task
from synth_engine.errors import PolicyscopeError
from synth_engine.language.units import units
from synth_engine.oracles.base import Oracle
from synth_engine.search.dataset import Dataset
from synth_engine.search.space import ProgramSpace

# Beyond these, states are thinned evenly, so that a long run's checkpoint stays small.
MOST_STATES, MOST_ADDED, STATES_PER_EPISODE = 16_384, 2048, 256
FIDELITY_ROWS, RETURN_ROWS, SCORING_ROWS, HELD_OUT_ROWS = 4096, 1024, 4096, 8192
# Fidelity is measured on the oracle's states, so there the programs' get only this share of rows.
FIDELITY_PROGRAM_SHARE = 0.15
# Under `match`, this share of datasets weighs rows as fidelity does: before, and once, a program
# keeps the oracle's return.
_PLAIN_CHANCES = 0.4, 0.75
# Probes are states that no episode visited. They get this share of the rows, and less beyond so
# many inputs: there no short program could follow the oracle everywhere, and trying costs return.
PROBES, PROBE_SHARE, _PROBED_INPUTS = 1024, 0.04, 5
# States within a quarter of a standard deviation of each other count as near-copies.
_CELLS_PER_DEVIATION = 4
_LEAST_WEIGHT = 0.01
# A shaken oracle's noise, as a share of its actions' spread, and its share of the oracle's rows.
_SHAKING, _SHAKEN_SHARE = 0.4, (0.25, 0.7)
_GROUPS = ("oracle", "programs", "shaken", "probes", "scoring")


def thinned(rows: Array, most: int) -> Array:
    if len(rows) <= most:
        return rows
    return rows[np.sort(np.random.default_rng(len(rows)).choice(len(rows), most, replace=False))]


def starts_of(lengths: Array) -> Array:
    """For each row of whole episodes, whether it is the first of one."""
    first = np.zeros(lengths.sum(), bool)
    first[np.cumsum(lengths) - lengths] = True
    return first


class Labels:
    """Episodes are labelled whole and in order, as memory needs. After that, rows stand alone.

    A stored row is an observation, its derived inputs, then the outputs to give.
    """

    def __init__(
        self, task: Task, oracle: Oracle | None, space: ProgramSpace, arrays: dict[str, Array]
    ) -> None:
        self.task, self.oracle, self.space, self.arrays = task, oracle, space, arrays
        self.units = units(space.signature.output, space.dsl)
        self._ends = np.cumsum([task.columns, len(space.grammar.derived)])
        self.latest = np.zeros((0, task.columns))
        self._probing = PROBE_SHARE * min(_PROBED_INPUTS / task.columns, 1) ** 3
        self._crowding: dict[str, tuple[Array, Array]] = {}

    def check(self) -> None:
        """Kernels do not check bounds, so rows from a checkpoint must have this task's shape."""
        shapes = [self.arrays[name].shape[1:] if name in self.arrays else () for name in _GROUPS]
        seen = self.arrays.get("held_out", self.latest).shape[1:]
        if set(shapes) != {(self._ends[1] + self.space.outputs,)} or seen != (self.task.columns,):
            raise PolicyscopeError(f"This checkpoint is not from a run on {self.task.env_id}.")

    def real(self, observations: Array, actions: Array, first: Array | None = None) -> Dataset:
        outputs = self.units.clipped(self.units.outputs(actions))
        output, error = self.space.signature.output, self.space.settings.loss
        return Dataset.of(output, self.task.inputs(observations), outputs, error, self.units, first)

    def _rows(self, episodes: Episodes, most: int, by_oracle: bool) -> Array:
        observations, lengths = episodes.observations, episodes.lengths
        kept, oracle = thinned(np.arange(len(observations)), most), self.oracle
        if by_oracle or oracle is None:
            actions = episodes.actions[kept]
        elif oracle.has_memory:
            actions = label(oracle.act, observations, lengths)[kept]
        else:
            actions = oracle.act(observations[kept])
        if self.space.has_memory:
            derived = self.space.derived(self.task.inputs(observations), starts_of(lengths))[kept]
            return self._packed(observations[kept], actions, derived)
        return self._packed(observations[kept], actions)

    def _packed(self, observations: Array, actions: Array, derived: Array | None = None) -> Array:
        derived = self.space.derived(self.task.inputs(observations)) if derived is None else derived
        rows = np.column_stack(
            [observations, derived, self.units.clipped(self.units.outputs(actions))]
        )
        return rows.astype(np.result_type(observations, actions, np.float32))

    def _dataset(self, rows: Array) -> Dataset:
        observations, derived, outputs = np.split(rows.astype(np.float64), self._ends, axis=1)
        real = self.real(observations, self.units.actions(outputs))
        return self.space.inner(real, derived)

    def begin(self, first: Episodes, validation: Episodes, rng: np.random.Generator) -> None:
        """From the oracle's first episodes, and half of its validation episodes to score on."""
        arrays, is_guided = self.arrays, self.space.settings.search == "guided"
        arrays["oracle"] = self._rows(first, MOST_STATES, by_oracle=True)
        arrays["programs"] = arrays["probes"] = arrays["shaken"] = arrays["oracle"][:0]
        self.latest = first.observations
        if is_guided and self.oracle and not self.oracle.has_memory:
            probes = _probes(self.task, thinned(first.observations, MOST_STATES), rng)
            arrays["probes"] = (
                self._packed(probes, self.oracle.act(probes)) if len(probes) else arrays["probes"]
            )
        rows, own = [self._rows(validation, SCORING_ROWS, by_oracle=True)], len(first.lengths)
        rows.append(thinned(arrays["oracle"], SCORING_ROWS * own // len(validation.lengths)))
        visited = thinned(np.concatenate(rows), round(SCORING_ROWS * (1 - self._probing)))
        probes = arrays["probes"][: round(len(visited) * self._probing)]
        arrays["scoring"] = rng.permutation(np.concatenate([visited, probes]))

    def shaken(self, usual: Episodes, rng: np.random.Generator) -> Policy | None:
        """The oracle with an unsteady hand, where that would show programs how to recover."""
        oracle, settings, units = self.oracle, self.space.settings, self.units
        if not oracle or oracle.has_memory or self.task.signature.output.kind != "continuous":
            return None
        if (
            settings.goal == "fidelity"
            or settings.search == "exact"
            or not settings.program_episodes
        ):
            return None
        spread = _SHAKING * units.outputs(usual.actions).std(axis=0)

        def act(observations: Array) -> Array:
            outputs = units.outputs(oracle.act(observations))
            return self.task.typed(units.actions(outputs + rng.normal(0, spread, outputs.shape)))

        return act

    def add_recoveries(self, episodes: Episodes) -> None:
        """States from which the oracle finds its way back, as DART has (Laskey et al., 2017)."""
        self.arrays["shaken"] = self._rows(episodes, MOST_STATES // 4, by_oracle=False)

    def add(self, visits: list[Episodes]) -> None:
        """A program that never finishes must not swamp the rest, so each episode gives few."""
        each = self.task.step_limit if self.space.settings.search == "exact" else STATES_PER_EPISODE
        rows = [
            self._rows(seen, min(each * len(seen.lengths), MOST_ADDED), False) for seen in visits
        ]
        new = thinned(np.concatenate(rows), MOST_STATES // 2)
        old = thinned(self.arrays["programs"], MOST_STATES - len(new))
        self.arrays["programs"] = np.concatenate([old, new])
        self.latest = thinned(np.concatenate([self.latest, new[:, : self._ends[0]]]), MOST_STATES)

    def forget_programs(self) -> None:
        self.arrays["programs"] = self.arrays["programs"][:0]

    def scoring(self) -> Dataset:
        return self._dataset(self.arrays["scoring"])

    def sample(self, rng: np.random.Generator, keeps_return: bool = False) -> Dataset:
        """Rows to imitate. No one weighting suits every task, so each call draws its own."""
        settings, arrays = self.space.settings, self.arrays
        if settings.search == "exact":
            return self._dataset(np.concatenate([arrays["oracle"], arrays["programs"]]))
        if settings.goal == "fidelity":
            return self._dataset(
                self._draw("oracle", FIDELITY_ROWS, FIDELITY_PROGRAM_SHARE, 0.0, rng)
            )
        if settings.goal == "match" and rng.random() < _PLAIN_CHANCES[keeps_return]:
            return self._dataset(
                self._draw("scoring", 2 * RETURN_ROWS, FIDELITY_PROGRAM_SHARE, 0.0, rng)
            )
        # A shaken oracle's recoveries teach much of what the programs' own states would.
        share = rng.uniform(0.1 if len(arrays["shaken"]) else 0.4, 0.9)
        rows = self._draw("oracle", RETURN_ROWS, share, rng.uniform(0.2, 1.0), rng)
        dataset, oracle = self._dataset(rows), self.oracle
        if oracle is None or oracle.has_memory:
            return dataset
        # A state counts by how much its action matters, where the oracle's values can tell.
        observations = rows[:, : self._ends[0]]
        if dataset.output.is_choice and (values := oracle.preferences(observations)) is not None:
            regrets = values.max(axis=1, keepdims=True) - values.astype(np.float64)
            return replace(dataset, targets=_tempered(regrets, rng))
        if not self.task.discrete and (values := oracle.q_values(observations)) is not None:
            return replace(dataset, weights=_tempered(np.ptp(values, axis=1), rng) + _LEAST_WEIGHT)
        return dataset

    def _draw(
        self, own: str, count: int, share: float, thinning: float, rng: np.random.Generator
    ) -> Array:
        """`share` of the rows are the programs'. Near-copies count less by the power `thinning`."""
        # Where a program lingers is often where it fails, so its states are thinned less.
        shaken = rng.uniform(*_SHAKEN_SHARE) * bool(thinning and len(self.arrays["shaken"]))
        groups = [
            (own, (1 - share) * (1 - shaken), thinning),
            ("shaken", (1 - share) * shaken, thinning),
            ("programs", share, thinning / 2),
            ("probes", self._probing, 0),
        ]
        groups = [group for group in groups if len(self.arrays[group[0]])]
        whole, drawn, recency = sum(part for _, part, _ in groups), [], 8 * rng.random()
        for name, part, power in groups:
            rows, wanted = self.arrays[name], round(count * part / whole)
            # Systematic sampling: each state is drawn as near its due number of times as can be.
            weights = self._copies(name) ** -power if power else np.ones(len(rows))
            if name == "programs":
                # The latest programs' mistakes are the likeliest to be made again.
                weights = weights * np.exp(np.arange(1 - len(rows), 1) / MOST_STATES * recency)
            due = np.cumsum(weights)
            drawn.append(
                rows[np.searchsorted(due, (np.arange(wanted) + rng.random()) / wanted * due[-1])]
            )
        rows = np.concatenate(drawn)
        return rows.take(rng.permutation(len(rows)), axis=0)

    def _copies(self, name: str) -> Array:
        """How many of the group's rows are near-copies of each row."""
        rows = self.arrays[name]
        if name not in self._crowding or self._crowding[name][0] is not rows:
            states = rows[:, : self._ends[0]].astype(np.float64)
            cells = np.floor(
                states * (_CELLS_PER_DEVIATION / (states.std(axis=0) + 1e-300)).clip(0, 1e30)
            )
            keys = cells @ np.random.default_rng(0).random(states.shape[1])
            _, cell_of_row, counts = np.unique(keys, return_inverse=True, return_counts=True)
            self._crowding[name] = rows, counts[cell_of_row].astype(np.float64)
        return self._crowding[name][1]


def _probes(task: Task, visited: Array, rng: np.random.Generator) -> Array:
    """Visited states, each with one variable moved part of the way to one of its bounds."""
    movable = np.flatnonzero((visited != np.round(visited)).any(axis=0))
    if not len(movable):
        return visited[:0]
    lowest, highest = visited.min(axis=0), visited.max(axis=0)
    bounds = np.array([task.observation_low, task.observation_high])
    # Where a bound is missing or only nominal, a few times the visited range stands in for it.
    near = np.array([lowest - 2 * (highest - lowest), highest + 2 * (highest - lowest)])
    bounds = np.where(np.abs(bounds - near) < 20 * (highest - lowest), bounds, near)
    probes, rows = visited[rng.integers(len(visited), size=PROBES)], np.arange(PROBES)
    column = rng.choice(movable, PROBES)
    towards = bounds[rng.integers(2, size=PROBES), column]
    probes[rows, column] += (towards - probes[rows, column]) * rng.random(PROBES) ** 1.5
    return probes


def _tempered(regrets: Array, rng: np.random.Generator) -> Array:
    """On a scale of about 1, with outliers pulled in so that a few rows cannot rule."""
    softened = np.nan_to_num(regrets, posinf=1e12) ** rng.uniform(0.3, 0.9)
    usual = np.quantile(softened[softened > 0], 0.9) if softened.any() else 1.0
    return np.asarray(np.minimum(softened / usual, 3.0))
