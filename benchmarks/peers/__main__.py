from __future__ import annotations

import argparse
import json
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path

from threadpoolctl import threadpool_limits

from benchmarks import peers
from benchmarks.peers import report
from benchmarks.peers.arena import Arena
from benchmarks.peers.learners import PEERS
from benchmarks.peers.runs import Record, manage, run_peer, run_policyscope
from synth_engine.envs.episodes import TEST_SEEDS

VERSION = 1
METHODS = ["return", "fidelity", *PEERS]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=peers.__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("folder", nargs="?", type=Path, help="Of .zip and .onnx agents. By default, pendulum-td3.")
    add("--agents", nargs="+", metavar="NAME", help="File names without their extension.")
    add(
        "--methods",
        nargs="*",
        choices=METHODS,
        default=METHODS,
        help="The first two are Policyscope's goals. With none, only the report is written.",
    )
    add("--seeds", type=int, default=1, metavar="N", help="Runs of each method on each agent.")
    add("--again", action="store_true", help="Rerun these methods even where there are results.")
    add("--results", type=Path, metavar="JSON", help="Read first, and saved after every run.")
    add("--table", type=Path, metavar="MARKDOWN", help="Also write the tables here.")
    add("--plot", type=Path, metavar="SVG|PNG", help="Draw size against return here.")
    return parser.parse_args()


def find_agents(folder: Path | None, names: list[str] | None) -> list[str]:
    if folder is None:
        return ["pendulum-td3"]
    found = {p.stem: str(p) for p in sorted(folder.glob("*")) if p.suffix in (".zip", ".onnx")}
    if not found or set(names or ()) - set(found):
        sys.exit(f"The agents in {folder} are: {', '.join(found) or 'none'}.")
    return [found[name] for name in names or found]


@cache
def warm_up(home: str) -> None:
    """Compile the kernels and create the database, which happen once and not once a run."""
    task = ("--env", "Pendulum-v1", "--oracle", "pendulum-expert")
    manage(home, "extract", *task, "--preset", "quick", "--json")


def variants(arena: Arena, method: str, home: str) -> Iterator[tuple[str, Callable[..., Record]]]:
    if method in PEERS:
        for variant, (learner, rounds) in PEERS[method].items():
            yield variant, partial(run_peer, arena, learner, rounds)
    else:
        warm_up(home)
        yield "", partial(run_policyscope, arena, method, home=home)


def main() -> None:
    options = parse_arguments()
    saved = options.results and options.results.exists()
    known = json.loads(options.results.read_text())["records"] if saved else []
    key_names = ("agent", "method", "variant", "seed")
    records = {tuple(record[name] for name in key_names): record for record in known}

    def keep(key: tuple[str, str, str, int], record: Record) -> None:
        records[key] = dict(zip(key_names, key, strict=True)) | record
        if options.results:
            content = {"version": VERSION, "records": list(records.values())}
            options.results.write_text(json.dumps(content, indent=1))

    with tempfile.TemporaryDirectory() as home, threadpool_limits(1):
        for source in find_agents(options.folder, options.agents) if options.methods else ():
            arena = Arena(source)
            if (key := (arena.name, "oracle", "", 0)) not in records:
                keep(key, {"return": arena.mean_return(arena.oracle.act, TEST_SEEDS)})
            for method in options.methods:
                for variant, run in variants(arena, method, home):
                    for seed in range(options.seeds):
                        key = (arena.name, method, variant, seed)
                        if options.again or key not in records:
                            print(*key, file=sys.stderr)
                            keep(key, run(seed=seed))

    text = report.tables(list(records.values()))
    print(text)
    if options.table:
        options.table.write_text(text + "\n")
    if options.plot:
        report.plot(list(records.values()), options.plot)


if __name__ == "__main__":
    main()
