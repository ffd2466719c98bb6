from argparse import ArgumentParser
from typing import Any

from synth_engine.errors import PolicyscopeError
from webapp.accounts.owner import OWNER_NAME, account_named
from webapp.runs.launching import stop
from webapp.runs.models import ACTIVE, Run
from webapp.terminal.base import DataCommand


class Command(DataCommand):
    help = "Shut an account out and stop its runs. Nothing is deleted."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("name", help="the account")
        parser.add_argument("--undo", action="store_true", help="let the account in again")

    def handle(self, *, name: str, undo: bool, **options: Any) -> None:
        user = account_named(name, even_deactivated=True)
        if user.username == OWNER_NAME:
            raise PolicyscopeError("The owner's account is always active.")
        user.is_active = undo
        user.save(update_fields=["is_active"])
        if undo:
            self.stdout.write(f"{user.username} is active again.")
            return
        for run in Run.objects.filter(owner=user, status__in=ACTIVE):
            stop(run)
        self.stdout.write(f"{user.username} is deactivated, with their API tokens and share links.")
