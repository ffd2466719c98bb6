"""The tables and the plot. Every figure is a median over seeds."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from math import ceil, inf
from pathlib import Path
from statistics import median
from typing import Any

from benchmarks.peers.arena import ERROR_SIZES, SIZES

Record = dict[str, Any]

LABELS = {
    "return": "Policyscope",
    "fidelity": "Policyscope, fidelity",
    "operon": "Operon",
    "cart": "CART",
    "oblique": "Oblique CART",
    "linear": "Linear",
}
COLOURS = {
    "return": "#0072b2",
    "operon": "#d55e00",
    "cart": "#009e73",
    "oblique": "#cc79a7",
    "linear": "#e69f00",
}
MISSING = "–"


def tables(records: Sequence[Record]) -> str:
    returns, errors = [], []
    for agent, oracle in _oracles(records).items():
        heading = f"{agent} ({_number(oracle)})"
        for method in COLOURS:
            if runs := _of(records, agent, method):
                cells = [_return_cell(runs, size) for size in (*SIZES, inf)]
                returns.append([heading, LABELS[method], *cells, *_cost_cells(runs)])
                heading = ""
        for size in ERROR_SIZES:
            cells = [_error_cell(_of(records, agent, m), size) for m in list(LABELS)[1:]]
            errors.append([agent if size == ERROR_SIZES[0] else "", str(size), *cells])
    within = [f"≤ {size} tokens" for size in SIZES]
    return "\n\n".join(
        [
            "Return on 100 test episodes: the median seed, then the worst in brackets. The peers "
            "only imitate, and use return just to choose a round; Policyscope also spends "
            "episodes, on a compiled model where there is one. Operon and the trees are run "
            "at several sizes: the return is that of the best run, the cost that of the cheapest.",
            _table(["Agent (return)", "Method", *within, "Any size", "CPU s", "Episodes"], returns),
            "Action error on held-out states of the oracle: the share of discrete actions that "
            "differ, or the mean squared error of actions scaled to [−1, 1].",
            _table(["Agent", "Tokens", *list(LABELS.values())[1:]], errors),
        ]
    )


def plot(records: Sequence[Record], path: Path) -> None:
    from matplotlib.figure import Figure

    oracles = _oracles(records)
    across = min(len(oracles), 4)
    down = ceil(len(oracles) / across)
    figure = Figure((max(3.1 * across, 6.2), 2.6 * down + 0.5), layout="constrained")
    legend = {}
    for place, (agent, oracle) in enumerate(oracles.items(), 1):
        axes = figure.add_subplot(down, across, place)
        legend["Oracle"] = axes.axhline(oracle, color="#777777", linestyle="--", linewidth=1)
        for method, colour in COLOURS.items():
            if points := _curve(_of(records, agent, method)):
                [legend[LABELS[method]]] = axes.plot(
                    *zip(*points, strict=True), "o-", color=colour, ms=3, drawstyle="steps-post"
                )
        axes.set_xscale("log", base=2)
        axes.xaxis.set_major_formatter("{x:g}")
        axes.set_title(agent, fontsize=9)
        axes.set(xlabel="Tokens", ylabel="Return" if (place - 1) % across == 0 else "")
        axes.spines[["top", "right"]].set_visible(False)
    figure.legend(
        legend.values(), legend, loc="outside upper center", ncols=6, frameon=False, fontsize=8
    )
    figure.savefig(path, dpi=130)


def _oracles(records: Sequence[Record]) -> dict[str, float]:
    return {each["agent"]: each["return"] for each in records if each["method"] == "oracle"}


def _of(records: Iterable[Record], agent: str, method: str) -> list[Record]:
    return [each for each in records if (each["agent"], each["method"]) == (agent, method)]


def _grouped(runs: Sequence[Record], key: str) -> list[list[Record]]:
    return [[run for run in runs if run[key] == value] for value in {run[key] for run in runs}]


def _best_per_seed(runs: Sequence[Record], size: float) -> list[Record]:
    """Empty unless every seed has a program within the size."""
    fitting = [
        [program for run in seed for program in run["programs"] if program["tokens"] <= size]
        for seed in _grouped(runs, "seed")
    ]
    if not all(fitting):
        return []
    return [max(each, key=lambda p: (p["validation"], -p["tokens"])) for each in fitting]


def _curve(runs: Sequence[Record]) -> list[tuple[int, float]]:
    sizes = sorted({program["tokens"] for run in runs for program in run["programs"]})
    best = {size: _best_per_seed(runs, size) for size in sizes}
    return [(size, median(p["return"] for p in found)) for size, found in best.items() if found]


def _return_cell(runs: Sequence[Record], size: float) -> str:
    if not (best := _best_per_seed(runs, size)):
        return MISSING
    returns = [program["return"] for program in best]
    worst = f" [{_number(min(returns))}]" if len(returns) > 1 else ""
    tokens = f" at {median(program['tokens'] for program in best):g}" if size == inf else ""
    return _number(median(returns)) + worst + tokens


def _cost_cells(runs: Sequence[Record]) -> list[str]:
    seconds, episodes = min(
        (median(run["cpu_seconds"] for run in same), median(run["episodes"] for run in same))
        for same in _grouped(runs, "variant")
    )
    return [f"{seconds:.1f}", f"{episodes:,.0f}"]


def _error_cell(runs: Sequence[Record], size: int) -> str:
    """Of a peer's variants, the one with the lowest error counts."""
    errors = [
        min(run["errors"].get(str(size), inf) for run in seed) for seed in _grouped(runs, "seed")
    ]
    return f"{median(errors):.4f}" if errors and median(errors) < inf else MISSING


def _number(value: float) -> str:
    return f"{value:.1f}".replace("-", "−")


def _table(header: list[str], rows: list[list[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *rows])
