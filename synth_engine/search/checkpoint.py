"""All that a search carries from one iteration to the next.

Programs are kept as text and read again, so a checkpoint from another server or release is checked
like any program that a user types.
"""

from __future__ import annotations

import io

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from synth_engine.arrays import Array
from synth_engine.files import read_arrays, reading
from synth_engine.records import Entry, Estimate


class Checkpoint(BaseModel):
    model_config = ConfigDict(arbitrary_types_allowed=True)

    version: int = Field(default=1, ge=1, le=1)
    done: int = Field(default=0, ge=0)
    # Seconds spent, and iterations without gain, since the run was started or continued.
    seconds: float = 0.0
    stalled: int = 0
    front: tuple[Entry, ...] = ()
    recommended: str | None = None
    # The best imitations: the next iteration starts from them.
    imitations: tuple[str, ...] = ()
    # The programs whose validation returns are in `arrays["returns"]`.
    champions: tuple[str, ...] = ()
    # Programs that were already raced on a slow environment.
    raced: tuple[str, ...] = ()
    # Programs that tuning started from. If one is still a champion, that tuning failed.
    tuned: tuple[str, ...] = ()
    # The mean length of the oracle's episodes, and whether `long_episodes` has taken over.
    oracle_steps: float = 0.0
    plays_openings: bool = False
    oracle_validation: Estimate | None = None
    oracle_test: Estimate | None = None
    arrays: dict[str, Array] = Field(default_factory=dict, exclude=True)

    def pack(self) -> bytes:
        buffer = io.BytesIO()
        fields = np.frombuffer(self.model_dump_json().encode(), np.uint8)
        np.savez(buffer, allow_pickle=False, fields=fields, **self.arrays)
        return buffer.getvalue()

    @classmethod
    def unpack(cls, data: bytes | None) -> Checkpoint:
        if not data:
            return cls()
        with reading("This run's checkpoint", "from this release"):
            arrays = read_arrays(data, "This run's checkpoint")
            checkpoint = cls.model_validate_json(arrays.pop("fields").tobytes())
        checkpoint.arrays = arrays
        return checkpoint
