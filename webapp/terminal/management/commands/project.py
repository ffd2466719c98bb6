from __future__ import annotations

from argparse import ArgumentParser
from typing import Any

from synth_engine.settings import make_settings
from synth_engine.training.settings import ROUNDS, UPDATES
from webapp.accounts.owner import account_named
from webapp.oracles.launching import PROJECTION_SETTINGS, launch_projection
from webapp.terminal.base import ProductCommand
from webapp.terminal.options import add_settings_arguments
from webapp.terminal.training_options import add_training_arguments, training_settings_from


class Command(ProductCommand):
    help = "Imitation-projection: train a network, and project it onto a program after each update."

    def add_arguments(self, parser: ArgumentParser) -> None:
        add = parser.add_argument
        add_training_arguments(parser, without=("validation_episodes",))
        parser.set_defaults(iterations=UPDATES)
        add("--rounds", type=int, default=ROUNDS, metavar="N", help="Of search per projection.")
        add("--from-scratch", action="store_true", help="Do not start from the previous program.")
        add("--dsl", default="control", metavar="NAME|FILE", help="By default, control.")
        add_settings_arguments(parser, *PROJECTION_SETTINGS)

    def handle(self, *args: Any, **options: Any) -> None:
        from synth_engine.envs.task import make_task
        from webapp.dsls.library import resolve_dsl
        from webapp.terminal.running import run_here

        owner = account_named(options["user"])
        task = make_task(options["env"], options["env_kwargs"])
        chosen = {name: options[name] for name in PROJECTION_SETTINGS}
        run = launch_projection(
            owner,
            task,
            resolve_dsl(owner, options["dsl"], allow_files=True),
            training_settings_from(task, options),
            make_settings(options["preset"], iterations=options["rounds"], **chosen),
            not options["from_scratch"],
            options["name"],
            here=True,
        )
        self.show(run_here(run), options["json"])
