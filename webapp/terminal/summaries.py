"""A finished search as the terminal shows it, from what its command prints with `--json`."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from webapp.runs.environments import title
from webapp.runs.intervals import as_interval
from webapp.runs.models import Run

LONGEST_FORMULA = 160
_GOALS = {
    "match": "the most faithful short program that keeps the oracle's return",
    "return": "a controller of its own, which earns all it can and need not act like any oracle",
    "fidelity": "the closest copy of the oracle's actions, whatever that earns",
}


def describe(run: Run) -> dict[str, Any]:
    from synth_engine.language.formula import formula
    from synth_engine.language.parsing import parse
    from webapp.checks.reading import latest, unchecked_lines
    from webapp.exports.writing import describe_search
    from webapp.runs.programs import signature_of

    last = run.iterations.latest("index").data
    best = last["front"][last["recommended"]]
    check = latest(run, "verify", best["program"])
    returns = {"validation": last["oracle_validation"], "test": last["oracle_test"]}
    return describe_search(run) | {
        "env": run.env_id,
        "env_kwargs": run.env_kwargs,
        "oracle": {"name": run.oracle_name} | returns if run.oracle_name else None,
        "formula_lines": formula(parse(best["program"]), signature_of(run), apart=True),
        "requirements": check.results if check else [],
        "unchecked": unchecked_lines(run, best["program"]),
        "shortfall": last["shortfall"],
        "played_in": last["played_in"],
    }


def as_table(result: dict[str, Any]) -> str:
    best, oracle = result["front"][result["recommended"]], result["oracle"]
    goal, source = result["settings"]["goal"], f"oracle {oracle['name']}" if oracle else "no oracle"
    paragraphs = [
        [
            f"{title(result['env'], result['env_kwargs'])}, {source}",
            f"Goal {goal}: {_GOALS[goal]}.",
        ],
        _front(result),
        [
            "± is a mean's 95% interval. Programs were chosen on the validation episodes.",
            result["played_in"] and f"Search episodes: {result['played_in']}",
        ],
        [
            f"Recommended (*): {best['program']}",
            result["formula_lines"] if len(best["formula"]) > LONGEST_FORMULA else "",
            *shares(best),
        ],
        [*map(_verdict, result["requirements"]), *result["unchecked"]],
        [result["shortfall"]],
        [
            f"Run {result['id']} {result['status']}: {result['message']}",
            f"With `policyscope serve` running, it is at {result['path']}",
        ],
    ]
    return "\n\n".join(filter(None, ("\n".join(filter(None, lines)) for lines in paragraphs)))


def shares(entry: dict[str, Any], rows: str = "states") -> Iterator[str]:
    """How often each branch of a program is taken, and how often it agrees on each choice."""
    for branch in entry["branches"]:
        yield (
            f"  if {_cut(branch['condition'])}: then in {_percent(branch['then'])} of {rows}, "
            f"else in {_percent(branch['otherwise'])}"
        )
    for choice in entry["agreement"]:
        yield (
            f"  {choice['action']}: agrees on {_percent(choice['agreement'])} of the "
            f"{_percent(choice['share'])} of {rows} that call for it"
        )


def _front(result: dict[str, Any]) -> list[str]:
    def earned(row: dict[str, Any]) -> list[str]:
        return [as_interval(row[name]) if row[name] else "-" for name in ("validation", "test")]

    rows = [["", "tokens", "validation", "test", "fidelity", "program"]]
    for index, entry in enumerate(result["front"]):
        mark = "*" if index == result["recommended"] else ""
        fidelity = "-" if entry["fidelity"] is None else f"{entry['fidelity']:.2f}"
        rows.append([mark, str(entry["tokens"]), *earned(entry), fidelity, _cut(entry["formula"])])
    if result["oracle"]:
        rows.append(["", "oracle", *earned(result["oracle"]), "", ""])
    widths = [max(len(row[column]) for row in rows) for column in range(5)]
    return ["  ".join([*map(str.rjust, row, widths), row[-1]]).rstrip() for row in rows]


def _verdict(found: dict[str, Any]) -> str:
    return "\n  ".join([f"{found['verdict'].upper()}: {found['requirement']}", *found["lines"]])


def _cut(formula: str) -> str:
    text = " ".join(formula.split())
    return text if len(text) <= LONGEST_FORMULA else f"{text[: LONGEST_FORMULA - 1]}…"


def _percent(share: float) -> str:
    """Only none is 0%, and only all is 100%."""
    return "<1%" if 0 < share < 0.01 else ">99%" if 0.99 < share < 1 else f"{share:.0%}"
