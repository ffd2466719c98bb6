import csv
import io
import json

import pytest
from django.core.management import CommandError, call_command
from django.urls import reverse

from synth_engine.language.dsl import builtin_dsl
from synth_engine.records import Entry, Iteration
from synth_engine.settings import Settings
from synth_engine.tables import make_table, read_sheet
from tests.export.programs import load_python
from webapp.runs.searches import search_step
from webapp.tables.fitting import launch_fit

FIRST = (Entry("x1", 1, -4.0, 4.0, 0.25),)
LAST = (*FIRST, Entry("(neg x2)", 2, -1.0, 1.0, 0.5), Entry("(mul x1 x2)", 3, 0.0, 0.0, 1.0))


@pytest.fixture
def run(owner):
    table = make_table(read_sheet(b"a,=1+1,y\n2,3,6\n4,5,20", "log.csv"), "y")
    run = launch_fit(owner, table, "log.csv", builtin_dsl("control"), Settings(), here=True)
    for index, front in enumerate([FIRST, LAST]):
        record = Iteration(index, front, len(front) - 1, (), 0.5, 10, 0, 2, 0.1, "budget spent")
        run.iterations.create(index=index, data=search_step(record).data)
    run.iteration_count = 2
    run.save()
    return run


def export(*arguments):
    printed = io.StringIO()
    call_command("export", *map(str, arguments), stdout=printed)
    return printed.getvalue()


@pytest.mark.parametrize(
    ("choice", "expected"),
    [({}, 21), ({"tokens": 2}, -7), ({"iteration": 1}, 3), ({"program": "a + 1"}, 4)],
)
def test_page_and_command_export_the_chosen_program(signed_in, run, choice, expected):
    download = signed_in.get(reverse("exports:program", args=[run.pk, "python"]), choice)
    assert download["Content-Disposition"] == 'attachment; filename="y_from_logcsv.py"'
    assert load_python(download.text, "predict")([3, 7]) == expected
    options = [f"--{name}={value}" for name, value in choice.items()]
    assert export(run.get_absolute_url(), *options) == download.text


def test_csv_has_a_row_for_each_program_and_no_cell_that_a_spreadsheet_would_run(run):
    rows = list(csv.DictReader(io.StringIO(export(run.pk, "--format=csv"))))
    assert [(row["iteration"], row["recommended"], row["formula"]) for row in rows] == [
        ("1", "1", "a"),
        ("2", "0", "a"),
        ("2", "0", "'-`=1+1`"),
        ("2", "1", "a * `=1+1`"),
    ]


def test_json_has_every_iteration(signed_in, run):
    content = json.loads(signed_in.get(reverse("exports:run", args=[run.pk, "json"])).content)
    assert [len(step["front"]) for step in content["iterations"]] == [1, 3]
    assert content["version"] == 1


def test_a_program_exports_for_an_environment_without_a_run(db, tmp_path):
    export("--env=Pendulum-v1", "--program=0.25 * cos_theta", "--output", tmp_path / "policy.py")
    assert load_python((tmp_path / "policy.py").read_text(), "policy")([1, 0, 0]) == [0.25]


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ("--iteration=3", "has iterations 1 to 2"),
        ("--tokens=0", "shortest program has 1"),
        ("--program=a > 1", "must give Float"),
    ],
)
def test_a_bad_choice_is_explained(run, option, message):
    with pytest.raises(CommandError, match=message):
        export(run.pk, option)


def test_a_colleague_cannot_download(client, colleague, run):
    client.force_login(colleague, backend="django.contrib.auth.backends.ModelBackend")
    assert client.get(reverse("exports:run", args=[run.pk, "csv"])).status_code == 404
    assert client.get(reverse("exports:program", args=[run.pk, "c"])).status_code == 404
