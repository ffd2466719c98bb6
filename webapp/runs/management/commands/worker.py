from argparse import SUPPRESS, ArgumentParser
from typing import Any

from webapp.commands import ProductCommand


class Command(ProductCommand):
    help = "Work on queued runs. Start as many as you have cores for."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--supervised", action="store_true", help=SUPPRESS)

    def handle(self, *args: Any, supervised: bool, **options: Any) -> None:
        from webapp.runs.supervisor import exit_with_parent
        from webapp.runs.worker import WorkerProcess

        if supervised:
            exit_with_parent()
        WorkerProcess().run()
