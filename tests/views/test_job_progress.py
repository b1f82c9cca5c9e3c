"""A loss of rights reaches a socket that is open, with no word from its page."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connections
from websockets.exceptions import ConnectionClosed, InvalidStatus

from clustering.actions import teams
from clustering.models import Job
from tests.views.visitors import open_socket, signed_in


def in_a_thread(change, *arguments):
    """Events cannot be sent from the main thread once the browser tests have started their event loop in it."""
    with ThreadPoolExecutor(1) as pool:
        pool.submit(change, *arguments).result()
        pool.submit(connections.close_all)


def changed(user, **values):
    vars(user).update(values)
    user.save()


LOSSES = {
    "removed": lambda cast, _: teams.remove_member(cast.owner, cast.project.members.get(user=cast.editor)),
    "deactivated": lambda cast, _: changed(cast.editor, is_active=False),
    "deleted": lambda cast, _: cast.editor.delete(),
    "new password": lambda cast, _: changed(cast.editor, password="another hash"),
    "signed out": lambda _, client: client.post("/sign-out"),
}


@pytest.mark.parametrize("loss", LOSSES)
def test_an_open_socket_closes(live_site, cast, loss):
    client = signed_in(cast.editor)
    with open_socket(live_site, f"/datasets/{cast.dataset.pk}/progress", client) as socket:
        assert "html" in json.loads(socket.recv(60))
        in_a_thread(LOSSES[loss], cast, client)
        with pytest.raises(ConnectionClosed, match="4403"):
            socket.recv(60)


def test_someone_demoted_loses_the_buttons_and_goes_on_watching(live_site, cast):
    Job.objects.create(dataset=cast.dataset, kind="rebuild", state="failed")
    with open_socket(live_site, f"/datasets/{cast.dataset.pk}/progress", signed_in(cast.editor)) as socket:
        assert "/retry" in socket.recv(60)
        in_a_thread(teams.set_role, cast.owner, cast.project.members.get(user=cast.editor), "viewer")
        assert "/retry" not in socket.recv(60)


def test_another_sites_page_cannot_open_the_socket(live_site, cast):
    path = f"/datasets/{cast.dataset.pk}/progress"
    with pytest.raises(InvalidStatus, match="403"):
        open_socket(live_site, path, signed_in(cast.owner), origin="http://127.0.0.1:1")
