"""What an environment is called in front of people."""

import json
from collections.abc import Mapping
from typing import Any

_LONGEST_VALUE = 40


def is_uploaded_mdp(env_id: str) -> bool:
    from synth_engine.envs.registry import TABLE_ID

    return env_id == TABLE_ID


def environment_name(env_id: str) -> str:
    """Every uploaded MDP has the same id. Its file's name is in that of its oracle."""
    return "an uploaded MDP" if is_uploaded_mdp(env_id) else env_id


def title(env_id: str, kwargs: Mapping[str, Any] | None = None) -> str:
    """With its arguments, as in "Pendulum-v1 (g=1.6, time_feature)"."""
    if not kwargs or is_uploaded_mdp(env_id):
        return environment_name(env_id)
    given = dict(kwargs)
    wrappers = given.pop("wrappers") if isinstance(given.get("wrappers"), list) else []
    parts = [f"{name}={_short(value)}" for name, value in sorted(given.items())]
    parts += map(str, wrappers)
    return f"{env_id} ({', '.join(parts)})" if parts else env_id


def _short(value: Any) -> str:
    text = json.dumps(value, ensure_ascii=False)
    return text if len(text) <= _LONGEST_VALUE else f"{text[: _LONGEST_VALUE - 1]}…"
