"""A running site, driven through its documented API alone, so that any release can be driven alike."""

import requests

from tests.commands import run
from tests.waiting import wait_for


class SiteApi:
    def __init__(self, home, port, user):
        token = run(home, "token", user, "--create")[1].splitlines()[-1]
        self.address, self.headers = f"http://127.0.0.1:{port}/api/v1", {"Authorization": f"Bearer {token}"}

    def call(self, method, path, **details):
        response = requests.request(method, self.address + path, headers=self.headers, **details)
        assert response.ok, response.text
        return response

    def get(self, path):
        answer = self.call("GET", path).json()
        return answer.get("items", answer)

    def post(self, path, **body):
        return self.call("POST", path, json=body).json()

    def finished(self, started):
        """The id of what a job made, once it is done."""
        job = wait_for(lambda: (job := self.get(f"/jobs/{started['job_id']}"))["finished_at"] and job)
        assert job["state"] == "done", job["message"]
        return started["id"]

    def upload(self, dataset, name, content):
        sent = self.call("POST", f"/datasets/{dataset}/uploads", files={"file": (name, content)})
        return self.finished(sent.json())

    def cluster_names(self, run_id):
        """By object: the name of its track's cluster, and whether that track is an outlier."""
        names = {cluster["id"]: cluster["name"] for cluster in self.get(f"/runs/{run_id}/clusters")}
        tracks = self.get(f"/runs/{run_id}/tracks")
        return {track["object_id"]: [names[track["cluster_id"]], track["outlier"]] for track in tracks}
