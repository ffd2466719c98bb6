"""The compiled loops of the solvers. `model` is `Mdp.arrays`; `chain` is `Chain.arrays`."""

from __future__ import annotations

import numpy as np

from synth_engine.arrays import Array
from synth_engine.machine.cache import kernel, lean_kernel, subroutine
from synth_engine.mdp.prefetch import prefetch

# States that `challenge` handles at once: few enough that its lists stay in the cache.
BLOCK = 512

Sparse = tuple[Array, Array, Array, Array]
Rows = tuple[Array, Array, Array, Array, Array]


@subroutine
def _look_ahead(model: Sparse, rows: Array, index: int) -> None:
    """Scattered rows would each wait for memory, twice: for their offsets, then their entries."""
    offsets, successors, probabilities, rewards = model
    if index + 24 < len(rows):
        prefetch(offsets, rows[index + 24])
        row = np.uint32(rows[index + 12])
        prefetch(rewards, row)
        for entry in (offsets[row], offsets[row + np.uint32(1)]):
            prefetch(successors, entry)
            prefetch(probabilities, entry)


@kernel
def make_room(offsets: Array, actions: int) -> Array:
    """Where each state's entries start in a chain, with room for its longest row."""
    states = (len(offsets) - 1) // actions
    starts = np.zeros(states + 1, np.uint32)
    for state in range(states):
        longest = 0
        for row in range(state * actions, (state + 1) * actions):
            longest = max(longest, offsets[row + 1] - offsets[row])
        starts[state + 1] = starts[state] + longest
    return starts


@lean_kernel
def copy_rows(
    model: Sparse, gamma: float, rows: Array, chain: Rows, fold: bool, lean: Array
) -> None:
    """Give each of these rows to its state in the chain, with γ multiplied in.

    `fold` solves a state's step to itself, which sweeps would only approach. `lean` becomes the
    share of a state's other steps that lead to later states.
    """
    offsets, successors, probabilities, rewards = model
    starts, stops, targets, weights, earned = chain
    actions = np.uint32(rewards.shape[1])
    for index in range(len(rows)):
        _look_ahead(model, rows, index)
        row = np.uint32(rows[index])
        state = row // actions
        count = np.int64(starts[state])
        scale, later, earlier = 1.0, 1e-9, 1e-9
        for entry in range(offsets[row], offsets[row + np.uint32(1)]):
            target, weight = successors[entry], gamma * probabilities[entry]
            if fold and target == state and weight < 1:
                scale = 1 / (1 - weight)
                continue
            targets[np.uint32(count)], weights[np.uint32(count)] = target, weight
            count += 1
            later += weight * (target > state)
            earlier += weight * (target < state)
        if scale != 1:
            for entry in range(starts[state], count):
                weights[entry] *= scale
        stops[state], earned[state] = count, scale * rewards[state, row % actions]
        lean[state] = later / (later + earlier)


@kernel
def sweep(chain: Rows, values: Array, out: Array, backward: bool) -> tuple[float, float, float]:
    """One backup of every state into `out`, in place if that is `values`.

    Gives the least and the greatest change, and the size of the largest value.
    """
    starts, stops, targets, weights, earned = chain
    states = len(earned)
    least, greatest, size = np.inf, -np.inf, 0.0
    for index in range(states):
        state = np.uint32(states - 1 - index if backward else index)
        value = earned[state]
        for entry in range(starts[state], stops[state]):
            value += weights[entry] * values[targets[entry]]
        change = value - values[state]
        out[state] = value
        least, greatest, size = min(least, change), max(greatest, change), max(size, abs(value))
    return least, greatest, size


@kernel
def greedy_sweep(
    model: Sparse,
    gamma: float,
    policy: Array,
    values: Array,
    out: Array,
    backward: bool,
    margin: float,
) -> tuple[float, float, float, int]:
    """`sweep`, with each state first taking its best action. Also counts the changed actions."""
    offsets, successors, probabilities, rewards = model
    states, actions = rewards.shape
    least, greatest, size, changed = np.inf, -np.inf, 0.0, 0
    for index in range(states):
        state = np.uint32(states - 1 - index if backward else index)
        current = choice = policy[state]
        best = value = -np.inf
        for action in range(actions):
            row = np.uint32(state * actions + action)
            ahead = 0.0
            for entry in range(offsets[row], offsets[row + np.uint32(1)]):
                ahead += probabilities[entry] * values[successors[entry]]
            worth = rewards[state, action] + gamma * ahead
            value = worth if action == current else value
            choice = action if worth > best else choice
            best = max(best, worth)
        # Keep the current action on a tie, or equal actions would alternate forever.
        if best > value + margin:
            policy[state], value = choice, best
            changed += 1
        change = value - values[state]
        out[state] = value
        least, greatest, size = min(least, change), max(greatest, change), max(size, abs(value))
    return least, greatest, size, changed


@kernel
def row_values(model: Sparse, gamma: float, values: Array, rows: Array) -> Array:
    """Q(s, a) for the given rows."""
    offsets, successors, probabilities, rewards = model
    earned, worth = rewards.ravel(), np.empty(len(rows))
    for index in range(len(rows)):
        _look_ahead(model, rows, index)
        row, ahead = np.uint32(rows[index]), 0.0
        for entry in range(offsets[row], offsets[row + np.uint32(1)]):
            ahead += probabilities[entry] * values[successors[entry]]
        worth[index] = earned[row] + gamma * ahead
    return worth


@kernel
def challenge(
    model: Sparse,
    gamma: float,
    policy: Array,
    values: Array,
    best: Array,
    due: Array,
    drift: float,
    margin: float,
) -> int:
    """Let the rows that are `due` by `drift` replace the policy's. Counts the changes.

    `best` holds what the policy's own rows are worth. A row that loses by some amount is due again
    once the drift has grown by that amount.
    """
    actions = np.uint32(model[3].shape[1])
    listed, changed = np.empty(BLOCK * actions, np.int64), 0
    for first in range(0, len(policy), BLOCK):
        last, count = min(first + BLOCK, len(policy)), 0
        before = policy[first:last].copy()
        for pair in range(first * actions, last * actions):
            listed[np.uint32(count)] = pair
            count += due[np.uint32(pair)] <= drift
        worth = row_values(model, gamma, values, listed[:count])
        for index in range(count):
            row = np.uint32(listed[index])
            state = row // actions
            due[row] = drift + best[state] - worth[index]
            if worth[index] > best[state] + margin:
                due[state * actions + policy[state]] = drift + worth[index] - best[state]
                policy[state], best[state], due[row] = row % actions, worth[index], np.inf
        changed += (policy[first:last] != before).sum()
    return changed


@kernel
def steps_to_end(offsets: Array, successors: Array, can_end: Array) -> Array:
    """For each state, the fewest steps after which an episode may have ended; 0 if it never can.

    A breadth-first search from the endings, against the direction of the transitions.
    """
    states, actions = can_end.shape
    ends = np.zeros(states + 1, np.int64)
    for target in successors:
        ends[target + 1] += 1
    ends = np.cumsum(ends)
    filled, sources = ends[:-1].copy(), np.empty(len(successors), np.uint32)
    steps, queue, queued = np.zeros(states, np.int64), np.empty(states, np.int64), 0
    for state in range(states):
        for entry in range(offsets[state * actions], offsets[(state + 1) * actions]):
            sources[filled[successors[entry]]] = state
            filled[successors[entry]] += 1
        if can_end[state].any():
            steps[state], queue[queued] = 1, state
            queued += 1
    done = 0
    while done < queued:
        target = queue[done]
        done += 1
        for source in sources[ends[target] : ends[target + 1]]:
            if steps[source] == 0:
                steps[source], queue[queued] = steps[target] + 1, source
                queued += 1
    return steps


@kernel
def play_out(
    model: Sparse, gamma: float, start: Array, final: Array, horizon: int, policies: Array
) -> tuple[Array, int]:
    """Each policy's mean return, by moving the start distribution forward step by step."""
    offsets, successors, probabilities, rewards = model
    states, actions = rewards.shape
    returns, work = np.zeros(len(policies)), 0
    # The first `count` of `visited` are the states that the policy has reached so far.
    visited, ahead = np.empty(states, np.uint32), np.zeros(states)
    for index, policy in enumerate(policies):
        chances, known, count = start.copy(), start > 0, 0
        for state in np.flatnonzero(known):
            visited[count] = state
            count += 1
        for _ in range(horizon):
            for at in range(count):
                state = visited[at]
                chance, row = chances[state], np.uint32(state * actions + policy[state])
                chances[state] = 0.0
                # Smaller chances add nothing, and arithmetic on the very smallest is slow.
                if chance < 1e-30:
                    continue
                returns[index] += chance * rewards[state, policy[state]]
                for entry in range(offsets[row], offsets[row + np.uint32(1)]):
                    target = successors[entry]
                    ahead[target] += gamma * chance * probabilities[entry]
                    work += 1
                    if not known[target]:
                        known[target], visited[count] = True, target
                        count += 1
            chances, ahead = ahead, chances
        returns[index] += (chances * final).sum()
    return returns, work
