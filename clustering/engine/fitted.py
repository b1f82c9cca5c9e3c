"""What every fitted part of a model has in common."""

from typing import Self

from pydantic import BaseModel, ConfigDict

from clustering.engine.archive import Arrays, flatten, unflatten


class Fitted(BaseModel):
    """The fields are the stored format, so changing one needs a new `ARCHIVE_VERSION` and an upgrade."""

    model_config = ConfigDict(frozen=True, extra="forbid", arbitrary_types_allowed=True, defer_build=True)

    def to_arrays(self) -> Arrays:
        return flatten(self.model_dump())

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Self:
        return cls.model_validate(unflatten(arrays))
