"""`always`, `within` and `after`: look for a failure, else prove, else count."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from synth_engine.arrays import Array
from synth_engine.checking.budget import Budget
from synth_engine.checking.circuits import NoProof
from synth_engine.checking.controllers import Controller
from synth_engine.checking.grounds import assumptions, shown_starts
from synth_engine.checking.loops import Loop
from synth_engine.checking.plants import Plant, plant_of
from synth_engine.checking.proving import Prover
from synth_engine.checking.refuting import SCENARIOS, SUSPECTS, Refuter
from synth_engine.checking.regions import region_of
from synth_engine.checking.requirements import Requirement
from synth_engine.checking.sampling import Sampler
from synth_engine.checking.trials import Trials, worst_first
from synth_engine.checking.verdicts import Counterexample, Region, Tally, Verdict
from synth_engine.checking.wording import OUT_OF_WORK, UNDECIDABLE

_PROOF_WORK, _SHARE_WORK = 800_000_000, 60_000_000
_FIRST_SHARE = 0.15
# How often the failures that a proof comes across are played in Gymnasium, before it is given up.
_CONFIRMATIONS = 6
_CROSS_CHECKS = 2
_UNREPEATED = (
    "The compiled model fails in scenarios that Gymnasium could not be made to repeat, so the "
    "requirement is probably false."
)
_AT_THE_BOUNDS = "The compiled model fails if the noise keeps to its bounds, though it seldom does."


@dataclass(frozen=True)
class Inquiry:
    """One requirement of one program, and the means to check it."""

    controller: Controller
    requirement: Requirement
    trials: Trials
    budget: Budget
    rng: np.random.Generator
    noise_bound: float
    # Otherwise all that is wanted is a counterexample, soon.
    in_full: bool = True


def check_episodes(inquiry: Inquiry) -> Verdict:
    requirement, trials = inquiry.requirement, inquiry.trials
    try:
        plant = plant_of(trials.variation, inquiry.noise_bound)
        found, is_sampled = _check_with_model(inquiry, plant), bool(plant.seen)
    except NoProof as reason:
        found, is_sampled = Verdict(requirement.text, "tested", why_no_proof=str(reason)), True
    # A box of sampled starts may miss some that `reset` gives, so its proof is tested too.
    is_settled = found.verdict == "proved" and not is_sampled
    if is_settled or (found.counterexamples and not inquiry.in_full):
        return found
    # A failure on a plain seed is the easiest to believe, so it comes first.
    examples = [*worst_first(trials.usual(requirement)), *found.counterexamples]
    if found.verdict == "tested" and is_sampled and not examples and trials.variation.domain.sides:
        examples = trials.optimise(requirement, inquiry.rng)
    found = replace(found, tests=(trials.tally(requirement), *found.tests))
    return found.refuted_by(examples) if examples else found


def _check_with_model(inquiry: Inquiry, plant: Plant) -> Verdict:
    # The longest delay is the likeliest to fail, so it comes first.
    delays = plant.variation.delays[::-1]
    attempts = [_Attempt(inquiry, plant, delay, share=1 / len(delays)) for delay in delays]
    refuters, provers = [each.refuter for each in attempts], [each.prover for each in attempts]
    found = Verdict(inquiry.requirement.text, "tested")

    def examples() -> list[Counterexample]:
        return [example for refuter in refuters for example in refuter.examples]

    def is_proved() -> bool:
        return all(prover.is_complete for prover in provers) and not examples()

    def until_refuted(stages: Iterable[Callable[[], None]]) -> None:
        for stage in stages:
            if not examples():
                stage()

    until_refuted(each.look for each in refuters)
    # Most proofs come soon. One that does not may be of something false, so test before going on.
    until_refuted(partial(each.prove, _FIRST_SHARE if inquiry.in_full else 1) for each in attempts)
    if inquiry.in_full and not is_proved():
        if not plant.seen:
            # The same for every delay, or their sum would not be a fair sample.
            wanted = SCENARIOS // 10 if examples() else SCENARIOS
            trials, failures = np.sum([each.count(wanted) for each in refuters], axis=0).tolist()
            found = replace(found, tests=(Tally(trials, failures, "compiled scenarios"),))
        until_refuted(each.insist for each in refuters)
        until_refuted(partial(each.prove, 1) for each in attempts if not len(each.refuter.suspects))
        found = replace(found, region=_proved_part(attempts))
    if is_proved() or found.region:
        try:
            _compare_with_gymnasium(inquiry, refuters[0])
        except NoProof:
            if not examples():
                raise
            return Verdict(found.requirement, "refuted", counterexamples=tuple(examples()))
        found = replace(found, rests_on=assumptions(attempts[0].loop, provers))
    if is_proved():
        return replace(found, verdict="proved", tests=(), region=None)
    if examples():
        return found.refuted_by(examples())
    return replace(found, why_no_proof=_why_no_proof(attempts))


def _proved_part(attempts: Sequence[_Attempt]) -> Region | None:
    first = attempts[0]
    if any(each.used != first.used for each in attempts):
        return None
    for attempt in attempts:
        attempt.prove_a_part()
    return region_of([each.prover for each in attempts], shown_starts(first.loop, first.used))


def _why_no_proof(attempts: Sequence[_Attempt]) -> str:
    if any(len(each.refuter.suspects) for each in attempts):
        return _UNREPEATED
    if any(each.fails_at_the_bounds for each in attempts):
        return _AT_THE_BOUNDS
    return UNDECIDABLE if any(len(each.prover.lost) for each in attempts) else OUT_OF_WORK


def _compare_with_gymnasium(inquiry: Inquiry, refuter: Refuter) -> None:
    """A proof is only as good as its model, and this program may go where none went before."""
    from synth_engine.model.compiling import recheck

    controller, variation = inquiry.controller, inquiry.trials.variation
    cases = [*inquiry.trials.cases(_CROSS_CHECKS), *refuter.cases_at(refuter.closest)]
    scenarios = [variation.scenario(*case) for case in cases]
    refusal = recheck(controller.task, [controller.policy], scenarios, variation.start_kind)
    if refusal is not None:
        raise NoProof(f"The compiled model disagrees with Gymnasium. {refusal}")


class _Attempt:
    """The work on one closed loop. There is a loop for each delay, with a share of the budget."""

    def __init__(self, inquiry: Inquiry, plant: Plant, delay: int, share: float) -> None:
        self.budget = replace(inquiry.budget, effort=inquiry.budget.effort * share)
        parts = plant, inquiry.controller, inquiry.requirement, delay
        self.sampler = Sampler(Loop(*parts, sound=False), self.budget, inquiry.rng)
        self.refuter = Refuter(self.sampler, inquiry.trials, delay)
        self.loop = Loop(*parts)
        claim, self.used = self.loop.claim()
        self.prover = Prover(claim, self._probe, self.budget)

    @cached_property
    def fails_at_the_bounds(self) -> bool:
        return self.refuter.fails_at_the_bounds()

    def prove(self, share: float) -> None:
        """Until this share of the work allowed has been done."""
        prover, refuter = self.prover, self.refuter
        work, tries = self.budget.scaled(share * _PROOF_WORK), _CONFIRMATIONS
        while not (refuter.examples or self.fails_at_the_bounds) and prover.advance(work):
            if len(prover.suspects) and tries:
                refuter.confirm(self._whole(prover.suspects))
                prover.suspects, tries = prover.suspects[:0], tries - 1
            elif len(prover.suspects):
                return
        if not refuter.examples:
            # Gymnasium has the last word, even on a proof: it plays the start that came closest.
            refuter.play(np.r_[refuter.closest, self._whole(prover.narrowest(SUSPECTS))])

    def prove_a_part(self) -> None:
        prover = self.prover
        prover.in_part, work = True, prover.work + self.budget.scaled(_SHARE_WORK)
        while prover.advance(work):
            pass

    def _probe(self, points: Array) -> Array:
        """Once the whole is given up, no failure is played, so unlikely ones serve as well."""
        return self.sampler.margins(self._whole(points), harsh=self.prover.in_part)

    def _whole(self, points: Array) -> Array:
        return self.sampler.domain.filled(points, self.used)
