import pytest

from synth_engine.envs.task import make_task
from synth_engine.errors import SettingError
from synth_engine.tables import make_table, read_sheet


def table(text, target, env=None, **options):
    sheet = read_sheet(text.encode(), "log.csv")
    return make_table(sheet, target, task=env and make_task(env), **options)


def test_several_targets_are_all_kept_and_none_is_an_input():
    read = table("u,x,v,z\n1,2,yes,3\n4,5,no,6", ["u", "v"])
    assert read.signature.output.names == ("u", "v")
    assert (read.inputs.tolist(), read.targets.tolist()) == ([[2, 3], [5, 6]], [[1, 1], [4, 0]])


def test_episodes_that_were_logged_in_turns_are_gathered_in_order():
    read = table("run,x,y\nb,1,5\na,2,5\nb,3,5\na,4,5\nb,9,", "y", episode="run")
    assert read.inputs.ravel().tolist() == [1, 3, 2, 4]
    assert read.episodes.tolist() == [0, 0, 1, 1]


def test_hundreds_of_episodes_can_have_names():
    rows = "".join(f"trip-{row // 2},{row},1\n" for row in range(600))
    assert table("run,x,y\n" + rows, "y", episode="run").episodes.tolist() == [
        row // 2 for row in range(600)
    ]


def test_columns_with_the_environments_names_may_stand_in_any_order():
    first, second, third = (each.name for each in make_task("Pendulum-v1").signature.inputs)
    text = f"{third},reward,u,{first},{second}\n5,-1,0.5,1,0\n-3,-2,9,0,1"
    read = table(text, "u", "Pendulum-v1")
    assert (read.inputs.tolist(), read.targets.tolist()) == ([[1, 0, 5], [0, 1, -3]], [0.5, 2])
    assert dict(read.left_out) == {"reward": "Pendulum-v1 has no such input"}
    assert read.notes == ("Clipped u to -2 … 2 in 1 of its rows.",)


@pytest.mark.parametrize("actions", [("down", "Right"), ("1", "2")])
def test_a_numbered_state_is_split_as_the_environment_splits_it(actions):
    read = table("obs,a\n6,{}\n13,{}".format(*actions), "a", "FrozenLake-v1")
    assert (read.inputs.tolist(), read.targets.tolist()) == ([[1, 2], [3, 1]], [1, 2])


@pytest.mark.parametrize(
    ("text", "options", "choice", "message"),
    [
        ("x,y,z\n1,2,a\n3,4,b", {"target": ["y", "z"]}, "target", "must all be numbers"),
        ("e,x,y\n1,1,2\n2,3,4", {"episode": "e"}, "episode", "differs in every row"),
        ("e,x,y\n0,1,2\n1,3,4\n0,1,2\n1,3,4", {"episode": "e"}, "episode", "switches between"),
        ("e,x,y\n1,1,2\n1,3,\n1,5,6", {"episode": "e"}, "target", "Row 3 has no target"),
        ("a,b,y\n1,0,1\n0,1,2", {"env": "Pendulum-v1"}, "inputs", "keep only the 3"),
        ("a,b,c,y\n5,1,0,1\n0,0,1,2", {"env": "Pendulum-v1"}, "inputs", "row 2: a is 5"),
        ("s,y\n1,0\n2,4", {"env": "FrozenLake-v1"}, "target", "row 3, column y is no action"),
    ],
)
def test_a_log_that_does_not_fit_is_refused_with_the_choice_to_change(
    text, options, choice, message
):
    with pytest.raises(SettingError, match=message) as raised:
        table(text, **{"target": "y"} | options)
    assert raised.value.setting == choice
