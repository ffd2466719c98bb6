"""What a search asks of the place where programs earn returns."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, NamedTuple, Protocol

import numpy as np

from synth_engine.arrays import Array

if TYPE_CHECKING:
    from synth_engine.envs.episodes import Episodes
    from synth_engine.envs.policy import Policy
    from synth_engine.envs.task import Task
    from synth_engine.language.units import Units
    from synth_engine.machine.grammar import Grammar

# The time limit is cut into this many segments, so that a race can play short episodes first.
SEGMENTS = 8


class Programs(Protocol):
    """How to read rows of genes."""

    grammar: Grammar
    # The length of a row.
    width: int
    # Turns the outputs that genes compute into actions.
    units: Units

    def policy(self, genes: Array) -> Policy: ...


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

    def __init__(self, task: Task, programs: Programs, seed: int) -> None:
        self.task, self.programs, self.seed = task, programs, seed

    @abstractmethod
    def play(self, genes: Array, blocks: Array, segments: int = SEGMENTS) -> Played:
        """Each program on every scenario of the blocks, for that many segments."""

    @abstractmethod
    def record(self, policy: Policy, blocks: Array, count: int | None = None) -> Episodes:
        """Any policy's whole episodes, in order, on the first `count` of the blocks' scenarios."""


def segment_ends(horizon: int) -> Array:
    """The steps taken by the end of each segment."""
    return -(-horizon * np.arange(1, SEGMENTS + 1) // SEGMENTS)


def segment_returns(episodes: Episodes, horizon: int) -> Array:
    """Recorded episodes' returns so far, as (segments, episodes)."""
    earned = np.concatenate([[0.0], np.cumsum(episodes.rewards)])
    starts = np.cumsum(episodes.lengths) - episodes.lengths
    ends = starts + np.minimum(segment_ends(horizon)[:, None], episodes.lengths)
    return np.asarray(earned[ends] - earned[starts])
