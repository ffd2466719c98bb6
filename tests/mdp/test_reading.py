from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from synth_engine.errors import PolicyscopeError
from synth_engine.mdp.labels import state_variables
from synth_engine.mdp.reading import read_transitions
from synth_engine.mdp.settings import SolveSettings
from synth_engine.mdp.solving import solve
from synth_engine.mdp.transitions import Transitions
from tests.services import shared_file

MACHINE = Path(__file__).with_name("machine.csv").read_text()
HEADER = "state,action,next_state,probability,reward"


def read(text):
    return read_transitions(text.encode(), "mdp.csv")


def values_of(transitions, gamma=0.9):
    values = solve(transitions.compile(), SolveSettings(gamma=gamma)).values
    return dict(zip(map(str.lower, transitions.state_names), values, strict=True))


@pytest.mark.parametrize(
    "text",
    [
        MACHINE,
        MACHINE.replace(",", ";").replace(".", ","),
        MACHINE.replace(",", "\t").replace("\n", "\r\n"),
        "\ufeffMachine maintenance\n\n" + MACHINE.replace("\nbroken", "\n,,,,\n broken"),
        MACHINE.replace(HEADER, "From,Action,Next State,P,Reward"),
        "Model,v2,by,the,plant\n" + MACHINE,
        "".join(f"{row - 1 if row else ''},{line}\n" for row, line in enumerate(MACHINE.split())),
        MACHINE.replace("reward", "reward,Notes").replace("-20", "-20,dear"),
        MACHINE.replace("0.9,", "90%,").replace("0.1,", "10%,"),
        MACHINE.replace("0.9,", "9/10,").replace("0.1,", "1/10,"),
    ],
)
def test_files_as_people_save_them_give_the_same_solution(text):
    # Scrapping is worth 10, so V = 5 + 0.9 (0.9 V + 0.1 × 10); repairing is worth less.
    assert values_of(read(text)) == pytest.approx({"working": 5.9 / 0.19, "broken": 10, "gone": 0})


def test_a_stored_table_is_the_same_table():
    assert values_of(Transitions.from_bytes(read(MACHINE).to_bytes())) == values_of(read(MACHINE))


def test_numbered_states_keep_their_order_however_they_are_written():
    transitions = read("state,action,next_state,reward\n10,1,2.0,1\n2,0,9.0,3\n")
    assert values_of(transitions) == pytest.approx({"2": 3, "9": 0, "10": 3.7})
    assert transitions.state_names.tolist() == ["2", "9", "10"]


@pytest.mark.parametrize("states", [("1 12", "11 2", "1 1"), ("0,0", "0,1", "1,0")])
def test_states_named_by_two_numbers_keep_their_names(states):
    rows = '"{0}",go,"{1}",1\n"{1}",go,"{2}",10\n'.format(*states)
    values = values_of(read(f"state,action,next_state,reward\n{rows}"))
    assert values == pytest.approx(dict(zip(states, (10, 10, 0), strict=True)))


def test_a_terminal_outcome_ignores_its_successor_and_starts_are_weights():
    rows = "a,go,b,1,1,TRUE,3\nb,go,b,1,1,,1\n"
    mdp = read(f"{HEADER},done,start\n{rows}").compile()
    values = solve(mdp, SolveSettings(gamma=0.5)).values
    assert values == pytest.approx([1, 2])
    assert mdp.start_value(values) == pytest.approx(1.25)


@pytest.mark.parametrize(
    ("rows", "values"),
    [
        ("total,claim,end,1,500\nmean,wait,total,1,0", {"total": 500, "mean": 450, "end": 0}),
        ('1,bet,"1,000",0.1,100\n1,bet,0,0.9,0', {"1": 10, "1,000": 0, "0": 0}),
        ("a,go,A,1,1\nA,go,a,1,0", {"a": 1 / 0.19, "A": 0.9 / 0.19}),
        ("1,go,01,1,1\n01,go,1,1,0", {"1": 1 / 0.19, "01": 0.9 / 0.19}),
        ('"(1, 2)",go,"(1,2)",1,1', {"(1, 2)": 10}),
        ("roomA,go,roomB,1,0\nroomB,go,roomC,1,5", {"roomA": 4.5, "roomB": 5, "roomC": 0}),
    ],
)
def test_names_are_identifiers_and_no_row_is_a_summary(rows, values):
    transitions = read(f"{HEADER}\n{rows}")
    found = solve(transitions.compile(), SolveSettings(gamma=0.9)).values
    assert dict(zip(transitions.state_names, found, strict=True)) == pytest.approx(values)


@pytest.mark.parametrize(
    ("file", "values"),
    [("is-done.csv", {"a": 10, "b": 10}), ("state-named-total.csv", {"ok": 46 / 0.19})],
)
@pytest.mark.published
def test_files_that_were_once_solved_wrongly(file, values):
    found = values_of(read(shared_file(f"cases/mdps/{file}").read_text()))
    assert {name: found[name] for name in values} == pytest.approx(values)


def test_an_ignored_column_and_the_states_taken_as_terminal_are_named():
    text = f"{HEADER},author\na,go,b,1,1,me\n"
    assert read_transitions(text.encode(), "mdp.csv", ignore=["Author"]).notes == (
        "Left out the column author.",
        "Terminal, for having no rows of their own: 'b'.",
    )


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("state,action,reward\na,go,1\n", "no column next_state"),
        (f"{HEADER},r\na,go,b,1,1,1\n", "two columns for the reward"),
        (f"{HEADER}\na,go,b,0.9,1\n", "action 'go' in state 'a' sum to 0.9"),
        (f"{HEADER}\na,go,b,1.5,1\na,go,a,-0.5,1\n", "probability of action 'go' in state 'a'"),
        (f"{HEADER}\na,go,b,1,1\nb,go,a,1,\n", "row 3, column reward: the cell is empty"),
        (f"{HEADER}\na,go,b,1,1\nb,,a,1,1\n", "row 3, column action"),
        (f"{HEADER}\na,go,b,likely,1\n", "'likely' is not a"),
        (f"{HEADER}\na,go,b,1/0,1\n", "'1/0' is not a"),
        (MACHINE.replace("repair,working", "repair,workng"), "If it is 'working', correct"),
        (MACHINE.replace("repair,working", "repair,ｗｏｒｋing."), "row 4: .* If it is 'working'"),
        (MACHINE.replace("broken,scrap", "Broken,scrap"), "'Broken' has no row that leads to it"),
        (MACHINE.replace("broken,scrap", "brokne,scrap"), "'brokne' has no row that leads to it"),
        (f"{HEADER}\nhigh,go,low,1,1\nlow,go,hihg,1,1\n", "'hihg' has no rows .* If it is 'high'"),
        (f"{HEADER}\na,go,b,1,1\nb,go,A,1,10\n", "'A' has no rows of its own. If it is 'a'"),
        (f"{HEADER}\n1,go,01,1,1\n", "'01' has no rows of its own. If it is '1'"),
        (f'{HEADER}\n1000,go,"1,000",1,1\n', "'1,000' has no rows of its own. If it is '1000'"),
        (f"{HEADER}\na,go,b,1,1\nb,Go,a,1,1\n", "is the action 'Go' the same as 'go'"),
        (f"{HEADER},over\na,go,a,1,1,true\n", "column 'over', .* If it is terminal or start"),
        ("state,action,next,chance,reward\na,go,b,1,1\n", "column 'chance', .* is probability"),
        (f"{HEADER}\na,go,b,1,1\nb,go,a,1,2\nTotal,,,2,3\n", "row 4, column next_state"),
        (f"{HEADER},terminal\na,go,b,1,1,no\n", "row 2 leads to 'b', which has no rows"),
        (f"{HEADER},terminal\na,go,b,1,1,maybe\n", "row 2, column terminal: 'maybe'"),
        (f"{HEADER},start\na,go,b,1,1,1\na,wait,a,1,1,2\n", "two start weights"),
    ],
)
def test_a_faulty_file_is_refused_with_its_cause(text, reason):
    with pytest.raises(PolicyscopeError, match=reason):
        read(text).compile()


CELLS = st.sampled_from(["a", "b", "0", "1", "0.5", "-1", "1e308", "nan", "", "true", '"', "1/2"])


@given(st.lists(st.lists(CELLS, min_size=4, max_size=8).map(",".join), max_size=5))
def test_any_rows_give_finite_values_or_a_message(rows):
    with suppress(PolicyscopeError):
        values = values_of(read("\n".join([f"{HEADER},terminal,start", *rows])))
        assert np.isfinite(list(values.values())).all()


@given(st.integers(0, 2000), st.binary(min_size=1, max_size=4))
def test_a_damaged_stored_table_gives_the_same_values_or_a_message(at, damage):
    data = read(MACHINE).to_bytes()
    with suppress(PolicyscopeError):
        damaged = Transitions.from_bytes(data[:at] + damage + data[at + len(damage) :])
        assert values_of(damaged) == values_of(read(MACHINE))


@pytest.mark.parametrize(
    ("names", "readings"),
    [
        (["(0, 7)", "(2, 3)"], {"row": [0, 2], "column": [7, 3]}),
        (["stock=2 day=1", "stock=0 day=5"], {"stock": [2, 0], "day": [1, 5]}),
        (["5", "12"], {"state": [5, 12]}),
    ],
)
def test_numbers_in_the_states_names_become_variables(names, readings):
    inputs, codes = state_variables(np.array(names))
    digits = {variable.name: variable.digit or (1, 10**9) for variable in inputs}
    assert {name: list(codes // d % base) for name, (d, base) in digits.items()} == readings
