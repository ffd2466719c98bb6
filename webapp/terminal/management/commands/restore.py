from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from webapp.sharing.backup import restore
from webapp.terminal.base import ProductCommand


class Command(ProductCommand):
    help = "Load a backup into a new data folder or an empty database."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path)

    def handle(self, *, file: Path, **options: Any) -> None:
        restore(file)
        self.stdout.write(f"Restored {file}.")
