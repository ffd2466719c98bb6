"""The programs that a run holds, and which of them is meant."""

from __future__ import annotations

from collections.abc import Mapping
from datetime import datetime
from functools import lru_cache
from typing import TYPE_CHECKING

from django.db.models import Q

from synth_engine.errors import PolicyscopeError
from webapp.runs.models import Run

if TYPE_CHECKING:
    from synth_engine.language.signature import Signature
    from synth_engine.records import Entry

# The kinds of run whose iterations always hold programs for an environment.
INSPECTABLE = ("extract", "project")
# A fit to recorded episodes does too, if it was given their environment.
INSPECTABLE_RUNS = Run.objects.filter(Q(kind__in=INSPECTABLE) | Q(kind="fit") & ~Q(env_id=""))


def signature_of(run: Run) -> Signature:
    if not run.behaviour.signature:
        raise PolicyscopeError(f"Run {run.pk} is no search, so it has no programs.")
    return run.behaviour.signature(run)


def choose_entry(run: Run, iteration: int | None = None, tokens: int | None = None) -> Entry:
    """The recommended program, or the best within `tokens`. Iterations count from 1."""
    signature_of(run)
    if not run.iteration_count:
        raise PolicyscopeError(f"Run {run.pk} has no programs yet.")
    number = run.iteration_count if iteration is None else iteration
    if not 1 <= number <= run.iteration_count:
        raise PolicyscopeError(f"Run {run.pk} has iterations 1 to {run.iteration_count}.")
    record = run.iterations.get(index=number - 1).record
    if tokens is None:
        return record.best
    if record.front[0].tokens > tokens:
        raise PolicyscopeError(f"The shortest program has {record.front[0].tokens} tokens.")
    return [entry for entry in record.front if entry.tokens <= tokens][-1]


def start_program(run: Run) -> str | None:
    return run.settings.get("start_program") or None


def selected_program(run: Run, query: Mapping[str, str]) -> str:
    """The program that the run page shows for the query of its address. See `selection.js`."""
    number, edit, tokens, step = (
        int(text) if (text := query.get(name, "")).isdecimal() and len(text) < 10 else 0
        for name in ("iteration", "edit", "tokens", "step")
    )
    if edit and (saved := run.saved_edits.filter(pk=edit).first()):
        return saved.program
    index = min(number or run.iteration_count, run.iteration_count) - 1
    record = run.iterations.get(index=index).record
    sized = next((entry for entry in record.front if entry.tokens == tokens), None)
    picked = None if edit else sized if tokens else record.current if step else None
    return (picked or record.best).program


def holds(run: Run, program: str) -> bool:
    """Whether the program is one that the run stored, or among its saved edits."""
    found = _programs(run, run.created_at, run.iteration_count) | {start_program(run)}
    return program in found or run.saved_edits.filter(program=program).exists()


@lru_cache(maxsize=32)
def _programs(run: Run, created_at: datetime, iteration_count: int) -> frozenset[str]:
    rows = run.iterations.values_list("data__front", "data__current")
    entries = (entry for front, current in rows for entry in (*front, current) if entry)
    return frozenset(entry["program"] for entry in entries)
