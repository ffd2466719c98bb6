"""Bringing the database up to date, which every command does first."""

import pkgutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from django.apps import apps
from django.conf import settings
from django.core.management import call_command
from django.db import connection

MIGRATION_LOCK = 0x706F6C69


def prepare_database() -> None:
    if is_new_file() or not is_current():
        with sole_migrator():
            if not is_current():
                call_command("migrate", verbosity=0, interactive=False, skip_checks=True)


def is_new() -> bool:
    return is_new_file() or "runs_run" not in connection.introspection.table_names()


def is_new_file() -> bool:
    """The first connection switches SQLite to WAL, which fails at once if another is doing so."""
    file = Path(connection.settings_dict["NAME"])
    return connection.vendor == "sqlite" and not (file.exists() and file.stat().st_size)


def is_current() -> bool:
    """Compares names alone, as loading the migration graph would slow every command."""
    if "django_migrations" not in connection.introspection.table_names():
        return False
    with connection.cursor() as cursor:
        cursor.execute("SELECT app, name FROM django_migrations")
        applied = set(cursor.fetchall())
    return all(
        (app.label, module.name) in applied
        for app in apps.get_app_configs()
        for module in pkgutil.iter_modules([str(Path(app.path, "migrations"))])
    )


@contextmanager
def sole_migrator() -> Iterator[None]:
    """Makes processes that start together migrate one at a time."""
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute("SELECT pg_advisory_lock(%s)", [MIGRATION_LOCK])
            try:
                yield
            finally:
                cursor.execute("SELECT pg_advisory_unlock(%s)", [MIGRATION_LOCK])
    else:
        from filelock import FileLock

        with FileLock(settings.DATA_FOLDER / "migrate.lock"):
            yield
