"""The program under check, both as Gymnasium plays it and as a circuit reads it."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from synth_engine.checking.circuits import Circuit, NoProof, Value
from synth_engine.envs.policy import ProgramPolicy


class Controller:
    def __init__(self, policy: ProgramPolicy) -> None:
        self.policy, self.task, self.program = policy, policy.task, policy.program

    def inputs(self, xp: Circuit, observation: Sequence[Value]) -> list[Value]:
        """As `Task.inputs`."""
        values = []
        for variable in self.task.signature.inputs:
            value = observation[variable.source]
            if variable.digit and (base := variable.digit[1]):
                value = xp.floor(value / variable.digit[0])
                value = value - base * xp.floor(value / base)
            values.append(value if variable.at is None else value == variable.at)
        return values

    def first_cells(self, xp: Circuit, observation: Sequence[Value]) -> list[Value]:
        """What the cells read at an episode's first step."""
        values = self.program.values(xp, self.inputs(xp, observation), constant=xp.constant)
        return [values[cell.line] for cell in self.program.cells]

    def act(
        self, xp: Circuit, observation: Sequence[Value], cells: Sequence[Value]
    ) -> tuple[list[Value], list[Value]]:
        """The action as the environment receives it, and the next cells."""
        if self.task.action_type == np.float16:
            raise NoProof("Its actions are in half precision, which the bounds do not cover.")
        inputs, program = self.inputs(xp, observation), self.program
        outputs, cells = program.results(
            program.values(xp, inputs, cells, xp.constant(0), xp.constant)
        )
        scale, actions = self.policy.units, []
        single = self.task.action_type == np.float32
        for k, action in enumerate(outputs):
            is_number = program.lines[program.outputs[k]].type != "Action"
            if is_number:
                action = xp.maximum(xp.nan_to_zero(action), scale.lowest[k])
                action = xp.minimum(action, scale.highest[k])
            action = action * scale.factor[k] if scale.factor[k] != 1 else action
            action = action + scale.offset[k] if scale.offset[k] else action
            action = xp.rint(action) if scale.whole and is_number else action
            actions.append(xp.single(action) if single else action)
        return actions, cells
