"""Answers about what one policy does. The run page and the compare page ask the same."""

from __future__ import annotations

import base64
import threading
from collections.abc import Callable
from dataclasses import asdict, replace

import numpy as np

from synth_engine.analysis.comparison import fidelity, paired_gap
from synth_engine.analysis.heatmaps import heatmap
from synth_engine.analysis.traces import Film, abilities
from synth_engine.arrays import Array
from synth_engine.errors import PolicyscopeError
from synth_engine.language.formula import formula
from synth_engine.language.inlining import inline
from synth_engine.language.printing import sexpr
from synth_engine.language.terms import subterm
from synth_engine.records import Estimate
from webapp.inspector import subjects
from webapp.inspector.asking import Question, Side
from webapp.inspector.wire import Json, description, dotted, grid, numbers
from webapp.mdps import hooks
from webapp.runs.intervals import with_margin

OWNER_ONLY = "This plays many episodes in Gymnasium, which a shared link cannot start."

_visitor_is_filming = threading.Lock()


def space(question: Question) -> Json:
    whole, cut = subjects.layout_of(question.run)
    axes = [asdict(axis) for axis in whole.axes]
    first = 0
    if whole.task.simulator:
        # One of the oracle's harder episodes plays first: an easy one may start already balanced.
        returns = subjects.trial_of(question.subject_for(Side(question.run, None))).returns
        first = int(np.argmax(returns <= np.quantile(returns, 0.25)))
    can_start = abilities(whole.task).starts_anywhere
    return {"axes": axes, **asdict(cut), "can_start": can_start, "episode": first}


def program(question: Question) -> Json:
    return description(question.subject)


def action_map(question: Question) -> Json:
    subject = question.subject
    action = question.index("action", subject.task.signature.output.width)
    return grid(subjects.actions_over(subject, question.space, question.cut, action))


def part_map(question: Question) -> Json:
    subject, path = question.subject, question.path
    task, parts = subject.task, subject.parts
    drawn = heatmap(
        question.space, question.cut, lambda seen: parts.values(path, task.inputs(seen))
    )
    text = formula(subterm(subject.term, path), task.signature)
    return grid(drawn) | {"type": parts.types[path], "formula": text}


def regret_map(question: Question) -> Json:
    def regret(seen: Array) -> Array:
        lost = hooks.regret(question.run, seen, question.subject.policy(seen))
        if lost is None:
            raise PolicyscopeError("The best policy for this task is not known.")
        return lost

    return grid(heatmap(question.space, question.cut, regret))


def truth(question: Question) -> Json:
    subject = question.subject
    best = hooks.ground_truth(question.run, start=question.trusted)
    exact = None
    if best and best["status"] == "ready" and subject.program:
        exact = hooks.exact_value(question.run, inline(subject.term, subject.dsl))
    return {"best": best, "exact": exact, "pending": bool(best and best["status"] == "pending")}


def score(question: Question) -> Json:
    _check_light(question)
    subject, oracle = question.subject, question.subject_for(Side(question.about.run, None))
    own, oracles = subjects.trial_of(subject), subjects.trial_of(oracle)
    reference = subjects.trial_of(question.subject_for(question.reference))
    return {
        "estimate": with_margin(asdict(Estimate.of(own.returns))),
        "oracle": with_margin(asdict(Estimate.of(oracles.returns))),
        "gap": asdict(paired_gap(own.returns, reference.returns)),
        "fidelity": fidelity(subject.task, subject.policy, oracle.policy, oracles.visited),
        "worst": int(own.returns.argmin()),
        "paths": [numbers(question.space.states(path)) for path in own.paths],
    }


def ablation(question: Question) -> Json:
    _check_light(question)
    subject = question.subject
    signature, whole = subject.task.signature, subjects.trial_of(subject)
    without = subject.parts.without(question.path, subject.task.inputs(whole.visited))
    returns = subjects.trial_of(replace(subject, program=sexpr(without.program))).returns
    held_at = without.held_at
    return {
        "change": f"held at {formula(held_at, signature)}" if held_at else "left out",
        "formula": formula(without.program, signature),
        "mean": float(returns.mean()),
        "gap": asdict(paired_gap(returns, whole.returns)),
    }


def episode(question: Question) -> Json:
    subject = question.subject
    task, played = subject.task, subjects.trace_of(subject, question.start)
    inputs = task.inputs(played.observations)
    branches = subject.parts.branches(inputs[:-1]) if subject.program else {}
    actions = played.actions.reshape(len(played.rewards), -1) - task.signature.output.first
    return {
        "program": subject.program,
        "states": numbers(question.space.states(played.observations)),
        "inputs": numbers(inputs),
        "actions": numbers(actions),
        "earned": np.cumsum([0.0, *played.rewards]).round(3).tolist(),
        "branches": {
            dotted(path): "".join(np.where(taken, "1", "0")) for path, taken in branches.items()
        },
    }


def film(question: Question) -> Json:
    subject, start = question.subject, question.start
    if not abilities(subject.task).renders:
        raise PolicyscopeError(f"{subject.task.env_id} draws no pictures.")
    if "poster" in question.parameters:
        return _frames(subjects.poster_of(subject.task, start))
    if question.trusted:
        return _frames(subjects.film_of(subject, start))
    if not _visitor_is_filming.acquire(blocking=False):
        raise PolicyscopeError("The server is drawing another episode. Play again in a moment.")
    try:
        return _frames(subjects.film_of(subject, start))
    finally:
        _visitor_is_filming.release()


def _frames(drawn: Film) -> Json:
    urls = [f"data:image/jpeg;base64,{base64.b64encode(frame).decode()}" for frame in drawn.frames]
    return {"frames": urls, "stride": drawn.stride}


def _check_light(question: Question) -> None:
    if not (question.trusted or question.subject.task.simulator):
        raise PolicyscopeError(OWNER_ONLY)


ANSWERS: dict[str, Callable[[Question], Json]] = {
    "space": space,
    "program": program,
    "map": action_map,
    "part": part_map,
    "regret": regret_map,
    "truth": truth,
    "score": score,
    "ablation": ablation,
    "episode": episode,
    "film": film,
}
