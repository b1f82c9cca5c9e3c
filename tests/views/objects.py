"""What the permission matrix puts into each address, and a valid body for each call that checks its body first."""

import re
from uuid import uuid4

import shapely
from django.core.files.base import ContentFile

from clustering.actions.accounts import first_account_link, issue_token, password_reset_link
from clustering.actions.corrections import judge_tracks
from clustering.actions.geography import save_area
from clustering.actions.previews import preview_files
from clustering.actions.schedules import create_schedule
from clustering.actions.teams import invite
from clustering.models import Member, User
from clustering.models.schedules import ScheduleConfig
from tests.routes import as_csv, traffic

JSON_BODIES = {
    "/api/v1/projects": {"name": "New"},
    "/api/v1/projects/ID/datasets": {"name": "New"},
    "/api/v1/projects/ID/invitations": {"role": "viewer"},
    "/api/v1/members/ID": {"role": "editor"},
    "/api/v1/clusters/ID": {"name": "New"},
    "/api/v1/projects/ID": {"name": "New"},
    "/api/v1/datasets/ID": {"name": "New"},
    "/api/v1/places/ID": {"name": "New"},
    "/api/v1/events/ID": {"verdict": "confirmed"},
    "/api/v1/runs/ID": {"name": "New"},
    "/api/v1/runs/ID/move": {"tracks": [1], "into": None},
    "/api/v1/runs/ID/mark": {"tracks": [1], "outlier": True},
    "/api/v1/runs/ID/merge": {"clusters": [], "into": str(uuid4())},
    "/api/v1/runs/ID/split": {"cluster": str(uuid4())},
}
QUERIES = {
    "/runs/ID/movements": {"start": "1717250400", "seconds": "600"},
    "/api/v1/runs/ID/crossings": {"line": "4,52,5,52"},
    "/api/v1/runs/ID/periods": {
        "first_until": "2024-06-01T12:00:00.5Z",
        "second_since": "2024-06-01T12:00:00.5Z",
    },
}


def small_file():
    return ContentFile(as_csv(traffic([1])[0]), "tracks.csv")


def path_values(clustered):
    run, owner, project = clustered.run, clustered.owner, clustered.project
    upload = clustered.dataset.uploads.get()
    for user in (owner, clustered.editor):
        preview_files(user, clustered.dataset, [small_file()])
    issue_token(owner)
    # Someone outside the cast, because anyone may remove themselves.
    other = Member.objects.create(project=project, user=User.objects.create_user("other"), role="viewer")
    invited = invite(owner, project, "viewer")
    *_, uidb64, token = password_reset_link(other.user).split("/")
    return {
        "correction_id": judge_tracks(owner, run, run.memberships.all(), False, None).pk,
        "project_id": project.pk,
        "dataset_id": clustered.dataset.pk,
        "upload_id": upload.pk,
        "run_id": run.pk,
        "cluster_id": run.found.first().cluster_id,
        "other_cluster_id": run.found.last().cluster_id,
        "track_id": run.memberships.first().track_id,
        "area_id": save_area(
            owner, clustered.dataset, "Bay", shapely.MultiPolygon([shapely.box(0, 0, 1, 1)])
        ).pk,
        "place_id": clustered.dataset.places.create(name="Pier", lat=0, lon=0).pk,
        "event_id": run.events.create(
            track=run.memberships.first().track,
            kind="halt",
            score=2,
            amount=5,
            lat=0,
            lon=0,
            stretch="LINESTRING(0 0, 1 1)",
        ).pk,
        "job_id": run.jobs.first().pk,
        "series_id": run.series_id,
        "schedule_id": create_schedule(owner, clustered.dataset, ScheduleConfig()).pk,
        "member_id": other.pk,
        "invitation_id": invited.invitation.pk,
        "invitation_key": invited.link.split("/")[-1],
        "token_id": owner.api_tokens.get().pk,
        "key": first_account_link().split("/")[-1],
        "uidb64": uidb64,
        "token": token,
    }


def admin_path(route, cast):
    key = cast.project.pk if "/project/" in route else cast.viewer.pk
    route = re.sub(r"\^?\(\?P<.*?\)\$?(/\$)?", "clustering/", route)
    return "/" + re.sub("<.*?>", str(key), route.replace("<path:content_type_id>/<path:object_id>", "0/0"))


def request_body(method, address):
    if method == "GET":
        return {"data": QUERIES.get(address, {})}
    if address.endswith(("/uploads", "/areas")) and method == "POST":
        return {"data": {"file": small_file()}}
    if address.startswith("/api/"):
        return {"data": JSON_BODIES.get(address, {}), "content_type": "application/json"}
    return {}
