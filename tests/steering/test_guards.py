import numpy as np
import pytest

from synth_engine.checking.requirements import read_requirements
from synth_engine.checking.verifying import quick_verdicts
from synth_engine.envs.policy import ProgramPolicy
from synth_engine.envs.task import make_task, task_of
from synth_engine.language.dsl import builtin_dsl, parse_dsl
from synth_engine.language.printing import sexpr
from synth_engine.language.programs import read_program
from synth_engine.steering.guards import Guards
from tests.search.glider import Glider, Room

PENDULUM, CART, CAR = map(make_task, ("Pendulum-v1", "CartPole-v1", "MountainCar-v0"))
GLIDER, ROOM = task_of("Glider", Glider, horizon=25), task_of("Room", Room, horizon=20)
SWINGING, GLIDING = "(sub (mul 5 x2) x3)", "(tuple (mul -0.5 x1) (sub x1 x2))"
CONTROL = builtin_dsl("control")
SCALED = parse_dsl("name: scaled\nprimitives: add sub mul\nscaled actions: yes")


def named(task, text):
    return text.format(*task.signature.output.names, *(each.name for each in task.signature.inputs))


def guarded(task, program, *texts, dsl=CONTROL):
    wanted = read_requirements([f"everywhere {named(task, text)}" for text in texts], task)
    term = read_program(program, task.signature, dsl)
    return wanted, term, Guards(wanted, task.signature, dsl).around(term)


@pytest.mark.parametrize(
    ("task", "program", "text", "dsl"),
    [
        (PENDULUM, SWINGING, "abs(torque) < 1.6", CONTROL),
        (PENDULUM, SWINGING, "torque^2 <= 1", CONTROL),
        (PENDULUM, SWINGING, "not 0.5 - 2 * torque > 0", CONTROL),
        (PENDULUM, SWINGING, "abs(torque) > 0.5", CONTROL),
        (PENDULUM, SWINGING, "abs(torque + theta_dot / 8) < 0.3", CONTROL),
        (PENDULUM, SWINGING, "torque * theta_dot < 1", CONTROL),
        (PENDULUM, SWINGING, "if cos_theta > 0.9 then abs(torque) < 0.5 else torque > -1", CONTROL),
        (ROOM, "(mul 100 (sub 280 x2))", "{1} > 288 or {0} > 7200", CONTROL),
        (ROOM, "(mul 0.1 (sub 280 x2))", "({1} > 288 or {0} > 7200) and {0} > 100", SCALED),
        (GLIDER, GLIDING, "{0} + {1} < 0.5", CONTROL),
        (GLIDER, GLIDING, "{0} < 0.1 or {1} < 0.1", CONTROL),
        (CART, "(if (gt x4 0) a1 a0)", "theta < 0.1 or {1}", CONTROL),
        (CAR, "(if (gt x2 0) a2 a0)", "not ({0} and position < -1) and action < 2", CONTROL),
    ],
)
def test_a_guard_turns_a_refuted_program_into_a_proved_one(task, program, text, dsl):
    wanted, plain, term = guarded(task, program, text, dsl=dsl)
    reread = read_program(sexpr(term), task.signature, dsl)
    assert quick_verdicts(ProgramPolicy(task, plain, dsl), wanted)[0].verdict == "refuted"
    [found] = quick_verdicts(ProgramPolicy(task, reread, dsl), wanted, effort=0.1)
    assert found.verdict == "proved", sexpr(term)


def test_a_guard_moves_only_the_actions_at_fault_and_no_further_than_it_must():
    _, plain, term = guarded(PENDULUM, SWINGING, "abs(torque) < 1.6", "cos_theta < 0 or torque < 1")
    rows = np.random.default_rng(0).uniform([-1, -1, -8], [1, 1, 8], (500, 3))
    allowed = ProgramPolicy(PENDULUM, plain)(rows)[:, 0].clip(
        -1.6, np.where(rows[:, 0] < 0, 1.6, 1)
    )
    assert ProgramPolicy(PENDULUM, term)(rows)[:, 0] == pytest.approx(allowed, abs=0.002)


@pytest.mark.parametrize("text", ["torque > 3", "sin(torque) < 0.5", "cos_theta < 0.5"])
def test_there_is_no_guard_for_what_is_out_of_reach_or_cannot_be_solved(text):
    _, plain, term = guarded(PENDULUM, SWINGING, text)
    assert term == plain
