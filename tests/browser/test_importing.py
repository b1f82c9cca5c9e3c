import pytest
from playwright.sync_api import expect

from clustering.models import Dataset
from clustering.views.imports.previews import PREVIEW_COLOUR
from tests.api.test_uploads import starts, voyage
from tests.browser.test_clustering import pixels_of
from tests.routes import as_csv, traffic
from tests.waiting import wait_for


def choose(page, **contents):
    files = [
        {"name": f"{name}.csv", "mimeType": "text/csv", "buffer": data} for name, data in contents.items()
    ]
    page.set_input_files(".upload [type=file]", files)
    expect(page.get_by_role("heading", name="Preview")).to_be_visible()
    page.wait_for_load_state()


def press(page, name):
    page.wait_for_load_state()
    page.get_by_role("button", name=name, exact=True).click()


@pytest.fixture
def with_map():
    """Has `page` draw its map."""


@pytest.fixture
def page(open_page, cast, request):
    page = open_page(cast.owner, map="with_map" in request.fixturenames)
    page.goto(f"/datasets/{cast.dataset.pk}")
    return page


def test_a_question_is_asked_settings_change_the_preview_and_the_dataset_remembers(page, cast, with_map):
    choose(page, monday=voyage(), tuesday=voyage("08/09/2021"))
    expect(page.get_by_role("group", name="Which part comes first?")).to_be_visible()
    expect(page.get_by_role("button", name="Import")).to_be_disabled()
    page.get_by_role("radio", name="Day first").focus()
    for key in ("ArrowDown", "ArrowUp", "Tab", "Enter"):
        page.keyboard.press(key)
    findings = page.locator("#findings")
    expect(findings).to_contain_text("7 Sep 2021, 10:00 to 8 Sep 2021, 10:29 UTC")
    page.wait_for_selector("#map[data-drawn*=day-first]")
    wait_for(lambda: len(pixels_of(page, PREVIEW_COLOUR, within=90)) > 200, 60)

    page.get_by_text("Change columns, units or time zone").click()
    for zone, shown in (
        ("Pariss", "Time zone: 'Pariss' is not a time zone"),
        ("paris", "7 Sep 2021, 08:00"),
    ):
        page.get_by_label("Time zone").fill(zone)
        page.get_by_label("Time zone").press("Tab")
        expect(page.locator("#preview")).to_contain_text(shown)
    page.reload()
    assert starts(cast) == []
    press(page, "Import")
    expect(page.locator("#summary")).to_contain_text("2 tracks")
    assert starts(cast) == ["2021-09-07 08:00", "2021-09-08 08:00"]

    choose(page, wednesday=voyage("09/09/2021"))
    expect(findings).to_contain_text("9 Sep 2021, 10:00 to 9 Sep 2021, 10:29 CEST")
    expect(findings).to_contain_text("timezone Europe/Paris")


@pytest.mark.slow
def test_a_dropped_folder_is_imported_and_what_it_passed_over_is_listed(page, cast, tmp_path):
    (inner := tmp_path / "June" / ("Ærø " * 30).strip()).mkdir(parents=True)
    for number in range(120):
        (inner / f"{number}.csv").write_bytes(voyage("2021-09-07", f"ship{number}"))
    (tmp_path / "June" / "notes.pdf").write_bytes(b"%PDF")
    box, browser = page.locator(".drop-zone").bounding_box(), page.context.new_cdp_session(page)
    dragged = {"items": [], "files": [str(tmp_path / "June")], "dragOperationsMask": 1}
    for step in ("dragEnter", "dragOver", "drop"):
        browser.send(
            "Input.dispatchDragEvent", {"type": step, "x": box["x"] + 9, "y": box["y"] + 9, "data": dragged}
        )
    expect(page.locator("#findings")).to_contain_text("120 tracks of 120 objects")
    page.get_by_text("Passed over 1 file").click()
    expect(page.locator(".passed-over li")).to_contain_text("June.tar/notes.pdf is a PDF document")
    press(page, "Import")
    expect(page.locator("#summary")).to_contain_text("120 tracks")


@pytest.mark.slow
def test_the_report_names_each_bad_line_and_the_upload_can_be_renamed_and_removed(page, cast):
    choose(page, june=voyage("2021-09-07") + b"ship,<b>soon</b>,52,4\n")
    press(page, "Import")
    expect(page.locator(".upload-list")).to_contain_text("1 track")
    page.locator(".upload-list").get_by_role("link", name="june.csv").click()
    expect(page.locator(".balance")).to_have_text("31 rows read = 30 kept + 1 set aside")
    expect(page.get_by_role("row", name="Unreadable time")).to_contain_text("line 32 (<b>soon</b>)")
    with page.expect_download() as download:
        page.get_by_role("link", name="Download every row set aside").click()
    assert "june.csv,32,unreadable time,ship" in download.value.path().read_text()

    page.get_by_label("Name", exact=True).fill("First voyage")
    press(page, "Rename")
    expect(page.get_by_role("heading", name="First voyage")).to_be_visible()
    page.get_by_text("Remove this upload").click()
    expect(page.locator("details[open]")).to_contain_text("its 31 rows for good. 1 track will go")
    press(page, "Remove for good")
    expect(page.locator("#summary")).to_contain_text("No tracks yet")
    assert not cast.dataset.uploads.exists()


@pytest.mark.slow
def test_a_failed_import_is_reopened_with_other_settings(page):
    choose(page, moored=b"id,time,lat,lon\ntug,2021-09-07 10:00,52,4\ntug,2021-09-07 10:01,52,4\n")
    expect(page.locator("#findings")).to_contain_text("Object never moved")
    press(page, "Import")
    page.get_by_role("link", name="Not imported: reopen").click()
    page.wait_for_url("**/preview")
    page.wait_for_load_state()
    page.locator("summary", has_text="Cleaning and trips").click()
    page.get_by_label("Each id is one track").check()
    expect(page.locator("#findings")).to_contain_text("1 track of 1 object")
    press(page, "Import")
    expect(page.locator("#summary")).to_contain_text("1 track")


def test_discarding_a_large_first_file_leaves_no_dataset(page, cast):
    page.goto("/")
    choose(page, mistake=as_csv(traffic([500])[0]))
    expect(page.locator("#findings")).to_contain_text("500 tracks")
    press(page, "Discard")
    expect(page.get_by_role("heading", name="Projects")).to_be_visible()
    assert list(Dataset.objects.filter(project=cast.project)) == [cast.dataset]
