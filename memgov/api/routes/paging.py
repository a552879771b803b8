from pydantic import BaseModel, Field


class Paging(BaseModel):
    limit: int = Field(50, ge=1, le=200)
    cursor: str | None = None
