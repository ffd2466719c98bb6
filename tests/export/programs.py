"""Random well-typed programs, and ways to run their exports."""

import ctypes
import subprocess

import numpy as np

from synth_engine.language.primitives import PRIMITIVES
from synth_engine.language.terms import Name, Number, call
from tests.services import program

CONSTANTS = (0.0, 1.0, -1.0, 0.5, -2.75, 1000.0, 1e-7, 0.1 + 0.2, -1e300)


def random_term(rng, wanted, depth, inputs=3, actions=3):
    def pick(options):
        return options[rng.integers(len(options))]

    if depth == 0 or rng.random() < 0.1:
        if wanted == "Float":
            return pick([Name(f"x{rng.integers(inputs) + 1}")] * 2 + [Number(pick(CONSTANTS))])
        return Name(f"a{rng.integers(actions)}" if wanted == "Action" else pick(["true", "false"]))
    shapes = {
        name: [wanted if part == "a" else part for part in primitive.scheme.split(" -> ")]
        for name, primitive in PRIMITIVES.items()
    }
    name = pick([name for name, shape in shapes.items() if shape[-1] == wanted and shape[:-1]])
    return call(name, *(random_term(rng, t, depth - 1, inputs, actions) for t in shapes[name][:-1]))


def load_python(source, name):
    namespace = {}
    exec(source, namespace)
    return namespace[name]


def compile_c(sources, folder, function):
    """One shared library of all the sources, built with warnings as errors."""
    paths = []
    for index, source in enumerate(sources):
        paths.append(folder / f"program{index}.c")
        paths[-1].write_text(f"#define {function} {function}{index}\n{source}", encoding="utf-8")
    library = folder / "programs.so"
    options = "-std=c99 -pedantic -Wall -Wextra -Werror -Wno-tautological-compare -shared -fPIC"
    done = subprocess.run(
        [program("gcc"), *options.split(), *paths, "-o", library, "-lm"],
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    loaded = ctypes.CDLL(str(library))
    return [loaded[f"{function}{index}"] for index in range(len(sources))]


def c_policy(function, observation, width=1):
    observation, action = np.array(observation, float, ndmin=1), np.full(width, np.nan)
    function(observation.ctypes, action.ctypes)
    return action.tolist()


def c_predict(function, row):
    function.restype = ctypes.c_double
    return function(np.array(row, float).ctypes)
