"""Sparse networks, for many inputs and outputs: short weighted sums that share a few features.

    f = tanh(A x + c)        outputs = W x + V f + b

All weights are fitted at once by Levenberg-Marquardt, and pruned by Optimal Brain Surgeon
(Hassibi and Stork, 1993), which lets the other weights make up for each one that goes.
"""

from __future__ import annotations

import numpy as np

from synth_engine.arrays import Array
from synth_engine.language.evaluation import evaluate
from synth_engine.language.inlining import inline
from synth_engine.language.terms import (
    TUPLE,
    Let,
    Name,
    Number,
    Term,
    call,
    children,
    head_name,
    input_name,
    with_children,
)
from synth_engine.machine.genes import CONSTANT, FACTOR
from synth_engine.machine.grammar import SHARED_NAMES
from synth_engine.search.dataset import Dataset
from synth_engine.search.space import ProgramSpace
from synth_engine.search.ties import Ties, weighted_sum

FEATURES, _FEWEST_FEATURES = 8, 3
# Each round of pruning takes this share of the weights, and each refit first adds so many.
_PRUNED, _REGROWN = 0.07, 6
# Pruning stops at this many times the tokens allowed, and ties save the rest, so many to a fit.
_BEFORE_TIES, _TIES_PER_FIT = 1.35, 12
_DECAY = 1e-5
_STEP_WORK, _TIE_WORK = 150_000, 100_000


class Network:
    """`weights` has a row for each feature and then each output. Its columns are the standardised
    inputs, a 1, and the features. A weight that is 0 is not part of the program."""

    def __init__(self, space: ProgramSpace, rows: Dataset, rng: np.random.Generator) -> None:
        self.space, self.work = space, 0
        self.columns = [k for k in space.offered_inputs if rows.inputs[:, k].std()]
        inputs, self.one = rows.inputs[:, self.columns], len(self.columns)
        self.means, self.deviations, self.unit = inputs.mean(0), inputs.std(0), rows.spread**0.5
        shape = FEATURES + space.outputs, self.one + 1 + FEATURES
        self.weights = rng.standard_normal(shape) / shape[1] ** 0.5
        self.weights[FEATURES:] /= 3
        self.weights[:FEATURES, self.one + 1 :] = 0
        unused = slice(rng.integers(_FEWEST_FEATURES, FEATURES + 1), FEATURES)
        self.weights[unused], self.weights[:, self.one + 1 :][:, unused] = 0, 0
        # `add`, `mul`, the weight, and what it multiplies.
        tokens = [space.grammar.operators[2 + k].tokens + 3 for k in self.columns]
        self.tokens = np.tile([*tokens, 0] + [4] * FEATURES, (shape[0], 1))
        # From these weights to the program's.
        self.scales = np.ones(shape) / np.append(self.deviations, [1] * (1 + FEATURES))
        self.scales[FEATURES:] *= self.unit
        # The sum within which each can be tied. A scaled input's weight is not the one shown.
        is_scaled = space.grammar.tables.symbols[CONSTANT + 1 :, FACTOR][self.columns] > 0
        is_alone = np.append(is_scaled, [True] + [False] * FEATURES)
        self.sums = np.where(is_alone, -1, np.arange(shape[0])[:, None])

    def adopt(self, genes: Array, rows: Dataset) -> bool:
        """Take a program's weights, if it is such a network however it is written."""
        space, features = self.space, dict[Term, Term]()
        first = space.grammar.inputs

        def named(term: Term) -> Term:
            if head_name(term) == "tanh":
                return features.setdefault(term, Name(input_name(first + len(features))))
            return with_children(term, tuple(map(named, children(term))))

        body = named(inline(space.grammar.decode(genes), space.dsl))
        if not 0 < len(features) <= FEATURES:
            return False
        points = np.tile(np.append(rows.inputs.mean(0), [0] * FEATURES), (self.weights.shape[1], 1))
        points[range(self.one), self.columns] += self.deviations
        points[self.one + 1 :, first:] = np.eye(FEATURES)
        sums = [children(feature)[0] for feature in features]
        inner = evaluate(call(TUPLE, *sums, *[Number(0)] * (FEATURES - len(sums))), points)
        found = np.hstack([inner, evaluate(body, points) / self.unit]).T
        weights = found - found[:, [self.one]]
        weights[:, self.one] = found[:, self.one]
        own = evaluate(space.grammar.decode(genes), rows.inputs, space.dsl) / self.unit
        if np.allclose(self._run(self._standard(rows), weights)[0].T, own, atol=1e-2):
            self.weights = weights
        return self.weights is weights

    def size(self, is_tied: bool = True) -> int:
        used = self.weights != 0
        tokens = self._ties().tokens(self.tokens[used]) if is_tied else self.tokens[used]
        features = np.count_nonzero(used[:FEATURES].any(axis=1))
        return int(tokens.sum() + 4 * features + self.space.outputs + 1)

    def _ties(self) -> Ties:
        used = self.weights != 0
        return Ties((self.weights * self.scales)[used], self.sums[used])

    def refit(self, rows: Dataset, most: int) -> None:
        """Fit the rows within that many tokens, trading the least useful weights for others."""
        inputs, loose = self._standard(rows), round(_BEFORE_TIES * most)
        if self.size(is_tied=False) <= loose:
            self._regrow(inputs, rows)
        elif self.weights[FEATURES:, : self.one].all():
            self._fit(inputs, rows, 10)
        while (excess := self.size(is_tied=False) - loose) > 0 and (
            self.tokens * self.weights
        ).any():
            count = min(int(_PRUNED * np.count_nonzero(self.weights)), -(-excess // 4))
            self._prune(self._fit(inputs, rows, 2), max(count, 1))
        while self.size() > most and (self.tokens * self.weights).any():
            self._tie(self._fit(inputs, rows, 2, is_tied=True), most)
        self._fit(inputs, rows, 3, is_tied=True)

    def term(self) -> Term:
        weights = self.weights * self.scales
        weights[:, self.one] -= weights[:, : self.one] @ self.means
        used = np.flatnonzero(weights[:FEATURES].any(axis=1)).tolist()
        names = dict(enumerate(map(input_name, self.columns)))
        names |= {self.one + 1 + feature: SHARED_NAMES[k] for k, feature in enumerate(used)}

        def total(row: int) -> Term:
            own, at = weights[row], [k for k in names if weights[row, k]]
            terms = [Name(names[k]) for k in at]
            return weighted_sum(own[at], terms, self.sums[row, at], own[self.one])

        outputs = [total(row) for row in range(FEATURES, len(weights))]
        term = call(TUPLE, *outputs) if outputs[1:] else outputs[0]
        for k, feature in reversed(list(enumerate(used))):
            term = Let(SHARED_NAMES[k], call("tanh", total(feature)), term)
        return term

    def _standard(self, rows: Dataset) -> Array:
        inputs = (rows.inputs[:, self.columns] - self.means) / self.deviations
        return np.vstack([inputs.T, np.ones(len(rows))]).astype(np.float32)

    def _run(self, inputs: Array, weights: Array) -> tuple[Array, Array]:
        """The outputs, and what they weigh, with rows along the last axis."""
        weights = weights.astype(np.float32)
        values = np.vstack([inputs, np.tanh(weights[:FEATURES, : self.one + 1] @ inputs)])
        return weights[FEATURES:] @ values, values

    def _errors(self, outputs: Array, rows: Dataset) -> tuple[Array, Array]:
        """Weighted so that their squares sum to the unexplained share; and their slopes."""
        low, high = rows.units.lowest[:, None] / self.unit, rows.units.highest[:, None] / self.unit
        errors = outputs.clip(low, high) - rows.targets.T / self.unit
        # A clipped row has no slope. Lend it one where it is wrong, or it could never come back.
        lent = np.minimum(np.abs(errors) / (high - low), 0.5)
        slopes = np.where((outputs >= low) & (outputs <= high), 1.0, lent)
        shares = np.sqrt(rows.emphasis[:, None] * rows.weights / rows.weights.sum())
        return (errors * shares).astype(np.float32), (slopes * shares).astype(np.float32)

    def _loss(self, inputs: Array, rows: Dataset, weights: Array) -> float:
        errors = self._errors(self._run(inputs, weights)[0], rows)[0]
        return float(np.vdot(errors, errors) + _DECAY * np.vdot(weights, weights))

    def _equations(self, inputs: Array, rows: Dataset, chosen: Array) -> tuple[Array, Array]:
        """The loss's Gauss-Newton curvature, and its slope, along the chosen weights."""
        outputs, values = self._run(inputs, self.weights)
        errors, slopes = self._errors(outputs, rows)
        row, column = np.nonzero(chosen)
        effects, is_inner = values[column], row < FEATURES
        effects[is_inner] *= 1 - values[self.one + 1 + row[is_inner]] ** 2
        reach = np.hstack([self.weights[FEATURES:, self.one + 1 :], np.eye(len(outputs))])[:, row]
        curvature, slope = _DECAY * np.eye(len(row)), _DECAY * self.weights[chosen]
        for through, error, scale in zip(reach, errors, slopes, strict=True):
            at = np.flatnonzero(through)
            jacobian = effects[at] * scale
            curvature[np.ix_(at, at)] += jacobian @ jacobian.T * np.outer(through[at], through[at])
            slope[at] += jacobian @ error * through[at]
        self.work += _STEP_WORK + len(rows) * int(np.count_nonzero(reach)) * (100 + len(row)) // 400
        return curvature, slope

    def _fit(self, inputs: Array, rows: Dataset, steps: int, is_tied: bool = False) -> Array:
        """Gives the last curvature."""
        used, damping, loss = self.weights != 0, 1e-3, self._loss(inputs, rows, self.weights)
        basis = self._ties().basis / self.scales[used, None] if is_tied else np.eye(used.sum())
        basis /= np.linalg.norm(basis, axis=0).clip(1e-300)
        for _ in range(steps):
            curvature, slope = self._equations(inputs, rows, used)
            along, slope = basis.T @ curvature @ basis, slope @ basis
            for _ in range(4):
                moved = self.weights.copy()
                moved[used] -= basis @ np.linalg.solve(along + damping * np.eye(len(slope)), slope)
                if (new := self._loss(inputs, rows, moved)) < loss:
                    self.weights, loss, damping = moved, new, damping / 4
                    break
                damping *= 6
        return curvature

    def _prune(self, curvature: Array, count: int) -> None:
        used = self.weights != 0
        inverse, weights, tokens = np.linalg.inv(curvature), self.weights[used], self.tokens[used]
        for _ in range(count):
            harm = weights**2 / np.maximum(inverse.diagonal() * tokens, 1e-30)
            least = np.argmin(np.where(tokens * weights != 0, harm, np.inf))
            spread = inverse[least] / inverse[least, least]
            weights = (weights - spread * weights[least]) * (weights != 0)
            inverse, weights[least] = inverse - np.outer(spread, inverse[least]), 0
        self.weights[used] = weights
        self._drop_idle_features()

    def _tie(self, curvature: Array, most: int) -> None:
        fitted = self.weights != 0
        curvature = curvature / np.outer(self.scales[fitted], self.scales[fitted])
        for _ in range(_TIES_PER_FIT):
            used, excess = self.weights != 0, self.size() - most
            if excess <= 0 or not self.tokens[used].any():
                return
            left = curvature[np.ix_(used[fitted], used[fitted])]
            weights = self._ties().tightened(left, self.tokens[used], excess)
            self.weights[used] = weights / self.scales[used]
            self._drop_idle_features()
            self.work += _TIE_WORK

    def _drop_idle_features(self) -> None:
        inner, outer = self.weights[:FEATURES], self.weights[FEATURES:, self.one + 1 :]
        is_idle = ~(inner[:, : self.one].any(axis=1) & outer.any(axis=0))
        inner[is_idle], outer[:, is_idle] = 0, 0

    def _regrow(self, inputs: Array, rows: Dataset) -> None:
        """Add the weights that would explain most of what the others cannot."""
        possible = np.ones(self.weights.shape, bool)
        possible[:FEATURES, self.one + 1 :] = False
        (curvature, slope), weights = (
            self._equations(inputs, rows, possible),
            self.weights[possible],
        )
        used = weights != 0
        covered = curvature[used] * np.linalg.solve(curvature[np.ix_(used, used)], curvature[used])
        gains = slope**2 / np.maximum(curvature.diagonal() - covered.sum(axis=0), _DECAY) * ~used
        best = np.argsort(-gains)[:_REGROWN]
        weights[best[gains[best] > 0]] = 1e-6
        self.weights[possible] = weights
        self._fit(inputs, rows, 1)
