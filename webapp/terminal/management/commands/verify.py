from __future__ import annotations

from argparse import ArgumentParser
from dataclasses import asdict
from typing import Any

from django.core.management import CommandError

from synth_engine.errors import PolicyscopeError
from webapp.accounts.owner import owner_account
from webapp.terminal.base import ProductCommand
from webapp.terminal.options import (
    add_environment_arguments,
    add_json_argument,
    add_oracle_arguments,
    oracle_options,
)

# Apart from 1 and 2, which mean that the command could not be carried out.
REFUTED, UNPROVED = 3, 4
COMPILING = "Compiling the prover. This happens once, and takes about a quarter of a minute."


class Command(ProductCommand):
    help = "Prove, refute or test a program's requirements, and stress it."

    def add_arguments(self, parser: ArgumentParser) -> None:
        add = parser.add_argument
        several: dict[str, Any] = {"action": "extend", "nargs": "+", "default": []}
        add_environment_arguments(parser)
        add("--program", required=True, metavar="TEXT", help="An S-expression or a formula.")
        add("--require", **several, metavar="TEXT", help='Such as "always abs(theta) < 0.1".')
        add(
            "--vary",
            **several,
            metavar="NAME=LOW:HIGH",
            help="The range of a parameter, a variable's start, sensor_noise or action_delay.",
        )
        add("--stress", action="store_true", help="Also measure return along each range.")
        add("--strict", action="store_true", help="Fail unless every requirement is proved.")
        add("--dsl", default="control", metavar="NAME|FILE", help="Its definitions and units.")
        add("--starts", choices=["gymnasium", "paper"], default="gymnasium")
        add("--effort", type=float, metavar="X", help="Scales the work on proofs. By default, 1.")
        add("--episodes", type=int, metavar="N", help="By default 200, and 20 a point of stress.")
        add("--noise-bound", type=float, metavar="X", help="In standard deviations. By default, 4.")
        add("--threads", type=int, metavar="N", help="By default, every core.")
        add_json_argument(parser)
        add_oracle_arguments(parser, "Tested beside the program.")

    def handle(self, *args: Any, **options: Any) -> None:
        from synth_engine.api.arguments import Reading, as_program, task_and_oracle
        from synth_engine.checking.requirements import read_requirements
        from synth_engine.checking.stress import stress_of
        from synth_engine.checking.variation import read_ranges, variation_of
        from synth_engine.checking.verifying import is_warm, verdicts
        from synth_engine.envs.policy import ProgramPolicy
        from webapp.dsls.library import resolve_dsl

        def given(*names: str) -> dict[str, Any]:
            return {name: options[name] for name in names if options[name] is not None}

        if not (options["require"] or options["stress"]):
            raise PolicyscopeError("There is nothing to check: give --require or --stress.")
        reading, starts = Reading(**oracle_options(options)), options["starts"]
        task, oracle = task_and_oracle(
            options["env"], options["env_kwargs"], options["oracle"], reading
        )
        dsl = resolve_dsl(owner_account(), options["dsl"], allow_files=True)
        program = as_program(task, options["program"], dsl)
        policy = ProgramPolicy(task, program.term, dsl)
        wanted, ranges = read_requirements(options["require"], task), read_ranges(options["vary"])
        variation = variation_of(task, ranges, starts)
        result: dict[str, Any] = {
            "env": task.env_id,
            "env_kwargs": dict(task.kwargs),
            "program": program.text,
            "vary": ranges,
            "requirements": [],
        }
        work = given("effort", "episodes", "noise_bound", "threads")
        if wanted and not is_warm():
            self.stderr.write(COMPILING, style_func=str)
        for verdict in verdicts(policy, wanted, variation, oracle, **work):
            result["requirements"].append(verdict.as_json())
            self._show(verdict, options["json"])
        if options["stress"]:
            stress = stress_of(
                policy, oracle, wanted, ranges, starts, **given("episodes", "threads")
            )
            for part in stress.parts():
                result.setdefault("stress", []).append(asdict(part))
                self._show(part, options["json"])
        if options["json"]:
            self.write_json(result)
        names = [each["verdict"] for each in result["requirements"]]
        if refuted := names.count("refuted"):
            raise CommandError(f"Refuted: {refuted} of {len(names)}.", returncode=REFUTED)
        if options["strict"] and (tested := names.count("tested")):
            raise CommandError(f"Not proved: {tested} of {len(names)}.", returncode=UNPROVED)

    def _show(self, part: object, quietly: bool) -> None:
        if not quietly:
            self.stdout.write(f"{part}\n\n")
            self.stdout.flush()
