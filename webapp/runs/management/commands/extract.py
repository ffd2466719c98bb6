from __future__ import annotations

from argparse import ArgumentParser
from typing import TYPE_CHECKING, Any

from webapp.accounts.owner import account_named
from webapp.commands import ProductCommand
from webapp.runs.intervals import as_interval
from webapp.runs.options import (
    add_environment_arguments,
    add_json_argument,
    add_settings_arguments,
    add_user_argument,
    settings_from,
)

if TYPE_CHECKING:
    from webapp.runs.models import Run


class Command(ProductCommand):
    help = "Turn an oracle into a short program."

    def add_arguments(self, parser: ArgumentParser) -> None:
        add = parser.add_argument
        add_environment_arguments(parser)
        add("--oracle", required=True, metavar="NAME|FILE", help="A built-in name, zip or ONNX.")
        add("--normalize", metavar="FILE", help="The oracle's VecNormalize statistics.")
        add("--raw-observations", action="store_true", help="The oracle needs no statistics.")
        add("--output-reading", metavar="READING", help="What an ONNX file's output means.")
        add("--dsl", default="control", metavar="NAME|FILE", help="By default, control.")
        add("--name", default="", help="What the dashboard calls the run.")
        add_user_argument(parser)
        add_json_argument(parser)
        add_settings_arguments(parser)

    def handle(self, *args: Any, **options: Any) -> None:
        from synth_engine.envs.task import make_task
        from webapp.dsls.library import resolve_dsl
        from webapp.oracles.library import oracle_from
        from webapp.runs.extraction import launch_extraction
        from webapp.runs.terminal import run_here

        owner = account_named(options["user"])
        settings = settings_from(options)
        task = make_task(options["env"], options["env_kwargs"])
        dsl = resolve_dsl(owner, options["dsl"], allow_files=True)
        reading = {name: options[name] for name in ("output_reading", "raw_observations")}
        oracle = oracle_from(
            owner,
            options["oracle"],
            task.env_id,
            dict(task.kwargs),
            options["normalize"],
            **reading,
        )
        self.stderr.write(oracle.summary, style_func=str)
        [run] = launch_extraction(
            owner, task, bytes(oracle.data), oracle.name, dsl, settings, options["name"], here=True
        )
        result = describe(run_here(run))
        if options["json"]:
            self.write_json(result)
        else:
            self.stdout.write(as_table(result))


def describe(run: Run) -> dict[str, Any]:
    from webapp.tables.exports import describe_search

    last = run.iterations.latest("index").data
    oracle = {"validation": last["oracle_validation"], "test": last["oracle_test"]}
    return describe_search(run) | {"oracle": oracle}


def as_table(result: dict[str, Any]) -> str:
    def earned(row: dict[str, Any]) -> str:
        cells = (as_interval(row[name]) if row[name] else "-" for name in ("validation", "test"))
        return " ".join(f"{cell:>15}" for cell in cells)

    lines = [f"  tokens {'validation':>15} {'test':>15} fidelity  program"]
    for index, entry in enumerate(result["front"]):
        mark = "*" if index == result["recommended"] else " "
        figures = f"{entry['tokens']:6} {earned(entry)} {entry['fidelity']:8.2f}"
        lines.append(f"{mark} {figures}  {entry['formula']}")
    lines += [
        f"  oracle {earned(result['oracle'])}",
        "",
        "± is a mean's 95% interval. Programs were chosen on the validation episodes.",
        f"Recommended (*): {result['front'][result['recommended']]['program']}",
        f"Run {result['id']} {result['status']}: {result['message']}",
        f"With `policyscope serve` running, it is at {result['path']}",
    ]
    return "\n".join(lines)
