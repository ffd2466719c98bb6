"""What a search asks of the place where programs earn returns."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

import numpy as np

from synth_engine.arrays import Array
from synth_engine.envs.scenarios import Scenario

if TYPE_CHECKING:
    from synth_engine.envs.episodes import Episodes
    from synth_engine.envs.pace import Pace
    from synth_engine.envs.policy import Policy
    from synth_engine.envs.task import Task
    from synth_engine.language.dsl import Dsl
    from synth_engine.language.program import Program
    from synth_engine.language.terms import Term
    from synth_engine.language.units import Units
    from synth_engine.machine.acting import Course
    from synth_engine.machine.grammar import Grammar

# The time limit is cut into this many segments, so that a race can play short episodes first.
SEGMENTS = 8
_WORTH_SPREADING, _JOBS_PER_THREAD = 300_000, 2

# Gives each seed its scenario, where more varies than what the seed draws.
ScenariosOf = Callable[[Iterable[int]], list[Scenario]]


class Programs(Protocol):
    """How to read rows of genes."""

    grammar: Grammar
    dsl: Dsl
    # The length of a row.
    width: int

    @property
    def units(self) -> Units:
        """Turns the outputs that genes compute into actions."""

    def decode(self, genes: Array) -> Term: ...

    def lowered(self, genes: Array) -> Program: ...


class Threads(Protocol):
    threads: int

    def map(self, job: Callable[[Any], Played], items: Iterable[Any]) -> list[Played]: ...

    def stopped(self) -> bool: ...


class Played(NamedTuple):
    # (programs, segments, scenarios): the return so far at the end of each segment.
    returns: Array
    # In instructions on one tile of rows.
    work: int
    # Episodes that the programs played, where recording them cost nothing.
    episodes: tuple[Episodes, ...] = ()


class Rollout(ABC):
    """Plays programs on scenarios, which come in numbered *blocks*.

    A block's number and the run's seed fix its scenarios, random draws included. Several threads
    may call `play` at once.
    """

    # The scenarios in one block.
    block: int
    # About what one step of one episode costs.
    step_work: float
    # For users: where the episodes are played.
    description: str
    # More scenarios than these would tell a search nothing new.
    most_scenarios = 2048
    # With a pace, an episode's first segment lasts while it keeps that, and its last is the rest.
    pace: Pace | None = None

    def __init__(self, task: Task, programs: Programs, seed: int) -> None:
        self.task, self.programs, self.seed = task, programs, seed

    @abstractmethod
    def play(self, genes: Array, blocks: Array, segments: int = SEGMENTS) -> Played:
        """Each program on every scenario of the blocks, for that many segments."""

    @abstractmethod
    def record(self, policy: Policy, blocks: Array, count: int | None = None) -> Episodes:
        """Any policy's whole episodes, in order, on the first `count` of the blocks' scenarios."""

    def courses(self, blocks: Array) -> tuple[Course, Course] | None:
        """The blocks, if a kernel can play them; and a tile or none whose mean adds to each."""
        return None

    def play_batch(self, genes: Array, blocks: Array, segments: int, threads: Threads) -> Played:
        """`play`, spread over threads.

        Groups of programs may each have their own blocks: then `genes`, `blocks` and the returns
        have the groups along one more axis, the first.
        """
        work = genes.size // genes.shape[-1] * blocks.shape[-1] * self.block * self.step_work
        if blocks.ndim > 1:
            jobs = list(zip(genes, blocks, strict=True))
        elif threads.threads > 1 and work * self.task.horizon > _WORTH_SPREADING:
            parts = np.array_split(genes, min(len(genes), _JOBS_PER_THREAD * threads.threads))
            jobs = [(part, blocks) for part in parts]
        else:
            return self.play(genes, blocks, segments)
        played = threads.map(lambda job: self.play(job[0], job[1], segments), jobs)
        returns = np.concatenate([each.returns for each in played])
        return Played(
            returns.reshape(*genes.shape[:-1], segments, -1), sum(each.work for each in played)
        )

    def observe(
        self, policy: Policy, blocks: Array, count: int | None = None
    ) -> tuple[Array, Episodes]:
        """`record`, after the episodes' returns so far as (segments, scenarios)."""
        episodes = self.record(policy, blocks, count)
        return self.segment_returns(episodes), episodes

    def segment_returns(self, episodes: Episodes) -> Array:
        """Recorded episodes' returns so far, as (segments, episodes)."""
        earned = np.concatenate([[0.0], np.cumsum(episodes.rewards)])
        starts = np.cumsum(episodes.lengths) - episodes.lengths
        ends = starts + np.minimum(segment_ends(self.task.horizon)[:, None], episodes.lengths)
        ends[-1] = starts + episodes.lengths
        returns = earned[ends] - earned[starts]
        if self.pace:
            returns[:-1] = self.pace.returns(episodes)
        return np.asarray(returns)

    def disagreement(self, policy: Policy) -> str:
        """Where these episodes differ from Gymnasium's under that policy, if they do."""
        return ""


def segment_ends(horizon: int) -> Array:
    """The steps taken by the end of each segment."""
    return -(-horizon * np.arange(1, SEGMENTS + 1) // SEGMENTS)
