"""A comparison: the sides that its URL names, and what sets them apart.

A side is `RUN` for the run's latest recommended program, `RUN:i5` for that of iteration 5,
`RUN:i5t12` for the 12-token program on that front, `RUN:i5step` for where the exact search stood,
`RUN:e7` for a saved edit, or `RUN:oracle`.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from django.template.defaultfilters import pluralize

from synth_engine.errors import PolicyscopeError
from synth_engine.language.diff import edits_between
from webapp.inspector import history
from webapp.inspector.asking import Side
from webapp.inspector.subjects import subject_of
from webapp.inspector.wire import Json, change
from webapp.runs.inputs import has_oracle, task_of
from webapp.runs.models import Run
from webapp.runs.programs import INSPECTABLE, INSPECTABLE_RUNS

LETTERS = "ABCD"
_SIDE = re.compile(
    r"(?P<run>\d{1,9})(:(i(?P<number>\d{1,9})(t(?P<tokens>\d{1,9})|(?P<step>step))?"
    r"|e(?P<edit>\d{1,9})|(?P<oracle>oracle)))?",
    re.ASCII,
)


@dataclass(frozen=True)
class Contender(Side):
    # Names this very program for good, even if the run goes on.
    address: str
    label: str
    # Where the run page shows it.
    query: str = ""


def read_sides(addresses: Sequence[str], fetch: Callable[[int], Run]) -> list[Contender]:
    if len(addresses) > len(LETTERS):
        raise PolicyscopeError(f"At most {len(LETTERS)} programs can be compared at once.")
    sides = [_read_side(address, fetch) for address in addresses]
    for side in sides[1:]:
        first, other = sides[0].run, side.run
        if first.env_id != other.env_id or task_of(first).signature != task_of(other).signature:
            raise PolicyscopeError(
                f"“{other.name}” is for {other.env_id} and “{first.name}” for {first.env_id}, with "
                "other states or actions, so they cannot play the same episodes."
            )
    return sides


def _read_side(address: str, fetch: Callable[[int], Run]) -> Contender:
    if not (named := _SIDE.fullmatch(address)):
        raise PolicyscopeError(f"{address[:40]!r} names no program. Write a side as in 12:i5.")
    run = fetch(int(named["run"]))
    if run.kind not in INSPECTABLE and not INSPECTABLE_RUNS.filter(pk=run.pk).exists():
        raise PolicyscopeError(f"“{run.name}” holds no programs for an environment.")
    if not run.iteration_count:
        raise PolicyscopeError(f"“{run.name}” has no iteration yet.")
    if named["oracle"]:
        if not has_oracle(run):
            raise PolicyscopeError(f"“{run.name}” has no oracle.")
        return Contender(run, None, address, f"oracle {run.oracle_name}")
    if named["edit"]:
        if not (edit := run.saved_edits.filter(pk=named["edit"]).first()):
            raise PolicyscopeError(
                f"“{run.name}” has no such saved edit. It may have been deleted."
            )
        return Contender(run, edit.program, address, edit.name, f"?edit={edit.pk}")
    number = int(named["number"] or run.iteration_count)
    if not (row := run.iterations.filter(index=number - 1).first()):
        raise PolicyscopeError(f"“{run.name}” has no iteration {number}.")
    if named["step"]:
        if not (current := row.data["current"]):
            raise PolicyscopeError(f"“{run.name}” is no exact search, so it has no steps.")
        query = f"?iteration={number}&step=1"
        return Contender(run, current["program"], address, f"step {number}", query)
    record = row.record
    tokens = int(named["tokens"] or record.best.tokens)
    if not (entry := next((each for each in record.front if each.tokens == tokens), None)):
        raise PolicyscopeError(f"Iteration {number} of “{run.name}” has no {tokens}-token program.")
    label, query = (
        f"iteration {number}, {tokens} token{pluralize(tokens)}",
        f"?iteration={number}&tokens={tokens}",
    )
    return Contender(run, entry.program, f"{run.pk}:i{number}t{tokens}", label, query)


def summary(sides: Sequence[Contender]) -> Json:
    """Each run's curves, and each program's edits from the first (the first's from the second)."""
    signature = task_of(sides[0].run).signature
    subjects = [subject_of(side.run, side.program) for side in sides]
    terms = [subject.term for subject in subjects if subject.program]
    programs: list[Json | None] = []
    for subject in subjects:
        if subject.program is None:
            programs.append(None)
            continue
        other = terms[0] if any(programs) else terms[:2][-1]
        edits = [change(edit, signature) for edit in edits_between(other, subject.term)]
        programs.append(subject.description | {"edits": edits})
    runs = {side.run.pk: side.run for side in sides}
    return {
        "programs": programs,
        "points": {pk: history.news(run, 0)["points"] for pk, run in runs.items()},
    }


def settings_of(run: Run) -> dict[str, str]:
    """How the run was set up, as a page lists it."""
    # Sorted, since PostgreSQL does not keep the order of keys.
    named = {"oracle": run.oracle_name, "DSL": run.dsl_name} | dict(sorted(run.settings.items()))
    if not has_oracle(run):
        named = {name: value for name, value in named.items() if "oracle" not in name}
    named |= {f"environment's {name}": value for name, value in run.env_kwargs.items()}
    return {
        name.replace("_", " "): _shortened(str(value))
        for name, value in named.items()
        if value is not False and value not in (None, "")
    }


def differing_settings(sides: Sequence[Side]) -> dict[str, list[str]]:
    tables = [settings_of(side.run) for side in sides]
    if len({side.run.dsl_name for side in sides}) < len({side.run.dsl_text for side in sides}):
        for side, table in zip(sides, tables, strict=True):
            table["DSL"] = side.run.dsl_text
    rows = {name: [each.get(name, "–") for each in tables] for table in tables for name in table}
    return {name: values for name, values in rows.items() if len(set(values)) > 1}


def _shortened(text: str, most: int = 200) -> str:
    return text if len(text) <= most else f"{text[:most]}…"
