"""The paper's second and third experiments (sections 3.2 and 3.3): imitate a Pendulum policy."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from synth_engine.envs.episodes import play
from synth_engine.envs.policy import Policy, ProgramPolicy
from synth_engine.envs.task import Task, make_task
from synth_engine.experiments.results import Baseline, Imitation
from synth_engine.experiments.settings import Reproduction
from synth_engine.language.dsl import Dsl, builtin_dsl
from synth_engine.language.parsing import parse
from synth_engine.oracles.loading import load_oracle
from synth_engine.records import Entry, Estimate, Iteration
from synth_engine.settings import Settings, make_settings

ENV_ID = "Pendulum-v1"
ORACLES = {"expert": "pendulum-expert", "td3": "pendulum-td3"}
# What the paper found after four rounds of imitating its TD3 network.
PRINTED_PROGRAM = "(mul x1) (cos (exp (sign ((add x3) ((add -1) (sqr (exp x2)))))))"
EXPERT_TOKENS = 45
PRINTED_TOKENS = 12


@dataclass(frozen=True)
class Trial:
    method: str
    dsl: Dsl
    settings: Settings


def trials(reproduction: Reproduction) -> list[Trial]:
    """Every seed of every method."""
    paper_dsl = builtin_dsl("paper-pendulum")
    shared: dict[str, Any] = {"starts": "paper", "iterations": reproduction.iterations}
    plain = make_settings("paper", edit_size=reproduction.edit_size, **shared)
    if reproduction.experiment == "expert":
        # Section 3.2 lists neither cos nor exp.
        listed = tuple(name for name in paper_dsl.primitives if name not in ("cos", "exp"))
        dsl = replace(paper_dsl, name="paper-pendulum without cos and exp", primitives=listed)
        methods = [
            Trial("Plain method", dsl, plain.model_copy(update={"max_tokens": EXPERT_TOKENS}))
        ]
    else:
        default = make_settings(max_tokens=PRINTED_TOKENS, **shared)
        methods = [
            Trial("Default method", builtin_dsl("control"), default),
            Trial("Plain method", paper_dsl, plain),
        ]
    return [
        replace(method, settings=method.settings.model_copy(update={"seed": seed}))
        for method in methods
        for seed in range(reproduction.seed, reproduction.seed + reproduction.seeds)
    ]


def baselines(reproduction: Reproduction) -> tuple[Baseline, ...]:
    task = make_task(ENV_ID)
    oracle = load_oracle(ORACLES[reproduction.experiment], task).act
    policies: list[tuple[str, Policy, str]] = [("The expert", oracle, "about −211, best −113")]
    if reproduction.experiment == "td3":
        printed = ProgramPolicy(task, parse(PRINTED_PROGRAM))
        policies = [("The network", oracle, ""), ("The paper's 12-token program", printed, "")]
    return tuple(
        Baseline(label, *_earned(task, policy, reproduction), in_paper)
        for label, policy, in_paper in policies
    )


def summarise(trial: Trial, records: Sequence[Iteration], reproduction: Reproduction) -> Imitation:
    """Report the round's program that did best on the validation episodes."""
    programs = [record.current or record.best for record in records]
    returns = tuple(map(_validation_return, programs))
    chosen = programs[returns.index(max(returns))]
    task = make_task(ENV_ID)
    earned, _ = _earned(task, ProgramPolicy(task, parse(chosen.program), trial.dsl), reproduction)
    return Imitation(
        method=trial.method,
        seed=trial.settings.seed,
        returns=returns,
        sizes=tuple(entry.tokens for entry in programs),
        round=1 + returns.index(max(returns)),
        program=chosen.program,
        tokens=chosen.tokens,
        earned=earned,
    )


def _validation_return(entry: Entry) -> float:
    assert entry.validation is not None
    return entry.validation.mean


def _earned(task: Task, policy: Policy, reproduction: Reproduction) -> tuple[Estimate, float]:
    """In Gymnasium from the paper's starts, on seeds that nothing is chosen on."""
    returns = play(task, policy, range(reproduction.episodes), "paper").returns
    return Estimate.of(returns), float(returns.max())
