"""Listing and revoking API tokens. The API cannot create one, so a leaked token cannot be used to make more."""

from datetime import datetime
from uuid import UUID

from django.db.models import QuerySet
from ninja import Router, Status
from ninja.pagination import paginate

from clustering.actions import accounts
from clustering.api.schemas import Named, TokenRequest
from clustering.models import ApiToken

router = Router()


class TokenOut(Named):
    ending: str
    created_at: datetime
    last_used_at: datetime | None


@router.get("/tokens", response=list[TokenOut])
@paginate
def list_tokens(request: TokenRequest) -> QuerySet[ApiToken]:
    return request.user.api_tokens.all()


@router.delete("/tokens/{uuid:token_id}", response={204: None})
def revoke_token(request: TokenRequest, token_id: UUID) -> Status[None]:
    accounts.revoke_token(request.user, token_id)
    return Status(204, None)
