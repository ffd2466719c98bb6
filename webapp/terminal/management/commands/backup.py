from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from webapp.sharing.backup import back_up
from webapp.terminal.base import DataCommand


class Command(DataCommand):
    help = "Write every account, oracle, DSL and run to one file. The server can keep running."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path)

    def handle(self, *, file: Path, **options: Any) -> None:
        back_up(file)
        self.stdout.write(f"Backed up to {file}.")
