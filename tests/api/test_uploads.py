import csv
import http.client
import io
import json
from contextlib import closing

import pytest
from django.core.files.base import ContentFile

from clustering.actions.accounts import issue_token
from clustering.models import Job
from tests.routes import as_csv, traffic
from tests.working import work

JSON = "application/json"


def voyage(day="07/09/2021", name="ship", header="id,time,lat,lon"):
    rows = (f"{name},{day} 10:{minute:02},{52 + minute / 500},4" for minute in range(30))
    return "\n".join([header, *rows, ""]).encode()


def send(api, cast, content, **options):
    return api.post(
        f"/api/v1/datasets/{cast.dataset.pk}/uploads", {"file": ContentFile(content, "a.csv"), **options}
    )


def finished(api, response, expected="done"):
    work(Job.objects.get(pk=response.json()["job_id"]), expected)
    return api.get(f"/api/v1/uploads/{response.json()['id']}").json()


def starts(cast):
    tracks = cast.dataset.tracks.current().order_by("started_at")
    return [f"{track.started_at:%Y-%m-%d %H:%M}" for track in tracks]


def test_an_open_day_order_is_refused_with_its_option_then_answered_and_remembered(api, cast):
    refused = finished(api, send(api, cast, voyage(), timezone="Europe/Paris"), "failed")
    assert "Set day_order to one of: day-first, month-first" in refused["message"]
    assert (refused["question"]["option"], refused["imported"], starts(cast)) == ("day_order", False, [])

    answered = finished(
        api, api.post(f"/api/v1/uploads/{refused['id']}/import", {"day_order": "day-first"}, JSON)
    )
    assert (answered["question"], starts(cast)) == (None, ["2021-09-07 08:00"])
    following = finished(api, send(api, cast, voyage("08/09/2021")))
    assert starts(cast) == ["2021-09-07 08:00", "2021-09-08 08:00"]
    assert "timezone Europe/Paris" in following["report"]["notes"][0]


def test_a_column_that_a_file_lacks_is_not_inherited_and_is_refused_if_given(api, cast):
    finished(api, send(api, cast, voyage("2021-09-07", header="boot,time,lat,lon"), id_column="boot"))
    assert finished(api, send(api, cast, voyage("2021-09-08")))["read_options"] == {}
    refused = finished(api, send(api, cast, voyage("2021-09-09"), id_column="boot"), "failed")
    assert "has no column 'boot'" in refused["message"]


def test_as_is_makes_each_id_one_track_and_stays_for_later_files(api, cast):
    finished(api, send(api, cast, voyage("2021-09-07"), as_is="true"))
    finished(api, send(api, cast, voyage("2021-09-20")))
    assert cast.dataset.tracks.current().get().position_count == 60
    settings = f"/api/v1/datasets/{cast.dataset.pk}/import-settings"
    assert api.get(settings).json()["cleaning_options"] == {"as_is": True}
    work(
        Job.objects.get(
            pk=api.post(f"/api/v1/datasets/{cast.dataset.pk}/clean", {"as_is": None}, JSON).json()["job_id"]
        )
    )
    assert starts(cast) == ["2021-09-07 10:00", "2021-09-20 10:00"]


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"time_zone": "UTC"}, "time_zone is not an option here."),
        ({"timezone": "Mars/Olympus"}, "timezone: 'Mars/Olympus' is not a time zone."),
        ({"gap_minutes": "-1"}, "gap_minutes should be greater than 0."),
    ],
)
def test_a_wrong_option_is_refused_before_anything_is_stored(api, cast, options, reason):
    response = send(api, cast, voyage(), **options)
    assert (response.status_code, cast.dataset.uploads.count()) == (422, 0)
    assert response.json()["detail"].startswith(reason)


@pytest.mark.filterwarnings("ignore:StreamingHttpResponse must consume")
def test_the_report_accounts_for_every_row_and_the_rest_can_be_downloaded(api, cast):
    content = voyage("2021-09-07") + b"ship,2021-09-07 10:31,400,4\nship,=1+1,52,4\n"
    upload = finished(api, send(api, cast, content))
    report = upload["report"]
    assert (report["rows_read"], report["rows_kept"]) == (32, 30)
    lines = {
        entry["reason"]: [example["line"] for example in entry["examples"]] for entry in report["set_aside"]
    }
    assert lines == {"impossible_position": [32], "unreadable_time": [33]}
    text = b"".join(api.get(f"/api/v1/uploads/{upload['id']}/set-aside")).decode()
    rows = [(row["line"], row["lat"], row["unreadable"]) for row in csv.DictReader(io.StringIO(text))]
    assert rows == [("32", "400.0", ""), ("33", "52.0", "'=1+1")]


def test_uploads_are_listed_renamed_and_removed(api, cast):
    address = f"/api/v1/uploads/{finished(api, send(api, cast, as_csv(traffic([3])[0])))['id']}"
    assert api.patch(address, {"name": "June"}, JSON).json()["name"] == "June"
    listed = api.get(f"/api/v1/datasets/{cast.dataset.pk}/uploads").json()["items"]
    assert [(each["name"], each["state"], each["report"]["tracks"]) for each in listed] == [
        ("June", "done", 3)
    ]
    work(Job.objects.get(pk=api.delete(address).json()["job_id"]))
    assert (api.get(address).status_code, cast.dataset.tracks.count()) == (404, 0)


@pytest.mark.parametrize(
    ("signed_in", "size", "status", "reason"),
    [(True, 11 * 10**9, 413, "over the limit of 10 GB"), (False, 10**8, 401, "valid token")],
)
def test_a_body_that_will_be_refused_is_refused_before_it_is_sent(
    live_site, cast, signed_in, size, status, reason
):
    token = issue_token(cast.owner) if signed_in else "wrong"
    with closing(http.client.HTTPConnection(live_site.removeprefix("http://"), timeout=60)) as connection:
        headers = {"Authorization": f"Bearer {token}", "Content-Length": str(size)}
        connection.request("POST", f"/api/v1/datasets/{cast.dataset.pk}/uploads", headers=headers)
        response = connection.getresponse()
        assert response.status == status
        assert reason in json.load(response)["detail"]
