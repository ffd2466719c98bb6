"""Answers about what one policy does. The run page and the compare page ask the same."""

from __future__ import annotations

import base64
from collections.abc import Callable
from dataclasses import asdict, replace

import numpy as np

from synth_engine.analysis.comparison import likeness, paired_gap
from synth_engine.analysis.heatmaps import heatmap, next_actions, varying_slice
from synth_engine.analysis.starting import first_state, start_axes
from synth_engine.analysis.steps import Steps
from synth_engine.analysis.traces import Film, abilities
from synth_engine.analysis.trials import is_simulated
from synth_engine.arrays import Array
from synth_engine.envs.policy import has_memory, label
from synth_engine.errors import PolicyscopeError
from synth_engine.language.branches import branch_shares
from synth_engine.language.evaluation import line_values
from synth_engine.language.formula import formula
from synth_engine.language.inlining import inline
from synth_engine.language.lowering import lower
from synth_engine.language.memory import MEMORY
from synth_engine.language.printing import sexpr
from synth_engine.language.terms import subterm
from synth_engine.records import Estimate
from webapp.exports.writing import export_program
from webapp.inspector import subjects
from webapp.inspector.asking import Question, Side, read_numbers
from webapp.inspector.describing import CODE
from webapp.inspector.subjects import Subject
from webapp.inspector.wire import Json, dotted, grid, numbers
from webapp.mdps import hooks
from webapp.runs.inputs import has_oracle
from webapp.runs.intervals import with_margin

SHOWN_PATHS = 6
POSE_DECIMALS = 3


def space(question: Question) -> Json:
    whole, cut = question.space, question.cut
    action = question.index("action", whole.task.signature.output.width)
    axes = [asdict(axis) for axis in whole.axes]
    first = 0
    if is_simulated(whole.task) and has_oracle(question.run):
        # One of the oracle's harder episodes plays first: an easy one may start already balanced.
        returns = subjects.trial_of(question.subject_for(Side(question.run, None))).returns
        first = int(np.argmax(returns <= np.quantile(returns, 0.25)))
    opening = {"action": action, "episode": first}
    settable = start_axes(whole)
    starting = {"start_axes": list(map(asdict, settable)), "can_start": settable == whole.axes}
    return {"axes": axes, **asdict(cut), **starting, **opening}


def locate(question: Question) -> Json:
    space, observation = question.space, read_numbers(question.parameters, "observation")
    if len(observation) != space.task.columns:
        raise PolicyscopeError(f"An observation has {space.task.columns} numbers.")
    return {"state": space.nearest(tuple(space.states(np.array([observation]))[0]))}


def program(question: Question) -> Json:
    return question.subject.description


def code(question: Question) -> Json:
    """The very exports, which name the run and its verdicts."""
    run, text = question.about.run, sexpr(question.subject.term)
    return {name: export_program(run, text, name) for name in CODE}


def action_map(question: Question) -> Json:
    subject = question.subject
    action = question.index("action", subject.task.signature.output.width)
    drawn = subjects.actions_over(subject, question.space, question.cut, action, question.moment)
    return grid(drawn) | {"has_memory": has_memory(subject.policy)}


def part_map(question: Question) -> Json:
    subject, path = question.subject, question.path
    task, parts = subject.task, subject.parts
    history = task.inputs(subjects.history_of(subject, question.moment))

    def values(seen: Array) -> Array:
        return parts.values(path, Steps.following(history, task.inputs(seen)))[len(history) :]

    space, cut = question.space, question.cut
    drawn = heatmap(space, cut, values)
    if not drawn.spread:
        # Most terms of a long program read neither of the page's two axes.
        cut = varying_slice(space, cut, values)
        drawn = heatmap(space, cut, values)
    return grid(drawn) | {
        "along": {"x": cut.x, "y": cut.y},
        "type": parts.types[path],
        "formula": formula(subterm(subject.term, path), task.signature),
        "has_memory": has_memory(subject.policy),
    }


def regret_map(question: Question) -> Json:
    subject = question.subject
    history = subjects.history_of(subject, question.moment)

    def regret(seen: Array) -> Array:
        actions = next_actions(subject.policy, history, seen)
        lost = hooks.regret(question.run, seen, actions[:, 0] if subject.task.discrete else actions)
        if lost is None:
            raise PolicyscopeError("The best policy for this task is not known.")
        return lost

    return grid(heatmap(question.space, question.cut, regret)) | {
        "has_memory": has_memory(subject.policy)
    }


def truth(question: Question) -> Json:
    subject = question.subject
    best = hooks.ground_truth(question.run, start=question.trusted)
    exact = None
    if best and best["status"] == "ready" and subject.program and not has_memory(subject.policy):
        exact = hooks.exact_value(question.run, inline(subject.term, subject.dsl))
    return {"best": best, "exact": exact, "pending": bool(best and best["status"] == "pending")}


def score(question: Question) -> Json:
    """On all the test episodes or, with `glance`, on as many as can be played at once."""
    played = subjects.glance_of if "glance" in question.parameters else subjects.trial_of
    subject, seen = question.subject, subjects.glance_of(question.subject)
    returns = played(subject).returns
    states = np.split(question.space.states(seen.observations), np.cumsum(seen.lengths)[:-1])
    answer = {
        "estimate": _estimate(returns),
        "worst": int(returns.argmin()),
        "paths": list(map(numbers, states[:SHOWN_PATHS])),
        "branches": _branch_shares(subject, seen.steps(subject.task)) if subject.program else [],
    }
    if question.reference.program or has_oracle(question.run):
        reference = played(question.subject_for(question.reference)).returns
        answer |= {"gap": asdict(paired_gap(returns, reference)), "reference": _estimate(reference)}
    if has_oracle(question.about.run):
        answer |= _likeness(subject, question.subject_for(Side(question.about.run, None)))
    return answer


def _estimate(returns: Array) -> Json | None:
    return with_margin(asdict(Estimate.of(returns)))


def _branch_shares(subject: Subject, steps: Steps) -> list[Json]:
    signature, first = subject.task.signature, steps.ages == 0
    return list(
        map(asdict, branch_shares(subject.term, signature, steps.inputs, subject.dsl, first))
    )


def _likeness(subject: Subject, oracle: Subject) -> Json:
    seen = subjects.glance_of(oracle)
    actions = [label(each.policy, seen.observations, seen.lengths) for each in (subject, oracle)]
    fidelity, agreement = likeness(subject.task, *actions)
    return {"fidelity": fidelity, "agreement": list(map(asdict, agreement))}


def ablation(question: Question) -> Json:
    subject = question.subject
    signature = subject.task.signature
    without = subject.parts.without(question.path, subjects.glance_of(subject).steps(subject.task))
    returns = subjects.trial_of(replace(subject, program=sexpr(without.program))).returns
    held_at = without.held_at
    return {
        "change": f"held at {formula(held_at, signature)}" if held_at else "left out",
        "formula": formula(without.program, signature, apart=True),
        "mean": float(returns.mean()),
        "episodes": len(returns),
        "gap": asdict(paired_gap(returns, subjects.trial_of(subject).returns)),
    }


def episode(question: Question) -> Json:
    subject, scenario = question.subject, question.scenario
    task, played = subject.task, subjects.trace_of(subject, scenario)
    inputs = task.inputs(played.observations)
    steps = Steps.of_episodes(inputs[:-1], np.array([len(played.rewards)]))
    branches = subject.parts.branches(steps) if subject.program else {}
    return {
        "program": subject.program,
        "states": numbers(question.space.states(played.true_observations), digits=6),
        "first": first_state(question.space, scenario, subject.starts).tolist(),
        "inputs": numbers(inputs),
        "actions": numbers(played.actions - task.signature.output.first),
        "named": _named_values(subject, steps) if subject.program else [],
        "earned": numbers(np.cumsum([0.0, *played.rewards]), digits=7),
        "branches": {
            dotted(path): "".join(np.where(taken, "1", "0")) for path, taken in branches.items()
        },
    }


def _named_values(subject: Subject, steps: Steps) -> list[Json]:
    """What the program remembers after each step, and the values that it shares."""
    lowered = lower(subject.term, subject.dsl)
    named = [(_memory_name(cell.name), "memory", cell.next) for cell in lowered.cells]
    named += [(name, "shared", line) for name, line in lowered.shared]
    table = line_values(lowered, [line for *_, line in named], steps.inputs, steps.ages == 0)
    return [
        {"name": name, "kind": kind, "values": numbers(column)}
        for (name, kind, _), column in zip(named, table.T, strict=True)
    ]


def _memory_name(name: str) -> str:
    """What `delta` keeps is its last argument, not its value."""
    return f"kept by {name}" if name in MEMORY else name


def film(question: Question) -> Json:
    subject, scenario = question.subject, question.scenario
    if not abilities(subject.task).renders:
        raise PolicyscopeError(f"{subject.task.env_id} draws no pictures.")
    if "poster" in question.parameters:
        return _frames(subjects.poster_of(subject.task, scenario, subject.starts))
    return _frames(subjects.film_of(subject, scenario))


def _frames(drawn: Film) -> Json:
    if drawn.shapes:
        frames = np.round(drawn.frames, POSE_DECIMALS).tolist()
    else:
        frames = [
            f"data:image/jpeg;base64,{base64.b64encode(one).decode()}" for one in drawn.frames
        ]
    return {"frames": frames, "stride": drawn.stride, "shapes": list(map(asdict, drawn.shapes))}


ANSWERS: dict[str, Callable[[Question], Json]] = {
    "space": space,
    "locate": locate,
    "program": program,
    "code": code,
    "map": action_map,
    "part": part_map,
    "regret": regret_map,
    "truth": truth,
    "score": score,
    "ablation": ablation,
    "episode": episode,
    "film": film,
}
