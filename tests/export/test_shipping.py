import ctypes
import math
import re
import subprocess

import numpy as np
import pytest

from synth_engine.errors import PolicyscopeError
from synth_engine.export import FORMATS
from synth_engine.export.arithmetic import Arithmetic
from synth_engine.export.c import c_source
from synth_engine.export.options import Options, Provenance
from synth_engine.export.python import python_source
from synth_engine.language.dsl import builtin_dsl
from synth_engine.language.programs import read_program
from synth_engine.language.signature import Input, Output, Signature
from synth_engine.language.terms import Number, call, children, with_children
from tests.export.programs import c_policy, compile_c, load_python, random_term
from tests.language import test_memory
from tests.services import program

INPUTS = (Input("T_room", 0), Input("T_out", 1), Input("price", 2))
HEATER = Signature(INPUTS, Output("continuous", ("heat",), (0.0,), (8000.0,), dtype="float32"))
VALVE = Signature(INPUTS, Output("discrete", ("shut", "half open", "open"), first=-1))
THERMOSTAT = "if T_room > 293 then 0 else 8000"
SINGLE = Options("float")
STRICT = "-std=c99 -pedantic -Wall -Wextra -Wdouble-promotion -Wfloat-conversion -Werror"


def gcc(folder, *arguments):
    command = [program("gcc"), *STRICT.split(), *arguments]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def python_policy(text, signature, **options):
    source = python_source(read_program(text, signature), signature, None, Options(**options))
    return load_python(source, options.get("function", "policy"))


def within_single_range(term):
    term = with_children(term, tuple(map(within_single_range, children(term))))
    return Number(-1e30) if term == Number(-1e300) else term


def test_single_precision_has_no_double_and_is_what_the_engine_says(tmp_path):
    rng, rows = np.random.default_rng(0), np.random.default_rng(1).normal(0, 3, (40, 3))
    signature = Signature(INPUTS, Output("continuous", ("u",), (-math.inf,), (math.inf,)))
    terms = [within_single_range(random_term(rng, "Float", depth)) for depth in [1, 2, 3] * 12]
    terms += [call("pow", *read_program("(T_room, 3)", PAIR).arguments)]
    sources = [c_source(term, signature, None, SINGLE) for term in terms]
    compiled = compile_c(sources, tmp_path, "policy")
    assembly = gcc(tmp_path, "-S", "-o", "-", "-Wno-tautological-compare", "program36.c")
    assert not re.search(
        r"\bcvtss2sd|\b(add|sub|mul|div)sd\b|\bdouble\b", assembly + "".join(sources)
    )
    gcc(tmp_path, "-fsyntax-only", "-Wno-tautological-compare", *tmp_path.glob("*.c"))
    exact = 0
    for term, function in zip(terms, compiled, strict=True):
        arithmetic = Arithmetic(term, signature, None, SINGLE)
        expected, _ = arithmetic.step(rows, arithmetic.program.start(len(rows)))
        given = np.zeros((len(rows), 1), np.float32)
        for row, action in zip(rows.astype(np.float32), given, strict=True):
            function(row.ctypes, action.ctypes)
        tolerance = 0 if arithmetic.is_exact else 1e-4
        np.testing.assert_allclose(given, expected, tolerance, tolerance)
        exact += arithmetic.is_exact
    assert exact > 5


def test_single_precision_differs_from_double_where_it_should():
    term = read_program("T_room + 1e8 - 1e8", HEATER)
    given = [
        Arithmetic(term, HEATER, None, Options(precision))
        .step(np.full((1, 3), 293.0), np.zeros((1, 1)))[0]
        .item()
        for precision in ("double", "float")
    ]
    assert given == [293, 296]


PAIR = Signature(INPUTS, Output("continuous", ("heat", "fan"), (0.0, 0.1), (8000.0, 0.7)))
GRID = Signature((Input("row", 0, digit=(4, 4)), Input("column", 0, digit=(1, 4))), VALVE.output)
TABLE = Signature(
    (Input("red", 0, equals="red"), Input("blue", 0, equals="blue"), Input("kg", 1)),
    Output("number", ("y",)),
)


@pytest.mark.parametrize(
    ("signature", "text", "precision"),
    [
        (PAIR, "let e = 293.3 - T_room in (240.7 * e + total(e) / 3, tanh(delta(price)))", "float"),
        (
            VALVE,
            "remember v from shut: if T_room > 9 then open else if T_out < 0 then shut else v",
            "float",
        ),
        (GRID, "row - column / 2", "float"),
        (TABLE, "kg^1.4 + 2 * blue", "double"),
    ],
)
def test_the_vectors_pass_on_their_own_program_only(tmp_path, signature, text, precision):
    options, paper = Options(precision, "control"), builtin_dsl("paper-pendulum")
    for name, file in {"c": "control.c", "header": "control.h", "vectors": "test.c"}.items():
        source = FORMATS[name].render(read_program(text, signature), signature, paper, options)
        (tmp_path / file).write_text(source)
    other = read_program(re.sub(r"\b(2|9|293.3)\b", "1", text), signature)
    (tmp_path / "other.c").write_text(c_source(other, signature, paper, options))
    for file, status in (("control.c", 0), ("other.c", 1)):
        gcc(tmp_path, file, "test.c", "-o", "check", "-lm")
        assert subprocess.run([tmp_path / "check"], capture_output=True).returncode == status
    gcc(tmp_path, "-fsyntax-only", "control.h")


def test_a_caller_owns_the_state_through_the_header(tmp_path):
    term, options = read_program("total(T_room)", HEATER), Options("float", "boiler")
    for name, file in {"c": "boiler.c", "header": "boiler.h"}.items():
        (tmp_path / file).write_text(FORMATS[name].render(term, HEATER, None, options))
    (tmp_path / "main.c").write_text("""
        #include "boiler.h"
        int main(void) {
            boiler_state one = {0}, two;
            const float seen[3] = {5, 0, 0};
            float a, b;
            boiler_reset(&two);
            boiler(&one, seen, &a);
            boiler(&two, seen, &b);
            boiler(&one, seen, &a);
            return (int)(a + b);
        }""")
    gcc(tmp_path, "boiler.c", "main.c", "-o", "main")
    assert subprocess.run([tmp_path / "main"]).returncode == 15


def test_memory_is_exported(tmp_path):
    signature, cases = test_memory.SIGNATURE, test_memory.CASES
    terms = [read_program(text, signature) for text in cases]
    sources = [
        c_source(term, signature, None, Options(function=f"f{k}")) for k, term in enumerate(terms)
    ]
    for k, source in enumerate(sources):
        (tmp_path / f"{k}.c").write_text(source)
    gcc(tmp_path, "-shared", "-fPIC", *tmp_path.glob("*.c"), "-o", "all.so")
    library, state = ctypes.CDLL(str(tmp_path / "all.so")), ctypes.create_string_buffer(64)
    for k, (term, expected) in enumerate(zip(terms, cases.values(), strict=True)):
        predict, function = load_python(python_source(term, signature), "predict"), library[f"f{k}"]
        function.restype, given = ctypes.c_double, []
        for row, first in zip(test_memory.ROWS, test_memory.FIRST, strict=True):
            if first:
                predict.reset()
                library[f"f{k}_reset"](state)
            given.append((predict(row), function(state, row.ctypes)))
        assert given == list(zip(expected, expected, strict=True))


@pytest.mark.parametrize(
    ("signature", "text", "typed", "action"),
    [
        (HEATER, THERMOSTAT, "", [0]),
        (HEATER, THERMOSTAT, "1500", [1500]),
        (PAIR, "(T_room, T_out + price)", "", [0, 0.1]),
        (PAIR, "(T_room, 1)", "[10, 0.7]", [10, 0.7]),
        (VALVE, "if T_room > 0 then shut else open", "", [0]),
        (VALVE, "if T_room > 0 then open else a1", " Shut", [-1]),
        (VALVE, "T_room", "1", [1]),
    ],
)
def test_a_reading_that_is_nan_gives_the_chosen_action(tmp_path, signature, text, typed, action):
    source = c_source(read_program(text, signature), signature, None, Options(on_nan=typed))
    (function,) = compile_c([source], tmp_path, "policy")
    assert c_policy(function, [math.nan, 1, 1], len(action)) == action
    assert (
        np.ravel(python_policy(text, signature, on_nan=typed)([math.nan, 1, 1])).tolist() == action
    )


def test_nan_leaves_memory_alone_and_counts_only_in_what_is_read():
    policy = python_policy("total(T_room)", HEATER, function="heater")
    assert [policy([x, math.nan, 0]).item() for x in (1, math.nan, 2)] == [1, 0, 3]


@pytest.mark.parametrize(
    ("signature", "text", "options", "message"),
    [
        (HEATER, "1", Options(on_nan="9000"), "heat must be a number from 0 to 8000, not 9000"),
        (HEATER, "1", Options(on_nan="1,5"), "needs 1 number, not 2"),
        (HEATER, "1", Options(on_nan="nan"), "nan is not a number"),
        (VALVE, "1", Options(on_nan="ajar"), "no action ajar. Choose from shut, half open, open"),
        (TABLE, "1", Options(on_nan="0"), "Only a policy"),
        (HEATER, "1", Options(function="f(); int g"), "cannot name a function"),
        (HEATER, "1", Options(function="sinf"), "sinf is taken"),
        (HEATER, "1", Options(function="double"), "double is taken"),
        (HEATER, "1e-60 * price", SINGLE, "1e-60 does not fit in single precision"),
    ],
)
def test_a_bad_option_is_explained(signature, text, options, message):
    with pytest.raises(PolicyscopeError, match=message):
        c_source(read_program(text, signature), signature, None, options)


@pytest.mark.parametrize("name", sorted(FORMATS.keys() - {"vectors"}))
def test_an_export_says_where_it_came_from(tmp_path, name):
    run = 'coding: rot13 */ """ <b>\nimport os \\'
    known = Provenance(run, "House-v0", ((285, 295.5), (0, 1), (2, 3)), ("Proved: always true",))
    text = FORMATS[name].render(
        read_program(THERMOSTAT, HEATER), HEATER, None, Options(provenance=known)
    )
    for line in ("Run: coding", "Environment: House-v0", "T_room: 285 to 295.5", "Proved: always"):
        assert line in text
    assert "\nimport os" not in text
    if name == "python":
        assert load_python(text.encode(), "policy")([280, 0, 0]) == [8000]
    if name == "c":
        assert c_policy(compile_c([text], tmp_path, "policy")[0], [280, 0, 0]) == [8000]


def test_a_shared_value_is_computed_once_under_its_name():
    text = "let gain = 2 in let gap = 293 - T_room in (gain * gap, 2 * sin(gap))"
    assert python_source(read_program(text, PAIR), PAIR).split("\n\n\n")[1].splitlines()[5:9] == [
        "    gain = 2.0",
        "    gap = 293.0 - t_room",
        "    heat = gain * gap",
        "    fan = 2.0 * sin(gap)",
    ]


def test_a_long_sum_is_one_statement_on_several_lines(tmp_path):
    text = " + ".join(f"{k}.5 * max(T_room - {k}, 0)" for k in range(30))
    sources = [write(read_program(text, HEATER), HEATER) for write in (python_source, c_source)]
    assert max(len(line) for source in sources for line in source.splitlines()) <= 100
    assert "part1" not in "".join(sources)
    assert load_python(sources[0], "policy")([2, 0, 0]) == [2.5]
    assert c_policy(compile_c(sources[1:], tmp_path, "policy")[0], [2, 0, 0]) == [2.5]


def test_states_and_actions_keep_a_files_names_and_numbers(tmp_path):
    inputs = tuple(
        Input(name, 0, digit=(1, None), equals=name, at=k) for k, name in enumerate(["low", "high"])
    )
    signature = Signature(inputs, Output("discrete", ("-1", "1"), codes=(-1, 1)))
    text = "if high > 0.5 then a1 else a0"
    assert list(map(python_policy(text, signature), ["low", "high", 0, 1])) == [-1, 1, -1, 1]
    (function,) = compile_c(
        [c_source(read_program(text, signature), signature)], tmp_path, "policy"
    )
    assert [c_policy(function, state) for state in (0, 1)] == [[-1], [1]]


def test_several_targets_are_a_tuple():
    signature = Signature(INPUTS, Output("number", ("sum", "gap")))
    source = python_source(read_program("(T_room + T_out, T_room - T_out)", signature), signature)
    assert load_python(source, "predict")([3, 1, 0]) == (4, 2)
