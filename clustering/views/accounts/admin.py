"""The operator's pages: accounts, who is in which project, tokens, jobs and sign-in failures."""

from typing import Any

from axes.admin import AccessAttemptAdmin
from axes.models import AccessAttempt
from django.contrib import admin
from django.contrib.auth.admin import UserAdmin
from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.forms import UserChangeForm
from django.contrib.auth.views import redirect_to_login
from django.core.exceptions import ValidationError
from django.db.models import QuerySet
from django.forms import BaseInlineFormSet
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.utils.decorators import method_decorator
from django.utils.html import format_html

from clustering.actions.accounts import password_reset_link
from clustering.jobs import lifecycle
from clustering.models import ApiToken, Deletion, HistoryEntry, Job, Member, Project, User
from clustering.models.jobs import UNFINISHED
from clustering.services.quotas import Usage


class OperatorSite(admin.AdminSite):
    site_header = site_title = "Trajsite admin"
    index_title = "Accounts and projects"

    def has_permission(self, request: HttpRequest) -> bool:
        return isinstance(request.user, User) and request.user.is_active and request.user.is_superuser

    @method_decorator(login_not_required)
    def login(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        """The admin has no sign-in form of its own, so there is only one to throttle."""
        if self.has_permission(request):
            return redirect("admin:index")
        if request.user.is_authenticated:
            raise Http404
        return redirect_to_login(request.GET.get("next") or reverse("admin:index"))

    def password_change(self, request: HttpRequest, extra_context: Any = None) -> Any:
        return redirect("account")


site = OperatorSite()
site.register(AccessAttempt, AccessAttemptAdmin)


class MadeElsewhere(admin.ModelAdmin[Any]):
    def has_add_permission(self, request: HttpRequest) -> bool:
        return False


def _last_owners(leaving: Any) -> list[str]:
    staying = Member.owners().exclude(user__in=leaving)
    last = Member.objects.filter(user__in=leaving, role=Member.Role.OWNER).exclude(
        project__in=staying.values("project")
    )
    return [f"{member}, which has no other" for member in last]


class AccountChangeForm(UserChangeForm[User]):
    def clean_is_active(self) -> bool:
        is_active: bool = self.cleaned_data["is_active"]
        if self.instance.is_active and not is_active and (last := _last_owners([self.instance])):
            raise ValidationError(f"Give these projects another owner first: {'; '.join(last)}.")
        return is_active


@admin.register(User, site=site)
class AccountAdmin(UserAdmin[User]):
    form = AccountChangeForm
    list_display = ["username", "email", "is_active", "is_superuser", "last_login"]
    list_filter = ["is_active", "is_superuser"]
    fieldsets = [
        (None, {"fields": ["username", "password", "email", "is_active", "is_superuser"]}),
        ("Limits", {"fields": ["usage", "storage_limit_gb", "job_limit"]}),
        ("Dates", {"fields": ["last_login", "date_joined"]}),
    ]
    actions = ["make_reset_link"]

    def get_readonly_fields(self, request: HttpRequest, obj: User | None = None) -> list[str]:
        # With no operator left, the first account's link would work again.
        own = ["is_active", "is_superuser"] if obj == request.user else []
        return ["usage", "last_login", "date_joined", *own]

    def usage(self, user: User) -> str:
        usage = Usage.of(user)
        return f"{usage.storage_in_words}; {usage.jobs} of {usage.job_limit} jobs"

    def has_delete_permission(self, request: HttpRequest, obj: User | None = None) -> bool:
        return obj != request.user

    def get_deleted_objects(self, objs: Any, request: HttpRequest) -> Any:
        deleted, counts, needed, protected = super().get_deleted_objects(objs, request)
        return deleted, counts, needed, [*protected, *_last_owners(objs)]

    @admin.action(description="Make a link that sets a new password")
    def make_reset_link(self, request: HttpRequest, queryset: QuerySet[User]) -> None:
        for user in queryset.filter(is_active=False):
            self.message_user(request, f"The account {user} is deactivated, so it gets no link.", "warning")
        for user in queryset.filter(is_active=True):
            text = "For {}, to use once within a day: <code>{}</code>"
            self.message_user(request, format_html(text, user, password_reset_link(user)))


class TeamForms(BaseInlineFormSet[Any, Any, Any]):
    def clean(self) -> None:
        super().clean()
        if any(self.errors):
            return
        kept = [form.instance for form in self.forms if form.cleaned_data and not form.cleaned_data["DELETE"]]
        if not any(member.role == Member.Role.OWNER and member.user.is_active for member in kept):
            raise ValidationError("A project needs an owner whose account is active.")


class Team(admin.TabularInline[Member, Project]):
    model = Member
    formset = TeamForms
    autocomplete_fields = ["user"]
    extra = 0


@admin.register(Project, site=site)
class ProjectAdmin(MadeElsewhere):
    list_display = ["name", "created_at"]
    search_fields = ["name", "members__user__username"]
    fields = ["name"]
    inlines = [Team]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Project]:
        return Project.objects.exclude(pk__in=Deletion.objects.values("project"))

    def has_delete_permission(self, request: HttpRequest, obj: Project | None = None) -> bool:
        # Deleting rows here would leave the project's stored files behind.
        return False

    def log_change(self, request: HttpRequest, obj: Project, message: Any) -> Any:
        entry = super().log_change(request, obj, message)
        if message:
            summary = f"In the admin: {entry.get_change_message()}"
            HistoryEntry.objects.create(project=obj, user_id=request.user.pk, summary=summary)
        return entry


@admin.register(ApiToken, site=site)
class TokenAdmin(MadeElsewhere):
    list_display = fields = readonly_fields = ("name", "user", "ending", "created_at", "last_used_at")
    search_fields = ["name", "user__username", "ending"]


@admin.register(Job, site=site)
class JobAdmin(MadeElsewhere):
    list_display = fields = readonly_fields = ("kind", "dataset", "state", "queued_at", "attempts", "message")
    list_filter = ["state", "kind"]
    ordering = ["-queued_at"]
    actions = ["cancel"]

    def has_delete_permission(self, request: HttpRequest, obj: Job | None = None) -> bool:
        return False

    @admin.action(description="Cancel")
    def cancel(self, request: HttpRequest, queryset: QuerySet[Job]) -> None:
        for job in queryset.filter(state__in=UNFINISHED):
            lifecycle.cancel(job)
