from __future__ import annotations

import os
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from synth_engine.errors import PolicyscopeError
from webapp.accounts.owner import account_named
from webapp.terminal.base import ProductCommand
from webapp.terminal.training_options import add_training_arguments, training_settings_from


class Command(ProductCommand):
    help = "Train an oracle with TD3 or PPO, and add the best network to the library."

    def add_arguments(self, parser: ArgumentParser) -> None:
        add_training_arguments(parser)
        parser.add_argument(
            "--output", type=Path, metavar="FILE", help="Also save it here, for --oracle FILE."
        )

    def handle(self, *args: Any, **options: Any) -> None:
        from synth_engine.envs.task import make_task
        from webapp.oracles import library, results
        from webapp.oracles.launching import launch_training
        from webapp.terminal.running import run_here

        owner, output = account_named(options["user"]), options["output"]
        task = make_task(options["env"], options["env_kwargs"])
        settings = training_settings_from(task, options)
        if output and output.exists():
            raise PolicyscopeError(f"{output} already exists. Remove it, or choose another name.")
        if output and not os.access(output.parent, os.W_OK):
            raise PolicyscopeError(f"{output.parent} is not a folder that can be written to.")
        run = run_here(launch_training(owner, task, settings, options["name"], here=True))
        oracle = results.adopt(run)
        if output:
            output.write_bytes(library.file_of(oracle))
        self.show(run, options["json"])
