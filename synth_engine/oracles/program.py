"""Oracles that are programs themselves."""

from __future__ import annotations

from typing import Any, Self

from synth_engine import limits
from synth_engine.arrays import Array
from synth_engine.envs import wrappers
from synth_engine.envs.policy import Actor, ProgramPolicy
from synth_engine.envs.task import Task, make_task
from synth_engine.errors import LimitError
from synth_engine.language.dsl import Dsl
from synth_engine.language.inlining import inline
from synth_engine.language.printing import sexpr
from synth_engine.language.programs import read_program
from synth_engine.language.terms import count_tokens, free_names
from synth_engine.oracles.fitting import MisfitError
from synth_engine.oracles.readings import SCALED
from synth_engine.oracles.shape import actions_in_words
from synth_engine.oracles.stored import VERSION, StorableOracle


class ProgramOracle(StorableOracle):
    kind = "program"
    portable = True

    def __init__(self, task: Task, text: str, dsl: Dsl | None = None) -> None:
        self.task = task
        term = read_program(text, task.signature, dsl)
        # The oracle has to stand without the definitions of the DSL that it was written in.
        defined = {definition.name for definition in dsl.definitions} if dsl else set()
        self.term = inline(term, dsl) if defined & free_names(term) else term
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
        header: dict[str, Any] = {"program": sexpr(self.term)}
        if not self.dsl or wrappers.ARGUMENT in self.task.kwargs:
            header |= {"scaled_actions": bool(self.dsl), "version": VERSION} | _interface(self.task)
        return header, {}

    @classmethod
    def unpack(cls, task: Task, header: dict[str, Any], arrays: dict[str, Array]) -> Self:
        if "reads" in header:
            _check_interface(header, task)
        elif header["env_id"] != task.env_id or wrappers.ARGUMENT in task.kwargs:
            _check_interface(_interface(make_task(header["env_id"])), task)
        # Version 1 knew only outputs from −1 to 1.
        return cls(task, header["program"], SCALED if header.get("scaled_actions", True) else None)


def _interface(task: Task) -> dict[str, Any]:
    names = [variable.name for variable in task.signature.inputs]
    return {"reads": names, "gives": actions_in_words(task.action_space)}


def _check_interface(written_for: dict[str, Any], task: Task) -> None:
    """A program reads its variables by position, so it would run on many a task not its own."""
    names, own = written_for["reads"], _interface(task)
    is_same = len(names) == len(own["reads"]) or names == own["reads"][: len(names)]
    if not is_same or written_for["gives"] != own["gives"]:
        raise MisfitError(
            f"The program was written for {len(names)} variables and {written_for['gives']}, but "
            f"{task.env_id} has {len(own['reads'])} and {own['gives']}."
        )
