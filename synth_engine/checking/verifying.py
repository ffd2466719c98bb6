"""The way in: a verdict for each requirement of a program."""

from __future__ import annotations

import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from synth_engine.checking.budget import Budget, Stopped, budget_of
from synth_engine.checking.controllers import Controller
from synth_engine.checking.episodic import Inquiry, check_episodes
from synth_engine.checking.everywhere import check_everywhere
from synth_engine.checking.plants import NOISE_BOUND
from synth_engine.checking.requirements import Requirement
from synth_engine.checking.trials import Trials, worst_first
from synth_engine.checking.variation import Variation
from synth_engine.checking.verdicts import Verdict
from synth_engine.envs.episodes import FIRST_TRAINING_SEED, AnyPolicy, reporting_seeds
from synth_engine.envs.policy import ProgramPolicy
from synth_engine.errors import LimitError
from synth_engine.machine.cache import folder_of
from synth_engine.records import StopCheck, never_stop

EPISODES = 200
QUICK_EFFORT, QUICK_EPISODES = 0.01, 8
_COUNTEREXAMPLES_SHOWN = 3
_LARGEST_NOISE_BOUND = 40


def is_warm() -> bool:
    """Whether a proof can start without compiling its kernels."""
    return any(folder_of(Path(__file__).parent / "kernels").glob("*follow*.nbc"))


def verdicts(
    policy: ProgramPolicy,
    requirements: Sequence[Requirement],
    variation: Variation | None = None,
    oracle: AnyPolicy | None = None,
    *,
    effort: float = 1.0,
    episodes: int = EPISODES,
    noise_bound: float = NOISE_BOUND,
    threads: int | None = None,
    should_stop: StopCheck = never_stop,
) -> Iterator[Verdict]:
    """A verdict to report for each requirement, in order. After a stop there are no more."""
    variation, seeds = variation or Variation(policy.task), reporting_seeds(episodes)
    budget = budget_of(effort, threads, should_stop)
    if not 0 < noise_bound <= _LARGEST_NOISE_BOUND:
        raise LimitError(f"The bound on noise must be above 0 and at most {_LARGEST_NOISE_BOUND}.")
    trials = Trials(policy, variation, requirements, seeds, budget)
    beside = None if oracle is None else Trials(oracle, variation, requirements, seeds, budget)
    with suppress(Stopped):
        for requirement in requirements:
            began, rng = time.perf_counter(), np.random.default_rng(0)
            inquiry = Inquiry(Controller(policy), requirement, trials, budget, rng, noise_bound)
            found = _verdict(inquiry, oracle)
            if beside and requirement.form != "everywhere":
                found = replace(found, oracle=beside.tally(requirement))
            shown = found.counterexamples[:_COUNTEREXAMPLES_SHOWN]
            yield replace(found, counterexamples=shown, seconds=time.perf_counter() - began)


def quick_verdicts(
    policy: ProgramPolicy,
    requirements: Sequence[Requirement],
    variation: Variation | None = None,
    *,
    seed: int = 0,
    effort: float = QUICK_EFFORT,
    episodes: int = QUICK_EPISODES,
    threads: int = 1,
    should_stop: StopCheck = never_stop,
) -> list[Verdict]:
    """For a search: counterexamples on training seeds, and a proof only if it comes cheaply.

    A proof or a refutation here is as good as any. After a stop, the list is short.
    """
    variation, budget = variation or Variation(policy.task), Budget(effort, threads, should_stop)
    rng, controller, found = np.random.default_rng(seed), Controller(policy), []
    first = int(rng.integers(FIRST_TRAINING_SEED, 2**31))
    trials = Trials(policy, variation, requirements, range(first, first + episodes), budget)
    with suppress(Stopped):
        for requirement in requirements:
            inquiry = Inquiry(controller, requirement, trials, budget, rng, NOISE_BOUND, False)
            found.append(_verdict(inquiry))
    return found


def _verdict(inquiry: Inquiry, oracle: AnyPolicy | None = None) -> Verdict:
    controller, requirement, own = inquiry.controller, inquiry.requirement, inquiry.trials
    if requirement.form != "everywhere":
        return check_episodes(inquiry)
    found = check_everywhere(
        controller, requirement, inquiry.budget, inquiry.rng, oracle, inquiry.in_full
    )
    if found.verdict != "tested" or not controller.program.has_memory:
        return found
    # Sampled observations try only an empty memory. Episodes fill it.
    always = replace(requirement, form="always")
    trials = Trials(own.policy, own.variation, [always], own.seeds, own.budget)
    found = replace(found, tests=(*found.tests, trials.tally(always)))
    examples = worst_first(trials.usual(always))
    return found.refuted_by(examples) if examples else found
