"""The interval rules, against sampled points and against mpmath's interval arithmetic."""

import math

import numpy as np
import pytest
from mpmath import iv, mp, mpf

from synth_engine.checking.circuits import Circuit
from synth_engine.checking.kernels import cases, enclosing
from synth_engine.checking.kernels.operations import MEANINGS, Op
from synth_engine.checking.proving import enclosure
from synth_engine.language.primitives import PRIMITIVES

SPECIAL = [0.0, 1.0, -1.0, 0.5, 2.0, 0.1, math.pi, math.pi / 2, -math.pi, 80.0, 1e-30, 1e-310, 1e30]


def random_box(rng, sides):
    """Points, slivers and wide ranges, at all scales and on awkward numbers."""

    def number():
        if rng.random() < 0.25:
            return rng.choice(SPECIAL)
        return rng.normal() * 10.0 ** rng.choice([0, 0, 0, 1, 2, -3, 8, -12, 150])

    def side():
        low = number()
        high = rng.choice([low, low + abs(low) * 1e-9, low + rng.random(), number(), number()])
        return sorted([low, high])

    return np.array([side() for _ in range(sides)]).T


def points_in(rng, box, count=48):
    shares = rng.random((count, box.shape[1]))
    shares[: count // 3] = np.rint(shares[: count // 3])
    points = np.where(shares == 1, box[1], box[0] + shares * (box[1] - box[0]))
    points[-8:] = rng.choice(SPECIAL, (8, box.shape[1]))
    return points.clip(*box)


def assert_inside(values, bounds, context):
    low, high = bounds
    assert np.isnan(low) or np.all((low <= values) & (values <= high)), context


@pytest.mark.parametrize("name", [name for name, each in PRIMITIVES.items() if each.arity])
def test_every_primitive_stays_inside_its_enclosure(name):
    primitive, rng, xp = PRIMITIVES[name], np.random.default_rng(1), Circuit()
    truths = np.array([kind == "Bool" for kind in primitive.scheme.split(" -> ")[:-1]])
    inputs = [xp.input(truth) for truth in truths]
    tape = xp.tape(inputs, [primitive.meaning(xp, *inputs)])
    bounded = 0
    for _ in range(150):
        box = random_box(rng, primitive.arity)
        box[:, truths] = np.sort(rng.integers(0, 2, (2, truths.sum())), axis=0)
        points = points_in(rng, box)
        points[:, truths] = np.rint(points[:, truths])
        with np.errstate(all="ignore"):
            values = primitive.meaning(np, *points.T)
        bounds = enclosure(tape, box)[:, 0]
        assert_inside(values, bounds, box)
        bounded += np.isfinite(bounds).all()
    assert bounded > 50


INDEPENDENT = {
    Op.ADD: lambda a, b: a + b,
    Op.SUB: lambda a, b: a - b,
    Op.MUL: lambda a, b: a * b,
    Op.DIV: lambda a, b: a / b,
    Op.SQUARE: lambda a: a**2,
    Op.SQRT: lambda a: iv.sqrt(a),
    Op.EXP: lambda a: iv.exp(a),
    Op.LOG: lambda a: iv.log(a),
    Op.SIN: lambda a: iv.sin(a),
    Op.COS: lambda a: iv.cos(a),
    Op.TANH: lambda a: 1 - 2 / (iv.exp(2 * a) + 1),
    Op.ATAN2: lambda a, b: iv.atan2(a, b),
    Op.ABS: lambda a: abs(a),
}


@pytest.mark.parametrize("op", INDEPENDENT, ids=lambda op: op.name)
def test_bounds_hold_mpmaths_and_are_hardly_wider(op, monkeypatch):
    monkeypatch.setattr(iv, "prec", 200)
    monkeypatch.setattr(mp, "prec", 200)
    rng, xp, compared = np.random.default_rng(2), Circuit(), 0
    inputs = [xp.input() for _ in range(INDEPENDENT[op].__code__.co_argcount)]
    tape = xp.tape(inputs, [xp.apply(op, *inputs)])
    for _ in range(150):
        centres = rng.normal(size=len(inputs)) * 10 ** rng.uniform(-2, 2)
        box = centres + np.outer([0, 1], rng.choice([0, 1e-9, 0.01, 1, 5], len(inputs)))
        low, high = enclosure(tape, box)[:, 0]
        if np.isfinite([low, high]).all():
            true = INDEPENDENT[op](*(iv.mpf(side.tolist()) for side in box.T))
            true_low, true_high = mpf(true.a), mpf(true.b)
            assert low <= true_low and true_high <= high, box
            slack = 1e-13 * max(1, abs(low), abs(high), np.abs(box).max())
            assert true_low - low < slack and high - true_high < slack, box
            compared += 1
    assert compared > 50


def random_circuit(rng, sides, single):
    xp = Circuit()
    inputs = [xp.input() for _ in range(sides)]
    values = [*inputs, *map(xp.constant, rng.choice([0, 1, 0.1, -2.5, 3], 2))]
    numeric = [op for op in MEANINGS if op <= Op.MAX] + [Op.ADD, Op.SUB, Op.MUL] * 3
    for _ in range(10):
        a, b, c, d = (values[k] for k in rng.integers(len(values), size=4))
        op = Op(rng.choice(numeric))
        if rng.random() < 0.15:
            values.append(xp.where(xp.apply(Op(rng.integers(Op.LESS, Op.EQUAL + 1)), a, b), c, d))
            continue
        operands = (a, b) if op <= Op.DIV or op in (Op.ATAN2, Op.MIN, Op.MAX) else (a,)
        if single:
            with xp.any_precision():
                values.append(xp.apply(op, *operands))
        else:
            values.append(xp.apply(op, *operands))
    return xp.tape(inputs, values)


def every_line(tape, points, rng=None):
    """Each line's value. With `rng`, arithmetic is done in single precision here and there."""
    values = [*points.T, *(np.full(len(points), low) for low, _ in tape.ranges)]
    with np.errstate(all="ignore"):
        for op, *operands, may_be_single in tape.code[tape.first :].tolist():
            given = [values[at] for at in operands]
            result = MEANINGS[op](np, *given)
            if rng and may_be_single:
                short = [each.astype(np.float32) for each in given]
                # NumPy converts a double only to meet a single, and never one out of its range.
                usable = np.all([np.isclose(a, b, 1e-7, 0) for a, b in zip(short, given)], axis=0)  # noqa: B905
                usable &= (op <= Op.DIV) | np.all(np.equal(short, given), axis=0)
                chosen = usable & (rng.random(len(points)) < 0.7)
                result = np.where(chosen, MEANINGS[op](np, *short), result)
            values.append(np.asarray(result, np.float64))
    return np.array(values)


@pytest.mark.parametrize("single", [False, True])
def test_every_form_of_a_random_circuit_keeps_its_promise(single):
    """The affine part too, since a later cancellation relies on it."""
    rng, informative = np.random.default_rng(3), 0
    for _ in range(500):
        tape, box = random_circuit(rng, 2, single), random_box(rng, 2)
        if rng.random() < 0.6:
            box = rng.normal(size=2) + np.outer([0, 1], 10 ** rng.uniform(-7, 0.5, 2))
        box, points = np.ascontiguousarray(box), points_in(rng, box)
        step = cases.Step.of(tape.code, tape.inputs, tape.ranges, tape.outputs, symbols=2)
        cases.enclose_box(step, box)
        forms = step.forms.astype(np.longdouble)
        radii = forms[:2, enclosing.RADIUS]
        symbols = (points - forms[:2, enclosing.CENTRE]) / np.where(radii > 0, radii, 1)
        for form, values in zip(forms, every_line(tape, points, rng), strict=True):
            numbers = ~np.isnan(values)
            assert form[enclosing.NAN] or numbers.all()
            assert_inside(values[numbers], form[[enclosing.LOW, enclosing.HIGH]], (tape.code, box))
            if np.isfinite(form[enclosing.ERROR]):
                line = form[enclosing.CENTRE] + symbols @ form[enclosing.SYMBOLS :]
                error = form[enclosing.ERROR] + 1e-18 * (abs(line) + form[enclosing.RADIUS])
                assert np.all((abs(values - line) <= error)[numbers]), (tape.code, box)
                informative += form[enclosing.ERROR] < form[enclosing.RADIUS]
    assert informative > 2000


def test_what_cancels_is_seen_to_cancel():
    xp = Circuit()
    x = xp.input()
    bounds = enclosure(xp.tape([x], [xp.sin(x) - x]), np.array([[-0.01], [0.01]]))
    assert np.abs(bounds).max() < 1e-6
