import time
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from synth_engine.settings import Settings
from webapp.accounts.owner import account_named
from webapp.commands import ProductCommand
from webapp.runs.options import (
    add_json_argument,
    add_settings_arguments,
    add_user_argument,
    settings_from,
)
from webapp.tables.fitting import SETTINGS, launch_fit


class Command(ProductCommand):
    help = "Find short programs that predict one column of a CSV or TSV file from the others."

    def add_arguments(self, parser: ArgumentParser) -> None:
        add = parser.add_argument
        add("file", type=Path, metavar="FILE")
        add("--target", required=True, metavar="COLUMN", help="The column to predict.")
        add("--kind", choices=["number", "boolean", "category"], help="How to read the target.")
        add("--ignore", action="append", default=[], metavar="COLUMN", help="May be repeated.")
        add("--decimal", choices=["point", "comma"], help="Where the numbers do not show it.")
        add("--dsl", default="control", metavar="NAME|FILE", help="By default, control.")
        add("--name", default="", help="What the dashboard calls the run.")
        add_user_argument(parser)
        add_json_argument(parser)
        add_settings_arguments(parser, *SETTINGS)

    def execute(self, *args: Any, **options: Any) -> str | None:
        self.started = time.monotonic()
        return super().execute(*args, **options)

    def handle(self, *args: Any, **options: Any) -> None:
        from synth_engine.tables import read_table
        from webapp.dsls.library import resolve_dsl
        from webapp.runs.terminal import run_here
        from webapp.tables.exports import describe_search

        owner, settings = account_named(options["user"]), settings_from(options)
        dsl = resolve_dsl(owner, options["dsl"], allow_files=True)
        reading = {name: options[name] for name in ("kind", "ignore", "decimal")}
        table = read_table(options["file"], options["target"], **reading)
        kind, left_out = table.signature.output.kind, dict(table.left_out)
        settings = less_time(settings, time.monotonic() - self.started)
        run = launch_fit(owner, table, options["file"].name, dsl, settings, options["name"], True)
        notes = [f"{len(table.targets):,} rows. The target {table.target} is a {kind}."]
        notes += [f"Left out {name}: {reason}." for name, reason in left_out.items()]
        self.stderr.write("\n".join(notes), style_func=str)
        # The run has its own copy of the rows.
        del table
        result = describe_search(run_here(run)) | {"kind": kind, "left_out": left_out}
        if options["json"]:
            self.write_json(result)
        else:
            self.stdout.write(as_table(result))


def less_time(settings: Settings, spent: float) -> Settings:
    """Reading the file counts against the time limit, but leaves the search at least half."""
    if settings.seconds is None:
        return settings
    left = max(settings.seconds - round(spent, 1), settings.seconds / 2)
    return settings.model_copy(update={"seconds": left})


def as_table(result: dict[str, Any]) -> str:
    lines = ["  tokens      error fidelity  program"]
    for index, entry in enumerate(result["front"]):
        mark = "*" if index == result["recommended"] else " "
        figures = f"{entry['tokens']:6} {entry['loss']:10.4g} {entry['fidelity']:8.3f}"
        lines.append(f"{mark} {figures}  {entry['formula']}")
    lines += [
        "",
        f"Recommended (*): {result['front'][result['recommended']]['program']}",
        f"Run {result['id']} {result['status']}: {result['message']}",
        f"With `policyscope serve` running, it is at {result['path']}",
    ]
    return "\n".join(lines)
