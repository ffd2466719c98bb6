from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from synth_engine.errors import PolicyscopeError
from synth_engine.export import EXPORTS
from webapp.commands import ProductCommand
from webapp.runs.models import Run
from webapp.runs.options import json_object
from webapp.tables.exports import RUN_EXPORTS, choose_entry, export_program


class Command(ProductCommand):
    help = "Export a program as code, LaTeX or a picture, or a run as CSV or JSON."

    def add_arguments(self, parser: ArgumentParser) -> None:
        source = parser.add_mutually_exclusive_group(required=True)
        source.add_argument("run", nargs="?", help="A run's number, or the path of its page.")
        source.add_argument("--env", metavar="ID", help="With --program, in place of a run.")
        parser.add_argument("--env-kwargs", type=json_object, default={}, metavar="JSON")
        parser.add_argument("--format", choices=[*EXPORTS, *RUN_EXPORTS], default="python")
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
        text = from_run(options) if options["run"] else from_environment(options)
        if not options["output"]:
            self.stdout.write(text, ending="")
            return
        try:
            options["output"].write_bytes(text.encode())
        except OSError as error:
            raise PolicyscopeError(f"Cannot write {error.filename}: {error.strerror}.") from None


def from_run(options: dict[str, Any]) -> str:
    number = options["run"].strip("/").removeprefix("runs/")
    run = Run.objects.filter(pk=number).first() if number.isdecimal() else None
    if run is None:
        raise PolicyscopeError(f"There is no run {options['run']}.")
    if options["format"] in RUN_EXPORTS:
        _, write = RUN_EXPORTS[options["format"]]
        return write(run)
    program = (
        options["program"] or choose_entry(run, options["iteration"], options["tokens"]).program
    )
    return export_program(run, program, options["format"])


def from_environment(options: dict[str, Any]) -> str:
    from synth_engine.envs.task import make_task
    from synth_engine.language.programs import read_program

    if options["format"] in RUN_EXPORTS:
        raise PolicyscopeError(f"The format {options['format']} is for a run. Give its number.")
    if not options["program"]:
        raise PolicyscopeError("With --env, give the program to export with --program.")
    signature = make_task(options["env"], options["env_kwargs"]).signature
    term = read_program(options["program"], signature)
    return EXPORTS[options["format"]].render(term, signature, None)
