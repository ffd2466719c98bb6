"""A program of a DSL with scaled actions, rewritten to give its actions in real units."""

from __future__ import annotations

from synth_engine.language.dsl import Dsl
from synth_engine.language.evaluation import components
from synth_engine.language.inlining import inline
from synth_engine.language.lowering import lower
from synth_engine.language.signature import Output
from synth_engine.language.terms import TUPLE, Let, Number, Term, call
from synth_engine.language.units import units


def in_real_units(term: Term, output: Output, dsl: Dsl | None) -> Term:
    """The same actions without the DSL's scaling, except where an output is NaN."""
    scaling = units(output, dsl, program := lower(term, dsl))
    if program.output_for(output).is_choice or not (
        scaling.offset.any() or (scaling.factor != 1).any()
    ):
        return term

    def rescaled(body: Term) -> Term:
        if isinstance(body, Let):
            return Let(body.name, body.value, rescaled(body.body))
        parts = list(components(body))
        if len(parts) != output.width:
            return rescaled(inline(term, dsl))
        for index, (offset, factor) in enumerate(zip(scaling.offset, scaling.factor, strict=True)):
            if factor != 1:
                parts[index] = call("mul", Number(float(factor)), parts[index])
            if offset:
                parts[index] = call("add", Number(float(offset)), parts[index])
        return call(TUPLE, *parts) if len(parts) > 1 else parts[0]

    return rescaled(term)
