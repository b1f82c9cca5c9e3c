"""Schemathesis makes requests from the OpenAPI description, valid and not, and checks the answers against it."""

import os

import pytest
import schemathesis
from django.core.handlers.wsgi import WSGIHandler
from django.core.signals import request_finished, request_started
from django.db import close_old_connections, transaction
from hypothesis import HealthCheck, Phase, given, seed, settings
from schemathesis.core.failures import FailureGroup
from schemathesis.specs.openapi import checks

from clustering.actions.accounts import issue_token
from tests.views.objects import path_values

QUICK = settings(
    max_examples=int(os.environ.get("FUZZ_EXAMPLES", 3)),
    deadline=None,
    database=None,
    phases=[Phase.generate],
    suppress_health_check=list(HealthCheck),
)
CHECKS = [
    schemathesis.checks.not_a_server_error,
    checks.content_type_conformance,
    checks.response_schema_conformance,
]


@pytest.fixture
def site(db):
    """The site in this process, and in the test's transaction."""
    for signal in (request_started, request_finished):
        signal.disconnect(close_old_connections)
    yield WSGIHandler()
    for signal in (request_started, request_finished):
        signal.connect(close_old_connections)


def with_real_ids(body, values):
    """A made-up cluster or track is refused at once, so the rest of such a body would never be tried."""
    if not isinstance(body, dict):
        return body
    cluster, other, track = str(values["cluster_id"]), str(values["other_cluster_id"]), values["track_id"]
    real = {"cluster": cluster, "into": cluster, "clusters": [other], "tracks": [track]}
    return body | {name: real[name] for name in real.keys() & body.keys()}


@pytest.mark.filterwarnings("ignore:StreamingHttpResponse must consume")
def test_no_request_crashes_the_api_or_gets_an_answer_that_it_does_not_describe(clustered, site):
    values = path_values(clustered)
    headers = {"Authorization": f"Bearer {issue_token(clustered.owner)}", "Host": "127.0.0.1"}
    schema = schemathesis.openapi.from_wsgi("/api/v1/openapi.json", site, headers=headers)
    faults, succeeded = {}, set()

    def attempt(case):
        with transaction.atomic():
            response = case.call(headers=headers)
            transaction.set_rollback(True)
        if response.status_code < 300:
            succeeded.add(case.operation.label)
        try:
            case.validate_response(response, CHECKS)
        except FailureGroup as group:
            for failure in group.exceptions:
                faults.setdefault(f"{case.operation.label}: {failure.title}", (case.query, case.body))

    def try_out(operation, mode):
        ids = {each.name: str(values[each.name]) for each in operation.path_parameters}

        @seed(0)
        @QUICK
        @given(operation.as_strategy(mode, path_parameters=ids))
        def drawn(case):
            attempt(case)
            if mode.is_positive and (body := with_real_ids(case.body, values)) != case.body:
                case.body = body
                attempt(case)

        drawn()

    operations = [result.ok() for result in schema.get_all_operations()]
    for operation in operations:
        try_out(operation, schemathesis.GenerationMode.POSITIVE)
        if operation.body or operation.query:
            try_out(operation, schemathesis.GenerationMode.NEGATIVE)
    assert not faults, "\n".join(f"{fault}, given {sent!r:.300}" for fault, sent in faults.items())
    # A run in which everything was refused would have tried nothing.
    assert len(succeeded) > 0.8 * len(operations)
