import re

import pytest
from playwright.sync_api import expect

from tests.importing.conftest import BOXES, asc
from tests.importing.test_geometry import samples
from tests.importing.test_language import GERMAN
from tests.support import serving


@pytest.fixture(scope="module")
def bare(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("bare") / "home") as server:
        yield server


def file(name, content):
    return {"name": name, "mimeType": "text/plain", "buffer": content.encode()}


def answer(page, label, value):
    expect(page.locator(".finding")).to_contain_text("Answer below")
    expect(page.get_by_role("button", name="Import", exact=True)).to_have_count(0)
    page.get_by_label(label).fill(value)
    with page.expect_navigation():
        page.get_by_role("button", name="Continue").click()


def test_the_preview_names_the_language_and_asks_for_the_geometry(page, bare):
    page.goto(f"{bare.url}/upload")
    boxes = (f"{word},{100 * n},80,{100 * n + 100},120" for n, word in enumerate(GERMAN.split()))
    table = "\n".join(["word,left,top,right,bottom", *boxes])
    page.get_by_label("Choose files").set_input_files(
        [file("anna.csv", samples()), file("turm.csv", table)]
    )
    expect(page.locator("#language")).to_contain_text("German (de), identified from the texts")
    answer(page, "Pixels per degree", "20")
    expect(page.locator("figure .word").nth(1)).to_have_attribute("data-value", "1")
    expect(page.get_by_role("button", name="Import", exact=True)).to_be_visible()


def test_from_a_dropped_file_to_a_heatmap(page, bare):
    page.goto(f"{bare.url}/upload")
    dropped = page.evaluate_handle(
        "text => { const data = new DataTransfer();"
        " data.items.add(new File([text], 'ana.asc')); return data; }",
        asc([50, 250, 280, 450]),
    )
    page.dispatch_event(".drop", "drop", {"dataTransfer": dropped})
    expect(page.locator(".drop").get_by_text("Word boxes are missing")).to_be_visible()
    page.get_by_label("Add word boxes").set_input_files(file("keeper.csv", BOXES))
    expect(page.get_by_role("img", name="The scanpath")).to_contain_text("lighthouse")
    answer(page, "Language code", "en")
    page.get_by_label("Into a new corpus").fill("keepers")
    page.get_by_role("button", name="Import", exact=True).click()
    page.get_by_role("link", name="See the heatmaps").click()
    page.get_by_role("link", name="The old lighthouse").click()
    expect(page.locator(".map .word").nth(2)).to_have_attribute("data-value", "2")

    page.get_by_role("link", name="Data and export").click()
    page.on("dialog", lambda dialog: dialog.accept())
    page.get_by_role("button", name="Delete the corpus").click()
    page.wait_for_url(f"{bare.url}/")
    assert "keepers" not in bare.http.get("/api/v1/corpora").text


def test_columns_are_corrected_in_the_preview(page, bare):
    page.goto(f"{bare.url}/upload")
    table = "word,TRT,Lesezeit\nTwo,1,210\nwords,2,340\n"
    page.get_by_label("Choose files").set_input_files(file("bo.csv", table))
    page.get_by_role("combobox", name="Total reading time").select_option(label="Lesezeit")
    expect(page.locator("figure .word").last).to_have_attribute("data-value", "340")


def test_the_columns_stay_open_and_in_sight_while_they_are_corrected(page, bare):
    page.goto(f"{bare.url}/upload")
    table = "Wer,Liste,word,TRT\nana,a,Two,210\nana,a,words,340\n"
    page.get_by_label("Choose files").set_input_files(file("bo.csv", table))
    page.get_by_text("Roles without a column").click()
    for role, column in (("Condition", "Liste"), ("Total reading time", "Wer")):
        control = page.get_by_role("combobox", name=re.compile(f"^{role}$"))
        control.scroll_into_view_if_needed()
        with page.expect_navigation():
            control.select_option(label=column)
        expect(page.get_by_role("combobox", name="Box: left")).to_be_visible()
        expect(page.get_by_text("Roles without a column")).to_be_in_viewport()
    expect(page.locator(".card .error")).to_contain_text("“Total reading time” under “Columns”")
    expect(page.get_by_role("combobox", name="Condition", exact=True)).to_have_value('"Liste"')


def test_an_id_is_joined_from_two_columns_and_earlier_choices_stay(page, bare):
    page.goto(f"{bare.url}/upload")
    words = list(enumerate(GERMAN.split()))
    rows = [f"ana,s1,{'ab'[n >= 4]},{word},{200 + n}" for n, word in words]
    table = "\n".join(["reader,text_id,Teil,word,Lesezeit", *rows])
    page.get_by_label("Choose files").set_input_files(file("words.csv", table))
    page.get_by_text("Roles without a column").click()
    with page.expect_navigation():
        page.get_by_role("combobox", name="Total reading time").select_option(label="Lesezeit")
    expect(page.locator("figure .word")).to_have_count(len(words))
    page.get_by_label("Join a further column").select_option(label="text_id+Teil")
    expect(page.get_by_role("heading", name="on s1-a")).to_be_visible()
    expect(page.locator("figure .word")).to_have_count(4)
    expect(page.get_by_role("combobox", name="Total reading time")).to_have_value('"Lesezeit"')


@pytest.mark.parametrize(("column", "readers"), [("Code", "2 readers"), ("no column", "1 reader")])
def test_the_readers_column_is_asked_for_beside_the_import_button(page, bare, column, readers):
    page.goto(f"{bare.url}/upload")
    rows = [f"{who},{n},s1,{word},20{n}" for n, who in enumerate("xy") for word in GERMAN.split()]
    table = "\n".join(["Code,trial,text_id,word,TRT", *rows])
    page.get_by_label("Choose files").set_input_files(file("words.csv", table))
    expect(page.locator(".finding")).to_contain_text("Answer below")
    page.locator("#destination").get_by_role("combobox", name="Reader").select_option(label=column)
    expect(page.locator(".finding")).to_contain_text(f"2 trials of {readers}")
    expect(page.get_by_role("button", name="Import", exact=True)).to_be_visible()


def test_only_a_click_imports_and_a_double_click_does_so_once(page, bare):
    page.goto(f"{bare.url}/upload")
    page.get_by_label("Choose files").set_input_files(file("turm.txt", GERMAN))
    before, name = len(bare.jobs()), page.get_by_label("Into a new corpus")
    name.fill("entered")
    with page.expect_navigation(url=re.compile("corpus=entered"), wait_until="load"):
        name.press("Enter")
    expect(name).to_have_attribute("value", "entered")
    name.press("Enter")
    name.fill("clicked")
    page.get_by_role("button", name="Import", exact=True).dblclick()
    expect(page.get_by_role("link", name="See the heatmaps")).to_be_visible()
    jobs = bare.jobs()
    assert len(jobs) == before + 1
    assert (jobs[0]["status"], jobs[0]["parameters"]["corpus"]) == ("done", "clicked")


def test_pasted_texts_need_no_gaze(page, bare):
    page.goto(f"{bare.url}/upload")
    page.get_by_label("An empty line").fill("A first <b>text</b>.\n\n東京の夜")
    page.get_by_role("button", name="Preview").click()
    answer(page, "Language code", "en")
    expect(page.locator(".finding")).to_contain_text("2 items without gaze")
    page.get_by_role("button", name="Import", exact=True).click()
    page.get_by_role("link", name="See the heatmaps").click()
    expect(page.locator("#text-cards")).to_contain_text("A first <b>text</b>.")
