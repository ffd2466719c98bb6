"""Launching an extraction: the same code for pages, commands and the API."""

from __future__ import annotations

import uuid
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from django.db import transaction

from synth_engine import limits
from synth_engine.envs.episodes import check_starts
from synth_engine.envs.task import Task
from synth_engine.errors import LimitError, PolicyscopeError
from synth_engine.language.dsl import Dsl, dsl_text
from synth_engine.settings import Settings, make_settings
from webapp.runs.environments import is_uploaded_mdp, title
from webapp.runs.launching import launch
from webapp.runs.models import Run

if TYPE_CHECKING:
    from django.contrib.auth.models import User
from webapp.runs.inputs import ORACLE_FILE


def launch_extraction(
    owner: User,
    task: Task,
    oracle: bytes | None,
    oracle_name: str,
    dsl: Dsl,
    settings: Settings,
    name: str = "",
    seeds: int = 1,
    **fields: Any,
) -> list[Run]:
    """One run for each of `seeds` consecutive seeds: all of them, or none.

    `oracle` is in its stored form; the goal `return` needs none. `fields` go to `launch`.
    """
    each_seed = with_seeds(settings, seeds)
    refuse_what_must_fail(task, oracle is not None, dsl, settings)
    name = name or default_name(task.env_id, task.kwargs, oracle_name)
    if seeds > 1:
        fields.setdefault("group", uuid.uuid4())
    with transaction.atomic():
        return [
            launch(
                owner,
                "extract",
                name,
                files={} if oracle is None else {ORACLE_FILE: bytes(oracle)},
                env_id=task.env_id,
                env_kwargs=dict(task.kwargs),
                oracle_name=oracle_name,
                dsl_name=dsl.name,
                dsl_text=dsl_text(dsl),
                settings=seeded.model_dump(),
                **fields,
            )
            for seeded in each_seed
        ]


def with_seeds(settings: Settings, seeds: int) -> list[Settings]:
    if not 1 <= seeds <= limits.QUEUED_RUNS:
        raise LimitError(f"The number of seeds must be from 1 to {limits.QUEUED_RUNS}.")
    chosen = settings.model_dump(exclude={"seed"})
    return [make_settings(**chosen, seed=settings.seed + step) for step in range(seeds)]


def refuse_what_must_fail(task: Task, with_oracle: bool, dsl: Dsl, settings: Settings) -> None:
    from synth_engine.search.feasibility import check_feasible

    if not with_oracle and (settings.goal != "return" or settings.search == "exact"):
        needy = "The exact search" if settings.goal == "return" else f"The goal {settings.goal}"
        raise PolicyscopeError(
            f"{needy} needs an oracle. Without one, use the goal return and the guided search."
        )
    check_starts(task, settings.starts)
    check_feasible(task.signature, dsl, settings)
    if settings.requirements or settings.vary:
        from synth_engine.checking.requirements import read_requirements
        from synth_engine.checking.variation import variation_of

        read_requirements(settings.requirements, task)
        variation_of(task, settings.vary, settings.starts)


def default_name(env_id: str, env_kwargs: Mapping[str, Any], oracle_name: str) -> str:
    source = oracle_name or "no oracle"
    return source if is_uploaded_mdp(env_id) else f"{title(env_id, env_kwargs)} · {source}"
