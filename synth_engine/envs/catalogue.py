"""The environments to offer: those that run here, at their latest version."""

from __future__ import annotations

from synth_engine.envs.registry import TABLE_ID, registered
from synth_engine.envs.task import Task, make_task
from synth_engine.errors import PolicyscopeError

# Making these only to list them would import JAX or draw images. They can still be named.
_UNLISTED = ("gymnasium.envs.phys2d", "gymnasium.envs.tabular", "gymnasium.envs.box2d.car_racing")
_NO_ENVIRONMENTS = (TABLE_ID, "GymV21Environment-v0", "GymV26Environment-v0")
_refused: set[str] = set()


def listed_ids() -> list[str]:
    """It makes no environment, so some of these may yet be refused."""
    by_version = sorted(registered().values(), key=lambda spec: spec.version or 0)
    latest = {(spec.namespace, spec.name): spec for spec in by_version}
    listed = (spec for spec in latest.values() if not str(spec.entry_point).startswith(_UNLISTED))
    return sorted((spec.id for spec in listed if spec.id not in _NO_ENVIRONMENTS), key=str.lower)


def available_tasks() -> list[Task]:
    tasks = []
    for env_id in listed_ids():
        if env_id not in _refused:
            try:
                tasks.append(make_task(env_id))
            except PolicyscopeError:
                _refused.add(env_id)
    return tasks
