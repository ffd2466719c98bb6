from argparse import ArgumentParser
from dataclasses import asdict
from typing import Any

from webapp.accounts.owner import owner_account
from webapp.commands import ProductCommand
from webapp.runs.intervals import as_interval
from webapp.runs.options import add_environment_arguments, add_json_argument

EPISODES_PER_UPDATE = 100


class Command(ProductCommand):
    help = "Play a program in Gymnasium and print its return."

    def add_arguments(self, parser: ArgumentParser) -> None:
        add = parser.add_argument
        add_environment_arguments(parser)
        add("--program", required=True, metavar="TEXT", help="An S-expression or a formula.")
        add("--dsl", default="control", metavar="NAME|FILE", help="Supplies the definitions.")
        add("--starts", choices=["gymnasium", "paper"], default="gymnasium")
        add("--episodes", type=int, default=100, metavar="N", help="By default, 100.")
        add_json_argument(parser)

    def handle(self, *args: Any, episodes: int, **options: Any) -> None:
        import numpy as np
        from tqdm import tqdm

        from synth_engine.envs.episodes import play, reporting_seeds
        from synth_engine.envs.policy import ProgramPolicy
        from synth_engine.envs.task import make_task
        from synth_engine.language.formula import formula
        from synth_engine.language.printing import sexpr
        from synth_engine.language.programs import read_program
        from synth_engine.language.terms import count_tokens
        from synth_engine.records import Estimate
        from webapp.dsls.library import resolve_dsl

        seeds = reporting_seeds(episodes)
        task = make_task(options["env"], options["env_kwargs"])
        dsl = resolve_dsl(owner_account(), options["dsl"], allow_files=True)
        term = read_program(options["program"], task.signature, dsl)
        policy = ProgramPolicy(task, term, dsl)
        returns: list[float] = []
        with tqdm(total=episodes, unit=" episodes", leave=False, delay=1) as bar:
            while batch := seeds[len(returns) : len(returns) + EPISODES_PER_UPDATE]:
                returns += play(task, policy, batch, options["starts"]).returns.tolist()
                bar.update(len(batch))
        estimate = Estimate.of(np.array(returns))
        result: dict[str, Any] = {
            "program": sexpr(term),
            "formula": formula(term, task.signature),
            "tokens": count_tokens(term),
            "episodes": episodes,
            "mean_return": estimate.mean,
            "standard_error": estimate.error,
            "min_return": min(returns),
            "max_return": max(returns),
        }
        if options["json"]:
            self.write_json(result)
        else:
            self.stdout.write(
                f"{result['formula']}\n{result['tokens']} tokens. "
                f"Return {as_interval(asdict(estimate))} (95% interval) over {episodes} episodes, "
                f"from {min(returns):.1f} to {max(returns):.1f}."
            )
