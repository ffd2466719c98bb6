import json

import pytest
from django.core.management import CommandError, call_command

import tests.checking.plants  # noqa: F401
from synth_engine.api.checks import stress
from synth_engine.errors import PolicyscopeError

DRIFT = "Drift-v0"


def stressed(program, *requirements, **options):
    return stress(DRIFT, program, requirements, episodes=4, threads=1, **options)


def test_failures_begin_where_the_loop_turns_unstable():
    vary = {"gain": (0.4, 2.8), "action_delay": (0, 1)}
    half = lambda observation: [-0.1 * observation[0]]  # noqa: E731
    _, gain, delay, both = stressed("-level", "always abs(level) < 1.5", vary=vary, oracle=half)
    assert gain.axes[0].values == (0.4, 0.8, 1.2, 1.6, 2.0, 2.4, 2.8)
    assert [score.failure_rate for score in gain.program] == [0, 0, 0, 0, 0, 1, 1]
    assert not any(score.failure_rate for score in gain.oracle)
    assert delay.program[1].mean < delay.program[0].mean
    # One step of delay halves the gain that the loop can bear.
    assert [score.failure_rate for score in both.program] == [0, 0, 0, 1, 1, 0, 0, 1, 1, 1]


def test_chatter_shows_as_movement():
    [overview, _] = stressed("if level > 0 then -2 else 2", vary={"gain": (0.5, 0.5)})
    [push] = overview.movements
    assert (push.range, push.program.late) == (20, 4)


def test_the_disagreement_shown_is_where_the_two_differ():
    oracle = lambda observation: [-observation[0] / 20 if observation[0] < 60 else 10]  # noqa: E731
    [overview, _] = stressed("-level / 20", vary={"gain": (0.5, 0.5)}, oracle=oracle)
    assert overview.disagreements
    assert all(each.inputs["level"] > 60 for each in overview.disagreements)


def test_with_no_ranges_it_varies_what_there_is():
    sweeps = stressed("-level")[1:]
    names = [tuple(axis.name for axis in sweep.axes) for sweep in sweeps]
    assert {("gain",), ("level",), ("action_delay", "sensor_noise")} <= set(names)


def test_a_value_that_breaks_the_plant_leaves_a_gap():
    [_, size] = stressed("-level", vary={"size": (0, 6)})
    assert [score is None for score in size.program] == [True, *[False] * 6]


def test_an_unknown_range_is_named():
    with pytest.raises(PolicyscopeError, match=r"no gian to vary\. Did you mean gain"):
        stressed("-level", vary={"gian": (0, 1)})


@pytest.mark.parametrize(
    ("env", "bound", "more", "verdict", "status"),
    [
        (DRIFT, 2, [], "proved", 0),
        (DRIFT, 2, ["--vary", "gain=0.5:3"], "refuted", 3),
        ("Opaque-v0", 2, [], "tested", 0),
        ("Opaque-v0", 2, ["--strict"], "tested", 4),
    ],
)
def test_verify_prints_its_verdicts_and_then_exits(db, capsys, env, bound, more, verdict, status):
    options = ["--env", env, "--program=-level", "--require", f"always abs(level) < {bound}"]
    try:
        call_command("verify", *options, *more, "--json", "--effort=0.01", "--episodes=5")
        code = 0
    except CommandError as error:
        code = error.returncode
    [found] = json.loads(capsys.readouterr().out)["requirements"]
    assert (found["verdict"], code) == (verdict, status)
