import uuid

import pytest
from django.utils import timezone

from tests.dashboard.samples import finished_run, queued_run
from webapp.runs.models import Blob, Run, Worker


def add(owner, name, **fields):
    return Run.objects.create(
        owner=owner, name=name, **{"kind": "solve", "status": "finished"} | fields
    )


def names(client, **query):
    return [row["run"].name for row in client.get("/", query).context["rows"]]


def test_a_row_shows_the_program_with_real_names_and_its_figures(signed_in, owner):
    finished_run(owner, earned=-131.26)
    page = signed_in.get("/").text
    assert "-6 * sin_theta - theta_dot" in page
    assert "−131.3" in page
    assert "−150.0" in page


def test_only_ones_own_runs_are_listed(signed_in, owner, colleague):
    add(owner, "mine")
    theirs = add(colleague, "theirs")
    assert names(signed_in) == ["mine"]
    assert signed_in.get("/runs/status/", {"run": theirs.pk}).json()["rows"] == {}


def test_search_needs_every_word_in_any_case_and_any_field(signed_in, owner):
    add(owner, "Lander", env_id="LunarLander-v3", notes="Windy 100%")
    add(owner, "Lander again", env_id="LunarLander-v3")
    add(owner, "Pole", notes="windy")
    assert names(signed_in, q="WINDY lunar") == ["Lander"]
    assert names(signed_in, q="%") == ["Lander"]


def test_filters_combine_and_a_senseless_one_is_left_out(signed_in, owner):
    add(owner, "a", status="failed")
    add(owner, "b", status="failed", kind="train")
    add(owner, "c", kind="train")
    assert names(signed_in, status="failed", kind="train") == ["b"]
    assert names(signed_in, status="x", sort="x", group="x", page="x", q="x" * 201) == [
        "c",
        "b",
        "a",
    ]


def test_figures_sort_as_numbers_with_missing_ones_last(signed_in, owner):
    add(owner, "poor", summary={"return": -1200.5, "tokens": 9})
    add(owner, "null", summary={"return": None, "tokens": None})
    add(owner, "good", summary={"return": -130, "tokens": 10})
    add(owner, "Absent")
    assert names(signed_in, sort="return") == ["good", "poor", "Absent", "null"]
    assert names(signed_in, sort="tokens") == ["poor", "good", "Absent", "null"]
    assert names(signed_in, sort="name") == ["Absent", "good", "null", "poor"]


def test_pages_hold_every_run_once_and_keep_the_filter(signed_in, owner):
    for index in range(60):
        add(owner, f"run {index}")
    pages = [names(signed_in, sort="oldest", page=number) for number in (1, 2, 3)]
    assert [name for page in pages for name in page] == [f"run {index}" for index in range(60)]
    assert 'href="?sort=oldest&amp;page=2"' in signed_in.get("/", {"sort": "oldest"}).text


def test_a_full_page_takes_no_query_per_run(signed_in, owner, django_assert_max_num_queries):
    for _ in range(25):
        queued_run(owner)
    with django_assert_max_num_queries(12):
        signed_in.get("/")


def test_waiting_runs_show_their_place_and_that_no_worker_is_alive(signed_in, owner):
    first, second = queued_run(owner), queued_run(owner)
    news = signed_in.get("/runs/status/", {"run": [first.pk, second.pk]}).json()
    assert "no. 2 in the queue" in news["rows"][str(second.pk)]
    assert news["noWorker"]
    Worker.objects.create(name="alive", seen_at=timezone.now())
    assert not signed_in.get("/runs/status/").json()["noWorker"]


def test_seeds_are_summarised_over_the_finished_runs(signed_in, owner):
    group = uuid.uuid4()
    for earned in (-120.0, -130.0, -170.0):
        finished_run(owner, earned=earned, group=group)
    add(owner, "unfinished", group=group, status="running", summary={"return": -900})
    add(owner, "outside", summary={"return": 0})
    seeds = signed_in.get("/", {"group": group}).context["seeds"]
    spread = seeds.figures["Return"]
    assert (seeds.finished, seeds.seeds, seeds.distinct_programs) == (3, 4, 1)
    assert (spread.mean, spread.median, spread.low, spread.high) == (-140, -130, -170, -120)
    # Student's table gives 4.303 standard errors for three values.
    assert spread.margin == pytest.approx(4.303 * (700 / 3) ** 0.5, rel=1e-3)


def test_names_and_notes_are_saved_and_stay_text(signed_in, owner):
    run = add(owner, "old")
    signed_in.post(f"/runs/{run.pk}/rename/", {"name": "<i>new</i>", "notes": "<b>why</b>"})
    page = signed_in.get("/").text
    assert "&lt;i&gt;new" in page
    assert "&lt;b&gt;why" in page
    assert "<i>" not in page


def test_an_empty_name_is_refused_and_the_notes_stay_in_the_form(signed_in, owner):
    run = add(owner, "old")
    page = signed_in.post(f"/runs/{run.pk}/rename/", {"name": " ", "notes": "Long thoughts"}).text
    assert "required" in page
    assert "Long thoughts" in page
    assert Run.objects.get().name == "old"


def test_deleting_a_run_frees_its_files(signed_in, owner):
    signed_in.post(f"/runs/{finished_run(owner).pk}/delete/")
    assert not Run.objects.exists()
    assert not Blob.objects.exists()


def test_a_selection_touches_only_ones_own_ticked_runs(signed_in, owner, colleague):
    ticked, spared, theirs = queued_run(owner), queued_run(owner), queued_run(colleague)
    signed_in.post("/runs/selection/", {"action": "stop", "run": [ticked.pk, theirs.pk]})
    assert list(Run.objects.filter(status="stopped")) == [ticked]
    response = signed_in.post(
        "/runs/selection/?q=swing", {"action": "delete", "run": [ticked.pk, theirs.pk, "x"]}
    )
    assert set(Run.objects.all()) == {spared, theirs}
    assert response.url == "/?q=swing"
