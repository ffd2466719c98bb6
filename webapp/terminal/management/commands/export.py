from argparse import ArgumentParser
from dataclasses import replace
from pathlib import Path
from typing import Any

from synth_engine.errors import PolicyscopeError
from synth_engine.export import FORMATS
from synth_engine.export.options import PRECISIONS, Options, Provenance
from webapp.exports.writing import RUN_EXPORTS, export_program
from webapp.runs.programs import choose_entry
from webapp.terminal.base import ProductCommand, run_named
from webapp.terminal.options import add_environment_options


class Command(ProductCommand):
    help = "Export a program as code, LaTeX or a picture, or a run as CSV or JSON."

    def add_arguments(self, parser: ArgumentParser) -> None:
        source = parser.add_mutually_exclusive_group(required=True)
        source.add_argument("run", nargs="?", help="A run's number, or the path of its page.")
        source.add_argument("--env", metavar="ID", help="With --program, in place of a run.")
        add_environment_options(parser)
        parser.add_argument("--dsl", metavar="NAME|FILE", help="With --env: definitions and units.")
        parser.add_argument(
            "--format",
            choices=[*FORMATS, *RUN_EXPORTS],
            help="By default python, or c with --precision. header and vectors go with c.",
        )
        parser.add_argument("--precision", choices=PRECISIONS, help="Of C. By default, double.")
        parser.add_argument("--function", default="", metavar="NAME", help="The function's name.")
        parser.add_argument(
            "--on-nan",
            default="",
            metavar="ACTION",
            help="The action when a reading is NaN: a choice, or numbers. By default, the nearest "
            "to 0.",
        )
        parser.add_argument("--program", metavar="TEXT", help="Export this program.")
        parser.add_argument("--iteration", type=int, metavar="N", help="By default, the last.")
        parser.add_argument(
            "--tokens",
            type=int,
            metavar="N",
            help="The best program within this size. By default, the recommended one.",
        )
        parser.add_argument("--output", type=Path, metavar="FILE", help="By default, stdout.")

    def handle(self, *args: Any, **options: Any) -> None:
        options["format"] = options["format"] or ("c" if options["precision"] else "python")
        chosen = Options(options["precision"] or "double", options["function"], options["on_nan"])
        text = from_run(options, chosen) if options["run"] else from_environment(options, chosen)
        if not options["output"]:
            self.stdout.write(text, ending="")
            return
        try:
            options["output"].write_bytes(text.encode())
        except OSError as error:
            raise PolicyscopeError(f"Cannot write {error.filename}: {error.strerror}.") from None


def from_run(options: dict[str, Any], chosen: Options) -> str:
    if options["dsl"] or options["env_kwargs"]:
        raise PolicyscopeError("A run has its own DSL and environment. Those options need --env.")
    run = run_named(options["run"])
    if options["format"] in RUN_EXPORTS:
        _, write = RUN_EXPORTS[options["format"]]
        return write(run)
    program = (
        options["program"] or choose_entry(run, options["iteration"], options["tokens"]).program
    )
    return export_program(run, program, options["format"], chosen)


def from_environment(options: dict[str, Any], chosen: Options) -> str:
    from synth_engine.envs.task import make_task
    from synth_engine.language.programs import read_program
    from webapp.accounts.owner import owner_account
    from webapp.dsls.library import resolve_dsl
    from webapp.runs.environments import title

    if options["format"] in RUN_EXPORTS:
        raise PolicyscopeError(f"The format {options['format']} is for a run. Give its number.")
    if not options["program"]:
        raise PolicyscopeError("With --env, give the program to export with --program.")
    task = make_task(options["env"], options["env_kwargs"])
    dsl = resolve_dsl(owner_account(), options["dsl"], allow_files=True) if options["dsl"] else None
    term = read_program(options["program"], task.signature, dsl)
    chosen = replace(chosen, provenance=Provenance(environment=title(task.env_id, task.kwargs)))
    return FORMATS[options["format"]].render(term, task.signature, dsl, chosen)
