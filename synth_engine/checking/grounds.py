"""What a proof about episodes ranges over and rests on, in the terms of the environment."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from synth_engine.checking.boxes import Domain, Side
from synth_engine.checking.loops import Loop
from synth_engine.checking.plants import REAL_SEEDS
from synth_engine.checking.proving import Prover, enclosure
from synth_engine.checking.regions import Shown
from synth_engine.checking.wording import ROUNDING, ranges


def assumptions(loop: Loop, provers: Sequence[Prover]) -> tuple[str, ...]:
    """A sentence each. `loop` is that of the first prover."""
    plant, task, claim = loop.plant, loop.controller.task, provers[0].claim
    variation, box = plant.variation, ranges(_start_box(loop))
    if plant.seen:
        starts = (
            f"Every start with {box}. That box is drawn round {len(REAL_SEEDS):,} real starts, "
            "since reset was not compiled. A rare start may lie outside it."
        )
    elif variation.starts:
        starts = f"Every start with {box}."
    else:
        starts = f"Every start that reset can give: {box}."
    kinds = {loop.draws[draw.at] for draw in (*claim.begin.draws, *claim.step.draws)}
    kinds |= {side.kind for side in claim.domain.sides}
    for_ever = all(prover.for_ever for prover in provers)
    varied = [*variation.parameters, *variation.noise, *variation.delay]
    bound = f"Every normal draw within {plant.noise_bound:g} standard deviations."
    sentences = [
        f"The model compiled from the source of {task.env_id}, and compared with Gymnasium.",
        starts,
        f"Every value of {ranges(varied)}." if varied else "",
        bound if "normal" in kinds else "",
        "Every uniform draw." if "uniform" in kinds else "",
        "Episodes of any length." if for_ever else f"Episodes of up to {task.step_limit:,} steps.",
        f"{ROUNDING} The environment may compute in either.",
    ]
    return tuple(filter(None, sentences))


def shown_starts(loop: Loop, used: Sequence[int]) -> list[Shown]:
    """The variables that a heatmap has as axes, and that start in proportion to one `used` side."""
    model, shown = loop.plant.model, dict[int, Shown]()
    observed = {each.name for each in loop.controller.task.signature.inputs}
    for variable, start in zip(model.variables, loop.start, strict=True):
        for place, (side, value) in enumerate(loop.sides[k] for k in used):
            is_axis = model.inverse is not None or variable.name in observed
            if not is_axis or loop.xp.reads([start]) != {value.at} or place in shown:
                continue
            points = np.linspace(side.low, side.high, 64)
            values = loop.xp.tape([value], [start]).at_points(points[:, None])[:, 0]
            factor = (values[-1] - values[0]) / (side.high - side.low)
            offset = values[0] - factor * side.low
            if np.allclose(offset + factor * points, values, 0, 1e-9 * np.abs(values).max()):
                shown[place] = Shown(variable.name, place, offset, factor)
    return list(shown.values())


def _start_box(loop: Loop) -> list[Side]:
    plant, sides = loop.plant, [side for side, _ in loop.sides]
    tape = loop.xp.tape([value for _, value in loop.sides], loop.start)
    bounds = enclosure(tape, Domain(sides).box)
    chosen, box = {side.name: side for side in plant.variation.starts}, []
    for k in plant.model.axes:
        # The bounds are a few roundings wide of the true ones. Five digits drop that.
        name, scale = plant.model.variables[k].name, np.abs(bounds[:, k]).max()
        low, high = (0.0 if abs(x) < 1e-6 * scale else float(f"{x:.5g}") for x in bounds[:, k])
        box.append(chosen.get(name, Side(name, low, high)))
    return box
