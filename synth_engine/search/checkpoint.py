"""All that a search carries from one iteration to the next.

Whatever programs it holds are checked as they are read, like any that a user types, since a
checkpoint may come from another server or release.
"""

from __future__ import annotations

import json

from pydantic import BaseModel, ConfigDict, Field, JsonValue, NonNegativeInt, PositiveInt

from synth_engine.arrays import Array
from synth_engine.envs.pace import Pace
from synth_engine.files import reading
from synth_engine.packing import Format
from synth_engine.records import Entry, Estimate
from synth_engine.search.space import Layout

VERSION = 2
FORMAT = Format("This run's checkpoint", "from this release", VERSION)


class Calibration(BaseModel):
    """What a run learns of its task from the first episodes."""

    # `Rollout.description`: returns from anywhere else are not comparable.
    played_in: str
    # The mean length of an episode, and the segments of a short one.
    steps: float = Field(gt=0)
    short: int = Field(ge=1, le=8)
    pace: Pace | None = None
    required_blocks: int = Field(ge=1)
    least_blocks: int = Field(ge=1)
    random_return: float
    lead: float = Field(gt=0)
    # The standard error of the oracle's return, as a share of that.
    error: float = Field(ge=0)


class Checkpoint(BaseModel):
    model_config = ConfigDict(arbitrary_types_allowed=True)

    version: int = Field(default=VERSION, ge=VERSION, le=VERSION)
    done: int = Field(default=0, ge=0)
    # Seconds spent, and iterations without gain, since the run was started or continued.
    seconds: float = 0.0
    stalled: int = 0
    # What was last reported.
    front: tuple[Entry, ...] = ()
    recommended: str | None = None
    oracle_test: Estimate | None = None
    # The exact search's one program.
    current: str | None = None
    layout: Layout | None = None
    calibration: Calibration | None = None
    # Why the compiled model was given up.
    refusal: str = ""
    # The best program of each size, with how many columns of `arrays["returns"]` are its own.
    members: tuple[tuple[str, int], ...] = ()
    # Programs to race before any other.
    waiting: tuple[str, ...] = ()
    # Tells whether `arrays["genes"]` and the next three fields mean the same in this release.
    symbols: str = ""
    # How many of those are the imitations, the tuning, and each island's; and the islands' fields.
    rows: tuple[NonNegativeInt, ...] = ()
    islands: tuple[tuple[PositiveInt, bool, int, float], ...] = ()
    # The work that each proposer is owed, and work spent ahead of the budget.
    credit: tuple[float, ...] = ()
    overspent: float = 0.0
    # What a run with requirements has learned of them. `steering` reads it.
    steering: dict[str, JsonValue] = Field(default_factory=dict)
    arrays: dict[str, Array] = Field(default_factory=dict, exclude=True)

    def pack(self) -> bytes:
        return FORMAT.pack(json.loads(self.model_dump_json()), self.arrays)

    @classmethod
    def unpack(cls, data: bytes | None) -> Checkpoint:
        if not data:
            return cls()
        fields, arrays = FORMAT.unpack(data)
        with reading(FORMAT.name, FORMAT.expected):
            if fields["version"] == 1:
                return cls._from_version_1(fields)
            checkpoint = cls.model_validate(fields)
        checkpoint.arrays = arrays
        return checkpoint

    @classmethod
    def _from_version_1(cls, fields: dict[str, list[str]]) -> Checkpoint:
        """Its programs are raced again, on scenarios and states that are drawn anew."""
        kept = {name: fields[name] for name in ("done", "front", "recommended", "oracle_test")}
        checkpoint = cls.model_validate(
            kept | {"current": next(reversed(fields["imitations"]), None)}
        )
        return checkpoint.unmeasured()

    def unmeasured(self) -> Checkpoint:
        """With its programs, but nothing that episodes have told."""
        kept = {"done", "seconds", "recommended", "oracle_test", "current", "refusal"}
        programs = [self.recommended, *(entry.program for entry in reversed(self.front))]
        waiting = tuple(dict.fromkeys(filter(None, programs)))
        return Checkpoint.model_validate(self.model_dump(include=kept) | {"waiting": waiting})
