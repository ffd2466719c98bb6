"""Oracles that are programs themselves."""

from __future__ import annotations

from typing import Any, Self

from synth_engine import limits
from synth_engine.arrays import Array
from synth_engine.envs.policy import Actor, ProgramPolicy
from synth_engine.envs.task import Task
from synth_engine.errors import LimitError
from synth_engine.language.dsl import Dsl
from synth_engine.language.inlining import inline
from synth_engine.language.printing import sexpr
from synth_engine.language.programs import read_program
from synth_engine.language.terms import count_tokens
from synth_engine.oracles.readings import SCALED
from synth_engine.oracles.stored import VERSION, StorableOracle


class ProgramOracle(StorableOracle):
    kind = "program"
    portable = True

    def __init__(self, task: Task, text: str, dsl: Dsl | None = None) -> None:
        self.task = task
        # Inlined, so that the oracle stands without the DSL whose definitions it was written in.
        self.term = inline(read_program(text, task.signature, dsl), dsl)
        if (tokens := count_tokens(self.term)) > limits.PROGRAM_TOKENS:
            # It could be stored, but never read again.
            raise LimitError(
                f"Written out without its definitions, this program has {tokens:,} tokens. "
                f"An oracle has at most {limits.PROGRAM_TOKENS:,}."
            )
        # All that is left of the DSL: the units of its outputs.
        self.dsl = SCALED if dsl and dsl.scaled_actions else None
        self._policy = ProgramPolicy(task, self.term, self.dsl)
        self.has_memory = self._policy.has_memory

    def act(self, observations: Array) -> Array:
        return self._policy(observations)

    def start(self, episodes: int) -> Actor:
        return self._policy.start(episodes)

    def describe(self) -> dict[str, str]:
        return {"Algorithm": "Program", "Tokens": str(count_tokens(self.term))}

    def pack(self) -> tuple[dict[str, Any], dict[str, Array]]:
        real_units = {} if self.dsl else {"scaled_actions": False, "version": VERSION}
        return {"program": sexpr(self.term)} | real_units, {}

    @classmethod
    def unpack(cls, task: Task, header: dict[str, Any], arrays: dict[str, Array]) -> Self:
        # Version 1 knew only outputs from −1 to 1.
        return cls(task, header["program"], SCALED if header.get("scaled_actions", True) else None)
