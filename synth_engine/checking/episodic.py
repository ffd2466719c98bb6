"""`always`, `within` and `after`: look for a failure, else prove, else count."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from synth_engine.arrays import Array
from synth_engine.checking.boxes import Side
from synth_engine.checking.budget import Budget
from synth_engine.checking.circuits import NoProof
from synth_engine.checking.controllers import Controller
from synth_engine.checking.loops import Loop
from synth_engine.checking.optimising import lowest_points
from synth_engine.checking.plants import REAL_STARTS, Plant, plant_of
from synth_engine.checking.proving import Prover, enclosure
from synth_engine.checking.requirements import Requirement
from synth_engine.checking.sampling import Sampler
from synth_engine.checking.trials import Case, Trials, worst_first
from synth_engine.checking.variation import DELAY
from synth_engine.checking.verdicts import Counterexample, Region, Tally, Verdict
from synth_engine.checking.wording import OUT_OF_WORK, ROUNDING, UNDECIDABLE, ranges, region_of

SCENARIOS = 1_000_000
_SCENARIO_WORK = 60_000_000_000
_FIRST_LOOK, _SCENARIOS_AT_ONCE = 4096, 131_072
_PROOF_WORK, _SHARE_WORK = 800_000_000, 60_000_000
# How many suspects are played in Gymnasium at a time, and how often that is done during a proof.
_SUSPECTS, _CONFIRMATIONS = 8, 6
# Gymnasium's noise is not the model's, so a start that failed there may need several seeds here.
_NOISY_SEEDS = 4
_CROSS_CHECKS = 2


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
        found = _check_with_model(inquiry, plant)
    except NoProof as reason:
        plant, found = None, Verdict(requirement.text, "tested", why_no_proof=str(reason))
    if found.verdict == "proved" or (found.counterexamples and not inquiry.in_full):
        return found
    # A failure on a plain seed is the easiest to believe, so it comes first.
    examples = [*worst_first(trials.usual(requirement)), *found.counterexamples]
    if not examples and plant is None and trials.variation.domain.sides:
        examples = trials.optimise(requirement, inquiry.rng)
    found = replace(found, tests=(trials.tally(requirement), *found.tests))
    return _refuted(found, examples) if examples else found


def _refuted(found: Verdict, examples: Sequence[Counterexample]) -> Verdict:
    return replace(found, verdict="refuted", counterexamples=tuple(examples), why_no_proof="")


def _check_with_model(inquiry: Inquiry, plant: Plant) -> Verdict:
    delays = plant.variation.delays
    attempts = [_Attempt(inquiry, plant, delay, share=1 / len(delays)) for delay in delays]
    found = Verdict(inquiry.requirement.text, "tested")
    # The longest delay is the likeliest to fail.
    for stage in (_Attempt.look, _Attempt.prove):
        for attempt in reversed(attempts):
            if not any(each.examples for each in attempts):
                stage(attempt)
    is_proved = all(attempt.prover.is_complete and not attempt.examples for attempt in attempts)
    if is_proved:
        _compare_with_gymnasium(inquiry)
        return replace(found, verdict="proved", rests_on=_assumptions(attempts))
    if inquiry.in_full:
        counts = [attempt.count() for attempt in attempts] if not plant.seen else []
        if counts:
            trials, failures = np.sum(counts, axis=0).tolist()
            found = replace(found, tests=(Tally(trials, failures, "compiled scenarios"),))
        if len(attempts) == 1:
            found = replace(found, region=attempts[0].region(), rests_on=_assumptions(attempts))
    if examples := [example for attempt in attempts for example in attempt.examples]:
        return _refuted(found, examples)
    if any(attempt.has_failed for attempt in attempts):
        why = "The model fails in scenarios that Gymnasium could not be made to repeat."
    else:
        why = UNDECIDABLE if any(len(each.prover.lost) for each in attempts) else OUT_OF_WORK
    return replace(found, why_no_proof=why)


def _compare_with_gymnasium(inquiry: Inquiry) -> None:
    """A proof is only as good as its model, and this program may go where none went before."""
    from synth_engine.model.compiling import recheck

    controller, seeds = inquiry.controller, inquiry.trials.seeds[:_CROSS_CHECKS]
    if (refusal := recheck(controller.task, [controller.policy], seeds)) is not None:
        raise NoProof(f"The compiled model disagrees with Gymnasium. {refusal}")


class _Attempt:
    """The work on one closed loop. There is a loop for each delay, with a share of the budget."""

    def __init__(self, inquiry: Inquiry, plant: Plant, delay: int, share: float) -> None:
        self.inquiry, self.plant, self.delay = inquiry, plant, delay
        self.budget = replace(inquiry.budget, effort=inquiry.budget.effort * share)
        parts = plant, inquiry.controller, inquiry.requirement, delay
        self.sampler = Sampler(Loop(*parts, sound=False), self.budget, inquiry.rng)
        self.loop = Loop(*parts)
        claim, self.used = self.loop.claim()
        self.prover = Prover(
            claim, lambda some: self.sampler.margins(self._whole(some)), self.budget
        )
        self.examples: list[Counterexample] = []
        self.has_failed = False

    def look(self) -> None:
        """Sample the starts, and then optimise them."""
        sampler, rng = self.sampler, self.inquiry.rng
        points = sampler.domain.sample(rng, self._affordable(_FIRST_LOOK))
        size, margins = self._affordable(_FIRST_LOOK // 8), sampler.margins(points)
        points, margins = lowest_points(
            sampler.domain, sampler.margins, points, margins, rng, 8, size
        )
        self.closest = points[:1]
        self._confirm(points[margins <= 0])

    def prove(self) -> None:
        prover, work, tries = self.prover, self.budget.scaled(_PROOF_WORK), _CONFIRMATIONS
        while not self.examples and prover.advance(work):
            if len(prover.suspects) and tries:
                self._confirm(self._whole(prover.suspects))
                prover.suspects, tries = prover.suspects[:0], tries - 1
            elif len(prover.suspects):
                return
        if not self.examples:
            # Gymnasium has the last word, even on a proof: it plays the start that came closest.
            self._play(np.r_[self.closest, self._whole(prover.narrowest(_SUSPECTS))], 1)

    def count(self) -> tuple[int, int]:
        """How many scenarios were drawn and played, and how many of them failed."""
        sampler = self.sampler
        wanted = self._affordable(SCENARIOS // 10 if self.examples else SCENARIOS)
        failing = []
        for first in range(0, wanted, _SCENARIOS_AT_ONCE):
            points = sampler.domain.sample(
                self.inquiry.rng, min(_SCENARIOS_AT_ONCE, wanted - first)
            )
            failing.append(points[sampler.failures(points)])
        if not self.examples:
            self._confirm(np.concatenate(failing))
        return wanted, sum(map(len, failing))

    def region(self) -> Region | None:
        prover = self.prover
        prover.in_part, work = True, prover.work + self.budget.scaled(_SHARE_WORK)
        while prover.advance(work):
            pass
        # Each variable that one side alone decides, as where `reset` draws it.
        loop, shown, taken = self.loop, {}, set()
        starts = [loop.sides[k][1] for k in self.used]
        for variable, value in zip(self.plant.model.variables, loop.start, strict=True):
            read = loop.xp.reads([value])
            if len(read) == 1 and read <= {each.at for each in starts} - taken:
                shown[variable.name], taken = value, taken | read
        tape = loop.xp.tape(starts, list(shown.values()))

        def in_variables(boxes: Array) -> Array:
            return np.sort([tape.at_points(boxes[:, end]) for end in (0, 1)], axis=0).swapaxes(0, 1)

        return region_of(prover, tuple(shown), in_variables)

    def start_box(self) -> list[Side]:
        loop, model = self.loop, self.plant.model
        tape = loop.xp.tape([value for _, value in loop.sides], loop.start)
        low, high = enclosure(tape, self.sampler.domain.box)
        # The bounds are a few roundings wide of the true ones. Five digits drop that.
        digits = [[float(f"{x:.5g}") for x in bounds] for bounds in (low, high)]
        return [Side(model.variables[k].name, digits[0][k], digits[1][k]) for k in model.axes]

    def _affordable(self, scenarios: int) -> int:
        share = min(1.0, _SCENARIO_WORK / SCENARIOS / self.sampler.work)
        return self.budget.scaled(scenarios * share, least=256)

    def _whole(self, points: Array) -> Array:
        """From the sides that the proof uses to all of them."""
        domain = self.sampler.domain
        rows = np.repeat(domain.centres(domain.box[None]), len(points), axis=0)
        rows[:, self.used] = points
        return rows

    def _confirm(self, points: Array) -> None:
        if len(points):
            self.has_failed = True
            self._play(points[:_SUSPECTS], _NOISY_SEEDS if self.loop.draws else 1)

    def _play(self, points: Array, repeats: int) -> None:
        trials, cases = self.inquiry.trials, list[Case]()
        if self.plant.model.view is None or (self.plant.seen and not self._sets_every_start()):
            # No scenario can start there, or `reset` may never give that start.
            return
        for point in points:
            values = self.sampler.values(point) | (
                {DELAY: self.delay} if trials.variation.delay else {}
            )
            cases += [(trials.seeds.start + len(cases) + k, values) for k in range(repeats)]
        self.examples += trials.counterexamples(self.inquiry.requirement, cases)

    def _sets_every_start(self) -> bool:
        chosen = {side.name for side in self.plant.variation.starts}
        return all(side.low == side.high or side.name in chosen for side in self.plant.seen)


def _assumptions(attempts: Sequence[_Attempt]) -> tuple[str, ...]:
    attempt = attempts[0]
    plant, task = attempt.plant, attempt.inquiry.controller.task
    variation, box = plant.variation, ranges(attempt.start_box())
    if plant.seen:
        starts = f"Every start with {box}. That box holds {REAL_STARTS:,} sampled starts."
    elif variation.starts:
        starts = f"Every start with {box}."
    else:
        starts = f"Every start that reset can give: {box}."
    kinds = {attempt.loop.draws[draw.at] for draw in attempt.prover.claim.step.draws}
    kinds |= {attempt.loop.draws[draw.at] for draw in attempt.prover.claim.begin.draws}
    kinds |= {side.kind for side in attempt.prover.domain.sides}
    for_ever = all(each.prover.for_ever for each in attempts)
    varied = [*variation.parameters, *variation.noise, *variation.delay]
    sentences = [
        f"The model compiled from the source of {task.env_id}, and compared with Gymnasium.",
        starts,
        f"Every value of {ranges(varied)}." if varied else "",
        f"Every normal draw within {plant.noise_bound:g} standard deviations."
        * ("normal" in kinds),
        "Every uniform draw." * ("uniform" in kinds),
        "Episodes of any length." if for_ever else f"Episodes of up to {task.step_limit:,} steps.",
        f"{ROUNDING} The environment may compute in either.",
    ]
    return tuple(filter(None, sentences))
