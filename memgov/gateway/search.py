from typing import Annotated, Any

from pydantic import AfterValidator, Field, StrictBool, StrictInt

from memgov.core.inputs import Time
from memgov.gateway import filters
from memgov.store.conditions import Where
from memgov.store.content import Naming, Tag, Text
from memgov.store.kinds import Kind


class Search(Naming):
    query: Text
    scopes: Annotated[list[str], Field(min_length=1, max_length=200)] | None = None
    limit: Annotated[StrictInt, Field(ge=1, le=200)] = 10
    min_score: Annotated[float, Field(strict=True)] | None = None
    filter: Annotated[dict[str, Any], AfterValidator(filters.check)] | None = None
    where: Where | None = Field(None, description="Such as the region. Entries for other places are left out.")
    kinds: Annotated[list[Kind], Field(min_length=1)] | None = None
    tags: Annotated[list[Tag], Field(min_length=1, max_length=50)] | None = None
    since: Time | None = None
    until: Time | None = None
    as_of: Time | None = None
    rerank: StrictBool | None = Field(None, description="Slower, and better. By default, if the server has a reranker.")
