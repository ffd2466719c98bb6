"""What a check finds. Records hold only finite numbers, so they are safe as JSON."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Literal

import numpy as np

from synth_engine.arrays import Array
from synth_engine.envs.scenarios import Scenario
from synth_engine.records import CONFIDENCE

PROVED, REFUTED, TESTED = "proved", "refuted", "tested"


@dataclass(frozen=True)
class Tally:
    """Failures among independent trials."""

    trials: int
    failures: int
    # What a trial was, in the plural, such as "scenarios in Gymnasium".
    what: str

    @property
    def bound(self) -> float:
        """The upper confidence bound on the failure rate, by Clopper and Pearson, one-sided."""
        from scipy.special import betaincinv

        if self.failures == self.trials:
            return 1.0
        return float(betaincinv(self.failures + 1, self.trials - self.failures, CONFIDENCE))

    def __str__(self) -> str:
        counted = f"{self.trials:,} {self.what}"
        if self.failures:
            return f"{self.failures:,} of {counted} failed ({percent(self.failures / self.trials)})"
        return (
            f"no failure in {counted}, so the failure rate is under {percent(self.bound, True)} "
            f"with {CONFIDENCE:.0%} confidence"
        )


@dataclass(frozen=True)
class Counterexample:
    """A scenario that fails in Gymnasium, or for `everywhere` an observation."""

    # The row on which the condition fails, and what the condition reads there.
    observation: tuple[float, ...]
    values: dict[str, float]
    scenario: Scenario | None = None
    step: int | None = None
    # What sets the scenario apart from its seed's: starts, parameters and disturbances by name.
    changes: dict[str, float] = field(default_factory=dict)
    # `values` at each moment that was judged. The last of them is moment `steps`.
    history: dict[str, Array] = field(default_factory=dict, repr=False, compare=False)
    steps: int = 0

    def as_json(self, with_history: bool) -> dict[str, Any]:
        history = {name: np.nan_to_num(each).tolist() for name, each in self.history.items()}
        return asdict(replace(self, history={})) | {
            "scenario": self.scenario and self.scenario.as_json(),
            "history": history if with_history else {},
            "text": str(self),
        }

    def __str__(self) -> str:
        values = _assignments(self.values)
        if self.scenario is None:
            return values
        changes = f" with {_assignments(self.changes)}" if self.changes else ""
        return f"seed {self.scenario.seed}{changes}, at step {self.step}: {values}"


@dataclass(frozen=True)
class Region:
    """The part of the starts, or for `everywhere` of the observations, that is proved."""

    # None where a side has no bounds.
    share: float | None
    names: tuple[str, ...]
    # The largest of its boxes, each as its least and its greatest corner.
    boxes: list[list[list[float]]] = field(repr=False)


@dataclass(frozen=True)
class Verdict:
    requirement: str
    verdict: Literal["proved", "refuted", "tested"]
    # What a proof, of the whole or of `region`, takes for granted: a sentence each.
    rests_on: tuple[str, ...] = ()
    counterexamples: tuple[Counterexample, ...] = ()
    tests: tuple[Tally, ...] = ()
    why_no_proof: str = ""
    region: Region | None = None
    # The oracle on the same trials.
    oracle: Tally | None = None
    seconds: float = 0.0

    def refuted_by(self, examples: Sequence[Counterexample]) -> Verdict:
        return replace(self, verdict="refuted", counterexamples=tuple(examples), why_no_proof="")

    @property
    def lines(self) -> list[str]:
        """All that there is to say beyond the verdict's name, a sentence each.

        One that ends in a colon introduces the rest, which are what a proof rests on.
        """
        lines = [
            *(f"Counterexample: {each}." for each in self.counterexamples[:1]),
            *(f"The program: {tally}." for tally in self.tests),
            *([f"The oracle: {self.oracle}."] if self.oracle else []),
            *([f"No proof: {self.why_no_proof.removesuffix('.')}."] if self.why_no_proof else []),
        ]
        if self.verdict == PROVED:
            return [*lines, "The proof rests on:", *self.rests_on]
        if not (self.region and self.region.share):
            return lines
        whole = "observations" if self.requirement.lower().startswith("every") else "starts"
        part = f"It is proved for {percent(self.region.share)} of the {whole}. That rests on:"
        return [*lines, part, *self.rests_on]

    def __str__(self) -> str:
        lines = (f"  {line}" if line in self.rests_on else line for line in self.lines)
        return "\n  ".join([f"{self.verdict.upper()}: {self.requirement}", *lines])

    def as_json(self) -> dict[str, Any]:
        def tally(given: Tally) -> dict[str, Any]:
            return asdict(given) | {"bound": given.bound}

        return asdict(replace(self, counterexamples=())) | {
            "counterexamples": [
                each.as_json(k == 0) for k, each in enumerate(self.counterexamples)
            ],
            "tests": [tally(each) for each in self.tests],
            "oracle": self.oracle and tally(self.oracle),
            "lines": self.lines,
        }


def percent(share: float, upward: bool = False) -> str:
    """Three digits, rounded down unless `upward`, so that neither a share nor a bound flatters."""
    from decimal import ROUND_CEILING, ROUND_FLOOR, Context

    rounding = Context(3, ROUND_CEILING if upward else ROUND_FLOOR)
    return f"{rounding.create_decimal(f'{100 * share:.12g}').normalize():f}%"


def _assignments(values: dict[str, float]) -> str:
    return ", ".join(f"{name} = {value:.8g}" for name, value in values.items())
