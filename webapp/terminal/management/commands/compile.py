from typing import Any

from django.core.management import BaseCommand

from webapp.terminal.base import ProductCommand


class Command(BaseCommand):
    help = "Compile the kernels now, so that the first run does not wait for them."
    requires_system_checks = []
    suppressed_base_arguments = ProductCommand.suppressed_base_arguments

    def handle(self, *args: Any, **options: Any) -> None:
        from synth_engine.api.precompile import compile_kernels

        compile_kernels()
        self.stdout.write("The kernels are ready.")
