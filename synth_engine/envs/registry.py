"""Which environments there are. Only the operator's setting imports a module, never an id."""

from __future__ import annotations

import difflib
import importlib
import os
from functools import cache

from gymnasium.envs.registration import EnvSpec, register, registry

from synth_engine.errors import PolicyscopeError

MODULES_SETTING = "POLICYSCOPE_ENV_MODULES"
TABLE_ID = "transition-table"

register("five-tiles", "synth_engine.mdp.environments:TileWorld")
register(TABLE_ID, "synth_engine.mdp.environments:TableEnv")


def find_spec(env_id: str) -> EnvSpec:
    """The registered environment with this id, whatever its letter case."""
    specs = registered()
    wanted = env_id.strip()
    if ":" in wanted:
        raise PolicyscopeError(
            f"An environment id cannot name a module, as {wanted!r} does. Install the package and "
            f"list its module in {MODULES_SETTING}."
        )
    by_lower_case = {known.lower(): spec for known, spec in specs.items()}
    if spec := specs.get(wanted) or by_lower_case.get(wanted.lower()):
        return spec
    family = _family(wanted)
    if versions := [spec for known, spec in specs.items() if _family(known) == family]:
        latest = max(versions, key=lambda spec: spec.version or 0)
        raise PolicyscopeError(f"{wanted} is not in this version of Gymnasium. Use {latest.id}.")
    near = difflib.get_close_matches(wanted.lower()[:100], by_lower_case, n=1)
    hint = f" Did you mean {by_lower_case[near[0]].id}?" if near else ""
    raise PolicyscopeError(f"There is no environment {wanted!r}.{hint}")


def registered() -> dict[str, EnvSpec]:
    _import_modules(os.environ.get(MODULES_SETTING, ""))
    return registry


def _family(env_id: str) -> str:
    return env_id.lower().rsplit("-v", 1)[0]


@cache
def _import_modules(setting: str) -> None:
    for module in setting.replace(",", " ").split():
        try:
            importlib.import_module(module)
        except ImportError as error:
            raise PolicyscopeError(
                f"{MODULES_SETTING} names {module}, which cannot be imported: {error}."
            ) from error
