"""Test vectors: a C program that checks the exported C on the machine that it is built for."""

from __future__ import annotations

import math
from string import Template
from typing import TYPE_CHECKING

import numpy as np

from synth_engine.arrays import Array
from synth_engine.export.c import CWriter, comment, joined
from synth_engine.export.code import indented
from synth_engine.export.options import USUAL, Options
from synth_engine.language.signature import Input, Signature
from synth_engine.language.terms import Term

if TYPE_CHECKING:
    from synth_engine.language.dsl import Dsl

VECTORS = 64
# Relative to a result's size, for a program that calls the maths library.
TOLERANCES = {"float": 1e-4, "double": 1e-10}

_MAIN = Template("""int main(void)
{
    int wrong = 0;
$start    for (int vector = 0; vector < $count; vector++) {
        $real given[$width];
        $call;
        for (int k = 0; k < $width; k++) {
            const $real wanted = expected[vector][k];
            const $real gap = given[k] < wanted ? wanted - given[k] : given[k] - wanted;
            if (given[k] != wanted && !(gap <= tolerance[k])) {
                printf("Vector %d: result %d is wrong.\\n", vector, k);
                wrong++;
            }
        }
    }
    printf("%d of %d results are wrong.\\n", wrong, $count * $width);
    return wrong != 0;
}""")


def c_vectors(
    term: Term, signature: Signature, dsl: Dsl | None = None, options: Options = USUAL
) -> str:
    """Built together with `c_source`, it exits with 0 only if every result is as computed here."""
    writer = CWriter(term, signature, dsl, options)
    arithmetic, name, real = writer.arithmetic, writer.function, writer.real
    rows = _observations(writer).astype(arithmetic.real)
    inputs = np.transpose([_read(writer, variable, rows) for variable in signature.inputs])
    memory, results = arithmetic.program.start(1), []
    for row in inputs.reshape(len(rows), -1):
        result, memory = arithmetic.step(row[None], memory)
        results.append(result[0])
    sizes = np.nan_to_num(np.abs(results), posinf=0).max(axis=0)
    is_exact = arithmetic.is_exact or arithmetic.output.kind not in ("continuous", "number")
    tolerances = sizes * (0 if is_exact else TOLERANCES[real])

    def listed(values: Array) -> str:
        return "{" + ", ".join(writer.number(value).text for value in values) + "}"

    def table(title: str, values: Array) -> list[str]:
        head = f"static const {real} {title}[{len(values)}][{values.shape[1]}] = {{"
        return [head, *indented(f"{listed(row)}," for row in values), "};"]

    has_memory = arithmetic.program.has_memory
    call = f"{name}({'&state, ' * has_memory}inputs[vector]"
    main = _MAIN.substitute(
        start=f"    {name}_state state;\n    {name}_reset(&state);\n" * has_memory,
        call=f"given[0] = {call})" if writer.returns_result else f"{call}, given)",
        count=len(rows),
        width=len(sizes),
        real=real,
    )
    return joined(
        comment(
            f"Test vectors for {name}, exported by Policyscope.",
            "Build this with the program's C file, and run it. It exits with 0 if all pass.",
            *["The vectors are the steps of one episode."] * has_memory,
        ),
        ["#include <math.h>", "#include <stdbool.h>", "#include <stdio.h>"],
        writer.state(),
        [f"{prototype};" for prototype in writer.prototypes()],
        table("inputs", rows),
        table("expected", np.array(results)),
        [f"static const {real} tolerance[{len(sizes)}] = {listed(tolerances)};"],
        [main],
    )


def _observations(writer: CWriter) -> Array:
    """Those that the run saw, or else made-up ones; and for a policy, a NaN in each reading."""
    seen = np.array(writer.options.provenance.observations)
    rows = seen if len(seen) else _made_up(writer)
    if not writer.is_policy:
        return rows
    sources = sorted({writer.inputs[token].source for token in writer.variables})
    faulty = np.repeat(rows[:1], len(sources), axis=0)
    faulty[range(len(sources)), sources] = np.nan
    # In the middle, so that the steps after them show whether memory came through.
    return np.vstack([rows[: len(rows) // 2], faulty, rows[len(rows) // 2 :]])


def _made_up(writer: CWriter) -> Array:
    """Around 0 and the program's own constants, since thresholds are among those."""
    rng, variables = np.random.default_rng(0), writer.signature.inputs
    shape = VECTORS, 1 + max((variable.source for variable in variables), default=0)
    centres = [0.0, *(value for value in writer.program.constants if abs(value) < 1e30)]
    rows = (rng.choice(centres, shape) + rng.normal(size=shape)).round(3)
    for source in {variable.source for variable in variables}:
        kin = [variable for variable in variables if variable.source == source]
        if kin[0].at is not None:
            rows[:, source] = rng.choice([variable.at or 0 for variable in kin], VECTORS)
        elif kin[0].digit:
            states = math.prod((v.digit and v.digit[1]) or VECTORS for v in kin)
            rows[:, source] = rng.integers(states, size=VECTORS)
        elif kin[0].boolean or kin[0].equals is not None:
            rows[:, source] = rng.integers(max(len(kin), 2), size=VECTORS)
    return np.asarray(rows)


def _read(writer: CWriter, variable: Input, rows: Array) -> Array:
    """The variable as the C code reads it, and NaN where its element is."""
    column = value = rows[:, variable.source].astype(np.float64)
    if variable.at is not None:
        value = column == variable.at
    elif variable.equals is not None:
        value = column == writer.categories(variable.source).index(variable.equals)
    elif variable.digit and variable.digit[1]:
        value = np.nan_to_num(column) // variable.digit[0] % variable.digit[1]
    return np.where(np.isnan(column), np.nan, value)
