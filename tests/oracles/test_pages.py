from pathlib import Path

import gymnasium as gym
import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from playwright.sync_api import expect

from synth_engine.oracles import loading
from tests.browsing import follow
from tests.oracles.agents import constant_graph, make_model, saved
from tests.services import shared_file
from webapp.oracles import library
from webapp.oracles.models import Oracle
from webapp.runs import launching
from webapp.runs.models import Run
from webapp.runs.turns import take_turns

BRIEF = {"iterations": "2", "steps": "100"}


@pytest.fixture(autouse=True)
def brief_measurements(monkeypatch):
    measure = library.measure
    monkeypatch.setattr(
        library, "measure", lambda task, oracle, steps: measure(task, oracle, steps // 10)
    )


def chosen(name, data):
    return {"name": name, "mimeType": "application/octet-stream", "buffer": data}


def test_an_upload_suggests_its_environment_and_keeps_its_files(owner_page, live_server):
    page = owner_page
    page.goto(f"{live_server.url}/oracles/upload/")
    page.get_by_label("Files").set_input_files(
        chosen("<b>swing.zip", saved(make_model("DQN", "Acrobot-v1")))
    )
    environment = page.get_by_label("Environment", exact=True)
    expect(page.locator("#verdict")).to_contain_text("Acrobot-v1")
    environment.fill("CartPole-v1")
    page.get_by_role("button", name="Add the oracle").click()
    expect(page.get_by_role("alert")).to_contain_text("takes 6 observations, but CartPole-v1 has 4")
    page.wait_for_function("() => document.querySelector('#id_env').defaultValue === 'CartPole-v1'")
    page.wait_for_load_state()
    page.get_by_role("button", name="Acrobot-v1").click()
    page.get_by_role("button", name="Add the oracle").click()

    page.wait_for_selector("#maps .hm")
    expect(page.locator("h1")).to_have_text("<b>swing")
    expect(page.get_by_text("6 → 9 → 7 → 3, ReLU")).to_be_visible()
    with page.expect_response(lambda response: "/map?" in response.url) as answer:
        page.locator("#map-sliders input").first.press("ArrowRight")
    assert {value for row in answer.value.json()["z"] for value in row} <= {0, 1, 2}


def test_an_upload_waits_for_its_statistics(owner_page, live_server):
    page, agent = owner_page, shared_file("agents/ppo_MountainCarContinuous-v0.zip")
    page.goto(f"{live_server.url}/oracles/upload/")
    page.get_by_label("Files").set_input_files(agent)
    expect(page.get_by_role("alert")).to_contain_text("needs its statistics")
    page.get_by_label("Files").set_input_files(agent.with_suffix(".vecnormalize.pkl"))
    expect(page.locator("#verdict")).to_contain_text("Normalised, as in training")
    assert not Oracle.objects.exists()
    page.get_by_label("Name").fill("Climber")
    follow(page.get_by_role("button", name="Add the oracle"))
    assert Oracle.objects.get(name="Climber").mean_return == pytest.approx(88.3, abs=6)


def test_a_typed_program_is_checked_and_then_measured(owner_page, live_server):
    page = owner_page
    page.goto(f"{live_server.url}/oracles/write/?env=MountainCar-v0")
    expect(page.locator("#variables")).to_contain_text("position, velocity")
    page.get_by_label("Program").fill("if speed > 0 then right else left")
    page.get_by_role("button", name="Add the oracle").click()
    expect(page.locator("mark")).to_have_text("speed")
    expect(page.get_by_label("Program")).to_have_value("if speed > 0 then right else left")

    page.get_by_label("Program").fill("if velocity > 0 then right else left")
    page.get_by_role("button", name="Add the oracle").click()
    expect(page.locator(".oracle-formula math").last).to_contain_text("right")
    # A random policy never reaches the flag.
    expect(page.locator("#random-return")).to_contain_text("−200.0")
    oracle, env, steps = Oracle.objects.get(), gym.make("MountainCar-v0"), 0
    for seed in range(10_000, 10_000 + oracle.episodes):
        observation, ends = env.reset(seed=seed)[0], ()
        while not any(ends):
            observation, _, *ends, _ = env.step(2 if observation[1] > 0 else 0)
            steps += 1
    assert oracle.mean_return == pytest.approx(-steps / oracle.episodes)


def test_training_can_be_stopped_resumed_and_used(owner_page, live_server):
    page = owner_page
    page.goto(f"{live_server.url}/oracles/train/?env=CartPole-v1&iterations=2&steps=100")
    for name in ("Start", "Stop", "Resume"):
        follow(page.get_by_role("button", name=name))
    expect(page.locator("#status")).to_have_text("queued")
    take_turns()
    expect(page.locator("#status")).to_have_text("finished")
    expect(page.locator("#steps")).to_have_text("256")
    assert page.evaluate("document.getElementById('curve').data[1].x") == [128, 256]

    page.get_by_role("button", name="Use the best network").click()
    expect(page.get_by_text("4 → 64 → 64 → 2, Tanh")).to_be_visible()
    expect(page.get_by_role("row", name="PPO on CartPole-v1")).to_be_visible()
    assert Oracle.objects.count() == 1


def test_a_projection_plots_the_network_and_the_program(owner_page, live_server):
    page = owner_page
    page.goto(f"{live_server.url}/oracles/project/?env=CartPole-v1&iterations=2&steps=100&rounds=1")
    follow(page.get_by_role("button", name="Start"))
    take_turns()
    page.wait_for_selector("#return-curve .legend")
    expect(page.locator("#status")).to_have_text("finished")
    records = [row.record for row in Run.objects.get(kind="project").iterations.all()]
    expected = {
        "Oracle": [record.oracle_validation.mean for record in records],
        "Program": [record.best.validation.mean for record in records],
    }
    drawn = "document.getElementById('return-curve').data.filter(trace => trace.name)"
    page.wait_for_function(f"() => {drawn}[0].y.length === 2")
    assert {trace["name"]: trace["customdata"] for trace in page.evaluate(drawn)} == expected


def test_an_onnx_reading_is_shown_and_can_be_changed(signed_in):
    file = SimpleUploadedFile("still.onnx", constant_graph([0.5], "Tanh").SerializeToString())
    shown = signed_in.post("/oracles/upload/", {"agent": file}, follow=True)
    assert '<option value="scale" selected>' in shown.text
    assert "no better than random" in shown.text
    oracle = Oracle.objects.get()
    signed_in.post(f"/oracles/{oracle.pk}/change/", {"reading": "clip"})
    values = signed_in.get(f"/oracles/{oracle.pk}/map").json()["z"]
    assert values[0][0] == pytest.approx(0.462117, abs=1e-4)


def test_a_downloaded_oracle_uploads_as_the_same_one(signed_in, owner):
    oracle = library.builtin_oracle(owner, "pendulum-td3")
    data = signed_in.get(f"/oracles/{oracle.pk}/download/").getvalue()
    assert data == Path(loading.__file__).with_name("pendulum-td3.oracle").read_bytes()
    again = library.import_upload(owner, [SimpleUploadedFile("pendulum-td3.oracle", data)])
    assert again == oracle and not oracle.weak


def test_a_downloaded_oracle_keeps_its_environments_arguments(signed_in, owner):
    oracle = library.builtin_oracle(owner, "pendulum-td3", env_kwargs={"g": 1.6})
    data = signed_in.get(f"/oracles/{oracle.pk}/download/").getvalue()

    def upload(*task):
        return library.import_upload(
            owner, [SimpleUploadedFile("pendulum-td3.oracle", data)], *task
        )

    assert upload() == upload("Pendulum-v1") == oracle
    assert upload("Pendulum-v1", {}).env_kwargs == {}


@pytest.mark.parametrize(
    ("path", "fields", "at_fault"),
    [
        ("train", {"env": "CartPole-v1", "algorithm": "td3"}, "algorithm"),
        ("train", {"env": "CartPole-v9"}, "env"),
        ("train", {"env_kwargs": '{"gravity": 3}'}, "env_kwargs"),
        ("train", {"env": "CartPole-v1", "wrappers": "rescale_action"}, "wrappers"),
        ("train", {"iterations": "1000", "steps": "100000"}, "steps"),
        ("train", {"learning_rate": "0"}, "learning_rate"),
        ("project", {"effort": "0"}, "effort"),
        ("project", {"start_program": "x9"}, "start_program"),
        ("write", {"program": "x9"}, "program"),
    ],
)
def test_an_error_stands_beside_its_field(signed_in, path, fields, at_fault):
    usual = {"env": "Pendulum-v1", "rounds": "1", "dsl": "control"}
    assert list(signed_in.post(f"/oracles/{path}/", usual | fields).context["form"].errors) == [
        at_fault
    ]


def test_the_same_oracle_under_other_gravity_is_measured_again(owner):
    usual = library.builtin_oracle(owner, "pendulum-td3")
    heavy = library.builtin_oracle(owner, "pendulum-td3", env_kwargs={"g": 40})
    assert heavy.mean_return < usual.mean_return - 300


@pytest.mark.parametrize(
    ("path", "fields", "cause"),
    [
        ("train", {"env": "CartPole-v1", "algorithm": "td3"}, "TD3 needs continuous actions"),
        ("train", {"env": "LunarLander-v2"}, "Use LunarLander-v3"),
        ("train", {"env": "Pendulum-v1", "env_kwargs": "g=3"}, "must be a JSON object"),
        ("project", {"env": "Pendulum-v1", "start_program": "(add x9)"}, "x9"),
        ("upload", {"env": "Pendulum-v1"}, "Choose the agent"),
    ],
)
def test_a_refused_form_keeps_what_was_typed(signed_in, path, fields, cause):
    usual = {"name": "kept name", "rounds": "1", "dsl": "control"}
    shown = signed_in.post(f"/oracles/{path}/", usual | fields)
    assert cause in shown.text and 'value="kept name"' in shown.text
    assert not Run.objects.exists()


def test_training_goes_on_from_where_it_ended(signed_in):
    signed_in.post("/oracles/train/", {"env": "CartPole-v1"} | BRIEF)
    take_turns()
    launching.continue_run(run := Run.objects.get(), 1)
    take_turns()
    assert [row.data["steps"] for row in run.iterations.all()] == [128, 256, 384]


def test_the_train_command_writes_an_oracle_file(manage, tmp_path):
    output = tmp_path / "pole.oracle"
    options = ["--env", "CartPole-v1", "--iterations", "1", "--steps", "100", "--output", output]
    assert "a random policy earns" in manage("train", *options).stdout
    assert output.read_bytes().startswith(b"PK")
    again = manage("train", *options)
    assert again.returncode and "already exists" in again.stderr


def test_measuring_undoes_neither_a_rename_nor_a_deletion_made_meanwhile(owner):
    row = library.builtin_oracle(owner, "pendulum-expert")
    Oracle.objects.update(name="Renamed", episodes=1)
    library.measure_fully(row)
    assert list(Oracle.objects.values_list("name", "episodes")) == [("Renamed", 100)]
    Oracle.objects.all().delete()
    library.measure_fully(row)
    assert not Oracle.objects.exists()
