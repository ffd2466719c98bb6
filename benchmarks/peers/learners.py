"""The peers. Each fits the oracle's actions and gives its best model within each size.

Sizes are counted as Policyscope counts them, erring in the peers' favour: a split is `if gt x c`
(4 tokens, or 6 on a difference), a weighted variable is 3, and argmax and clipping cost 1 and 0.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import combinations, islice
from typing import Any

import numpy as np
from pyoperon.sklearn import SymbolicRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from benchmarks.peers.arena import SIZES, Arena, Candidate
from synth_engine.arrays import Array
from synth_engine.envs.task import Task

# Trees grown to these counts often shrink, since sibling leaves that agree are merged.
LEAF_COUNTS = (8, 16, 64)
OPERON_ROWS = 2000
OPERON_SETTINGS = {
    "allowed_symbols": "add,sub,mul,div,tanh,fmin,fmax,constant,variable",
    "objectives": ["r2", "length"],
    "population_size": 500,
    "max_evaluations": 120_000,
    "optimizer_iterations": 3,
    "n_threads": 1,
}


@dataclass(frozen=True)
class Examples:
    task: Task
    inputs: Array
    outputs: Array
    # Of discrete actions: the oracle's Q-values or logits, centred. Otherwise the outputs.
    scores: Array
    weights: Array

    @classmethod
    def label(cls, arena: Arena, states: Array) -> Examples:
        task = arena.task
        outputs = scores = task.outputs(arena.oracle.act(states))
        weights = np.ones(len(states))
        if task.discrete:
            preferences = arena.oracle.preferences(states)
            if preferences is None:
                preferences = np.eye(len(task.signature.output.names))[outputs[:, 0].astype(int)]
            scores = preferences - preferences.mean(axis=1, keepdims=True)
            if "DQN" in getattr(arena.oracle, "algorithm", ""):
                # As in VIPER, a state counts by how much a wrong action can lose there.
                weights = np.ptp(scores, axis=1) / np.ptp(scores, axis=1).mean()
        return cls(task, task.inputs(states), outputs, scores.astype(np.float64), weights)

    def candidate(self, predict: Callable[[Array], Array], tokens: int, text: str) -> Candidate:
        task = self.task

        def policy(observations: Array) -> Array:
            outputs = np.asarray(predict(task.inputs(observations)), dtype=np.float64)
            return task.actions(outputs.reshape(len(observations), -1))

        return Candidate(policy, tokens, text)


Learner = Callable[[Examples, np.random.Generator], list[Candidate]]


def fit_linear(examples: Examples, rng: np.random.Generator) -> list[Candidate]:
    discrete, terms = examples.task.discrete, 4 * examples.inputs.shape[1] + 1
    last = LogisticRegression(max_iter=300) if discrete else LinearRegression()
    model = make_pipeline(StandardScaler(), last)
    targets = examples.outputs[:, 0] if discrete else examples.outputs
    model.fit(examples.inputs, targets, **{f"{model.steps[1][0]}__sample_weight": examples.weights})
    slopes = last.coef_ / model[0].scale_
    offsets = last.intercept_ - slopes @ model[0].mean_

    def predict(inputs: Array) -> Array:
        values = inputs @ slopes.T + offsets
        return last.classes_[_choose(values)] if discrete else values

    # One action's score can be fixed at 0.
    tokens = (len(last.classes_) - 1) * terms + 2 if discrete else len(slopes) * terms
    return [examples.candidate(predict, tokens, str(np.c_[slopes, offsets].tolist()))]


def fit_tree(
    examples: Examples, rng: np.random.Generator, oblique: bool, tokens: int = 0, leaves: int = 0
) -> list[Candidate]:
    """The largest tree within `tokens`, or else one of `leaves`.

    Oblique CART also splits on the difference of any two variables.
    """
    count, discrete = examples.inputs.shape[1], examples.task.discrete
    pairs = np.array(list(combinations(range(count), 2)) if oblique else [], int).reshape(-1, 2)
    leaf = examples.outputs.shape[1]

    def features(inputs: Array) -> Array:
        wide = np.hstack([inputs, inputs[:, pairs[:, 0]] - inputs[:, pairs[:, 1]]])
        return np.ascontiguousarray(wide, dtype=np.float32)

    def grow(leaves: int) -> Candidate:
        kind = DecisionTreeClassifier if discrete else DecisionTreeRegressor
        model = kind(max_leaf_nodes=leaves, random_state=int(rng.integers(2**31)))
        tree = model.fit(table, examples.outputs, examples.weights).tree_
        values = model.classes_[tree.value[:, 0].argmax(1)] if discrete else tree.value[..., 0]

        def write(node: int) -> tuple[int, str]:
            if tree.children_left[node] < 0:
                return leaf, str(values[node])
            low, high = write(tree.children_left[node]), write(tree.children_right[node])
            if low == high:
                return low
            split = 4 if tree.feature[node] < count else 6
            test = f"f{tree.feature[node]} > {tree.threshold[node]:.6g}"
            return split + low[0] + high[0], f"({high[1]} if {test} else {low[1]})"

        return examples.candidate(lambda inputs: values[tree.apply(features(inputs))], *write(0))

    table = features(examples.inputs)
    if leaves:
        return [grow(leaves)]
    shrinking = map(grow, range((tokens + 4) // (leaf + 4), 1, -1))
    return list(islice((tree for tree in shrinking if tree.tokens <= tokens), 1))


def fit_operon(examples: Examples, rng: np.random.Generator, length: int) -> list[Candidate]:
    """One search for each output, and then the mix of their fronts that best fits each size."""
    rows = rng.permutation(len(examples.inputs))[:OPERON_ROWS]
    inputs, targets, discrete = examples.inputs[rows], examples.scores[rows], examples.task.discrete
    if discrete and targets.shape[1] == 2:
        targets = np.diff(targets)
    # By total size: the least summed error, and the expressions that give it.
    overhead = (2 if targets.shape[1] == 1 else 1) if discrete else 0
    mixes: dict[int, tuple[float, list[Any]]] = {overhead: (0.0, [])}
    for target in targets.T:
        seed = int(rng.integers(2**31))
        search = SymbolicRegressor(**OPERON_SETTINGS, max_length=length, random_state=seed)
        front = search.fit(inputs, target).pareto_front_
        extended = [
            (size + _operon_tokens(entry), error + entry["mean_squared_error"], [*parts, entry])
            for size, (error, parts) in mixes.items()
            for entry in front
        ]
        worst_first = sorted(extended, key=lambda mix: -mix[1])
        mixes = {size: (error, parts) for size, error, parts in worst_first}

    def predict(parts: list[Any], inputs: Array) -> Array:
        # pyoperon misreads C-ordered float32 batches, and these are float64.
        values = np.nan_to_num([search.evaluate_model(part["tree"], inputs) for part in parts]).T
        return _choose(values) if discrete else values

    candidates = []
    for limit in SIZES:
        if fitting := [size for size in mixes if size <= limit]:
            size = min(fitting, key=lambda size: mixes[size][0])
            parts = mixes[size][1]
            text = "; ".join(part["model"] for part in parts)
            candidates.append(examples.candidate(partial(predict, parts), size, text))
    return candidates


def _choose(scores: Array) -> Array:
    """A single score decides between two actions by its sign."""
    return (scores[:, 0] > 0).astype(int) if scores.shape[1] == 1 else scores.argmax(axis=1)


def _operon_tokens(entry: dict[str, Any]) -> int:
    nodes = entry["tree"].Nodes
    return len(nodes) + 2 * sum(node.IsVariable and node.Value != 1 for node in nodes)


def _trees(oblique: bool) -> dict[str, tuple[Learner, int]]:
    fit = partial(fit_tree, oblique=oblique)
    by_size = {f"{count} tokens": (partial(fit, tokens=count), 10) for count in SIZES}
    return by_size | {f"{count} leaves": (partial(fit, leaves=count), 10) for count in LEAF_COUNTS}


# For each peer, its variants: a learner, and its rounds of DAgger.
PEERS: dict[str, dict[str, tuple[Learner, int]]] = {
    "operon": {f"length {n}": (partial(fit_operon, length=n), 6) for n in (15, 30)},
    "cart": _trees(oblique=False),
    "oblique": _trees(oblique=True),
    "linear": {"": (fit_linear, 10)},
}
