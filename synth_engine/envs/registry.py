"""Which environments there are. Only the operator's setting imports a module, never an id."""

from __future__ import annotations

import difflib
import importlib
import importlib.util
import os
import sys
from contextlib import redirect_stdout
from functools import cache
from pathlib import Path

import gymnasium as gym
from gymnasium.envs.registration import EnvSpec, register, registry

from synth_engine.envs import watch, watchdog
from synth_engine.envs.modules import MODULES_SETTING, is_path, module_entries
from synth_engine.errors import PolicyscopeError

TABLE_ID = "transition-table"
_OWN_HINT = f" For one of your own, name its file or module in --env-module or {MODULES_SETTING}."

register("Cruise-v0", "synth_engine.envs.cruise:Cruise", max_episode_steps=120)
register("five-tiles", "synth_engine.mdp.environments:TileWorld")
register(TABLE_ID, "synth_engine.mdp.environments:TableEnv")


def find_spec(env_id: str) -> EnvSpec:
    """The registered environment with this id, whatever its letter case."""
    specs = registered()
    wanted = env_id.strip()
    if ":" in wanted:
        raise PolicyscopeError(
            f"An environment id cannot name a module, as {wanted!r} does. Name the module or its "
            f"file in --env-module or {MODULES_SETTING}."
        )
    by_lower_case = {known.lower(): spec for known, spec in specs.items()}
    spec = specs.get(wanted) or by_lower_case.get(wanted.lower())
    if spec and not _is_withdrawn(spec):
        return spec
    family = _family(wanted)
    if versions := [spec for known, spec in specs.items() if _family(known) == family]:
        latest = max(versions, key=lambda spec: spec.version or 0)
        raise PolicyscopeError(f"{wanted} is not in this version of Gymnasium. Use {latest.id}.")
    near = difflib.get_close_matches(wanted.lower()[:100], by_lower_case, n=1)
    hint = f" Did you mean {by_lower_case[near[0]].id}?" if near else _OWN_HINT
    raise PolicyscopeError(f"There is no environment {wanted!r}.{hint}")


def registered() -> dict[str, EnvSpec]:
    _import_modules(os.environ.get(MODULES_SETTING, ""))
    return registry


def _is_withdrawn(spec: EnvSpec) -> bool:
    """Gymnasium still lists the robots of mujoco-py, with a function that only raises."""
    maker = spec.entry_point
    return getattr(maker, "__module__", "") == "gymnasium.envs" and spec.version in (2, 3)


def _family(env_id: str) -> str:
    return env_id.lower().rsplit("-v", 1)[0]


@cache
def _import_modules(setting: str) -> None:
    for entry in module_entries(setting):
        failure = f"{MODULES_SETTING} names {entry}, which cannot be imported"
        with watchdog.making(entry), watch.inside(failure), redirect_stdout(sys.stderr):
            if is_path(entry):
                _import_file(Path(entry).expanduser().resolve())
            else:
                importlib.import_module(entry)


def _import_file(path: Path) -> None:
    """As a module of its folder, so that its neighbours and worker processes can import it."""
    name = path.name.removesuffix(".py")
    if not path.exists():
        raise PolicyscopeError(f"{MODULES_SETTING} names {path}, but there is no such file.")
    if str(path.parent) not in sys.path:
        sys.path.append(str(path.parent))
    importlib.invalidate_caches()
    found = None if "." in name else importlib.util.find_spec(name)
    if not (
        found and found.origin and Path(found.origin).resolve() in (path, path / "__init__.py")
    ):
        raise PolicyscopeError(
            f"{path} cannot be imported as {name}: Python has another module of that name, or "
            "allows no such name. Rename it."
        )
    before, is_new = set(registry), name not in sys.modules
    module = importlib.import_module(name)
    if is_new and set(registry) == before:
        for kind in vars(module).values():
            if _is_environment(kind) and kind.__module__ == name:
                register(kind.__name__, kind)


def _is_environment(kind: object) -> bool:
    return (
        isinstance(kind, type) and issubclass(kind, gym.Env) and not issubclass(kind, gym.Wrapper)
    )
