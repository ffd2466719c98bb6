from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from synth_engine.errors import PolicyscopeError
from webapp.terminal.base import DataCommand, run_named


class Command(DataCommand):
    help = "Save a run, with its oracle, as one file that another server can import."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("run", help="A run's number, or the path of its page.")
        parser.add_argument("file", type=Path)
        parser.add_argument("--notes", action="store_true", help="Include its private notes.")

    def handle(self, *, run: str, file: Path, notes: bool, **options: Any) -> None:
        from webapp.sharing.run_files import export_run

        found = run_named(run)
        try:
            file.write_bytes(export_run(found, notes))
        except OSError as error:
            raise PolicyscopeError(f"{file} cannot be written: {error.strerror}.") from error
        self.stdout.write(f"Saved {found.name} as {file}.")
