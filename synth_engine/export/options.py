"""What a user may choose about an export, and what it says of where its program came from."""

from __future__ import annotations

import math
import re
import textwrap
from dataclasses import dataclass

from synth_engine.errors import PolicyscopeError
from synth_engine.export.tidying import one_line
from synth_engine.language.parsing import is_number, read_number, shorten
from synth_engine.language.printing import number_text
from synth_engine.language.signature import Output, Signature, label_key

PRECISIONS = ("double", "float")
NOTE_WIDTH = 92


@dataclass(frozen=True)
class Provenance:
    run: str = ""
    environment: str = ""
    # The least and the greatest value that the run saw, for each input.
    ranges: tuple[tuple[float, float], ...] = ()
    # What is known of each requirement.
    verdicts: tuple[str, ...] = ()
    # Some flat observations that the run saw, for test vectors.
    observations: tuple[tuple[float, ...], ...] = ()

    def lines(self, signature: Signature, inputs: tuple[int, ...]) -> list[str]:
        """Text for a comment, about a program that reads these inputs."""
        facts = {"Run": self.run, "Environment": self.environment}
        lines = [f"{label}: {fact}" for label, fact in facts.items() if fact]
        if self.ranges and inputs:
            lines.append("Ranges of input that the run saw:")
            for index in inputs:
                low, high = self.ranges[index]
                lines.append(f"  {signature.inputs[index].name}: {_span(low, high)}")
        if self.verdicts:
            lines.append("Requirements:")
        for verdict in self.verdicts:
            lines += textwrap.wrap(
                verdict, NOTE_WIDTH, initial_indent="  ", subsequent_indent="    "
            )
        return list(map(one_line, lines))


@dataclass(frozen=True)
class Options:
    # The arithmetic of C.
    precision: str = "double"
    # By default `policy`, or `predict` for a table.
    function: str = ""
    # The action for when a reading is NaN, as typed: a choice's name, or numbers in real units.
    on_nan: str = ""
    provenance: Provenance = Provenance()

    def __post_init__(self) -> None:
        if self.precision not in PRECISIONS:
            raise PolicyscopeError(f"The precision must be {' or '.join(PRECISIONS)}.")


USUAL = Options()


def action_numbers(output: Output) -> tuple[int, ...]:
    """The number that stands for each choice."""
    return output.codes or tuple(range(output.first, output.first + len(output.names)))


def nan_action(output: Output, typed: str = "") -> tuple[float, ...]:
    """The action for when a reading is NaN: the one typed, or else the nearest to 0."""
    typed = typed.strip()
    if not output.is_action:
        if typed:
            raise PolicyscopeError("Only a policy has an action for when a reading is NaN.")
        return ()
    if output.is_choice:
        return (_choice(output, typed) if typed else min(action_numbers(output), key=abs),)
    bounds = list(zip(output.low, output.high, strict=True))
    if not typed:
        return tuple(min(max(0.0, low), high) for low, high in bounds)
    values = [read_number(word, None) for word in re.findall(r"[^\s,;\[\]()]+", typed)]
    if len(values) not in (1, len(bounds)):
        wanted = f"1 number or {len(bounds)}" if len(bounds) > 1 else "1 number"
        raise PolicyscopeError(f"The action for NaN needs {wanted}, not {len(values)}.")
    values *= len(bounds) // len(values)
    for name, value, (low, high) in zip(output.names, values, bounds, strict=True):
        # A bound typed as 0.4 is a float32's 0.4000000059604645 in the environment.
        is_bound = any(math.isclose(value, bound, rel_tol=1e-7) for bound in (low, high))
        if not (low <= value <= high or is_bound) or (output.kind == "integer" and value % 1):
            kind = "a whole number" if output.kind == "integer" else "a number"
            raise PolicyscopeError(
                f"For NaN, {name} must be {kind} from {_span(low, high)}, not {number_text(value)}."
            )
    return tuple(min(max(v, low), high) for v, (low, high) in zip(values, bounds, strict=True))


def _choice(output: Output, typed: str) -> int:
    numbers = action_numbers(output)
    for spelt in (str, label_key):
        for name, number in zip(output.names, numbers, strict=True):
            if spelt(name) == spelt(typed):
                return number
    if is_number(typed) and (value := read_number(typed, None)) in numbers:
        return int(value)
    choices = shorten(", ".join(output.names), 200)
    raise PolicyscopeError(f"There is no action {shorten(typed)}. Choose from {choices}.")


def _span(low: float, high: float) -> str:
    return f"{low + 0.0:.7g} to {high + 0.0:.7g}"
