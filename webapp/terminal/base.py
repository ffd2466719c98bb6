"""What all of Policyscope's commands share."""

import json
import sys
from contextlib import nullcontext, redirect_stdout
from typing import Any

from django.conf import settings
from django.core.management import BaseCommand, CommandError, CommandParser
from django.db import OperationalError

from synth_engine.envs.modules import add_modules
from synth_engine.errors import PolicyscopeError
from webapp.database import is_new, prepare_database
from webapp.runs.models import Run


class ProductCommand(BaseCommand):
    """Prepares the database, and reports bad input as one message with no traceback."""

    # The checks import every view.
    requires_system_checks = []
    suppressed_base_arguments = {
        "--version",
        "--verbosity",
        "--settings",
        "--pythonpath",
        "--traceback",
        "--no-color",
        "--force-color",
    }

    def create_parser(self, prog_name: str, subcommand: str, **kwargs: Any) -> CommandParser:
        parser = super().create_parser(prog_name, subcommand, **kwargs)
        parser.add_argument(
            "--env-module",
            action="append",
            default=[],
            metavar="FILE|MODULE",
            help="A .py file or a module with environments of your own. May be repeated.",
        )
        return parser

    def run_from_argv(self, argv: list[str]) -> None:
        super().run_from_argv(argv[:2] + _joined(argv[2:], self.create_parser(*argv[:2])))

    def execute(self, *args: Any, **options: Any) -> str | None:
        try:
            add_modules(options.get("env_module", ()))
            prepare_database()
            # What an environment prints must not get into the result, which goes to `self.stdout`.
            with redirect_stdout(sys.stderr) if options.get("json") else nullcontext():
                return super().execute(*args, **options)
        except PolicyscopeError as error:
            raise CommandError(error) from error
        except OperationalError as error:
            raise CommandError(f"The database cannot be used: {error}") from error

    def show(self, run: Run, as_json: bool) -> dict[str, Any]:
        """Print the run's result, and give it."""
        from webapp.terminal.summaries import as_text

        result = run.result()
        if not as_json:
            self.stdout.write(as_text(run.kind, result))
            return result
        self.write_json(result)
        if result.get("shortfall"):
            self.stderr.write(result["shortfall"], style_func=str)
        return result

    def write_json(self, result: dict[str, Any]) -> None:
        self.stdout.write(json.dumps(result, allow_nan=False))


def run_named(text: str) -> Run:
    """By its number, or the path of its page."""
    number = text.strip("/").removeprefix("runs/")
    runs = Run.objects.filter(owner__is_active=True)
    if not (run := number.isdecimal() and runs.filter(pk=number).first()):
        raise PolicyscopeError(f"There is no run {text}.")
    return run


def _joined(arguments: list[str], parser: CommandParser) -> list[str]:
    """argparse would take a value such as `-6*sin_theta` for an option, unless `=` joins them."""
    options, joined = parser._option_string_actions, [""]
    for argument in arguments:
        wants_value = joined[-1] in options and options[joined[-1]].nargs is None
        is_negative = argument.startswith("-") and not argument.startswith("--")
        if wants_value and is_negative and argument not in options:
            joined[-1] += f"={argument}"
        else:
            joined.append(argument)
    return joined[1:]


class DataCommand(ProductCommand):
    """Where other commands make a new database, this one has been pointed at the wrong place."""

    def execute(self, *args: Any, **options: Any) -> str | None:
        try:
            is_misdirected = is_new()
        except OperationalError as error:
            raise CommandError(f"The database cannot be used: {error}") from error
        if is_misdirected:
            raise CommandError(
                "The database that DATABASE_URL names holds no Policyscope data."
                if settings.DATABASE_URL
                else f"There is no Policyscope data in {settings.DATA_FOLDER}. "
                "Check POLICYSCOPE_HOME, or start `policyscope serve` first."
            )
        return super().execute(*args, **options)
