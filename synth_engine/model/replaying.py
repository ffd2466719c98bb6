"""The values of a model's draws that stand for what the real generators drew."""

from __future__ import annotations

import random
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from synth_engine.arrays import Array
from synth_engine.model.code import Code, Source, needed
from synth_engine.model.distributions import FURTHER, METHODS
from synth_engine.model.operations import NUMPY
from synth_engine.model.paths import follow

# The state of each generator that some code draws from, just before it ran.
Snapshot = dict[Source, Any]
_MAKERS: dict[str, Any] = {
    "generator": np.random.default_rng,
    "legacy": np.random.RandomState,
    "python": random.Random,
}


def snapshot(code: Code, env: Any, seed: int = 0) -> Snapshot:
    return {source: _state_of(source, _real(source, env, seed)) for source in code.sources}


def _real(source: Source, env: Any, seed: int) -> Any:
    if source.place == "seed":
        return _MAKERS[source.library](seed)
    if source.place == "global":
        return random if source.library == "python" else np.random
    return follow(env, source.place)


def _state_of(source: Source, generator: Any) -> Any:
    if source.library == "generator":
        return generator.bit_generator.state
    return generator.getstate() if source.library == "python" else generator.get_state()


def _restored(source: Source, state: Any, spares: dict[Source, Any]) -> Any:
    if source not in spares:
        is_new = source.library == "generator"
        seed = getattr(np.random, state["bit_generator"])(0) if is_new else 0
        spares[source] = _MAKERS[source.library](seed)
    generator = spares[source]
    if source.library == "generator":
        generator.bit_generator.state = state
    else:
        (generator.setstate if source.library == "python" else generator.set_state)(state)
    return generator


def replayed(code: Code, inputs: Mapping[str, Array], snapshots: Sequence[Snapshot]) -> Array:
    """The draws, (rows, draws), given the other inputs as `Code.evaluate` takes them."""
    rows, states, spares = len(snapshots), [dict(each) for each in snapshots], dict[Source, Any]()
    drawn = np.tile(code.middle_draws, (rows, 1))
    for batch in _batches(code):
        draws = [code.draws[place] for place in batch]
        wanted = [node for draw in draws for node in (draw.guard, *draw.arguments)]
        with np.errstate(all="ignore"):
            values = code.evaluate(NUMPY, {**inputs, "draw": drawn.T}, needed(code.nodes, wanted))
        columns = {node: np.full(rows, values[node]).tolist() for node in wanted}
        sources = dict.fromkeys(draw.source for draw in draws)
        for row, state in enumerate(states):
            generators = {source: _restored(source, state[source], spares) for source in sources}
            for place, draw in zip(batch, draws, strict=True):
                if columns[draw.guard][row] and draw.method != FURTHER:
                    arguments = [columns[node][row] for node in draw.arguments]
                    found = _replay(draw.method, generators[draw.source], arguments)
                    drawn[row, place : place + (len(found) if type(found) is list else 1)] = found
            if batch.stop < len(code.draws):
                state |= {source: _state_of(source, generators[source]) for source in sources}
    return drawn


def _replay(method: str, generator: Any, arguments: list[float]) -> Any:
    try:
        return METHODS[method].replay(generator, *arguments)
    except (ValueError, OverflowError):
        # The model has gone wrong before this draw, which the comparison will show.
        return np.nan


def _batches(code: Code) -> Iterator[range]:
    """Runs of draws of which none decides whether or how another is made."""
    first = 0
    for place, draw in enumerate(code.draws):
        if max(code.reads("draw", [draw.guard, *draw.arguments]), default=-1) >= first:
            yield range(first, place)
            first = place
    if code.draws:
        yield range(first, len(code.draws))
