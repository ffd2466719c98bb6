from __future__ import annotations

from argparse import ArgumentParser
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from synth_engine.errors import PolicyscopeError
from webapp.accounts.owner import owner_account
from webapp.runs.environments import title
from webapp.runs.intervals import as_interval, decimals_for
from webapp.terminal.base import ProductCommand
from webapp.terminal.options import (
    add_environment_arguments,
    add_json_argument,
    add_oracle_arguments,
    oracle_options,
)

if TYPE_CHECKING:
    from synth_engine.envs.episodes import AnyPolicy
    from synth_engine.envs.task import Task

EPISODES_PER_UPDATE = 100


class Command(ProductCommand):
    help = "Play a program or an agent in Gymnasium and print its return."

    def add_arguments(self, parser: ArgumentParser) -> None:
        add = parser.add_argument
        add_environment_arguments(parser)
        add("--program", metavar="TEXT", help="An S-expression or a formula.")
        add("--dsl", default="control", metavar="NAME|FILE", help="Its definitions and units.")
        add(
            "--precision",
            choices=["double", "float"],
            default="double",
            help="With float, the program plays in the arithmetic of its single-precision C.",
        )
        add("--starts", choices=["gymnasium", "paper"], default="gymnasium")
        add("--episodes", type=int, default=100, metavar="N", help="By default, 100.")
        add("--threads", type=int, default=1, metavar="N", help="By default, 1.")
        add_json_argument(parser)
        add_oracle_arguments(parser, "Played instead of a program.")

    def handle(self, *args: Any, episodes: int, **options: Any) -> None:
        import numpy as np
        from tqdm import tqdm

        from synth_engine.envs.episodes import play, reporting_seeds
        from synth_engine.records import Estimate

        if (options["program"] is None) == (options["oracle"] is None):
            raise PolicyscopeError("Give either --program or --oracle.")
        if options["oracle"] and options["precision"] != "double":
            raise PolicyscopeError("--precision goes with --program.")
        seeds, reading = reporting_seeds(episodes), oracle_options(options)
        task, policy, about = _agent(options, reading) if options["oracle"] else _program(options)
        returns: list[float] = []
        with tqdm(total=episodes, unit=" episodes", leave=False, delay=1) as bar:
            while batch := seeds[len(returns) : len(returns) + EPISODES_PER_UPDATE]:
                played = play(task, policy, batch, options["starts"], threads=options["threads"])
                returns += played.returns.tolist()
                bar.update(len(batch))
        estimate = Estimate.of(np.array(returns))
        result = about | {
            "env": task.env_id,
            "env_kwargs": dict(task.kwargs),
            "episodes": episodes,
            "mean_return": estimate.mean,
            "standard_error": estimate.error,
            "min_return": min(returns),
            "max_return": max(returns),
        }
        if options["json"]:
            self.write_json(result)
            return
        places = decimals_for(max(map(abs, returns)))
        played_by = options["oracle"] or f"{about['formula']}\n{about['tokens']} tokens"
        self.stdout.write(
            f"{played_by}. Return {as_interval(asdict(estimate))} (95% interval) over {episodes} "
            f"episodes of {title(task.env_id, task.kwargs)}, from {min(returns):.{places}f} to "
            f"{max(returns):.{places}f}."
        )


def _program(options: dict[str, Any]) -> tuple[Task, AnyPolicy, dict[str, Any]]:
    from synth_engine.envs.policy import ProgramPolicy
    from synth_engine.envs.task import make_task
    from synth_engine.language.formula import formula
    from synth_engine.language.printing import sexpr
    from synth_engine.language.programs import read_program
    from synth_engine.language.terms import count_tokens
    from webapp.dsls.library import resolve_dsl

    task = make_task(options["env"], options["env_kwargs"])
    dsl = resolve_dsl(owner_account(), options["dsl"], allow_files=True)
    term = read_program(options["program"], task.signature, dsl)
    about = {
        "program": sexpr(term),
        "formula": formula(term, task.signature),
        "tokens": count_tokens(term),
    }
    if options["precision"] == "double":
        return task, ProgramPolicy(task, term, dsl), about
    from synth_engine.export.arithmetic import Arithmetic, ExportedPolicy
    from synth_engine.export.options import Options

    single = Arithmetic(term, task.signature, dsl, Options("float"))
    return task, ExportedPolicy(single, task.inputs), about


def _agent(
    options: dict[str, Any], reading: dict[str, Any]
) -> tuple[Task, AnyPolicy, dict[str, Any]]:
    from synth_engine.api.arguments import Reading, task_and_oracle

    name = options["oracle"]
    task, oracle = task_and_oracle(options["env"], options["env_kwargs"], name, Reading(**reading))
    assert oracle
    return task, oracle, {"oracle": name}
