"""An oracle's heatmap, in the form that the inspector's map component asks for."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from functools import lru_cache

from synth_engine.analysis.space import Slice, Space, space_of, telling_slice
from synth_engine.envs.episodes import TEST_SEEDS, play
from synth_engine.envs.policy import has_memory
from synth_engine.envs.task import Task
from webapp.inspector.asking import read_index, read_slice
from webapp.inspector.subjects import Subject, actions_over
from webapp.inspector.wire import Json, action_space, grid, numbers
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
    return {
        "task": {"actions": action_space(task)},
        "space": {"axes": list(map(asdict, layout.space.axes)), **asdict(layout.cut)},
        "paths": layout.paths,
        "data_url": row.get_absolute_url(),
    }


def action_map(row: Oracle, parameters: Mapping[str, str]) -> Json:
    layout = _layout(row, row.digest, row.task())
    cut = read_slice(parameters, layout.space, layout.cut)
    action = read_index(parameters, "action", layout.space.task.signature.output.width)
    drawn = actions_over(layout.subject, layout.space, cut, action)
    return grid(drawn) | {"has_memory": has_memory(layout.subject.policy)}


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
