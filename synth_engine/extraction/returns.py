"""Where a run's returns come from: validation episodes to choose on, test episodes to report."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from synth_engine.arrays import Array
from synth_engine.envs.episodes import TEST_SEEDS, Episodes, play
from synth_engine.envs.pace import Pace
from synth_engine.envs.policy import Policy, ProgramPolicy
from synth_engine.envs.task import Task
from synth_engine.errors import PolicyscopeError
from synth_engine.oracles.measuring import random_policy
from synth_engine.records import Entry, Estimate
from synth_engine.rollout.base import SEGMENTS, Rollout, segment_ends
from synth_engine.search.checkpoint import Calibration
from synth_engine.search.evaluator import Evaluator
from synth_engine.search.front import NEAR, Front
from synth_engine.search.score import KEEPS_RETURN
from synth_engine.search.session import WORK_PER_ITERATION, Session
from synth_engine.search.validation import WHOLE, Validation, short_segments

# However much they cost, an iteration can play this many episodes, or else this many steps.
EPISODES_PER_ITERATION, STEPS_PER_ITERATION = 125, 52_000
# Validating one program takes this share of an iteration, within these bounds on its episodes.
_VALIDATION_SHARE, _FEWEST_EPISODES, _MOST_EPISODES = 0.2, 6, 512
_RANDOM_EPISODES = 64
# Asking an oracle for one action costs about this much.
_ORACLE_WORK = 300
# Contenders are within this many standard errors of the best, and play up to this many times more.
_CLOSE, _MOST_REPEATS = 1.5, 8
# Gymnasium takes about a third of a second for this many steps, and a search may take only three.
TEST_STEPS = 15_000


class Returns:
    """With no `oracle`, programs are compared with the best of them instead."""

    def __init__(
        self, task: Task, oracle: Policy | None, rollout: Rollout, session: Session
    ) -> None:
        self.task, self.oracle, self.rollout, self.session = task, oracle, rollout, session
        self.state, self.space, self.settings = session.state, session.space, session.settings

    def policy(self, program: str) -> ProgramPolicy:
        return ProgramPolicy(self.task, self.space.term(program), self.space.dsl)

    def episode_work(self, steps: float) -> float:
        """What an iteration needs for episodes, however little work a search would get."""
        return min(EPISODES_PER_ITERATION * steps, STEPS_PER_ITERATION) * self.rollout.step_work

    def calibrate(self, steps: float, watched: Episodes | None = None) -> Episodes:
        """Play the oracle and a random policy on the validation scenarios. Gives the former's.

        An episode has about so many `steps`. The oracle's `watched` episodes set the pace.
        """
        rollout, session = self.rollout, self.session
        work = (
            max(WORK_PER_ITERATION, self.episode_work(steps)) * max(self.settings.effort, 1) ** 0.5
        )
        count = _VALIDATION_SHARE * work / (steps * rollout.step_work)
        count = min(max(count, _FEWEST_EPISODES), _MOST_EPISODES, rollout.most_scenarios)
        blocks = np.arange(max(round(count / rollout.block), 1))
        random = random_policy(self.task, session.random(2))
        reference, episodes = rollout.observe(self.oracle or random, blocks)
        few = min(_RANDOM_EPISODES, max(reference.shape[1] // 3, _FEWEST_EPISODES))
        chance, pace = reference, None
        if self.oracle:
            chance, aimless = rollout.observe(random, blocks[: -(-few // rollout.block)], few)
            # A kernel's episodes run side by side, so ending one early would save nothing.
            if watched and rollout.block == 1:
                pace = Pace.of(watched, aimless, self.task.step_limit)
        leads = np.mean(reference[:, :few] - chance[:, :few], axis=1)
        short = 1 if pace else short_segments(leads, self.task.horizon, steps)
        # An oracle no better than chance has no lead, so the spread of returns is the unit.
        lead = max(abs(leads[-1]), reference[-1].std(), chance[-1].std())
        lead = lead if lead > 1e-9 * np.abs(reference).max() else 1.0
        self.state.calibration = Calibration(
            played_in=rollout.description,
            steps=steps,
            short=short,
            pace=pace,
            required_blocks=len(blocks),
            least_blocks=min(len(blocks), _FEWEST_EPISODES) if rollout.block == 1 else len(blocks),
            random_return=reference[-1].mean() - leads[-1],
            lead=lead,
            error=Estimate.of(reference[-1]).error / lead,
        )
        self.state.arrays["reference"] = reference[[-1 if pace else short - 1, -1]]
        return episodes

    def validation(self) -> Validation:
        known, rollout, reference = (
            self.state.calibration,
            self.rollout,
            self.state.arrays["reference"],
        )
        assert known is not None
        blocks = np.arange(reference.shape[1] // rollout.block)
        if (
            reference.shape != (2, len(blocks) * rollout.block)
            or not known.least_blocks <= known.required_blocks <= len(blocks)
            or (known.pace and len(known.pace.rewards) != self.task.step_limit)
        ):
            raise PolicyscopeError(f"This checkpoint is not from a run on {self.task.env_id}.")
        short = min(known.steps, segment_ends(self.task.horizon)[known.short - 1])
        step, rollout.pace = rollout.block * rollout.step_work, known.pace
        costs = float(known.steps if known.pace else short) * step, known.steps * step
        segments = known.short, SEGMENTS
        scenarios = rollout.block, blocks, known.required_blocks, known.least_blocks
        return Validation(*scenarios, segments, reference, known.lead, costs, bool(known.pace))

    def confirm(self, front: Front, evaluator: Evaluator, work: float) -> None:
        """Give the contenders for the recommendation more episodes, so that rare failures show."""
        validation, end = front.validation, evaluator.work + work
        most = min(
            _MOST_REPEATS * validation.required, self.rollout.most_scenarios // validation.block
        )
        progress = (self.state.done + 1) / self.settings.iterations
        far = 2 * validation.required * progress**2
        if validation.block == 1 and not front.score.is_capped:
            # While there is return to gain, each challenger would have to play as many.
            most = max(round(most * progress**6), validation.required)
        self._keep_up(front)
        while evaluator.work < end and front.best():
            played = {
                size: front.returns[size].shape[1] // validation.block
                for size in _contenders(front)
            }
            is_near = front.gaps[front.recommended()] > -NEAR
            if (first := min(played.values())) >= (most if is_near else far):
                return
            blocks = np.arange(
                first, min(first + max(min(validation.required // 2, first), 1), most)
            )
            sizes = [size for size, count in played.items() if count == first]
            costs = self._confirming_work(validation, blocks, len(sizes))
            if not len(blocks := blocks[costs.cumsum() <= 2 * (end - evaluator.work)]):
                return
            earned = validation.ends(evaluator.play(front.genes[sizes], blocks, SEGMENTS))
            if evaluator.pool.stopped():
                return
            self._extend_reference(front, blocks[blocks >= len(validation.blocks)], evaluator)
            for size, more in zip(sizes, earned, strict=True):
                front.record(size, np.concatenate([front.returns[size], more], axis=1))

    def _confirming_work(self, validation: Validation, blocks: Array, programs: int) -> Array:
        """Of each block. The reference plays those that are new."""
        asking, is_new = 1 + _ORACLE_WORK / self.rollout.step_work, blocks >= len(validation.blocks)
        return np.asarray(validation.block_work[WHOLE] * (programs + asking * is_new))

    def _extend_reference(self, front: Front, blocks: Array, evaluator: Evaluator) -> None:
        if not len(blocks):
            return
        validation = front.validation
        earned, episodes = self.rollout.observe(self.oracle or self._reference_program, blocks)
        evaluator.work += int(episodes.lengths.sum() * (self.rollout.step_work + _ORACLE_WORK))
        validation.blocks = np.concatenate([validation.blocks, blocks])
        validation.reference = np.concatenate(
            [validation.reference, validation.ends(earned)], axis=1
        )
        self.state.arrays["reference"] = validation.reference

    def _keep_up(self, front: Front) -> None:
        """Where programs may pass the reference, the unit and the reference follow the best one."""
        known, validation = self.state.calibration, front.validation
        if front.score.is_capped or not (best := front.best()) or known is None:
            return
        lead = max(known.lead, front.returns[best][WHOLE].mean() - known.random_return)
        validation.lead = known.lead = float(lead)
        if self.oracle is None:
            self._reference_program = self.policy(front.texts[best])
            validation.reference = self.state.arrays["reference"] = front.returns[best]
            validation.blocks = np.arange(validation.reference.shape[1] // validation.block)
        for size in front.held():
            front.record(size, front.returns[size][:, : validation.reference.shape[1]])

    def validated(
        self, entries: Sequence[Entry], recommended: int, evaluator: Evaluator
    ) -> tuple[Entry, ...]:
        """Each with a validation return, which a search that ranks by loss has not needed.

        The recommended program plays all the scenarios, and the others as many as are affordable.
        """
        validation, found = self.validation(), list(entries)
        lacking = max(sum(entry.validation is None for entry in entries), 1)
        steps = validation.block_work[WHOLE] / validation.block / self.rollout.step_work
        work = self.settings.effort * (self.session.work + self.episode_work(steps))
        few = int(_VALIDATION_SHARE * work / lacking / validation.block_work[WHOLE])
        for index, entry in enumerate(entries):
            count = (
                validation.required
                if index == recommended
                else min(max(few, 2), validation.required)
            )
            if entry.validation and entry.validation.episodes >= count * validation.block:
                continue
            genes, blocks = self.space.genes([entry.program]), np.arange(count)
            if len(genes):
                earned = evaluator.play(genes, blocks, SEGMENTS)[0]
            else:
                earned = self.rollout.observe(self.policy(entry.program), blocks)[0]
            if not (evaluator.pool.stopped() and validation.block == 1):
                found[index] = replace(entry, validation=Estimate.of(earned[-1].astype(np.float64)))
        return tuple(found)

    def oracle_validation(self) -> Estimate | None:
        return Estimate.of(self.state.arrays["reference"][WHOLE]) if self.oracle else None

    def tested(self, front: Sequence[Entry], recommended: int) -> tuple[Entry, ...]:
        """Test the oracle, the recommended program, and its neighbours while steps are left."""
        settings, in_gymnasium = self.settings, self.rollout.block == 1
        steps = (
            0 if in_gymnasium or self.session.pool.interruption else TEST_STEPS * settings.effort
        )
        tested = list(front)
        for index in sorted(
            range(len(front)), key=lambda i: (i < recommended, abs(i - recommended))
        ):
            played = self._test(self.policy(front[index].program))
            tested[index] = replace(front[index], test=Estimate.of(played.returns))
            if (steps := steps - played.lengths.sum()) <= 0:
                break
        self.test_oracle()
        return tuple(tested)

    def test_oracle(self) -> None:
        if self.oracle and self.state.oracle_test is None:
            self.state.oracle_test = Estimate.of(self._test(self.oracle).returns)

    def _test(self, policy: Policy) -> Episodes:
        # Where nothing else has started processes, that would take as long as the episodes.
        threads = self.session.pool.threads if self.rollout.block == 1 else 1
        return play(self.task, policy, TEST_SEEDS, self.settings.starts, threads=threads)


def _contenders(front: Front) -> list[int]:
    """The recommended program, and the nearest two that more episodes might show to be better."""
    best, priced = front.recommended(), front.scores - front.prices
    close = priced + _CLOSE * np.hypot(front.errors, front.errors[best]) >= priced[best]
    rivals = [size for size in front.held() if close[size] and size != best]
    return [best, *sorted(rivals, key=lambda size: -priced[size])[:2]]


def known_loss(front: Front, gap: float, error: float) -> str:
    """How much less than the reference an episode earns, as text. Empty if that is in doubt."""
    if gap + 2 * error >= -KEEPS_RETURN:
        return ""
    lost = -gap * front.validation.lead
    return f"{lost:,.{max(0, 2 - math.floor(math.log10(lost)))}f}"


def shortfall(front: Front) -> str:
    """One sentence, if the recommended program is known to earn less than the oracle."""
    best = front.recommended()
    if not (front.score.is_capped and best):
        return ""
    if not (amount := known_loss(front, *front.measures(front.returns[best], WHOLE))):
        return ""
    is_cramped = front.most < max(1.4 * best, front.score.usual_size)
    room = f", more than {front.most} tokens," if is_cramped else ""
    return (
        f"No program found keeps the oracle's return: this one earns {amount} less an episode, so "
        f"try more effort{room} or the goal return."
    )
