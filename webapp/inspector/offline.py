"""Every answer that a page needs to work as one file, with no server behind it."""

from __future__ import annotations

import json
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

from synth_engine.analysis.traces import abilities
from synth_engine.analysis.trials import is_simulated, is_slow
from synth_engine.envs.episodes import TEST_SEEDS
from synth_engine.envs.task import Task
from synth_engine.language.terms import locations
from webapp.checks.reading import counterexamples
from webapp.inspector import comparing
from webapp.inspector.answers import about_comparison, about_run
from webapp.inspector.subjects import subject_of
from webapp.inspector.wire import Json, dotted, drawing_of
from webapp.runs.inputs import has_oracle, task_of
from webapp.runs.models import Run
from webapp.runs.programs import selected_program, start_program

# How many programs get heatmaps and episodes, latest first, and how many parts of each of the
# selected and the last recommended.
MOST_PROGRAMS = 40
MOST_PARTS = 60
MOST_SCENARIOS = 20

Who = Mapping[str, Any]


class _Collection:
    """The slice and the start that `query` holds are the file's own, so its keys leave them out."""

    def __init__(
        self, answer: Callable[[str, Mapping[str, str]], Json], task: Task, query: Mapping[str, str]
    ) -> None:
        self.answer, self.task = answer, task
        # Keys give a scenario by its place here, since Python and a browser spell numbers apart.
        self.scenarios: list[Json] = []
        self.answers: dict[str, Json] = {"scenarios": {"all": self.scenarios}}
        self.slice = {name: query[name] for name in ("x", "y", "at", "action") if name in query}
        if "unavailable" in answer("space", self.slice):
            self.slice = {}
        space = self.ask("space")
        number = query.get("episode", "")
        if number.isdecimal() and len(number) < 10 and 0 < int(number) <= len(TEST_SEEDS):
            space["episode"] = int(number) - 1
        self.start: Who = {"episode": space.get("episode", 0)}
        if "start" in query and space.get("start_axes"):
            space["start"] = query["start"]
            self.start = {"start": query["start"]}

    def ask(self, question: str, **parameters: Any) -> Json:
        given = {name: str(value) for name, value in parameters.items()}
        # `data.js` spells keys the same way.
        key = f"{question}?{'&'.join(sorted(f'{name}={text}' for name, text in given.items()))}"
        if key not in self.answers:
            if "scenario" in given:
                given["scenario"] = json.dumps(self.scenarios[parameters["scenario"]])
            self.answers[key] = self.answer(question, self.slice | given)
        return self.answers[key]

    def look_at(self, who: Who) -> None:
        self.ask("map", **who)
        if (self.ask("truth", **who).get("best") or {}).get("status") == "ready":
            self.ask("regret", **who)
        self.play(who, self.start, filmed=False)

    def play(self, who: Who, start: Who, filmed: bool) -> None:
        self.ask("episode", **who, **start)
        if abilities(self.task).renders and not drawing_of(self.task):
            self.ask("film", **who, **start, poster=1)
            if filmed:
                self.ask("film", **who, **start)

    def race(self, everyone: Sequence[Who], judged: Who) -> None:
        """Scores, then the first episode and the one in which `judged` does worst."""
        worst = {"episode": self.ask("score", **judged).get("worst", 0)}
        for who in everyone:
            self.ask("score", **who)
            if is_slow(self.task):
                self.ask("score", **who, glance=1)
            for start in (self.start, worst):
                self.play(who, start, filmed=True)


def answers(run: Run, query: Mapping[str, str]) -> dict[str, Json]:
    task, answer = task_of(run), partial(about_run, run, trusted=True)
    if not run.iteration_count:
        return {"progress?": answer("progress", {})}
    found = _Collection(answer, task, query)
    points = found.ask("progress")["points"]
    iterations = [found.ask("iteration", index=index) for index in range(len(points))]
    fronts = [[*filter(None, [each["current"]]), *each["front"]] for each in iterations]
    whole = [selected_program(run, query), points[-1]["program"]]
    programs = [*whole, *run.saved_edits.values_list("program", flat=True)]
    programs += [entry["program"] for entry in fronts[-1]]
    programs += [point["program"] for point in reversed(points)]
    programs += [entry["program"] for front in reversed(fronts) for entry in front]
    oracle: list[Who] = [{}] if has_oracle(run) else []
    for who in oracle:
        found.look_at(who)
    for rank, program in enumerate(dict.fromkeys(programs)):
        who = {"program": program}
        found.ask("program", **who)
        if rank < MOST_PROGRAMS:
            found.ask("code", **who)
            found.look_at(who)
        if program in whole or (rank < MOST_PROGRAMS and is_simulated(task)):
            found.race([*oracle, who], judged=who)
    for program in whole:
        for path, _ in list(locations(subject_of(run, program).term))[:MOST_PARTS]:
            for question in ("part", "ablation") if is_simulated(task) else ("part",):
                found.ask(question, program=program, path=dotted(path))
    if "part" in query:
        for question in ("part", "ablation"):
            found.ask(question, program=whole[0], path=query["part"])
    for program, scenario in counterexamples(run)[:MOST_SCENARIOS]:
        if scenario not in found.scenarios:
            found.scenarios.append(scenario)
        for who in (*oracle, {"program": program}):
            found.play(who, {"scenario": found.scenarios.index(scenario)}, filmed=True)
    if first := start_program(run):
        for question in ("program", "score"):
            found.ask(question, program=first)
    return found.answers


def comparison_answers(
    sides: Sequence[comparing.Contender], query: Mapping[str, str]
) -> dict[str, Json]:
    answer = partial(about_comparison, sides, trusted=True)
    found = _Collection(answer, task_of(sides[0].run), query)
    found.ask("summary")
    everyone = [{"of": position} for position in range(len(sides))]
    for who in everyone:
        found.look_at(who)
    found.race(everyone, judged=everyone[0])
    return found.answers
