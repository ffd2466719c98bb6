import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse
from playwright.sync_api import expect

from synth_engine.errors import PolicyscopeError
from synth_engine.language.dsl import builtin_dsl, parse_dsl
from tests.browsing import follow
from webapp.dsls.library import dsl_names, resolve_dsl
from webapp.dsls.models import StoredDsl

TWICE = "# apply it again\ntwice = (lambda (f x) (f (f x)))"
FORM = {"name": "mine", "primitives": ["add", "sqr"], "constants": "1 0.5", "definitions": TWICE}
STEP = {"inputs": 1, "choices": 0, "tokens": 1, "rows": 100, "edit_size": 3, "edits": 1}


def upload(client, data, name="shared.dsl"):
    return client.post(reverse("dsls:index"), {"file": SimpleUploadedFile(name, data)})


def test_a_saved_dsl_is_found_by_name_and_keeps_its_comments(signed_in, owner):
    page = signed_in.post(reverse("dsls:new"), FORM, follow=True)
    dsl = resolve_dsl(owner, "mine")
    assert (dsl.primitives, dsl.constants, dsl.free_constants) == (("add", "sqr"), (1, 0.5), False)
    assert page.context["form"]["definitions"].value().strip() == TWICE


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"name": "control"}, "already a DSL called control"),
        ({"constants": "1 two"}, "two"),
        ({"definitions": "f = (add 1 true)"}, "Bool"),
        ({"primitives": [], "definitions": ""}, "at least one primitive"),
    ],
)
def test_a_bad_dsl_is_refused_and_the_form_keeps_what_was_typed(signed_in, change, message):
    form = signed_in.post(reverse("dsls:new"), FORM | change).context["form"]
    assert message in form.errors.as_text()
    assert all(form[field].value() == typed for field, typed in (FORM | change).items())
    assert not StoredDsl.objects.exists()


def test_the_check_counts_the_neighbourhood(signed_in):
    form = {"primitives": ["add"], "constants": "1"} | STEP
    # x1, 1, and the four sums of two of them.
    assert signed_in.post(reverse("dsls:check"), form).context["size"].programs == "6"


def test_an_exported_dsl_imports_as_an_equal_one_under_a_free_name(signed_in, owner):
    upload(signed_in, signed_in.get(reverse("dsls:export"), {"name": "control"}).content)
    copy, control = resolve_dsl(owner, "control 2"), builtin_dsl("control")
    assert (copy.primitives, copy.constants) == (control.primitives, control.constants)


def test_a_file_from_notepad_imports_under_its_file_name(signed_in, owner):
    upload(signed_in, "Primitives: add, mul\r\n".encode("utf-16"))
    assert resolve_dsl(owner, "shared").primitives == ("add", "mul")


def test_an_imported_file_keeps_its_comments_and_units(signed_in, owner):
    text = f"# Ours\r\nversion: 1\r\nprimitives: add # plus\r\n  mul\r\n{TWICE}\r\nconstants: 2"
    form = signed_in.get(upload(signed_in, text.encode()).url).context["form"]
    assert form["definitions"].value() == f"# Ours\n # plus\n{TWICE}"
    assert (form["primitives"].value(), form["scaled_actions"].value()) == (("add", "mul"), True)


def test_text_that_cannot_be_exported_stays_in_the_editor(signed_in):
    page = signed_in.post(reverse("dsls:new"), FORM | {"constants": "two", "then": "export"})
    assert "was not exported" in page.text
    assert page.context["form"]["definitions"].value() == TWICE


def test_a_bad_file_is_refused_by_line(signed_in):
    errors = upload(signed_in, b"constants: 1\nprimitives: add cube\n").context["form"].errors
    assert "shared.dsl, line 2: There is no primitive cube" in errors["file"][0]


def test_a_colleagues_dsl_is_out_of_reach(signed_in, owner, colleague):
    theirs = StoredDsl.objects.create(owner=colleague, name="theirs", text="primitives: add")
    assert "theirs" not in dsl_names(owner)
    assert signed_in.get(theirs.get_absolute_url()).status_code == 404
    assert signed_in.get(reverse("dsls:export"), {"name": "theirs"}).status_code == 404
    assert signed_in.get(reverse("dsls:new"), {"copy": "theirs"}).status_code == 404


def test_only_a_command_may_name_a_file(owner, tmp_path):
    path = tmp_path / "small.dsl"
    path.write_text("primitives: add")
    assert resolve_dsl(owner, str(path), allow_files=True).primitives == ("add",)
    with pytest.raises(PolicyscopeError, match="The DSLs are control"):
        resolve_dsl(owner, str(path))


def test_copy_edit_save_and_export_in_a_browser(owner_page, live_server):
    page = owner_page
    page.goto(live_server.url + reverse("dsls:index"))
    follow(page.get_by_role("region", name="paper-pendulum").get_by_role("link", name="Copy"))
    size = page.locator("#size dd").first
    before = size.inner_text()
    page.locator("[name=primitives][value=tanh]").check()
    expect(size).not_to_have_text(before)

    functions = page.get_by_label("Your own functions")
    functions.fill("half = (mul 0.5)\nbad = (lambda x (add x (gt x 0)))")
    expect(page.locator("#types mark")).to_have_text("(gt x 0)")
    expect(page.locator("#types .notice")).to_contain_text("Line 2")
    functions.fill(TWICE)
    expect(page.locator("#types dd")).to_have_text("(a -> a) -> a -> a")

    page.get_by_label("Edits at once").fill("3")
    expect(page.locator("#size")).to_contain_text("refuses a neighbourhood this large")
    follow(page.get_by_role("button", name="Save"))
    page.get_by_label("Constants", exact=True).fill("7")
    with page.expect_download() as download:
        page.get_by_role("button", name="Export").click()
    saved = parse_dsl(download.value.path().read_text())
    assert saved.name == "paper-pendulum copy"
    assert set(saved.functions) == {*builtin_dsl("paper-pendulum").primitives, "tanh", "twice"}
    assert (saved.constants, saved.scaled_actions) == ((7,), True)

    functions.fill("unfinished = (lambda")
    follow(page.get_by_role("button", name="Copy"))
    expect(functions).to_have_value("unfinished = (lambda")
    functions.fill("half = (mul 0.5)")
    with page.expect_navigation():
        page.get_by_label("Constants", exact=True).press("Enter")
    original, copy = (stored.dsl for stored in StoredDsl.objects.order_by("pk"))
    assert [original.definitions[0].name, copy.definitions[0].name] == ["twice", "half"]
    assert (copy.name, copy.constants, copy.scaled_actions) == (f"{original.name} copy", (7,), True)
