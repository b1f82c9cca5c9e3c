"""An answer is inherited only by files of the same layout, and goes with its upload."""

import pytest
from django.core.files.base import ContentFile

from clustering.actions.previews import import_previewed, preview_files, preview_new_dataset
from clustering.actions.uploads import clean_again, import_again, remove_upload, upload_file
from clustering.errors import InputError
from clustering.formats.options import ReadOptions
from clustering.services.imports.previews import preview_key
from clustering.tracks.cleaning.options import CleaningOptions
from tests.services.imports.test_importing import names_by_longitude, walk
from tests.working import loaded, work


def upload_with(cast, content, expected="done", **options):
    file = ContentFile(content, "a.csv")
    return work(
        upload_file(cast.owner, cast.dataset, file, ReadOptions(**options), CleaningOptions()), expected
    )


def test_answers_about_columns_are_inherited_only_by_files_with_the_same_columns(cast):
    upload_with(cast, walk(4, "time,lon,lat"), axes="swapped")
    upload_with(cast, walk(5, "time,latitude,longitude"))
    upload_with(cast, walk(6, "time,lon,lat"))
    upload_with(cast, walk(7), axes=None)
    upload_with(cast, walk(8))
    assert sorted(names_by_longitude(cast)) == [4, 5, 6, 7, 8]
    swapped = {"axes": "swapped"}
    assert [upload.read_options for upload in cast.dataset.uploads.all()] == [swapped, {}, swapped, {}, {}]


def flight(lon, header="id,time,lat,lon,altitude", name="a"):
    rows = (f"{name}{lon},2021-09-17 10:{minute:02},{52 + minute / 500},{lon},1000" for minute in range(30))
    return "\n".join([header, *rows]).encode()


def hours_and_heights(cast):
    tracks = loaded(cast.dataset.tracks.current())
    return {first["lon"]: (first["time"] % 86_400 / 3600, round(first["altitude"])) for first, *_ in tracks}


ANSWERS = {"altitude_unit": "ft", "timezone": "denver"}
OTHERS = {5: "id,time,lat,lon,altitude_m", 6: "MMSI,BaseDateTime,LAT,LON,altitude,SOG,COG"}


def test_units_and_a_zone_reach_only_files_of_the_same_layout(cast):
    upload_with(cast, flight(4), **ANSWERS)
    for lon, header in OTHERS.items():
        upload_with(cast, flight(lon, header))
    assert (
        "earlier files of this layout: timezone America/Denver, altitude_unit ft."
        in upload_with(cast, flight(7)).message
    )
    assert hours_and_heights(cast) == {4: (16, 305), 5: (10, 1000), 6: (10, 1000), 7: (16, 305)}


def test_one_previews_answers_give_way_to_what_each_of_its_files_says(cast):
    preview_files(
        cast.owner, cast.dataset, [ContentFile(flight(*each), "a.csv") for each in [(4,), *OTHERS.items()]]
    )
    uploads = list(cast.dataset.uploads.all())
    import_previewed(
        cast.owner, cast.dataset, preview_key(uploads), ReadOptions(**ANSWERS), CleaningOptions()
    )
    for upload in uploads:
        work(upload.jobs.get())
    for upload in uploads:
        work(import_again(cast.owner, upload, ReadOptions(), CleaningOptions()))
    assert hours_and_heights(cast) == {4: (16, 305), 5: (16, 1000), 6: (10, 1000)}


def test_an_encoding_is_inherited_by_its_layout_where_a_file_is_not_utf8(cast):
    def saved(lon, encoding, **details):
        return flight(lon, name="Ærø", **details).decode().encode(encoding)

    upload_with(cast, saved(4, "cp1252"), encoding="cp1252")
    upload_with(cast, saved(5, "cp1252"))
    upload_with(cast, saved(6, "utf-8"))
    assert "is not UTF-8" in upload_with(cast, saved(7, "cp1252", header=OTHERS[5]), "failed").message
    assert names_by_longitude(cast) == {lon: f"Ærø{lon}" for lon in (4, 5, 6)}


def test_a_removed_upload_takes_its_answers_and_its_cleaning_with_it(cast):
    upload_with(cast, flight(3, OTHERS[5]))
    work(clean_again(cast.owner, cast.dataset, CleaningOptions(keep_jumps=True)))
    file, cleaning = ContentFile(flight(4), "a.csv"), CleaningOptions(min_positions=9)
    job = work(upload_file(cast.owner, cast.dataset, file, ReadOptions(**ANSWERS), cleaning))
    upload_with(cast, flight(6))
    work(remove_upload(cast.owner, job.upload))
    upload_with(cast, flight(7))
    cast.dataset.refresh_from_db()
    assert (cast.dataset.cleaning_options, cast.dataset.read_options) == ({"keep_jumps": True}, {})
    assert hours_and_heights(cast)[7] == (10, 1000)


def test_an_older_preview_neither_shows_nor_imports_the_files_that_replaced_its_own(cast, client):
    preview_files(cast.owner, cast.dataset, [ContentFile(flight(4), "old.csv")])
    shown = preview_key(list(cast.dataset.uploads.all()))
    preview_files(cast.owner, cast.dataset, [ContentFile(flight(5), "new.csv")])
    with pytest.raises(InputError, match="replaced by others"):
        import_previewed(cast.owner, cast.dataset, shown, ReadOptions(), CleaningOptions())
    client.force_login(cast.owner)
    page = client.get(f"/datasets/{cast.dataset.pk}/preview?files={shown}").text
    assert ("replaced by others" in page, "new.csv" in page) == (True, False)


def test_a_previewed_file_names_its_dataset_which_the_home_page_does_not_list_yet(cast, client):
    dataset = preview_new_dataset(
        cast.owner, cast.project, [ContentFile(flight(4), "2024.07.01_flights.csv.gz")]
    )
    client.force_login(cast.owner)
    assert (dataset.name, dataset.name in client.get("/").text) == ("2024.07.01_flights", False)
