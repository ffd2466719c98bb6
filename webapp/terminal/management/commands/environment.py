from __future__ import annotations

from argparse import ArgumentParser
from typing import Any

from webapp.environments import wording
from webapp.runs.environments import title
from webapp.terminal.base import ProductCommand
from webapp.terminal.options import add_environment_options, add_json_argument


class Command(ProductCommand):
    help = "Show an environment's variables, parameters and speed, and whether it compiles."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("env", metavar="ID", help="A Gymnasium environment.")
        add_environment_options(parser)
        add_json_argument(parser)

    def handle(self, *args: Any, **options: Any) -> None:
        from synth_engine.envs.task import make_task
        from synth_engine.rollout.describing import describe

        told = describe(task := make_task(options["env"], options["env_kwargs"]))
        if options["json"]:
            self.write_json(told)
            return
        sections = {title(task.env_id, task.kwargs): wording.facts(told)} | wording.tables(told)
        self.stdout.write("\n\n".join(_section(*each) for each in sections.items()))


def _section(heading: str, rows: list[wording.Row]) -> str:
    width = max(len(name) for name, _ in rows)
    return "\n".join([heading, *(f"  {name:{width}}  {text}" for name, text in rows)])
