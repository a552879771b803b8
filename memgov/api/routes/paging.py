from pydantic import BaseModel, Field

from memgov.store.content import SubjectRef
from memgov.tenancy.specs import Handle


class Paging(BaseModel):
    limit: int = Field(50, ge=1, le=200)
    cursor: str | None = None


class Named(BaseModel):
    """An entry about a subject is served only to a read that gives both."""

    subject: SubjectRef | None = None
    purpose: Handle | None = None


class NamedPaging(Paging, Named):
    pass
