"""Each kind of run as the terminal shows it, from what its command prints with `--json`."""

from __future__ import annotations

from collections.abc import Iterator
from textwrap import indent
from typing import Any

from webapp.dashboard.seeds import FIGURES
from webapp.runs.environments import title
from webapp.runs.intervals import as_interval

LONGEST_FORMULA = 160
PRINTED_PREDICTIONS = 20
_GOALS = {
    "match": "the most faithful short program that keeps the oracle's return",
    "return": "a controller of its own, which earns all it can and need not act like any oracle",
    "fidelity": "the closest copy of the oracle's actions, whatever that earns",
}


def as_text(kind: str, result: dict[str, Any]) -> str:
    others = {"fit": _fit, "train": _training, "solve": _solve, "reproduce": _reproduction}
    return others.get(kind, as_table)(result)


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
            _recommended(result),
            *_shares(best),
        ],
        [*map(_verdict, result["requirements"]), *result["unchecked"]],
        [result["shortfall"]],
        _ending(result),
    ]
    return "\n\n".join(filter(None, ("\n".join(filter(None, lines)) for lines in paragraphs)))


def seeds_as_table(result: dict[str, Any]) -> str:
    rows, notes = [["seed", "run", "tokens", "test", "fidelity", "program"]], []
    for run in result["runs"]:
        best, seed = run["front"][run["recommended"]], run["settings"]["seed"]
        figures = [str(best["tokens"]), _earned(best["test"]), _fidelity(best)]
        rows.append([str(seed), str(run["id"]), *figures, _cut(best["formula"])])
        verdicts = (each for each in run["requirements"] if each["verdict"] == "refuted")
        said = [run["shortfall"], *(f"Refuted: {each['requirement']}." for each in verdicts)]
        said += [run["message"]] * (run["status"] != "finished")
        notes += [f"Seed {seed}: {sentence}" for sentence in said if sentence]
    spreads = [
        f"{FIGURES[name]}: median {spread['median']:.4g}, from {spread['low']:.4g} to "
        f"{spread['high']:.4g}."
        for name, spread in result["summary"].items()
    ]
    where = [f"With `policyscope serve` running, they are at {result['path']}"]
    return "\n\n".join(
        "\n".join(lines) for lines in (_aligned(rows), notes, spreads, where) if lines
    )


def _fit(result: dict[str, Any]) -> str:
    best, has_returns = result["front"][result["recommended"]], bool(result["env"])
    rows = [["", "tokens", "error", "fidelity", *["return"] * has_returns, "program"]]
    for entry in result["front"]:
        fidelity, earned = entry["fidelity"], entry["test"] or entry["validation"]
        figures = [
            str(entry["tokens"]),
            f"{entry['loss']:.4g}",
            f"{fidelity:z.3f}" if fidelity > -1000 else f"{fidelity:.3g}",
            *[_earned(earned)] * has_returns,
        ]
        rows.append(["*" * (entry is best), *figures, " ".join(entry["formula"].split())])
    lines = _aligned(rows)
    lines += ["", _recommended(result), *_shares(best, "rows")]
    for unknown in result["predictions"][:PRINTED_PREDICTIONS]:
        lines.append(f"Predicted for row {unknown['row']}: {', '.join(unknown['values'])}")
    if (count := len(result["predictions"])) > PRINTED_PREDICTIONS:
        lines.append(f"--predictions FILE writes all {count:,}.")
    return "\n".join([*lines, *_ending(result)])


def _training(result: dict[str, Any]) -> str:
    return "\n".join([result["summary"], *_ending(result)])


def _solve(result: dict[str, Any]) -> str:
    from webapp.mdps.report import as_text

    return as_text(result)


def _reproduction(result: dict[str, Any]) -> str:
    from synth_engine.experiments.settings import TITLES

    heading = (TITLES[result["experiment"]], "Ours", "Paper")
    rows = [heading, *(figure.values() for figure in result["figures"])]
    lines = ["{:46}{:28}{}".format(*row).rstrip() for row in rows]
    where = f"With `policyscope serve` running, its charts are at {result['path']}"
    return "\n".join([*lines, f"The run is {result['status']}. {where}", "", ""])


def _shares(entry: dict[str, Any], rows: str = "states") -> Iterator[str]:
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
        return [_earned(row[name]) for name in ("validation", "test")]

    rows = [["", "tokens", "validation", "test", "fidelity", "program"]]
    for index, entry in enumerate(result["front"]):
        mark = "*" if index == result["recommended"] else ""
        rows.append(
            [mark, str(entry["tokens"]), *earned(entry), _fidelity(entry), _cut(entry["formula"])]
        )
    if result["oracle"]:
        rows.append(["", "oracle", *earned(result["oracle"]), "", ""])
    return _aligned(rows)


def _aligned(rows: list[list[str]]) -> list[str]:
    """All but the last column are set to the right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)][:-1]
    return ["  ".join([*map(str.rjust, row, widths), row[-1]]).rstrip() for row in rows]


def _recommended(result: dict[str, Any]) -> str:
    text = result["formula_lines"]
    return "Recommended (*):" + ("\n" + indent(text, "    ") if "\n" in text else f" {text}")


def _ending(result: dict[str, Any]) -> list[str]:
    return [
        f"Run {result['id']} {result['status']}: {result['message']}",
        f"With `policyscope serve` running, it is at {result['path']}",
    ]


def _earned(estimate: dict[str, Any] | None) -> str:
    return as_interval(estimate) if estimate else "-"


def _fidelity(entry: dict[str, Any]) -> str:
    return "-" if entry["fidelity"] is None else f"{entry['fidelity']:.2f}"


def _verdict(found: dict[str, Any]) -> str:
    return "\n  ".join([f"{found['verdict'].upper()}: {found['requirement']}", *found["lines"]])


def _cut(formula: str) -> str:
    text = " ".join(formula.split())
    return text if len(text) <= LONGEST_FORMULA else f"{text[: LONGEST_FORMULA - 1]}…"


def _percent(share: float) -> str:
    """Only none is 0%, and only all is 100%."""
    return "<1%" if 0 < share < 0.01 else ">99%" if 0.99 < share < 1 else f"{share:.0%}"
