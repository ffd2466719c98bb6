"""Plays programs in a compiled model."""

import numpy as np

from synth_engine.language.dsl import builtin_dsl
from synth_engine.machine.grammar import stack_genes
from synth_engine.rollout.compiled import CompiledRollout
from synth_engine.search.space import ProgramSpace
from synth_engine.settings import make_settings
from tests.model.making import compiled


def rollout_of(task, dsl="control", **options):
    space = ProgramSpace(task.signature, builtin_dsl(dsl), make_settings())
    return CompiledRollout(task, space, 0, compiled(task), **options)


def returns_of(rollout, text, blocks):
    space = rollout.programs
    genes = stack_genes([space.encode(text)], space.width)
    return rollout.play(genes, np.array(blocks)).returns[0, -1]
