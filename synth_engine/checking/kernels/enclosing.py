"""Affine and interval arithmetic over a circuit, rounded outward. Every proof rests on this file.

A *form* is one row of floats. With each symbol ε somewhere in [−1, 1], it promises that

    |value − (CENTRE + Σ coefficient·ε)| ≤ ERROR   and   LOW ≤ value ≤ HIGH,

however each operation was rounded, or if it was not rounded at all. If `NAN` is set, the value may
instead be NaN. Each rule states its result as `α·a + β·b + γ ± δ` and as an interval,
and `_set` keeps whichever is tighter.
"""

from __future__ import annotations

import math

import numpy as np

from synth_engine.arrays import Array
from synth_engine.checking.kernels.operations import Op
from synth_engine.machine.cache import subroutine

# A form's columns. RADIUS is the sum of its coefficients' magnitudes; they start at SYMBOLS.
LOW, HIGH, CENTRE, ERROR, RADIUS, NAN, SYMBOLS = range(7)
# The rounding of this file's own sums, of up to `MOST_SYMBOLS` terms, relative to their magnitudes.
OWN_ROUNDING = 2.0**-44
MOST_SYMBOLS = 128
# How far one operation may be from exact: its own rounding, and a conversion of each operand.
_DOUBLE, _SINGLE = 2.0**-50, 2.0**-22
_DOUBLE_UNDERFLOW, _SINGLE_UNDERFLOW = 1e-300, 1e-37
# Libraries' elementary functions are good to a few units in the last place, not to half of one.
_ELEMENTARY = 4.0
_LARGEST_DOUBLE, _LARGEST_SINGLE = float(np.finfo(np.float64).max), float(np.finfo(np.float32).max)
# A comparison's entry in `assumed` where nothing is assumed of it.
FREE = -1


@subroutine
def magnitude(forms: Array, at: int) -> float:
    return abs(forms[at, CENTRE]) + forms[at, RADIUS] + forms[at, ERROR]


@subroutine
def set_interval(forms: Array, at: int, low: float, high: float) -> None:
    if not (math.isfinite(low) and math.isfinite(high)):
        low, high = low if low == low else -math.inf, high if high == high else math.inf
        centre, error = 0.0, math.inf
    else:
        centre = low if low == high else 0.5 * low + 0.5 * high
        error = max(high - centre, centre - low) * (1 + OWN_ROUNDING)
    forms[at, LOW], forms[at, HIGH], forms[at, CENTRE], forms[at, ERROR] = low, high, centre, error
    forms[at, RADIUS] = forms[at, NAN] = 0.0
    for column in range(SYMBOLS, forms.shape[1]):
        forms[at, column] = 0.0


@subroutine
def set_symbol(forms: Array, at: int, low: float, high: float, symbol: int) -> None:
    """An interval that later forms can tell apart from others, if there is room for its symbol."""
    set_interval(forms, at, low, high)
    if SYMBOLS + symbol < forms.shape[1] and math.isfinite(forms[at, ERROR]):
        forms[at, SYMBOLS + symbol] = forms[at, RADIUS] = forms[at, ERROR]
        forms[at, ERROR] = 0.0


@subroutine
def copy(source: Array, at: int, target: Array, to: int) -> None:
    for column in range(source.shape[1]):
        target[to, column] = source[at, column]


@subroutine
def tighten(forms: Array, at: int, low: float, high: float) -> None:
    """Finish a form whose centre, error and coefficients are set, and which lies in an interval."""
    radius = 0.0
    for column in range(SYMBOLS, forms.shape[1]):
        radius += abs(forms[at, column])
    centre, error = forms[at, CENTRE], forms[at, ERROR]
    reach = radius + error + OWN_ROUNDING * (abs(centre) + radius + error)
    if math.isfinite(reach):
        low, high = max(low, centre - reach), min(high, centre + reach)
    if math.isfinite(reach) and 2 * error < 1.01 * (high - low):
        forms[at, LOW], forms[at, HIGH], forms[at, RADIUS], forms[at, NAN] = low, high, radius, 0.0
    else:
        # Bounds that cross belong to an empty case, of which anything may be said.
        set_interval(forms, at, min(low, high), max(low, high))


@subroutine
def _set(
    forms: Array, at: int, a: int, b: int, line: tuple[float, ...], low: float, high: float
) -> None:
    alpha, beta, gamma, delta = line
    for column in range(SYMBOLS, forms.shape[1]):
        forms[at, column] = alpha * forms[a, column] + beta * forms[b, column]
    sizes = abs(alpha) * magnitude(forms, a) + abs(beta) * magnitude(forms, b) + abs(gamma) + delta
    carried = abs(alpha) * forms[a, ERROR] + abs(beta) * forms[b, ERROR]
    forms[at, CENTRE] = alpha * forms[a, CENTRE] + beta * forms[b, CENTRE] + gamma
    forms[at, ERROR] = carried + delta + OWN_ROUNDING * sizes + _DOUBLE_UNDERFLOW
    tighten(forms, at, low, high)


@subroutine
def _set_unknown(forms: Array, at: int) -> None:
    set_interval(forms, at, -math.inf, math.inf)
    forms[at, NAN] = 1.0


@subroutine
def _is_single(x: float) -> bool:
    return np.float64(np.float32(x)) == x


@subroutine
def _bound_of_sum(p: float, q: float, slack: float) -> float:
    """`p + q`, moved by the signed slack unless every precision gives it exactly."""
    total = p + q
    if _is_single(p) and _is_single(q) and _is_single(total) and total - p == q and total - q == p:
        return total
    return total + slack * (abs(p) + abs(q))


@subroutine
def _outward(low: float, high: float, slack: float, tiny: float) -> tuple[float, float]:
    """Rounding never changes a sign, so a bound of zero stays."""
    lower, higher = low - slack * abs(low) - tiny, high + slack * abs(high) + tiny
    return (max(lower, 0.0) if low >= 0 else lower), (min(higher, 0.0) if high <= 0 else higher)


@subroutine
def _middle(low: float, high: float) -> tuple[float, float]:
    centre = 0.5 * low + 0.5 * high
    return centre, max(high - centre, centre - low) * (1 + OWN_ROUNDING)


@subroutine
def _passes(low: float, high: float, angle: float) -> bool:
    """Whether the interval may hold the angle, give or take whole turns."""
    doubt = 1e-9 + 1e-14 * max(abs(low), abs(high))
    turn = 2 * math.pi
    return np.ceil((low - angle) / turn - doubt) <= np.floor((high - angle) / turn + doubt)


@subroutine
def _arithmetic(forms: Array, at: int, op: int, a: int, b: int, slack: float, tiny: float) -> None:
    a_low, a_high, b_low, b_high = forms[a, LOW], forms[a, HIGH], forms[b, LOW], forms[b, HIGH]
    if op == Op.ADD or op == Op.SUB:
        sign = 1.0 if op == Op.ADD else -1.0
        if op == Op.SUB:
            b_low, b_high = -b_high, -b_low
        low, high = _bound_of_sum(a_low, b_low, -slack), _bound_of_sum(a_high, b_high, slack)
        error = slack * (max(-a_low, a_high) + max(-b_low, b_high))
        return _set(forms, at, a, b, (1.0, sign, 0.0, error + tiny), low, high)
    (x, x_reach), (y, y_reach) = _middle(a_low, a_high), _middle(b_low, b_high)
    exact = _is_single(a_low) and _is_single(a_high) and _is_single(b_low) and _is_single(b_high)
    if op == Op.MUL:
        corners = a_low * b_low, a_low * b_high, a_high * b_low, a_high * b_high
        alpha, beta, gamma, delta = y, x, -x * y, x_reach * y_reach
    elif b_low <= 0 <= b_high:
        return _set_unknown(forms, at)
    else:
        corners = a_low / b_low, a_low / b_high, a_high / b_low, a_high / b_high
        # a/b = q + (a − q·b)/y + (a − q·b)·(1/b − 1/y), for q = x/y.
        alpha, beta, gamma = 1 / y, -(x / y) / y, x / y
        rest = x_reach + abs(gamma) * y_reach + OWN_ROUNDING * abs(x)
        delta = rest * (y_reach / abs(y)) / min(abs(b_low), abs(b_high))
        exact = exact and a_low == a_high and b_low == b_high and gamma * b_low == a_low
        # A slope that underflows no longer describes the quotient.
        if x != 0 and abs(beta) < _DOUBLE_UNDERFLOW:
            delta = math.inf
    low, high = min(corners), max(corners)
    if not (exact and _is_single(low) and _is_single(high)):
        low, high = _outward(low, high, slack, tiny)
    delta += slack * max(-low, high) + tiny
    return _set(forms, at, a, b, (alpha, beta, gamma, delta), low, high)


@subroutine
def _smooth(forms: Array, at: int, op: int, a: int, slack: float, tiny: float) -> None:
    """Taylor's theorem about the middle, with the second derivative from `least` to `most`."""
    start, end = forms[a, LOW], forms[a, HIGH]
    x, reach = _middle(start, end)
    floor, ceiling = -math.inf, math.inf
    if op == Op.SQUARE:
        value, slope, least, most = x * x, 2 * x, 2.0, 2.0
        low = 0.0 if start <= 0 <= end else min(start * start, end * end)
        high = max(start * start, end * end)
    elif op == Op.SIN or op == Op.COS:
        if op == Op.SIN:
            value, slope, peak = math.sin(x), math.cos(x), math.pi / 2
            first, last = math.sin(start), math.sin(end)
        else:
            value, slope, peak = math.cos(x), -math.sin(x), 0.0
            first, last = math.cos(start), math.cos(end)
        low = -1.0 if _passes(start, end, peak + math.pi) else min(first, last)
        high = 1.0 if _passes(start, end, peak) else max(first, last)
        least, most, floor, ceiling = -high, -low, -1.0, 1.0
        # Near a root, reducing the angle costs a library more than a share of the result.
        tiny += slack * min(max(-start, end), 1.0)
    elif op == Op.TANH:
        value, low, high = math.tanh(x), math.tanh(start), math.tanh(end)
        # Its second derivative has the sign of −x, and is under 0.77 and 2·|tanh| in size.
        least, most, floor, ceiling = max(-0.77, -2 * high), min(0.77, -2 * low), -1.0, 1.0
        slope = 1 / math.cosh(x) ** 2
    elif op == Op.EXP:
        value = slope = math.exp(x)
        low = least = math.exp(start)
        high = most = math.exp(end)
    elif op == Op.LOG and start > 0:
        value, slope, least, most = math.log(x), 1 / x, -1 / start / start, 0.0
        low, high = math.log(start), math.log(end)
    elif op == Op.SQRT and start >= 0:
        value, low, high = math.sqrt(x), math.sqrt(start), math.sqrt(end)
        slope, least, most = 0.5 / value, -0.25 / start / low, 0.0
    else:
        return _set_unknown(forms, at)
    slack *= _ELEMENTARY
    low, high = _outward(low, high, slack, tiny)
    if op == Op.SIN or op == Op.COS:
        low, high = low - tiny, high + tiny
    below = min(least - _DOUBLE_UNDERFLOW, 0.0) * reach * reach / 2
    above = max(most + _DOUBLE_UNDERFLOW, 0.0) * reach * reach / 2
    delta = (above - below) / 2 + slack * max(-low, high) + tiny
    line = slope, 0.0, value - slope * x + (above + below) / 2, delta
    return _set(forms, at, a, a, line, max(low, floor), min(high, ceiling))


@subroutine
def _angle(forms: Array, at: int, a: int, b: int, slack: float, tiny: float) -> None:
    bottom, top, left, right = forms[a, LOW], forms[a, HIGH], forms[b, LOW], forms[b, HIGH]
    slack *= _ELEMENTARY
    if left <= 0 and bottom <= 0 <= top:
        return set_interval(forms, at, -math.pi * (1 + slack), math.pi * (1 + slack))
    lower = math.atan2(bottom, left), math.atan2(bottom, right)
    upper = math.atan2(top, left), math.atan2(top, right)
    low, high = _outward(min(min(lower), min(upper)), max(max(lower), max(upper)), slack, tiny)
    (y, y_reach), (x, x_reach) = _middle(bottom, top), _middle(left, right)
    # The second derivative is at most 1 / distance² in any direction.
    nearest = math.hypot(max(left, -right, 0.0), max(bottom, -top, 0.0))
    distance = math.hypot(x, y)
    alpha, beta = x / distance / distance, -y / distance / distance
    delta = (math.hypot(x_reach, y_reach) / nearest) ** 2 / 2 + slack * math.pi
    return _set(forms, at, a, b, (alpha, beta, math.atan2(y, x), delta), low, high)


@subroutine
def _difference(forms: Array, a: int, b: int) -> tuple[float, float]:
    """Bounds on the real a − b, from the affine parts alone."""
    reach = forms[a, ERROR] + forms[b, ERROR]
    for column in range(SYMBOLS, forms.shape[1]):
        reach += abs(forms[a, column] - forms[b, column])
    reach += OWN_ROUNDING * (magnitude(forms, a) + magnitude(forms, b))
    centre = forms[a, CENTRE] - forms[b, CENTRE]
    return (centre - reach, centre + reach) if math.isfinite(reach) else (-math.inf, math.inf)


@subroutine
def _either(forms: Array, at: int, a: int, b: int) -> None:
    low, high = min(forms[a, LOW], forms[b, LOW]), max(forms[a, HIGH], forms[b, HIGH])
    least, most = _difference(forms, a, b)
    _set(forms, at, a, b, (0.5, 0.5, 0.0, max(-least, most) / 2), low, high)
    forms[at, NAN] = max(forms[a, NAN], forms[b, NAN])


@subroutine
def _extreme(forms: Array, at: int, op: int, a: int, b: int) -> None:
    """The smaller or the larger of two. Where one is NaN, either may come out."""
    if op == Op.MAX:
        low, high = max(forms[a, LOW], forms[b, LOW]), max(forms[a, HIGH], forms[b, HIGH])
    else:
        low, high = min(forms[a, LOW], forms[b, LOW]), min(forms[a, HIGH], forms[b, HIGH])
    if forms[a, NAN] or forms[b, NAN]:
        if forms[a, NAN]:
            low, high = min(low, forms[b, LOW]), max(high, forms[b, HIGH])
        if forms[b, NAN]:
            low, high = min(low, forms[a, LOW]), max(high, forms[a, HIGH])
        set_interval(forms, at, low, high)
        forms[at, NAN] = 1.0
        return None
    least, most = _difference(forms, a, b)
    least = max(least, (forms[a, LOW] - forms[b, HIGH]) * (1 + OWN_ROUNDING))
    most = min(most, (forms[a, HIGH] - forms[b, LOW]) * (1 + OWN_ROUNDING))
    if least >= 0 or most <= 0:
        return copy(forms, a if (least >= 0) == (op == Op.MAX) else b, forms, at)
    # max(d, 0) lies from share·d to `gap` above that, for d = a − b.
    share = most / (most - least)
    gap = max(-share * least, (1 - share) * most)
    if op == Op.MAX:
        return _set(forms, at, a, b, (share, 1 - share, gap / 2, gap / 2), low, high)
    return _set(forms, at, a, b, (1 - share, share, -gap / 2, gap / 2), low, high)


@subroutine
def _piecewise(forms: Array, at: int, op: int, a: int) -> None:
    low, high, may_be_nan = forms[a, LOW], forms[a, HIGH], forms[a, NAN]
    if op == Op.NEG or (op == Op.ABS and high <= 0):
        _set(forms, at, a, a, (-1.0, 0.0, 0.0, 0.0), -high, -low)
    elif op == Op.ABS and low < 0:
        slope = (high + low) / (high - low)
        gap = max(-low * (1 + slope), high * (1 - slope))
        _set(forms, at, a, a, (slope, 0.0, gap / 2, gap / 2), 0.0, max(-low, high))
    elif op == Op.FLOOR:
        _set(forms, at, a, a, (1.0, 0.0, -0.5, 0.5), np.floor(low), np.floor(high))
    elif op == Op.ROUND:
        _set(forms, at, a, a, (1.0, 0.0, 0.0, 0.5), np.rint(low), np.rint(high))
    elif op == Op.SINGLE:
        # Whether or not the number is in fact rounded to single precision.
        low, high = min(low, np.float64(np.float32(low))), max(high, np.float64(np.float32(high)))
        error = 2.0**-24 * max(-low, high) + _SINGLE_UNDERFLOW
        _set(forms, at, a, a, (1.0, 0.0, 0.0, error), low, high)
    elif op == Op.NAN_TO_ZERO and may_be_nan:
        set_interval(forms, at, min(low, 0.0), max(high, 0.0))
        may_be_nan = 0.0
    else:
        copy(forms, a, forms, at)
    forms[at, NAN] = may_be_nan


@subroutine
def _compare(forms: Array, at: int, op: int, a: int, b: int, assumed: int) -> bool:
    """False if the comparison cannot come out as assumed."""
    least, most = _difference(forms, a, b)
    below = most < 0 or forms[a, HIGH] < forms[b, LOW]
    above = least > 0 or forms[a, LOW] > forms[b, HIGH]
    at_most = below or forms[a, HIGH] <= forms[b, LOW]
    at_least = above or forms[a, LOW] >= forms[b, HIGH]
    if op == Op.LESS:
        surely, never = below, at_least
    elif op == Op.AT_MOST:
        surely, never = at_most, above
    else:
        surely, never = at_most and at_least, below or above
    numbers = not (forms[a, NAN] or forms[b, NAN])
    surely = surely and numbers
    if (surely and assumed == 0) or (never and assumed == 1):
        return False
    if numbers and assumed != FREE and not (surely or never):
        if assumed == 1:
            _order(forms, a, b)
        if (assumed == 1) == (op == Op.EQUAL):
            _order(forms, b, a)
    surely, never = surely or assumed == 1, never or assumed == 0
    set_interval(forms, at, 1.0 if surely and not never else 0.0, 0.0 if never else 1.0)
    return True


@subroutine
def _order(forms: Array, smaller: int, larger: int) -> None:
    forms[smaller, HIGH] = min(forms[smaller, HIGH], forms[larger, HIGH])
    forms[larger, LOW] = max(forms[larger, LOW], forms[smaller, LOW])


@subroutine
def is_number(forms: Array, at: int) -> bool:
    return math.isfinite(forms[at, HIGH] - forms[at, LOW]) and not forms[at, NAN]


@subroutine
def enclose(code: Array, first: int, forms: Array, assumed: Array) -> bool:
    """Fill the forms from `first` on. False if no input makes the comparisons as `assumed`."""
    for at in range(first, len(code)):
        op, a, b, c, single = code[at, 0], code[at, 1], code[at, 2], code[at, 3], code[at, 4]
        if op <= Op.ATAN2:
            slack, tiny = (_SINGLE, _SINGLE_UNDERFLOW) if single else (_DOUBLE, _DOUBLE_UNDERFLOW)
            if not (is_number(forms, a) and is_number(forms, b)):
                _set_unknown(forms, at)
            elif op <= Op.DIV:
                _arithmetic(forms, at, op, a, b, slack, tiny)
            elif op == Op.ATAN2:
                _angle(forms, at, a, b, slack, tiny)
            else:
                _smooth(forms, at, op, a, slack, tiny)
            largest = _LARGEST_SINGLE if single else _LARGEST_DOUBLE
            if not (-largest <= forms[at, LOW] and forms[at, HIGH] <= largest):
                _set_unknown(forms, at)
        elif op <= Op.NAN_TO_ZERO:
            _piecewise(forms, at, op, a)
        elif op <= Op.MAX:
            _extreme(forms, at, op, a, b)
        elif op <= Op.EQUAL:
            if not _compare(forms, at, op, a, b, assumed[at]):
                return False
        elif op == Op.AND:
            low, high = min(forms[a, LOW], forms[b, LOW]), min(forms[a, HIGH], forms[b, HIGH])
            set_interval(forms, at, low, high)
        elif op == Op.OR:
            low, high = max(forms[a, LOW], forms[b, LOW]), max(forms[a, HIGH], forms[b, HIGH])
            set_interval(forms, at, low, high)
        elif op == Op.NOT:
            set_interval(forms, at, 1 - forms[a, HIGH], 1 - forms[a, LOW])
        elif forms[a, LOW] == forms[a, HIGH]:
            copy(forms, b if forms[a, LOW] else c, forms, at)
        else:
            _either(forms, at, b, c)
    return True
