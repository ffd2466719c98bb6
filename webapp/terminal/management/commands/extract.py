from __future__ import annotations

import uuid
from argparse import ArgumentParser
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from synth_engine.errors import PolicyscopeError
from synth_engine.settings import Settings
from webapp.accounts.owner import account_named
from webapp.runs.models import Run, Status
from webapp.terminal.base import ProductCommand
from webapp.terminal.options import (
    add_environment_arguments,
    add_json_argument,
    add_oracle_arguments,
    add_settings_arguments,
    add_user_argument,
    oracle_options,
    settings_from,
)

if TYPE_CHECKING:
    from django.contrib.auth.models import User

    from synth_engine.envs.task import Task


class Command(ProductCommand):
    help = "Turn an oracle into a short program."

    def add_arguments(self, parser: ArgumentParser) -> None:
        add = parser.add_argument
        add_environment_arguments(parser, required=False)
        add_oracle_arguments(parser, "`--goal return` needs none.")
        add("--dsl", default="control", metavar="NAME|FILE", help="By default, control.")
        add("--seeds", type=int, metavar="N", help="One run for each of N seeds, from --seed up.")
        add("--name", default="", help="What the dashboard calls the run.")
        add_user_argument(parser)
        add_json_argument(parser)
        add_settings_arguments(parser)

    def handle(self, *args: Any, **options: Any) -> None:
        from webapp.dsls.library import resolve_dsl
        from webapp.extractions.launching import launch_extraction, with_seeds
        from webapp.terminal.running import NoResult, headline, run_here

        owner, settings = account_named(options["user"]), settings_from(options)
        dsl = resolve_dsl(owner, options["dsl"], allow_files=True)
        task, stored, name = self.subject(owner, options)

        def extract(settings: Settings, group: uuid.UUID | None = None) -> Run:
            [run] = launch_extraction(
                owner, task, stored, name, dsl, settings, options["name"], here=True, group=group
            )
            return run_here(run)

        if options["seeds"] is None:
            self.show(extract(settings), options["json"])
            return
        group, runs = uuid.uuid4(), []
        # One at a time, since nothing would renew the lease of a run that waited its turn here.
        for seeded in with_seeds(settings, options["seeds"]):
            try:
                runs.append(extract(seeded, group))
            except NoResult:
                if not runs:
                    raise
                break
            self.stderr.write(f"Seed {seeded.seed}: {headline(runs[-1])}", style_func=str)
            if runs[-1].status == Status.STOPPED:
                break
        self.show_seeds(runs, options["json"])

    def show_seeds(self, runs: list[Run], as_json: bool) -> None:
        from webapp.dashboard.seeds import spreads
        from webapp.terminal.summaries import seeds_as_table

        result = {
            "group": str(runs[0].group),
            "path": f"/?group={runs[0].group}",
            "summary": {name: asdict(spread) for name, spread in spreads(runs).items()},
            "runs": [run.result() for run in runs],
        }
        if as_json:
            self.write_json(result)
        else:
            self.stdout.write(seeds_as_table(result))

    def subject(self, owner: User, options: dict[str, Any]) -> tuple[Task, bytes | None, str]:
        """The task, and the oracle's stored form and name."""
        from synth_engine.envs.task import make_task
        from webapp.oracles.library import oracle_from

        env, kwargs, reading = options["env"], options["env_kwargs"], oracle_options(options)
        if options["oracle"]:
            oracle = oracle_from(owner, options["oracle"], env, kwargs, **reading)
            self.stderr.write(oracle.summary, style_func=str)
            return oracle.task(), bytes(oracle.data), oracle.name
        if not env:
            raise PolicyscopeError("Give --oracle or, with --goal return, at least --env.")
        return make_task(env, kwargs), None, ""
