from tests.api.test_runs import JSON
from tests.routes import traffic
from tests.working import add_tracks, work


def test_a_schedule_is_made_changed_run_and_followed_through_the_api(api, clustered):
    dataset = f"/api/v1/datasets/{clustered.dataset.pk}"
    body = {"when": {"every": "cron", "cron": "30 6 * * *", "time_zone": "Asia/Kolkata"}, "keep": 3}
    made = api.post(f"{dataset}/schedules", body, JSON).json()
    assert [time[11:] for time in made["next_times"]] == ["01:00:00Z"] * 3
    address = f"/api/v1/schedules/{made['id']}"
    changed = api.patch(address, {"when": {"every": "day", "at": "07:30"}}, JSON).json()
    assert (changed["next_times"][0][11:], changed["orders"]["keep"]) == ("02:00:00Z", 3)
    assert api.patch(address, {"when": {"time_zone": "Nowhere"}}, JSON).status_code == 422
    assert api.patch(address, {"when": {"cron": "0 0 * * *"}}, JSON).status_code == 422
    assert api.post(f"{address}/pause").json()["next_times"] == []

    add_tracks(clustered, traffic([0, 0, 0, 12], prefix="late")[0])
    run = work(clustered.dataset.jobs.get(pk=api.post(f"{address}/run").json()["last_job_id"])).run
    [report] = api.get(f"/api/v1/runs/{run.pk}/changes").json()["items"]
    unset = dict.fromkeys(("other", "per_day", "usual_per_day"))
    assert report["changes"] == [{"kind": "new", "cluster": 4, "before": 0, "after": 12, **unset}]
    [series] = api.get(f"{dataset}/series").json()["items"]
    trend = api.get(f"/api/v1/series/{series['id']}/trend").json()["items"]
    assert [point["sizes"].get("4") for point in trend] == [None, 12]

    [notice] = api.get("/api/v1/notices?unread=true").json()["items"]
    assert notice["text"] == f"Run 2 by the schedule “{clustered.dataset.schedules.get()}”: 1 new cluster."
    assert api.post("/api/v1/notices/read", {}, JSON).json() == {"marked": 1}
    assert clustered.viewer.notices.get().read is False
    assert api.delete(address).status_code == 204
    assert api.get(f"{dataset}/schedules").json()["items"] == []
