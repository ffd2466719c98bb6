"""Programs for an uploaded MDP speak of its states and actions as its file does."""

import numpy as np
import pytest

from synth_engine.envs.registry import TABLE_ID
from synth_engine.envs.task import make_task
from synth_engine.export import EXPORTS
from synth_engine.language.dsl import builtin_dsl
from synth_engine.language.programs import read_program
from synth_engine.mdp.environments import pack
from synth_engine.mdp.reading import read_transitions
from synth_engine.oracles.stored import store
from synth_engine.settings import make_settings
from tests.export.programs import load_python
from tests.mdp.test_reading import MACHINE
from webapp.extractions.launching import launch_extraction
from webapp.mdps import hooks
from webapp.mdps.solves import Source, launch_solve, solved_oracle_of
from webapp.runs.launching import stop
from webapp.runs.turns import take_turns

HEADER = "state,action,next_state,reward\n"
# Walk to 0 from either side.
LINE = HEADER + "".join(
    f"{state},{step},{max(-2, min(state + step, 2))},-1\n"
    for state in (-2, -1, 1, 2)
    for step in (-1, 1)
)


def optimal(owner, text):
    table = read_transitions(text.encode(), "mdp.csv")
    run = launch_solve(owner, Source("mdp.csv", table=table), gamma=0.9)
    take_turns()
    run.refresh_from_db()
    return solved_oracle_of(run)


def exported(task, program):
    term = read_program(program, task.signature)
    return load_python(EXPORTS["python"].render(term, task.signature, None), "policy")


def test_negative_states_and_numbered_actions_keep_their_numbers(owner):
    oracle = optimal(owner, LINE)
    down, up = oracle.task.signature.output.names
    states = [-2, -1, 1, 2]
    assert oracle.act(np.array(states)[:, None]).tolist() == [1, 1, 0, 0]
    policy = exported(oracle.task, f"if state < 0 then {up} else {down}")
    assert [policy(state) for state in states] == [1, 1, -1, -1]


def test_named_states_are_asked_for_by_name(owner):
    task = optimal(owner, MACHINE).task
    assert [each.name for each in task.signature.inputs] == ["state_is_working", "state_is_broken"]
    policy = exported(task, "if state_is_broken > 0.5 then scrap else run")
    actions = [task.signature.output.names[policy(state)] for state in ("working", "broken", 1)]
    assert actions == ["run", "scrap", "scrap"]


@pytest.mark.parametrize("text", [LINE, MACHINE])
def test_a_stored_task_still_numbers_its_states_by_position(text):
    task = make_task(TABLE_ID, {"table": pack(read_transitions(text.encode(), "mdp.csv"))})
    assert task.inputs(np.array([[0], [1]])).tolist() == [[0], [1]]
    assert task.observation_low[0] == 0 and not task.signature.output.codes


def test_there_is_no_regret_in_a_wall_or_a_terminal_state(owner):
    # (1, 0) is a wall, and (1, 1) the goal.
    rows = ['"(0,0)",on,"(0,1)",0', '"(0,0)",off,"(0,0)",-1', '"(0,1)",on,"(1,1)",1']
    oracle = optimal(owner, HEADER + "\n".join(rows))
    dsl, settings = builtin_dsl("control"), make_settings()
    [run] = launch_extraction(owner, oracle.task, store(oracle), "optimal", dsl, settings)
    stop(run)
    regret = hooks.regret(run, np.arange(4)[:, None], np.array([1, 0, 1, 1]))
    assert regret == pytest.approx([0.9 - (-1 + 0.81), 0, np.nan, np.nan], nan_ok=True)
