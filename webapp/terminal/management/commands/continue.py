from argparse import ArgumentParser
from typing import Any

from synth_engine.errors import PolicyscopeError
from webapp.terminal.base import DataCommand, run_named
from webapp.terminal.options import add_json_argument


class Command(DataCommand):
    help = "Go on with a run from its last iteration, and print its result."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("run", help="A run's number, or the path of its page.")
        parser.add_argument(
            "--iterations",
            type=int,
            metavar="N",
            help="How many more. By default those that it had left, or as many again.",
        )
        add_json_argument(parser)

    def handle(self, *args: Any, **options: Any) -> None:
        from webapp.runs.launching import continue_run
        from webapp.runs.queue import recover_expired
        from webapp.terminal.running import run_here

        # With no server running, nothing else notices that the run's command was killed.
        recover_expired()
        run = run_named(options["run"])
        if run.kind == "check":
            raise PolicyscopeError(f"Run {run.pk} only checks another. Use `verify` instead.")
        continue_run(run, options["iterations"], here=True)
        run_here(run)
        if run.kind == "train":
            from webapp.oracles.results import adopt

            adopt(run)
        self.show(run, options["json"])
