"""An extraction across ranges, and one whose recommended program meets its requirements."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from synth_engine import limits
from synth_engine.arrays import Array
from synth_engine.checking.requirements import Requirement, read_requirements
from synth_engine.checking.trials import Case
from synth_engine.checking.variation import variation_of
from synth_engine.checking.verdicts import Verdict
from synth_engine.envs.scenarios import Scenario
from synth_engine.envs.task import Task
from synth_engine.extraction.returns import known_loss
from synth_engine.extraction.run import Extraction
from synth_engine.files import reading
from synth_engine.language.dsl import Dsl
from synth_engine.language.terms import count_tokens
from synth_engine.model.compiling import model_of
from synth_engine.oracles.base import Oracle
from synth_engine.records import Entry, Estimate, Iteration, StopCheck
from synth_engine.rollout.base import SEGMENTS, Rollout
from synth_engine.rollout.choosing import rollout_for
from synth_engine.search.score import KEEPS_RETURN
from synth_engine.search.session import recommended_by_loss
from synth_engine.search.space import ProgramSpace
from synth_engine.search.validation import SHORT, WHOLE
from synth_engine.settings import Settings
from synth_engine.steering.examining import Examiner
from synth_engine.steering.faults import info_keys
from synth_engine.steering.guards import Guards
from synth_engine.steering.labels import SteeredLabels
from synth_engine.steering.rollouts import Fining, steered_rollout
from synth_engine.steering.solving import is_of_one_moment

# In leads, what a fault costs. On counterexamples it starts low, so that a good program is mended
# rather than dropped, and doubles whenever the leading program is refuted.
_FINE, _FIRST_SURCHARGE, _MOST_SURCHARGE = 0.5, 0.125, 4.0
# Before its last iteration, a run gives up looking for a program that passes after so many.
_EXAMINED = 4
# At its last, it searches up to so many iterations' worth more while its leader is refuted.
_MENDING_ROUNDS = 3
# One iteration renews at most this share of the counterexamples.
_RENEWED = 0.5


def steered(settings: Settings) -> type[Extraction]:
    return RequiringExtraction if settings.requirements else VaryingExtraction


class VaryingExtraction(Extraction):
    """Every episode of the search is drawn from the ranges."""

    def __init__(
        self,
        task: Task,
        oracle: Oracle | None,
        dsl: Dsl,
        settings: Settings,
        checkpoint: bytes | None,
        should_stop: StopCheck,
    ) -> None:
        self.variation = variation_of(task, settings.vary, settings.starts)
        super().__init__(task, oracle, dsl, settings, checkpoint, should_stop)

    def _rollout(self, refusal: str = "", plays: bool = False) -> Rollout:
        sides, refusal = self.variation.domain.sides, self.state.refusal or refusal
        how = self.pool.threads, refusal, self.variation.scenarios if sides else None, plays
        rollout = rollout_for(self.task, self.space, self.settings, *how)
        if sides:
            rollout.description += f", varying {', '.join(side.name for side in sides)}"
        return rollout

    def _set_up(self) -> None:
        super()._set_up()
        search, variation = self.search, self.variation
        if search.score.is_capped and (variation.noise or variation.delay):
            search.score = replace(search.score, headroom=self._lost_to_disturbances())
            search.front.reweigh(search.score, search.evaluator.fork())

    def _lost_to_disturbances(self) -> float:
        """In leads. To match an oracle is not to copy how it suffers from noise and delay."""

        def undisturbed(seeds: Iterable[int]) -> list[Scenario]:
            return [replace(each, noise=(), delay=0) for each in self.variation.scenarios(seeds)]

        assert self.returns.oracle is not None
        how = self.pool.threads, self.state.refusal, undisturbed
        rollout = rollout_for(self.task, self.space, self.settings, *how)
        validation = self.search.front.validation
        count = validation.required * validation.block
        calm = rollout.record(self.returns.oracle, np.arange(-(-count // rollout.block)), count)
        lost = calm.returns.mean() - validation.reference[WHOLE, :count].mean()
        return max(float(lost / validation.lead), 0.0)


class Lessons(BaseModel):
    """What a checkpoint keeps of the checks."""

    model_config = ConfigDict(allow_inf_nan=False)

    # The fine for a fault on a plain scenario, and on the counterexamples, in units of return.
    fine: float = Field(ge=0)
    surcharge: float = Field(0.0, ge=0)
    # The latest first.
    counterexamples: list[Case] = Field([], max_length=256)
    # The last program to pass, without its guards.
    passed: str = ""


class _Contender(NamedTuple):
    program: str
    score: float
    keeps_return: bool


class RequiringExtraction(VaryingExtraction):
    """The race holds programs without their guards, and fined returns. Reports hold neither."""

    def __init__(
        self,
        task: Task,
        oracle: Oracle | None,
        dsl: Dsl,
        settings: Settings,
        checkpoint: bytes | None,
        should_stop: StopCheck,
    ) -> None:
        self.requirements = read_requirements(settings.requirements, task)
        self._most_tokens = settings.max_tokens or limits.PROGRAM_TOKENS
        self._refuted: list[Verdict] | None = None
        self._is_last, self._keeps_to_the_oracle = False, settings.goal == "match"
        self._to_guard, most = _room_for_guards(task, dsl, settings, self.requirements)
        # Only a race on episodes can tell what a requirement on episodes needs.
        needs_episodes = any(each.form != "everywhere" for each in self.requirements)
        goal = "match" if settings.goal == "fidelity" and needs_episodes else settings.goal
        inner = settings.model_copy(update={"goal": goal, "max_tokens": most})
        super().__init__(task, oracle, dsl, inner, checkpoint, should_stop)

    def _guards(self) -> Guards:
        return Guards(self._to_guard, self.space.signature, self.space.dsl)

    def _unguarded(self) -> list[Requirement]:
        guarded = [guard.requirement for guard in self._guards().all]
        return [each for each in self.requirements if each not in guarded]

    def _watched(self) -> list[Requirement]:
        """All but those that a guard settles, and those that no program has a say in."""
        unguarded = [each for each in self._unguarded() if each.reads_actions]
        return [
            each for each in self.requirements if each.form != "everywhere" or each in unguarded
        ]

    def _rollout(self, refusal: str = "", plays: bool = False) -> Rollout:
        if (names := info_keys(self.requirements)) and (model := model_of(self.task)):
            lacking = [name for name in names if name not in model.step.outputs.info]
            refusal = f"its model cannot work out info[{lacking[0]!r}]" if lacking else ""
        return super()._rollout(refusal, plays=bool(self._watched()))

    def _labels(self) -> SteeredLabels:
        always = (each for each in self._unguarded() if each.form in ("always", "everywhere"))
        wanted = [replace(each, form="everywhere") for each in always if is_of_one_moment(each)]
        self._steered_labels = SteeredLabels(super()._labels(), self._guards(), wanted)
        return self._steered_labels

    def _begin(self) -> None:
        super()._begin()
        if self._watched() and (calibration := self.state.calibration):
            # A fine falls due when its episode ends, so a short one would show none.
            # Faults may be rare, too, so a few episodes would tell nothing.
            calibration.least_blocks = calibration.required_blocks
            reference = self.state.arrays["reference"]
            calibration.short, calibration.pace, reference[SHORT] = SEGMENTS, None, reference[WHOLE]

    def _set_up(self) -> None:
        super()._set_up()
        assert self.state.calibration is not None
        guards, fine = self._guards(), _FINE * self.state.calibration.lead
        inputs = self.task.inputs(self.state.arrays["scoring"][:, : self.task.columns])
        parts = self.variation, guards, self.space, self.pool, self._most_tokens
        self.examiner, self._earned = Examiner(self.requirements, *parts), cache(self._play)
        with reading("This run's checkpoint", "from a run like this one"):
            self.lessons = Lessons.model_validate(self.state.steering or {"fine": fine})
            self.racing = steered_rollout(
                self.returns.rollout, guards, self._watched(), self.lessons.fine, inputs
            )
            self._race_on(self.lessons)

    def begin_iteration(self, rng: np.random.Generator) -> None:
        self.search.evaluator.rollout = self.racing
        super().begin_iteration(rng)

    def _has_stalled(self) -> bool:
        is_last = self.state.done + 1 >= self.settings.iterations
        has_stalled = super()._has_stalled() and self._passes(self.search.front.recommended())
        self._is_last = is_last or has_stalled
        return has_stalled

    def _passes(self, size: int) -> bool:
        shown = self._shown(self.search.front.texts[size])
        return self.examiner.refutations(shown, in_full=True) == []

    def _shown(self, program: str) -> str:
        """What was last reported has its guards already."""
        is_reported = any(entry.program == program for entry in self.state.front)
        return program if is_reported else self.examiner.shown(program)

    def entry(self, program: str) -> Entry:
        return super().entry(self._shown(program))

    def front(self, token_cost: float = 0.0) -> tuple[tuple[Entry, ...], int]:
        """It recommends the best program that is not refuted, and learns from those that are."""
        self._mend()
        entries, _ = super().front(token_cost)
        plays = bool(self.search.front.best() and self.search.front.validation.required)
        ranked = self._by_score() if plays else self._by_loss(entries)
        chosen = self._examine(list(ranked))
        self.search.evaluator.rollout = self.returns.rollout
        own = replace(self.entry(chosen.program), score=chosen.score)
        if plays:
            known = {entry.program: entry.validation for entry in self.state.front}
            entries = tuple(replace(e, validation=known.get(e.program)) for e in entries)
            own = replace(own, validation=Estimate.of(self._earned(own.program)))
        shorter = [e for e in entries if e.tokens < own.tokens and e.score < own.score]
        longer = [e for e in entries if e.tokens > own.tokens and e.score > own.score]
        entries = (*shorter, own, *longer)
        if plays:
            entries = self.returns.validated(entries, len(shorter), self.search.evaluator)
        return entries, len(shorter)

    def _mend(self) -> None:
        """The last check is the hardest, so what it refutes gets a little more searching."""
        search = self.search
        is_fined = search.front.validation.required and self._watched()
        can_mend = self._is_last and is_fined and not search.is_exact
        for attempt in range(_MENDING_ROUNDS if can_mend and search.front.best() else 0):
            leader = self._shown(self._by_score()[0].program)
            if self.pool.stopped() or not (refuted := self.examiner.refutations(leader, True)):
                return
            self._learn(refuted)
            rng = self.random(4, self.state.done, attempt)
            search.begin_iteration()
            while search.has_work():
                self.label_new_episodes()
                search.race(search.propose(self.sample, rng), rng)

    def finish_iteration(self) -> Iteration:
        record = super().finish_iteration()
        return replace(record, shortfall=self._shortfall(record.best))

    def _by_loss(self, entries: tuple[Entry, ...]) -> Iterator[_Contender]:
        left = list(entries)
        while left:
            entry = left.pop(recommended_by_loss(tuple(left)))
            yield _Contender(entry.program, entry.score, False)
        if passed := self.lessons.passed:
            yield _Contender(passed, self.entry(passed).score, False)

    def _by_score(self) -> list[_Contender]:
        """As `Front.recommended`, but paying for guards, and with the last program to pass."""
        front, space, passed = self.search.front, self.space, self.lessons.passed
        keeps = front.keeps_return() & front.score.is_capped
        found = [_Contender(front.texts[k], float(front.scores[k]), keeps[k]) for k in front.held()]
        if passed and passed not in front.texts.values() and len(genes := space.genes([passed])):
            gap, error = front.measures(np.tile(self._earned(self._shown(passed)), (2, 1)))
            cost = front.score.costs(genes, self.search.evaluator)[0]
            score = float(front.score.worth(np.array(gap), error) - cost)
            found.append(
                _Contender(passed, score, front.score.is_capped and gap + error >= -KEEPS_RETURN)
            )

        def merit(each: _Contender) -> tuple[bool, float]:
            tokens = count_tokens(space.term(self._shown(each.program)))
            return each.keeps_return, each.score - float(front.score.price(np.array(tokens)))

        return sorted(found, key=merit, reverse=True)

    def _examine(self, ranked: list[_Contender]) -> _Contender:
        """The first that passes, or else the first."""
        lessons, examiner, answers = self.lessons, self.examiner, []
        chosen = None
        for place, each in enumerate(ranked):
            if place < _EXAMINED or self._is_last or each.program == lessons.passed:
                in_full = self._is_last and not self.pool.stopped()
                answers.append(examiner.refutations(self._shown(each.program), in_full))
                # After a stop, what passed before still counts.
                if answers[-1] == [] or (answers[-1] is None and each.program == lessons.passed):
                    chosen = each
                    break
        self._refuted, lessons.passed = ([], chosen.program) if chosen else (answers[0], "")
        if answers[0] and not self.pool.stopped():
            self._learn([verdict for answer in answers for verdict in answer or ()])
        self.state.steering = self.lessons.model_dump(mode="json")
        return chosen or ranked[0]

    def _learn(self, refutations: list[Verdict]) -> None:
        examples = [each for verdict in refutations for each in verdict.counterexamples]
        rows = [each.observation for each in examples if each.scenario is None]
        self._steered_labels.probe(np.array(rows))
        cases = [
            Case(e.scenario.seed, e.changes, e.scenario.observation) for e in examples if e.scenario
        ]
        if cases and isinstance(self.racing, Fining) and self.search.front.validation.required:
            most, old = self.racing.most_counterexamples, self.lessons
            new = [case for case in cases if case not in old.counterexamples][
                : int(_RENEWED * most)
            ]
            lead = self.search.front.validation.lead
            surcharge = np.clip(2 * old.surcharge, _FIRST_SURCHARGE * lead, _MOST_SURCHARGE * lead)
            changed = {
                "counterexamples": [*new, *old.counterexamples][:most],
                "surcharge": float(surcharge),
            }
            self._change_the_race(self.racing, old.model_copy(update=changed))

    def _change_the_race(self, racing: Fining, lessons: Lessons) -> None:
        """The front's returns become what they would have been with these counterexamples."""
        front, evaluator = self.search.front, self.search.evaluator
        sizes, blocks = front.held(), front.validation.blocks
        before = racing.surcharges(front.genes[sizes], blocks, self.pool.stopped)
        self._race_on(lessons)
        after = racing.surcharges(front.genes[sizes], blocks, self.pool.stopped)
        if self.pool.stopped():
            return self._race_on(self.lessons)
        self.lessons, evaluator.work = lessons, evaluator.work + before.work + after.work
        for size, change in zip(sizes, after.returns - before.returns, strict=True):
            front.record(size, front.returns[size] + change[: front.returns[size].shape[1]])

    def _race_on(self, lessons: Lessons) -> None:
        if isinstance(self.racing, Fining):
            scenarios = [self.variation.scenario(*case) for case in lessons.counterexamples]
            self.racing.add_to_the_race(scenarios, lessons.surcharge)

    def _play(self, program: str) -> Array:
        """True returns on the scenarios that every program of the front has played."""
        blocks = np.arange(self.search.front.validation.required)
        return self.returns.rollout.record(self.returns.policy(program), blocks).returns

    def _shortfall(self, best: Entry) -> str:
        front = self.search.front
        if self._refuted is None:
            return "The run ended before any program was found to meet the requirements."
        if self._refuted:
            wanted = " and ".join(f"“{each.requirement}”" for each in self._refuted)
            return (
                f"No program found meets the requirements: this one fails {wanted}, so try more "
                "effort, more tokens, or a weaker requirement."
            )
        if not (self._keeps_to_the_oracle and front.best()):
            return ""
        gap, error = front.measures(np.tile(self._earned(best.program), (2, 1)))
        if not (amount := known_loss(front, gap, error)):
            return ""
        return (
            "No program found both meets the requirements and keeps the oracle's return: this one "
            f"meets them, and earns {amount} less an episode."
        )


def _room_for_guards(
    task: Task, dsl: Dsl, settings: Settings, requirements: tuple[Requirement, ...]
) -> tuple[tuple[Requirement, ...], int | None]:
    """The requirements that may be guarded, and the tokens that this leaves to the race.

    Guards that would take over half of the tokens are given up, and fines do their work.
    """
    if settings.constants_only:
        return (), settings.max_tokens
    if not (most := settings.max_tokens):
        return requirements, None
    space = ProgramSpace(task.signature, dsl, settings)
    least = space.term(space.start) if space.start else space.decode(space.smallest()[0])
    room = most - Guards(requirements, task.signature, dsl).tokens
    return (requirements, room) if room >= max(count_tokens(least), most / 2) else ((), most)
