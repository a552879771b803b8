"""An operation is a generator that yields calls and is sent their replies, so both clients can run the same one."""

from collections.abc import Generator, Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias, TypeVar
from urllib.parse import quote

from memgov_client.errors import MemgovError

T = TypeVar("T")
PAGE = 200  # the most that the server gives


@dataclass(frozen=True)
class Call:
    method: str
    path: str
    json: Any = None
    params: Mapping[str, Any] | None = None
    headers: Mapping[str, str] | None = None


Steps: TypeAlias = Generator[Call, dict[str, Any], T]


def given(**fields: Any) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value is not None}


def quote_name(name: str) -> str:
    """Quotes a name for the end of a route. Slashes stay, and dots are escaped where a URL would resolve them."""
    parts = (quote(part, safe="", errors="surrogatepass") for part in name.split("/"))
    return "/".join(part.replace(".", "%2E") if part in (".", "..") else part for part in parts)


def quote_id(id: str) -> str:
    """Quotes an id, refusing any slash: the server decodes a path first, so even an escaped one would misroute."""
    if not id or "/" in id:
        raise MemgovError("bad_argument", f"{id!r} is not an id or a name; give one that is not empty and has no '/'.")
    return quote_name(id)


def fetch_all(path: str, **params: Any) -> Steps[list[dict[str, Any]]]:
    items: list[dict[str, Any]] = []
    cursor = None
    while True:
        page = yield Call("GET", path, params={**params, "limit": PAGE, "cursor": cursor})
        items += page["items"]
        if not (cursor := page["next_cursor"]):
            return items
