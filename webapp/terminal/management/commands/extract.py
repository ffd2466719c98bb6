from __future__ import annotations

from argparse import ArgumentParser
from typing import TYPE_CHECKING, Any

from synth_engine.errors import PolicyscopeError
from webapp.accounts.owner import account_named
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
from webapp.terminal.summaries import as_table, describe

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
        add("--name", default="", help="What the dashboard calls the run.")
        add_user_argument(parser)
        add_json_argument(parser)
        add_settings_arguments(parser)

    def handle(self, *args: Any, **options: Any) -> None:
        from webapp.dsls.library import resolve_dsl
        from webapp.extractions.launching import launch_extraction
        from webapp.terminal.running import run_here

        owner, settings = account_named(options["user"]), settings_from(options)
        dsl = resolve_dsl(owner, options["dsl"], allow_files=True)
        task, stored, name = self.subject(owner, options)
        [run] = launch_extraction(
            owner, task, stored, name, dsl, settings, options["name"], here=True
        )
        result = describe(run_here(run))
        if not options["json"]:
            self.stdout.write(as_table(result))
            return
        self.write_json(result)
        if result["shortfall"]:
            self.stderr.write(result["shortfall"], style_func=str)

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
