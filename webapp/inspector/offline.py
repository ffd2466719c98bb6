"""Every answer that a page needs to work as one file, with no server behind it."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

from synth_engine.analysis.traces import abilities
from synth_engine.envs.task import Task
from synth_engine.language.terms import locations
from webapp.inspector import comparing
from webapp.inspector.answers import about_comparison, about_run
from webapp.inspector.subjects import subject_of
from webapp.inspector.wire import Json, dotted
from webapp.runs.extraction import task_of
from webapp.runs.models import Run

# How many programs get heatmaps and episodes, latest first, and how many parts of the last one.
MOST_PROGRAMS = 40
MOST_PARTS = 60


class _Collection:
    def __init__(self, answer: Callable[[str, Mapping[str, str]], Json], task: Task) -> None:
        self.answer, self.task = answer, task
        self.answers: dict[str, Json] = {}

    def ask(self, question: str, **parameters: Any) -> Json:
        given = {name: str(value) for name, value in parameters.items()}
        # `data.js` spells keys the same way.
        key = f"{question}?{'&'.join(sorted(f'{name}={text}' for name, text in given.items()))}"
        if key not in self.answers:
            self.answers[key] = self.answer(question, given)
        return self.answers[key]

    def look_at(self, who: Mapping[str, Any]) -> None:
        self.ask("map", **who)
        if (self.ask("truth", **who).get("best") or {}).get("status") == "ready":
            self.ask("regret", **who)
        self.play(who, self.ask("space")["episode"], filmed=False)

    def play(self, who: Mapping[str, Any], episode: int, filmed: bool) -> None:
        self.ask("episode", **who, episode=episode)
        if abilities(self.task).renders and not self.task.simulator:
            self.ask("film", **who, episode=episode, poster=1)
            if filmed:
                self.ask("film", **who, episode=episode)

    def race(self, everyone: Sequence[Mapping[str, Any]], judged: Mapping[str, Any]) -> None:
        """Scores, then the first episode and the one in which `judged` does worst."""
        worst = self.ask("score", **judged).get("worst", 0)
        for who in everyone:
            self.ask("score", **who)
            for episode in (self.ask("space")["episode"], worst):
                self.play(who, episode, filmed=True)


def answers(run: Run) -> dict[str, Json]:
    task = task_of(run)
    found = _Collection(partial(about_run, run, trusted=True), task)
    points = found.ask("progress")["points"]
    if not points:
        return found.answers
    iterations = [found.ask("iteration", index=index) for index in range(len(points))]
    fronts = [[*filter(None, [each["current"]]), *each["front"]] for each in iterations]
    on_fronts = [entry["program"] for front in reversed(fronts) for entry in front]
    programs = [points[-1]["program"], *run.saved_edits.values_list("program", flat=True)]
    programs += [entry["program"] for entry in fronts[-1]]
    programs += [point["program"] for point in reversed(points)] + on_fronts
    found.look_at({})
    for rank, program in enumerate(dict.fromkeys(programs)):
        who = {"program": program}
        found.ask("program", **who)
        if rank < MOST_PROGRAMS:
            found.look_at(who)
        if rank == 0 or (rank < MOST_PROGRAMS and task.simulator):
            found.race([{}, who], judged=who)
    for path, _ in list(locations(subject_of(run, programs[0]).term))[:MOST_PARTS]:
        for question in ("part", "ablation") if task.simulator else ("part",):
            found.ask(question, program=programs[0], path=dotted(path))
    return found.answers


def comparison_answers(sides: Sequence[comparing.Contender]) -> dict[str, Json]:
    found = _Collection(partial(about_comparison, sides, trusted=True), task_of(sides[0].run))
    found.ask("summary")
    everyone = [{"of": position} for position in range(len(sides))]
    for who in everyone:
        found.look_at(who)
    found.race(everyone, judged=everyone[0])
    return found.answers
