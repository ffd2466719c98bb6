from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from webapp.accounts.owner import account_named
from webapp.terminal.base import ProductCommand
from webapp.terminal.options import add_user_argument


class Command(ProductCommand):
    help = "Add a run from a file that export_run or a run's page saved."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path)
        add_user_argument(parser)

    def handle(self, *, file: Path, user: str | None, **options: Any) -> None:
        from synth_engine.files import read_file
        from webapp.sharing.run_files import import_run

        run = import_run(account_named(user), read_file(file), file.name)
        self.stdout.write(f"Imported {run.name}. It is at {run.get_absolute_url()}")
