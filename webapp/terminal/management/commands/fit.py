from __future__ import annotations

import time
from argparse import ArgumentParser
from pathlib import Path
from typing import TYPE_CHECKING, Any

from synth_engine.errors import PolicyscopeError
from synth_engine.files import read_file
from synth_engine.settings import Settings
from webapp.accounts.owner import account_named
from webapp.tables.fitting import SETTINGS, launch_fit
from webapp.terminal.base import ProductCommand
from webapp.terminal.options import (
    add_environment_arguments,
    add_json_argument,
    add_settings_arguments,
    add_user_argument,
    settings_from,
)

if TYPE_CHECKING:
    from synth_engine.tables import Table
    from webapp.runs.models import Run
    from webapp.tables.fitting import Origin


class Command(ProductCommand):
    help = "Find short programs that predict columns of a CSV file or workbook from the others."

    def add_arguments(self, parser: ArgumentParser) -> None:
        add = parser.add_argument
        add("file", type=Path, metavar="FILE")
        add(
            "--target",
            action="append",
            required=True,
            metavar="COLUMN",
            help="The column to predict. May be repeated.",
        )
        add("--kind", choices=["number", "boolean", "category"], help="How to read the target.")
        add("--ignore", action="append", default=[], metavar="COLUMN", help="May be repeated.")
        add("--decimal", choices=["point", "comma"], help="Where the numbers do not show it.")
        add("--sheet", metavar="NAME", help="A workbook's sheet. By default, the first table.")
        add("--episode", metavar="COLUMN", help="In a log, the column that tells episodes apart.")
        add_environment_arguments(parser, required=False)
        add("--predictions", type=Path, metavar="FILE", help="Write the rows with predictions.")
        add("--dsl", default="control", metavar="NAME|FILE", help="By default, control.")
        add("--name", default="", help="What the dashboard calls the run.")
        add_user_argument(parser)
        add_json_argument(parser)
        add_settings_arguments(parser, *SETTINGS)

    def execute(self, *args: Any, **options: Any) -> str | None:
        self.started = time.monotonic()
        return super().execute(*args, **options)

    def handle(self, *args: Any, **options: Any) -> None:
        from webapp.dsls.library import resolve_dsl
        from webapp.terminal.running import run_here

        owner, settings = account_named(options["user"]), settings_from(options)
        dsl = resolve_dsl(owner, options["dsl"], allow_files=True)
        path, output = options["file"], options["predictions"]
        if output:
            check_output(output, path)
        table, origin = read(options)
        settings = less_time(settings, time.monotonic() - self.started)
        run = launch_fit(owner, table, path.name, dsl, settings, options["name"], True, origin)
        self.stderr.write("\n".join(introduction(table)), style_func=str)
        # The run has its own copy of the rows.
        del table
        result = self.show(run_here(run), options["json"])
        if output:
            save_predictions(run, result["front"][result["recommended"]]["program"], output, path)


def read(options: dict[str, Any]) -> tuple[Table, Origin]:
    from synth_engine.tables import make_table, read_sheet
    from webapp.tables.fitting import Origin
    from webapp.tables.predictions import digest_of

    task = None
    if options["env"]:
        from synth_engine.envs.task import make_task

        task = make_task(options["env"], options["env_kwargs"])
    elif options["env_kwargs"]:
        raise PolicyscopeError("--env-kwargs and --wrapper go with --env.")
    data, name = read_file(options["file"]), options["file"].name
    sheet = read_sheet(data, name, decimal=options["decimal"], sheet=options["sheet"])
    choices = {choice: options[choice] for choice in ("target", "kind", "ignore", "episode")}
    origin = Origin(digest_of(data), options["sheet"], sheet.decimal_mark)
    return make_table(sheet, task=task, **choices), origin


def introduction(table: Table) -> list[str]:
    output, episodes = table.signature.output, table.episode_count
    size = f"{len(table.fitted):,} rows" + (f" in {episodes:,} episodes" if episodes else "")
    if table.task:
        target = f"{table.target} is the action of {table.task.env_id}."
    elif output.width > 1:
        target = f"The targets {table.target} are numbers."
    else:
        other = " --kind number reads it as an amount." if output.is_numbered else ""
        target = f"The target {table.target} is a {output.kind}.{other}"
    left_out = (f"Left out {name}: {reason}." for name, reason in table.left_out)
    return [f"{size}. {target}", *left_out, *table.notes]


def check_output(output: Path, source: Path) -> None:
    """Before the search, whose time a mistyped path would waste."""
    if output.exists() and source.exists() and output.samefile(source):
        raise PolicyscopeError(f"--predictions would replace {source.name}. Name another file.")
    if output.is_dir() or not output.parent.is_dir():
        raise PolicyscopeError(f"Cannot write {output}: name a file in a folder that exists.")


def save_predictions(run: Run, program: str, output: Path, source: Path) -> None:
    from webapp.tables.predictions import write_predictions

    # A pipe cannot be read again.
    data = read_file(source) if source.is_file() else None
    try:
        with output.open("wb") as file:
            write_predictions(run, program, file, data)
    except OSError as error:
        raise PolicyscopeError(f"Cannot write {output}: {error.strerror}.") from None


def less_time(settings: Settings, spent: float) -> Settings:
    """Reading the file counts against the time limit, but leaves the search at least half."""
    if settings.seconds is None:
        return settings
    left = max(settings.seconds - round(spent, 1), settings.seconds / 2)
    return settings.model_copy(update={"seconds": left})
