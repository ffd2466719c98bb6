"""How large and how slow a step of exact search would be, in words for the editor."""

from __future__ import annotations

from dataclasses import dataclass

from synth_engine import limits
from synth_engine.language.dsl import Dsl
from synth_engine.language.neighbourhood_size import (
    neighbourhood_size,
    step_seconds,
    typical_program,
)
from synth_engine.language.signature import Input, Output, Signature

_UNITS = ((86400, "days"), (3600, "h"), (60, "min"), (1, "s"))


@dataclass(frozen=True)
class StepSize:
    programs: str
    time: str
    is_refused: bool


def size_step(
    dsl: Dsl, *, inputs: int, choices: int, tokens: int, rows: int, edit_size: int, edits: int
) -> StepSize:
    output = Output("discrete", ("",) * choices) if choices else Output("number", ("",))
    signature = Signature(tuple(Input("", source) for source in range(inputs)), output)
    program = typical_program(dsl, signature, tokens)
    size = neighbourhood_size(program, dsl, signature, edit_size, edits)
    programs = f"{size:,}" if size < 10**12 else f"{size:.1e}"
    return StepSize(programs, _duration(step_seconds(size, rows)), size > limits.NEIGHBOURHOOD)


def _duration(seconds: float) -> str:
    length, unit = next((pair for pair in _UNITS if seconds >= 2 * pair[0]), _UNITS[-1])
    return f"{float(f'{seconds / length:.2g}'):g} {unit}"
