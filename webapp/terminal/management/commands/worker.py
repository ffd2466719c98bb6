import os
from argparse import SUPPRESS, ArgumentParser
from typing import Any

from synth_engine.errors import PolicyscopeError
from webapp.server.presence import has_local_worker
from webapp.server.supervisor import exit_with_parent
from webapp.terminal.base import ProductCommand


class Command(ProductCommand):
    help = "Work on queued runs. Start as many as you have cores for."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "--check", action="store_true", help="Only check that this machine has a live worker."
        )
        parser.add_argument("--supervised", action="store_true", help=SUPPRESS)

    def handle(self, *args: Any, check: bool, supervised: bool, **options: Any) -> None:
        if check:
            if not has_local_worker():
                raise PolicyscopeError("No worker is alive on this machine.")
            return
        if supervised:
            exit_with_parent()
        # A search fills every core, and pages on the same machine should not wait behind it.
        if hasattr(os, "nice"):
            os.nice(10)

        from webapp.server.worker import WorkerProcess

        WorkerProcess().run()
