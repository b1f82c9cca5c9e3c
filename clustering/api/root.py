"""The API: who is calling, its routers, and its OpenAPI description."""

from functools import cached_property
from typing import Any

from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest
from django.urls import URLPattern
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_safe
from ninja import NinjaAPI, Swagger
from ninja.parser import Parser
from ninja.security import HttpBearer
from pydantic_core import from_json

from clustering.actions.accounts import token_user
from clustering.api import (
    changes,
    corrections,
    errors,
    geography,
    jobs,
    projects,
    rename_delete,
    runs,
    schedules,
    teams,
    tokens,
    traffic,
    uploads,
    usage,
)
from clustering.models import User

DESCRIPTION = """Make a token on [your account's page](/account), then press **Authorize** to try calls here.

A list is `{items, count, next}`, and an error is `{detail}`. Work that takes time answers with a `job_id`."""


class TokenAuth(HttpBearer):
    def authenticate(self, request: HttpRequest, token: str) -> User | None:
        if user := token_user(token):
            request.user = user
        return user


class StrictJson(Parser):
    def parse_body(self, request: HttpRequest) -> Any:
        # Python's own parser accepts NaN and lone surrogates, which the database then refuses.
        body = from_json(request.body, allow_inf_nan=False)
        # Ninja would look for the fields among a number's or a list's attributes, and take them all as left out.
        if not isinstance(body, dict | None):
            raise ValueError
        return body


class Api(NinjaAPI):
    def get_openapi_schema(self, **details: Any) -> Any:
        return self._description

    @cached_property
    def _description(self) -> Any:
        """The OpenAPI schema, with the error response added. Cached, because it is slow to build and public."""
        schema = super().get_openapi_schema()
        schema["components"]["schemas"]["Error"] = errors.Error.json_schema()
        content = {"application/json": {"schema": {"$ref": "#/components/schemas/Error"}}}
        for calls in schema["paths"].values():
            for call in calls.values():
                call["responses"]["default"] = {"description": "An error", "content": content}
        return schema


# Swagger UI would otherwise send the description to an online validator.
docs = Swagger({"validatorUrl": None})
api = Api(
    title="Trajsite",
    version="1",
    description=DESCRIPTION,
    auth=TokenAuth(),
    parser=StrictJson(),
    docs=docs,
    docs_decorator=require_safe,
)
for module in (
    projects,
    uploads,
    runs,
    corrections,
    traffic,
    geography,
    rename_delete,
    jobs,
    schedules,
    changes,
    teams,
    tokens,
    usage,
):
    api.add_router("", module.router, tags=[module.__name__.split(".")[-1].replace("_", " or ").capitalize()])
for kind in errors.EXPECTED:
    api.add_exception_handler(kind, errors.refusal)

urls = api.urls
# Calls carry a token instead of a session, and TokenAuth turns away those without.
for pattern in urls[0]:
    assert isinstance(pattern, URLPattern)
    pattern.callback = login_not_required(csrf_exempt(pattern.callback))
