from __future__ import annotations

from argparse import ArgumentParser
from pathlib import Path
from typing import TYPE_CHECKING, Any

from synth_engine.errors import PolicyscopeError
from synth_engine.settings import PRESETS, make_settings
from webapp.accounts.owner import account_named
from webapp.terminal import summaries
from webapp.terminal.base import ProductCommand
from webapp.terminal.options import add_json_argument, add_user_argument, json_object

if TYPE_CHECKING:
    from synth_engine.settings import Settings
    from webapp.mdps.solves import Source
    from webapp.runs.models import Run

METHODS = ("modified", "policy", "linear", "value")
FILE_OPTIONS = ("decimal", "ignore", "sheet")
TILE_OPTIONS = {
    "length": (int, "How many tiles there are."),
    "goal": (int, "The terminal tile, counted from 0. By default, the middle one."),
    "slip": (float, "The chance that a move goes the wrong way."),
    "move_reward": (float, "What each move earns."),
    "goal_reward": (float, "What the goal is worth."),
}


class Command(ProductCommand):
    help = "Find the optimal policy of an MDP."

    def add_arguments(self, parser: ArgumentParser) -> None:
        add = parser.add_argument
        add("mdp", metavar="ENV_ID|NAME|FILE", help="An environment, five-tiles, or a file.")
        add("--gamma", type=float, metavar="G", help="The discount, from 0 to 1.")
        add("--method", choices=METHODS, help="By default, modified policy iteration.")
        add("--beside", choices=METHODS, help="A second method, shown side by side on the page.")
        add("--tolerance", type=float, metavar="X", help="The smallest change that counts.")
        add("--max-sweeps", type=int, metavar="N", help="Give up after this many.")
        add("--env-kwargs", type=json_object, default={}, metavar="JSON", help="Its arguments.")
        add("--resolution", type=int, metavar="N", help="A grid's cells along each variable.")
        add("--decimal", choices=("point", "comma"), help="A file's decimal mark.")
        add("--sheet", metavar="NAME", help="A workbook's sheet. By default, the first table.")
        add("--ignore", action="append", default=[], metavar="COLUMN", help="May be repeated.")
        add("--name", default="", help="What the dashboard calls the run.")
        add_user_argument(parser)
        add_json_argument(parser)
        add = parser.add_argument_group("five-tiles").add_argument
        for name, (kind, text) in TILE_OPTIONS.items():
            add("--" + name.replace("_", "-"), type=kind, metavar="N", help=text)
        add = parser.add_argument_group("from the solution to a program").add_argument
        add("--extract", action="store_true", help="Go on to extract a program from the solution.")
        add("--preset", choices=list(PRESETS), default="default")
        add("--dsl", default="control", metavar="NAME|FILE")
        add("--max-tokens", type=int, metavar="N")
        add("--seed", type=int, metavar="N")

    def handle(self, *args: Any, **options: Any) -> None:
        from webapp.mdps import report
        from webapp.mdps.solves import launch_solve
        from webapp.terminal.running import run_here

        search = make_settings(
            options["preset"], max_tokens=options["max_tokens"], seed=options["seed"]
        )
        names = ("gamma", "method", "tolerance", "max_sweeps", "beside", "name")
        choices = {name: options[name] for name in names}
        owner = account_named(options["user"])
        run = run_here(launch_solve(owner, read_source(options), here=True, **choices))
        result = run.result()
        if not options["json"]:
            self.stdout.write(report.as_text(result))
        if options["extract"]:
            result["extraction"] = extract_from(run, options["dsl"], search).result()
            if not options["json"]:
                self.stdout.write("\n" + summaries.as_table(result["extraction"]))
        if options["json"]:
            self.write_json(result)


def read_source(options: dict[str, Any]) -> Source:
    from webapp.forms.files import FILE_TYPES
    from webapp.mdps.solves import Source

    given = options["mdp"]
    world = {name: options[name] for name in TILE_OPTIONS if options[name] is not None}
    if world and given.strip().lower() != "five-tiles":
        raise PolicyscopeError(f"--{next(iter(world)).replace('_', '-')} is only for five-tiles.")
    path = Path(given).expanduser()
    if not path.is_file() and path.suffix.lower() not in FILE_TYPES.split(","):
        if unused := [name for name in FILE_OPTIONS if options[name]]:
            raise PolicyscopeError(f"--{unused[0]} is only for a file.")
        return Source(given, options["env_kwargs"] | world, options["resolution"])
    if options["env_kwargs"] or options["resolution"]:
        raise PolicyscopeError("A file takes neither --env-kwargs nor --resolution.")
    from synth_engine.files import read_file
    from synth_engine.mdp.reading import read_transitions

    reading = {name: options[name] for name in FILE_OPTIONS}
    return Source(path.name, table=read_transitions(read_file(path), path.name, **reading))


def extract_from(run: Run, dsl_name: str, settings: Settings) -> Run:
    from webapp.dsls.library import resolve_dsl
    from webapp.extractions.launching import launch_extraction
    from webapp.oracles.library import COMMAND_STEPS
    from webapp.oracles.results import adopt
    from webapp.terminal.running import run_here

    dsl, oracle = resolve_dsl(run.owner, dsl_name, allow_files=True), adopt(run, COMMAND_STEPS)
    data = bytes(oracle.data)
    [extraction] = launch_extraction(
        run.owner, oracle.task(), data, oracle.name, dsl, settings, here=True
    )
    return run_here(extraction)
