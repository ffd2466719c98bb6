"""The entry point of every command."""

import ast
import atexit
import gc
import io
import os
import select
import sys
from pathlib import Path

from synth_engine import __version__

BLAS_THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")
INTERRUPTED, OUTPUT_CLOSED = 130, 141


def main() -> None:
    try:
        try:
            _run()
        finally:
            print(end="", flush=True)
    except BrokenPipeError:
        if not _reader_has_left():
            raise
        # Python flushes once more as it exits, and would complain.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(OUTPUT_CLOSED)


def _reader_has_left() -> bool:
    """As `head` does. Any other broken pipe is a fault, and must show."""
    output = select.poll()
    output.register(sys.stdout, select.POLLERR | select.POLLHUP)
    return bool(output.poll(0))


def _run() -> None:
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "webapp.settings")
    # The search has its own threads. BLAS's would only spin beside them on such small matrices.
    for variable in BLAS_THREAD_VARIABLES:
        os.environ.setdefault(variable, "1")
    # Programs and exports hold θ and ±, which a pipe's own encoding may lack.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    if sys.argv[1:] == ["--version"]:
        print(__version__)
        return
    if sys.argv[1:] in ([], ["-h"], ["--help"]):
        print(overview(Path(sys.argv[0]).name))
        return

    # Imports make many objects and little garbage. Scanning them, as they load and again at exit,
    # took a fifth of a short command's time.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)

    from webapp.runs.guardian import guard

    guard(*sys.argv[1:])

    import django
    from django.core.exceptions import ImproperlyConfigured
    from django.core.management import execute_from_command_line

    try:
        django.setup()
        execute_from_command_line(sys.argv)
    except ImproperlyConfigured as error:
        sys.exit(str(error))
    except KeyboardInterrupt:
        sys.exit(INTERRUPTED)


def overview(program: str) -> str:
    """Reads each command's `help` from its source, since importing them all would be slow."""
    lines = [f"usage: {program} COMMAND [--help]", ""]
    paths = Path(__file__).parent.glob("*/management/commands/[!_]*.py")
    for path in sorted(paths, key=lambda path: path.stem):
        for node in ast.walk(ast.parse(path.read_bytes())):
            match node:
                case ast.Assign([ast.Name("help")], ast.Constant(str(summary))):
                    lines.append(f"  {path.stem:11} {summary}")
    return "\n".join([*lines, "", f"`{program} help` also lists Django's own commands."])
