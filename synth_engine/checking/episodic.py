"""`always`, `within` and `after`: look for a failure, else prove, else count."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from synth_engine.arrays import Array
from synth_engine.checking.budget import Budget
from synth_engine.checking.circuits import NoProof
from synth_engine.checking.controllers import Controller
from synth_engine.checking.grounds import assumptions, shown_starts
from synth_engine.checking.loops import Loop
from synth_engine.checking.plants import Plant, plant_of
from synth_engine.checking.proving import Prover
from synth_engine.checking.refuting import SUSPECTS, Refuter
from synth_engine.checking.regions import region_of
from synth_engine.checking.requirements import Requirement
from synth_engine.checking.sampling import Sampler
from synth_engine.checking.trials import Trials, worst_first
from synth_engine.checking.verdicts import Counterexample, Region, Tally, Verdict
from synth_engine.checking.wording import OUT_OF_WORK, UNDECIDABLE

_PROOF_WORK, _SHARE_WORK = 800_000_000, 60_000_000
# How often the failures that a proof comes across are played in Gymnasium, before it is given up.
_CONFIRMATIONS = 6
_CROSS_CHECKS = 2
_UNREPEATED = (
    "The compiled model fails in scenarios that Gymnasium could not be made to repeat, so the "
    "requirement is probably false."
)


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
    return _refuted(found, examples) if examples else found


def _refuted(found: Verdict, examples: Sequence[Counterexample]) -> Verdict:
    return replace(found, verdict="refuted", counterexamples=tuple(examples), why_no_proof="")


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

    for stage in [*(each.look for each in refuters), *(each.prove for each in attempts)]:
        if not examples():
            stage()
    if inquiry.in_full and not is_proved():
        if not plant.seen:
            trials, failures = np.sum([each.count() for each in refuters], axis=0).tolist()
            found = replace(found, tests=(Tally(trials, failures, "compiled scenarios"),))
        for refuter in refuters:
            if not examples():
                refuter.insist()
        if len(attempts) == 1:
            found = replace(found, region=attempts[0].prove_a_part())
    if is_proved() or found.region:
        try:
            _compare_with_gymnasium(inquiry, refuters[0])
        except NoProof:
            if not examples():
                raise
            return _refuted(Verdict(found.requirement, "refuted"), examples())
        found = replace(found, rests_on=assumptions(attempts[0].loop, provers))
    if is_proved():
        return replace(found, verdict="proved", tests=(), region=None)
    if examples():
        return _refuted(found, examples())
    if any(len(each.suspects) for each in refuters):
        return replace(found, why_no_proof=_UNREPEATED)
    is_undecidable = any(len(prover.lost) for prover in provers)
    return replace(found, why_no_proof=UNDECIDABLE if is_undecidable else OUT_OF_WORK)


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
        self.prover = Prover(
            claim, lambda some: self.sampler.margins(self._whole(some)), self.budget
        )

    def prove(self) -> None:
        prover, refuter = self.prover, self.refuter
        work, tries = self.budget.scaled(_PROOF_WORK), _CONFIRMATIONS
        while not refuter.examples and prover.advance(work):
            if len(prover.suspects) and tries:
                refuter.confirm(self._whole(prover.suspects))
                prover.suspects, tries = prover.suspects[:0], tries - 1
            elif len(prover.suspects):
                return
        if not refuter.examples:
            # Gymnasium has the last word, even on a proof: it plays the start that came closest.
            refuter.play(np.r_[refuter.closest, self._whole(prover.narrowest(SUSPECTS))])

    def prove_a_part(self) -> Region | None:
        prover = self.prover
        prover.in_part, work = True, prover.work + self.budget.scaled(_SHARE_WORK)
        while prover.advance(work):
            pass
        return region_of(prover, shown_starts(self.loop, self.used))

    def _whole(self, points: Array) -> Array:
        """From the sides that the proof uses to all of them."""
        domain = self.sampler.domain
        rows = np.repeat(domain.centres(domain.box[None]), len(points), axis=0)
        rows[:, self.used] = points
        return rows
