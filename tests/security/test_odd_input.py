"""Every page in the URL table, given odd values in its address and its form, one field at a time."""

import os
import random
from itertools import product
from urllib.parse import quote, urlencode

import pytest
from django.db import transaction
from django.test import Client

from clustering.engine.settings import Settings
from clustering.formats.options import ReadOptions
from clustering.models.timetables import Timetable
from clustering.tracks.cleaning.options import CleaningOptions
from clustering.views.review.page_state import PageState
from tests.site_fixtures import PASSWORD
from tests.views.access_rules import RULES
from tests.views.objects import path_values
from tests.views.test_access import PARAMETER, filled, shape, site_routes
from tests.views.visitors import ACCOUNT, signed_in

EXAMPLES = int(os.environ.get("FUZZ_EXAMPLES", 1))
ODD = [
    *("a\0b", "", " ", "a\r\nb", "é\u202e😀", "²", "<b>'\"{}%s\\", "x" * 30_000),
    *("0", "-1", "0.5", "1e308", "1e-320", "nan", "inf", str(2**31), str(2**63), "9" * 5000),
    *(
        "00000000-0000-0000-0000-000000000000",
        "00000000-0000",
        "null",
        "[]",
        '{"area": [1e308, 0, 0, 1e308]}',
    ),
    *("0001-01-01T00:00+23:59", "9999-12-31T23:59-23:59", "2024-02-30", "24:00", "*/0 * * * *", "² * * * *"),
    *(
        "0,0,0,0",
        "-1e308,-1e308,1e308,1e308",
        "0,0,0,0,0,0",
        "1e308,0,-1e308,1e308,0,-1e308",
        "nan,0,1,1,0,1",
    ),
]
RING = "-180,-80,180,-80,180,80,-180,80"


def blank(*names):
    return dict.fromkeys(names, "")


def valid_fields(values):
    """For each address that reads any, fields that it accepts. Each takes its turn at being odd."""
    cluster, other = values["cluster_id"], values["other_cluster_id"]
    limits = blank("since", "until", "area") | {"attribute": "route", "value": "r0"}
    look = blank(*PageState.model_fields, "since", "until", "area") | {"cluster": 1}
    options = blank(*ReadOptions.model_fields, *CleaningOptions.model_fields)
    run = blank(*Settings.model_fields) | {"last_days": 30}
    schedule = run | blank(*Timetable.model_fields, "minute", "work", "keep", "filter")
    account = ACCOUNT | blank("unconfirmed_email")
    passwords = {"new_password1": f"{PASSWORD}!", "new_password2": f"{PASSWORD}!"}
    edit = {"seen": 1000, "track": values["track_id"], "into": other, "cluster": cluster}
    return {
        "/sign-in": [{"username": values["username"], "password": PASSWORD, "next": "/"}],
        "/sign-up /join/ID": [account],
        "/password/forgot /account/email": [{"email": "ada@example.org", "password": PASSWORD}],
        "/account/password /password/set/ID/ID": [passwords | {"old_password": PASSWORD}],
        "/account /account/email/confirm": [blank("key")],
        "/projects /account/tokens /projects/ID/rename /datasets/ID/rename": [{"name": "New"}],
        "/runs/ID/rename /uploads/ID/rename": [{"name": "New"}],
        "/projects/ID/invite /members/ID/role": [blank("days", "invitee") | {"role": "viewer"}],
        "/notices /projects/ID/team /datasets/ID/results": [blank("page", "run", "against", "column")],
        "/datasets/ID": [limits | blank("run")],
        "/datasets/ID/routes /runs/ID/routes": [limits | blank("viewport")],
        "/runs/ID/plot /runs/ID/gallery": [blank("since", "area", "cluster", "page")],
        "/runs/ID/panel": [look, {"lasso": RING, "hide": ""}, {"view": "queue", "at": 0}],
        "/runs/ID/highlight": [look, {"view": "changes", "cluster": 1}],
        "/runs/ID/export": [{"format": "csv", "of": "tracks"}],
        "/datasets/ID/preview /uploads/ID/preview/import": [options],
        "/datasets/ID/clean /uploads/ID/preview/routes /uploads/ID/preview/trips": [
            blank(*CleaningOptions.model_fields)
        ],
        "/datasets/ID/runs": [run | limits | {"filtered": "on"}],
        "/datasets/ID/schedules/add": [schedule],
        "/schedules/ID/edit": [{"every": "cron", "cron": "0 3 * * *"}],
        "/runs/ID/regroup": [{"k": 2}],
        "/runs/ID/assign /runs/ID/merge": [edit | blank("verdict")],
        "/runs/ID/split": [{"seen": 1000, "cluster": cluster, "parts": 2}],
        "/clusters/ID/describe": [
            {"seen": 1000, "name": "New", "colour": "#123456"} | blank("notes", "approved")
        ],
    }


@pytest.mark.filterwarnings("ignore:StreamingHttpResponse must consume")
def test_no_odd_value_crashes_a_page(clustered, settings):
    settings.SIGN_UP_IS_OPEN = settings.MAIL_IS_SET_UP = True
    settings.PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
    clustered.owner.set_password(PASSWORD)
    clustered.owner.save()
    values = path_values(clustered) | {"username": clustered.owner.username}
    table = valid_fields(values)
    forms = {address: table[addresses] for addresses in table for address in addresses.split()}
    cookies = signed_in(clustered.owner).cookies
    draw, crashes = random.Random(0), {}

    def attempt(method, rule, path, fields, label):
        client = Client(raise_request_exception=False)
        if rule != "anyone":
            client.cookies.update(cookies)
        with transaction.atomic():
            response = client.generic(
                method,
                path if method == "POST" else f"{path}?{urlencode(fields)}",
                urlencode(fields) if method == "POST" else "",
                "application/x-www-form-urlencoded",
            )
            transaction.set_rollback(True)
        if response.status_code >= 500:
            crashes.setdefault(f"{method} {label[0]}: {response.exc_info[1]!r:.150}", f"{label[1]!r:.80}")
        return response.status_code

    def some_odd():
        return draw.sample(ODD, min(EXAMPLES, len(ODD)))

    assert forms.keys() <= set(map(shape, site_routes()))
    for route, method in product(site_routes(), ("GET", "POST")):
        address, path = shape(route), filled(route, values)
        rule = RULES.get((method, address)) or RULES.get(("ANY", address))
        if not rule or address.startswith("/api/"):
            continue
        for name, odd in product(PARAMETER.findall(route), some_odd()):
            odd_path = filled(route, values | {name: quote(odd, safe="")})
            attempt(method, rule, odd_path, {}, (address, {name: odd}))
        for odd in some_odd():
            attempt(method, rule, path, {odd: odd}, (address, {odd: odd}))
        for fields in forms.get(address, []):
            # Otherwise the odd value would never get as far as the code that uses it.
            if attempt(method, rule, path, fields, (address, "")) >= 400:
                crashes[f"{method} {address} refuses its valid fields"] = list(fields)
            for name in fields:
                for odd in some_odd():
                    attempt(method, rule, path, fields | {name: odd}, (address, {name: odd}))
    assert not crashes, "\n".join(f"{crash}, given {value}" for crash, value in crashes.items())
