"""The solver's memory, its speed against QuantEcon, and the programs extracted from its solutions.

Both solvers run on one thread, on a model that is already built, and are timed in CPU seconds: the
best of a few runs. QuantEcon gets the best of several `k` for its modified policy iteration. Its
other methods take far longer at these sizes: `--all` times them on the grid too.
"""

from __future__ import annotations

import argparse
import resource
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from synth_engine.arrays import Array
from synth_engine.mdp.settings import SolveSettings
from synth_engine.mdp.solving import solve
from synth_engine.mdp.transitions import Transitions

GAMMA = 0.99
REPEATS = 7
# Both solvers are asked for values that are provably this close to the optimum.
ACCURACY = 1e-6
OURS = SolveSettings(gamma=GAMMA, tolerance=ACCURACY * (1 - GAMMA) / 1.5)
# The most tokens that a program may have.
EXTRACTIONS = {
    "Pendulum-v1": 24,
    "MountainCar-v0": 24,
    "five-tiles": 24,
    "CliffWalking-v1": 24,
    "FrozenLake-v1": 40,
}


def numbered(successor: Array, probability: Array, reward: Array) -> Transitions:
    """An MDP from arrays of (states, actions, outcomes)."""
    states, actions, outcomes = successor.shape
    return Transitions(
        state=np.repeat(np.arange(states, dtype=np.int32), actions * outcomes),
        action=np.tile(np.repeat(np.arange(actions, dtype=np.int32), outcomes), states),
        successor=successor.ravel(),
        probability=np.broadcast_to(probability, successor.shape).ravel(),
        reward=np.broadcast_to(reward, successor.shape).ravel(),
        ends=np.zeros(successor.size, bool),
        state_names=np.arange(states).astype("U7"),
        action_names=np.arange(actions).astype(str),
    )


def slippery_grid(side: int) -> Transitions:
    """0.8 ahead, 0.1 to each side, −1 a step, and one absorbing corner."""
    row, column = np.divmod(np.arange(side * side, dtype=np.int32), side)
    ahead = [
        np.clip(row + down, 0, side - 1) * side + np.clip(column + right, 0, side - 1)
        for down, right in ((0, 1), (1, 0), (0, -1), (-1, 0))
    ]
    successor = np.stack(ahead, axis=1)[:, [[a, (a + 1) % 4, (a - 1) % 4] for a in range(4)]]
    reward = np.full((side * side, 1, 1), -1.0)
    successor[-1], reward[-1] = side * side - 1, 0.0
    return numbered(successor, np.array([0.8, 0.1, 0.1]), reward)


def random_mdp(states: int, actions: int, outcomes: int, seed: int = 0) -> Transitions:
    rng = np.random.default_rng(seed)
    return numbered(
        rng.integers(states, size=(states, actions, outcomes), dtype=np.int32),
        rng.dirichlet(np.ones(outcomes), size=(states, actions)),
        rng.normal(size=(states, actions, 1)),
    )


def for_quantecon(table: Transitions, gamma: float) -> Any:
    from quantecon.markov import DiscreteDP
    from scipy.sparse import csr_matrix

    states, actions = table.shape
    rewards = np.bincount(table.rows, table.probability * table.reward)
    steps = csr_matrix(
        (table.probability, (table.rows, table.successor)), shape=(states * actions, states)
    )
    return DiscreteDP(rewards, steps, gamma, *np.divmod(np.arange(states * actions), actions))


def timed(run: Callable[[], Any]) -> tuple[float, Any]:
    before = time.process_time()
    result = run()
    return time.process_time() - before, result


def compare(name: str, table: Transitions, everything: bool) -> None:
    ours, theirs = partial(solve, table.compile(), OURS), for_quantecon(table, GAMMA)
    run = partial(theirs.solve, epsilon=2 * ACCURACY, max_iter=100_000)
    truth = run("mpi", epsilon=1e-10).v
    rivals = {f"modified, k = {k}": partial(run, "mpi", k=k) for k in (5, 10, 20, 40, 80)}
    if everything:
        rivals["value iteration"] = partial(run, "vi")
        rivals["policy iteration"] = partial(run, "pi", max_iter=250)
    trials = {method: min(timed(rival)[0] for _ in range(2)) for method, rival in rivals.items()}
    method = min(trials, key=trials.__getitem__)
    # In turns, so that a busy moment of the machine slows both.
    rounds = [(timed(ours), timed(rivals[method])) for _ in range(REPEATS)]
    (seconds, solution), (their_seconds, result) = (
        min(side, key=lambda timing: timing[0]) for side in zip(*rounds, strict=True)
    )
    print(
        f"| {name} | {seconds:.3f} | {np.abs(solution.values - truth).max():.0e} "
        f"| {their_seconds:.3f} ({method}) | {np.abs(result.v - truth).max():.0e} "
        f"| {their_seconds / seconds:.1f}× |",
        flush=True,
    )


def million_states() -> None:
    mdp = slippery_grid(1000).compile()
    seconds, solution = timed(partial(solve, mdp, SolveSettings(gamma=GAMMA)))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print("| MDP | CPU s | Converged | Peak memory of the process, building included |")
    print("|---|---|---|---|")
    print(f"| 1000 × 1000 grid | {seconds:.1f} | {solution.converged} | {peak:.0f} MB |\n")


def extractions() -> None:
    from synth_engine import dagger
    from synth_engine.analysis.regret import exact_value
    from synth_engine.envs.episodes import TEST_SEEDS, play
    from synth_engine.envs.policy import ProgramPolicy
    from synth_engine.envs.task import make_task
    from synth_engine.language.dsl import builtin_dsl
    from synth_engine.language.parsing import parse
    from synth_engine.oracles.tabular import TableOracle, optimal_oracle
    from synth_engine.settings import make_settings

    print("\n| Task | Solved policy's return | Program's return | Tokens | Exact value (optimum) |")
    print("|---|---|---|---|---|")
    for env_id, tokens in EXTRACTIONS.items():
        task = make_task(env_id)
        oracle = optimal_oracle(task)
        *_, last = dagger.extract(task, oracle, builtin_dsl("control"), make_settings(threads=1))
        # Chosen by size alone, so that the test episodes take no part in the choice.
        entry = [entry for entry in last.front if entry.tokens <= tokens][-1]
        program = ProgramPolicy(task, parse(entry.program))
        solved, earned = (play(task, p, TEST_SEEDS).returns.mean() for p in (oracle.act, program))
        exact = exact_value(oracle, program) if isinstance(oracle, TableOracle) else None
        value = f"{exact.value:.4f} ({exact.best:.4f})" if exact else "–"
        print(f"| {env_id} | {solved:.2f} | {earned:.2f} | {entry.tokens} | {value} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--all", action="store_true", help="also time QuantEcon's slow methods")
    parser.add_argument("--million", action="store_true", help="only solve the million states")
    arguments = parser.parse_args()
    if arguments.million:
        return million_states()
    subprocess.run([sys.executable, "-m", "benchmarks.mdp", "--million"], check=True)
    print("| MDP | Policyscope, CPU s | Error | QuantEcon's fastest, CPU s | Error | Speed-up |")
    print("|---|---|---|---|---|---|")
    compare("316 × 316 grid", slippery_grid(316), arguments.all)
    compare("Random: 100,000 states, 4 actions, 5 outcomes", random_mdp(100_000, 4, 5), False)
    compare("Random: 50,000 states, 10 actions, 10 outcomes", random_mdp(50_000, 10, 10), False)
    extractions()


if __name__ == "__main__":
    main()
