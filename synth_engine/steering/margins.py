"""Requirements with a little to spare. A search fined for failures alone would hug their edge."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from synth_engine.arrays import Array
from synth_engine.checking.requirements import Requirement
from synth_engine.language.program import CONSTANT, Cell, Line, Program

# A comparison must hold by this share of the usual distance between its sides, and a deadline
# be met with this share of its steps left.
_SPARE_DISTANCE, _SPARE_STEPS = 0.1, 0.04


def tightened(requirement: Requirement, inputs: Array) -> Requirement:
    """`inputs` are those of usual states. A goal to reach may end the episode, so it stays put."""
    sooner = replace(requirement, steps=round(requirement.steps * (1 - _SPARE_STEPS)))
    if requirement.form == "within" or requirement.reads_actions:
        return sooner
    condition, zeros = requirement.condition, np.zeros(len(inputs))
    info = dict.fromkeys(requirement.info_keys, zeros)
    with np.errstate(all="ignore"):
        values = condition.values(np, requirement.arguments(np, inputs.T, (), zeros, info))
    shifts = {}
    for line, is_wanted in _comparisons(condition, condition.outputs[0], True):
        operation, (left, right), *_ = condition.lines[line]
        spare = _SPARE_DISTANCE * np.nan_to_num(np.median(np.abs(values[left] - values[right])))
        shifts[line] = float(spare if is_wanted == (operation == "lt") else -spare)
    return replace(sooner, condition=_shifted(condition, shifts))


def _comparisons(condition: Program, root: int, is_wanted: bool) -> set[tuple[int, bool]]:
    """The lines that are wanted either true or false, and never both."""
    seen, waiting = set(), [(root, is_wanted)]
    while waiting:
        if (each := waiting.pop()) not in seen:
            seen.add(each)
            operation, operands, *_ = condition.lines[each[0]]
            if operation in ("and", "or", "not"):
                waiting += [(line, each[1] != (operation == "not")) for line in operands]
    compared = {each for each in seen if condition.lines[each[0]].operation in ("lt", "gt")}
    return {(line, wanted) for line, wanted in compared if (line, not wanted) not in compared}


def _shifted(condition: Program, shifts: dict[int, float]) -> Program:
    """With a number added to the left side of these comparisons."""
    lines, constants, places = list[Line](), list(condition.constants), list[int]()
    for number, line in enumerate(condition.lines):
        operands = [places[operand] for operand in line.operands]
        if number in shifts:
            lines += [Line(CONSTANT, index=len(constants)), Line("add", (operands[0], len(lines)))]
            constants.append(shifts[number])
            operands[0] = len(lines) - 1
        places.append(len(lines))
        lines.append(line._replace(operands=tuple(operands)))
    cells = tuple(Cell(each.name, places[each.line], places[each.next]) for each in condition.cells)
    return Program(tuple(lines), (places[condition.outputs[0]],), tuple(constants), cells)
