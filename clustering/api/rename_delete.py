"""Reading, renaming and deleting projects, datasets and runs, which all work alike."""

from uuid import UUID

from ninja import Path, Router, Status

from clustering.actions.rename_delete import Subject, delete, rename
from clustering.api.schemas import Named, NameIn, RunOut, TokenRequest
from clustering.models import Dataset, Project, Run

router = Router()


def _add_calls(model: type[Subject], schema: type[Named]) -> None:
    noun = model.__name__.lower()
    address, key = f"/{noun}s/{{uuid:{noun}_id}}", Path(..., alias=f"{noun}_id")  # type: ignore[type-arg]

    @router.get(address, response=schema, operation_id=f"get_{noun}")
    def get(request: TokenRequest, pk: UUID = key) -> Subject:
        return model.fetch(request.user, pk)

    @router.patch(address, response=schema, operation_id=f"rename_{noun}")
    def patch(request: TokenRequest, body: NameIn, pk: UUID = key) -> Subject:
        rename(request.user, subject := model.fetch(request.user, pk), body.name)
        return subject

    @router.delete(address, response={204: None}, operation_id=f"delete_{noun}")
    def remove(request: TokenRequest, pk: UUID = key) -> Status[None]:
        delete(request.user, model.fetch(request.user, pk))
        return Status(204, None)


_add_calls(Project, Named)
_add_calls(Dataset, Named)
_add_calls(Run, RunOut)
