"""Gymnasium's Blackjack, the one toy-text environment that carries no table of transitions.

A state is the player's sum, the dealer's open card and whether an ace counts as 11. A natural, 21
on the first two cards, pays differently from any other 21, so it is a state of its own.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from itertools import product

import numpy as np

from synth_engine.mdp.transitions import Outcome, Transitions

ENV_ID = "Blackjack-v1"
# The deck is endless; an ace is 1.
CARDS = {card: (4 if card == 10 else 1) / 13 for card in range(1, 11)}
NATURAL, BUST = 22, 0
STICK, HIT = 0, 1

# The best sum, and whether it counts an ace as 11.
Hand = tuple[int, bool]
HANDS: list[Hand] = [
    *((total, False) for total in range(4, 22)),
    *((total, True) for total in range(12, NATURAL + 1)),
]
STATES = {state: index for index, state in enumerate(product(HANDS, CARDS))}


def blackjack(natural: bool = False, sab: bool = True) -> Transitions:
    start = np.zeros(len(STATES))
    for first, second, shown in product(CARDS, repeat=3):
        start[STATES[_deal(first, second), shown]] += CARDS[first] * CARDS[second] * CARDS[shown]
    names = [f"sum={total} dealer={shown} ace={int(ace)}" for (total, ace), shown in STATES]
    return Transitions.of(_outcomes(natural, sab), names, ("stick", "hit"), start)


def _outcomes(natural: bool, sab: bool) -> Iterator[Outcome]:
    for ((total, ace), shown), state in STATES.items():
        for card, chance in CARDS.items():
            drawn = _add((min(total, 21), ace), card)
            bust = drawn[0] > 21
            yield state, HIT, state if bust else STATES[drawn, shown], chance, -float(bust), bust
            dealt = _deal(shown, card)
            for score, odds in _dealer((min(dealt[0], 21), dealt[1])).items():
                reward = float(np.sign(min(total, 21) - score))
                if total == NATURAL and sab and dealt[0] != NATURAL:
                    reward = 1.0
                elif total == NATURAL and natural and not sab and reward > 0:
                    reward = 1.5
                yield state, STICK, state, chance * odds, reward, True


def _add(hand: Hand, card: int) -> Hand:
    least = hand[0] - 10 * hand[1] + card
    return (least + 10, True) if (hand[1] or card == 1) and least <= 11 else (least, False)


def _deal(first: int, second: int) -> Hand:
    total, ace = _add(_add((0, False), first), second)
    return NATURAL if total == 21 else total, ace


@cache
def _dealer(hand: Hand) -> dict[int, float]:
    """The chance of each score with which the dealer stops."""
    if hand[0] >= 17:
        return {hand[0] if hand[0] <= 21 else BUST: 1.0}
    scores: dict[int, float] = defaultdict(float)
    for card, chance in CARDS.items():
        for score, odds in _dealer(_add(hand, card)).items():
            scores[score] += chance * odds
    return scores
