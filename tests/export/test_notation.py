import subprocess
from xml.etree import ElementTree

import numpy as np
import pytest

from synth_engine.envs.task import make_task
from synth_engine.export import EXPORTS
from synth_engine.export.dot import dot
from synth_engine.export.latex import latex
from synth_engine.export.mathml import equations, mathml
from synth_engine.export.options import Options, Provenance
from synth_engine.export.svg import svg
from synth_engine.export.tree import forest
from synth_engine.language.dsl import builtin_dsl, parse_dsl
from synth_engine.language.formula import formula
from synth_engine.language.parsing import parse
from synth_engine.language.programs import read_program
from synth_engine.language.signature import Input, Output, Signature
from synth_engine.language.terms import locations
from tests.export.programs import random_term
from tests.services import program

PENDULUM = Signature(
    (Input("cos_theta", 0, "cos θ"), Input("sin_theta", 1, "sin θ"), Input("speed", 2, "θ̇")),
    Output("continuous", ("torque",), (-2.0,), (2.0,)),
)
AWKWARD = Signature(
    (Input("sin", 0), Input('<b>"a` & b"</b>\\N 5%', 1), Input("x1", 2)),
    Output("category", ("then", "sin", "light blue")),
)
EXPERT = parse("(if (gt x1 0.6) (sub (mul -6 x2) x3) (sign (div (sqr x1) (sqrt x3))))")
PAIR = Signature(PENDULUM.inputs, Output("continuous", ("hip", "knee"), (-1, -1), (1, 1)))
OWN = parse_dsl("""
    half = (lambda y (mul 0.5 y))
    unused = sin
    pow = (lambda (a b) (add (half a) b))
""")
SHARING = parse(
    "(let lean (add x1 (sub x2 x3)) (tuple (pow lean (total 1)) (remember i 0 (add i lean))))"
)
WITH_AWKWARD_NAMES = parse("(if (gt x1 x2) a2 a0)")


def texts(picture):
    return [node.text for node in ElementTree.fromstring(picture).findall(".//{*}text")]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("(sub x1 (sub x2 x3))", "cos_theta - (sin_theta - speed)"),
        ("(sub (sub x1 x2) x3)", "cos_theta - sin_theta - speed"),
        ("(mul (add x3 1) (neg (sqr -2)))", "(speed + 1) * -(-2)^2"),
        (
            "(if (not (gt x3 0)) 1e-5 (abs x3))",
            "if not (speed > 0) then 1e-05 else abs(speed)",
        ),
    ],
)
def test_formula_has_real_names_and_the_brackets_it_needs(text, expected):
    assert formula(parse(text), PENDULUM) == expected


@pytest.mark.parametrize(("signature", "wanted"), [(PENDULUM, "Float"), (AWKWARD, "Action")])
def test_random_formulas_read_back_as_the_same_program(signature, wanted):
    rng = np.random.default_rng(0)
    for _ in range(200):
        term = random_term(rng, wanted, 4)
        assert read_program(formula(term, signature), signature) == term


@pytest.mark.parametrize(
    "text",
    [
        "(let speed (add x3 1) (mul speed x3))",
        "((lambda f (f (f x1))) (add 1))",
        "((if (gt x1 0) sin cos) x2)",
        "(neg 2)",
    ],
)
def test_lambda_terms_read_back_and_render_in_every_format(text):
    term = parse(text)
    assert read_program(formula(term, PENDULUM), PENDULUM) == term
    assert all(export.render(term, PENDULUM, None) for export in EXPORTS.values())


def test_mathml_marks_every_part_with_its_path():
    rng = np.random.default_rng(1)
    for term in [random_term(rng, "Action", 4) for _ in range(30)]:
        marked = ElementTree.fromstring(mathml(term, AWKWARD)).findall(".//*[@data-path]")
        paths = [".".join(map(str, path)) for path, _ in locations(term)]
        assert sorted(node.get("data-path") for node in marked) == sorted(paths)


def test_latex_is_typeset_with_symbols():
    assert latex(EXPERT, PENDULUM).splitlines() == [
        r"\begin{align*}",
        r"\text{torque} &= \begin{cases}",
        r"  -6 \cdot \sin \theta - \dot{\theta} & \text{if } \cos \theta > 0.6 \\",
        r"  \operatorname{sign}\left(\frac{{\left(\cos \theta\right)}^2}{\sqrt{\dot{\theta}}}"
        r"\right) & \text{otherwise}",
        r"\end{cases} \\",
        r"& \text{torque is clipped to [$-$2, 2].}",
        r"\end{align*}",
    ]


def test_a_scaled_program_is_shown_in_real_units():
    term, paper = parse("(sub x3 1)"), builtin_dsl("paper-pendulum")
    assert r"\text{torque} &= 2 \cdot \left(\dot{\theta} - 1\right)" in latex(term, PENDULUM, paper)
    assert sorted(texts(svg(term, PENDULUM, paper))) == sorted(
        ["torque =", "clipped to [−2, 2]", "×", "2", "−", "θ̇", "1"]
    )


def test_latex_defines_the_functions_and_values_that_a_program_uses():
    assert latex(SHARING, PAIR, OWN).splitlines()[1:] == [
        r"\text{half}\left(y\right) &= 0.5 \cdot y \\",
        r"\text{pow}\left(a, b\right) &= \text{half}\left(a\right) + b \\",
        r"\text{lean} &= \cos \theta + \sin \theta - \dot{\theta} \\",
        r"\text{hip} &= \text{pow}\left(\text{lean}, \operatorname{total}\left(1\right)\right) \\",
        r"\text{knee} &= \left({i}_{t} = {i}_{t-1} + \text{lean} "
        r"\text{ starting from } 0\right) \\",
        r"& \text{Each action is clipped to [$-$1, 1].}",
        r"\end{align*}",
        r"Here $\operatorname{total}(a)$ is the sum of $a$ over the episode, this step included.",
    ]


def test_each_shared_value_and_output_has_a_line_of_its_own():
    typeset = equations(SHARING, PAIR, OWN)
    assert [line.path for line in typeset] == [None, None, (0,), (1, 0), (1, 1)]
    marked = [ElementTree.fromstring(line.value).findall(".//*[@data-path]") for line in typeset]
    assert [len(parts) for parts in marked] == [0, 0, 5, 4, 5]
    assert [root.role for root in forest(SHARING, PAIR)] == ["lean", "hip", "knee"]
    text = formula(SHARING, PAIR, apart=True)
    assert text.splitlines()[2:4] == [
        "  lean^total(1),  # hip",
        "  remember i from 0: i + lean  # knee",
    ]
    assert read_program(text, PAIR, OWN) == SHARING


def test_only_a_remembered_name_is_a_step_old():
    term = parse("(let m x1 (remember m m (if (gt x2 0) (let m 1 m) m)))")
    assert latex(term, PENDULUM).count("{m}_{t-1}") == 1
    assert r"{m}_{t-1} & \text{otherwise}" in latex(term, PENDULUM)


def test_a_long_sum_is_one_node():
    (root,) = forest(parse("(add (sub (add x1 x2) x3) 1)"), PENDULUM)
    assert [(part.role, part.path) for part in root.children] == [
        ("", (0, 0, 0)),
        ("", (0, 0, 1)),
        ("minus", (0, 1)),
        ("", (1,)),
    ]


def test_latex_compiles_and_fits_the_page(tmp_path):
    rng, notes = np.random.default_rng(2), Options(provenance=Provenance("50% }\n\\stop"))
    long_sum = read_program(" - ".join(f"{k}.25 * sin_theta" for k in range(40)), PENDULUM)
    displays = [
        latex(long_sum, PENDULUM, None, notes),
        latex(SHARING, PAIR, OWN),
        latex(WITH_AWKWARD_NAMES, AWKWARD),
        latex(parse("(smooth (delta x1) (previous x2))"), PENDULUM),
        *(latex(random_term(rng, "Float", 2), PENDULUM) for _ in range(40)),
    ]
    for env_id in ("Acrobot-v1", "CartPole-v1", "MountainCarContinuous-v0", "Taxi-v4"):
        signature = make_task(env_id).signature
        displays += [latex(parse(f"x{k + 1}"), signature) for k in range(len(signature.inputs))]
    (tmp_path / "all.tex").write_text(
        "\\documentclass{article}\\usepackage{amsmath}\\begin{document}\n"
        + "\n".join(displays)
        + "\\end{document}\n"
    )
    command = [program("pdflatex"), "-halt-on-error", "-no-shell-escape", "-draftmode", "all.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, stdin=subprocess.DEVNULL)
    log = done.stdout.decode(errors="replace")
    assert done.returncode == 0, log
    assert "Overfull \\hbox" not in log


def test_greek_letters_in_a_name_are_set_as_mathematics():
    signature = Signature((Input("Δt λ_max", 0),), Output("number", ("y",)))
    assert r"y &= \text{$\Delta$t $\lambda$\_max}" in latex(parse("x1"), signature)


@pytest.mark.parametrize("name", EXPORTS)
def test_no_format_rounds_a_constant(name):
    assert "0.12345678901234" in EXPORTS[name].render(parse("0.12345678901234"), PENDULUM, None)


def test_names_stay_text_in_markup():
    name = AWKWARD.inputs[1].name
    assert name in ElementTree.fromstring(mathml(WITH_AWKWARD_NAMES, AWKWARD)).itertext()
    assert name in texts(svg(WITH_AWKWARD_NAMES, AWKWARD))
    assert r"\textbackslash{}N 5\%" in latex(WITH_AWKWARD_NAMES, AWKWARD)


def test_graphviz_draws_the_same_labels_as_the_svg():
    source = dot(WITH_AWKWARD_NAMES, AWKWARD).encode()
    drawn = subprocess.run([program("dot"), "-Tsvg"], input=source, capture_output=True, check=True)
    assert sorted(texts(drawn.stdout)) == sorted(texts(svg(WITH_AWKWARD_NAMES, AWKWARD)))
