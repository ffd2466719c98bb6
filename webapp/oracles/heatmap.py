"""An oracle's heatmap, in the form that the inspector's map component asks for."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from functools import lru_cache

from synth_engine.analysis.space import Slice, Space, space_of, telling_slice
from synth_engine.envs.episodes import TEST_SEEDS, play
from synth_engine.envs.task import Task
from synth_engine.errors import PolicyscopeError
from webapp.inspector.asking import read_index
from webapp.inspector.subjects import Subject, actions_over
from webapp.inspector.wire import Json, bounds, grid, numbers
from webapp.oracles.models import Oracle

TRAJECTORIES = 6


@dataclass(frozen=True)
class _Layout:
    subject: Subject
    space: Space
    cut: Slice
    paths: list[Json]


def page_data(row: Oracle) -> Json:
    layout, task = _layout(row, row.digest, row.task()), row.task()
    output = task.signature.output
    actions = {
        "discrete": task.discrete,
        "names": output.names,
        "low": bounds(output.low),
        "high": bounds(output.high),
    }
    return {
        "task": {"actions": actions},
        "space": {"axes": list(map(asdict, layout.space.axes)), **asdict(layout.cut)},
        "paths": layout.paths,
        "data_url": row.get_absolute_url(),
    }


def action_map(row: Oracle, parameters: Mapping[str, str]) -> Json:
    layout = _layout(row, row.digest, row.task())
    space, usual = layout.space, layout.cut

    def index(name: str, count: int, default: int) -> int:
        return read_index(parameters.get(name, str(default)), name, count)

    x = index("x", len(space.axes), usual.x)
    y = None if usual.y is None else index("y", len(space.axes), usual.y)
    if x == y:
        raise PolicyscopeError("Choose two different axes.")
    try:
        at = tuple(map(float, parameters["at"].split(","))) if "at" in parameters else usual.at
    except ValueError:
        raise PolicyscopeError("at must be numbers with commas between them.") from None
    action = index("action", space.task.signature.output.width, 0)
    return grid(actions_over(layout.subject, space, Slice(x, y, space.nearest(at)), action))


@lru_cache(maxsize=8)
def _layout(row: Oracle, digest: str, task: Task) -> _Layout:
    oracle = row.load()
    played = play(task, oracle.act, TEST_SEEDS[:TRAJECTORIES], record=True)
    space = space_of(task, played.observations)
    states = space.states(played.observations)
    return _Layout(
        Subject(task, "gymnasium", oracle),
        space,
        telling_slice(space, oracle.act, played.observations),
        [numbers(states[played.rows(episode)]) for episode in range(TRAJECTORIES)],
    )
