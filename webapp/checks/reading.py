"""A run's checks, as pages, exports and the API tell them."""

from __future__ import annotations

from typing import Any

from webapp.checks.models import Check
from webapp.runs.models import Run, Status
from webapp.runs.progress import progress

Json = dict[str, Any]


def latest(run: Run, what: str, program: str) -> Check | None:
    """The newest check of exactly this S-expression that has anything to show."""
    found = run.checks.filter(what=what, program=program)
    return next((check for check in found if check.results), None)


def current(run: Run) -> list[Check]:
    """For each program and kind, the newest check and, until that has results, the one before."""
    kept: list[Check] = []
    settled: set[tuple[str, str]] = set()
    seen: set[tuple[str, str]] = set()
    for check in run.checks.select_related("job"):
        key = check.what, check.program
        if key not in seen or (key not in settled and check.results):
            kept.append(check)
        seen.add(key)
        settled |= {key} if check.results else set()
    return kept


def as_json(check: Check) -> Json:
    return {
        "id": check.pk,
        "what": check.what,
        "program": check.program,
        "requirements": check.requirements,
        "vary": check.vary,
        "effort": check.effort,
        "imported": check.imported,
        "created_at": check.created_at.isoformat(),
        "progress": _progress(check),
        "results": check.results,
    }


def requirements_of(run: Run) -> tuple[list[str], list[list[Any]]]:
    """The requirements and ranges that were last checked, or else those of the search."""
    if check := run.checks.filter(what=Check.What.VERIFY).defer("results").first():
        return check.requirements, check.vary
    vary = [[name, *ends] for name, ends in run.settings.get("vary", {}).items()]
    return list(run.settings.get("requirements", ())), vary


def verdict_lines(run: Run, program: str) -> list[str]:
    """A sentence or a few for each requirement, about exactly this S-expression."""
    check = latest(run, Check.What.VERIFY, program)
    results = check.results if check else []
    source = " (on another server)" if check and check.imported else ""
    lines = [
        " ".join(
            [f"{each['verdict'].capitalize()}{source}: {each['requirement']}.", *each["lines"]]
        )
        for each in results
    ]
    return lines + unchecked_lines(run, program)


def unchecked_lines(run: Run, program: str) -> list[str]:
    """A sentence for each of the run's requirements on which this program has no verdict."""
    check = latest(run, Check.What.VERIFY, program)
    wanted = [*run.settings.get("requirements", ()), *requirements_of(run)[0]]
    wanted += check.requirements if check else []
    answered = {each["requirement"] for each in check.results} if check else set()
    texts = dict.fromkeys(" ".join(text.split()) for text in wanted)
    return [f"Not checked for this program: {text}." for text in texts if text not in answered]


def counterexamples(run: Run) -> list[tuple[str, Json]]:
    """The program and scenario of every counterexample, which guests may play."""
    return [
        (check.program, example["scenario"])
        for check in current(run)
        if check.what == Check.What.VERIFY
        for verdict in check.results
        for example in verdict["counterexamples"]
        if example["scenario"]
    ]


def _progress(check: Check) -> Json | None:
    if not (job := check.job):
        return None
    told = progress(job)
    if told["text"].startswith("Iteration"):
        thing = "Requirement" if check.what == Check.What.VERIFY else "Part"
        told["text"] = f"{thing} {job.iteration_count + 1} of {job.planned_iterations}."
    elif told["stopping"]:
        told["text"] = "Stopping."
    elif job.status == Status.FINISHED:
        told["text"] = ""
    return told
