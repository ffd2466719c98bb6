"""The front of size against score, and the rule that recommends one of its programs."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence

from synth_engine.records import Entry

RULES = {
    "return": "The shortest program whose validation return is within 2% of the best, and no "
    "lower than the oracle's if any program reaches that.",
    "fidelity": "The shortest program whose held-out loss is within 10% of the best, and that "
    "makes at least 98% of the front's improvement on its first program.",
}


def front_of(entries: Iterable[Entry], margin: Callable[[Entry], float]) -> tuple[Entry, ...]:
    """By rising size, each entry that beats the one before by more than that one's margin."""
    front: list[Entry] = []
    for entry in sorted(entries, key=lambda entry: (entry.tokens, -entry.score)):
        if not front or entry.score > front[-1].score + margin(front[-1]):
            front.append(entry)
    return tuple(front)


def recommend(front: Sequence[Entry], goal: str, oracle_return: float | None = None) -> int:
    """The index of the program that `RULES[goal]` picks."""
    best = front[-1].score
    if goal == "fidelity":
        enough = best - min(0.1 * abs(best), 0.02 * (best - front[0].score))
    else:
        enough = best - 0.02 * abs(best)
        if oracle_return is not None and best >= oracle_return:
            enough = max(enough, oracle_return)
    return next(index for index, entry in enumerate(front) if entry.score >= enough)
