"""The entry point of every command."""

import os
import sys
from importlib import import_module

from synth_engine import __version__

BLAS_THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")
INTERRUPTED = 130


def main() -> None:
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "webapp.settings")
    # The search has its own threads. BLAS's would only spin beside them on such small matrices.
    for variable in BLAS_THREAD_VARIABLES:
        os.environ.setdefault(variable, "1")
    if sys.argv[1:] == ["--version"]:
        print(__version__)
        return

    import django
    from django.core.exceptions import ImproperlyConfigured
    from django.core.management import execute_from_command_line

    try:
        django.setup()
        if sys.argv[1:] in ([], ["-h"], ["--help"]):
            print(overview(os.path.basename(sys.argv[0])))
        else:
            execute_from_command_line(sys.argv)
    except ImproperlyConfigured as error:
        sys.exit(str(error))
    except KeyboardInterrupt:
        sys.exit(INTERRUPTED)


def overview(program: str) -> str:
    from django.core.management import get_commands

    lines = [f"usage: {program} COMMAND [--help]", ""]
    for name, app in sorted(get_commands().items()):
        if app.startswith("webapp."):
            summary = import_module(f"{app}.management.commands.{name}").Command.help
            lines.append(f"  {name:10} {summary}")
    return "\n".join([*lines, "", f"`{program} help` also lists Django's own commands."])
