"""The primitive library: one entry holds all that is known about a primitive.

Every value is a float when evaluated: a Boolean is 0 or 1, and an action is its index. `meaning`
and `slopes` take an array namespace first, so the same lambda runs on NumPy arrays and is traced
into the compiled kernels. Every primitive is total: no argument makes it raise.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from synth_engine.language.notation import (
    Level,
    Notation,
    constant,
    function,
    helper,
    infix,
    prefix,
    spell,
)

LARGEST_EXPONENT = 80.0
SMALLEST_LOGARITHM = 1e-30
# The logarithm of the largest power: a little under what overflows a float64.
LARGEST_POWER = 700.0

UNARY = "Float -> Float"
BINARY = "Float -> Float -> Float"
COMPARISON = "Float -> Float -> Bool"
CONNECTIVE = "Bool -> Bool -> Bool"


@dataclass(frozen=True)
class Primitive:
    name: str
    scheme: str
    summary: str
    meaning: Callable[..., Any]
    # The derivative by each argument, given the result and then the arguments.
    slopes: Callable[..., tuple[Any, ...]]
    # For a step function: the quantity at whose zero it jumps. `slopes` is then the jump's height.
    margin: Callable[..., Any] | None = None
    notation: Notation = field(kw_only=True)
    commutative: bool = False
    # Rewrites that keep the meaning and never lengthen; `?a` stands for any term.
    rules: tuple[tuple[str, str], ...] = ()

    @property
    def arity(self) -> int:
        return self.scheme.count("->")


def _reciprocal(xp: Any, a: Any) -> Any:
    return xp.where(a == 0.0, 0.0, 1.0 / a)


def _sign(xp: Any, a: Any) -> Any:
    return xp.where(a > 0.0, 1.0, xp.where(a < 0.0, -1.0, 0.0))


def _either(xp: Any, first: Any) -> tuple[Any, Any]:
    return xp.where(first, 1.0, 0.0), xp.where(first, 0.0, 1.0)


def _min(xp: Any, a: Any, b: Any) -> Any:
    return xp.where(b < a, b, a)


def _max(xp: Any, a: Any, b: Any) -> Any:
    return xp.where(b > a, b, a)


def _log_size(xp: Any, a: Any) -> Any:
    return xp.log(xp.where(a == 0.0, 1.0, xp.abs(a)))


def _power(xp: Any, a: Any, b: Any) -> Any:
    size = xp.exp(_min(xp, b * _log_size(xp, a), LARGEST_POWER))
    signed = xp.where(xp.rint(b * 0.5) == b * 0.5, size, xp.where(xp.rint(b) == b, -size, 0.0))
    return xp.where(a == 0.0, xp.where(b == 0.0, 1.0, 0.0), xp.where(a < 0.0, signed, size))


_PYTHON_POWER = f"""if a == 0.0:
    return 1.0 if b == 0.0 else 0.0
size = math.exp(min(b * math.log(abs(a)), {LARGEST_POWER}))
if a < 0.0 and not (b * 0.5).is_integer() and not math.isinf(b):
    return -size if b.is_integer() else 0.0
return size"""

_C_POWER = f"""if (a == 0.0) return b == 0.0 ? 1.0 : 0.0;
const double logarithm = b * log(fabs(a));
const double size = exp(logarithm > {LARGEST_POWER} ? {LARGEST_POWER} : logarithm);
if (a < 0.0 && rint(b * 0.5) != b * 0.5) return rint(b) == b ? -size : 0.0;
return size;"""

_LIBRARY = (
    Primitive(
        "add", BINARY, "a + b",
        meaning=lambda xp, a, b: a + b,
        slopes=lambda xp, r, a, b: (1.0, 1.0),
        commutative=True,
        rules=(("(add ?a 0)", "?a"), ("(add ?a (neg ?b))", "(sub ?a ?b)")),
        notation=infix(Level.SUM, "+"),
    ),
    Primitive(
        "sub", BINARY, "a − b",
        meaning=lambda xp, a, b: a - b,
        slopes=lambda xp, r, a, b: (1.0, -1.0),
        rules=(
            ("(sub ?a 0)", "?a"),
            ("(sub ?a ?a)", "0"),
            ("(sub 0 ?a)", "(neg ?a)"),
            ("(sub ?a (neg ?b))", "(add ?a ?b)"),
        ),
        notation=infix(Level.SUM, "-", mathml="−"),
    ),
    Primitive(
        "mul", BINARY, "a × b",
        meaning=lambda xp, a, b: a * b,
        slopes=lambda xp, r, a, b: (b, a),
        commutative=True,
        rules=(
            ("(mul ?a 1)", "?a"),
            ("(mul ?a 0)", "0"),
            ("(mul ?a -1)", "(neg ?a)"),
            ("(mul ?a ?a)", "(sqr ?a)"),
        ),
        notation=infix(Level.PRODUCT, "*", mathml="·", latex=r"\cdot"),
    ),
    Primitive(
        "div", BINARY, "a / b, and 0 where b is 0",
        meaning=lambda xp, a, b: xp.where(b == 0.0, 0.0, a / b),
        slopes=lambda xp, r, a, b: (_reciprocal(xp, b), -r * _reciprocal(xp, b)),
        rules=(("(div ?a 1)", "?a"), ("(div ?a -1)", "(neg ?a)"), ("(div 0 ?a)", "0")),
        notation=infix(Level.PRODUCT, "/").but(
            mathml=spell("<mfrac>$a$b</mfrac>", Level.POWER),
            latex=spell(r"\frac{$a}{$b}", Level.POWER),
            python=helper("divide", "return 0.0 if b == 0.0 else a / b"),
            c=helper("divide", "return b == 0.0 ? 0.0 : a / b;"),
        ),
    ),
    Primitive(
        "neg", UNARY, "−a",
        meaning=lambda xp, a: -a,
        slopes=lambda xp, r, a: (-1.0,),
        rules=(("(neg (neg ?a))", "?a"), ("(neg (sub ?a ?b))", "(sub ?b ?a)")),
        notation=prefix(Level.SIGN, "-", mathml="−"),
    ),
    Primitive(
        "abs", UNARY, "the magnitude of a",
        meaning=lambda xp, a: xp.abs(a),
        slopes=lambda xp, r, a: (_sign(xp, a),),
        rules=(
            ("(abs (abs ?a))", "(abs ?a)"),
            ("(abs (neg ?a))", "(abs ?a)"),
            ("(abs (sqr ?a))", "(sqr ?a)"),
        ),
        notation=function("abs", python="abs", c="fabs").but(
            mathml=spell("<mo>|</mo>$a<mo>|</mo>"), latex=spell(r"\left|$a\right|")
        ),
    ),
    Primitive(
        "sqr", UNARY, "a × a",
        meaning=lambda xp, a: a * a,
        slopes=lambda xp, r, a: (a + a,),
        rules=(("(sqr (neg ?a))", "(sqr ?a)"), ("(sqr (abs ?a))", "(sqr ?a)")),
        notation=Notation(
            text=spell("$a^2", Level.POWER, a=Level.ATOM),
            mathml=spell("<msup>$a<mn>2</mn></msup>", Level.POWER, a=Level.ATOM),
            latex=spell("{$a}^2", Level.POWER, a=Level.ATOM),
            # Python's `a ** 2` raises on overflow.
            python=helper("square", "return a * a"),
            c=helper("square", "return a * a;"),
        ),
    ),
    Primitive(
        "sign", UNARY, "−1, 0 or 1, as a is negative, zero or positive",
        meaning=_sign,
        slopes=lambda xp, r, a: (2.0,),
        margin=lambda xp, a: a,
        rules=(("(sign (sign ?a))", "(sign ?a)"), ("(sign (tanh ?a))", "(sign ?a)")),
        notation=function("sign").but(
            python=helper("sign", "return 1.0 if a > 0.0 else -1.0 if a < 0.0 else 0.0"),
            c=helper("sign", "return a > 0.0 ? 1.0 : a < 0.0 ? -1.0 : 0.0;"),
        ),
    ),
    Primitive(
        "min", BINARY, "the smaller of a and b",
        meaning=_min,
        slopes=lambda xp, r, a, b: _either(xp, a < b),
        commutative=True,
        rules=(("(min ?a ?a)", "?a"),),
        notation=function("min", python="min").but(c=helper("smaller", "return b < a ? b : a;")),
    ),
    Primitive(
        "max", BINARY, "the larger of a and b",
        meaning=_max,
        slopes=lambda xp, r, a, b: _either(xp, a > b),
        commutative=True,
        rules=(("(max ?a ?a)", "?a"),),
        notation=function("max", python="max").but(c=helper("larger", "return b > a ? b : a;")),
    ),
    Primitive(
        "clip", "Float -> Float -> Float -> Float", "min(max(a, b), c): a kept between b and c",
        meaning=lambda xp, a, b, c: _min(xp, _max(xp, a, b), c),
        slopes=lambda xp, r, a, b, c: tuple(xp.where(r == x, 1.0, 0.0) for x in (a, b, c)),
        notation=function("clip").but(
            python=helper("clip", "return min(max(a, b), c)"),
            c=helper("clip", "if (b > a) a = b;\nreturn c < a ? c : a;"),
        ),
    ),
    Primitive(
        "sin", UNARY, "the sine of a radians",
        meaning=lambda xp, a: xp.sin(a),
        slopes=lambda xp, r, a: (xp.cos(a),),
        notation=function("sin").but(
            python=helper("sin", "return math.sin(a) if math.isfinite(a) else math.nan")
        ),
    ),
    Primitive(
        "cos", UNARY, "the cosine of a radians",
        meaning=lambda xp, a: xp.cos(a),
        slopes=lambda xp, r, a: (-xp.sin(a),),
        rules=(("(cos (neg ?a))", "(cos ?a)"), ("(cos (abs ?a))", "(cos ?a)")),
        notation=function("cos").but(
            python=helper("cos", "return math.cos(a) if math.isfinite(a) else math.nan")
        ),
    ),
    Primitive(
        "tanh", UNARY, "the hyperbolic tangent of a",
        meaning=lambda xp, a: xp.tanh(a),
        slopes=lambda xp, r, a: (1.0 - r * r,),
        notation=function("tanh"),
    ),
    Primitive(
        "exp", UNARY, "e to the power a, with a capped at 80",
        meaning=lambda xp, a: xp.exp(_min(xp, a, LARGEST_EXPONENT)),
        slopes=lambda xp, r, a: (r,),
        notation=function("exp").but(
            python=helper("capped_exp", f"return math.exp(min(a, {LARGEST_EXPONENT}))"),
            c=helper("capped_exp", f"return exp(a > {LARGEST_EXPONENT} ? {LARGEST_EXPONENT} : a);"),
        ),
    ),
    Primitive(
        "log", UNARY, "the natural logarithm of a, with a raised to at least 1e-30",
        meaning=lambda xp, a: xp.log(_max(xp, a, SMALLEST_LOGARITHM)),
        slopes=lambda xp, r, a: (xp.where(a > SMALLEST_LOGARITHM, 1.0 / a, 0.0),),
        notation=function("log").but(
            python=helper("safe_log", f"return math.log(max(a, {SMALLEST_LOGARITHM}))"),
            c=helper(
                "safe_log", f"return log(a < {SMALLEST_LOGARITHM} ? {SMALLEST_LOGARITHM} : a);"
            ),
        ),
    ),
    Primitive(
        "sqrt", UNARY, "the square root of a, and 0 where a is negative",
        meaning=lambda xp, a: xp.sqrt(_max(xp, a, 0.0)),
        slopes=lambda xp, r, a: (0.5 * _reciprocal(xp, r),),
        rules=(("(sqrt (sqr ?a))", "(abs ?a)"),),
        notation=function("sqrt").but(
            mathml=spell("<msqrt>$a</msqrt>", Level.POWER),
            latex=spell(r"\sqrt{$a}", Level.POWER),
            python=helper("safe_sqrt", "return math.sqrt(max(a, 0.0))"),
            c=helper("safe_sqrt", "return sqrt(a < 0.0 ? 0.0 : a);"),
        ),
    ),
    Primitive(
        "pow", BINARY, "a to the power b, and 0 where that is not a real number",
        meaning=_power,
        slopes=lambda xp, r, a, b: (b * r * _reciprocal(xp, a), r * _log_size(xp, a)),
        rules=(
            ("(pow ?a 0)", "1"),
            ("(pow ?a 1)", "?a"),
            ("(pow ?a 2)", "(sqr ?a)"),
            ("(pow ?a 0.5)", "(sqrt ?a)"),
            ("(pow 1 ?a)", "1"),
        ),
        notation=Notation(
            text=spell("$a^$b", Level.POWER, a=Level.ATOM, b=Level.ATOM),
            mathml=spell("<msup>$a$b</msup>", Level.POWER, a=Level.ATOM),
            latex=spell("{$a}^{$b}", Level.POWER, a=Level.ATOM),
            python=helper("power", _PYTHON_POWER),
            c=helper("power", _C_POWER),
            symbol="^",
        ),
    ),
    Primitive(
        "atan2", BINARY, "the angle of the point (b, a), and 0 at the origin",
        # Adding zero turns −0.0 into 0.0, whose sign would otherwise swing the angle by 2π.
        meaning=lambda xp, a, b: xp.arctan2(a + 0.0, b + 0.0),
        slopes=lambda xp, r, a, b: tuple(x * _reciprocal(xp, a * a + b * b) for x in (b, -a)),
        notation=function("atan2").but(
            python=helper("angle", "return math.atan2(a + 0.0, b + 0.0)  # + 0.0 clears -0.0"),
            c=helper("angle", "return atan2(a + 0.0, b + 0.0); /* + 0.0 clears -0.0 */"),
        ),
    ),
    Primitive(
        "gt", COMPARISON, "whether a > b",
        meaning=lambda xp, a, b: xp.where(a > b, 1.0, 0.0),
        slopes=lambda xp, r, a, b: (1.0, -1.0),
        margin=lambda xp, a, b: a - b,
        rules=(
            ("(gt ?a ?a)", "false"),
            ("(gt (sub ?a ?b) 0)", "(gt ?a ?b)"),
            ("(gt 0 (sub ?a ?b))", "(gt ?b ?a)"),
            ("(gt (neg ?a) (neg ?b))", "(gt ?b ?a)"),
        ),
        notation=infix(Level.COMPARISON, ">"),
    ),
    Primitive(
        "lt", COMPARISON, "whether a < b",
        meaning=lambda xp, a, b: xp.where(a < b, 1.0, 0.0),
        slopes=lambda xp, r, a, b: (-1.0, 1.0),
        margin=lambda xp, a, b: a - b,
        rules=(("(lt ?a ?a)", "false"), ("(lt (sub ?a ?b) 0)", "(lt ?a ?b)")),
        notation=infix(Level.COMPARISON, "<"),
    ),
    Primitive(
        "and", CONNECTIVE, "whether both hold",
        meaning=lambda xp, a, b: a * b,
        slopes=lambda xp, r, a, b: (b, a),
        commutative=True,
        rules=(("(and ?a true)", "?a"), ("(and ?a false)", "false"), ("(and ?a ?a)", "?a")),
        notation=infix(Level.AND, "and", c="&&"),
    ),
    Primitive(
        "or", CONNECTIVE, "whether either holds",
        meaning=_max,
        slopes=lambda xp, r, a, b: (1.0 - b, 1.0 - a),
        commutative=True,
        rules=(("(or ?a true)", "true"), ("(or ?a false)", "?a"), ("(or ?a ?a)", "?a")),
        notation=infix(Level.OR, "or").but(
            # Compilers warn of && inside || without brackets.
            c=spell("$a || $b", Level.OR, a=Level.NOT, b=Level.NOT)
        ),
    ),
    Primitive(
        "xor", CONNECTIVE, "whether exactly one holds",
        meaning=lambda xp, a, b: xp.abs(a - b),
        slopes=lambda xp, r, a, b: (1.0 - 2.0 * b, 1.0 - 2.0 * a),
        commutative=True,
        rules=(("(xor ?a false)", "?a"), ("(xor ?a true)", "(not ?a)"), ("(xor ?a ?a)", "false")),
        notation=infix(Level.XOR, "xor").but(
            python=spell("$a != $b", Level.COMPARISON, a=Level.SUM, b=Level.SUM),
            c=spell("$a != $b", Level.COMPARISON, a=Level.ATOM, b=Level.ATOM),
        ),
    ),
    Primitive(
        "not", "Bool -> Bool", "whether a does not hold",
        meaning=lambda xp, a: 1.0 - a,
        slopes=lambda xp, r, a: (-1.0,),
        rules=(("(not (not ?a))", "?a"),),
        notation=prefix(Level.NOT, "not").but(c=spell("!$a", Level.SIGN, a=Level.ATOM)),
    ),
    Primitive(
        "if", "Bool -> a -> a -> a", "b where a holds, else c",
        meaning=lambda xp, a, b, c: xp.where(a > 0.5, b, c),
        slopes=lambda xp, r, a, b, c: (b - c, a, 1.0 - a),
        rules=(
            ("(if true ?a ?b)", "?a"),
            ("(if false ?a ?b)", "?b"),
            ("(if ?c ?a ?a)", "?a"),
            ("(if (not ?c) ?a ?b)", "(if ?c ?b ?a)"),
            ("(if ?c (if ?c ?a ?b) ?d)", "(if ?c ?a ?d)"),
            ("(if ?c ?a (if ?c ?b ?d))", "(if ?c ?a ?d)"),
        ),
        notation=Notation(
            text=spell("if $a then $b else $c", Level.CHOICE, a=Level.OR, b=Level.OR),
            # Typeset, this is one line of a table of cases.
            mathml=spell("<mtd>$b</mtd><mtd><mtext>if&#160;</mtext>$a</mtd>"),
            latex=spell(r"$b & \text{if } $a"),
            python=spell("$b if $a else $c", Level.CHOICE, a=Level.OR, b=Level.OR),
            c=spell("$a ? $b : $c", Level.CHOICE, a=Level.OR, b=Level.OR),
        ),
    ),
    Primitive(
        "true", "Bool", "always holds",
        meaning=lambda xp: 1.0,
        slopes=lambda xp, r: (),
        notation=constant("true", python="True"),
    ),
    Primitive(
        "false", "Bool", "never holds",
        meaning=lambda xp: 0.0,
        slopes=lambda xp, r: (),
        notation=constant("false", python="False"),
    ),
)  # fmt: skip

PRIMITIVES: dict[str, Primitive] = {primitive.name: primitive for primitive in _LIBRARY}
