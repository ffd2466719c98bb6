from argparse import ArgumentParser
from typing import Any

from django.conf import settings

from webapp.accounts.owner import account_named, sign_in_path
from webapp.commands import ProductCommand


class Command(ProductCommand):
    help = "Print a link that signs an account in, and lets it set a new password, for an hour."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--user", metavar="NAME", help="the account (default: the owner's)")
        parser.add_argument("--port", type=int, default=8000, help="the local server's port")

    def handle(self, *, user: str | None, port: int, **options: Any) -> None:
        server = settings.PUBLIC_URL or f"http://127.0.0.1:{port}"
        self.stdout.write(server + sign_in_path(account_named(user)))
