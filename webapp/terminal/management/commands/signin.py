from argparse import ArgumentParser
from typing import Any

from django.conf import settings

from webapp.accounts.owner import account_named, sign_in_path
from webapp.terminal.base import DataCommand


class Command(DataCommand):
    help = "Print a link that signs an account in, and lets it set a new password, for an hour."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--user", metavar="NAME", help="the account (default: the owner's)")
        parser.add_argument("--port", type=int, help="the local server's port (default: its own)")

    def handle(self, *, user: str | None, port: int | None, **options: Any) -> None:
        server = settings.PUBLIC_URL or local_address(port)
        self.stdout.write(server + sign_in_path(account_named(user)))


def local_address(port: int | None) -> str:
    if port is None and settings.ADDRESS_FILE.exists():
        return str(settings.ADDRESS_FILE.read_text())
    return f"http://127.0.0.1:{port or 8000}"
