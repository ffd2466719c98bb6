"""The steps that `dagger.extract` is made of."""

from __future__ import annotations

import math
from dataclasses import replace
from functools import partial

import numpy as np

from synth_engine.arrays import Array
from synth_engine.envs.episodes import Episodes, check_starts
from synth_engine.envs.policy import Policy, ProgramPolicy
from synth_engine.envs.task import Task
from synth_engine.errors import SettingError
from synth_engine.extraction import labels
from synth_engine.extraction.labels import Labels, starts_of, thinned
from synth_engine.extraction.returns import Returns, shortfall
from synth_engine.files import reading
from synth_engine.language.dsl import Dsl
from synth_engine.language.lowering import lower
from synth_engine.language.terms import Term
from synth_engine.oracles.base import Oracle
from synth_engine.oracles.measuring import random_policy
from synth_engine.records import Iteration, StopCheck
from synth_engine.rollout.base import Rollout
from synth_engine.rollout.choosing import rollout_for
from synth_engine.search.dataset import Dataset
from synth_engine.search.evaluator import Evaluator
from synth_engine.search.loop import Search
from synth_engine.search.pool import STOPPED
from synth_engine.search.score import Score, longness
from synth_engine.search.session import Session
from synth_engine.search.space import ProgramSpace
from synth_engine.search.validation import Validation, fresh_blocks
from synth_engine.settings import Settings

STATES_SHOWN, _WATCHED = 300, 2
# The last iteration gives this share of its work to more validation episodes; earlier ones less.
CONFIRMING_SHARE = 0.5
# A run that has matched its oracle ends when it has not gained half a token's price for a
# third of its iterations, and no fewer than `PATIENCE`; or half that, if it is all but exact.
PATIENCE = 6
# A choice among this many is computed as a quantity if a straight line explains this much of it.
_MANY_CHOICES, _LINEAR_SHARE = 6, 0.5


class Extraction(Session):
    def __init__(
        self,
        task: Task,
        oracle: Oracle | None,
        dsl: Dsl,
        settings: Settings,
        checkpoint: bytes | None,
        should_stop: StopCheck,
    ) -> None:
        check_starts(task, settings.starts)
        if oracle is None and (settings.goal != "return" or settings.search == "exact"):
            raise SettingError(
                "Only the guided search for the goal return needs no oracle.", "goal"
            )
        super().__init__(task.signature, dsl, settings, checkpoint, should_stop)
        self.task, self.oracle, self.has_labels = task, oracle, oracle is not None
        self._set_up()

    def _set_up(self) -> None:
        settings, task = self.settings, self.task
        if self.state.calibration:
            self._labels().check()
        rollout = self._rollout()
        if self.state.calibration and self.state.calibration.played_in != rollout.description:
            self.state = self.state.unmeasured()
        state, teacher = self.state, self.oracle.act if self.oracle else None
        self.returns = Returns(task, teacher, rollout, self)
        self.labels = self._labels()
        if state.calibration is None:
            self._begin()
        assert state.calibration is not None
        self._hold_out()
        by_return = settings.goal != "fidelity"
        work = math.hypot(self.work, by_return * self.returns.episode_work(state.calibration.steps))
        validation = self.returns.validation() if by_return else Validation.none()
        error = state.calibration.error
        score = Score.of(settings.goal, self.labels.scoring(), self.space.signature, error)
        evaluator = Evaluator(self.space, self.pool, self.returns.rollout)
        self.search = Search(state, evaluator, score, validation, work * settings.effort)

    def _rollout(self) -> Rollout:
        threads, refusal = self.pool.threads, self.state.refusal
        return rollout_for(self.task, self.space, self.settings, threads, refusal)

    def _labels(self) -> Labels:
        return Labels(self.task, self.oracle, self.space, self.state.arrays)

    def _begin(self) -> None:
        """Watch the oracle, choose coordinates, and measure what a score is made of."""
        rng, state, oracle = self.random(1), self.state, self.oracle
        teacher = self.returns.oracle or random_policy(self.task, rng)
        if oracle and (cause := self.returns.rollout.disagreement(teacher)):
            state.refusal = cause
            self.returns = Returns(self.task, teacher, self._rollout(), self)
        first = self._record(teacher, self.settings.oracle_episodes, rng)
        if self._is_quantity(first):
            self.space = self.space.computing()
        rows = self._labels().real(first.observations, first.actions, starts_of(first.lengths))
        self.space = self.space.adapted(rows, remembers=oracle is None or oracle.has_memory)
        state.layout = self.space.layout
        rollout = self._rollout()
        self.returns, self.labels = (
            Returns(self.task, self.returns.oracle, rollout, self),
            self._labels(),
        )
        steps = first.lengths.mean() if oracle else max(first.lengths.mean(), self.task.horizon / 2)
        validation = self.returns.calibrate(float(steps), first)
        is_scored = np.arange(len(validation.lengths)) < len(validation.lengths) // 2
        self.labels.begin(first, validation.take(is_scored), rng)
        self._keep_held_out(validation.take(~is_scored))
        if oracle and (shaken := self.labels.shaken(first, rng)):
            self.labels.add_recoveries(self._record(shaken, -(-len(first.lengths) // 2), rng))

    def _is_quantity(self, episodes: Episodes) -> bool:
        output, space = self.task.signature.output, self.space
        if not output.can_be_computed:
            return False
        if space.start:
            return lower(space.term(space.start), space.dsl).output_for(output) != output
        if (
            len(output.names) < _MANY_CHOICES
            or not space.dsl.free_constants
            or self.settings.search == "exact"
        ):
            return False
        inputs, actions = self.task.inputs(episodes.observations), episodes.actions.astype(float)
        inputs, actions = inputs - inputs.mean(axis=0), actions - actions.mean()
        left = actions - inputs @ np.linalg.lstsq(inputs, actions)[0]
        return len(np.unique(actions)) > 4 and bool(left.var() < _LINEAR_SHARE * actions.var())

    def _keep_held_out(self, episodes: Episodes) -> None:
        """Whole episodes where memory needs them, and otherwise rows from all."""
        rows, first = np.arange(len(episodes.observations)), starts_of(episodes.lengths)
        if self.space.has_memory:
            rows = rows[: max(labels.HELD_OUT_ROWS, episodes.lengths[0])]
        rows, arrays = (
            thinned(rows, max(labels.HELD_OUT_ROWS, episodes.lengths[0])),
            self.state.arrays,
        )
        arrays["held_out"], arrays["held_out_first"] = episodes.observations[rows], first[rows]
        arrays["held_out_actions"] = episodes.actions[rows]

    def _hold_out(self) -> None:
        arrays = self.state.arrays
        with reading("This run's checkpoint", f"from a run on {self.task.env_id}"):
            self.held_out = self.labels.real(
                arrays["held_out"], arrays["held_out_actions"], arrays["held_out_first"]
            )

    def _record(self, policy: Policy, count: int, rng: np.random.Generator) -> Episodes:
        rollout = self.returns.rollout
        return rollout.record(policy, fresh_blocks(rng, -(-count // rollout.block)), count)

    def begin_iteration(self, rng: np.random.Generator) -> None:
        """Add episodes of the previous programs: the paper's M."""
        state, settings, search = self.state, self.settings, self.search
        progress = (state.done + 1) / settings.iterations
        self._confirming = CONFIRMING_SHARE * (0.25 + 0.75 * progress**4)
        # A long program is tuned to the end, so more episodes for today's would be wasted.
        self._confirming *= 1 - longness(search.front.best()) * (1 - progress**12)
        self._confirming *= bool(search.front.validation.required)
        search.begin_iteration(reserve=self._confirming)
        self._merit = search.front.merit()
        if settings.aggregate == "latest":
            self.labels.forget_programs()
        # Races in Gymnasium leave their episodes behind, and more would be dear.
        has_enough = self.oracle and self._confirming and self.returns.rollout.block == 1
        if not (state.front and settings.program_episodes) or (has_enough and not search.is_exact):
            return
        better_half = state.front[rng.integers(len(state.front) // 2, len(state.front))].program
        program = state.current if search.is_exact and state.current else better_half
        # Imitations that never reach the front have the most to learn from their own mistakes.
        imitations = rng.permutation(search.habits.imitations)[: _WATCHED * bool(search.islands)]
        terms = *map(self.space.decode, imitations), self.space.term(program)
        chores = search.evaluator.chores
        chores += [partial(self._watch, term, *rng.spawn(1)) for term in terms]
        if not (search.islands and self.oracle):
            search.evaluator.do_chores()
        elif progress == 1 and not settings.seconds:
            chores.append(self.returns.test_oracle)

    def _watch(self, term: Term, rng: np.random.Generator) -> None:
        evaluator, policy = self.search.evaluator, ProgramPolicy(self.task, term, self.space.dsl)
        episodes = self._record(policy, self.settings.program_episodes, rng)
        evaluator.visited.append(episodes)
        evaluator.episodes += len(episodes.lengths)
        evaluator.work += int(episodes.lengths.sum() * self.returns.rollout.step_work)
        if self.oracle is None:
            self._keep_held_out(episodes)
            self._hold_out()

    def label_new_episodes(self) -> None:
        if (visited := self.search.evaluator.visited) and self.settings.program_episodes:
            self.labels.add(visited)
        visited.clear()

    def sample(self, rng: np.random.Generator) -> Dataset:
        """With no oracle, the rows are labelled by a program on the front or by a random plane."""
        front, best = self.search.front, self.search.front.recommended()
        dataset = self.labels.sample(rng, bool(best and front.keeps_return()[best]))
        if self.oracle is not None:
            return dataset
        if front.best() and rng.random() < 0.5:
            genes = front.genes[[front.best(rng.uniform(0, 4))]]
            return dataset.labelled(self.search.evaluator.outputs(genes, dataset, len(dataset))[0])
        return dataset.labelled(_random_plane(dataset, self.space.offered_inputs, rng))

    def finish_iteration(self) -> Iteration:
        search, returns = self.search, self.returns
        has_stalled = self._has_stalled()
        search.evaluator.do_chores()
        self.label_new_episodes()
        if self._confirming:
            share = CONFIRMING_SHARE if has_stalled else self._confirming
            returns.confirm(search.front, search.evaluator, share * search.work)
        front, best = self.front()
        if self._disagrees(front[best].program):
            return self._start_again_in_gymnasium()
        if not search.front.best() or not self._confirming:
            front = returns.validated(front, best, search.evaluator)
        self.conclude("stopped improving" if has_stalled else "")
        if self.finished and self.finished != STOPPED:
            front = returns.tested(front, best)
        record = self.report(front, best)
        if record.current:
            record = replace(
                record, current=returns.validated([record.current], 0, search.evaluator)[0]
            )
        record = replace(
            record,
            oracle_validation=returns.oracle_validation(),
            new_states=_shown(self.labels.latest),
            shortfall=shortfall(search.front),
            played_in=returns.rollout.description,
        )
        self.labels.latest, search.evaluator.episodes = self.labels.latest[:0], 0
        search.evaluator.visited.clear()
        return record

    def _disagrees(self, program: str) -> bool:
        """A search exploits a model's errors, so each new winner is also played in Gymnasium."""
        if program != self.state.recommended:
            cause = self.returns.rollout.disagreement(self.returns.policy(program))
            self.state.refusal = cause or self.state.refusal
            return bool(cause)
        return False

    def _start_again_in_gymnasium(self) -> Iteration:
        """Race the front anew, before any of the model's returns is reported."""
        self.state.front = self.front()[0]
        self.state = self.state.unmeasured()
        self.space = ProgramSpace(self.task.signature, self.space.dsl, self.settings)
        self._set_up()
        rng = self.random(3, self.state.done)
        self.begin_iteration(rng)
        self.search.race(self.search.propose(self.sample, rng), rng)
        return self.finish_iteration()

    def _has_stalled(self) -> bool:
        state, front, is_lone = self.state, self.search.front, not self.search.islands
        best, score = front.recommended(), front.score
        # A lone island tries too little in an iteration to tell that no more return is to be had.
        if (is_lone and not score.is_capped) or not front.keeps_return()[best]:
            return False
        has_gained = front.merit() > self._merit + score.token_price / 2
        state.stalled = 0 if has_gained else state.stalled + 1
        patience = max(PATIENCE, self.settings.iterations // 3)
        return state.stalled >= (patience // 3 if front.is_matched() and not is_lone else patience)


def _random_plane(rows: Dataset, columns: list[int], rng: np.random.Generator) -> Array:
    """The outputs of a random linear policy that reads a few of the inputs."""
    inputs, names = rows.inputs[:, columns], rows.output.names
    shape = len(columns), len(names) if rows.output.is_choice else rows.output.width
    weights = rng.standard_normal(shape) * (rng.random(shape) < max(3 / len(columns), 0.2))
    values = (inputs - inputs.mean(axis=0)) / (inputs.std(axis=0) + 1e-30) @ weights
    if rows.output.is_choice:
        return np.asarray(values.argmax(axis=1))
    return rows.units.clipped(rows.targets.mean(axis=0) + rows.targets.std(axis=0) * values)


def _shown(states: Array) -> tuple[tuple[float, ...], ...]:
    """A sample, with the rows on which each variable is least and greatest."""
    if not len(states):
        return ()
    rows = np.union1d(
        thinned(np.arange(len(states)), STATES_SHOWN), [states.argmin(0), states.argmax(0)]
    )
    return tuple(tuple(float(f"{value:.6g}") for value in row) for row in states[rows].tolist())
