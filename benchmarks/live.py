"""A throwaway site, started by `trajsite up` and used over HTTP as people and programs use it. Needs curl."""

import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import requests

from tests.waiting import free_port

TRAJSITE = [sys.executable, "-m", "trajsite"]
SIGN_IN = (
    "from django.test import Client; client = Client(); client.force_login(User.objects.get(username='timer'));"
    "print(client.session.session_key)"
)
# Django takes any CSRF token that the cookie repeats.
CSRF = "a" * 32


class Site:
    def __init__(self, address, home, pid=None):
        self.address, self.home, self.pid = address, Path(home), pid
        self.environment = os.environ | {"TRAJSITE_HOME": str(home)}
        self.token = self._last_line("token", "timer", "--create")
        self.cookies = {"trajsite_session": self._last_line("shell", "-c", SIGN_IN), "trajsite_csrf": CSRF}
        self.cookie_header = "; ".join(f"{name}={value}" for name, value in self.cookies.items())
        self.session = self.new_session()
        self.project = self.api("POST", "/projects", name="Timed")["id"]

    def _last_line(self, *arguments):
        return subprocess.check_output([*TRAJSITE, *arguments], env=self.environment, text=True).split()[-1]

    def new_session(self):
        session = requests.Session()
        session.trust_env = False
        session.cookies.update(self.cookies)
        session.headers.update({"Authorization": f"Bearer {self.token}", "X-CSRFToken": CSRF})
        return session

    def request(self, method, path, session=None, **content):
        response = (session or self.session).request(method, self.address + path, **content)
        if not response.ok:
            raise RuntimeError(f"{method} {path} answered {response.status_code}: {response.text[:300]}")
        return response

    def api(self, method, path, **body):
        response = self.request(method, f"/api/v1{path}", json=body if method != "GET" else None)
        return response.json() if response.content else None

    def finish(self, started):
        while (job := self.api("GET", f"/jobs/{started['job_id']}"))["state"] in ("queued", "running"):
            # Asking often would take a core from the work.
            time.sleep(min(0.05 + sum(stage["seconds"] for stage in job["stages"]) / 30, 0.5))
        if job["state"] != "done":
            raise RuntimeError(job["message"])
        return job

    def settle(self):
        """Waits for the jobs that make a new site's demo."""
        waiting = "print(Job.objects.filter(state__in=['queued', 'running']).count())"
        while self._last_line("shell", "-c", waiting) != "0":
            time.sleep(1)

    def new_dataset(self):
        return self.api("POST", f"/projects/{self.project}/datasets", name="Timed")["id"]

    def wait_for_insight(self, path):
        while '"waiting"' in self.request("GET", path).text:
            time.sleep(0.05)

    def send(self, path, file):
        # Unlike requests, curl does not hold the file in memory.
        curl = ["curl", "--silent", "--fail-with-body", "--form", f"file=@{file}"]
        for name in ("Authorization", "X-CSRFToken"):
            curl += ["--header", f"{name}: {self.session.headers[name]}"]
        return subprocess.check_output([*curl, "--cookie", self.cookie_header, self.address + path])

    def upload(self, dataset, file):
        return self.finish(json.loads(self.send(f"/api/v1/datasets/{dataset}/uploads", file)))

    def job(self, path, **body):
        return self.finish(self.api("POST", path, **body))


@contextmanager
def running_site():
    port = free_port()
    # Under /tmp, because as root PostgreSQL runs as another user, who must be able to reach it.
    with tempfile.TemporaryDirectory(dir="/tmp") as home:
        environment = os.environ | {"TRAJSITE_HOME": home, "TRAJSITE_TILES": ""}
        command = [*TRAJSITE, "up", f"--port={port}"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, env=environment, text=True) as up:
            try:
                next(line for line in up.stdout if "is running" in line)
                yield Site(f"http://127.0.0.1:{port}", home, up.pid)
            finally:
                up.terminate()
