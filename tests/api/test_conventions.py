"""What all calls share: paging, the shape of errors, and the OpenAPI description."""

import re

import pytest
from django.test import Client

from clustering.models import Dataset

JSON = "application/json"


def test_following_next_gives_every_item_once(api, cast):
    Dataset.objects.bulk_create(Dataset(project=cast.project, name=f"Day {n}") for n in range(1004))
    address = f"/api/v1/projects/{cast.project.pk}/datasets"
    for query, sizes in (("", [1000, 5]), ("?limit=335", [335, 335, 335])):
        pages = [api.get(address + query).json()]
        while pages[-1]["next"]:
            pages.append(api.get(pages[-1]["next"]).json())
        assert [(len(page["items"]), page["count"]) for page in pages] == [(size, 1005) for size in sizes]
        assert len({item["id"] for page in pages for item in page["items"]}) == 1005


@pytest.mark.parametrize(
    ("method", "path", "body", "status", "words"),
    [
        ("GET", "/nothing", "", 404, "no such call"),
        ("POST", "/projects/", "{}", 404, "no such call"),
        ("POST", "/", "{}", 404, "no such call"),
        ("GET", "/runs/7", "", 404, "no such call"),
        ("PUT", "/projects", "{}", 405, "method"),
        ("POST", "/projects", "{'name'", 400, "JSON object"),
        ("POST", "/projects", b"\xff", 400, "JSON object"),
        pytest.param("POST", "/projects", " " * 3_000_000, 413, "size limit", id="too large"),
        ("POST", "/projects", "[]", 400, "JSON object"),
        ("POST", "/notices/read", "false", 400, "JSON object"),
        ("POST", "/notices/read", '{"id": []}', 422, "id: Extra inputs"),
        ("POST", "/projects", "{}", 422, "name: Field required."),
        ("POST", "/projects", '{"name": "a\\u0000"}', 422, "NUL"),
        ("POST", "/projects", '{"name": "a\\ud800"}', 400, "JSON object"),
        ("GET", "/projects?limit=10001", "", 422, "limit should be less than or equal to 10000."),
        ("GET", f"/projects?offset={10**30}", "", 422, "offset"),
    ],
)
def test_every_error_is_one_sentence_in_json(api, method, path, body, status, words):
    response = api.generic(method, f"/api/v1{path}", body, JSON)
    assert (response.status_code, list(response.json())) == (status, ["detail"])
    assert words in response.json()["detail"]


def test_a_wrong_token_or_method_is_told_what_would_do(api):
    refused = Client().get("/api/v1/projects", headers={"Authorization": "Bearer wrong"})
    assert (refused.status_code, refused["WWW-Authenticate"]) == (401, "Bearer")
    assert set(api.delete("/api/v1/projects")["Allow"].split(", ")) == {"GET", "POST"}


def test_a_crash_has_the_same_shape_and_gives_nothing_away(api, monkeypatch):
    monkeypatch.setattr("clustering.api.projects.create_project", lambda *_: {}["secret"])
    api.raise_request_exception = False
    response = api.post("/api/v1/projects", {"name": "New"}, JSON)
    assert response.status_code == 500
    assert response.json() == {"detail": "The server failed. The reason is in its log."}


def test_the_description_is_whole_and_every_list_in_it_is_paged(client):
    response = client.get("/api/v1/openapi.json")
    schemas = response.json()["components"]["schemas"]
    assert set(re.findall(r'"#/components/schemas/(.*?)"', response.text)) <= set(schemas)
    lists = [set(each["properties"]) for each in schemas.values() if "items" in each.get("properties", ())]
    assert lists
    assert all(fields == {"items", "count", "next"} for fields in lists)
    calls = [call for path in response.json()["paths"].values() for call in path.values()]
    bodies = [body for call in calls for body in call["responses"].get("200", {}).get("content", {}).values()]
    assert bodies
    assert not [body for body in bodies if "items" in body["schema"]]


def test_a_datasets_jobs_and_runs_say_how_they_stand(api, clustered):
    address = f"/api/v1/datasets/{clustered.dataset.pk}"
    queued = api.post(f"{address}/runs", {"k": 2}, JSON).json()
    jobs = api.get(f"{address}/jobs").json()["items"]
    assert [(job["kind"], job["state"]) for job in jobs] == [
        ("cluster", "queued"),
        ("cluster", "done"),
        ("import", "done"),
    ]
    assert [job["run_id"] for job in api.get(f"{address}/jobs?state=queued").json()["items"]] == [
        queued["id"]
    ]
    runs = api.get(f"{address}/runs").json()["items"]
    assert [(run["current"], bool(run["published_at"])) for run in runs] == [(True, True), (False, False)]


def test_values_that_the_database_could_not_take_are_refused(api, clustered):
    dataset, upload = clustered.dataset, clustered.dataset.uploads.get()
    for path, body in {
        f"datasets/{dataset.pk}/runs": {"filter": {"area": [-1e308, -1e308, 1e308, 1e308]}},
        f"uploads/{upload.pk}/import": {"altitude_column": "a\0b"},
    }.items():
        assert api.post(f"/api/v1/{path}", body, "application/json").status_code == 422
