"""What the views that change something have in common."""

from collections.abc import Callable
from functools import wraps
from typing import Any, Self

from django import forms
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.utils.html import escape
from django.views.decorators.http import require_POST

from clustering.errors import InputError
from clustering.models import User


class SignedInRequest(HttpRequest):
    """A request from a signed-in user, which LoginRequiredMiddleware ensures unless a view opts out."""

    user: User


class PageForm(forms.Form):
    """A form whose fields may all be left out, and whose first fault is shown as one sentence."""

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        for field in self.fields.values():
            field.required = False

    def label_of(self, name: str) -> str:
        return str(self[name].label) if name in self.fields else ""

    @property
    def mistake(self) -> str:
        for name, messages in self.errors.items():
            return f"{label}: {messages[0]}" if (label := self.label_of(name)) else str(messages[0])
        return ""

    def require_valid(self) -> Self:
        if self.mistake:
            raise InputError(self.mistake)
        return self


def change(view: Callable[..., HttpResponse | None]) -> Callable[..., HttpResponse]:
    """A POST from htmx. The answer is shown in the form's alert: nothing, or why it was refused."""

    @require_POST
    @wraps(view)
    def answer(request: HttpRequest, **path: Any) -> HttpResponse:
        try:
            return view(request, **path) or HttpResponse()
        except (InputError, PermissionDenied) as error:
            return HttpResponse(escape(error), status=422 if isinstance(error, InputError) else 403)

    return answer
