from argparse import ArgumentParser
from typing import Any

from synth_engine.choices import field_schemas
from synth_engine.experiments.settings import TITLES, Reproduction, make_reproduction
from webapp.accounts.owner import account_named
from webapp.terminal.base import ProductCommand
from webapp.terminal.options import add_json_argument, add_setting, add_user_argument
from webapp.terminal.summaries import as_text

OPTIONS = {
    name: schema for name, schema in field_schemas(Reproduction).items() if name != "experiment"
}


class Command(ProductCommand):
    help = "Repeat the paper's experiments, leaving their runs and figures in the dashboard."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "experiment",
            nargs="?",
            choices=[*TITLES, "all"],
            default="all",
            help="By default, all.",
        )
        for name, schema in OPTIONS.items():
            add_setting(parser, name, schema)
        add_user_argument(parser)
        add_json_argument(parser)

    def handle(self, *args: Any, **options: Any) -> None:
        from webapp.experiments.reproductions import launch_reproduction
        from webapp.runs.models import Status
        from webapp.terminal.running import run_here

        owner, chosen = account_named(options["user"]), {name: options[name] for name in OPTIONS}
        results = {}
        for name in TITLES if options["experiment"] == "all" else [options["experiment"]]:
            reproduction = make_reproduction(experiment=name, **chosen)
            run = run_here(launch_reproduction(owner, reproduction, here=True))
            results[name] = run.result()
            if not options["json"]:
                self.stdout.write(as_text(run.kind, results[name]))
            if run.status != Status.FINISHED:
                break
        if options["json"]:
            self.write_json(results)
