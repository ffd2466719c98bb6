import io
import json
import re

import numpy as np
import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import call_command
from django.urls import reverse
from playwright.sync_api import expect

from tests.browsing import follow, reload_at
from tests.export.programs import load_python
from webapp.dsls.models import StoredDsl
from webapp.exports.writing import describe_search
from webapp.runs.models import Run
from webapp.runs.turns import take_turns

POINTS = np.random.default_rng(0).uniform(-2, 2, (80, 2)).round(3).tolist()


def table_text(rule, header="lambda,y,t%"):
    return header + "\n" + "".join(f"{a},{rule(a, b)},{b}\n" for a, b in POINTS)


def upload(client, text):
    file = SimpleUploadedFile("log.csv", text.encode())
    return client.post(reverse("tables:index"), {"file": file})


def start(client, text, **choices):
    form = {"target": "y", "inputs": ["lambda", "t%"], "dsl": "control", "preset": "quick"}
    return client.post(upload(client, text).url, form | choices)


def test_the_command_recovers_a_formula_and_its_export_predicts(manage, tmp_path):
    (tmp_path / "log.csv").write_text(table_text(lambda a, b: a * b - a))
    done = manage("fit", tmp_path / "log.csv", "--target", "y", "--preset", "quick", "--json")
    front = json.loads(done.stdout)["front"]
    assert [entry["tokens"] for entry in front] == sorted({entry["tokens"] for entry in front})
    assert load_python(front[-1]["python"], "predict")([3, 5]) == pytest.approx(12)


def test_the_command_names_a_bad_cell_without_a_traceback(manage, tmp_path):
    (tmp_path / "log.csv").write_text("x,y\n1,2\noops,4\n5,6\n")
    done = manage("fit", tmp_path / "log.csv", "--target", "y", "--json")
    assert (done.returncode, done.stdout) == (1, "")
    assert done.stderr.strip().endswith("log.csv, row 3, column x: 'oops' is not a finite number.")
    assert "Traceback" not in done.stderr


@pytest.mark.parametrize(
    "rule", [lambda a, b: a > b, lambda a, b: "left" if a > b else "right"], ids=["bool", "text"]
)
def test_a_log_of_choices_is_cloned(signed_in, rule):
    start(signed_in, table_text(rule))
    take_turns()
    predict = load_python(describe_search(Run.objects.get())["front"][-1]["python"], "predict")
    assert [predict(point) for point in POINTS] == [rule(*point) for point in POINTS]


def test_each_reported_loss_is_the_exported_programs(signed_in):
    start(signed_in, table_text(lambda a, b: 1.37 * a**3 + abs(b) ** 1.5), iterations=1)
    take_turns()
    front = describe_search(Run.objects.get())["front"]
    assert len(front) > 2
    for entry in front:
        predict = load_python(entry["python"], "predict")
        errors = [predict([a, b]) - 1.37 * a**3 - abs(b) ** 1.5 for a, b in POINTS]
        assert entry["loss"] == pytest.approx(np.mean(np.square(errors)), abs=1e-9)


def test_a_fit_outlives_its_table_and_its_dsl(signed_in, owner):
    StoredDsl.objects.create(owner=owner, name="sums", text="primitives: add")
    start(signed_in, table_text(lambda a, b: a + b), dsl="sums")
    owner.tables.all().delete()
    owner.dsls.update(text="primitives: mul")
    take_turns()
    assert Run.objects.get().summary["program"] in ("(add x1 x2)", "(add x2 x1)")


def test_an_unreadable_upload_is_explained(signed_in):
    assert "has no header" in upload(signed_in, "1,2\n3,4\n").context["form"].errors["file"][0]


def test_a_bad_choice_is_explained_and_the_form_keeps_what_was_typed(signed_in):
    form = start(signed_in, table_text(max), start_program="speed + 1").context["form"]
    assert "speed" in form.errors["start_program"][0]
    assert form["start_program"].value() == "speed + 1"
    assert not Run.objects.exists()


@pytest.mark.parametrize(
    ("choices", "field"),
    [
        ({"kind": "boolean"}, "kind"),
        ({"iterations": 0}, "iterations"),
        ({"constants_only": "on"}, "start_program"),
        ({"start_program": "x1 + 2 * 3", "max_tokens": 2}, "max_tokens"),
        ({"episode": "y"}, "episode"),
        ({"env": "Nowhere-v0"}, "env"),
        ({"env": "Pendulum-v1"}, "inputs"),
    ],
)
def test_a_fault_stands_beside_the_field_that_mends_it(signed_in, choices, field):
    assert list(start(signed_in, table_text(max), **choices).context["form"].errors) == [field]
    assert not Run.objects.exists()


@pytest.mark.parametrize(
    "rule",
    [lambda a, b: 1_767_225_600 + a, lambda a, b: 1e-27 * a * b, lambda a, b: 1e30 * a * b],
    ids=["timestamps", "tiny", "huge"],
)
def test_values_of_any_size_are_fitted_to_their_last_digits(signed_in, rule):
    start(signed_in, table_text(rule), iterations=1)
    take_turns()
    predict = load_python(describe_search(Run.objects.get())["front"][-1]["python"], "predict")
    assert predict([3, 5]) == pytest.approx(rule(3, 5), rel=1e-12, abs=0)


def test_the_command_fits_several_targets_of_a_log_with_memory(transactional_db, tmp_path):
    x, out = np.random.default_rng(0).normal(size=(12, 25)), io.StringIO()
    columns = [np.arange(x.size) // 25, x.ravel(), x.cumsum(axis=1).ravel(), -x.ravel()]
    np.savetxt(
        tmp_path / "log.csv", np.transpose(columns), "%.17g", ",", header="run,x,u,v", comments=""
    )
    options = "--target=u", "--target=v", "--episode=run", "--preset=quick", "--json"
    call_command("fit", tmp_path / "log.csv", *options, stdout=out, stderr=io.StringIO())
    predict = load_python(json.loads(out.getvalue())["front"][-1]["python"], "predict")
    assert [predict([0, 1]), predict([0, 2])] == [pytest.approx((1, -1)), pytest.approx((3, -2))]


def test_the_command_prints_branch_shares_and_agreement_by_class(transactional_db, tmp_path):
    (tmp_path / "log.csv").write_text(
        "x,y\n" + "".join(f"{x},{'hi' if x > 30 else 'lo'}\n" for x in range(1, 41))
    )
    out = io.StringIO()
    call_command(
        "fit", tmp_path / "log.csv", "--target=y", "--iterations=1", stdout=out, stderr=out
    )
    assert re.search("then in (25% of rows, else in 75|75% of rows, else in 25)%", out.getvalue())
    assert "hi: agrees on 100% of the 25% of rows" in out.getvalue()


def test_a_log_with_its_environment_becomes_a_policy_with_the_run_page(
    signed_in, owner_page, live_server
):
    states = np.random.default_rng(0).uniform(-0.2, 0.2, (300, 4)).round(4)
    rows = [f"{n // 30},{a},{b},{c},{d},{int(c + d > 0)}" for n, (a, b, c, d) in enumerate(states)]
    text = "\n".join(["run,a,b,c,d,y", *rows])
    started = start(signed_in, text, inputs=list("abcd"), episode="run", env="CartPole-v1")
    take_turns()
    assert Run.objects.get().summary["return"] > 400
    owner_page.goto(live_server.url + started.url)
    expect(owner_page.locator("#reading")).to_contain_text("c as theta, d as theta_dot")
    expect(owner_page.locator("math").first).to_be_visible()
    expect(owner_page.get_by_role("button", name="Worst episode")).to_be_enabled()
    expect(owner_page.locator("#figure-fidelity")).to_contain_text("the log's choices")
    for card in owner_page.locator(".about summary").all():
        card.click()
    assert "oracle" not in owner_page.get_by_role("main").inner_text().lower()


def test_upload_fit_watch_and_export_in_a_browser(owner_page, live_server, tmp_path):
    page = owner_page
    (tmp_path / "log.csv").write_text(table_text(lambda a, b: a * b, "mass,force,<b>g</b>"))
    page.goto(live_server.url + reverse("tables:index"))
    page.get_by_label("CSV file or workbook").set_input_files(tmp_path / "log.csv")
    follow(page.get_by_role("button", name="Upload"))
    page.get_by_label("Target", exact=True).select_option("force")
    page.get_by_label("Preset", exact=True).select_option("quick")
    page.get_by_role("button", name="Fit").click()
    expect(page.locator("#status")).to_have_text("queued")

    take_turns()
    expect(page.locator("#status")).to_have_text("finished")
    expect(page.locator("#formula")).to_contain_text("<b>g</b>")
    expect(page.locator("#fidelity")).to_have_text("1.000")
    expect(page.locator("#predicted .point")).to_have_count(len(POINTS))
    expect(page.locator("#loss-curve .ytitle")).to_have_text("Error")
    page.locator("#exports summary").click()
    with page.expect_download() as download:
        page.locator("#exports").get_by_role("link", name="Python").click()
    predict = load_python(download.value.path().read_text(), "predict")
    assert predict([3, 4]) == pytest.approx(12)

    page.locator("#front-rows button").first.press("Enter")
    expect(page.locator("#tokens")).to_have_text("1")
    reload_at(page, "tokens=1")
    expect(page.locator("#tokens")).to_have_text("1")
