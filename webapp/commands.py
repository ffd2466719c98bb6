"""What all of Policyscope's commands share."""

import json
from typing import Any

from django.core.management import BaseCommand, CommandError
from django.db import OperationalError

from synth_engine.errors import PolicyscopeError
from webapp.database import prepare_database


class ProductCommand(BaseCommand):
    """Prepares the database, and reports bad input as one message with no traceback."""

    # The checks import every view.
    requires_system_checks = []
    suppressed_base_arguments = {
        "--version",
        "--verbosity",
        "--settings",
        "--pythonpath",
        "--traceback",
        "--no-color",
        "--force-color",
    }

    def execute(self, *args: Any, **options: Any) -> str | None:
        try:
            prepare_database()
            return super().execute(*args, **options)
        except PolicyscopeError as error:
            raise CommandError(error) from error
        except OperationalError as error:
            raise CommandError(f"The database cannot be used: {error}") from error

    def write_json(self, result: dict[str, Any]) -> None:
        self.stdout.write(json.dumps(result, allow_nan=False))
