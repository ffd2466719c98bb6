"""The first release's manual showed these uses of the engine's modules, so scripts rely on them."""

import pytest

from synth_engine.analysis.comparison import paired_gap
from synth_engine.analysis.trials import trial
from synth_engine.envs.policy import ProgramPolicy
from synth_engine.envs.task import make_task
from synth_engine.export import EXPORTS
from synth_engine.language.dsl import parse_dsl
from synth_engine.language.inference import infer
from synth_engine.language.neighbourhood import neighbourhood
from synth_engine.language.neighbourhood_size import neighbourhood_size
from synth_engine.language.parsing import parse
from synth_engine.language.programs import read_program
from synth_engine.language.signature import Input, Output, Signature
from synth_engine.language.types import show_type
from synth_engine.mdp.problems import environment_problem
from synth_engine.mdp.settings import SolveSettings
from synth_engine.mdp.solving import solve


def test_types_and_neighbourhoods():
    compose = parse("(lambda (f g y) (f (g y)))")
    assert show_type(infer(compose)) == "(a -> b) -> (c -> a) -> c -> b"
    dsl = parse_dsl("primitives: add sqr\nconstants: 2\ntwice = (lambda (f y) (f (f y)))")
    signature = Signature((Input("speed", 0),), Output("number", ("drag",)))
    program = parse("(twice sqr x1)")
    listed = list(neighbourhood(program, dsl, signature, edit_size=3))
    assert parse("(twice (add 2) x1)") in listed
    assert len(listed) == neighbourhood_size(program, dsl, signature, edit_size=3)


def test_trials_and_exports():
    task = make_task("CartPole-v1")
    good, bad = (
        read_program(text, task.signature) for text in ("if x3 + x4 > 0 then a1 else a0", "a0")
    )
    gap = paired_gap(*(trial(task, ProgramPolicy(task, term)).returns for term in (good, bad)))
    assert 400 < gap.low < gap.mean < gap.high < 500
    assert r"\theta" in EXPORTS["latex"].render(good, task.signature, None)


def test_solving():
    mdp = environment_problem("FrozenLake-v1").mdp
    solution = solve(mdp, SolveSettings(gamma=0.99))
    assert solution.converged
    assert mdp.start_value(solution.values) == pytest.approx(0.542, abs=1e-3)
