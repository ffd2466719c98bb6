"""Rollouts in an environment's compiled model: `LANES` episodes in lockstep, in float32."""

from __future__ import annotations

import ctypes
import threading
from dataclasses import replace

import numpy as np

from synth_engine.arrays import Array
from synth_engine.envs import spaces
from synth_engine.envs.episodes import FIRST_TRAINING_SEED, Episodes
from synth_engine.envs.policy import Policy, is_one_at_a_time, start
from synth_engine.envs.scenarios import as_scenarios
from synth_engine.envs.task import Task
from synth_engine.machine.acting import RETURN, RUNNING, Course, begin_tile, play_steps
from synth_engine.machine.cache import lean_kernel
from synth_engine.machine.genes import Tables, assemble
from synth_engine.machine.lanes import LANES, load, registers, store
from synth_engine.model import comparing
from synth_engine.model.compiling import recheck
from synth_engine.model.model import Model
from synth_engine.model.starts import draw_starts, many_starts_of, starts_of
from synth_engine.rollout.base import SEGMENTS, Played, Programs, Rollout, ScenariosOf, segment_ends
from synth_engine.rollout.worlds import REWARD, TERMINATED, Disturbances, Worlds

# Blocks below the first number are distinct. All others share so many more, which are fewer where
# each start takes a real `reset`.
_DISTINCT_BLOCKS, _DRAWN_BLOCKS, _REAL_BLOCKS = 64, 1024, 64
# Enough scenarios to meet every delay and every parameter that varies.
_SURVEYED_BLOCKS = 4
_CHECKED_EPISODES, _CHECKED_STEPS = 2, 100
_Step = ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * 4)


@lean_kernel
def _roll_out(tables: Tables, course: Course, programs: Array, ends: Array, returns: Array) -> int:
    """Fill (programs, segments, tiles, LANES) `returns`, and give the work done."""
    work, tiles = 0, len(course.bank)
    for program in range(len(programs)):
        length = assemble(tables, programs[program], course.machine)
        for tile in range(tiles):
            begin_tile(tables, course, tile)
            for k in range(len(ends)):
                work += play_steps(tables, course, length, ends[k - 1] if k else 0, ends[k])
                store(returns, (program * len(ends) + k) * tiles + tile, load(course.world, RETURN))
    return work


class CompiledRollout(Rollout):
    """`scenarios` gives each seed its scenario, where more varies than what the seed draws.

    Making one raises `Refusal` if the model does not follow the environment in those scenarios.
    """

    block, description = LANES, "a compiled model"

    def __init__(
        self,
        task: Task,
        programs: Programs,
        seed: int,
        model: Model,
        starts: str = "gymnasium",
        scenarios: ScenariosOf | None = None,
    ) -> None:
        super().__init__(task, programs, seed)
        self.model, self.starts, self._scenarios = model, starts, scenarios
        self._is_drawn = model.reset is not None and starts == "gymnasium" and not scenarios
        self._first_seed = FIRST_TRAINING_SEED + int(np.random.default_rng(seed).integers(2**30))
        self.worlds = Worlds(task, model, self._surveyed(), programs.units)
        self._recording = replace(self.worlds, units=None)
        self.step_work = (self.worlds.work + 12) / LANES
        self._shared_blocks = _DRAWN_BLOCKS if self._is_drawn else _REAL_BLOCKS
        self._bank = registers(_DISTINCT_BLOCKS + self._shared_blocks, self.worlds.size)
        self._is_made = np.zeros(len(self._bank), bool)
        self._ends = segment_ends(task.horizon)
        self._lock, self._checks = threading.Lock(), 0

    def play(self, genes: Array, blocks: Array, segments: int = SEGMENTS) -> Played:
        return self.play_on(self.courses(blocks)[0], genes, segments)

    def courses(self, blocks: Array) -> tuple[Course, Course]:
        course = self.course(self.worlds, self.begun(blocks))
        return course, course._replace(bank=course.bank[:0])

    def course(self, worlds: Worlds, bank: Array) -> Course:
        return worlds.course(bank, self.programs.grammar.machine(self.programs.width))

    def begun(self, blocks: Array) -> Array:
        """These blocks' new worlds, (blocks, size, LANES)."""
        out = registers(len(blocks), self.worlds.size)
        return self._bank.take(self._tiles(blocks), axis=0, out=out, mode="clip")

    def play_on(self, course: Course, genes: Array, segments: int) -> Played:
        returns, ends = registers(len(genes), segments, len(course.bank)), self._ends[:segments]
        work = _roll_out(self.programs.grammar.tables, course, genes, ends, returns)
        returns = returns.reshape(len(genes), segments, -1)
        if not (finite := np.isfinite(returns)).all():
            # The plant has blown up, which counts as the worst that happened.
            returns[~finite] = returns[finite].min(initial=0.0)
        return Played(returns, work)

    def record(self, policy: Policy, blocks: Array, count: int | None = None) -> Episodes:
        count = min(count or len(blocks) * LANES, len(blocks) * LANES)
        tiles = self._tiles(blocks[: -(-count // LANES)])
        if is_one_at_a_time(policy):
            alone = (self._bank[tiles[k // LANES], :, k % LANES] for k in range(count))
            parts = [
                self._record(policy, np.repeat(one[None, :, None], LANES, 2), 1) for one in alone
            ]
        else:
            parts = [self._record(policy, self._bank[tiles], count)]
        return Episodes(*map(np.concatenate, zip(*parts, strict=True)))  # type: ignore[arg-type]

    def disagreement(self, policy: Policy) -> str:
        self._checks += 1
        seeds = self._seeds(self._checks % _DISTINCT_BLOCKS)[:_CHECKED_EPISODES]
        refusal = recheck(
            self.task, [policy], (self._scenarios or as_scenarios)(seeds), self.starts
        )
        return "" if refusal is None else str(refusal)

    def _seeds(self, tile: int, tiles: int = 1) -> range:
        return range(self._first_seed + tile * LANES, self._first_seed + (tile + tiles) * LANES)

    def _surveyed(self) -> Disturbances:
        if not self._scenarios:
            return Disturbances()
        task, model = self.task, self.model
        scenarios = self._scenarios(self._seeds(0, _SURVEYED_BLOCKS))
        episodes = [
            (comparing.wandering(task, number, 5, False), scenario, _CHECKED_STEPS)
            for number, scenario in enumerate(scenarios[:8])
        ]
        steps = comparing.real_steps(task, model, episodes, self.starts)
        if (refusal := comparing.compare_steps(model, steps)) is not None:
            raise refusal
        return Disturbances.among(model, starts_of(task, model, scenarios, self.starts), scenarios)

    def _tiles(self, blocks: Array) -> Array:
        """The places of these blocks in the bank, which is filled as it is needed."""
        shared = _DISTINCT_BLOCKS + blocks % self._shared_blocks
        tiles = np.where(blocks < _DISTINCT_BLOCKS, blocks, shared).astype(np.int64)
        if not self._is_made[tiles].all():
            with self._lock:
                for tile in tiles.tolist():
                    if not self._is_made[tile]:
                        self._make(tile)
        return tiles

    def _make(self, tile: int) -> None:
        task, model, seeds = self.task, self.model, self._seeds(tile)
        # Drawing many starts costs hardly more than drawing a few.
        together = _DISTINCT_BLOCKS if self._is_drawn else 1
        first = tile - tile % together
        rng = np.random.default_rng([self.seed, first])
        scenarios = self._scenarios(seeds) if self._scenarios else []
        if self._is_drawn:
            starts = draw_starts(task, model, rng, together * LANES)
        elif scenarios:
            starts = starts_of(task, model, scenarios, self.starts)
        else:
            starts = many_starts_of(task, model, seeds, self.starts)
        self._bank[first : first + together] = self.worlds.begun(starts, rng, scenarios)
        self._is_made[first : first + together] = True

    def _record(self, policy: Policy, begun: Array, count: int) -> tuple[Array, ...]:
        """The fields of `Episodes`, for the first `count` lanes of these worlds."""
        task, worlds, places = self.task, self._recording, self.worlds.places
        inputs, actions = len(places.inputs), self.model.actions
        held, values = registers(len(begun), worlds.size), registers(len(begun), inputs + actions)
        held[:], values[:, :inputs] = begun, begun[:, places.inputs]
        outputs = np.arange(inputs, inputs + actions, dtype=np.int32)
        step, rest = _Step(worlds.address), (outputs.ctypes.data, worlds.tables.ctypes.data)
        calls = [
            (world.ctypes.data, own.ctypes.data, *rest)
            for world, own in zip(held, values, strict=True)
        ]
        shown = held[:, places.observation[0], None] if places.observation else values[:, :inputs]
        seen_as = spaces.row_type(task.observation_space)
        actor, running, steps = start(policy, count), np.arange(count), []
        tile, lane = np.divmod(running, LANES)
        terminated = np.zeros(count, bool)
        for _ in range(task.horizon):
            observations = shown[tile, :, lane].astype(seen_as, copy=False)
            chosen = task.typed(np.asarray(actor(observations, running)))
            values[tile, inputs:, lane] = chosen.reshape(len(running), -1)
            for arguments in calls:
                step(*arguments)
            flags = held[tile, : TERMINATED + 1, lane]
            steps.append((running, observations, chosen, flags[:, REWARD]))
            if not (going := flags[:, RUNNING] > 0).all():
                terminated[running] = flags[:, TERMINATED] > 0
                running, tile, lane = running[going], tile[going], lane[going]
                if not len(running):
                    break
        numbers, observations, chosen, rewards = map(np.concatenate, zip(*steps, strict=True))
        order = np.argsort(numbers, kind="stable")
        in_order = observations[order], chosen[order], rewards[order].astype(np.float64)
        return np.bincount(numbers, rewards), np.bincount(numbers), *in_order, terminated
