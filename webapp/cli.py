"""The entry point of every command."""

import os
import sys

BLAS_THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")


def main() -> None:
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "webapp.settings")
    # The search has its own threads. BLAS's would only spin beside them on such small matrices.
    for variable in BLAS_THREAD_VARIABLES:
        os.environ.setdefault(variable, "1")

    from django.core.management import execute_from_command_line

    execute_from_command_line(sys.argv)
