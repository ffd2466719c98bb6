"""The front of size against score, and the rule that recommends one of its programs."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence

from synth_engine.records import Entry

RULES = {
    "match": "The most faithful program that keeps the oracle's return, once each token is paid "
    "for.",
    "return": "The program with the highest validation return, once each token is charged 0.25% "
    "of the best program's return.",
    "fidelity": "The shortest program whose held-out loss is within 10% of the best, and that "
    "makes at least 98% of the front's improvement on its first program.",
}


def front_of(entries: Iterable[Entry], margin: Callable[[Entry, int], float]) -> tuple[Entry, ...]:
    """By rising size, each entry that beats the last by over `margin(last, tokens added)`."""
    front: list[Entry] = []
    for entry in sorted(entries, key=lambda entry: (entry.tokens, -entry.score)):
        last = front[-1] if front else None
        if not last or entry.score > last.score + margin(last, entry.tokens - last.tokens):
            front.append(entry)
    return tuple(front)


def recommend(front: Sequence[Entry], goal: str) -> int:
    """The index of the program that `RULES[goal]` picks."""
    best = front[-1].score
    if goal != "fidelity":
        worth = [entry.score - 0.0025 * abs(best) * entry.tokens for entry in front]
        return worth.index(max(worth))
    enough = best - min(0.1 * abs(best), 0.02 * (best - front[0].score))
    return next(index for index, entry in enumerate(front) if entry.score >= enough)
