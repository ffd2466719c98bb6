"""What the experiments record, and the figures that they report beside the paper's."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from statistics import fmean, median, pstdev
from typing import NamedTuple

from synth_engine.records import Estimate


@dataclass(frozen=True)
class Recovery:
    """One sampled program, and the search for it."""

    truth: str
    found: str
    # After each iteration: the mean absolute error on the examples, and all programs scored so far.
    errors: tuple[float, ...]
    scored: tuple[int, ...]
    fits: bool
    generalises: bool

    @property
    def relative_errors(self) -> list[float]:
        """As a share of the first iteration's, as Figure 1 has them."""
        return [error / self.errors[0] if self.errors[0] else 0.0 for error in self.errors]


@dataclass(frozen=True)
class Baseline:
    """A policy that was not searched for, on the reporting episodes."""

    label: str
    earned: Estimate
    best_episode: float
    in_paper: str


@dataclass(frozen=True)
class Imitation:
    """One seed of one method."""

    method: str
    seed: int
    # Each round's program: its return on the validation episodes, and its size.
    returns: tuple[float, ...]
    sizes: tuple[int, ...]
    # The round, from 1, whose program is reported.
    round: int
    program: str
    tokens: int
    earned: Estimate


@dataclass(frozen=True)
class Results:
    recoveries: tuple[Recovery, ...] = ()
    baselines: tuple[Baseline, ...] = ()
    imitations: tuple[Imitation, ...] = ()

    def __add__(self, other: Results) -> Results:
        return Results(
            self.recoveries + other.recoveries,
            self.baselines + other.baselines,
            self.imitations + other.imitations,
        )


class Figure(NamedTuple):
    label: str
    ours: str
    paper: str = ""


def figures(results: Results) -> list[Figure]:
    """The headline comes first."""
    found = _recovery_figures(results.recoveries) if results.recoveries else []
    for method in dict.fromkeys(trial.method for trial in results.imitations):
        trials = [trial for trial in results.imitations if trial.method == method]
        returns = [trial.earned.mean for trial in trials]
        found += [
            Figure(f"{method}: median return", _return(median(returns))),
            Figure(
                f"{method}: worst and best seed",
                f"{_return(min(returns))}, {_return(max(returns))}",
            ),
            Figure(f"{method}: median tokens", f"{median(trial.tokens for trial in trials):g}"),
        ]
    for baseline in results.baselines:
        earned = baseline.earned
        best = _return(baseline.best_episode)
        ours = f"{_return(earned.mean)} ± {earned.margin:.1f}, best {best}"
        found.append(Figure(f"{baseline.label}: return", ours, baseline.in_paper))
    return found


def error_by_iteration(recoveries: Sequence[Recovery]) -> dict[str, list[float]]:
    """Figure 1, right. A search that has ended keeps its last error."""
    curves = [recovery.relative_errors for recovery in recoveries]
    longest = max(map(len, curves), default=0)
    columns = [[curve[min(at, len(curve) - 1)] for curve in curves] for at in range(longest)]
    measures: dict[str, Callable[[list[float]], float]] = {
        "mean": fmean,
        "median": median,
        "deviation": pstdev,
    }
    return {name: list(map(measure, columns)) for name, measure in measures.items()}


def _recovery_figures(recoveries: Sequence[Recovery]) -> list[Figure]:
    def share(count: int) -> str:
        return f"{count} of {len(recoveries)}"

    last = [recovery.relative_errors[-1] for recovery in recoveries]
    stuck = sum(error > 0.999 for error in last)
    return [
        Figure("Fitted exactly", share(sum(r.fits for r in recoveries)), "“many”"),
        Figure("Also right on fresh inputs", share(sum(r.generalises for r in recoveries))),
        Figure("Fitted by the first iteration", share(sum(not r.errors[0] for r in recoveries))),
        Figure("No progress after the first iteration", share(stuck), "“a few”"),
        Figure("Median last error, as a share of the first", f"{median(last):.3f}"),
        Figure("Mean last error, as a share of the first", f"{fmean(last):.3f}"),
        Figure("Median programs scored", f"{median(r.scored[-1] for r in recoveries):,.0f}"),
    ]


def _return(value: float) -> str:
    return f"{value:.1f}".replace("-", "−")
