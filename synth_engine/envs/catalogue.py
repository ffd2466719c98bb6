"""The environments to offer: those that run here, at their latest version."""

from __future__ import annotations

from contextlib import suppress

from synth_engine.envs.registry import registered
from synth_engine.envs.task import Task, make_task
from synth_engine.errors import PolicyscopeError

# Making these only to list them would import JAX or draw images. They can still be named.
_UNLISTED = ("gymnasium.envs.phys2d", "gymnasium.envs.tabular", "gymnasium.envs.box2d.car_racing")
_refused: set[str] = set()


def available_tasks() -> list[Task]:
    by_version = sorted(registered().values(), key=lambda spec: spec.version or 0)
    latest = {(spec.namespace, spec.name): spec for spec in by_version}
    tasks = []
    for spec in latest.values():
        if spec.id in _refused or str(spec.entry_point).startswith(_UNLISTED):
            continue
        with suppress(PolicyscopeError):
            tasks.append(make_task(spec.id))
            continue
        _refused.add(spec.id)
    return sorted(tasks, key=lambda task: task.env_id.lower())
