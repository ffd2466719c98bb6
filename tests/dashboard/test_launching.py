import html
from dataclasses import replace

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from synth_engine import limits
from synth_engine.language.dsl import builtin_dsl
from synth_engine.settings import Settings
from tests.dashboard.samples import expert_file, onnx_agent, public_agent, queued_run
from webapp.oracles.models import Oracle, Upload
from webapp.runs.models import Run


def start(client, address="/launch/", **fields):
    return client.post(address, {"preset": "default"} | fields)


def held(response):
    return [upload.pk for upload in response.context["source"].uploads]


def text(response):
    return html.unescape(response.text)


def test_an_upload_alone_is_enough(signed_in):
    response = start(signed_in, files=public_agent("sac_Pendulum-v1.zip"))
    run = Run.objects.get()
    assert response.url == f"/runs/{run.pk}/"
    assert (run.env_id, run.dsl_name, run.status) == ("Pendulum-v1", "control", "queued")
    assert run.settings == Settings().model_dump(mode="json")
    assert not Upload.objects.exists()


def test_the_oracle_is_shown_beside_a_random_policy_before_any_run(signed_in):
    response = signed_in.post("/launch/oracle/", {"oracle": "pendulum-expert"})
    oracle = Oracle.objects.get()
    assert -350 < oracle.mean_return < -100
    assert -1600 < oracle.random_return < -900
    assert f"−{-oracle.mean_return:.1f}" in response.text
    assert f"−{-oracle.random_return:,.1f}" in response.text
    assert not Run.objects.exists()


def test_an_oracle_no_better_than_random_starts_only_when_told_to(signed_in):
    response = start(signed_in, files=onnx_agent(), env="Pendulum-v1", output_reading="clip")
    assert "no better than random" in response.text
    assert not Run.objects.exists()
    start(signed_in, upload=held(response), env="Pendulum-v1", output_reading="clip", anyway="on")
    assert Run.objects.get().oracle_name == "agent"


@pytest.mark.parametrize(
    ("field", "value", "cause"),
    [
        ("iterations", "0", "iterations cannot be 0"),
        ("effort", "nan", "Enter a number"),
        ("seeds", "501", "less than or equal to 500"),
        ("start_program", "(add x1 x9)", "x9"),
        ("env", "CartPole-v1", "CartPole-v1"),
        ("env", "LunarLander-v2", "Use LunarLander-v3"),
        ("env_kwargs", "g=9", "must be a JSON object"),
        ("env_kwargs", "[9]", "must be a JSON object"),
        pytest.param("env_kwargs", "[" * 5000, "must be a JSON object", id="deep"),
    ],
)
def test_a_mistake_is_named_and_the_form_keeps_everything(signed_in, field, value, cause):
    response = start(signed_in, files=expert_file(), name="Kept", seed="77", **{field: value})
    assert cause in text(response)
    assert all(typed in text(response) for typed in (value, 'value="Kept"', 'value="77"'))
    assert not Run.objects.exists()
    start(signed_in, upload=held(response), name="Kept", seed="77")
    run = Run.objects.get()
    assert (run.name, run.oracle_name, run.settings["seed"]) == ("Kept", "pendulum", 77)


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        ("agent.zip", b"PK\x03\x04 cut short", "agent.zip is truncated"),
        ("agent.zip", b"", "agent.zip is empty"),
        ("agent.pt", b"weights", "Export the actor to ONNX"),
        ("<b>.zip", b"text", "&lt;b&gt;.zip"),
    ],
)
def test_a_wrong_file_is_named_and_the_next_takes_its_place(signed_in, name, data, cause):
    response = start(signed_in, files=SimpleUploadedFile(name, data))
    assert cause in response.text
    assert start(signed_in, upload=held(response), files=expert_file()).status_code == 302


def test_missing_statistics_are_asked_for_and_join_the_upload(signed_in):
    response = start(signed_in, files=public_agent("ppo_MountainCarContinuous-v0.zip"))
    assert "needs its statistics" in response.text
    statistics = public_agent("ppo_MountainCarContinuous-v0.vecnormalize.pkl")
    start(signed_in, upload=held(response), files=statistics)
    assert Run.objects.get().env_id == "MountainCarContinuous-v0"
    assert Oracle.objects.get().mean_return == pytest.approx(88.3, abs=6)


def test_an_empty_form_asks_for_an_oracle(signed_in):
    assert "Upload an agent, or pick an oracle." in start(signed_in).text


def test_another_users_upload_and_oracle_cannot_be_used(signed_in, colleague):
    signed_in.post("/launch/oracle/", {"files": expert_file()})
    upload, oracle = Upload.objects.get(), Oracle.objects.get()
    Upload.objects.update(owner=colleague)
    Oracle.objects.update(owner=colleague)
    start(signed_in, upload=upload.pk)
    start(signed_in, oracle=oracle.pk)
    assert not Run.objects.exists()
    assert Upload.objects.exists()


def test_settings_go_on_top_of_the_preset(signed_in):
    start(signed_in, oracle="pendulum-expert", preset="paper", iterations="3", dsl="paper-pendulum")
    run = Run.objects.get()
    chosen = {name: run.settings[name] for name in ("search", "oracle_episodes", "iterations")}
    assert chosen == {"search": "exact", "oracle_episodes": 5, "iterations": 3}
    assert run.dsl_name == "paper-pendulum"


def test_an_oracle_of_the_library_can_be_put_under_other_gravity(signed_in):
    signed_in.post("/launch/oracle/", {"oracle": "pendulum-expert"})
    start(signed_in, oracle=Oracle.objects.get().pk, env_kwargs='{"g": 9.5}')
    assert Run.objects.get().env_kwargs == {"g": 9.5}


def test_several_seeds_make_one_group(signed_in):
    response = start(signed_in, oracle="pendulum-expert", seeds="3", seed="10")
    runs = Run.objects.order_by("pk")
    assert [run.settings["seed"] for run in runs] == [10, 11, 12]
    assert {f"/?group={run.group}" for run in runs} == {response.url}


def test_seeds_past_the_queues_limit_start_none(signed_in, monkeypatch):
    monkeypatch.setattr(limits, "QUEUED_RUNS", 3)
    start(signed_in, oracle="pendulum-expert", seeds="2")
    assert "which is the limit" in start(signed_in, oracle="pendulum-expert", seeds="2").text
    assert Run.objects.count() == 2


def test_a_clone_has_the_oracle_dsl_and_settings_of_a_run_whose_sources_are_gone(signed_in, owner):
    run = queued_run(owner, dsl=replace(builtin_dsl("paper-pendulum"), name="deleted since"))
    run.settings |= {"iterations": 30, "effort": 4.0, "seed": 5, "start_program": "x3"}
    run.settings |= {
        "requirements": ["always torque < 2", "always x3 < 9"],
        "vary": {"g": [9, 10.5]},
    }
    run.save()
    address = signed_in.post(f"/runs/{run.pk}/clone/").url
    page = signed_in.get(address).context
    shown = {field.name: field.value() for form in ("source", "search") for field in page[form]}
    assert shown["preset"] == "thorough"
    signed_in.post(address, {name: value for name, value in shown.items() if value is not None})
    clone = Run.objects.exclude(pk=run.pk).get()
    assert (clone.settings, clone.dsl_text) == (run.settings, run.dsl_text)
    assert clone.read_file("oracle") == run.read_file("oracle")


def test_requirements_are_read_line_by_line_and_a_mistake_is_marked(signed_in):
    typed = "everywhere abs(torque) < 1.6\r\n\r\nafter 150 steps cos_thta > 0.95"
    refused = start(signed_in, oracle="pendulum-expert", requirements=typed)
    assert "after 150 steps <mark>cos_thta</mark> &gt; 0.95" in refused.text
    start(
        signed_in,
        oracle="pendulum-expert",
        requirements=typed.replace("thta", "theta"),
        vary="g=9:11",
    )
    settings = Run.objects.get().settings
    assert settings["requirements"] == [
        "everywhere abs(torque) < 1.6",
        "after 150 steps cos_theta > 0.95",
    ]
    assert settings["vary"] == {"g": [9, 11]}


def test_the_goal_return_starts_and_is_cloned_with_no_oracle(signed_in):
    fields = {"env": "Pendulum-v1", "env_kwargs": '{"g": 1.6}', "wrappers": "time_feature"}
    assert "needs an oracle" in str(start(signed_in, **fields).context["search"].errors["goal"])
    start(signed_in, goal="return", **fields)
    run = Run.objects.get()
    assert not run.files.exists()
    assert run.env_kwargs == {"g": 1.6, "wrappers": ["time_feature"]}
    assert "Pendulum-v1 (g=1.6, time_feature)" in signed_in.get("/").text
    page = signed_in.post(f"/runs/{run.pk}/clone/", follow=True).context
    assert {name: page["source"][name].value() for name in fields} == fields
    assert page["search"]["goal"].value() == "return"


@pytest.mark.parametrize(
    ("fields", "at_fault"),
    [
        ({"env": "CartPole-v1"}, "env"),
        ({"oracle": "optimal"}, "env"),
        ({"oracle": "optimal", "env": "LunarLander-v3"}, "env"),
        ({"env_kwargs": '{"gravity": 3}'}, "env_kwargs"),
        ({"wrappers": "frame_stack:many"}, "wrappers"),
        ({"output_reading": "tanh"}, "output_reading"),
        ({"oracle": "optimal", "env": "FrozenLake-v1", "starts": "paper"}, "starts"),
        ({"constants_only": "on"}, "start_program"),
        ({"start_program": "x1 + x2", "max_tokens": 2}, "max_tokens"),
        ({"search": "exact", "edit_size": 12, "iterations": 1}, "edit_size"),
        ({"search": "exact", "edits": 3}, "edit_size"),
        ({"vary": "g=11:9"}, "vary"),
        ({"vary": "g: 9"}, "vary"),
        ({"oracle": "", "env": "Pendulum-v1", "goal": "return", "search": "exact"}, "search"),
    ],
)
def test_an_error_stands_beside_its_field(signed_in, fields, at_fault):
    page = start(signed_in, **{"oracle": "pendulum-expert"} | fields).context
    assert [*page["source"].errors, *page["search"].errors] == [at_fault]


def test_exact_search_is_sized_before_it_starts(signed_in):
    signed_in.post("/launch/oracle/", {"oracle": "pendulum-expert"})
    form = {"shown": Oracle.objects.get().pk, "dsl": "paper-pendulum"}
    address = "/launch/estimate/"
    assert "takes about" in start(signed_in, address, preset="paper", **form).text
    assert "past the limit" in start(signed_in, address, preset="paper", edits=3, **form).text
    assert not start(signed_in, address, **form).text.strip()
