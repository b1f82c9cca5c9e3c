from ninja import Field, Router, Schema

from clustering.api.schemas import TokenRequest
from clustering.services.quotas import Usage

router = Router()


class UsageOut(Schema):
    storage_bytes: int = Field(description="What your uploads and runs take.")
    storage_limit: int
    jobs: int = Field(description="How many of your jobs are queued or running.")
    job_limit: int


@router.get("/usage", response=UsageOut)
def get_usage(request: TokenRequest) -> dict[str, int]:
    return Usage.of(request.user)._asdict()
