"""What a search reports. Records hold only finite numbers, so they are safe as JSON."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field

from synth_engine.arrays import Array

# Polled many times a second. True ends the search with the best so far; raising abandons it.
StopCheck = Callable[[], bool]
CONFIDENCE = 0.95


def never_stop() -> bool:
    return False


def margin(error: float, count: int) -> float:
    """What follows every "±": the reach of a mean's interval. One value has none.

    It is Student's, since five episodes need 2.78 standard errors where a hundred need 1.98.
    """
    from scipy.special import stdtrit

    return error * float(stdtrit(count - 1, (1 + CONFIDENCE) / 2)) if count > 1 else 0.0


@dataclass(frozen=True)
class Estimate:
    """A mean return, with its standard error."""

    mean: float
    error: float
    episodes: int

    @classmethod
    def of(cls, returns: Array) -> Estimate:
        count = len(returns)
        error = float(returns.std(ddof=1)) / count**0.5 if count > 1 else 0.0
        return cls(float(returns.mean()), error, count)

    @property
    def margin(self) -> float:
        return margin(self.error, self.episodes)


@dataclass(frozen=True)
class Branch:
    """The `if` at `path`: the shares of all held-out rows that take its two sides."""

    path: tuple[int, ...]
    # As a formula, with the inputs' names.
    condition: str
    then: float
    otherwise: float


@dataclass(frozen=True)
class Agreement:
    """One of the oracle's choices: its share of the rows, and the share of those that agree."""

    action: str
    share: float
    agreement: float


@dataclass(frozen=True)
class Entry:
    """One program of a front."""

    program: str
    tokens: int
    # What the front is ordered by, higher being better. Only its order has a meaning.
    score: float
    # Mean imitation loss on held-out rows. Like `fidelity`, it needs an oracle.
    loss: float | None
    # On held-out rows: the share of choices that agree, or the share of variance explained.
    fidelity: float | None
    # Return on the episodes that programs are chosen on. A table has no returns.
    validation: Estimate | None = None
    # Return in Gymnasium on episodes that nothing was chosen on. Set when the run ends.
    test: Estimate | None = None
    branches: tuple[Branch, ...] = ()
    # For discrete actions and categories.
    agreement: tuple[Agreement, ...] = ()


@dataclass(frozen=True)
class Edit:
    """The subexpression at `path` was `before` and is now `after`."""

    path: tuple[int, ...]
    before: str
    after: str


@dataclass(frozen=True)
class Iteration:
    """One round of a search. Pass `checkpoint` back to go on from here."""

    index: int
    front: tuple[Entry, ...]
    recommended: int
    # How the recommended program differs from the one of the iteration before.
    edits: tuple[Edit, ...]
    train_loss: float | None
    # Counts for this iteration alone: programs scored, episodes played, rows in the dataset.
    scored: int
    episodes: int
    rows: int
    seconds: float
    # Why this iteration's search ended, as a short phrase.
    stop_reason: str
    # Why the run ended; empty on all but its last iteration.
    finished: str = ""
    oracle_validation: Estimate | None = None
    oracle_test: Estimate | None = None
    # Exact search follows one program, the paper's p_k, which need not be on the front.
    current: Entry | None = None
    current_edits: tuple[Edit, ...] = ()
    # A sample of the observations that this iteration added to the dataset.
    new_states: tuple[tuple[float, ...], ...] = ()
    # Under `match`, one sentence if the recommended program does not keep the oracle's return.
    shortfall: str = ""
    # Where the search's episodes were played, and why if that is not a compiled model.
    played_in: str = ""
    checkpoint: bytes = field(default=b"", repr=False)

    @property
    def best(self) -> Entry:
        return self.front[self.recommended]
