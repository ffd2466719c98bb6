"""The task, DSL and oracle that a run copied when it was launched."""

from __future__ import annotations

from functools import lru_cache
from typing import TYPE_CHECKING

from synth_engine.envs.policy import ProgramPolicy
from synth_engine.envs.task import Task, make_task
from synth_engine.errors import PolicyscopeError
from synth_engine.language.dsl import Dsl, parse_dsl
from synth_engine.language.programs import read_program
from synth_engine.language.signature import Signature
from synth_engine.oracles.stored import StorableOracle, restore
from webapp.runs.models import Blob, Run

if TYPE_CHECKING:
    pass

ORACLE_FILE = "oracle"


def task_of(run: Run) -> Task:
    return make_task(run.env_id, run.env_kwargs)


def starts_of(run: Run) -> str:
    return str(run.settings.get("starts", "gymnasium"))


def dsl_of(run: Run) -> Dsl:
    return _parse_dsl(run.dsl_text)


def policy_of(run: Run, program: str) -> ProgramPolicy:
    task, dsl = task_of(run), dsl_of(run)
    return ProgramPolicy(task, read_program(program, task.signature, dsl), dsl)


def has_oracle(run: Run) -> bool:
    return run.files.filter(name=ORACLE_FILE).exists()


def oracle_of(run: Run) -> StorableOracle:
    digest = run.files.filter(name=ORACLE_FILE).values_list("blob", flat=True).first()
    if not digest:
        raise PolicyscopeError("This run has no oracle.")
    return _restore(digest, task_of(run))


_parse_dsl = lru_cache(maxsize=64)(parse_dsl)


@lru_cache(maxsize=8)
def _restore(digest: str, task: Task) -> StorableOracle:
    return restore(bytes(Blob.objects.get(pk=digest).data), task)


def task_signature(run: Run) -> Signature:
    return task_of(run).signature
