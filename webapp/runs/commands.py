"""Commands that are about what a server already holds."""

from typing import Any

from django.conf import settings
from django.core.management import CommandError
from django.db import OperationalError

from webapp.commands import ProductCommand
from webapp.database import is_new


class DataCommand(ProductCommand):
    """Where other commands make a new database, this one has been pointed at the wrong place."""

    def execute(self, *args: Any, **options: Any) -> str | None:
        try:
            is_misdirected = is_new()
        except OperationalError as error:
            raise CommandError(f"The database cannot be used: {error}") from error
        if is_misdirected:
            raise CommandError(
                "The database that DATABASE_URL names holds no Policyscope data."
                if settings.DATABASE_URL
                else f"There is no Policyscope data in {settings.DATA_FOLDER}. "
                "Check POLICYSCOPE_HOME, or start `policyscope serve` first."
            )
        return super().execute(*args, **options)
